//! The agent client and `hallpass call`, as they act.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use hallpass::agent::{Agent, Ask, Error, Sequence, Session};
use http::Method;

use crate::support::*;

async fn signed_in(shop: &Shop) -> Session {
    let alice = &shop.front.world.alice;
    let agent = Agent::discover(&shop.front.url, &alice.agent).await.unwrap();
    let limits =
        serde_json::from_value(json!({ "currency": "EUR", "per_action": "50", "ask_above": "20" }))
            .unwrap();
    let pending = agent
        .authorize(&Ask::scopes(["orders:write"]).limits("orders", limits), REDIRECT)
        .await
        .unwrap();
    let page = alice.open(&pending.url()[alice.issuer.len()..]).await;
    let answer = send(alice.decision(&page, &[("allow_scope", "orders:write")])).await;
    pending.finish(answer.header("location").split_once('?').unwrap().1).await.unwrap()
}

#[tokio::test]
async fn it_waits_for_the_user_and_sends_the_action_again() {
    let shop = Shop::new().await;
    let (session, alice) = (signed_in(&shop).await, shop.front.world.alice.clone());
    let order = |amount| session.request(Method::POST, "/orders").json(&book(amount));
    assert!(
        matches!(session.send(order("21")).await, Err(Error::ConfirmationRequired(asked)) if asked.summary == "Buy a book for 21.00 EUR")
    );
    let waiting = session.clone().waiting(move |asked| {
        let (alice, link, decision) = (
            alice.clone(),
            asked.confirmation_uri.clone(),
            if asked.summary.contains("21") { "approve" } else { "decline" },
        );
        tokio::spawn(async move { alice.decide(&link, decision).await });
    });
    assert_eq!(waiting.send(order("21")).await.unwrap().status(), 200);
    for (amount, why) in [("22", "declined"), ("51", "limit_exceeded")] {
        assert!(
            matches!(waiting.send(order(amount)).await, Err(Error::Denied { description, .. }) if description.contains(why))
        );
    }
    assert_eq!(shop.upstream.calls(), 1);
}

#[tokio::test]
async fn a_sequence_undoes_what_it_can_across_services_and_reports_the_rest() {
    let (first, second) = (Shop::new().await, Shop::new().await);
    let (one, other, mut steps) =
        (signed_in(&first).await, signed_in(&second).await, Sequence::default());
    let order =
        |session: &Session, body: &Value| session.request(Method::POST, "/orders").json(body);
    let cancel = |order: &Value| {
        Some(one.request(Method::DELETE, &format!("/orders/{}", order["id"].as_str()?)))
    };
    let placed = steps.step("order", &one, order(&one, &book("1")), cancel).await.unwrap();
    steps.step("wrap", &other, order(&other, &book("2")), |_| None).await.unwrap();
    steps
        .step("insure", &other, order(&other, &book("3")), |_| {
            Some(other.request(Method::DELETE, "/nothing"))
        })
        .await
        .unwrap();
    let mut crash = book("4");
    crash["item"] = "crash".into();
    let unfinished = steps.step("ship", &other, order(&other, &crash), |_| None).await.unwrap_err();

    let left = Vec::from_iter(
        unfinished.left.iter().map(|left| (&*left.step, left.why.split(':').next().unwrap())),
    );
    assert_eq!(
        left,
        [
            ("ship", "it may have been done"),
            ("insure", "its undo failed"),
            ("wrap", "it has no undo")
        ]
    );
    assert!(
        matches!(&*unfinished.error, Error::OutcomeUnknown { key, .. } if key.len() >= 16),
        "{unfinished}"
    );
    let undone = first.upstream.last();
    assert_eq!(
        (undone.method.as_str(), undone.uri.path()),
        ("DELETE", &*format!("/orders/{}", placed["id"].as_str().unwrap()))
    );
    assert_eq!(second.upstream.calls(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_waits_when_told_to_and_repeats_nothing_under_one_key() {
    let (shop, install) = (Shop::new().await, Install::new().await);
    let (alice, url) = (&shop.front.world.alice, format!("{}/orders", shop.front.url));
    let start = |args: &[&str]| {
        let mut command = install.command(&[args, &["--json", "--tokens", "tokens"]].concat());
        let mut running =
            Running::of(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let mut told = String::new();
        BufReader::new(running.child.stderr.as_mut().unwrap()).read_line(&mut told).unwrap();
        (running, serde_json::from_str::<Value>(&told).unwrap())
    };
    let (mut login, told) = start(&[
        "login",
        &url,
        "--scope",
        "orders:write",
        "--limits",
        r#"orders={"currency":"EUR","ask_above":"5"}"#,
    ]);
    alice
        .visit(
            told["authorization_url"].as_str().unwrap(),
            &[("allow_scope", "orders:write"), ("allow_detail", "orders:address")],
        )
        .await;
    login.line();

    let body = book("6").to_string();
    let call = ["call", "POST", &url, "-d", &body, "--idempotency-key", "k", "--wait"];
    let (mut hasty, told) = start(&call[..7]);
    assert_eq!(
        (hasty.child.wait().unwrap().code(), told["kind"].as_str()),
        (Some(12), Some("confirmation_required"))
    );
    let (mut patient, told) = start(&call);
    alice.decide(told["confirmation_uri"].as_str().unwrap(), "approve").await;
    let (answer, (mut again, told)) = (patient.line(), start(&call));
    assert_eq!(
        (again.line(), told, shop.upstream.calls()),
        (answer, json!({ "replayed": "true" }), 1)
    );
}
