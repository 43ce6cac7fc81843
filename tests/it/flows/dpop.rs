//! Tokens that are bound to a key (RFC 9449).

use axum::Router;
use axum::extract::Request;
use axum::routing::get;
use hallpass::guard::Guard;
use hallpass::guard::testing::TestGuard;
use hallpass::protocol::KeyBinding;
use jsonwebtoken::Algorithm;
use tower::ServiceExt;

use crate::support::*;

fn bound(test: &TestGuard, key: &Key) -> String {
    let mut claims = test.claims("alice", &["calendar:read"], &[]).unwrap();
    claims.cnf = Some(KeyBinding { jkt: key.thumbprint().into() });
    test.sign(&claims).unwrap()
}

fn proven(uri: &str, token: &str, proof: &str) -> http::request::Builder {
    Request::get(uri).header("authorization", format!("dpop {token}")).header("dpop", proof)
}

/// Proofs that §4.3 refuses, each with part of the cause.
fn bad_proofs(key: &Key, method: &str, url: &str, token: &str) -> Vec<(String, &'static str)> {
    let (now, none) = (hallpass::protocol::Clock::default().seconds(), json!({}));
    let headers = [
        (json!({ "typ": "JWT" }), "typ"),
        (json!({ "typ": null }), "typ"),
        (json!({ "alg": "none" }), "not signed"),
        (json!({ "alg": "HS256" }), "not signed"),
        (json!({ "jwk": Key::p256().public }), "not signed"),
        (json!({ "jwk": null }), "public key"),
        (json!({ "jwk": merged(key.public.clone(), json!({ "d": "AQ" })) }), "private"),
    ];
    let claims = [
        (json!({ "jti": null }), "jti"),
        (json!({ "jti": "" }), "jti"),
        (json!({ "iat": null }), "iat"),
        (json!({ "iat": now - 90 }), "clock"),
        (json!({ "iat": now + 90 }), "clock"),
        (json!({ "iat": -1e300 }), "clock"),
        (json!({ "htm": "PUT" }), "htm"),
        (json!({ "htm": method.to_lowercase() }), "htm"),
        (json!({ "htu": format!("{url}/") }), "htu"),
        (json!({ "htu": url.replace("://", "://other.") }), "htu"),
        (json!({ "htu": "" }), "htu"),
    ];
    let headers = headers
        .map(|(header, cause)| (key.proof_with(method, url, token, header, none.clone()), cause));
    let claims = claims
        .map(|(claims, cause)| (key.proof_with(method, url, token, none.clone(), claims), cause));
    headers.into_iter().chain(claims).chain([("a.b".into(), "one JWT")]).collect()
}

