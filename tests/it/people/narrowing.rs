//! Standing rules, and narrowing a grant by hand.

use hallpass::protocol::names::{ACCESS_TOKEN, TOKEN_EXCHANGE};

use super::page_of;
use crate::streams::{LINES, chunked};
use crate::support::*;

const BOTH: &str = "calendar:read calendar:write";
const SHARED: [&str; 2] = ["calendar:titles", "calendar:places"];
const NO_TITLES: (&str, &str) = ("never_detail", "calendar:titles");

#[tokio::test]
async fn a_rule_narrows_every_live_token_and_dropping_it_gives_nothing_back() {
    let world = World::new().await;
    world.admin().add_user("bob", PASSWORD, None).await.unwrap();
    let (service, alice, bob) = (
        world.guard().await,
        &world.alice,
        Person::log_in(&world.issuer, &world.alice.agent, "bob").await,
    );
    let (first, bobs) =
        (alice.allow(BOTH, &SHARED, &[], &[]).await, bob.allow(BOTH, &SHARED, &[], &[]).await);
    let renewed = alice.refresh(&first.text("refresh_token"), &[]).await;
    let handing = [
        ("grant_type", TOKEN_EXCHANGE),
        ("subject_token", &first.text("access_token")),
        ("subject_token_type", ACCESS_TOKEN),
        ("sub_agent", "Helper"),
    ];
    let tokens = [
        first.text("access_token"),
        alice.token(&handing).await.text("access_token"),
        world
            .asked_by("Other", &[])
            .await
            .allow(BOTH, &SHARED, &[], &[])
            .await
            .text("access_token"),
    ];
    let has_titles = async |token: &str| service.fields(token).await.contains(&"title".into());
    assert!(has_titles(&tokens[0]).await && has_titles(&tokens[1]).await);
    assert_eq!(world.introspect(&tokens[0]).await["scope"], BOTH);

    let saved = alice.rule(&[NO_TITLES, ("never_scope", "calendar:write")]).await;
    alice.follow(saved.header("location")).await.shows("narrowed or ended 2 grants");
    eventually(async || {
        service.get("/events", &tokens[0]).await.header("hallpass-withheld").contains("titles")
    })
    .await;
    alice.rule(&[]).await;
    let late = world.guard().await;
    for token in &tokens {
        assert_eq!(service.fields(token).await, late.fields(token).await);
        assert!(
            !has_titles(token).await && service.fields(token).await.contains(&"location".into())
        );
        assert_eq!(service.get("/events?q=a", token).await.status, 403);
        let write =
            client().post(format!("{}/events", service.url)).bearer_auth(token).json(&json!({}));
        send(write).await.refused(403, "insufficient_scope", "calendar:write");
        assert_eq!(world.introspect(token).await["scope"], "calendar:read");
    }
    for reply in [
        alice.refresh(&renewed.text("refresh_token"), &[("scope", BOTH)]).await,
        alice.token(&handing).await,
    ] {
        assert_eq!(
            reply.json()["authorization_details"],
            json!([{ "type": "calendar", "actions": ["read"], "datatypes": ["places", "times"] }])
        );
    }
    assert!(has_titles(&bobs.text("access_token")).await);
}

#[tokio::test]
async fn a_rule_holds_at_consent_whatever_the_form_says() {
    let World { alice, .. } = &World::new().await;
    let opened_before = alice.asked(&[("scope", BOTH)]).await;
    alice.rule(&[NO_TITLES, ("never_scope", "calendar:write"), ("longest", "day")]).await;
    let page = alice.asked(&[("scope", BOTH)]).await;
    page.shows("Your rules leave out: Add events · Titles and notes");
    assert!(!page.body.contains("calendar:titles") && !page.body.contains("forever"));

    let all = [
        ("allow_scope", "calendar:read"),
        ("allow_scope", "calendar:write"),
        ("allow_detail", "calendar:titles"),
    ];
    send(alice.decision(&opened_before, &[("term", "forever")]))
        .await
        .shows("do not let a grant last that long");
    let tokens = alice
        .exchange(&send(alice.decision(&opened_before, &all)).await.redirected()["code"], &[])
        .await;
    assert_eq!(
        tokens.json()["authorization_details"],
        json!([{ "type": "calendar", "actions": ["read"], "datatypes": ["times"] }])
    );

    let page = alice.asked(&[("scope", "calendar:write")]).await;
    page.shows("Your rules forbid all");
    assert_eq!(send(alice.decision(&page, &all)).await.redirected()["error"], "access_denied");
}

