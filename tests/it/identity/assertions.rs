//! `private_key_jwt`, signed by another library than the one that checks it.

use futures_util::future::join_all;
use hallpass::protocol::names::JWT_ASSERTION as TYPE;
use hallpass::protocol::{AgentKey, random_id};
use hallpass::server::{AgentKeys, AgentProfile};
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::*;

async fn holding(world: &World, keys: AgentKeys) -> String {
    let profile = AgentProfile { name: "Keyed".into(), keys: Some(keys), ..Default::default() };
    world.admin().add_agent(profile, false).await.unwrap().client_id
}

fn given(keys: &[&Key]) -> AgentKeys {
    AgentKeys::Jwks(
        AgentKey::all_in(
            &json!({ "keys": keys.iter().map(|key| &key.public).collect::<Vec<_>>() }),
        )
        .unwrap(),
    )
}

/// A token request with no `client_id` beside its assertion.
async fn token(world: &World, assertion: &str) -> Reply {
    let pairs = [
        ("grant_type", "client_credentials"),
        ("client_assertion_type", TYPE),
        ("client_assertion", assertion),
    ];
    send(form(&world.url("/token"), &pairs)).await
}

#[tokio::test]
async fn each_algorithm_is_accepted_with_no_kid_and_no_client_id() {
    let world = World::new().await;
    let [ec, ed, rsa] = [Algorithm::ES256, Algorithm::EdDSA, Algorithm::RS256].map(Key::new);
    let agent = holding(&world, given(&[&Key::new(Algorithm::ES256), &ec, &ed, &rsa])).await;
    for (key, algorithm) in [
        (&ec, Algorithm::ES256),
        (&ed, Algorithm::EdDSA),
        (&rsa, Algorithm::RS256),
        (&rsa, Algorithm::PS256),
        (&rsa, Algorithm::PS384),
    ] {
        let reply = token(
            &world,
            &key.sign(&Header::new(algorithm), &world, &agent, json!({ "aud": [world.issuer] })),
        )
        .await;
        assert_eq!(claims_of(&reply.text("access_token"))["client_id"], agent);
    }
}