#[tokio::test]
async fn each_algorithm_binds_a_token_that_works_only_with_its_key() {
    let world = World::new().await;
    let (service, url) = (world.guard().await, format!("{}/events", world.service));
    for key in
        [Algorithm::ES256, Algorithm::EdDSA, Algorithm::RS256, Algorithm::PS256, Algorithm::PS384]
            .map(Key::new)
    {
        let reply = world.alice.bound(&key, "calendar:read").await;
        let token = reply.text("access_token");
        assert_eq!(reply.text("token_type"), "DPoP");
        let jwk: jsonwebtoken::jwk::Jwk = serde_json::from_value(key.public.clone()).unwrap();
        let jkt = jwk.thumbprint(jsonwebtoken::jwk::ThumbprintHash::SHA256).unwrap();
        assert_eq!(claims_of(&token)["cnf"], json!({ "jkt": jkt }));
        assert_eq!(
            service
                .prove("GET", "/events?from=1", &token, &key.proof("GET", &url, &token))
                .await
                .status,
            200
        );

        service.get("/events", &token).await.refused(401, "invalid_token", "send it as DPoP");
        let stolen =
            service.prove("GET", "/events", &token, &Key::p256().proof("GET", &url, &token)).await;
        stolen.refused(401, "invalid_token", "another key");
        assert!(stolen.header("www-authenticate").starts_with(r#"DPoP error="invalid_token", "#));
        assert!(stolen.header("www-authenticate").contains(r#"algs="ES256 "#));
    }
    let (plain, key) = (world.alice.grant(&[]).await.0, Key::p256());
    service.prove("GET", "/events", &plain, &key.proof("GET", &url, &plain)).await.refused(
        401,
        "invalid_token",
        "as Bearer",
    );
    assert_eq!(service.calls(), 5);
}

#[tokio::test]
async fn the_server_refuses_a_bad_proof_with_its_cause_and_uses_nothing_up() {
    let (world, key) = (World::new().await, Key::p256());
    let (code, url) = (world.alice.code(&[]).await, world.url("/token"));
    let request = || world.alice.post("/token", &redeeming(&code));
    for (proof, cause) in bad_proofs(&key, "POST", &url, "") {
        send(request().header("dpop", proof)).await.refused(400, "invalid_dpop_proof", cause);
    }
    let twice = request()
        .header("dpop", key.proof("POST", &url, ""))
        .header("dpop", key.proof("POST", &url, ""));
    send(twice).await.refused(400, "invalid_dpop_proof", "repeated");
    assert_eq!(world.alice.token_by(&key, &redeeming(&code)).await.status, 200);
}

#[tokio::test]
async fn the_guard_refuses_a_bad_proof_with_its_cause() {
    let (bench, key, url) = (Bench::new("{}"), Key::p256(), "https://api.test/events");
    let token = bound(&bench.test, &key);
    let more = [(key.proof("GET", url, ""), "ath"), (key.proof("GET", url, "another"), "ath")];
    for (proof, cause) in bad_proofs(&key, "GET", url, &token).into_iter().chain(more) {
        let reply = bench.send(proven("/events", &token, &proof), "", "").await;
        reply.refused(401, "invalid_dpop_proof", cause);
        assert!(reply.header("www-authenticate").starts_with(r#"DPoP error="invalid_dpop_proof""#));
    }
    let bare = Request::get("/events").header("authorization", format!("DPoP {token}"));
    bench.send(bare, "", "").await.refused(401, "invalid_dpop_proof", "missing");
    assert_eq!(bench.calls(), 0);
    for spelling in
        [url, "HTTPS://API.test:443/%65vents?from=1#top", "https://api.test/a/../events"]
    {
        assert_eq!(
            bench
                .send(proven("/events", &token, &key.proof("GET", spelling, &token)), "", "")
                .await
                .status,
            200
        );
    }
    assert!(bench.reached.lock().unwrap().iter().all(|call| !call.headers.contains_key("dpop")));
}

#[tokio::test]
async fn a_proof_is_remembered_for_as_long_as_it_would_be_accepted() {
    let (clock, key) = (hallpass::protocol::Clock::default(), Key::p256());
    let bench = Bench::with(CALENDAR, |builder| builder.clock(clock.clone()), "{}");
    let (token, ahead) = (bound(&bench.test, &key), json!({ "iat": clock.seconds() + 59 }));
    let proof = key.proof_with("GET", "https://api.test/events", &token, json!({}), ahead);
    for step in 0..30 {
        assert_eq!(
            bench.send(proven("/events", &token, &proof), "", "").await.status,
            if step == 0 { 200 } else { 401 }
        );
        clock.advance(std::time::Duration::from_secs(7));
    }
}

#[tokio::test]
async fn a_proof_for_the_public_url_works_through_a_proxy_or_a_nested_router() {
    let key = Key::p256();
    let builder = || {
        Guard::builder("https://issuer.test", "https://api.test/v1", "", CALENDAR.parse().unwrap())
    };
    let events = || Router::new().route("/events", get(async || "{}"));
    let [nested, proxied] =
        [builder(), builder().mounted_at("/inner")].map(|b| TestGuard::from_builder(b).unwrap());
    for (test, app, path) in [
        (&nested, Router::new().nest("/v1", events().layer(nested.guard())), "/v1/events"),
        (
            &nested,
            Router::new().nest("/v1", events().layer(nested.guard().verify_layer())),
            "/v1/events",
        ),
        (&proxied, Router::new().nest("/inner", events()).layer(proxied.guard()), "/inner/events"),
    ] {
        let token = bound(test, &key);
        for (url, status) in [
            ("https://api.test/v1/events".to_owned(), 200),
            (format!("http://inside.test{path}"), 401),
        ] {
            let request =
                proven(path, &token, &key.proof("GET", &url, &token)).header("host", "inside.test");
            let response = app
                .clone()
                .oneshot(request.body(axum::body::Body::empty()).unwrap())
                .await
                .unwrap();
            assert_eq!(response.status(), status, "{url} at {path}");
        }
    }
}

#[tokio::test]
async fn without_the_server_a_bound_token_reads_and_changes_nothing() {
    let (mut world, key) = (World::new().await, Key::p256());
    let spool = world.database.dir.path().join("spool");
    let service = world.guard_with(CALENDAR, |builder| builder.spool(spool)).await;
    let token = world.alice.bound(&key, "calendar:read calendar:write").await.text("access_token");
    world.stop().await;
    let call = async |method| {
        service
            .prove(
                method,
                "/events",
                &token,
                &key.proof(method, &format!("{}/events", world.service), &token),
            )
            .await
    };
    call("POST").await.refused(503, "temporarily_unavailable", "not carried out");
    assert_eq!((call("GET").await.status, service.calls()), (200, 1));
}

#[tokio::test]
async fn a_public_agents_code_and_refresh_token_are_bound_and_a_confidential_one_may_change_keys() {
    let (world, key, other) = (World::new().await, Key::p256(), Key::p256());
    let alice = &world.alice;
    let answer = send(alice.decision(&alice.asked(&[("dpop_jkt", key.thumbprint())]).await, &[]))
        .await
        .redirected();
    alice.exchange(&answer["code"], &[]).await.refused(400, "invalid_grant", "bound");
    let token = alice.token_by(&key, &redeeming(&answer["code"])).await.text("refresh_token");
    let refresh = [("grant_type", "refresh_token"), ("refresh_token", &token)];
    alice.token(&refresh).await.refused(400, "invalid_grant", "bound");
    alice.token_by(&other, &refresh).await.refused(400, "invalid_grant", "bound");
    assert_eq!(
        alice.token_by(&key, &refresh).await.text("refresh_token"),
        alice.token_by(&key, &refresh).await.text("refresh_token")
    );

    let (agent, secret) = world.confidential(&[]).await;
    let (agent, secret) = (Person { agent, ..alice.clone() }, [("client_secret", &*secret)]);
    let token = agent
        .token_by(&key, &changed(&redeeming(&agent.code(&[]).await), &secret))
        .await
        .text("refresh_token");
    let renewed = agent
        .token_by(&other, &[("grant_type", "refresh_token"), ("refresh_token", &token), secret[0]])
        .await;
    assert_eq!(claims_of(&renewed.text("access_token"))["cnf"]["jkt"], other.thumbprint());
}

#[tokio::test]
async fn binding_a_copied_refresh_token_to_a_key_does_not_hide_its_reuse() {
    let (world, key) = (World::new().await, Key::p256());
    let (alice, (_, token)) = (&world.alice, world.alice.grant(&[]).await);
    let next = alice
        .token_by(&key, &[("grant_type", "refresh_token"), ("refresh_token", &token)])
        .await
        .text("refresh_token");
    alice.refresh(&token, &[]).await.refused(400, "invalid_grant", "revoked");
    alice
        .token_by(&key, &[("grant_type", "refresh_token"), ("refresh_token", &next)])
        .await
        .refused(400, "invalid_grant", "revoked");
}
