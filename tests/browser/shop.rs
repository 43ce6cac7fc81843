//! The demo's shop: one order goes through, one asks, and one is refused.

use crate::chromium::Chromium;
use crate::demo::start;

#[tokio::test(flavor = "multi_thread")]
async fn a_person_sets_a_budget_approves_an_order_from_its_link_and_sees_what_is_left() {
    let (_demo, [url, issuer, user, password]) = start();

    Chromium::run(async move |browser| {
        browser.open(url).await;
        browser.click("an agent spends").await;
        browser.click("Connect the shop").await;
        browser.log_in(user, password).await;
        browser.click("Tighten the limits").await;
        browser.type_into("Budget", "150").await;
        browser.shows("Asks you above 25.00 EUR", "consent-limits").await;
        browser.click("Allow").await;
        browser.shows("The agent sent three orders", "demo-shop").await;
        let orders = browser.text_once("Ordered.").await;
        assert!(
            orders.contains("Waiting for you") && orders.contains("above the most for one action"),
            "{orders}"
        );

        // As from an e-mail, in a browser that is not logged in.
        let link = browser.target_of("Approve or decline").await;
        browser.open(&format!("{issuer}/account")).await;
        browser.click("Log out").await;
        browser.text_once("Password").await;
        browser.open(&link).await;
        browser.log_in(user, password).await;
        browser.shows("Order a kettle from Corner Shop for 59.00 EUR", "approval").await;
        browser.click("Approve").await;
        browser.shows("The agent can now do this, once", "approved").await;

        for before in [1, 2] {
            browser.open(&format!("{url}/shop")).await;
            assert_eq!(
                browser.text_once("three orders").await.matches("Ordered before").count(),
                before
            );
        }
        browser.open(&format!("{issuer}/account")).await;
        browser
            .shows("71.50 EUR this month. 78.50 EUR of 150.00 EUR left", "account-spending")
            .await;
        browser.click("Settings").await;
        browser.shows("One budget for all agents", "preferences").await;
    })
    .await;
}
