//! Renewing once, in time, and telling failures apart.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::FutureExt;
use futures_util::future::join_all;
use hallpass::agent::TokenStore;

use super::*;

async fn renewals(world: &World) -> usize {
    world.records("token").await.iter().filter(|record| record["action"] == "refresh_token").count()
}

#[tokio::test(flavor = "multi_thread")]
async fn with_a_third_of_its_life_left_a_token_is_renewed_once_for_all_who_share_the_store() {
    let world = World::new().await;
    let (_service, agent) = (world.guard().await, agent(&world).await.with_store(store(&world)));
    let sessions = [
        sign_in(&world, &agent).await,
        agent.restore().await.unwrap(),
        agent.restore().await.unwrap(),
    ];
    for (seconds, expected) in [(190, 0), (10, 1), (0, 1), (200, 2)] {
        world.advance(seconds);
        let replies = join_all(sessions.iter().cycle().take(30).map(Session::fresh_tokens)).await;
        assert!(replies.iter().all(Result::is_ok), "{replies:?}");
        assert_eq!(renewals(&world).await, expected);
    }
    let folder = world.database.dir.path().join("tokens");
    for path in
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([folder.clone()])
    {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    sessions[0].revoke().await.unwrap();
    fails!(agent.restore().await, Error::NotSignedIn(_));
}

#[tokio::test]
async fn calls_with_a_refused_token_share_one_renewal() {
    let world = World::new().await;
    let (service, session) = (world.guard().await, sign_in(&world, &agent(&world).await).await);
    let token = session.tokens().await.access_token;
    world.revoke(token.expose()).await;
    eventually(async || service.get("/events", token.expose()).await.status == 401).await;
    assert!(join_all((0..5).map(|_| session.get("/events"))).await.iter().all(Result::is_ok));
    assert_eq!(renewals(&world).await, 1);
}

/// A store whose disk can fill.
struct Fickle(FileStore, AtomicBool);

impl TokenStore for Fickle {
    fn load(&self, name: &str) -> io::Result<Option<String>> {
        self.0.load(name)
    }

    fn save(&self, name: &str, secret: Option<&str>) -> io::Result<()> {
        if self.1.load(Relaxed) {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            self.0.save(name, secret)
        }
    }

    fn lock(&self, name: &str) -> io::Result<Box<dyn Send>> {
        self.0.lock(name)
    }
}

#[tokio::test]
async fn neither_a_caller_that_gives_up_nor_a_full_disk_loses_the_grant() {
    let world = World::new().await;
    let (_service, fickle) = (world.guard().await, Arc::new(Fickle(store(&world), false.into())));
    let agent = agent(&world).await.with_store(fickle.clone());
    let session = sign_in(&world, &agent).await;
    world.advance(200);
    assert!(session.fresh_tokens().now_or_never().is_none());
    eventually(async || renewals(&world).await == 1).await;
    session.tokens().await;
    world.advance(200);
    fickle.1.store(true, Relaxed);
    fails!(session.fresh_tokens().await, Error::Store(_));
    fickle.1.store(false, Relaxed);
    world.advance(200);
    session.fresh_tokens().await.unwrap();
    agent.restore().await.unwrap().refresh().await.unwrap();
}

#[tokio::test]
async fn an_outage_costs_nothing_while_the_token_lasts_and_each_ending_has_its_own_error() {
    let mut world = World::new().await;
    let (_service, agent) = (world.guard().await, agent(&world).await);
    let (lapsing, revoked) = (sign_in(&world, &agent).await, sign_in(&world, &agent).await);
    fails!(lapsing.get("/undeclared").await, Error::Denied { .. });
    fails!(lapsing.get("/events?undeclared=1").await, Error::Refused { status, .. } if *status == 400);
    world.revoke(revoked.tokens().await.refresh_token.unwrap().expose()).await;
    eventually(async || matches!(revoked.get("/events").await, Err(Error::Revoked(_)))).await;

    world.stop().await;
    world.advance(250);
    lapsing.fresh_tokens().await.unwrap();
    world.advance(50);
    fails!(lapsing.fresh_tokens().await, Error::Unavailable(_));
    world.restart().await;
    lapsing.fresh_tokens().await.unwrap();
    world.advance(24 * 3600);
    fails!(lapsing.get("/events").await, Error::Expired(why) if why.contains("permission_expired"));
}
