//! Device authorization (RFC 8628).

use hallpass::protocol::names::DEVICE_CODE;

use crate::support::*;

async fn start(agent: &Person) -> (String, String) {
    let reply =
        send(agent.post("/device_authorization", &[("scope", "calendar:read calendar:write")]))
            .await;
    (reply.text("device_code"), reply.text("user_code"))
}

async fn poll(agent: &Person, code: &str) -> Reply {
    agent.token(&[("grant_type", DEVICE_CODE), ("device_code", code)]).await
}

#[tokio::test]
async fn a_device_waits_is_slowed_down_and_then_gets_what_the_user_ticked() {
    let mut world = World::new().await;
    let reply =
        send(world.alice.post("/device_authorization", &[("scope", ""), ("unknown", "1")])).await;
    let (code, typed) = (reply.text("device_code"), reply.text("user_code"));
    let expected = json!({
        "device_code": code, "user_code": typed, "expires_in": 600, "interval": 5,
        "verification_uri": world.url("/device"),
        "verification_uri_complete": world.url(&format!("/device?user_code={typed}")),
    });
    assert_eq!((reply.json(), reply.header("cache-control")), (expected, "no-store"));
    poll(&world.alice, &code).await.refused(400, "authorization_pending", "not decided");
    poll(&world.alice, &code).await.refused(400, "slow_down", "5 seconds");
    world.advance(5);
    world.restart().await;
    poll(&world.alice, &code).await.refused(400, "authorization_pending", "not decided");
    assert!(world.records("token").await.is_empty());

    let page = world.alice.enter(&typed).await;
    assert!(
        page.body.contains(&format!("the device that shows <bdi>{typed}</bdi>"))
            && page.body.contains("could pose")
    );
    let done = send(world.alice.decision(&page, &[])).await;
    assert_eq!(done.header("location"), world.url("/device/allowed"));
    assert_eq!(poll(&world.alice, &code).await.text("scope"), "calendar:read");
    assert!(world.alice.enter(&typed).await.body.contains("already used"));
    assert_eq!(send(world.alice.decision(&page, &[])).await.status, 400);
    assert_eq!(world.admin().grants("", None, None).await.unwrap().len(), 1);
}

#[tokio::test]
async fn the_code_is_taken_as_people_type_it() {
    let World { alice, .. } = &World::new().await;
    let (_, code) = start(alice).await;
    let spellings =
        ["", " ", "–", " - ", "\u{a0}"].map(|dash| format!(" {}\r\n", code.replace('-', dash)));
    for typed in spellings.iter().flat_map(|typed| [typed.clone(), typed.to_lowercase()]) {
        assert_eq!(alice.enter(&typed).await.input("user_code"), code, "{typed:?}");
    }
    let page = alice.enter("<b>12").await;
    assert!(
        page.status == 400 && page.body.contains("eight letters") && !page.body.contains("<b>12")
    );
}

#[tokio::test]
async fn opening_the_link_approves_nothing_and_a_forged_form_neither() {
    let world = World::new().await;
    let (alice, (code, typed)) = (&world.alice, start(&world.alice).await);
    let link = format!("/device?user_code={typed}&decision=allow&allow_scope=calendar:read");
    let page = alice.open(&link).await;
    assert!(page.input("user_code") == typed && !page.body.contains("Allow"));
    let stranger = send(client().get(world.url(&link))).await;
    assert_eq!(stranger.redirected()["next"], format!("/device?user_code={typed}"));
    assert_eq!(
        send(alice.decision(&alice.enter(&typed).await, &[("form_token", "x")])).await.status,
        403
    );
    // A page that shows one request must not decide on another.
    let other = alice.asked(&[("user_code", &typed)]).await;
    assert!(send(alice.decision(&other, &[])).await.redirected().contains_key("code"));
    poll(alice, &code).await.refused(400, "authorization_pending", "");
}

#[tokio::test]
async fn a_denial_and_an_expired_code_end_the_polling() {
    let world = World::new().await;
    let (alice, (denied, typed), (late, unused)) =
        (&world.alice, start(&world.alice).await, start(&world.alice).await);
    send(alice.decision(&alice.enter(&typed).await, &[("decision", "deny")])).await;
    let reply = poll(alice, &denied).await;
    reply.refused(400, "access_denied", "denied");
    assert_eq!(reply.json()["narrower_scope"], "calendar:read");
    world.advance(600);
    poll(alice, &late).await.refused(400, "expired_token", "start again");
    assert!(alice.enter(&unused).await.body.contains("expired"));
}

#[tokio::test]
async fn a_user_gets_ten_wrong_guesses_and_right_ones_are_free() {
    let world = World::new().await;
    let (alice, (_, typed)) = (&world.alice, start(&world.alice).await);
    for _ in 0..10 {
        assert_eq!(alice.enter(&typed).await.status, 200);
        assert_eq!(alice.enter("BBBB-BBBB").await.status, 400);
    }
    assert_eq!(alice.enter(&typed).await.status, 429);
    world.advance(15 * 60);
    assert_eq!(alice.enter(&start(alice).await.1).await.status, 200);
}

#[tokio::test]
async fn each_code_works_only_for_its_own_agent_and_its_own_use() {
    let world = World::new().await;
    let (alice, other) = (&world.alice, world.asked_by("Other", &[]).await);
    let (code, typed) = start(alice).await;
    assert_eq!(alice.asked(&[("request_uri", &code)]).await.status, 400);
    send(alice.decision(&alice.enter(&typed).await, &[])).await;
    poll(&other, &code).await.refused(400, "invalid_grant", "another agent");
    alice.exchange(&code, &[]).await.refused(400, "invalid_grant", "code_verifier");
    for wrong in [typed, alice.code(&[]).await] {
        poll(alice, &wrong).await.refused(400, "invalid_grant", "not known");
    }
    assert_eq!(poll(alice, &code).await.status, 200);
}

#[tokio::test]
async fn only_an_agent_that_may_use_a_device_starts_and_it_authenticates() {
    let world = World::new().await;
    let begin = async |id: &str, pairs: &[(&str, &str)]| {
        send(world.alice.post("/device_authorization", &[&[("client_id", id)], pairs].concat()))
            .await
    };
    let on_the_web = world.asked_by("Web", &["https://agent.example/callback"]).await;
    begin(&on_the_web.agent, &[]).await.refused(400, "unauthorized_client", "--device");
    let (id, secret) = world.confidential(&[]).await;
    begin(&id, &[]).await.refused(401, "invalid_client", "client_secret");
    begin(&id, &[("client_secret", &secret), ("scope", "no:such")]).await.refused(
        400,
        "invalid_scope",
        "no:such",
    );
    begin(&id, &[("client_secret", &secret), ("scope", "a:b"), ("scope", "a:b")]).await.refused(
        400,
        "invalid_request",
        "repeated",
    );

    for (metadata, status) in [
        (json!({ "grant_types": [DEVICE_CODE] }), 200),
        (json!({ "redirect_uris": [REDIRECT] }), 400),
    ] {
        let metadata = merged(metadata, json!({ "token_endpoint_auth_method": "none" }));
        let registered = send(client().post(world.url("/register")).json(&metadata)).await;
        assert!(!registered.body.contains("[]"), "{registered:?}");
        assert_eq!(
            begin(registered.json()["client_id"].as_str().unwrap(), &[]).await.status,
            status
        );
    }
}
