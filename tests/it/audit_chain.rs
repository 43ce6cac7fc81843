//! Verifying the audit chain after someone has been at the database.

use hallpass::server::Fault;

use crate::support::*;

/// A stopped server whose chain has ten records.
async fn world() -> World {
    let mut world = World::new().await;
    world.alice.grant(&[]).await;
    world.alice.grant(&[]).await;
    world.alice.code(&[]).await;
    world.stop().await;
    let found = world.admin().verify_audit(|_, _| {}).await.unwrap();
    assert_eq!((found.records, found.faults), (10, vec![]));
    world
}

async fn faults_after(world: &World, sql: &str) -> Vec<Fault> {
    world.database.execute(sql).await;
    world.admin().verify_audit(|_, _| {}).await.unwrap().faults
}

#[tokio::test]
async fn an_edited_removed_or_reordered_record_is_named() {
    let swap = "UPDATE audit SET seq = -6 WHERE seq = 6; UPDATE audit SET seq = 6 WHERE seq = 7; UPDATE audit SET seq = 7 WHERE seq = -6";
    for (sql, expected) in [
        (
            "UPDATE audit SET record = REPLACE(record, 'u-alice', 'u-bob') WHERE seq = 6",
            vec![Fault::Edited { position: 6 }],
        ),
        ("UPDATE audit SET user_id = NULL WHERE seq = 6", vec![Fault::Edited { position: 6 }]),
        ("DELETE FROM audit WHERE seq = 1", vec![Fault::Removed { first: 1, last: 1 }]),
        ("DELETE FROM audit WHERE seq IN (4, 5)", vec![Fault::Removed { first: 4, last: 5 }]),
        ("DELETE FROM audit WHERE seq > 8", vec![Fault::Removed { first: 9, last: 10 }]),
        (
            swap,
            vec![Fault::Moved { record: 7, position: 6 }, Fault::Moved { record: 6, position: 7 }],
        ),
        (
            "INSERT INTO audit SELECT 11, user_id, at, grant_id, kind, record, salt, link FROM audit WHERE seq = 10",
            vec![Fault::Inserted { position: 11 }],
        ),
    ] {
        assert_eq!(faults_after(&world().await, sql).await, expected, "{sql}");
    }
}

#[tokio::test]
async fn cutting_off_the_end_and_moving_the_head_fails_the_signature_for_good() {
    let mut world = world().await;
    let cut = "DELETE FROM audit WHERE seq > 8; UPDATE head SET audit = 8, link = (SELECT link FROM audit WHERE seq = 8)";
    assert_eq!(faults_after(&world, cut).await, [Fault::Rewritten { first: 1, last: 8 }]);
    world.restart().await;
    world.alice.code(&[]).await;
    assert_eq!(faults_after(&world, "SELECT 1").await, [Fault::Noticed { position: 9 }]);
}

#[tokio::test]
async fn a_kept_checkpoint_does_not_pass_for_the_end() {
    let mut world = World::new().await;
    let record =
        r#"{"time":"2027-03-02T14:00:00Z","event":"request","outcome":"allowed","trace_id":"1"}"#;
    let query = encode(&[("service", &world.service), ("source", "g"), ("first", "1")]);
    let delivery = client().post(world.url(&format!("/guard/audit?{query}")));
    send(delivery.bearer_auth(&world.secret).body(format!("{record}\n").repeat(1000))).await;
    world.alice.code(&[]).await;
    world.stop().await;
    assert_eq!(faults_after(&world, "SELECT 1").await, []);
    let cut = "UPDATE head SET audit = (SELECT seq FROM audit_checkpoints),
                               checkpoint = (SELECT checkpoint FROM audit_checkpoints);
               UPDATE head SET link = (SELECT link FROM audit WHERE seq = head.audit);
               DELETE FROM audit WHERE seq > (SELECT audit FROM head)";
    assert_eq!(faults_after(&world, cut).await, [Fault::Rewritten { first: 1, last: 1005 }]);
}
