//! What the consent page shows, and in which language.

use hallpass::Manifest;
use hallpass::protocol::Language;

use crate::support::*;

#[tokio::test]
async fn the_preview_is_what_the_guard_would_release_masks_and_all() {
    let world = World::new().await;
    let domains = "[resources.calendar.details.domains]\nlabel = 'Domains'\nfields = ['attendees[*].email']\nmask = 'domain'\n";
    world.publish(&format!("{CALENDAR}{domains}")).await;
    let page = world.alice.asked(&[]).await;
    ["title Dentist", "attendees › email ****@dentist.example"]
        .into_iter()
        .for_each(|words| page.shows(words));
    for (ticked, words) in [
        (
            ("allow_detail", "calendar:guests"),
            "title withheld location withheld attendees › email reception@dentist.example",
        ),
        (("allow_detail", "calendar:places"), "location 12 Mill Lane attendees › email withheld"),
        (("allow_scope", ""), "id withheld start withheld"),
    ] {
        send(world.alice.decision(&page, &[("decision", "preview"), ticked])).await.shows(words);
    }
    assert!(world.records("consent").await.is_empty());
}

#[tokio::test]
async fn consent_says_what_is_new_since_the_last_grant_and_what_cannot_be_undone() {
    let shop = Shop::new().await;
    let alice = &shop.front.world.alice;
    let ask = async |scope| alice.asked(&[("scope", scope)]).await;
    assert!(!ask("orders:write").await.words().contains("New"));
    alice.limiting(&[]).await;
    ask("orders:write")
        .await
        .shows("You last allowed this agent just now. It asks for nothing new.");
    shop.front.advance(1).await;
    alice
        .allow("orders:write", &[], &[], &[("currency:orders", "EUR"), ("most:orders", "５．５")])
        .await;
    let page = ask("orders:write payments:send").await;
    page.shows(
        "New this time: Looser limits (last time: At most 5.50 EUR for one action) · Pay · Address",
    );
    let named = alice
        .asked(&[
            ("scope", "orders:write"),
            ("authorization_details", r#"[{"type":"orders","datatypes":["address"]}]"#),
        ])
        .await;
    assert_eq!(
        [&page, &named].map(|page| page.body.contains(r#""orders:address" checked"#)),
        [false, true]
    );
    page.shows("It asks to do things that cannot be undone: Pay");
}

#[tokio::test]
async fn pages_and_labels_follow_the_browsers_language() {
    let manifest = SHOP.replace(
        r#""Pay {amount} {currency} to {payee}""#,
        r#"{ en = "Pay {amount}", ZH_cn = "向 {payee} 支付 {amount}" }"#,
    );
    let shop = Shop::with(
        &manifest.replace(r#"name = "Shop""#, "name.en = 'Shop'\nname.zh-Hans = '商店'"),
    )
    .await;
    let alice = &shop.front.world.alice;
    let asked = shop.post("/payments", &alice.paying().await, &book("80")).await;
    assert_eq!(asked.json()["summary"], "Pay 80.00");
    for (languages, words) in [
        ("zh-CN,zh;q=0.9,en;q=0.8", "Planner 请求在商店执行以下操作： 向 Corner Books 支付 80.00"),
        ("de, en;q=0.5, ZH;q=0.7", r#"<html lang="zh-CN">"#),
        ("en-GB, zh", "asks to do this at Shop"),
        ("zh;q=0, fr", "Pay 80.00"),
        (";;q=,*", r#"<html lang="en">"#),
    ] {
        send(
            client()
                .get(asked.link())
                .header("cookie", &alice.cookie)
                .header("accept-language", languages),
        )
        .await
        .shows(words);
    }
    send(client().get(format!("{}/nowhere", alice.issuer)).header("accept-language", "zh"))
        .await
        .shows("页面不存在");
}

#[test]
fn a_label_needs_a_language_that_the_pages_have() {
    let name = |table: &str| {
        SHOP.replace(r#""Shop""#, table)
            .parse::<Manifest>()
            .map(|manifest| manifest.name)
            .map_err(|error| error.to_string())
    };
    assert_eq!(name("{ zh = '日历' }").unwrap().get(Language::English), "日历");
    for (table, cause) in [
        ("{ fr = 'Agenda' }", "`fr` is not a language"),
        ("{ en = 'A', en-GB = 'B' }", "English again"),
        ("{}", "no text"),
        ("{ zh = ' ' }", "empty"),
    ] {
        assert!(name(table).unwrap_err().contains(cause), "{table}");
    }
    let unasked = CALENDAR
        .replace("[actions.get_event]", "[actions.get_event]\npasskey = true")
        .parse::<Manifest>();
    assert!(unasked.unwrap_err().to_string().contains("is never approved"));
}
