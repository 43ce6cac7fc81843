//! What a person sees of a device, and of the sub-agent that it hands a token to.

use hallpass::protocol::names::{ACCESS_TOKEN, DEVICE_CODE, TOKEN_EXCHANGE};

use crate::chromium::Chromium;
use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_code_that_is_typed_loosely_connects_a_device_whose_sub_agent_is_listed() {
    let world = World::new().await;
    let (agent, service) = (&world.alice, world.guard().await);
    let codes =
        send(agent.post("/device_authorization", &[("scope", "calendar:read calendar:write")]))
            .await;

    Chromium::run(async |browser| {
        browser.open(&codes.text("verification_uri_complete")).await;
        browser.log_in("alice", PASSWORD).await;
        browser.shows("Check that this is the code", "device-link").await;
        browser.open(&codes.text("verification_uri")).await;
        browser.type_into("Code", &codes.text("user_code").to_lowercase().replace('-', " ")).await;
        browser.click("Continue").await;
        browser.shows(&codes.text("user_code"), "device-consent").await;
        browser.click("Allow").await;
        browser.shows("Go back to your device", "device-allowed").await;

        let token = agent
            .token(&[("grant_type", DEVICE_CODE), ("device_code", &codes.text("device_code"))])
            .await;
        let token = token.text("access_token");
        let handing = [
            ("grant_type", TOKEN_EXCHANGE),
            ("subject_token", &token),
            ("subject_token_type", ACCESS_TOKEN),
            ("scope", "calendar:read"),
            ("sub_agent", "Trip planner"),
        ];
        service.fields(&agent.token(&handing).await.text("access_token")).await;
        browser.click("Go to your account").await;
        browser.shows("Sub-agent: “Trip planner”", "account-sub-agent").await;
    })
    .await;
}
