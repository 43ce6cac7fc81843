//! The account page.

use crate::support::*;

fn address(token: &str) -> String {
    format!("/account/grants/{}", claims_of(token)["grant"].as_str().unwrap())
}

#[tokio::test]
async fn it_shows_each_grant_what_was_done_and_which_fields_were_received() {
    let world = World::new().await;
    let (service, (token, _)) =
        (world.guard().await, world.alice.grant(&[("allow_detail", "calendar:places")]).await);
    service.get("/events", &token).await;
    service.get("/events?q=x", &token).await;
    let page = world.alice.open("/account").await.body;
    for words in [
        "Planner",
        "Example Ltd",
        "When you are busy · Where you will be",
        "List events",
        "<code>location</code>",
        "Refused",
        "in 24 hours",
    ] {
        assert!(page.contains(words), "{words}");
    }
    assert!(!page.contains("<code>title</code>"));
}

#[tokio::test]
async fn revoking_one_grant_leaves_the_others() {
    let World { alice, .. } = &World::new().await;
    let [(token, revoked), (_, kept)] = [alice.grant(&[]).await, alice.grant(&[]).await];
    let (revoke, form_token) =
        (address(&token) + "/revoke", alice.open("/account").await.input("form_token"));
    assert_eq!(send(alice.submit(&revoke, &[])).await.status, 403);
    assert_eq!(send(alice.submit(&revoke, &[("form_token", &form_token)])).await.status, 303);
    assert_eq!(
        [alice.refresh(&revoked, &[]).await.status, alice.refresh(&kept, &[]).await.status],
        [400, 200]
    );
    assert_eq!(alice.open("/account").await.body.matches(">Revoke<").count(), 1);
}

#[tokio::test]
async fn nobody_sees_or_revokes_the_grant_of_another_user() {
    let world = World::new().await;
    let (token, refresh) = world.alice.grant(&[]).await;
    world.admin().add_user("bob", PASSWORD, None).await.unwrap();
    let bob = Person::log_in(&world.issuer, "", "bob").await;
    let page = bob.open("/account").await;
    assert!(!page.body.contains("Planner"));
    assert_eq!(bob.open(&address(&token)).await.status, 404);
    assert_eq!(
        send(
            bob.submit(
                &(address(&token) + "/revoke"),
                &[("form_token", &page.input("form_token"))]
            )
        )
        .await
        .status,
        404
    );
    assert_eq!(world.alice.refresh(&refresh, &[]).await.status, 200);
}

#[tokio::test]
async fn every_record_and_every_grant_can_be_reached() {
    let world = World::new().await;
    let (service, (token, _)) = (world.guard().await, world.alice.grant(&[]).await);
    futures_util::future::join_all((0..60).map(|_| service.get("/events", &token))).await;
    let count = async |first: &str, needle: &str, link: &str| {
        let (mut next, mut found) = (Some(first.to_owned()), 0);
        while let Some(path) = next {
            let page = world.alice.open(&path).await.body;
            found += page.matches(needle).count();
            next = page.split_once(link).map(|(before, _)| {
                before.rsplit('"').next().unwrap().replace("&#38;", "&").replace("&amp;", "&")
            });
        }
        found
    };
    for first in ["/account/activity", &address(&token)] {
        assert_eq!(count(first, "<bdi>List events", "\">Earlier activity").await, 60);
    }
    for _ in 0..21 {
        world.alice.code(&[]).await;
    }
    assert_eq!(count("/account", ">Revoke<", "\">Other grants").await, 22);
}
