//! Asking the user about one action.

use super::DAY;
use crate::support::*;

async fn status(asked: &Reply, wait: u8) -> String {
    send(client().get(format!("{}?wait={wait}", asked.json()["status_uri"].as_str().unwrap())))
        .await
        .text("status")
}

#[tokio::test]
async fn an_approval_covers_those_terms_once_for_that_user_and_agent() {
    let shop = Shop::new().await;
    let (world, alice) = (&shop.front.world, &shop.front.world.alice);
    world.admin().add_user("bob", PASSWORD, None).await.unwrap();
    let (bob, token) =
        (Person::log_in(&world.issuer, &alice.agent, "bob").await, alice.paying().await);
    let asked = shop.post("/payments", &token, &book("80")).await;
    let (link, path) = (asked.link(), asked.link().split_off(world.issuer.len()));
    assert_eq!(asked.json()["summary"], "Pay 80.00 EUR to Corner Books");

    alice.open(&format!("{path}?decision=approve")).await.shows("This cannot be undone");
    assert_eq!(
        [bob.open(&path).await.status, bob.decide(&link, "approve").await.status],
        [404, 404]
    );
    assert_ne!(send(alice.submit(&path, &[("decision", "approve")])).await.status, 200);
    send(form(&link, &[("decision", "approve")]).bearer_auth(&token)).await;
    assert_eq!(
        (status(&asked, 0).await, shop.post("/payments", &token, &book("80")).await.link()),
        ("waiting".into(), link.clone())
    );

    let (waited, _) = tokio::join!(status(&asked, 20), alice.decide(&link, "approve"));
    assert_eq!(waited, "approved");
    let mut elsewhere = book("80");
    elsewhere["item"] = "another book".into();
    for (token, body) in [
        (bob.paying().await, book("80")),
        (world.asked_by("Other", &[]).await.paying().await, book("80")),
        (token.clone(), book("80.01")),
        (token.clone(), elsewhere),
    ] {
        assert_ne!(shop.post("/payments", &token, &body).await.link(), link);
    }
    assert_eq!(shop.upstream.calls(), 0);

    let uses = futures_util::future::join_all(
        (0..20).map(async |_| shop.post("/payments", &token, &book("80")).await),
    )
    .await;
    assert!(uses.iter().all(|reply| matches!(reply.status, 200 | 503)), "{uses:?}");
    let again = shop.post("/payments", &token, &book("80")).await;
    assert_eq!(again.header("idempotent-replayed"), "true");
    assert!(again.text("id").starts_with(asked.json()["operation"].as_str().unwrap()));
    send(shop.request("/payments", &token, &book("80")).header("idempotency-key", "new"))
        .await
        .link();
    assert_eq!((shop.upstream.calls(), &*status(&asked, 0).await), (1, "performed"));
}

#[tokio::test]
async fn one_that_is_declined_or_has_expired_performs_nothing() {
    let shop = Shop::new().await;
    let world = &shop.front.world;
    let tokens = world.alice.allow("payments:send", &[], &[], &[("term", "month")]).await;
    let pay = async |amount| {
        let token =
            world.alice.refresh(&tokens.text("refresh_token"), &[]).await.text("access_token");
        shop.post("/payments", &token, &book(amount)).await
    };
    let [declined, unanswered, unused] = [pay("1").await, pay("2").await, pay("3").await];
    for (asked, decision) in [(&declined, "decline"), (&declined, "approve"), (&unused, "approve")]
    {
        world.alice.decide(&asked.link(), decision).await;
    }
    pay("1").await.refused(403, "access_denied", "declined");

    shop.front.advance(DAY).await;
    let alice = Person::log_in(&world.issuer, &world.alice.agent, "alice").await;
    alice.decide(&unanswered.link(), "approve").await;
    assert_eq!([status(&unanswered, 20).await, status(&unused, 0).await], ["expired", "expired"]);
    assert_eq!(alice.open("/account").await.body.matches(">Blocked<").count(), 2);
    let token = alice.paying().await;
    assert_ne!(shop.post("/payments", &token, &book("3")).await.link(), unused.link());
    assert_eq!(shop.upstream.calls(), 0);

    // A no that has lapsed does not hide a later yes from a retry.
    alice.decide(&shop.post("/payments", &token, &book("1")).await.link(), "approve").await;
    for _ in 0..2 {
        assert_eq!(shop.post("/payments", &token, &book("1")).await.status, 200);
    }
    assert_eq!(shop.upstream.calls(), 1);
}

#[tokio::test]
async fn only_the_user_can_choose_to_skip_approval_and_only_within_limits() {
    let shop = Shop::new().await;
    let alice = &shop.front.world.alice;
    let proposed =
        [("authorization_details", r#"[{"type":"payments","limits":{"skip_approval":true}}]"#)];
    let page = alice.asked(&[("scope", "payments:send"), proposed[0]]).await;
    page.shows(r#"name="skip_approval" value="payments">"#);
    let token = alice
        .allow("payments:send", &[], &proposed, &[("most:payments", "50")])
        .await
        .text("access_token");
    shop.post("/payments", &token, &book("1")).await.link();

    let skip = ("skip_approval", "payments");
    send(alice.decision(&page, &[("allow_scope", "payments:send"), skip]))
        .await
        .shows("set a budget");
    let token = alice
        .allow("payments:send", &[], &[], &[skip, ("most:payments", "50"), ("ask:payments", "20")])
        .await
        .text("access_token");
    assert_eq!(shop.post("/payments", &token, &book("20")).await.status, 200);
    shop.post("/payments", &token, &book("20.01")).await.link();
    shop.post("/payments", &token, &book("51")).await.refused(403, "limit_exceeded", "most");
    let closing = send(shop.front.request("DELETE", "/account", &token)).await;
    closing.refused(403, "person_only", "the user can");
    assert_eq!(
        (closing.json()["person_uri"].as_str(), shop.upstream.calls()),
        (Some("https://shop.test/settings"), 1)
    );
}

#[tokio::test]
async fn a_user_can_set_a_limit_aside_once_and_is_not_flooded() {
    let shop = Shop::new().await;
    let alice = &shop.front.world.alice;
    let token = alice.limiting(&[("budget:orders", "10")]).await;
    let mut body = book("15");
    body["item"] = "<b>free</b>\u{202e}".into();
    let link = shop.post("/extras", &token, &body).await.link();
    let page = alice.open(&link[alice.issuer.len()..]).await;
    page.shows("budget for the month. Approving sets that aside, once");
    assert!(
        page.body.contains("free")
            && !page.body.contains("<b>free")
            && !page.body.contains('\u{202e}')
    );
    alice.decide(&link, "approve").await;
    assert_eq!(shop.post("/extras", &token, &body).await.status, 200);

    for amount in 1..=10 {
        shop.post("/extras", &token, &book(&amount.to_string())).await.link();
    }
    shop.post("/extras", &token, &book("11")).await.refused(
        429,
        "rate_limited",
        "wait for the user",
    );

    // Those of a revoked grant count no longer, and asking anew under another grant is no way round.
    let grant = claims_of(&token)["grant"].take();
    alice.save(&format!("/account/grants/{}/revoke", grant.as_str().unwrap()), &[]).await;
    let inputs = [("budget:orders", "10")];
    let grants = [alice.limiting(&inputs).await, alice.limiting(&inputs).await];
    for token in grants.iter().cycle().take(10) {
        shop.post("/extras", token, &book("11")).await.link();
    }
    assert_eq!(shop.post("/extras", &grants[0], &book("11")).await.status, 429);
}
