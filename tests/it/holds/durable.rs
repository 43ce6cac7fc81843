//! What was acknowledged is stored.

use crate::support::*;

#[tokio::test]
async fn each_acknowledged_step_survives_the_server_being_killed_straight_after() {
    let install = Install::new().await;
    let (agent, server) = (install.register(), install.serve());
    let (_, mut command) = install.service("service");
    drop(Running::start(&mut command));
    let crash = |server: Running| {
        drop(server);
        install.serve()
    };

    let alice = Person::log_in(&install.issuer, &agent, "alice").await;
    let server = crash(server);
    let code = alice.code(&[]).await;
    let server = crash(server);
    let first = alice.exchange(&code, &[]).await.text("refresh_token");
    let server = crash(server);
    let second = alice.refresh(&first, &[]).await.text("refresh_token");
    let server = crash(server);
    let third = alice.refresh(&second, &[]).await.text("refresh_token");
    let revoke =
        form(&format!("{}/revoke", install.issuer), &[("client_id", &agent), ("token", &third)]);
    assert_eq!(send(revoke).await.status, 200);
    let _server = crash(server);
    alice.refresh(&third, &[]).await.refused(400, "invalid_grant", "revoked");
}

#[tokio::test]
async fn what_cannot_be_stored_is_not_acknowledged_and_uses_nothing_up() {
    let world = World::new().await;
    let alice = &world.alice;
    let (page, code, (_, refresh)) =
        (alice.asked(&[]).await, alice.code(&[]).await, alice.grant(&[]).await);

    world.database.execute("ALTER TABLE audit RENAME TO broken").await;
    assert_eq!(send(alice.decision(&page, &[])).await.status, 503);
    for reply in [
        alice.exchange(&code, &[]).await,
        alice.refresh(&refresh, &[]).await,
        world.revoke(&refresh).await,
    ] {
        reply.refused(503, "temporarily_unavailable", "storage");
        assert!(!reply.body.contains("audit"));
    }

    world.database.execute("ALTER TABLE broken RENAME TO audit").await;
    world.advance(61);
    assert_eq!(world.admin().grants("", None, None).await.unwrap().len(), 2);
    assert_eq!(
        [alice.exchange(&code, &[]).await.status, alice.refresh(&refresh, &[]).await.status],
        [200, 200]
    );
}
