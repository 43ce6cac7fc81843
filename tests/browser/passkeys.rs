//! Passkeys, with Chromium's virtual authenticator.

use std::process::Stdio;

use crate::chromium::Chromium;
use crate::programs::node;
use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_person_registers_a_passkey_logs_in_with_it_and_signs_an_approval_that_node_can_check() {
    let shop = Shop::at(World::named(|_| {}).await, SHOP).await;
    let world = &shop.front.world;
    let token = world.alice.paying().await;
    let link = shop.post("/payments", &token, &book("80")).await.link();

    Chromium::run(async |browser| {
        browser.add_authenticator().await;
        browser.open(&world.url("/account/security")).await;
        browser.click("Use a passkey").await;
        eventually(async || browser.text_once("Log in").await.contains("No passkey was used"))
            .await;
        browser.log_in("alice", PASSWORD).await;
        browser.type_into("Name for a new passkey (optional)", "Laptop").await;
        browser.click("Add a passkey").await;
        browser.click("Always require").await;
        browser.text_once("Every approval needs a passkey").await;
        browser.click("Log out").await;
        browser.text_once("You are logged out").await;

        browser.open(&link).await;
        browser.click("Use a passkey").await;
        browser.shows("Pay 80.00 EUR to Corner Books", "approval-passkey").await;
        browser.click("Approve with a passkey").await;
        browser.text_once("You signed it with a passkey").await;
        assert_eq!(shop.post("/payments", &token, &book("80")).await.status, 200);

        shop.front.advance(10 * 60).await;
        browser.open(&world.url("/account/security")).await;
        browser.click("Confirm with a passkey").await;
        browser.text_once("You have ten minutes").await;
    })
    .await;

    let trace = world.records("approval").await[0]["trace_id"].as_str().unwrap().parse().unwrap();
    let explained = json!(world.admin().explain(trace, |_, _| {}).await.unwrap()).to_string();
    for (text, holds) in [(explained.clone(), true), (explained.replace("80.00", "90.00"), false)] {
        let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/check-approval.mjs");
        let mut checker =
            node().arg(example).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        std::io::Write::write_all(&mut checker.stdin.take().unwrap(), text.as_bytes()).unwrap();
        assert_eq!(checker.wait().unwrap().success(), holds);
    }
}
