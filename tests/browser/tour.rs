//! Every page, in each language and under a brand of its own.

use hallpass::protocol::Language;
use hallpass::server::{Brand, Handoff, Logo, Mail};

use crate::chromium::Chromium;
use crate::support::*;

const LOGO: &str = r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><circle cx="4" cy="4" r="4" fill="#7c5cff"/></svg>"##;

#[tokio::test(flavor = "multi_thread")]
async fn every_page_is_fit_to_use_in_english() {
    tour(Language::English).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn every_page_is_fit_to_use_in_chinese() {
    tour(Language::Chinese).await;
}

async fn tour(language: Language) {
    let world = World::named(|settings| {
        let logo = Logo { media_type: "image/svg+xml", bytes: LOGO.into() };
        settings.brand =
            Brand { name: "Northwind".into(), logo, color: "#7c5cff".to_owned().try_into().ok() };
        let (url, secret) = ("http://127.0.0.1:9/".into(), "x".repeat(32).into());
        settings.handoff = Some(Handoff { url, secret, ..Default::default() });
        settings.mail = Some(Mail {
            url: format!("smtp://127.0.0.1:{}", free_port()).into(),
            from: "a@example.test".into(),
        });
    })
    .await;
    let shop = Shop::at(world, &in_both(SHOP)).await;
    let (world, alice) = (&shop.front.world, &shop.front.world.alice);
    let secret = world.admin().add_service(&world.service.parse().unwrap(), false).await.unwrap();
    let calendar = world.guard_as(secret.expose(), CALENDAR, |builder| builder).await;

    let (token, _) = alice.grant(&[("allow_detail", "calendar:places"), ("term", "month")]).await;
    calendar.fields(&token).await;
    calendar.get("/events?q=dentist", &token).await;
    let shopper = world.asked_by("Shopper", &[]).await;
    let limited = shopper.limiting(&[("budget:orders", "150"), ("ask:orders", "25")]).await;
    shop.order(&limited, "12.50").await;
    let [waiting, declined] =
        [shop.order(&limited, "59").await.link(), shop.order(&limited, "99").await.link()];
    alice.decide(&declined, "decline").await;
    alice.save("/account/rules", &[("revision", "0"), ("never_detail", "calendar:guests")]).await;
    let codes = send(alice.post("/device_authorization", &[("scope", "calendar:read")])).await;

    let grant = |token| format!("/account/grants/{}", claims_of(token)["grant"].as_str().unwrap());
    let pages = [
        (
            "consent",
            alice.request(&[("scope", "calendar:read calendar:write")]),
            "Planner wants to use Calendar",
            "Planner 请求使用日历",
        ),
        (
            "consent-spending",
            alice.request(&[("scope", "orders:write payments:send")]),
            "cannot be undone",
            "无法撤回",
        ),
        (
            "device",
            format!("/device?user_code={}", codes.text("user_code")),
            "Connect a device",
            "连接设备",
        ),
        ("device-denied", "/device/denied".into(), "Nothing was shared", "未共享任何内容"),
        ("approval", waiting[world.issuer.len()..].into(), "Buy a book", "购买 a book"),
        ("approval-declined", declined[world.issuer.len()..].into(), "Declined", "已拒绝"),
        ("account", "/account".into(), "1 refused", "1 次被拒"),
        ("grant", grant(&token), "Narrow this grant", "收窄此授权"),
        ("grant-spending", grant(&limited), "Change the limits", "更改限额"),
        ("limits", grant(&limited) + "/limits", "Save limits", "保存限额"),
        (
            "activity",
            format!("/account/activity?agent={}", alice.agent),
            "Times are in Asia/Shanghai",
            "时间按 Asia/Shanghai",
        ),
        ("rules", "/account/rules".into(), "Never share", "永不共享"),
        ("preferences", "/account/preferences".into(), "Notices by e-mail", "邮件通知"),
        ("security", "/account/security".into(), "Erase my account", "删除我的账户"),
        ("forgot", "/password/forgot".into(), "Reset your password", "重置密码"),
        ("link-dead", "/password".into(), "This link has expired", "此链接已过期"),
        ("problem", "/nowhere".into(), "There is nothing here", "页面不存在"),
    ];
    let invitation = world.admin().invite("bob", None, None).await.unwrap().link;
    let pick = |english, chinese| if language == Language::English { english } else { chinese };
    let name = |page| format!("{}-{page}", language.tag());

    Chromium::with(json!({ "intl.accept_languages": language.tag() }), async |browser| {
        browser
            .send("Emulation.setTimezoneOverride", json!({ "timezoneId": "Asia/Shanghai" }))
            .await;
        browser.open(&invitation).await;
        browser.shows(pick("You are invited", "你已受邀加入"), &name("invitation")).await;
        browser.open(&world.url("/login")).await;
        browser.shows(pick("Continue with Northwind", "使用 Northwind 继续"), &name("login")).await;
        browser.tab_to(pick("Name", "用户名")).await;
        browser.press(&format!("alice\u{e004}{PASSWORD}\u{e007}")).await;
        browser.text_once("Shopper").await;
        browser.open(&world.url(&format!("/device?user_code={}", codes.text("user_code")))).await;
        browser.click(pick("Continue", "继续")).await;
        browser
            .shows(pick("whoever has the device", "那台设备的持有者"), &name("device-consent"))
            .await;
        for (page, path, english, chinese) in &pages {
            let policy = alice.open(path).await.header("content-security-policy").to_owned();
            assert!(
                policy.starts_with("default-src 'none'") && !policy.contains("unsafe"),
                "{page}"
            );
            browser.open(&world.url(path)).await;
            browser.shows(pick(english, chinese), &name(page)).await;
        }
    })
    .await;
}

fn in_both(shop: &str) -> String {
    let words = [
        ("Shop", "商店"),
        ("Order", "下单"),
        ("Pay", "付款"),
        ("Write to sellers", "给卖家留言"),
        ("Address", "地址"),
        ("Buy {item} for {amount} {currency}", "以 {amount} {currency} 购买 {item}"),
    ];
    let both = |text: String, (english, chinese)| {
        text.replace(
            &format!("\"{english}\""),
            &format!("{{ en = '{english}', zh = '{chinese}' }}"),
        )
    };
    words.into_iter().fold(shop.to_owned(), both)
}

#[tokio::test(flavor = "multi_thread")]
async fn forty_scopes_and_two_hundred_details_make_a_page_that_a_person_can_read() {
    let (world, callback) = (World::new().await, crate::callback().await);
    world.publish(&large_manifest()).await;
    let scopes = Vec::from_iter(
        large_manifest()
            .parse::<hallpass::Manifest>()
            .unwrap()
            .scopes
            .into_keys()
            .map(|scope| scope.to_string()),
    );
    let request = world.alice.request(&[("scope", &scopes.join(" ")), ("redirect_uri", &callback)]);

    Chromium::run(async |browser| {
        browser.open(&world.url(&request)).await;
        browser.log_in("alice", PASSWORD).await;
        browser.shows("20 only read 10 make changes 10 cannot be undone", "large-consent").await;
        // A box for each of the 240 would take twelve screens.
        assert!(browser.height().await < 5 * 800);
        browser.click("Untick all that changes").await;
        eventually(async || !browser.text_once("20 only read").await.contains("Untick all")).await;
        browser.click("16 of 20 details").await;
        browser.click("Names").await;
        browser.text_once("15 of 20 details: Dates").await;
        browser.click("Allow").await;
        let token = crate::token_shown(browser, &world.alice, &callback).await;
        let shared = claims_of(&token)["authorization_details"].take();
        assert_eq!(shared[0]["actions"], json!(["read", "search"]));
        assert_eq!(
            [0, 9].map(|index| shared[index]["datatypes"].as_array().unwrap().len()),
            [15, 16]
        );
        for (page, words) in [("account", "and 14 more"), ("account/rules", "Read your trips")] {
            browser.open(&world.url(&format!("/{page}"))).await;
            browser.shows(words, &format!("large-{}", page.replace('/', "-"))).await;
            assert!(browser.height().await < 3 * 800);
        }
    })
    .await;
}

/// A manifest with 40 scopes and 200 details, over ten resources.
fn large_manifest() -> String {
    let things = [
        "contacts", "files", "invoices", "messages", "notes", "orders", "photos", "projects",
        "tasks", "trips",
    ];
    let verbs = [
        ("read", "none"),
        ("search", "none"),
        ("change", "reversible"),
        ("delete", "irreversible"),
    ];
    let details = "names dates places amounts owners comments labels history links ratings sizes sources languages \
                   categories reminders versions addresses phones payments health";
    let mut text = "name = 'Workspace'\n".to_owned();
    for thing in things {
        for (verb, changes) in verbs {
            let label = verb[..1].to_uppercase() + &verb[1..];
            text += &format!(
                "scopes.'{thing}:{verb}' = {{ label = '{label} your {thing}', changes = '{changes}' }}\n"
            );
            text += &format!(
                "actions.{verb}_{thing} = {{ route = 'POST /{thing}/{verb}', scope = '{thing}:{verb}' }}\n"
            );
        }
        text += &format!(
            "resources.{thing}.sample = '{}'\n",
            json!({ "names": "An example", "health": "Good" })
        );
        for (index, detail) in details.split(' ').enumerate() {
            let (label, sensitive) = (detail[..1].to_uppercase() + &detail[1..], index >= 16);
            text += &format!(
                "resources.{thing}.details.{detail} = {{ label = '{label}', fields = ['{detail}'], sensitive = {sensitive} }}\n"
            );
        }
    }
    text
}

#[tokio::test(flavor = "multi_thread")]
async fn the_policy_blocks_what_is_planted_in_a_page_and_the_checks_see_it() {
    let (world, elsewhere) = (World::new().await, StandIn::new(till).await);
    Chromium::run(async |browser| {
        browser.open(&world.url("/login")).await;
        let planted = format!(
            "<img src={} onerror=window.ran=1><table width=9000><td>x</table>",
            elsewhere.url
        );
        browser.script(&format!("document.body.innerHTML += '{planted}'")).await;
        let faults = browser.faults().await.to_string();
        for fault in ["image-alt", "its policy blocked http", "scrolls sideways"] {
            assert!(faults.contains(fault), "{faults}");
        }
        assert!(browser.script("return window.ran").await.is_null());
    })
    .await;
    assert!(elsewhere.received.lock().unwrap().is_empty());
}
