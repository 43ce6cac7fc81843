//! The consent page with and without its script, by keyboard, and under a standing rule.

use std::time::Duration;

use fantoccini::key::Key;

use crate::chromium::Chromium;
use crate::support::*;
use crate::{callback, token_shown};

#[tokio::test(flavor = "multi_thread")]
async fn by_keyboard_the_preview_follows_the_boxes_and_a_rule_narrows_the_live_token_within_a_second()
 {
    let (world, callback) = (World::new().await, callback().await);
    let service = world.guard().await;
    Chromium::run(async |browser| {
        browser.open(&world.url(&world.alice.request(&[("redirect_uri", &callback)]))).await;
        browser.shows("An agent is asking", "login").await;
        browser.tab_to("Name").await;
        browser.press(&format!("alice{}{PASSWORD}{}", Key::Tab, Key::Enter)).await;
        browser.text_once("location 12 Mill Lane attendees › email withheld").await;
        browser.tab_to("Where you will be").await;
        browser.press(&format!(" {} ", Key::Tab)).await;
        browser.text_once("location withheld attendees › email reception@dentist.example").await;
        browser.tab_to("Allow").await;
        browser.press(&Key::Enter).await;

        let token = token_shown(browser, &world.alice, &callback).await;
        assert_eq!(
            service.fields(&token).await,
            ["attendees", "end", "id", "notes", "start", "title"]
        );
        browser.open(&world.url("/account/rules")).await;
        browser.tab_to("Titles and notes").await;
        browser.press(" ").await;
        browser.tab_to("Save the rules").await;
        let second = tokio::time::sleep(Duration::from_secs(1));
        browser.press(&Key::Enter).await;
        second.await;
        assert_eq!(service.fields(&token).await, ["attendees", "end", "id", "start"]);
        browser.text_once("narrowed or ended one grant").await;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn with_javascript_off_a_person_sees_the_preview_and_consents() {
    let (world, callback) = (World::named(|_| {}).await, callback().await);
    let service = world.guard().await;
    Chromium::with(
        json!({ "profile.managed_default_content_settings.javascript": 2 }),
        async |browser| {
            browser.open(&world.url(&world.alice.request(&[("redirect_uri", &callback)]))).await;
            assert!(browser.text_once("Log in").await.contains("Passkeys need JavaScript"));
            browser.log_in("alice", PASSWORD).await;
            browser.click("Titles and notes").await;
            browser.click("30 days").await;
            browser.text_once("title Dentist").await;
            browser.click("Update the example").await;
            browser.text_once("title withheld").await;
            browser.click("Allow").await;
            assert_eq!(
                service.fields(&token_shown(browser, &world.alice, &callback).await).await,
                ["end", "id", "location", "start"]
            );
            let grant = world.admin().grants("", None, None).await.unwrap().remove(0);
            assert_eq!(
                grant.expires_at.unwrap().as_second() - grant.created_at.as_second(),
                30 * 86_400
            );
        },
    )
    .await;
}
