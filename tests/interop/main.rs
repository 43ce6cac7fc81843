//! Other people's programs, behind the gateway and in front of it.
//!
//! It needs Node 22 with npm, Python 3.10 with venv, `dbus-daemon` and `gnome-keyring-daemon`.

#[expect(dead_code, unused_imports, reason = "the other test binary uses the rest")]
#[path = "../it/support/mod.rs"]
mod support;

mod acting;
mod clients;
mod keyring;
mod programs;
mod provider;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use programs::{HERE, node, python, succeeds, upstream};
use support::*;

const EVERYTHING: [&str; 2] =
    ["node_modules/@modelcontextprotocol/server-everything/dist/index.js", "streamableHttp"];

/// `hallpass serve` in front of `upstream`, the service's URL, and its owner.
async fn gateway(
    install: &Install,
    manifest: &str,
    upstream: &str,
    protocol: &str,
) -> (Running, String, Person) {
    let (agent, url) = (install.register(), format!("{}/service", install.issuer));
    install.write("manifest.toml", manifest);
    install.add_service(
        &url,
        "manifest.toml",
        &format!("upstream = '{upstream}'\nowner = 'alice'\nprotocol = '{protocol}'"),
    );
    let server = install.serve();
    (server, url, Person::log_in(&install.issuer, &agent, "alice").await)
}

/// An agent's site that the server trusts, and the URL of its metadata document.
async fn publish_document(install: &Install, redirect: &str) -> (Site, String) {
    let site = Site::new().await;
    let document = json!({ "client_id": format!("{}/agent", site.url), "client_name": "Official client", "redirect_uris": [redirect] });
    let document = site.serve("/agent", "200 OK", &document);
    install.write("ca.pem", &site.certificate);
    let config = std::fs::read_to_string(install.path("hallpass.toml")).unwrap();
    install.write(
        "hallpass.toml",
        &format!("{config}outbound = {{ allow_private = true, ca_file = 'ca.pem' }}"),
    );
    (site, document)
}

#[tokio::test]
async fn json_server_is_protected_with_no_change() {
    let install = Install::new().await;
    let contacts: Vec<_> = (1..=3)
        .map(|id| json!({ "id": id, "name": format!("N{id}"), "email": "secret", "pin": "secret" }))
        .collect();
    install.write("db.json", &json!({ "contacts": contacts }).to_string());
    let (_upstream, at) = upstream(&[
        "node_modules/json-server/lib/cli/bin.js",
        "--quiet",
        install.path("db.json").to_str().unwrap(),
    ]);
    let (_server, url, alice) =
        gateway(&install, include_str!("json-server.toml"), &at, "http").await;
    let call = |method: &str, path: &str, token: &str| {
        client().request(method.parse().unwrap(), format!("{url}{path}")).bearer_auth(token)
    };
    let token =
        alice.allow("contacts:read contacts:write", &[], &[], &[]).await.text("access_token");

    let first = send(call("GET", "/contacts?_page=1&_limit=2", &token)).await;
    assert_eq!(
        (first.json(), first.header("x-total-count")),
        (json!([{ "id": 1, "name": "N1" }, { "id": 2, "name": "N2" }]), "3")
    );
    let next = first.header("link").split(", ").find(|link| link.contains("next")).unwrap();
    let next = send(client().get(next.split(['<', '>']).nth(1).unwrap()).bearer_auth(&token)).await;
    assert_eq!(next.json(), json!([{ "id": 3, "name": "N3" }]));
    for (path, status) in [
        ("/db", 403),
        ("/contacts?q=secret", 403),
        ("/contacts?_sort=email", 403),
        ("/contacts?pin_like=s", 400),
    ] {
        assert_eq!(send(call("GET", path, &token)).await.status, status, "{path}");
    }
    let added = send(call("POST", "/contacts", &token).json(&json!({ "name": "N4" }))).await;
    assert_eq!((added.status, added.header("location")), (201, &*format!("{url}/contacts/4")));

    let one = alice
        .allow("contacts:read contacts:write", &[], &[], &[("ids:contacts", "2")])
        .await
        .text("access_token");
    for (path, status) in [("/contacts/1", 403), ("/contacts/2", 200)] {
        let change = call("PATCH", path, &one).header("x-http-method-override", "DELETE");
        assert_eq!(send(change.json(&json!({ "name": "Changed" }))).await.status, status);
    }
    let list = send(call("GET", "/contacts?_page=1", &one)).await;
    assert_eq!(
        (list.json(), list.header("x-total-count")),
        (json!([{ "id": 2, "name": "Changed" }]), "")
    );
}

