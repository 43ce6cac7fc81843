//! What a user sees of what happened, and takes away.

use crate::support::*;

/// A world in which two agents have made calls, on two days of Auckland's and one of UTC's.
async fn busy(second_name: &str) -> (World, Person) {
    let world = World::new().await;
    let noon = 12 * 3600;
    world.advance((noon - 7200 - world.clock.seconds()).rem_euclid(86_400) as u64);
    let alice = Person::log_in(&world.issuer, &world.alice.agent, "alice").await;
    let other = Person { cookie: alice.cookie.clone(), ..world.asked_by(second_name, &[]).await };
    let service = world.guard_with(CALENDAR, |builder| builder.clock(world.clock.clone())).await;
    service.fields(&alice.grant(&[("allow_detail", "calendar:places")]).await.0).await;
    world.advance(3 * 3600);
    eventually(async || service.guard.is_ready()).await;
    let (token, _) = other.grant(&[]).await;
    service.fields(&token).await;
    assert_eq!(service.get("/holidays", &token).await.status, 403);
    alice.save("/account/preferences", &[("change", "zone"), ("zone", " pacific/auckland")]).await;
    (world, alice)
}

#[tokio::test]
async fn activity_is_told_in_sentences_and_filtered_in_the_users_own_days() {
    let (world, alice) = busy("Other").await;
    world.log_in("alice", "a guess").await;
    send(alice.decision(&alice.asked(&[]).await, &[("decision", "deny")])).await;
    let all = alice.open("/account/activity").await;
    for words in [
        "Times are in Pacific/Auckland",
        "Received: When you are busy · Where you will be",
        "Other was stopped at Calendar: List holidays",
        "You have not allowed this",
        "Someone tried to log in as you",
        "You denied Planner access to Calendar",
    ] {
        all.shows(words);
    }
    let today = world.clock.now().in_tz("Pacific/Auckland").unwrap().date();
    let [yesterday, today] = [today.yesterday().unwrap(), today].map(|day| day.to_string());
    let sentences =
        ["Planner read", "Other read", "Other was stopped", "You denied Planner", "Someone tried"];
    for (filter, shown) in [
        (&[("agent", &*alice.agent)][..], [true, false, false, true, false]),
        (&[("outcome", "refused")], [false, false, true, false, true]),
        (&[("outcome", "done"), ("from", &today)], [false, true, false, false, false]),
        (&[("to", &yesterday)], [true, false, false, false, false]),
        (&[("service", &world.service)], [true, true, true, true, false]),
        (&[("service", "https://elsewhere.test")], [false; 5]),
    ] {
        let words = alice.open(&format!("/account/activity?{}", encode(filter))).await.words();
        assert_eq!(sentences.map(|sentence| words.contains(sentence)), shown, "{filter:?}");
    }
    for (query, cause) in [
        ("from=03/02/2027", "year, month and day"),
        ("from=2027-03-02&to=2027-03-01", "before the first"),
        ("outcome=x", "from the list"),
    ] {
        alice.open(&format!("/account/activity.csv?{query}")).await.shows(cause);
    }
    let page = alice.open("/account").await;
    [
        "1 call in 14 days",
        "2 calls in 14 days 1 refused",
        r#"<rect class="done" x="120""#,
        r#"<rect class="refused" x="130""#,
    ]
    .into_iter()
    .for_each(|words| page.shows(words));
}

#[tokio::test]
async fn an_export_is_whole_and_no_cell_of_it_is_a_formula() {
    let (world, alice) = busy("=cmd|' /C calc'!A0;\"@SUM(1), +1 日历").await;
    let service = world.guard_with(CALENDAR, |builder| builder.clock(world.clock.clone())).await;
    let (token, _) = alice.grant(&[]).await;
    for _ in 0..11 {
        futures_util::future::join_all((0..100).map(|_| service.fields(&token))).await;
    }
    let file = alice.open("/account/activity.csv?outcome=done").await;
    assert!(file.header("content-disposition").starts_with("attachment"));
    let rows: Vec<_> =
        csv::Reader::from_reader(file.body.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[1100][1]), (1102, "'=cmd|' /C calc'!A0;'\"@SUM(1),' +1 日历"));
    assert!(rows[0][0].ends_with("+13:00") || rows[0][0].ends_with("+12:00"));
    let is_formula =
        |piece: &str| piece.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
    assert!(!file.body.split([',', ';', '\n']).any(is_formula));

    world.admin().add_user("bob", PASSWORD, None).await.unwrap();
    let bobs =
        Person::log_in(&world.issuer, &alice.agent, "bob").await.open("/account/export.json").await;
    assert!(!bobs.body.contains("alice") && !bobs.body.contains("grt_"));
    let export = alice.open("/account/export.json").await;
    let calls = export.json()["activity"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|line| line["record"]["event"] == "request")
        .count();
    assert_eq!((calls, export.json()["account"]["grants"].as_array().unwrap().len()), (1103, 3));
    assert!(!export.body.contains("argon2"));
}
