//! Text stays text, secrets reach no log, URL or error, and a token opens no page.

use std::fs::File;

use crate::support::*;

const NASTY: &str = r#""><script>alert(1)</script>'; DROP TABLE users; --"#;

#[tokio::test]
async fn text_from_agents_users_and_services_is_escaped_on_every_page() {
    let world = World::new().await;
    let quoted = toml::Value::from(NASTY).to_string();
    let labels =
        ["Calendar", "Events in your personal calendar", "See your calendar", "Titles and notes"];
    let manifest = labels
        .iter()
        .fold(CALENDAR.to_owned(), |text, label| text.replace(&format!("\"{label}\""), &quoted));
    let service = world.guard_with(&manifest, |builder| builder).await;
    world.admin().add_user(NASTY, PASSWORD, Some(NASTY)).await.unwrap();
    let person =
        Person::log_in(&world.issuer, &world.asked_by(NASTY, &[]).await.agent, NASTY).await;
    let (token, _) = person.grant(&[]).await;
    let refusal = service.get(&format!("/events?{}", encode(&[(NASTY, "1")])), &token).await;

    assert_eq!(claims_of(&token)["sub"], NASTY);
    assert_eq!(refusal.header("www-authenticate").matches('"').count(), 8);
    let wrong_login =
        send(form(&world.url("/login"), &[("username", NASTY), ("password", "x")])).await;
    let repeated =
        person.open(&format!("/account?{}", encode(&[(NASTY, "1"), (NASTY, "2")]))).await;
    for page in [person.asked(&[]).await, person.open("/account").await, wrong_login, repeated] {
        assert!(page.body.contains("alert(1)") && !page.body.contains("<script>"), "{}", page.body);
    }
}

#[tokio::test]
async fn state_comes_back_unchanged_and_cannot_add_a_header_or_a_parameter() {
    let World { alice, .. } = &World::new().await;
    let state = "a b+c&code=forged#\r\nSet-Cookie: x=\"é\"";
    let reply = send(alice.decision(&alice.asked(&[("state", state)]).await, &[])).await;
    assert_eq!(reply.redirected()["state"], state);
    assert!(
        reply.redirected()["code"].starts_with("hpc_") && reply.header("set-cookie").is_empty()
    );
}

#[tokio::test]
async fn an_agent_cannot_forge_a_line_of_the_audit_export() {
    let world = World::new().await;
    let (service, (token, _)) = (world.guard().await, world.alice.grant(&[]).await);
    service
        .get(
            &format!("/events?{}", encode(&[("\"}\n{\"event\":\"admin\"\0\u{1b}[2J", "1")])),
            &token,
        )
        .await;
    let records = world.admin().audit_records(0).await.unwrap();
    assert!(records.iter().all(|(_, line)| !line.contains(char::is_control)));
    assert_eq!(world.records("request").await[0]["outcome"], "refused");
}

#[tokio::test]
async fn a_token_opens_no_page_and_no_guard_endpoint() {
    let world = World::new().await;
    let (token, refresh) = world.alice.grant(&[]).await;
    for token in [&token, &refresh] {
        let account = client()
            .get(world.url("/account"))
            .bearer_auth(token)
            .header("cookie", format!("hallpass={token}"));
        assert!(send(account).await.header("location").starts_with(&world.url("/login")));
        let feed = world.url(&format!(
            "/guard/feed?{}",
            encode(&[("service", &world.service), ("after", "0")])
        ));
        assert_eq!(send(client().get(feed).bearer_auth(token)).await.status, 401);
    }
}

#[tokio::test]
async fn no_secret_reaches_the_log_an_error_the_audit_trail_or_the_database() {
    let install = Install::new().await;
    let agent = install.register();
    let _server = Running::start(
        install.command(&["serve"]).stderr(File::create(install.path("log")).unwrap()),
    );
    let (_, mut command) = install.service("service");
    let _service = Running::start(&mut command);
    let backend = install.json(&["agent", "add", "Backend", "--confidential"]);
    let alice = Person::log_in(&install.issuer, &agent, "alice").await;
    let code = alice.code(&[]).await;
    let tokens = alice.exchange(&code, &[]).await;
    let (access, refresh) = (tokens.text("access_token"), tokens.text("refresh_token"));
    let secrets = [
        PASSWORD,
        &code,
        &access,
        &refresh,
        backend["client_secret"].as_str().unwrap(),
        &alice.cookie["hallpass=".len()..],
    ];

    let mut seen = String::new();
    for secret in secrets {
        send(form(
            &format!("{}/login", install.issuer),
            &[("username", secret), ("password", secret)],
        ))
        .await;
        seen += &alice.token(&[("client_id", secret)]).await.body;
        seen += &alice.token(&[("client_secret", secret)]).await.body;
        seen += &alice.refresh(secret, &[("scope", "calendar:write")]).await.body;
        seen += &alice.exchange(secret, &[("code_verifier", secret)]).await.body;
    }
    seen += &install
        .database
        .texts(
            "SELECT record FROM audit UNION ALL SELECT code_hash || refresh_hash FROM grants
         UNION ALL SELECT hash FROM sessions UNION ALL SELECT password FROM users
         UNION ALL SELECT subject FROM attempts
         UNION ALL SELECT profile || COALESCE(secret_hash, '') FROM agents",
        )
        .await
        .concat();
    install.database.execute("ALTER TABLE grants RENAME TO broken").await;
    seen += &alice.refresh(&refresh, &[]).await.body;
    seen += &std::fs::read_to_string(install.path("log")).unwrap();

    assert!(seen.contains("a request failed"));
    assert_eq!(secrets.iter().find(|secret| seen.contains(**secret)), None);
}