#[tokio::test]
async fn a_rule_outlives_a_manifest_that_drops_its_detail_or_makes_it_required() {
    let world = World::new().await;
    let (alice, stale) = (&world.alice, world.alice.open("/account/rules").await.input("revision"));
    alice.rule(&[NO_TITLES]).await;
    alice.save("/account/rules", &[("revision", &stale)]).await.shows("changed meanwhile");
    world.publish(&CALENDAR.replace("details.titles", "details.words")).await;
    alice.rule(&[("longest", "month")]).await;
    world.publish(&CALENDAR.replace("details.titles]", "details.titles]\nrequired = true")).await;
    alice.asked(&[]).await.shows("Your rules forbid all");
}

#[tokio::test]
async fn the_longest_term_ends_older_grants_at_once_and_shortens_the_rest() {
    let world = World::with("", |settings| {
        settings.token_lifetime = std::time::Duration::from_secs(86_400)
    })
    .await;
    let (alice, (old, old_refresh)) =
        (&world.alice, world.alice.grant(&[("term", "forever")]).await);
    world.advance(2 * 3600);
    let (new, refresh) = alice.grant(&[("term", "forever")]).await;
    let service = world.guard_with(CALENDAR, |builder| builder.clock(world.clock.clone())).await;
    assert_eq!(service.get("/events", &old).await.status, 200);
    alice.rule(&[("longest", "task")]).await;

    eventually(async || service.get("/events", &old).await.status == 401).await;
    alice.refresh(&old_refresh, &[]).await.refused(400, "invalid_grant", "expired");
    assert_eq!(
        (world.introspect(&old).await, service.get("/events", &new).await.status),
        (json!({ "active": false }), 200)
    );
    assert!(alice.refresh(&refresh, &[]).await.json()["expires_in"].as_i64().unwrap() <= 3600);
    alice.rule(&[("never_scope", "calendar:read")]).await;
    eventually(async || service.get("/events", &new).await.body.contains("revoked")).await;
}

#[tokio::test]
async fn a_rule_that_races_consents_leaves_no_grant_wider_than_itself() {
    let world = World::new().await;
    let page = world.alice.asked(&[]).await;
    let consents = (0..40).map(async |index| {
        tokio::time::sleep(std::time::Duration::from_millis(index * 3)).await;
        send(world.alice.decision(&page, &[("allow_detail", "calendar:titles")])).await
    });
    tokio::join!(futures_util::future::join_all(consents), world.alice.rule(&[NO_TITLES]));
    let grants = world.admin().grants("", None, None).await.unwrap();
    assert!(!grants.is_empty() && !json!(grants).to_string().contains("titles"));
}

