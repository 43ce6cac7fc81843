//! Other people's OAuth clients, and the agents in the docs.

use std::path::Path;

use axum::response::IntoResponse;

use super::*;

const BOTH: [(&str, &str); 2] =
    [("allow_scope", "calendar:read"), ("allow_scope", "calendar:write")];

/// The server, and the calendar behind its gateway.
struct Calendar {
    _server: Running,
    _upstream: StandIn,
    install: Install,
    url: String,
    alice: Person,
}

impl Calendar {
    async fn new() -> Self {
        let events: Value =
            serde_json::from_str(include_str!("../../examples/events.json")).unwrap();
        let (install, _upstream) = (
            Install::new().await,
            StandIn::new(move |_| axum::Json(json!({ "items": events })).into_response()).await,
        );
        let (_server, url, alice) = gateway(&install, CALENDAR, &_upstream.url, "http").await;
        Self { _server, _upstream, install, url, alice }
    }

    /// Adds an agent, and gives its id and any secret.
    fn add(&self, args: &[&str]) -> [String; 2] {
        let added = self
            .install
            .json(&[&["agent", "add", "Outside", "--redirect-uri", REDIRECT], args].concat());
        ["client_id", "client_secret"]
            .map(|name| added[name].as_str().unwrap_or_default().to_owned())
    }

    /// Adds an agent whose private key is in `key.pem`.
    fn add_keyed(&self) -> [String; 2] {
        self.install.write("jwks.json", &self.install.json(&["key", "key.pem"]).to_string());
        let [id, _] = self.add(&["--jwks", "jwks.json"]);
        [id, self.install.path("key.pem").to_str().unwrap().to_owned()]
    }
}

/// Runs `command` to a successful end, and gives what it printed.
///
/// Alice answers each page that it names. If its answer goes to `REDIRECT`, where nothing listens,
/// the command reads that URL from its standard input.
async fn converse(command: &mut Command, alice: &Person, choices: &[(&str, &str)]) -> String {
    let (output, writer) = std::io::pipe().unwrap();
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut printed = String::new();
    for line in BufReader::new(output).lines().map(Result::unwrap) {
        printed += &format!("{line}\n");
        let last = line.rsplit(' ').next().unwrap();
        if line.contains(&format!("{}/device ", alice.issuer)) {
            send(alice.decision(&alice.enter(last).await, choices)).await;
        } else if let Some(path) =
            last.strip_prefix(&alice.issuer).filter(|path| path.starts_with("/authorize?"))
        {
            let page = alice.open(path).await;
            printed += &page.body;
            let back = send(alice.decision(&page, choices)).await.header("location").to_owned();
            if back.starts_with(REDIRECT) {
                writeln!(child.stdin.as_ref().unwrap(), "{back}").unwrap();
            } else {
                send(client().get(back)).await;
            }
        }
    }
    assert!(child.wait().unwrap().success(), "{printed}");
    printed
}

async fn completes_its_flows(script: &mut Command) {
    let calendar = Calendar::new().await;
    let args = [
        [calendar.install.issuer.clone(), calendar.url.clone()],
        calendar.add_keyed(),
        calendar.add(&["--confidential"]),
    ];
    let printed = converse(script.args(args.concat()), &calendar.alice, &BOTH).await;
    assert!(printed.ends_with("done\n"), "{printed}");
}

#[tokio::test(flavor = "multi_thread")]
async fn openid_client_completes_every_flow() {
    completes_its_flows(node().arg("openid.js")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn authlib_completes_every_flow_that_it_has() {
    completes_its_flows(python().arg("with_authlib.py")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_python_mcp_sdk_signs_in_from_a_url_by_registration_and_by_document() {
    let (install, (_upstream, at)) = (Install::new().await, upstream(&EVERYTHING));
    let (_site, document) = publish_document(&install, "http://127.0.0.1/cimd/callback").await;
    let manifest = include_str!("../../examples/manifests/everything.toml");
    let (_server, url, alice) = gateway(&install, manifest, &format!("{at}/mcp"), "mcp").await;
    let choices = [("allow_scope", "weather:read"), ("allow_detail", "weather:temperature")];
    for (id, told) in [("", "Not verified"), (&*document, "domain is proven")] {
        let printed = converse(python().args(["with_mcp.py", &url, id]), &alice, &choices).await;
        assert!(printed.contains(told) && printed.ends_with("done\n"), "{printed}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_mcp_conformance_scenarios_for_an_authorization_server_pass() {
    let (calendar, port) = (Calendar::new().await, free_port().to_string());
    let mut suite = node();
    suite
        .env("NO_COLOR", "1")
        .args(["node_modules/@modelcontextprotocol/conformance/dist/index.js", "authorization"]);
    suite.args([
        "--url",
        &calendar.install.issuer,
        "--resource",
        &calendar.url,
        "--client-id",
        &calendar.alice.agent,
        "--port",
        &port,
    ]);
    let printed = converse(&mut suite, &calendar.alice, &[]).await;
    let passed = [
        "authorization-server-metadata-endpoint: 2 passed, 0 failed",
        "authorization-code-grant: 1 passed, 0 failed",
    ];
    assert!(passed.iter().all(|line| printed.contains(line)), "{printed}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_agents_in_the_docs_run() {
    let Calendar { install, url, alice, .. } = &Calendar::new().await;
    let [script, program] =
        [include_str!("../../examples/agent.py"), include_str!("../../examples/agent.ts")];
    assert!(
        [script, program]
            .iter()
            .all(|source| include_str!("../../docs/agents.md").contains(source))
    );
    install.write("agent.py", script);
    install.write("agent.mts", program);
    std::os::unix::fs::symlink(format!("{HERE}/node_modules"), install.path("node_modules"))
        .unwrap();

    let (mut python, mut node) = (python(), node());
    let path = Path::new(env!("CARGO_BIN_EXE_hallpass")).parent().unwrap();
    python
        .env("PATH", path)
        .env("HALLPASS_TOKENS", install.path("tokens"))
        .arg(install.path("agent.py"))
        .arg(url);
    node.arg(install.path("agent.mts")).args([&install.issuer, url]);
    for command in [&mut python, &mut node] {
        assert!(converse(command, alice, &[]).await.contains("2027-03-02T"));
    }
}
