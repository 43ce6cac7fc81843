//! Handing a token to a sub-agent (RFC 8693).

use hallpass::protocol::names::{ACCESS_TOKEN, TOKEN_EXCHANGE};

use crate::support::*;

fn handing<'a>(token: &'a str, changes: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    changed(
        &[
            ("grant_type", TOKEN_EXCHANGE),
            ("subject_token", token),
            ("subject_token_type", ACCESS_TOKEN),
        ],
        changes,
    )
}

async fn parent(world: &World) -> Reply {
    world
        .alice
        .allow("calendar:read calendar:write", &["calendar:titles", "calendar:places"], &[], &[])
        .await
}

#[tokio::test]
async fn a_sub_agent_gets_less_and_its_chain_is_in_the_token_the_audit_trail_and_the_account_page()
{
    let world = World::new().await;
    let (alice, service, token) =
        (&world.alice, world.guard().await, parent(&world).await.text("access_token"));
    world.advance(40);
    let only = r#"[{"type":"calendar","actions":["read"],"datatypes":["titles"]}]"#;
    let child = alice
        .token(&handing(
            &token,
            &[
                ("sub_agent", " Trip  planner"),
                ("authorization_details", only),
                ("audience", &world.service),
            ],
        ))
        .await;
    let expected = json!({ "issued_token_type": ACCESS_TOKEN, "token_type": "Bearer", "scope": "calendar:read", "refresh_token": null });
    assert_eq!(merged(child.json(), expected), child.json());
    let grandchild = alice
        .token(&handing(&child.text("access_token"), &[("sub_agent", "Reader")]))
        .await
        .text("access_token");
    let claims = claims_of(&grandchild);
    let chain = json!({ "sub": "named:Reader", "act": { "sub": "named:Trip planner", "act": { "sub": alice.agent } } });
    assert_eq!(
        (&claims["act"], &claims["sub"], &claims["exp"]),
        (&chain, &json!("u-alice"), &claims_of(&token)["exp"])
    );

    let fields = service.fields(&grandchild).await;
    assert!(fields.contains(&"title".into()) && !fields.contains(&"location".into()));
    assert_eq!(
        send(client().post(format!("{}/events", service.url)).bearer_auth(&grandchild))
            .await
            .status,
        403
    );
    assert_eq!(
        world.records("request").await[0]["sub_agents"],
        json!(["named:Reader", "named:Trip planner"])
    );
    assert_eq!(world.records("delegation").await.len(), 2);
    let page = alice.open("/account").await.body;
    assert!(
        page.contains("<bdi>“Reader”</bdi>, through <bdi>“Trip planner”</bdi>")
            && page.contains("Sub-agent: <bdi>“Reader”"),
        "{page}"
    );
}

#[tokio::test]
async fn it_dies_with_its_parent_or_the_grant_and_takes_neither_along() {
    let world = World::new().await;
    let (alice, service, tokens) = (&world.alice, world.guard().await, parent(&world).await);
    let hand = async |token: &str| alice.token(&handing(token, &[])).await.text("access_token");
    let root = tokens.text("access_token");
    let (child, sibling) = (hand(&root).await, hand(&root).await);
    let grandchild = hand(&child).await;
    for (revoked, dead, alive) in
        [(&child, &grandchild, Some(&sibling)), (&tokens.text("refresh_token"), &sibling, None)]
    {
        assert_eq!(service.get("/events", dead).await.status, 200);
        world.revoke(revoked).await;
        assert_eq!(world.introspect(dead).await["active"], false);
        alice.token(&handing(dead, &[])).await.refused(400, "invalid_request", "revoked");
        eventually(async || service.get("/events", dead).await.json()["reason"] == "revoked").await;
        if let Some(alive) = alive {
            assert_eq!(
                (
                    service.get("/events", alive).await.status,
                    service.get("/events", &root).await.status
                ),
                (200, 200)
            );
        }
    }
}