#[tokio::test]
async fn a_user_narrows_one_grant_by_hand_and_can_never_widen_it() {
    let world = World::new().await;
    world.publish(&CALENDAR.replace("always = [", "id = 'id'\nalways = [")).await;
    let (service, alice) = (
        world
            .guard_with(&CALENDAR.replace("always = [", "id = 'id'\nalways = ["), |builder| builder)
            .await,
        &world.alice,
    );
    let [token, other] =
        [alice.allow(BOTH, &SHARED, &[], &[]).await, alice.allow(BOTH, &SHARED, &[], &[]).await]
            .map(|reply| reply.text("access_token"));
    let narrow = format!("{}/narrow", page_of(&token));
    alice.save(&narrow, &[]).await.shows("nothing would be left");
    let left = [
        ("allow_scope", "calendar:read"),
        ("allow_scope", "holidays:read"),
        ("allow_detail", "calendar:places"),
        ("allow_detail", "calendar:guests"),
        ("ids:calendar", "ev_2"),
        ("term", "task"),
    ];
    alice
        .save(&narrow, &[&left[..], &[("decision", "preview")]].concat())
        .await
        .shows("title withheld");
    assert_eq!(world.introspect(&token).await["scope"], BOTH);
    assert_eq!(alice.save(&narrow, &left).await.status, 303);

    let event = json!({ "id": "ev_2", "start": "2027-03-02T14:00:00Z", "end": "2027-03-02T15:00:00Z", "location": "Video call" });
    eventually(async || service.get("/events", &token).await.json()["items"] == json!([event]))
        .await;
    assert_eq!(
        [&world.introspect(&token).await["scope"], &world.introspect(&other).await["scope"]],
        ["calendar:read", BOTH]
    );
    let page = alice.open(&page_of(&token)).await;
    ["Ends in 1 hour", "You narrowed the access of Planner to Calendar"]
        .into_iter()
        .for_each(|words| page.shows(words));

    alice
        .follow(
            alice
                .save(&narrow, &[&left[..3], &[("allow_record", "calendar:ev_2")]].concat())
                .await
                .header("location"),
        )
        .await
        .shows("already allows no more");

    alice.save("/account", &[]).await;
    for token in [&token, &other] {
        eventually(async || service.get("/events", token).await.status == 401).await;
    }
}

#[tokio::test]
async fn a_stream_that_began_under_a_wider_grant_is_cut() {
    let upstream =
        StandIn::new(|_| chunked(LINES, "{\"id\":1,\"title\":\"T\"}\n", 100, true)).await;
    let front = Proxied::new(CALENDAR, &upstream.url).await;
    let mut stream = front
        .request("GET", "/events/1", &front.token("calendar:read", &SHARED).await)
        .send()
        .await
        .unwrap();
    assert!(stream.chunk().await.unwrap().unwrap().ends_with(b"\"T\"}\n"));
    front.world.alice.rule(&[NO_TITLES]).await;
    let rest =
        tokio::time::timeout(std::time::Duration::from_secs(10), stream.text()).await.unwrap();
    assert!(!rest.unwrap_or_default().contains("title"));
}

#[tokio::test]
async fn an_approval_ends_with_its_scope_or_its_grant() {
    for rule in [("never_scope", "payments:send"), ("longest", "task")] {
        let shop = Shop::new().await;
        let alice = &shop.front.world.alice;
        let token =
            alice.allow("orders:write payments:send", &[], &[], &[]).await.text("access_token");
        let link = shop.post("/payments", &token, &book("8")).await.link();
        shop.front.advance(3600).await;
        alice.rule(&[rule]).await;
        alice.follow(&link).await.shows("Blocked");
        assert!(!alice.open("/account").await.body.contains("Waiting for you"));
    }
}

#[tokio::test]
async fn days_that_cannot_narrow_a_period_are_refused_with_the_cause() {
    let world = World::new().await;
    world.publish(&CALENDAR.replace("always = [", "time = 'start'\nalways = [")).await;
    let days =
        |from, to| [("allow_scope", "calendar:read"), ("from:calendar", from), ("to:calendar", to)];
    let narrow = page_of(&world.alice.grant(&days("2027-03-02", "2027-03-04")).await.0) + "/narrow";
    for (from, to, cause) in [
        ("2027-04-01", "2027-04-09", "lie outside the period"),
        ("2027-03-04", "2027-03-02", "ends before it starts"),
        ("0027-03-02", "", "year, month and day"),
    ] {
        world.alice.save(&narrow, &days(from, to)).await.shows(cause);
    }
}
