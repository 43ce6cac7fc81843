//! A retry gets the first answer, and the action runs once.

use super::DAY;
use crate::support::*;

fn item(name: &str) -> Value {
    let mut body = book("10");
    body["item"] = name.into();
    body
}

#[tokio::test]
async fn a_replay_is_sealed_expires_and_is_filtered_by_the_grant_as_it_stands() {
    let shop = Shop::new().await;
    let world = &shop.front.world;
    let token = world.alice.limiting(&[]).await;
    let (first, again) = (
        shop.keyed(&token, "k", &book("10")).await,
        shop.keyed(&token, "\"k\"", &book("10")).await,
    );
    assert_eq!((&again.body, again.header("idempotent-replayed")), (&first.body, "true"));
    first.shows("High Street");
    shop.keyed(&token, "k", &book("11")).await.refused(
        422,
        "idempotency_key_reused",
        "another request",
    );
    shop.keyed(&token, &"k".repeat(256), &book("11")).await.refused(
        400,
        "invalid_request",
        "Idempotency-Key",
    );

    let narrower = world.alice.allow("orders:write", &[], &[], &[]).await.text("access_token");
    assert_eq!(
        shop.keyed(&narrower, "k", &book("10")).await.json(),
        json!({ "id": first.json()["id"] })
    );
    let kept = world.database.texts("SELECT answer FROM operations").await;
    assert!(kept.len() == 1 && !kept[0].contains("High"), "{kept:?}");
    assert_eq!(shop.upstream.calls(), 1);

    let other = world.asked_by("Other", &[]).await.limiting(&[]).await;
    assert_ne!(shop.keyed(&other, "k", &book("10")).await.text("id"), first.text("id"));
    shop.front.advance(DAY + 1).await;
    let token =
        Person::log_in(&world.issuer, &world.alice.agent, "alice").await.limiting(&[]).await;
    assert_ne!(shop.keyed(&token, "k", &book("10")).await.text("id"), first.text("id"));
}

#[tokio::test]
async fn a_refusal_releases_the_amount_and_an_unknown_outcome_holds_it_until_it_is_settled() {
    let shop = Shop::new().await;
    let world = &shop.front.world;
    let token = world.alice.limiting(&[("budget:orders", "10")]).await;
    for _ in 0..2 {
        assert_eq!(shop.keyed(&token, "a", &item("sold out")).await.status, 409);
    }
    assert_eq!(
        (shop.keyed(&token, "b", &item("crash")).await.status, shop.upstream.calls()),
        (500, 2)
    );
    let retry = shop.keyed(&token, "b", &item("crash")).await;
    retry.refused(503, "outcome_unknown", "nobody knows");
    assert_eq!(retry.header("retry-after"), "1");
    shop.order(&token, "1").await.refused(403, "limit_exceeded", "budget");
    shop.front.advance(61).await;
    world.alice.open("/account").await.shows("Outcome unknown");

    let settle = async |outcome: &str| {
        let settlement = json!({ "operation": shop.upstream.received.lock().unwrap().last().unwrap().header("hallpass-operation"), "outcome": outcome });
        let url = world.url(&format!("/guard/settle?{}", encode(&[("service", &shop.front.url)])));
        send(client().post(url).bearer_auth(&shop.front.secret).json(&settlement)).await.status
    };
    assert_eq!(
        [settle("not_performed").await, settle("not_performed").await, settle("performed").await],
        [204, 204, 409]
    );
    assert_eq!(
        (shop.keyed(&token, "b", &item("crash")).await.status, shop.upstream.calls()),
        (500, 3)
    );
    assert_eq!(settle("performed").await, 204);
    shop.keyed(&token, "b", &item("crash")).await.refused(409, "already_performed", "not kept");
    world.alice.open("/account").await.shows("0.00 EUR of 10.00 EUR left");
}

#[tokio::test]
async fn an_order_that_never_reached_the_service_spends_nothing() {
    let front = Proxied::new(SHOP, &format!("http://127.0.0.1:{}", free_port())).await;
    let token = front.world.alice.limiting(&[("budget:orders", "10")]).await;
    for _ in 0..2 {
        let order = front.request("POST", "/orders", &token).header("idempotency-key", "k");
        send(order.json(&book("10"))).await.refused(502, "service_unreachable", "");
    }
    front.world.alice.open("/account").await.shows("10.00 EUR of 10.00 EUR left");
}

#[tokio::test]
async fn a_late_word_about_one_attempt_does_not_settle_the_next() {
    let shop = Shop::new().await;
    let (world, token) = (&shop.front.world, shop.front.world.alice.paying().await);
    let pay = async || shop.post("/payments", &token, &item("crash")).await;
    world.alice.decide(&pay().await.link(), "approve").await;
    assert_eq!(pay().await.status, 500);
    let first = shop.upstream.last();
    assert_eq!(first.header("hallpass-payee"), "Corner%20Books");
    for _ in 0..2 {
        shop.front.guard.settle(first.header("hallpass-operation"), false).await.unwrap();
    }
    assert_eq!(pay().await.status, 500);
    assert!(shop.front.guard.settle(first.header("hallpass-operation"), false).await.is_err());
    pay().await.refused(503, "outcome_unknown", shop.upstream.last().header("hallpass-operation"));
}

#[tokio::test]
async fn a_public_change_runs_once_and_an_empty_summary_loses_no_terms() {
    let public = "[actions.contact]\nroute = 'POST /contact'\npublic = true";
    let shop =
        Shop::with(&(SHOP.replace("Buy {item} for {amount} {currency}", "{item}") + public)).await;
    let token = shop.front.world.alice.limiting(&[]).await;
    for _ in 0..2 {
        assert_eq!(
            send(shop.front.request("POST", "/contact", &token).header("idempotency-key", "k"))
                .await
                .status,
            200
        );
    }
    assert_eq!(
        (shop.upstream.calls(), shop.post("/orders", &token, &item("")).await.status),
        (1, 200)
    );
    shop.front.world.alice.open("/account").await.shows("<b>10.00 EUR</b>");
}
