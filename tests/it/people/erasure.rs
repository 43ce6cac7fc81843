//! Erasing an account.

use hallpass::server::Fault;

use super::SECURITY;
use crate::support::*;

const ERASE: [(&str, &str); 2] = [("change", "erase"), ("sure", "yes")];

/// All that the tables which can concern a user hold.
async fn stored(world: &World) -> String {
    let sql = "SELECT id || name FROM users UNION ALL SELECT user_id FROM grants UNION ALL SELECT user_id FROM sessions
               UNION ALL SELECT user_id || shown FROM operations UNION ALL SELECT user_id FROM spending
               UNION ALL SELECT job FROM outbox UNION ALL SELECT claims FROM delegations UNION ALL SELECT user_id FROM erasures
               UNION ALL SELECT subject || COALESCE(narrowed, '') FROM feed UNION ALL SELECT COALESCE(user_id, '') || record FROM audit";
    world.database.texts(sql).await.join("\n")
}

#[tokio::test]
async fn after_an_erasure_the_chain_verifies_and_nothing_names_the_user() {
    let shop = Shop::new().await;
    let (world, alice) = (&shop.front.world, &shop.front.world.alice);
    world.admin().add_user("bob", PASSWORD, Some("u-bob")).await.unwrap();
    let bobs = Person::log_in(&world.issuer, &alice.agent, "bob").await.limiting(&[]).await;
    let token = alice.limiting(&[("payees:orders", "Corner Books\nAlice Mum")]).await;
    assert_eq!(
        [shop.order(&token, "12").await.status, shop.order(&bobs, "13").await.status],
        [200, 200]
    );
    shop.post("/payments", &alice.paying().await, &book("80")).await.link();
    alice.rule(&[("never_detail", "orders:address")]).await;
    world.log_in("alice", "a guess").await;
    let before = world.admin().audit_records(0).await.unwrap();

    alice.save(SECURITY, &ERASE[..1]).await.shows("tick the box");
    assert!(alice.save(SECURITY, &ERASE).await.header("location").ends_with("done=erased"));
    eventually(async || shop.order(&token, "1").await.status == 401).await;
    assert_eq!(
        (alice.is_logged_in().await, world.log_in("alice", PASSWORD).await.status),
        (false, 403)
    );
    assert!(world.admin().add_user("alice", PASSWORD, Some("u-alice")).await.is_err());
    shop.front.advance(60).await;
    eventually(async || !stored(world).await.to_lowercase().contains("alice")).await;

    // Its agent may go on showing the token, to a guard and to the server.
    shop.front.advance(3600).await;
    assert_eq!(
        [shop.order(&token, "1").await.status, world.revoke(&token).await.status],
        [401, 200]
    );
    assert!(!stored(world).await.to_lowercase().contains("alice"));
    let (after, found) = (
        world.admin().audit_records(0).await.unwrap(),
        world.admin().verify_audit(|_, _| {}).await.unwrap(),
    );
    for (old, new) in before.iter().zip(&after) {
        let erased = json!({ "position": old.0, "event": "erased" });
        assert!(if old.1.contains("u-alice") {
            serde_json::from_str::<Value>(&new.1).unwrap() == erased
        } else {
            old == new
        });
    }
    assert!(found.faults.is_empty() && found.erased > 8, "{found:?}");
    world.admin().add_user("alice", PASSWORD, Some("u-alice")).await.unwrap();
    Person::log_in(&world.issuer, &alice.agent, "alice")
        .await
        .open("/account")
        .await
        .shows("No agent has access");
}

#[tokio::test]
async fn a_record_that_a_guard_delivers_late_does_not_name_them_again() {
    let world = World::new().await;
    let (token, _) = world.alice.grant(&[]).await;
    let record = json!({ "time": world.clock.now(), "event": "request", "outcome": "allowed", "user": "u-alice",
                         "grant": claims_of(&token)["grant"], "trace_id": "1".repeat(32) });
    world.admin().erase_user("alice", |_, _| {}).await.unwrap();
    world.advance(30 * 86_400);
    let url = world.url(&format!(
        "/guard/audit?{}",
        encode(&[("service", &world.service), ("source", "spool"), ("first", "1")])
    ));
    assert_eq!(
        send(client().post(url).bearer_auth(&world.secret).body(record.to_string())).await.status,
        204
    );
    let [kept] = &world.records("request").await[..] else { panic!() };
    assert!(
        kept.get("user").is_none()
            && kept.get("grant").is_none()
            && kept["trace_id"] != record["trace_id"]
    );
}

#[tokio::test]
async fn only_the_server_can_erase_a_record_and_only_for_a_user_who_just_logged_in() {
    let world = World::new().await;
    world.admin().add_user("bob", PASSWORD, None).await.unwrap();
    world.advance(10 * 60);
    world.alice.save(SECURITY, &ERASE).await.shows("first confirm that it is you");
    world.admin().erase_user("alice", |_, _| {}).await.unwrap();
    let forge = r#"UPDATE audit SET record = '{"position":6,"event":"erased"}', salt = (SELECT salt FROM audit WHERE seq = 5),
                     user_id = NULL, at = NULL, grant_id = NULL, kind = NULL WHERE seq = 6"#;
    world.database.execute(forge).await;
    assert_eq!(
        world.admin().verify_audit(|_, _| {}).await.unwrap().faults,
        [Fault::Edited { position: 6 }]
    );
}

#[tokio::test]
async fn a_refresh_from_a_copy_of_the_grant_does_not_name_them_again() {
    let world = World::new().await;
    let refresh =
        world.alice.refresh(&world.alice.grant(&[]).await.1, &[]).await.text("refresh_token");
    world.admin().erase_user("alice", |_, _| {}).await.unwrap();
    world.alice.refresh(&refresh, &[]).await.refused(400, "invalid_grant", "not known");
    assert!(!json!(world.admin().audit_records(0).await.unwrap()).to_string().contains("alice"));
}

#[tokio::test]
async fn an_erasure_that_was_written_into_the_database_erases_nothing() {
    let mut world = World::new().await;
    world.admin().add_user("bob", PASSWORD, Some("u-bob")).await.unwrap();
    world.admin().erase_user("bob", |_, _| {}).await.unwrap();
    let forge = "INSERT INTO erasures SELECT 'u-alice', 0, ends_at - 1, proof FROM erasures;
                 DELETE FROM sessions; DELETE FROM users";
    world.database.execute(forge).await;
    world.advance(60);
    world.restart().await;
    eventually(async || world.database.texts("SELECT user_id FROM erasures").await == ["u-alice"])
        .await;
    assert_eq!(world.records("login").await[0]["user"], "u-alice");
}