/// Runs `agent.js`, for which the user allows the weather alone, and then what it steps up to.
async fn official_client(server: &[&str], clients: &[&str]) {
    let (install, (_upstream, at)) = (Install::new().await, upstream(server));
    let (_site, document) = publish_document(&install, REDIRECT).await;
    let manifest = include_str!("../../examples/manifests/everything.toml");
    let (_server, url, alice) = gateway(&install, manifest, &format!("{at}/mcp"), "mcp").await;
    let identities = [
        (&*alice.agent, "administrator registered"),
        (&document, "domain is proven"),
        ("register", "Not verified"),
    ];
    for (kind, (id, told)) in
        clients.iter().flat_map(|kind| identities.map(|identity| (kind, identity)))
    {
        let mut agent = node()
            .args(["agent.js", &url, id, kind])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(agent.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut choices = vec![("allow_detail", "weather:temperature")];
        for scope in ["weather:read", "samples:read"] {
            let page = alice.open(&lines.next().expect(kind)[install.issuer.len()..]).await;
            assert!(page.body.contains("Unfiltered") && page.body.contains(told), "{page:?}");
            choices.push(("allow_scope", scope));
            let answer = send(alice.decision(&page, &choices)).await;
            writeln!(agent.stdin.as_ref().unwrap(), "{}", answer.header("location")).unwrap();
        }
        assert!(
            lines.next().as_deref() == Some("done") && agent.wait().unwrap().success(),
            "{kind}"
        );
    }

    let drafted = install.json(&["init", "--mcp", &format!("{at}/mcp")]);
    let draft =
        hallpass::Manifest::load(install.path(drafted["manifest"].as_str().unwrap())).unwrap();
    let [weather, echo] = ["get-structured-content", "echo"].map(|name| draft.tool(name).unwrap());
    let fields = hallpass::minimize::Rules::widest(&draft, weather).response;
    assert_eq!(
        (fields.fields(), weather.unfiltered, echo.unfiltered),
        (vec!["conditions", "humidity", "temperature"], false, true)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_official_clients_use_server_everything() {
    official_client(&EVERYTHING, &["v1", "2025-06-18", "2025-11-25"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_official_client_uses_a_server_of_the_newest_revision() {
    official_client(&["modern.js"], &["2026-07-28"]).await;
}

#[tokio::test]
async fn githubs_description_drafts_a_manifest_that_passes_check() {
    let (install, description) = (Install::new().await, "package/generated/api.github.com.json");
    // Installed whole, the package takes 400 MB.
    succeeds(Command::new("npm").current_dir(install.path("")).args([
        "pack",
        "--silent",
        "@octokit/openapi@24.0.0",
    ]));
    succeeds(Command::new("tar").current_dir(install.path("")).args([
        "xzf",
        "octokit-openapi-24.0.0.tgz",
        description,
    ]));
    install.json(&["init", "--openapi", description]);
    assert_eq!(install.json(&["check", "github.toml"])["ok"], true);

    let draft = hallpass::Manifest::load(install.path("github.toml")).unwrap();
    let issues = draft.action_at(&http::Method::GET, "/repos/o/r/issues").unwrap();
    assert!(draft.actions().len() > 1200 && issues.records[0].path.as_str() == "$[*]");
    for (field, sensitive) in
        [("number", false), ("title", false), ("user.email", true), ("assignees[*].login", true)]
    {
        let mut details = draft.details("issues").map(|(_, detail)| detail);
        let detail = details.find(|detail| detail.fields.iter().any(|path| path.as_str() == field));
        assert_eq!(detail.unwrap().sensitive, sensitive, "{field}");
    }
}
