//! Single use means one atomic write, made after validation, that survives a restart.

use hallpass::protocol::names::DEVICE_CODE;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn fifty_uses_of_one_code_at_once_give_one_token() {
    let World { alice, .. } = &World::new().await;
    let code = alice.code(&[]).await;
    once_of_fifty(async |_| alice.exchange(&code, &[]).await, 400, "invalid_grant").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_uses_of_one_device_code_at_once_give_one_token_which_keeps_working() {
    let World { alice, .. } = &World::new().await;
    let codes = send(alice.post("/device_authorization", &[])).await;
    send(alice.decision(&alice.enter(&codes.text("user_code")).await, &[])).await;
    let code = codes.text("device_code");
    let poll = [("grant_type", DEVICE_CODE), ("device_code", &code)];
    let won = once_of_fifty(async |_| alice.token(&poll).await, 400, "invalid_grant").await;
    assert_eq!(alice.refresh(&won.text("refresh_token"), &[]).await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_uses_of_one_proof_at_the_servers_two_nodes_give_one_token_and_a_restart_gives_no_more()
 {
    let mut world = World::new().await;
    let (id, secret) = world.confidential(&[]).await;
    let ((_other, there), here) = (world.other_node().await, world.url("/token"));
    let (nodes, key) = ([here.clone(), format!("{there}/token")], Key::p256());
    let proofs = [(); 3].map(|()| key.proof("POST", &here, ""));
    let attempt = async |index: usize, proof: &str| {
        let request = form(&nodes[index % 2], &[("grant_type", "client_credentials")]);
        send(request.basic_auth(&id, Some(&secret)).header("dpop", proof)).await
    };
    for proof in &proofs {
        once_of_fifty(async |index| attempt(index, proof).await, 400, "invalid_dpop_proof").await;
    }
    world.restart().await;
    for proof in &proofs {
        attempt(0, proof).await.refused(400, "invalid_dpop_proof", "already used");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_uses_of_one_proof_give_one_read_at_a_guard_and_one_change_across_guards() {
    let (world, key) = (World::new().await, Key::p256());
    let guards = [world.guard().await, world.guard().await, world.guard().await];
    let token = world.alice.bound(&key, "calendar:read calendar:write").await.text("access_token");
    for (method, spread) in [("GET", 1), ("POST", 3)] {
        let proof = key.proof(method, &format!("{}/events", world.service), &token);
        let attempt = async |index: usize| {
            guards[index % spread].prove(method, "/events", &token, &proof).await
        };
        once_of_fifty(attempt, 401, "invalid_dpop_proof").await;
    }
    assert_eq!(guards.iter().map(|guard| guard.calls()).sum::<usize>(), 2);
}

#[tokio::test]
async fn a_refused_exchange_does_not_use_the_code_up() {
    let world = World::new().await;
    let (alice, other) = (&world.alice, world.asked_by("Other", &[]).await);
    let code = alice.code(&[]).await;
    alice.exchange(&code, &[("code_verifier", &"x".repeat(43))]).await.refused(
        400,
        "invalid_grant",
        "code_verifier",
    );
    alice.exchange(&code, &[("redirect_uri", "http://127.0.0.1:1/callback")]).await.refused(
        400,
        "invalid_grant",
        "redirect_uri",
    );
    other.exchange(&code, &[]).await.refused(400, "invalid_grant", "another agent");
    assert_eq!(alice.exchange(&code, &[]).await.status, 200);
}

#[tokio::test]
async fn a_code_stays_used_after_a_restart_and_its_reuse_revokes_the_grant() {
    let mut world = World::new().await;
    let code = world.alice.code(&[]).await;
    let refresh = world.alice.exchange(&code, &[]).await.text("refresh_token");
    world.restart().await;
    world.alice.exchange(&code, &[]).await.refused(400, "invalid_grant", "already used");
    world.alice.refresh(&refresh, &[]).await.refused(400, "invalid_grant", "revoked");
}

#[tokio::test]
async fn someone_who_has_only_seen_a_code_cannot_end_its_grant() {
    let World { alice, .. } = &World::new().await;
    let code = alice.code(&[]).await;
    let refresh = alice.exchange(&code, &[]).await.text("refresh_token");
    assert_eq!(alice.exchange(&code, &[("code_verifier", &"x".repeat(43))]).await.status, 400);
    assert_eq!(alice.refresh(&refresh, &[]).await.status, 200);
}

#[tokio::test]
async fn a_refresh_token_stays_used_after_a_restart() {
    let mut world = World::new().await;
    let (_, first) = world.alice.grant(&[]).await;
    let second = world.alice.refresh(&first, &[]).await.text("refresh_token");
    world.restart().await;
    assert_eq!(world.alice.refresh(&first, &[]).await.text("refresh_token"), second);
    world.advance(61);
    world.alice.refresh(&first, &[]).await.refused(400, "invalid_grant", "already used");
}
