use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;

use super::{PASSWORD, TestDatabase};

/// A port below those that the system hands out, so that it stays free across a restart.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> =
        LazyLock::new(|| AtomicU32::new(rand::random::<u16>().into()));
    let ports =
        std::iter::repeat_with(|| 12_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 20_000) as u16);
    ports.take(20_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// A process that is killed, with no chance to tidy up, when this is dropped.
pub struct Running {
    pub child: Child,
    stdout: BufReader<ChildStdout>,
    pub first_line: String,
}

impl Running {
    /// Starts `command` and waits for its first line.
    pub fn start(command: &mut Command) -> Self {
        let mut running =
            Self::of(command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap());
        running.first_line = running.line();
        running
    }

    pub fn of(mut child: Child) -> Self {
        let stdout = BufReader::new(child.stdout.take().unwrap());
        Self { child, stdout, first_line: String::new() }
    }

    pub fn line(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(self.stdout.read_line(&mut line).unwrap(), 0, "the process ended");
        line.trim_end().to_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// One of `examples/`, built from the current source.
pub fn example(name: &str) -> Command {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut cargo = Command::new(env!("CARGO"));
        // Build scripts watch some of the variables that Cargo sets for a test.
        let ours =
            |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        for (name, _) in std::env::vars().filter(|(name, _)| ours(name)) {
            cargo.env_remove(name);
        }
        cargo
            .args(["build", "--quiet", "--examples"])
            .args((!cfg!(debug_assertions)).then_some("--release"));
        assert!(cargo.status().unwrap().success());
        Path::new(env!("CARGO_BIN_EXE_hallpass")).with_file_name("examples")
    });
    Command::new(FOLDER.join(name))
}

/// A folder with a configuration file, in which to run the `hallpass` command.
pub struct Install {
    pub database: TestDatabase,
    pub issuer: String,
}

impl Install {
    pub async fn new() -> Self {
        let (database, issuer) =
            (TestDatabase::new().await, format!("http://127.0.0.1:{}", free_port()));
        let install = Self { database, issuer };
        install.write(
            "hallpass.toml",
            &format!("issuer = {:?}\ndatabase = {:?}\n", install.issuer, install.database.url),
        );
        install
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.database.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Adds a `[[services]]` entry to the configuration.
    pub fn add_service(&self, url: &str, manifest: &str, rest: &str) {
        let config = std::fs::read_to_string(self.path("hallpass.toml")).unwrap();
        self.write(
            "hallpass.toml",
            &format!("{config}\n[[services]]\nurl = '{url}'\nmanifest = '{manifest}'\n{rest}\n"),
        );
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hallpass"));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("HALLPASS_")) {
            command.env_remove(name);
        }
        command.current_dir(self.path("")).args(args);
        command
    }

    /// Runs a command with the password on its standard input.
    pub fn run(&self, args: &[&str]) -> Output {
        let mut command = self.command(args);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let _ = write!(child.stdin.take().unwrap(), "{PASSWORD}\r\n");
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        let output = self.run(&[args, &["--json"]].concat());
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    pub fn serve(&self) -> Running {
        Running::start(&mut self.command(&["serve"]))
    }

    /// Registers an example as a service, and gives its URL and the command that starts it.
    pub fn service(&self, name: &str) -> (String, Command) {
        let address = format!("127.0.0.1:{}", free_port());
        let url = format!("http://{address}");
        let secret = self.json(&["service", "add", &url])["secret"].take();
        let mut command = example(name);
        command.envs([
            ("ISSUER", &*self.issuer),
            ("ADDRESS", &address),
            ("SERVICE_SECRET", secret.as_str().unwrap()),
        ]);
        (url, command)
    }

    /// Adds the user `alice` and a public agent, and gives its `client_id`.
    pub fn register(&self) -> String {
        self.json(&["user", "add", "alice", "--password-stdin", "--id", "u-alice"]);
        let agent = self.json(&["agent", "add", "Planner", "--operator", "Example Ltd"]);
        agent["client_id"].as_str().unwrap().to_owned()
    }
}
