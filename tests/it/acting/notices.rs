//! The outbox. `tests/interop` has signatures and mail.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::response::IntoResponse;
use hallpass::gateway::Upstream;
use hallpass::server::Webhook;
use http::StatusCode;

use super::DAY;
use crate::support::*;

async fn telling(hook: &StandIn) -> Shop {
    let webhook =
        Webhook { url: hook.url.clone(), secret: format!("whsec_{}", "A".repeat(32)).into() };
    let (world, upstream) = (
        World::with("", |settings| settings.webhook = Some(webhook)).await,
        StandIn::new(till).await,
    );
    Shop {
        front: Proxied::at(world, SHOP, Upstream::new(&upstream.url).unwrap(), |builder| builder)
            .await,
        upstream,
    }
}

async fn next(hook: &StandIn) -> Received {
    eventually(async || hook.calls() > 0).await;
    assert_eq!(hook.calls(), 1);
    hook.last()
}

#[tokio::test]
async fn each_notice_comes_once_at_its_time() {
    let hook = StandIn::new(|_| ().into_response()).await;
    let shop = telling(&hook).await;
    let world = &shop.front.world;
    let token = world
        .alice
        .limiting(&[("budget:orders", "100"), ("ask:orders", "79"), ("term", "month")])
        .await;
    let link = shop.order(&token, "90").await.link();
    let waiting = next(&hook).await.json();
    assert_eq!(
        [&waiting["type"], &waiting["data"]["confirmation_uri"], &waiting["data"]["user"]],
        ["approval.waiting", &link, "u-alice"]
    );
    for amount in ["79", "1", "1"] {
        assert_eq!(shop.order(&token, amount).await.status, 200);
    }
    let low = next(&hook).await.json();
    assert_eq!([&low["type"], &low["data"]["spent"]], ["budget.low", "80"]);
    for (later, kind) in [(DAY / 2, "approval.reminder"), (26 * DAY + DAY / 2, "grant.ending")] {
        world.advance(later);
        assert_eq!(next(&hook).await.json()["type"], kind);
    }
}

#[tokio::test]
async fn a_failed_delivery_is_tried_again_after_a_restart() {
    static IS_UP: AtomicBool = AtomicBool::new(false);
    let hook = StandIn::new(|_| {
        if IS_UP.swap(true, Relaxed) { StatusCode::OK } else { StatusCode::BAD_GATEWAY }
            .into_response()
    })
    .await;
    let mut shop = telling(&hook).await;
    shop.post("/payments", &shop.front.world.alice.paying().await, &book("1")).await.link();
    let (failed, world) = (next(&hook).await, &mut shop.front.world);
    world.restart().await;
    world.advance(120);
    let retried = next(&hook).await;
    assert_eq!(
        (retried.header("webhook-id"), &retried.body),
        (failed.header("webhook-id"), &failed.body)
    );
    // Only the reminder is then left.
    eventually(async || world.database.texts("SELECT id FROM outbox").await.len() == 1).await;
}

#[tokio::test]
async fn an_agent_subscribes_only_to_its_own_grant_and_to_no_private_address() {
    let (shop, site) = (Shop::new().await, Site::new().await);
    let (alice, other) = (&shop.front.world.alice, shop.front.world.asked_by("Other", &[]).await);
    let (token, url) = (alice.paying().await, site.url.replace("localhost", "127.0.0.1"));
    let pairs = [("token", &*token), ("url", &url)];
    send(other.post("/subscribe", &pairs)).await.refused(
        400,
        "invalid_request",
        "a grant of this agent",
    );
    send(alice.post("/subscribe", &pairs)).await.refused(
        400,
        "invalid_request",
        "url cannot be used",
    );
    assert_eq!(site.connections(), 0);
}

#[tokio::test]
async fn an_agents_url_gets_one_post_at_a_time() {
    let (site, upstream) = (Site::new().await, StandIn::new(till).await);
    let world = World::with("", |settings| {
        settings.outbound.allow_private = true;
        settings.outbound.authorities =
            vec![reqwest::Certificate::from_pem(site.certificate.as_bytes()).unwrap()];
    });
    let front =
        Proxied::at(world.await, SHOP, Upstream::new(&upstream.url).unwrap(), |builder| builder)
            .await;
    let (token, silent) = (front.world.alice.paying().await, format!("{}/silent", site.url));
    send(front.world.alice.post("/subscribe", &[("token", &token), ("url", &silent)]))
        .await
        .text("secret");
    let pay = |amount| send(front.request("POST", "/payments", &token).json(&book(amount)));
    futures_util::future::join_all(["1", "2", "3"].map(pay)).await;
    eventually(async || site.connections() > 0).await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_eq!(site.connections(), 1);
}
