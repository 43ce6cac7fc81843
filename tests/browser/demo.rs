//! The demo's tour, as a newcomer takes it.

use crate::chromium::Chromium;
use crate::support::*;

/// The demo, and its link, issuer, user and password.
pub fn start() -> (Running, [&'static str; 4]) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_hallpass"));
    let demo = Running::start(command.args(["demo", "--json", "--port", "0"]));
    let printed: Value = serde_json::from_str(&demo.first_line).unwrap();
    (
        demo,
        ["url", "issuer", "user", "password"]
            .map(|key| &*printed[key].as_str().unwrap().to_owned().leak()),
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn the_demo_leads_from_consent_to_revocation() {
    let (_demo, [url, issuer, user, password]) = start();

    Chromium::run(async move |browser| {
        browser.open(&format!("{issuer}/account")).await;
        browser.log_in(user, password).await;
        browser.shows("No agent has access", "account-empty").await;

        browser.open(url).await;
        browser.shows("Step 1 of 3", "demo-start").await;
        browser.click("Connect Meeting Planner").await;
        browser.click("Deny").await;
        browser.shows("The agent got nothing", "demo-denied").await;
        browser.click("Try again").await;
        browser.click("Titles and notes").await;
        browser.click("Allow").await;
        browser.shows("Hallpass-Withheld: titles, guests", "demo-compare").await;

        browser.open(&format!("{issuer}/account")).await;
        browser.click("Revoke").await;
        browser.text_once("can no longer use that grant").await;
        eventually(async || {
            browser.open(url).await;
            browser.text_once("Step").await.contains("locked out")
        })
        .await;
        browser.shows("the grant was revoked", "demo-revoked").await;
    })
    .await;
}