#[tokio::test]
async fn nothing_widens_a_token_on_its_way_down() {
    let world = World::new().await;
    let (alice, tokens) = (&world.alice, parent(&world).await);
    let only = r#"[{"type":"calendar","actions":["read"],"datatypes":[]}]"#;
    let mut token = alice
        .refresh(&tokens.text("refresh_token"), &[("authorization_details", only)])
        .await
        .text("access_token");
    let refresh = tokens.text("refresh_token");
    for (change, error, cause) in [
        (("scope", "calendar:write"), "invalid_scope", "subject_token"),
        (
            ("authorization_details", &only.replace("[]", r#"["titles"]"#)),
            "invalid_authorization_details",
            "titles",
        ),
        (("resource", "https://other.test"), "invalid_target", "is for"),
        (("audience", "https://other.test"), "invalid_target", "is for"),
        (("subject_token", &refresh), "invalid_request", "no access token"),
        (("subject_token_type", ""), "invalid_request", "subject_token_type"),
        (
            ("subject_token_type", "urn:ietf:params:oauth:token-type:id_token"),
            "invalid_request",
            "subject_token_type",
        ),
        (
            ("requested_token_type", "urn:ietf:params:oauth:token-type:refresh_token"),
            "invalid_request",
            "requested",
        ),
        (("actor_token_type", ACCESS_TOKEN), "invalid_request", "actor_token"),
        (("actor_token", "x"), "invalid_request", "actor_token_type"),
        (("sub_agent", "<b>Your bank</b>"), "invalid_request", "sub_agent"),
    ] {
        alice.token(&handing(&token, &[change])).await.refused(400, error, cause);
    }
    world.asked_by("Other", &[]).await.token(&handing(&token, &[])).await.refused(
        400,
        "invalid_request",
        "another agent",
    );
    for _ in 0..5 {
        let reply = alice.token(&handing(&token, &[])).await;
        assert_eq!(
            reply.json()["authorization_details"],
            json!([{ "type": "calendar", "actions": ["read"], "datatypes": ["times"] }])
        );
        token = reply.text("access_token");
    }
    alice.token(&handing(&token, &[])).await.refused(400, "invalid_request", "at most 5");
    world.advance(300);
    alice.token(&handing(&tokens.text("access_token"), &[])).await.refused(
        400,
        "invalid_request",
        "expired",
    );
}

#[tokio::test]
async fn a_bound_token_is_handed_on_only_by_its_key_and_stays_bound() {
    let (world, key, next) = (World::new().await, Key::p256(), Key::p256());
    let (alice, token) =
        (&world.alice, world.alice.bound(&key, "calendar:read").await.text("access_token"));
    alice.token(&handing(&token, &[])).await.refused(400, "invalid_request", "bound");
    alice.token_by(&next, &handing(&token, &[])).await.refused(400, "invalid_request", "bound");
    for (named, holder) in [("", &key), (next.thumbprint(), &next)] {
        let child = alice.token_by(&key, &handing(&token, &[("dpop_jkt", named)])).await;
        assert_eq!(claims_of(&child.text("access_token"))["cnf"]["jkt"], holder.thumbprint());
    }
}

#[tokio::test]
async fn a_registered_sub_agent_is_proven_by_its_own_token_keeps_its_limits_and_can_be_blocked() {
    let world = World::new().await;
    let (alice, service, token) =
        (&world.alice, world.guard().await, parent(&world).await.text("access_token"));
    let (id, secret) = world.confidential(&["holidays:read", "calendar:read"]).await;
    let (sub_agent, secret) =
        (Person { agent: id.clone(), ..alice.clone() }, ("client_secret", &*secret));
    let own =
        sub_agent.token(&[secret, ("grant_type", "client_credentials")]).await.text("access_token");
    let acting = async |actor: &str| {
        alice
            .token(&handing(&token, &[("actor_token", actor), ("actor_token_type", ACCESS_TOKEN)]))
            .await
    };
    acting(&token).await.refused(400, "invalid_request", "client_credentials");
    let child = acting(&own).await;
    assert_eq!(
        (child.text("scope"), &claims_of(&child.text("access_token"))["act"]["sub"]),
        ("calendar:read".into(), &json!(id))
    );
    assert!(alice.open("/account").await.body.contains("<bdi>Backend</bdi>"));
    let grandchild = sub_agent
        .token(&handing(&child.text("access_token"), &[secret]))
        .await
        .text("access_token");
    assert_eq!(claims_of(&grandchild)["client_id"], alice.agent);
    let without_user = sub_agent.token(&handing(&own, &[secret])).await.text("access_token");
    assert_eq!(service.get("/holidays", &without_user).await.status, 200);

    world.admin().remove_agent(&id).await.unwrap();
    eventually(async || service.get("/events", &grandchild).await.status == 401).await;
    assert_eq!(service.get("/events", &token).await.status, 200);
}

#[tokio::test]
async fn the_account_page_lists_every_sub_agent_that_holds_a_token_and_no_other() {
    let world = World::new().await;
    let (alice, tokens) = (&world.alice, parent(&world).await);
    let parents = [
        tokens.text("access_token"),
        alice.refresh(&tokens.text("refresh_token"), &[]).await.text("access_token"),
    ];
    for index in 0..30 {
        alice
            .token(&handing(&parents[index % 2], &[("sub_agent", &format!("Helper {index}"))]))
            .await
            .text("access_token");
    }
    let listed = async || alice.open("/account").await.body.matches("<p><bdi>“Helper").count();
    assert_eq!(listed().await, 30);
    world.revoke(&parents[0]).await;
    assert_eq!(listed().await, 15);
    world.revoke(&tokens.text("refresh_token")).await;
    assert_eq!(
        (listed().await, &alice.token(&handing(&parents[1], &[])).await.json()["reason"]),
        (0, &json!("revoked"))
    );
}
