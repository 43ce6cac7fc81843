//! Approvals and notices, as other people's programs receive them.

use super::*;

async fn approves_through(server: &[&str], revisions: &[&str]) {
    let (install, (_upstream, at)) = (Install::new().await, upstream(server));
    let manifest = include_str!("../../examples/manifests/everything.toml").replace(
        "tool = \"echo\"",
        "tool = \"echo\"\napproval = \"always\"\nsummary = \"Say {message}\"",
    );
    let (_server, url, alice) = gateway(&install, &manifest, &format!("{at}/mcp"), "mcp").await;
    let token = alice.allow("samples:read", &[], &[], &[]).await.text("access_token");
    for revision in revisions {
        let mut agent = node();
        agent
            .args(["approve.js", &url, &token, revision])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut agent = Running::of(agent.spawn().unwrap());
        let link = agent.line();
        alice.open(&link[install.issuer.len()..]).await.shows(&format!("Say {revision}"));
        alice.decide(&link, "approve").await;
        writeln!(agent.child.stdin.as_ref().unwrap()).unwrap();
        assert_eq!(agent.line(), "done");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_official_client_sends_its_user_to_the_approval_in_each_revision() {
    approves_through(&EVERYTHING, &["2025-06-18", "2025-11-25"]).await;
    approves_through(&["modern.js"], &["2026-07-28"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn standardwebhooks_verifies_the_webhooks_and_an_smtp_server_receives_the_mail() {
    let (install, shop) = (Install::new().await, StandIn::new(till).await);
    let [smtp, to_operator, to_agent] = [(); 3].map(|()| free_port().to_string());
    let own = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let receive = |port: &str, secret: &str, tls: &[String]| {
        Running::start(node().args(["webhooks.js", port]).arg(install.path(secret)).args(tls))
    };
    let mut mailbox = Running::start(python().args(["smtp_server.py", &smtp]));
    let mut operator = receive(&to_operator, "operator.secret", &[]);
    let mut agent =
        receive(&to_agent, "agent.secret", &[own.cert.pem(), own.signing_key.serialize_pem()]);
    install.write("operator.secret", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
    install.write("ca.pem", &own.cert.pem());
    let config = std::fs::read_to_string(install.path("hallpass.toml")).unwrap();
    let more = format!(
        "outbound = {{ allow_private = true, ca_file = 'ca.pem' }}
         [notices]
         webhook = 'http://127.0.0.1:{to_operator}/hook'
         webhook_secret_file = 'operator.secret'
         smtp = 'smtp://127.0.0.1:{smtp}'
         from = 'Shop <notices@shop.test>'"
    );
    install.write("hallpass.toml", &(config + &more));
    let (_server, url, alice) = gateway(&install, SHOP, &shop.url, "http").await;
    let read = |from: &mut Running| serde_json::from_str::<Value>(&from.line()).unwrap();
    let link_in = |mail: &Value| mail["text"].as_str().unwrap().lines().nth(1).unwrap().to_owned();

    alice
        .save("/account/preferences", &[("change", "email"), ("email", " alice@example.test ")])
        .await;
    let page = alice.open(&link_in(&read(&mut mailbox))[install.issuer.len()..]).await;
    let confirm = async |email| {
        alice
            .save(
                "/account/preferences",
                &[("change", "confirm"), ("email", email), ("proof", &page.input("proof"))],
            )
            .await
            .status
    };
    assert_eq!(
        [confirm("bob@example.test").await, confirm("alice@example.test").await],
        [400, 303]
    );
    let token = alice.paying().await;
    let subscribed = send(alice.post(
        "/subscribe",
        &[("token", &token), ("url", &format!("https://localhost:{to_agent}/"))],
    ))
    .await;
    install.write("agent.secret", &subscribed.text("secret"));

    let link = send(client().post(format!("{url}/payments")).bearer_auth(&token).json(&book("80")))
        .await
        .link();
    let mail = read(&mut mailbox);
    assert_eq!(
        (&mail["to"], &mail["subject"], link_in(&mail)),
        (&json!(["alice@example.test"]), &json!("Planner asks for your approval"), link.clone())
    );
    for receiver in [&mut operator, &mut agent] {
        assert_eq!(read(receiver)["data"]["summary"], "Pay 80.00 EUR to Corner Books");
    }
    alice.decide(&link, "approve").await;
    assert_eq!(read(&mut agent)["type"], "approval.approved");

    let login = [("username", "alice"), ("password", PASSWORD)];
    send(form(&format!("{}/login", install.issuer), &login).header("accept-language", "zh")).await;
    let forgot = async |name| {
        send(form(&format!("{}/password/forgot", install.issuer), &[("username", name)])).await
    };
    assert_eq!(forgot("nobody").await.header("location"), forgot("ALICE").await.header("location"));
    let mail = read(&mut mailbox);
    assert_eq!(
        (&mail["to"][0], &mail["subject"]),
        (&json!("alice@example.test"), &json!("重置你在 Hallpass 的密码"))
    );
    send(client().get(link_in(&mail))).await.shows("It replaces your old one");
    let invited = install.json(&["user", "invite", "bob", "--email", "bob@example.test"]);
    assert_eq!(invited["link"], link_in(&read(&mut mailbox)));
}
