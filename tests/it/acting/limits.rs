//! What a grant lets an agent spend.

use axum::Router;
use axum::routing::post;
use hallpass::guard::{Checkout, Guard, Stopped};
use hallpass::protocol::{Period, Terms};

use super::DAY;
use crate::support::*;

fn with(name: &str, value: Value) -> Value {
    let mut body = book("5");
    body[name] = value;
    body
}

#[tokio::test]
async fn each_limit_refuses_what_is_beyond_it_and_the_account_shows_what_is_left() {
    let shop = Shop::new().await;
    let alice = &shop.front.world.alice;
    let inputs = [
        ("most:orders", " € 20,00"),
        ("budget:orders", "30 eur"),
        ("payees:orders", "Corner Books \r\n\r\nBaker"),
        ("off_limits", "cancel"),
    ];
    let token = alice.limiting(&inputs).await;

    shop.order(&token, "20.01").await.refused(403, "limit_exceeded", "most for one action");
    shop.post("/orders", &token, &with("merchant", json!("Other"))).await.refused(
        403,
        "limit_exceeded",
        "payees",
    );
    shop.post("/orders", &token, &with("currency", json!("USD"))).await.refused(
        403,
        "limit_exceeded",
        "another currency",
    );
    send(shop.front.request("DELETE", "/orders/1", &token)).await.refused(
        403,
        "limit_exceeded",
        "off limits",
    );
    for amount in [
        json!(null),
        json!("-1"),
        json!("1e1"),
        json!("1,5"),
        json!("0.001"),
        json!("1.000"),
        json!(["5"]),
        json!(""),
    ] {
        assert_eq!(
            shop.post("/orders", &token, &with("amount", amount.clone())).await.status,
            400,
            "{amount}"
        );
    }
    for twice in [r#""amount":"500""#, r#""\u0061mount":"500""#, r#""Amount":"500""#] {
        let body = book("5").to_string().replace('}', &format!(",{twice}}}"));
        assert_eq!(
            send(shop.request("/orders", &token, &json!({})).body(body)).await.status,
            400,
            "{twice}"
        );
    }
    assert_eq!(shop.upstream.calls(), 0);

    for amount in ["20", "0.10", "0.20"] {
        assert_eq!(shop.order(&token, amount).await.status, 200);
    }
    let over = shop.order(&token, "9.71").await;
    over.refused(403, "limit_exceeded", "budget for the month");
    assert_eq!((over.json()["remaining"].as_str(), shop.upstream.calls()), (Some("9.70"), 3));
    let account = alice.open("/account").await;
    account.shows("20.30 EUR this month. 9.70 EUR of 30.00 EUR left");
    account.shows("Buy a book for 0.20 EUR");
}

#[tokio::test]
async fn spending_follows_the_user_and_agent_through_new_grants_and_sub_agents() {
    let shop = Shop::new().await;
    let (world, daily) = (&shop.front.world, [("budget:orders", "30"), ("per:orders", "day")]);
    let first = world.alice.limiting(&daily).await;
    let exchange = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("subject_token", &first),
        ("subject_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ("sub_agent", "Helper"),
        (
            "authorization_details",
            r#"[{"type":"orders","limits":{"currency":"EUR","budget":{"day":"900"}}}]"#,
        ),
    ];
    let helper = world.alice.token(&exchange).await.text("access_token");
    assert_eq!(shop.order(&helper, "20").await.status, 200);
    for token in [helper, first, world.alice.limiting(&daily).await] {
        shop.order(&token, "11").await.refused(403, "limit_exceeded", "for the day");
    }

    let overall = [("change", "budget"), ("budget", "25"), ("currency", "eur"), ("per", "total")];
    assert_eq!(world.alice.save("/account/preferences", &overall).await.status, 303);
    let other = world.asked_by("Other", &[]).await.limiting(&[]).await;
    let over = shop.order(&other, "6").await;
    over.refused(403, "limit_exceeded", "all agents");
    assert_eq!(
        (&over.json()["remaining"], shop.order(&other, "5").await.status),
        (&Value::Null, 200)
    );

    world.alice.save("/account/preferences", &[("change", "budget")]).await;
    shop.front.advance(DAY).await;
    let alice = Person::log_in(&world.issuer, &world.alice.agent, "alice").await;
    assert_eq!(shop.order(&alice.limiting(&daily).await, "30").await.status, 200);
}

#[test]
fn periods_turn_at_midnight_utc_and_weeks_on_monday() {
    for (time, turning) in [
        ("2027-01-04", [true, true, false]),
        ("2027-01-05", [true, false, false]),
        ("2028-03-01", [true, false, true]),
    ] {
        let time = format!("{time}T00:00Z").parse::<jiff::Timestamp>().unwrap().as_second();
        assert_eq!(
            [Period::Day, Period::Week, Period::Month]
                .map(|period| period.at(time) > period.at(time - 1)),
            turning
        );
    }
}

