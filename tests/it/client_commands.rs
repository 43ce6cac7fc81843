//! The command line for agents.

use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

use crate::support::*;

/// Runs the commands of one agent, which has a folder of its own for tokens.
struct Terminal<'a>(&'a World);

impl Terminal<'_> {
    fn command(&self, line: &str) -> Command {
        let (mut command, folder) =
            (Command::new(env!("CARGO_BIN_EXE_hallpass")), self.0.database.dir.path());
        command
            .args(line.replace("URL", &self.0.service).split(' '))
            .current_dir(folder)
            .env("HALLPASS_TOKENS", "tokens");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Its exit code, standard output and standard error.
    fn run(&self, line: &str) -> (i32, String, String) {
        texts(self.command(line).output().unwrap())
    }

    /// The same, with a user who makes `decisions` when asked.
    async fn asking(&self, line: &str, decisions: &[&[(&str, &str)]]) -> (i32, String, String) {
        let (alice, mut child) = (&self.0.alice, self.command(line).spawn().unwrap());
        let (mut decisions, mut log) = (decisions.iter(), String::new());
        for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
            if line.starts_with("http") {
                alice.visit(&line, decisions.next().unwrap()).await;
            } else if let Some((_, code)) = line.split_once("type the code ") {
                send(alice.decision(&alice.enter(code).await, decisions.next().unwrap())).await;
            }
            log += &(line + "\n");
        }
        let (code, out, _) = texts(child.wait_with_output().unwrap());
        (code, out, log)
    }
}

