//! What a person sees of an agent that registered itself.

use crate::chromium::Chromium;
use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_named_itself_is_marked_and_cannot_send_the_browser_away() {
    let (world, redirect) = (World::new().await, "https://stranger.test/cb");
    let registration = json!({ "client_name": "Your Bank", "redirect_uris": [redirect] });
    let agent =
        send(client().post(world.url("/register")).json(&registration)).await.json()["client_id"]
            .take();
    let stranger = Person {
        agent: agent.as_str().unwrap().into(),
        cookie: "none=1".into(),
        ..world.alice.clone()
    };
    let login = stranger.asked(&[("redirect_uri", redirect)]).await;

    Chromium::run(async move |browser| {
        browser.open(login.header("location")).await;
        browser.log_in("alice", PASSWORD).await;
        browser.shows("Not verified", "consent-stranger").await;
        browser.open(&world.url(&format!("/authorize?client_id={}", stranger.agent))).await;
        browser.shows("going back to: stranger.test", "problem-stranger").await;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_name_logo_or_summary_disguises_an_agent_or_breaks_a_page() {
    let (shop, callback) = (Shop::new().await, crate::callback().await);
    let (world, logo) = (&shop.front.world, StandIn::new(till).await);
    let register = async |name: &str| {
        let logo = format!("{}/\"><img src=x>\u{202e}{}", logo.url, "x".repeat(10_000));
        let redirects = [&*callback, REDIRECT];
        let registration = json!({ "client_name": name, "logo_uri": logo, "redirect_uris": redirects, "token_endpoint_auth_method": "none" });
        send(client().post(world.url("/register")).json(&registration)).await
    };
    for name in ["x".repeat(10_000), "Planner\u{202e}knab".into()] {
        assert!(matches!(register(&name).await.status, 400 | 413));
    }
    let name = format!(
        "<b>Bank</b>\u{200f}Z{}\u{3164}מאומת {}",
        "\u{30d}\u{31d}".repeat(12),
        "W".repeat(150)
    );
    let agent = Person {
        agent: register(&name).await.json()["client_id"].as_str().unwrap().into(),
        ..world.alice.clone()
    };
    let mut payment = book("80");
    payment["merchant"] = "</bdi><h1>\u{202e}RUE 00.1".into();
    payment["item"] =
        format!("<script>document.title = 'owned'</script>\n\n{}", "W".repeat(10_000)).into();
    let link = shop.post("/payments", &agent.paying().await, &payment).await.link();

    Chromium::run(async |browser| {
        browser.open(&world.url(&agent.request(&[("scope", "payments:send"), ("redirect_uri", &callback)]))).await;
        browser.log_in("alice", PASSWORD).await;
        for (name, url, words) in [
            ("consent", String::new(), "… wants to use Shop Not verified."),
            ("approval", link, "(not verified) asks to do this at Shop: Pay 80.00 EUR to </bdi><h1>\u{fffd}RUE 00.1"),
            ("account", world.url("/account"), "Not verified: it chose its own name"),
        ] {
            if !url.is_empty() {
                browser.open(&url).await;
            }
            browser.shows(words, &format!("hostile-{name}")).await;
            let text = browser.text_once("<b>Bank</b>\u{fffd}").await;
            assert!(!text.contains(['\u{202e}', '\u{200f}', '\u{3164}']) && browser.height().await < 2000, "{name}");
            let planted = "return document.querySelectorAll('main :is(img, script), bdi *, h1 ~ h1').length";
            assert_eq!(browser.script(planted).await, 0);
        }
    })
    .await;
    assert!(logo.received.lock().unwrap().is_empty());
}
