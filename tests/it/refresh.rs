//! Refresh tokens: rotation, and its grace window.

use crate::support::*;

#[tokio::test]
async fn one_token_sent_five_times_at_once_gives_all_the_same_successor() {
    let world = World::new().await;
    let (_, first) = world.alice.grant(&[]).await;
    let replies =
        futures_util::future::join_all((0..5).map(|_| world.alice.refresh(&first, &[]))).await;
    let second = replies[0].text("refresh_token");
    assert!(second != first && replies.iter().all(|reply| reply.text("refresh_token") == second));
    world.advance(3600);
    assert_eq!(world.alice.refresh(&second, &[]).await.status, 200);
}

#[tokio::test]
async fn a_late_retry_gets_the_newest_token() {
    let world = World::new().await;
    let (_, first) = world.alice.grant(&[]).await;
    let second = world.alice.refresh(&first, &[]).await.text("refresh_token");
    world.advance(50);
    let third = world.alice.refresh(&second, &[]).await.text("refresh_token");
    assert_eq!(world.alice.refresh(&first, &[]).await.text("refresh_token"), third);
}

#[tokio::test]
async fn reuse_after_the_window_revokes_the_grant_however_busy_it_is() {
    let world = World::new().await;
    let (_, first) = world.alice.grant(&[]).await;
    let mut newest = first.clone();
    for _ in 0..3 {
        newest = world.alice.refresh(&newest, &[]).await.text("refresh_token");
        world.advance(25);
    }
    world.alice.refresh(&first, &[]).await.refused(400, "invalid_grant", "already used");
    world.alice.refresh(&newest, &[]).await.refused(400, "invalid_grant", "revoked");
}

#[tokio::test]
async fn a_refusal_uses_nothing_up() {
    let world = World::new().await;
    let (_, token) = world.alice.grant(&[]).await;
    world.alice.refresh(&token, &[("resource", "https://other.test")]).await.refused(
        400,
        "invalid_target",
        &world.service,
    );
    world.asked_by("Other", &[]).await.refresh(&token, &[]).await.refused(
        400,
        "invalid_grant",
        "another agent",
    );
    for at in [4, 50, 60, token.len() - 3] {
        let mut altered = token.clone();
        altered.replace_range(at..=at, if &token[at..=at] == "A" { "B" } else { "A" });
        world.alice.refresh(&altered, &[]).await.refused(400, "invalid_grant", "not known");
    }
    world.advance(3600);
    let again = [("resource", &*world.service), ("scope", "calendar:read offline_access")];
    assert_eq!(world.alice.refresh(&token, &again).await.status, 200);
}

#[tokio::test]
async fn a_rotation_or_a_revocation_by_another_node_counts_here_at_once() {
    let world = World::new().await;
    let (other, issuer) = world.other_node().await;
    let (here, there) = (&world.alice, Person { issuer, ..world.alice.clone() });
    let next =
        async |node: &Person, token: &str| node.refresh(token, &[]).await.text("refresh_token");

    let (access, first) = here.grant(&[]).await;
    let second = next(here, &first).await;
    let third = next(&there, &second).await;
    assert_eq!(next(here, &second).await, third);
    let fourth = next(here, &third).await;
    other.admin().revoke_grant(claims_of(&access)["grant"].as_str().unwrap()).await.unwrap();
    here.refresh(&fourth, &[]).await.refused(400, "invalid_grant", "revoked");
}

#[tokio::test]
async fn a_refresh_that_repeats_a_scope_which_the_user_unticked_gets_the_rest() {
    let World { alice, .. } = &World::new().await;
    let page = alice.asked(&[("scope", "calendar:read calendar:write")]).await;
    let code = &send(alice.decision(&page, &[])).await.redirected()["code"];
    let token = alice.exchange(code, &[]).await.text("refresh_token");
    for beyond in ["calendar:write offline_access", "calendar:read holidays:read"] {
        alice.refresh(&token, &[("scope", beyond)]).await.refused(
            400,
            "invalid_scope",
            "not in the grant",
        );
    }
    assert_eq!(
        alice.refresh(&token, &[("scope", "calendar:read calendar:write")]).await.text("scope"),
        "calendar:read"
    );
}

#[tokio::test]
async fn a_bound_token_whose_successor_was_lost_works_until_that_is_used() {
    let (world, key) = (World::new().await, Key::p256());
    let refresh = async |token: &str| {
        world
            .alice
            .token_by(&key, &[("grant_type", "refresh_token"), ("refresh_token", token)])
            .await
    };
    let first = world.alice.bound(&key, "calendar:read").await.text("refresh_token");
    let lost = refresh(&first).await.text("refresh_token");
    world.advance(61);
    let proof = || {
        key.proof_with(
            "POST",
            &world.url("/token"),
            "",
            json!({}),
            json!({ "iat": world.clock.seconds() }),
        )
    };
    let late = async |token: &str| {
        send(
            world
                .alice
                .post("/token", &[("grant_type", "refresh_token"), ("refresh_token", token)])
                .header("dpop", proof()),
        )
        .await
    };
    assert_eq!(late(&first).await.text("refresh_token"), lost);
    late(&lost).await.text("refresh_token");
    late(&first).await.refused(400, "invalid_grant", "already used");
}
