//! Pushed authorization requests (RFC 9126).

use hallpass::protocol::jose::sha256;
use reqwest::RequestBuilder;

use crate::support::*;

fn push(agent: &Person, changes: &[(&str, &str)]) -> RequestBuilder {
    let challenge = sha256(VERIFIER.as_bytes());
    let usual = [
        ("response_type", "code"),
        ("redirect_uri", REDIRECT),
        ("scope", "calendar:read"),
        ("state", "pushed"),
        ("code_challenge", &challenge),
        ("code_challenge_method", "S256"),
    ];
    agent.post("/par", &changed(&usual, changes))
}

async fn page(person: &Person, pushed: &Reply) -> Reply {
    assert_eq!(pushed.status, 201, "{pushed:?}");
    person
        .asked(&[
            ("request_uri", pushed.json()["request_uri"].as_str().unwrap()),
            ("scope", "calendar:write"),
        ])
        .await
}

#[tokio::test]
async fn only_what_was_pushed_counts_and_it_takes_one_decision_however_often_it_is_shown() {
    let world = World::new().await;
    let (alice, pushed) = (&world.alice, send(push(&world.alice, &[])).await);
    assert_eq!(
        (&pushed.json()["expires_in"], pushed.header("cache-control")),
        (&json!(600), "no-store")
    );
    let (first, second) = (page(alice, &pushed).await, page(alice, &pushed).await);
    assert!(
        second.body.contains("calendar:read") && !second.body.contains(r#"value="calendar:write""#)
    );

    let answers =
        futures_util::future::join_all((0..50).map(|_| send(alice.decision(&first, &[])))).await;
    let [answer] = &answers.iter().filter(|answer| answer.status == 303).collect::<Vec<_>>()[..]
    else {
        panic!("{answers:?}")
    };
    assert_eq!(answer.redirected()["state"], "pushed");
    assert_eq!(
        alice.exchange(&answer.redirected()["code"], &[]).await.text("scope"),
        "calendar:read"
    );
    assert!(page(alice, &pushed).await.body.contains("invalid_request_uri"));
    assert_eq!(world.admin().grants("", None, None).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_request_uri_is_its_own_agents_and_expires() {
    let world = World::new().await;
    let pushed = send(push(&world.alice, &[])).await;
    assert_eq!(page(&world.asked_by("Other", &[]).await, &pushed).await.status, 400);
    world.advance(590);
    let shown = page(&world.alice, &pushed).await;
    world.advance(10);
    assert!(send(world.alice.decision(&shown, &[])).await.body.contains("expired"));
}

#[tokio::test]
async fn a_push_is_authenticated_and_checked_as_an_authorization_request() {
    let world = World::new().await;
    let (alice, long) = (&world.alice, "x".repeat(17_000));
    for (change, status, error, cause) in [
        (("request_uri", "urn:x"), 400, "invalid_request", "request_uri"),
        (("request", "a.b.c"), 400, "invalid_request", "request objects"),
        (("redirect_uri", "https://other.example/"), 400, "invalid_request", "not registered"),
        (("code_challenge", ""), 400, "invalid_request", "code_challenge"),
        (("response_type", "token"), 400, "unsupported_response_type", "code"),
        (("scope", "no:such"), 400, "invalid_scope", "no:such"),
        (("state", &long), 413, "invalid_request", "16 KiB"),
    ] {
        send(push(alice, &[change])).await.refused(status, error, cause);
    }
    assert_eq!(send(client().get(world.url("/par"))).await.status, 405);
    let (agent, secret) = world.confidential(&[]).await;
    let agent = Person { agent, ..alice.clone() };
    send(push(&agent, &[])).await.refused(401, "invalid_client", "client_secret");
    assert_eq!(send(push(&agent, &[("client_secret", &secret)])).await.status, 201);
    assert!(!world.database.texts("SELECT params FROM requests").await[0].contains(&secret));
}

#[tokio::test]
async fn a_proof_or_a_thumbprint_binds_the_code_and_they_must_agree() {
    let (world, key, other) = (World::new().await, Key::p256(), Key::p256());
    let (alice, proof) = (&world.alice, || key.proof("POST", &world.url("/par"), ""));
    let both = push(alice, &[("dpop_jkt", other.thumbprint())]).header("dpop", proof());
    send(both).await.refused(400, "invalid_dpop_proof", "dpop_jkt");
    let (used, elsewhere) = (proof(), key.proof("POST", &world.url("/token"), ""));
    assert_eq!(send(push(alice, &[]).header("dpop", &used)).await.status, 201);
    for (proof, cause) in [(used, "already used"), (elsewhere, "htu")] {
        send(push(alice, &[]).header("dpop", proof)).await.refused(
            400,
            "invalid_dpop_proof",
            cause,
        );
    }
    for request in
        [push(alice, &[]).header("dpop", proof()), push(alice, &[("dpop_jkt", key.thumbprint())])]
    {
        let answer =
            send(alice.decision(&page(alice, &send(request).await).await, &[])).await.redirected();
        alice.token_by(&other, &redeeming(&answer["code"])).await.refused(
            400,
            "invalid_grant",
            "bound",
        );
        assert_eq!(
            alice.token_by(&key, &redeeming(&answer["code"])).await.text("token_type"),
            "DPoP"
        );
    }
}

#[tokio::test]
async fn an_agent_can_register_to_need_pushing_and_proofs() {
    let world = World::new().await;
    let strict =
        json!({ "require_pushed_authorization_requests": true, "dpop_bound_access_tokens": true });
    let metadata = merged(
        json!({ "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none" }),
        strict.clone(),
    );
    let registered = send(client().post(world.url("/register")).json(&metadata)).await.json();
    assert_eq!(merged(registered.clone(), strict), registered);
    let agent =
        Person { agent: registered["client_id"].as_str().unwrap().into(), ..world.alice.clone() };
    assert_eq!(agent.asked(&[]).await.redirected()["error"], "invalid_request");
    let answer = send(agent.decision(&page(&agent, &send(push(&agent, &[])).await).await, &[]))
        .await
        .redirected();
    agent.exchange(&answer["code"], &[]).await.refused(400, "invalid_dpop_proof", "registered");
    assert_eq!(agent.token_by(&Key::p256(), &redeeming(&answer["code"])).await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_address_can_keep_only_a_thousand_requests_waiting() {
    let world = World::new().await;
    let mut stored = 0;
    while stored < 1000 {
        let replies =
            futures_util::future::join_all((0..50).map(|_| send(push(&world.alice, &[])))).await;
        stored += replies.iter().filter(|reply| reply.status == 201).count();
    }
    eventually(async || send(push(&world.alice, &[])).await.body.contains("waiting for users"))
        .await;
    assert_eq!(world.database.texts("SELECT hash FROM requests").await.len(), 1000);
    world.advance(600);
    eventually(async || send(push(&world.alice, &[])).await.status == 201).await;
}