fn texts(output: Output) -> (i32, String, String) {
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

#[tokio::test(flavor = "multi_thread")]
async fn from_discovery_to_logout_with_an_exit_code_for_each_failure() {
    let mut world = World::new().await;
    let (service, terminal) = (world.guard().await, Terminal(&world));
    let (_, described, _) = terminal.run("discover URL/events");
    assert!(
        ["calendar:write", "calendar:titles", "GET /events", &world.issuer]
            .iter()
            .all(|part| described.contains(part)),
        "{described}"
    );
    assert_eq!(terminal.run("call GET URL/events").0, 3);
    assert_eq!(
        terminal.asking("login URL --scope calendar:read", &[&[("decision", "deny")]]).await.0,
        6
    );
    let login = terminal
        .asking("login URL/ --scope calendar:read,holidays:read --detail calendar:titles", &[&[]])
        .await;
    assert_eq!(login.1, format!("Signed in to {} with calendar:read\n", world.service));

    let (code, body, notes) = terminal.run("call get URL/events?from=1");
    assert!(
        code == 0 && body.starts_with(r#"{"items":[{"#) && notes.starts_with("withheld: titles"),
        "{notes}"
    );
    let token = terminal.run("token URL").1;
    assert_eq!(service.get("/events", token.trim()).await.status, 200);
    assert_eq!(
        claims_of(&terminal.run("token URL --sub-agent Helper --scope calendar:read").1)["act"]["sub"],
        "named:Helper"
    );
    for (line, code, kind) in [
        ("POST URL/events -d {}", 7, "insufficient_scope"),
        ("GET URL/nothing", 6, "denied"),
        ("GET URL/events?x=1", 10, "refused"),
    ] {
        let (exit, out, error) = terminal.run(&format!("call {line} --json"));
        assert_eq!(
            (exit, &*out, &serde_json::from_str::<Value>(&error).unwrap()["kind"]),
            (code, "", &json!(kind))
        );
    }
    assert_eq!(
        terminal
            .asking("call POST URL/events -d {} --step-up", &[&[("allow_scope", "calendar:write")]])
            .await
            .0,
        0
    );

    world
        .admin()
        .revoke_grant(claims_of(&terminal.run("token URL").1)["grant"].as_str().unwrap())
        .await
        .unwrap();
    eventually(async || terminal.run("call POST URL/events -d {}").0 == 5).await;
    assert_eq!(terminal.run("token URL").0, 5);
    for code in [6, 6, 6, 6, 6, 8] {
        assert_eq!(
            terminal.asking("login URL --exactly", &[&[("decision", "deny")]]).await.0,
            code
        );
    }
    world.stop().await;
    let terminal = Terminal(&world);
    assert_eq!(
        ["logout URL", "logout URL --force", "token URL"].map(|line| terminal.run(line).0),
        [9, 0, 3]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn verbose_shows_each_exchange_and_no_secret() {
    let world = World::new().await;
    let (_service, terminal) = (world.guard().await, Terminal(&world));
    let (code, _, mut log) = terminal.asking("login URL --device --dpop --verbose", &[&[]]).await;
    assert_eq!((code, terminal.run("token URL").0), (0, 1));
    let by_browser = terminal.asking("login URL --dpop -v", &[&[]]).await.2;
    assert!(
        by_browser.contains(r#""code_verifier":"…""#) && !by_browser.contains("hpc_"),
        "{by_browser}"
    );
    log += &["call GET URL/events -v", "logout URL -v"].map(|line| terminal.run(line).2).concat();
    for shown in [
        "/register",
        "/device_authorization",
        "\"token_type\":\"DPoP\"",
        "/events [authorization, dpop]",
        "/revoke",
        "< 200 OK",
    ] {
        assert!(log.contains(shown), "{shown}: {log}");
    }
    assert!(["eyJ", "hpr_", "hpd_", "PRIVATE"].iter().all(|secret| !log.contains(secret)), "{log}");
    assert_eq!(
        world.admin().grants("", None, None).await.unwrap()[0].status,
        hallpass::server::GrantStatus::Revoked
    );
    let files = world.database.dir.path().join("tokens").read_dir().unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).all(|bytes| bytes == 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn twenty_processes_with_a_refused_token_share_one_renewal_and_an_ended_grant_is_told_apart()
{
    let world = World::new().await;
    let (service, terminal, agent) = (world.guard().await, Terminal(&world), &world.alice.agent);
    terminal.asking(&format!("login URL --client-id {agent}"), &[&[]]).await;
    let token = terminal.run("token URL").1;
    world.revoke(token.trim()).await;
    eventually(async || service.get("/events", token.trim()).await.status == 401).await;
    let calls: Vec<_> =
        (0..20).map(|_| terminal.command("call GET URL/events").spawn().unwrap()).collect();
    assert!(calls.into_iter().all(|call| call.wait_with_output().unwrap().status.success()));
    assert_eq!(world.records("token").await.len(), 2);
    world.revoke(terminal.run("token URL").1.trim()).await;
    world.advance(24 * 3600);
    eventually(async || terminal.run("call GET URL/events").0 == 4).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_logs_in_as_itself_with_a_key_that_the_command_made_or_with_a_secret() {
    let world = World::new().await;
    let (_service, terminal) = (world.guard().await, Terminal(&world));
    let public = terminal.run("key agent.pem").1;
    assert_eq!(terminal.run("key agent.pem").1, public);
    let keys =
        hallpass::protocol::AgentKey::all_in(&serde_json::from_str(&public).unwrap()).unwrap();
    let profile = hallpass::server::AgentProfile {
        name: "Keyed".into(),
        keys: Some(hallpass::server::AgentKeys::Jwks(keys)),
        ..Default::default()
    };
    let keyed = world.admin().add_agent(profile, false).await.unwrap().client_id;
    assert_eq!(
        terminal.run(&format!("login URL --as-itself --client-id {keyed} --key agent.pem")).0,
        0
    );
    assert!(terminal.run("call GET URL/holidays").1.contains("Good Friday"));
    std::fs::remove_file(world.database.dir.path().join("agent.pem")).unwrap();
    assert_eq!(["logout URL", "logout URL --force"].map(|line| terminal.run(line).0), [1, 0]);
    let mut files = world.database.dir.path().join("tokens").read_dir().unwrap();
    assert!(files.all(|file| file.unwrap().metadata().unwrap().len() == 0));

    let ((id, secret), file) =
        (world.confidential(&[]).await, world.database.dir.path().join("secret"));
    std::fs::write(&file, secret + "\r\n").unwrap();
    for (issuer, code) in [("https://other.test", 11), (&world.issuer, 0)] {
        let mut login = terminal.command(&format!(
            "login URL --as-itself --client-id {id} --secret-stdin --issuer {issuer}"
        ));
        assert_eq!(
            texts(login.stdin(std::fs::File::open(&file).unwrap()).output().unwrap()).0,
            code
        );
    }
    assert_eq!(claims_of(&terminal.run("token URL").1)["client_id"], id);
}