#[tokio::test]
async fn a_user_tightens_what_the_agent_proposed_and_cannot_be_misread() {
    let shop = Shop::new().await;
    let alice = &shop.front.world.alice;
    let asked = [
        ("scope", "orders:write"),
        (
            "authorization_details",
            r#"[{"type":"orders","limits":{"currency":"EUR","per_action":"2000"}}]"#,
        ),
    ];
    let page = alice.asked(&asked).await;
    page.shows("At most 2000.00 EUR for one action");
    for (typed, why) in [
        ("1,000", "no mark between thousands"),
        ("ten", "such as 1200.50"),
        ("$5", "in EUR"),
        ("2001", "not loosened"),
    ] {
        send(alice.decision(&page, &[("allow_scope", "orders:write"), ("most:orders", typed)]))
            .await
            .shows(why);
    }
    for limits in [
        r#"{"per_action":"5"}"#,
        r#"{"currency":"EUR","per_action":"-5"}"#,
        r#"{"off_limits":["other"]}"#,
        r#"{"most":"5"}"#,
        r#"{"currency":"EURO","per_action":"5"}"#,
    ] {
        let details = format!(r#"[{{"type":"orders","limits":{limits}}}]"#);
        let answer =
            alice.asked(&[asked[0], ("authorization_details", &details)]).await.redirected();
        assert_eq!(answer["error"], "invalid_authorization_details", "{limits}");
    }

    let tokens = alice.allow("orders:write", &[], &asked[1..], &[]).await;
    let (token, grant) =
        (tokens.text("access_token"), claims_of(&tokens.text("access_token"))["grant"].take());
    assert_eq!(shop.order(&token, "50").await.status, 200);
    let path = format!("/account/grants/{}/limits", grant.as_str().unwrap());
    assert_eq!(alice.save(&path, &[("most:orders", "10")]).await.status, 303);
    shop.order(&token, "50").await.refused(401, "invalid_token", "");
    let token = alice.refresh(&tokens.text("refresh_token"), &[]).await.text("access_token");
    shop.order(&token, "50").await.refused(403, "limit_exceeded", "most for one action");
    alice.save(&path, &[("most:orders", "60")]).await.shows("not loosened");
}

#[tokio::test]
async fn a_budget_can_count_things_and_a_quote_can_give_the_price() {
    let shop = Shop::new().await;
    let alice = &shop.front.world.alice;
    let token = alice
        .allow("messages:send", &[], &[], &[("budget:messages", "2")])
        .await
        .text("access_token");
    for status in [200, 200, 403] {
        assert_eq!(shop.post("/messages", &token, &json!({})).await.status, status);
    }
    let token = alice.limiting(&[("most:orders", "20")]).await;
    let buy = async |basket: &str| {
        send(shop.front.request("POST", &format!("/baskets/{basket}/buy"), &token)).await
    };
    buy("2001").await.refused(403, "limit_exceeded", "most for one action");
    buy("free").await.refused(502, "service_error", "no quote");
    assert_eq!(shop.upstream.last().method, "GET");
    assert_eq!(buy("1999").await.status, 200);
    let bought = shop.upstream.last();
    assert_eq!(
        [bought.uri.path(), bought.header("hallpass-amount"), bought.header("hallpass-currency")],
        ["/baskets/1999/buy", "19.99", "EUR"]
    );
}

#[tokio::test]
async fn a_handler_states_its_price_before_it_commits() {
    let world = World::new().await;
    let manifest = include_str!("../../../examples/shop.toml").parse().unwrap();
    let guard = Guard::builder(&world.issuer, &world.service, &world.secret, manifest)
        .start()
        .await
        .unwrap();
    let (charged, charges) = std::sync::mpsc::channel();
    let place = async move |checkout: Checkout, axum::Json(order): axum::Json<Value>| {
        if let Ok(terms) = Terms::new(order["item"].as_str().unwrap(), "EUR", None) {
            checkout.confirm(terms).await?;
            charged.send(()).unwrap();
        }
        Ok::<_, Stopped>(axum::Json(json!({ "id": 1 })))
    };
    let listener = tokio::net::TcpListener::bind(&world.service["http://".len()..]).await.unwrap();
    tokio::spawn(
        axum::serve(listener, Router::new().route("/orders", post(place)).layer(guard))
            .into_future(),
    );
    let inputs = [("currency:orders", "EUR"), ("most:orders", "50"), ("ask:orders", "20")];
    let token = world.alice.allow("orders:write", &[], &[], &inputs).await.text("access_token");
    let order = async |item: &str| {
        send(
            client()
                .post(format!("{}/orders", world.service))
                .bearer_auth(&token)
                .json(&json!({ "item": item })),
        )
        .await
    };

    order("51").await.refused(403, "limit_exceeded", "most for one action");
    order("unstated").await.refused(502, "unfilterable_response", "without stating its terms");
    world.alice.decide(&order("21").await.link(), "approve").await;
    assert_eq!(charges.try_iter().count(), 0);
    for item in ["21", "21", "20"] {
        assert_eq!(order(item).await.status, 200);
    }
    assert_eq!(charges.try_iter().count(), 2);
}

#[tokio::test]
async fn calls_are_limited_for_each_grant_and_each_agent() {
    let shop = Shop::with(&format!(
        "rates = {{ per_grant = '2/hour', per_agent = '3 per Hour' }}\n{SHOP}"
    ))
    .await;
    let (alice, mut replies) = (&shop.front.world.alice, Vec::new());
    let (first, second) = (alice.limiting(&[]).await, alice.limiting(&[]).await);
    for token in [&first, &first, &first, &second, &second] {
        replies.push(shop.order(token, "1").await);
    }
    replies[2].refused(429, "rate_limited", "this grant");
    replies[4].refused(429, "rate_limited", "this agent");
    assert!((1700..=1801).contains(&replies[2].header("retry-after").parse().unwrap()));
    assert_eq!(shop.upstream.calls(), 3);
}

#[test]
fn a_manifest_whose_keys_about_acting_make_no_sense_is_refused() {
    for (right, wrong, why) in [
        ("Buy {item}", "Buy {sku}", "names `sku`"),
        ("Buy {item}", "Buy {item", "braces"),
        ("person_uri = \"https://shop.test/settings\"", "", "both or neither"),
        ("https://shop.test/settings", "javascript:alert(1)", "not a web page"),
        ("GET /baskets/{id}", "GET /baskets/{other}", "cannot give a quote"),
        ("[actions.buy_basket]", "[actions.buy_basket]\naccepts = ['n']", "quote would not see"),
        ("counts = \"messages\"", "counts = \"EUR\"", "what the amount is in"),
        ("\"over-limit\"", "\"sometimes\"", "a kind of approval"),
        ("name = \"Shop\"", "name = \"Shop\"\nrates.per_grant = \"0/day\"", "not a rate"),
    ] {
        let error =
            SHOP.replace(right, wrong).parse::<hallpass::Manifest>().err().unwrap().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[tokio::test]
async fn limits_outlast_a_manifest_that_moves_an_action_or_drops_its_terms() {
    let shop = Shop::new().await;
    let (alice, inputs) =
        (&shop.front.world.alice, [("currency:orders", "EUR"), ("budget:orders", "50")]);
    let tokens = alice.allow("orders:write messages:send", &[], &[], &inputs).await;
    let narrowed = alice
        .refresh(&tokens.text("refresh_token"), &[("scope", "messages:send")])
        .await
        .text("access_token");
    let moved = SHOP.replacen(r#"scope = "orders:write""#, r#"scope = "messages:send""#, 1);
    shop.front.guard.reload(moved.parse().unwrap()).await.unwrap();
    shop.order(&narrowed, "51").await.refused(403, "limit_exceeded", "budget");
    assert_eq!(shop.order(&narrowed, "5").await.status, 200);

    let unpriced = moved.replacen("terms = ", "# ", 1);
    shop.front.guard.reload(unpriced.parse().unwrap()).await.unwrap();
    shop.order(&narrowed, "5").await.refused(403, "limit_exceeded", "does not say what it spends");
    let unstated = SHOP.replacen("terms = ", "terms = 'handler' # ", 1);
    let refused = shop.front.guard.reload(unstated.parse().unwrap()).await.unwrap_err();
    assert!(refused.to_string().contains("no upstream of a gateway"));
}

#[tokio::test]
async fn an_agent_with_no_user_is_held_to_the_limits_in_its_token() {
    let shop =
        Shop::with(&SHOP.replace(r#"label = "Order","#, r#"label = "Order", user = false,"#)).await;
    let (id, secret) = shop.front.world.confidential(&[]).await;
    let details = r#"[{"type":"orders","limits":{"currency":"EUR","budget":{"total":"5"}}}]"#;
    let asking = [
        ("grant_type", "client_credentials"),
        ("client_id", &id),
        ("client_secret", &secret),
        ("authorization_details", details),
    ];
    let token = shop.front.world.alice.token(&asking).await.text("access_token");
    assert_eq!(
        [shop.order(&token, "3").await.status, shop.order(&token, "3").await.status],
        [200, 403]
    );
}

#[tokio::test]
async fn an_action_that_is_off_limits_stays_so_under_a_new_name() {
    let shop = Shop::new().await;
    let token = shop.front.world.alice.limiting(&[("off_limits", "cancel")]).await;
    let renamed = SHOP.replace("[actions.cancel]", "[actions.withdraw]");
    shop.front.guard.reload(renamed.parse().unwrap()).await.unwrap();
    send(shop.front.request("DELETE", "/orders/1", &token)).await.refused(
        403,
        "limit_exceeded",
        "off limits",
    );
    assert_eq!(shop.order(&token, "1").await.status, 200);
}
