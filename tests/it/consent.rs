//! The authorization endpoint and the consent page.

use hallpass::server::AgentProfile;

use crate::support::*;

/// The state of the tick box with this value.
fn tick_box<'a>(page: &'a Reply, value: &str) -> Option<&'a str> {
    let (_, rest) = page.body.split_once(&format!(r#"value="{value}""#))?;
    Some(rest.split_once('>')?.0.trim())
}

#[tokio::test]
async fn the_page_says_who_asks_for_what_and_where_the_user_goes() {
    let world = World::new().await;
    let page = world.alice.asked(&[]).await;
    for words in [
        "Planner",
        "Example Ltd",
        "127.0.0.1:49999",
        "See your calendar",
        "Who is invited",
        "This task only",
        "A day",
        "30 days",
        "Until revoked",
        ">Allow<",
        ">Deny<",
    ] {
        assert!(page.body.contains(words), "{words}");
    }
    let boxes =
        ["calendar:read", "calendar:write", "calendar:times", "calendar:titles", "calendar:guests"];
    assert_eq!(
        boxes.map(|value| tick_box(&page, value)),
        [Some("checked"), None, Some("checked disabled"), Some("checked"), Some("")]
    );
}

#[tokio::test]
async fn with_no_scope_all_are_offered_and_those_that_change_nothing_are_ticked() {
    let world = World::new().await;
    for scope in ["", "offline_access openid"] {
        let page = world
            .alice
            .asked(&[("scope", scope), ("resource", &format!("{}/", world.service))])
            .await;
        let boxes = ["calendar:read", "calendar:write", "holidays:read"]
            .map(|value| tick_box(&page, value));
        assert_eq!(boxes, [Some("checked"), Some(""), Some("checked")]);
    }
}

#[tokio::test]
async fn each_term_ends_the_grant_when_it_says() {
    let world = World::new().await;
    for (term, seconds) in [
        ("task", Some(3600)),
        ("day", Some(86_400)),
        ("month", Some(30 * 86_400)),
        ("forever", None),
    ] {
        let id = claims_of(&world.alice.grant(&[("term", term)]).await.0)["grant"].take();
        let grant = world
            .admin()
            .grants("", None, None)
            .await
            .unwrap()
            .into_iter()
            .find(|grant| grant.id == id)
            .unwrap();
        assert_eq!(
            grant.expires_at.map(|end| end.as_second() - grant.created_at.as_second()),
            seconds
        );
    }
    assert_eq!(
        send(world.alice.decision(&world.alice.asked(&[]).await, &[("term", "")])).await.status,
        400
    );
}

#[tokio::test]
async fn deny_or_nothing_ticked_tells_the_agent_with_state_and_iss() {
    let world = World::new().await;
    for choice in [("decision", "deny"), ("allow_scope", "")] {
        let answer =
            send(world.alice.decision(&world.alice.asked(&[]).await, &[choice])).await.redirected();
        assert_eq!(
            [&answer["error"], &answer["state"], &answer["iss"]],
            ["access_denied", "the state", &world.issuer]
        );
    }
    assert!(world.admin().grants("", None, None).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_page_loaded_twice_leaves_both_forms_working() {
    let World { alice, .. } = &World::new().await;
    for page in [alice.asked(&[]).await, alice.asked(&[("state", "")]).await] {
        assert!(send(alice.decision(&page, &[])).await.redirected().contains_key("code"));
    }
}

#[tokio::test]
async fn a_forged_form_grants_nothing() {
    let world = World::new().await;
    let (alice, page) = (&world.alice, world.alice.asked(&[]).await);
    let other_login = Person::log_in(&world.issuer, &alice.agent, "alice").await.asked(&[]).await;
    for forged in [
        alice.decision(&page, &[("form_token", "")]),
        alice.decision(&page, &[("form_token", &other_login.input("form_token"))]),
        alice.decision(&page, &[]).header("origin", "https://evil.test"),
        alice.decision(&page, &[]).header("sec-fetch-site", "same-site"),
    ] {
        assert_eq!(send(forged).await.status, 403);
    }
    assert!(world.admin().grants("", None, None).await.unwrap().is_empty());
}

#[tokio::test]
async fn no_page_can_be_framed_or_cached() {
    let world = World::new().await;
    let login = send(client().get(world.url("/login"))).await;
    for page in [
        login,
        world.alice.asked(&[]).await,
        world.alice.open("/account").await,
        world.alice.open("/authorize").await,
    ] {
        assert!(page.header("content-security-policy").contains("frame-ancestors 'none'"));
        assert_eq!(
            [page.header("x-frame-options"), page.header("cache-control")],
            ["DENY", "no-store"]
        );
    }
}

#[tokio::test]
async fn only_a_registered_redirect_is_followed_and_only_its_loopback_port_may_differ() {
    let world = World::new().await;
    let registered = [
        "http://localhost/cb",
        "https://agent.test/cb?tenant=1",
        "myeditor://vendor.example/oauth/callback",
    ];
    let alice = world.asked_by("Editor", &registered).await;
    for uri in registered.into_iter().chain(["http://localhost:5173/cb"]) {
        let reply = send(alice.decision(&alice.asked(&[("redirect_uri", uri)]).await, &[])).await;
        assert!(
            reply.header("location").starts_with(uri) && reply.redirected().contains_key("code")
        );
    }
    for uri in [
        "",
        "http://localhost/cb/",
        "http://localhost:1@evil.test/cb",
        "http://localhost.evil.test/cb",
        "http://127.0.0.1/cb",
        "http://localhost:99999/cb",
        "https://agent.test:444/cb?tenant=1",
        "https://agent.test/cb",
    ] {
        let reply = alice.asked(&[("redirect_uri", uri)]).await;
        assert_eq!((reply.status, reply.header("location")), (400, ""), "{uri}");
    }
    assert!(alice.asked(&[("client_id", "agt_gone")]).await.body.contains("invalid_client"));
}

#[tokio::test]
async fn an_unsafe_redirect_cannot_be_registered() {
    let world = World::new().await;
    for uri in [
        "JavaScript:alert(1)",
        "java\tscript:alert(1)",
        "DATA:text/html,x",
        "http://agent.test/cb",
        "https://agent.test/#x",
        "/cb",
    ] {
        let profile = AgentProfile {
            name: "Bad".into(),
            redirect_uris: vec![uri.into()],
            ..Default::default()
        };
        assert!(world.admin().add_agent(profile, false).await.is_err(), "{uri}");
    }
}

#[tokio::test]
async fn a_faulty_request_goes_back_to_the_agent_with_its_cause() {
    let world = World::new().await;
    for (changes, error, cause) in [
        (&[("response_type", "token")][..], "unsupported_response_type", "code"),
        (&[("code_challenge", "")], "invalid_request", "code_challenge"),
        (&[("code_challenge", "short")], "invalid_request", "43 characters"),
        (&[("code_challenge_method", "plain")], "invalid_request", "S256"),
        (&[("code_challenge_method", "")], "invalid_request", "S256"),
        (&[("scope", "calendar:read"), ("scope", "calendar:write")], "invalid_request", "repeated"),
        (&[("scope", "calendar:erase")], "invalid_scope", "calendar:erase"),
        (&[("scope", "mail:read")], "invalid_scope", "mail:read"),
        (&[("scope", "admin")], "invalid_scope", "resource:action"),
        (&[("resource", "https://other.test")], "invalid_target", "other.test"),
        (
            &[("resource", &world.service), ("resource", "https://other.test")],
            "invalid_target",
            "several",
        ),
        (&[("authorization_details", "{")], "invalid_authorization_details", "not valid"),
        (
            &[("authorization_details", r#"[{"type":"calendar","limit":5}]"#)],
            "invalid_authorization_details",
            "limit",
        ),
        (
            &[("authorization_details", r#"[{"type":"calendar","datatypes":["pins"]}]"#)],
            "invalid_authorization_details",
            "pins",
        ),
    ] {
        let answer = world.alice.asked(changes).await.redirected();
        assert_eq!(
            [&answer["error"], &answer["state"], &answer["iss"]],
            [error, "the state", &world.issuer],
            "{changes:?}"
        );
        assert!(answer["error_description"].contains(cause), "{answer:?}");
    }
}

#[tokio::test]
async fn where_several_services_own_the_scopes_the_error_names_them() {
    let world = World::new().await;
    world
        .admin()
        .publish(&"https://eu.test".parse().unwrap(), &CALENDAR.parse().unwrap())
        .await
        .unwrap();
    let answer = world.alice.asked(&[]).await.redirected();
    assert!(answer["error_description"].ends_with(&format!("{}, https://eu.test", world.service)));
    assert_eq!(world.alice.asked(&[("resource", "https://eu.test")]).await.status, 200);
}
