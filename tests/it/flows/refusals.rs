//! Refusals that say what to do next.

use std::collections::HashMap;

use crate::support::*;

async fn deny(agent: &Person, scope: &str) -> HashMap<String, String> {
    send(agent.decision(&agent.asked(&[("scope", scope)]).await, &[("decision", "deny")]))
        .await
        .redirected()
}

#[tokio::test]
async fn an_ended_grant_says_how_it_ended() {
    let world = World::new().await;
    let (alice, service) = (&world.alice, world.guard().await);
    let ((_, lapsing), (token, revoked)) =
        (alice.grant(&[("term", "task")]).await, alice.grant(&[]).await);
    world.revoke(&revoked).await;
    eventually(async || service.get("/events", &token).await.json()["reason"] == "revoked").await;
    world.advance(3600);
    for (token, reason) in [(lapsing, "permission_expired"), (revoked, "revoked")] {
        let reply = alice.refresh(&token, &[]).await;
        reply.refused(400, "invalid_grant", reason);
        assert_eq!(reply.json()["reason"], reason);
    }
}

#[tokio::test]
async fn a_denial_names_the_narrower_scopes_if_there_are_any() {
    let world = World::new().await;
    let answer = deny(&world.alice, "calendar:write holidays:read").await;
    assert_eq!(
        (&*answer["error"], &*answer["narrower_scope"]),
        ("access_denied", "calendar:read holidays:read")
    );
    assert!(answer["error_description"].contains("try scope 'calendar:read holidays:read'"));
    assert!(!deny(&world.alice, "calendar:read").await.contains_key("narrower_scope"));

    let limited =
        Person { agent: world.confidential(&["calendar:read"]).await.0, ..world.alice.clone() };
    let answer = limited.asked(&[("scope", "calendar:write")]).await.redirected();
    assert_eq!((&*answer["error"], &*answer["narrower_scope"]), ("invalid_scope", "calendar:read"));
    assert!(
        !limited
            .asked(&[("scope", "calendar:read calendar:wirte")])
            .await
            .redirected()
            .contains_key("narrower_scope")
    );
}

#[tokio::test]
async fn an_agent_that_is_denied_five_times_in_a_row_waits_and_no_other_does() {
    let world = World::new().await;
    let alice = &world.alice;
    for round in [4, 5] {
        alice.code(&[]).await;
        for _ in 0..round {
            assert_eq!(deny(alice, "calendar:read").await["error"], "access_denied");
        }
    }
    let answer = alice.asked(&[]).await.redirected();
    assert_eq!((&*answer["error"], &*answer["state"]), ("slow_down", "the state"));
    let codes = send(alice.post("/device_authorization", &[])).await;
    assert!(alice.enter(&codes.text("user_code")).await.body.contains("slow_down"));

    world.admin().add_user("bob", PASSWORD, None).await.unwrap();
    let bob = Person::log_in(&world.issuer, &alice.agent, "bob").await;
    assert_eq!(
        (bob.asked(&[]).await.status, world.asked_by("Other", &[]).await.asked(&[]).await.status),
        (200, 200)
    );
    world.advance(answer["retry_after"].parse().unwrap());
    assert_eq!(alice.asked(&[]).await.status, 200);
}

#[tokio::test]
async fn registering_again_does_not_reset_the_count_which_spares_an_agent_that_was_allowed() {
    let world = World::new().await;
    let id =
        send(client().post(world.url("/register")).json(&json!({ "redirect_uris": [REDIRECT] })))
            .await
            .json()["client_id"]
            .take();
    let editor = Person { agent: id.as_str().unwrap().into(), ..world.alice.clone() };
    editor.code(&[]).await;
    for attempt in 0..6 {
        let metadata =
            json!({ "client_name": format!("Pest {attempt}"), "redirect_uris": [REDIRECT] });
        let id =
            send(client().post(world.url("/register")).json(&metadata)).await.json()["client_id"]
                .take();
        let pest = Person { agent: id.as_str().unwrap().into(), ..world.alice.clone() };
        let answer = if attempt < 5 {
            deny(&pest, "calendar:read").await
        } else {
            pest.asked(&[]).await.redirected()
        };
        assert_eq!(answer["error"], if attempt < 5 { "access_denied" } else { "slow_down" });
    }
    assert_eq!(editor.asked(&[]).await.status, 200);
}
