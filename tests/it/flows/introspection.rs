//! Introspection (RFC 7662).

use crate::support::*;

#[tokio::test]
async fn a_service_learns_the_claims_of_its_own_live_tokens_and_nothing_of_others() {
    let (world, key) = (World::new().await, Key::p256());
    let (token, refresh) = world.alice.grant(&[]).await;
    let bound = world.alice.bound(&key, "calendar:read").await.text("access_token");
    for (token, kind) in [(&token, "Bearer"), (&bound, "DPoP")] {
        assert_eq!(
            world.introspect(token).await,
            merged(claims_of(token), json!({ "active": true, "token_type": kind }))
        );
    }
    let inactive = json!({ "active": false });
    let forged = key.jwt(&json!({ "alg": "ES256", "typ": "at+jwt" }), &claims_of(&token));
    for other in ["nonsense", &refresh, &forged, &token[..token.len() - 2]] {
        assert_eq!(world.introspect(other).await, inactive);
    }
    let secret =
        world.admin().add_service(&"https://other.test".parse().unwrap(), false).await.unwrap();
    let asking = [
        ("token", &*token),
        ("client_id", "https://other.test"),
        ("client_secret", secret.expose()),
    ];
    assert_eq!(send(form(&world.url("/introspect"), &asking)).await.json(), inactive);
    world.advance(300);
    assert_eq!(world.introspect(&token).await, inactive);
}

#[tokio::test]
async fn every_kind_of_revocation_shows_in_the_very_next_answer() {
    let world = World::new().await;
    for kind in ["token", "grant", "agent", "user"] {
        let agent = world.asked_by(kind, &[]).await;
        let (token, refresh) = agent.grant(&[]).await;
        assert_eq!(world.introspect(&token).await["active"], true);
        match kind {
            "token" => {
                drop(
                    send(agent.post(
                        "/revoke",
                        &[("token", &token), ("token_type_hint", "refresh_token")],
                    ))
                    .await,
                )
            }
            "grant" => drop(
                send(agent.post("/revoke", &[("token", &refresh), ("token_type_hint", "unknown")]))
                    .await,
            ),
            "agent" => world.admin().remove_agent(&agent.agent).await.unwrap(),
            _ => world.admin().remove_user("alice").await.unwrap(),
        }
        assert_eq!(world.introspect(&token).await, json!({ "active": false }), "{kind}");
    }
}

#[tokio::test]
async fn an_agent_must_authenticate_and_sees_only_its_own_tokens_whatever_the_hint() {
    let world = World::new().await;
    let (agent, secret) = world.confidential(&[]).await;
    let (agent, secret) = (Person { agent, ..world.alice.clone() }, ("client_secret", &*secret));
    let own = agent.exchange(&agent.code(&[]).await, &[secret]).await;
    let ask =
        async |token: &str| {
            send(agent.post(
                "/introspect",
                &[secret, ("token", token), ("token_type_hint", "access_token")],
            ))
            .await
            .json()
        };
    for member in ["access_token", "refresh_token"] {
        let answer = ask(&own.text(member)).await;
        assert_eq!(
            (&answer["active"], &answer["sub"], &answer["scope"]),
            (&json!(true), &json!("u-alice"), &json!("calendar:read"))
        );
    }
    agent.refresh(&own.text("refresh_token"), &[secret]).await;
    let (token, refresh) = world.alice.grant(&[]).await;
    for other in [&token, &refresh, &own.text("refresh_token")] {
        assert_eq!(ask(other).await, json!({ "active": false }));
    }

    let asking = || form(&world.url("/introspect"), &[("token", &token)]);
    send(asking()).await.refused(401, "invalid_client", "client_id");
    send(asking().basic_auth(&world.service, Some("hps_wrong"))).await.refused(
        401,
        "invalid_client",
        "service",
    );
    send(world.alice.post("/introspect", &[("token", &token)])).await.refused(
        401,
        "invalid_client",
        "secret or a key",
    );
    send(agent.post("/introspect", &[secret])).await.refused(400, "invalid_request", "token");
    world.introspect(&token).await;
    world.admin().add_service(&world.service.parse().unwrap(), true).await.unwrap();
    assert_eq!(send(asking().basic_auth(&world.service, Some(&world.secret))).await.status, 401);
}
