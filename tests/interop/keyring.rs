//! The command line with a real keyring: GNOME's, on a session bus of the test's own.

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn tokens_go_to_the_keyring_if_there_is_one_and_else_to_files() {
    let world = World::new().await;
    let (_service, home) = (world.guard().await, world.database.dir.path());
    let address = format!("unix:path={}", home.join("bus").display());
    let command = |program: &str, args: &[&str]| {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).args(args);
        command
            .env("HOME", home)
            .env("XDG_RUNTIME_DIR", home)
            .env("DBUS_SESSION_BUS_ADDRESS", &address);
        command
    };
    let hallpass = |args: &[&str]| command(env!("CARGO_BIN_EXE_hallpass"), args);
    // How many bytes a whole login leaves in files.
    let log_in = async || {
        let mut login =
            hallpass(&["login", &world.service]).stderr(Stdio::piped()).spawn().unwrap();
        let link = BufReader::new(login.stderr.take().unwrap()).lines().nth(1).unwrap().unwrap();
        world.alice.visit(&link, &[]).await;
        assert!(login.wait().unwrap().success());
        succeeds(
            hallpass(&["call", "GET", &format!("{}/events", world.service)]).stdout(Stdio::null()),
        );
        let files = home.join(".local/state/hallpass").read_dir().unwrap();
        let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
        succeeds(&mut hallpass(&["logout", &world.service]));
        assert_eq!(hallpass(&["token", &world.service]).status().unwrap().code(), Some(3));
        bytes
    };
    assert!(log_in().await > 0);

    let policy = r#"<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>"#;
    let config = home.join("bus.conf");
    std::fs::write(&config, format!("<busconfig><listen>{address}</listen>{policy}</busconfig>"))
        .unwrap();
    let _bus =
        Running::start(command("dbus-daemon", &["--print-address", "--config-file"]).arg(config));
    assert!(log_in().await > 0);

    let mut daemon =
        command("gnome-keyring-daemon", &["--foreground", "--unlock", "--components=secrets"]);
    let mut daemon = daemon.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    daemon.stdin.take().unwrap().write_all(b"password").unwrap();
    let _daemon = Running::of(daemon);
    let ping = [
        "--session",
        "--print-reply",
        "--dest=org.freedesktop.secrets",
        "/",
        "org.freedesktop.DBus.Peer.Ping",
    ];
    eventually(async || command("dbus-send", &ping).output().unwrap().status.success()).await;
    assert_eq!(log_in().await, 0);
}