#[tokio::test]
async fn a_bad_assertion_is_refused_with_its_cause() {
    let (world, key, header) =
        (World::new().await, Key::new(Algorithm::ES256), Header::new(Algorithm::ES256));
    let (agent, now) = (holding(&world, given(&[&key])).await, world.clock.seconds());
    let claiming = |changes| key.sign(&header, &world, &agent, changes);
    let hmac = Key {
        private: EncodingKey::from_secret(key.public.to_string().as_bytes()).unwrap(),
        public: Value::Null,
        algorithm: Algorithm::HS256,
    };
    for (assertion, cause) in [
        (claiming(json!({ "aud": world.url("/token") })), "only audience"),
        (claiming(json!({ "aud": [world.issuer, "https://other.test"] })), "only audience"),
        (claiming(json!({ "iss": "other" })), "as iss and sub"),
        (claiming(json!({ "exp": now - 61 })), "has expired"),
        (claiming(json!({ "exp": 1e300 })), "within an hour"),
        (claiming(json!({ "nbf": now + 600 })), "not valid yet"),
        (claiming(json!({ "jti": null })), "must have iss, sub, aud, jti and exp"),
        (claiming(json!({ "sub": world.alice.agent })), "has no keys"),
        (
            key.sign(
                &Header { typ: Some("dpop+jwt".into()), ..header.clone() },
                &world,
                &agent,
                json!({}),
            ),
            "another kind",
        ),
        (
            Key::new(Algorithm::ES256).sign(&header, &world, &agent, json!({})),
            "not signed by a key",
        ),
        (
            hmac.sign(&Header::new(Algorithm::HS256), &world, &agent, json!({})),
            "not signed by a key",
        ),
        ("a.b.c".into(), "not a JWT"),
    ] {
        token(&world, &assertion).await.refused(401, "invalid_client", cause);
    }
    asked_by(&world, &agent).token(&[("grant_type", "client_credentials")]).await.refused(
        401,
        "invalid_client",
        "must send a client_assertion",
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_uses_of_one_assertion_at_once_give_one_token_and_a_restart_gives_no_more() {
    let (mut world, key) = (World::new().await, Key::new(Algorithm::ES256));
    let agent = holding(&world, given(&[&key])).await;
    let assertion = key.sign(&Header::new(Algorithm::ES256), &world, &agent, json!({}));
    let replies = join_all((0..50).map(|_| token(&world, &assertion))).await;
    assert_eq!(
        [200, 401].map(|status| replies.iter().filter(|reply| reply.status == status).count()),
        [1, 49]
    );
    world.restart().await;
    token(&world, &assertion).await.refused(401, "invalid_client", "already used");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_kid_costs_one_fetch_and_made_up_ones_a_cool_down() {
    let (site, [old, new]) = (Site::new().await, [Algorithm::ES256; 2].map(Key::new));
    let world = world_with(&site, |_| {}).await;
    let agent = holding(
        &world,
        AgentKeys::JwksUri(site.serve("/keys", "200 OK", &json!({ "keys": [old.public] }))),
    )
    .await;
    let burst = async |key: &Key, kid: Option<&str>, count| {
        let header = || Header {
            kid: Some(kid.map_or_else(|| random_id(""), str::to_owned)),
            ..Header::new(Algorithm::ES256)
        };
        let replies =
            join_all((0..count).map(async |_| {
                token(&world, &key.sign(&header(), &world, &agent, json!({}))).await
            }))
            .await;
        (replies.iter().filter(|reply| reply.status == 200).count(), site.connections())
    };
    assert_eq!(burst(&old, old.public["kid"].as_str(), 1).await, (1, 1));
    site.serve("/keys", "200 OK", &json!({ "keys": [new.public] }));
    assert_eq!(burst(&new, new.public["kid"].as_str(), 200).await, (200, 2));
    assert_eq!(burst(&new, None, 200).await, (0, 2));
    world.advance(30);
    assert_eq!(burst(&new, None, 20).await, (0, 3));
}

#[tokio::test]
async fn an_agent_whose_document_has_a_key_must_use_it() {
    let (site, key) = (Site::new().await, Key::new(Algorithm::EdDSA));
    let world = world_with(&site, |_| {}).await;
    let id = publish(
        &site,
        "200 OK",
        json!({ "token_endpoint_auth_method": "private_key_jwt", "jwks": { "keys": [key.public] } }),
    );
    let (alice, assertion) = (asked_by(&world, &id), || {
        key.sign(&Header::new(Algorithm::EdDSA), &world, &id, json!({}))
    });
    let code = alice.code(&[]).await;
    alice.exchange(&code, &[]).await.refused(401, "invalid_client", "must send a client_assertion");
    assert_eq!(
        alice
            .exchange(&code, &[("client_assertion_type", TYPE), ("client_assertion", &assertion())])
            .await
            .status,
        200
    );
    token(&world, &assertion()).await.refused(400, "unauthorized_client", "operator");
    assert_eq!(alice.asked(&[("scope", "")]).await.redirected()["error"], "invalid_scope");
}

#[tokio::test]
async fn an_assertion_stands_alone_names_its_own_agent_and_suits_each_endpoint() {
    let (world, key, header) = (World::new().await, Key::p256(), Header::new(Algorithm::ES256));
    let (agent, other) =
        (holding(&world, given(&[&key])).await, holding(&world, given(&[&key])).await);
    let post = async |path: &str, claims: Value, more: &[(&str, &str)]| {
        let assertion = key.sign(&header, &world, &agent, claims);
        let usual =
            [("client_assertion_type", TYPE), ("client_assertion", &assertion), ("token", "t")];
        send(asked_by(&world, &agent).post(path, &changed(&usual, more))).await
    };
    let two = [(); 2].map(|()| key.sign(&header, &world, &agent, json!({}))).join(" ");
    for more in [
        ("client_secret", "s"),
        ("client_id", &other),
        ("client_assertion_type", ""),
        ("client_assertion", &two),
    ] {
        post("/revoke", json!({}), &[more]).await.refused(401, "invalid_client", "assertion");
    }
    for path in ["/revoke", "/introspect", "/device_authorization", "/par"] {
        assert_ne!(post(path, json!({ "aud": [world.issuer] }), &[]).await.status, 401);
        for claims in [json!({ "aud": world.url(path) }), json!({ "exp": null })] {
            post(path, claims, &[]).await.refused(401, "invalid_client", "assertion");
        }
    }
}
