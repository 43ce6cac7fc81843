//! Bad tokens and malformed requests get the RFC's error, with the cause.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hallpass::protocol::jose::{Algorithm, SigningKey};
use hallpass::protocol::{Audience, Claims, Clock, names};
use http::Request;

use crate::support::*;

fn signed(bench: &Bench, change: impl FnOnce(&mut Claims)) -> String {
    let mut claims = bench.test.claims("alice", &["calendar:read"], &[]).unwrap();
    change(&mut claims);
    bench.test.sign(&claims).unwrap()
}

/// `token` with one member of its header (0) or its claims (1) changed, and the old signature.
fn edited(token: &str, part: usize, member: &str, value: Value) -> String {
    let mut parts: Vec<_> = token.split('.').map(str::to_owned).collect();
    let mut json: Value = serde_json::from_slice(&BASE64.decode(&parts[part]).unwrap()).unwrap();
    json[member] = value;
    parts[part] = BASE64.encode(json.to_string());
    parts.join(".")
}

#[tokio::test]
async fn a_bad_token_is_refused_with_its_cause() {
    let bench = Bench::new("{}");
    let good = signed(&bench, |_| {});
    assert_eq!(bench.get("/events", &good).await.status, 200);
    let stranger = SigningKey::new(
        Algorithm::ES256,
        &SigningKey::generate(Algorithm::ES256).unwrap(),
        "at+jwt",
    )
    .unwrap();
    let unsigned = edited(&good[..=good.rfind('.').unwrap()], 0, "alg", json!("none"));
    for (token, cause) in [
        (edited(&good, 1, "sub", json!("bob")), "signature"),
        (stranger.sign(&claims_of(&good)).unwrap(), "(kid)"),
        (unsigned, "(alg)"),
        (edited(&good, 0, "alg", json!("HS256")), "(alg)"),
        (edited(&good, 0, "typ", json!("JWT")), "(typ)"),
        (edited(&good, 0, "crit", json!(["x"])), "well-formed"),
        (signed(&bench, |claims| claims.exp = claims.iat), "expired"),
        (signed(&bench, |claims| claims.nbf = Some(claims.exp)), "not valid yet"),
        (
            signed(&bench, |claims| claims.aud = Audience::One("https://api.test/other".into())),
            "(aud)",
        ),
        (signed(&bench, |claims| claims.iss = "https://other.test".into()), "(iss)"),
        ("a.b.c".into(), "well-formed"),
        ("hpr_a-refresh-token".into(), "well-formed"),
    ] {
        let reply = bench.get("/events", &token).await;
        reply.refused(401, "invalid_token", cause);
        assert!(reply.header("www-authenticate").starts_with(r#"Bearer error="invalid_token""#));
    }
    assert_eq!(bench.calls(), 1);
}

#[tokio::test]
async fn the_servers_other_signatures_are_no_tokens() {
    let world = World::new().await;
    let checkpoint = &world.database.texts("SELECT checkpoint FROM head").await[0];
    world.guard().await.get("/events", checkpoint).await.refused(401, "invalid_token", "(typ)");
}

#[tokio::test]
async fn a_token_that_was_verified_before_still_expires() {
    let clock = Clock::default();
    let bench = Bench::with(CALENDAR, |builder| builder.clock(clock.clone()), "{}");
    let token = bench.token(&[]);
    assert_eq!(bench.get("/events", &token).await.status, 200);
    clock.advance(std::time::Duration::from_secs(3600));
    bench.get("/events", &token).await.refused(401, "invalid_token", "expired");
}

#[tokio::test]
async fn harmless_differences_between_clients_are_accepted() {
    let bench = Bench::new("{}");
    let token = signed(&bench, |claims| {
        claims.iat += 5;
        claims.aud = Audience::Many(vec!["https://api.test".into()]);
    });
    let request = || Request::get("/events").header("authorization", format!("bearer  {token}"));
    assert_eq!(bench.send(request(), "", "").await.status, 200);
    bench.send(request(), &token, "").await.refused(400, "invalid_request", "repeated");
}

#[tokio::test]
async fn a_malformed_token_request_is_refused_with_its_cause() {
    let world = World::new().await;
    let (alice, url) = (&world.alice, world.url("/token"));
    alice.token(&[]).await.refused(400, "invalid_request", "grant_type");
    alice.token(&[("grant_type", "password")]).await.refused(
        400,
        "unsupported_grant_type",
        "authorization_code",
    );
    alice.exchange("", &[]).await.refused(400, "invalid_request", "'code' is missing");
    alice.exchange("hpc_unknown", &[]).await.refused(400, "invalid_grant", "not known");
    alice.exchange("", &[("code", "a"), ("code", "b")]).await.refused(
        400,
        "invalid_request",
        "'code' is repeated",
    );
    alice.exchange("a\0b", &[]).await.refused(400, "invalid_request", "NUL");
    let code = alice.code(&[]).await;
    alice.exchange(&code, &[("code_verifier", "")]).await.refused(
        400,
        "invalid_request",
        "code_verifier",
    );
    alice.exchange(&code, &[("code_verifier", "short")]).await.refused(
        400,
        "invalid_request",
        "43 to 128",
    );
    alice.token(&[("client_id", "agt_gone")]).await.refused(401, "invalid_client", "client_id");
    send(form(&url, &[]).basic_auth("a\0b", Some("c"))).await.refused(
        401,
        "invalid_client",
        "client_id",
    );
    send(form(&url, &[]).header("authorization", "Basic !")).await.refused(
        401,
        "invalid_client",
        "base64",
    );
    send(client().post(&url).json(&json!({}))).await.refused(
        400,
        "invalid_request",
        "x-www-form-urlencoded",
    );
    send(client().get(&url)).await.refused(405, "invalid_request", "GET");
}

#[tokio::test]
async fn odd_text_in_any_parameter_is_never_a_server_error() {
    let world = World::with("", |settings| settings.rate_limiting = false).await;
    let (alice, (token, refresh)) = (&world.alice, world.alice.grant(&[]).await);
    let (page, long) = (alice.asked(&[]).await, "é".repeat(2000));
    for odd in [
        "\0",
        "%",
        "\u{202e}💥",
        "-9223372036854775808",
        "[[]]",
        r#"[{"type":"\u0000"}]"#,
        "http://[::1",
        "a:b c",
        &long,
    ] {
        let mut replies = Vec::new();
        for name in [
            "client_id",
            "redirect_uri",
            "scope",
            "resource",
            "authorization_details",
            "state",
            "code_challenge",
            "request_uri",
            "dpop_jkt",
            "device_code",
            "subject_token",
            "sub_agent",
            "audience",
        ] {
            let exchange = [
                ("subject_token", &*token),
                ("subject_token_type", names::ACCESS_TOKEN),
                ("device_code", "d"),
            ];
            for grant_type in [names::TOKEN_EXCHANGE, names::DEVICE_CODE] {
                replies.push(
                    alice
                        .token(&changed(&exchange, &[("grant_type", grant_type), (name, odd)]))
                        .await,
                );
            }
            replies.extend([
                send(alice.post("/device_authorization", &[(name, odd)])).await,
                alice.asked(&[(name, odd)]).await,
                alice.refresh(&refresh, &[(name, odd)]).await,
            ]);
        }
        for name in
            ["request", "user_code", "manifest", "term", "allow_scope", "allow_detail", "decision"]
        {
            replies.push(send(alice.decision(&page, &[(name, odd)])).await);
        }
        let encoded = &encode(&[("", odd)])[1..];
        for path in [
            "/account?skip=",
            "/account?revoked=",
            "/account/grants/",
            "/login?next=",
            "/device?user_code=",
            "/guard/feed?service=",
        ] {
            replies.push(alice.open(&format!("{path}{encoded}")).await);
        }
        replies.extend([
            world.revoke(odd).await,
            send(
                form(&world.url("/introspect"), &[("token", odd)])
                    .basic_auth(odd, Some(&world.secret)),
            )
            .await,
            send(alice.submit("/login", &[("username", odd)])).await,
        ]);
        assert!(replies.iter().all(|reply| reply.status < 500), "{odd:?}");
    }
}
