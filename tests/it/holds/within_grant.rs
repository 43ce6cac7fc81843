//! A token is never more than its grant.

use crate::support::*;

const TITLES: (&str, &str) = ("allow_detail", "calendar:titles");

#[tokio::test]
async fn a_form_cannot_grant_more_than_was_asked() {
    let World { alice, .. } = &World::new().await;
    let page = alice
        .asked(&[("authorization_details", r#"[{"type":"calendar","datatypes":["places"]}]"#)])
        .await;
    let ticks = [
        ("allow_scope", "calendar:read"),
        ("allow_scope", "calendar:write"),
        TITLES,
        ("allow_detail", "calendar:places"),
    ];
    let code = &send(alice.decision(&page, &ticks)).await.redirected()["code"];
    let granted =
        json!([{ "type": "calendar", "actions": ["read"], "datatypes": ["places", "times"] }]);
    assert_eq!(alice.exchange(code, &[]).await.json()["authorization_details"], granted);
}

#[tokio::test]
async fn no_token_request_can_widen_the_grant() {
    let World { alice, .. } = &World::new().await;
    let (code, (_, refresh)) = (alice.code(&[]).await, alice.grant(&[]).await);
    for (name, value, error) in [
        (
            "authorization_details",
            r#"[{"type":"calendar","actions":["write"]}]"#,
            "invalid_authorization_details",
        ),
        (
            "authorization_details",
            r#"[{"type":"calendar","datatypes":["titles"]}]"#,
            "invalid_authorization_details",
        ),
        ("authorization_details", r#"[{"type":"holidays"}]"#, "invalid_authorization_details"),
        ("resource", "https://other.test", "invalid_target"),
    ] {
        alice.exchange(&code, &[(name, value)]).await.refused(400, error, "grant");
        alice.refresh(&refresh, &[(name, value)]).await.refused(400, error, "grant");
    }
    let wider = [("scope", "calendar:read calendar:write")];
    alice.refresh(&refresh, &wider).await.refused(400, "invalid_scope", "calendar:write");
    assert_eq!(alice.exchange(&code, &wider).await.text("scope"), "calendar:read");
}

#[tokio::test]
async fn a_narrower_token_leaves_the_grant_whole() {
    let world = World::new().await;
    let (service, (_, refresh)) = (world.guard().await, world.alice.grant(&[TITLES]).await);
    let narrow = world
        .alice
        .refresh(&refresh, &[("authorization_details", r#"[{"type":"calendar","datatypes":[]}]"#)])
        .await;
    assert_eq!(service.fields(&narrow.text("access_token")).await, ["end", "id", "start"]);
    let whole = world.alice.refresh(&narrow.text("refresh_token"), &[]).await;
    assert_eq!(
        service.fields(&whole.text("access_token")).await,
        ["end", "id", "notes", "start", "title"]
    );
}

#[tokio::test]
async fn a_token_never_outlives_its_grant() {
    let world = World::new().await;
    let (_, refresh) = world.alice.grant(&[("term", "task")]).await;
    world.advance(3600 - 100);
    let last = world.alice.refresh(&refresh, &[]).await;
    assert!((80..=100).contains(&last.json()["expires_in"].as_i64().unwrap()));
    world.advance(100);
    world.alice.refresh(&last.text("refresh_token"), &[]).await.refused(
        400,
        "invalid_grant",
        "expired",
    );
}

#[tokio::test]
async fn removing_the_user_the_agent_or_the_service_stops_issuance() {
    for removed in ["user", "agent", "service"] {
        let world = World::new().await;
        let (alice, admin) = (&world.alice, world.admin());
        let (code, (_, refresh)) = (alice.code(&[]).await, alice.grant(&[]).await);
        let result = match removed {
            "user" => admin.remove_user("alice").await,
            "agent" => admin.remove_agent(&alice.agent).await,
            _ => admin.remove_service(&world.service.parse().unwrap()).await,
        };
        result.unwrap();
        let error = if removed == "agent" { "invalid_client" } else { "invalid_grant" };
        assert_eq!(alice.exchange(&code, &[]).await.json()["error"], error);
        assert_eq!(alice.refresh(&refresh, &[]).await.json()["error"], error);
    }
}

#[tokio::test]
async fn a_new_scope_or_detail_joins_no_existing_grant() {
    let world = World::new().await;
    let (_, refresh) = world.alice.grant(&[]).await;
    let grown = format!(
        "{CALENDAR}\n[scopes.\"calendar:delete\"]\nlabel = \"Delete\"\nchanges = \"irreversible\"\n\
         [resources.calendar.details.pins]\nlabel = \"PINs\"\nfields = [\"booking_pin\"]\nrequired = true"
    );
    let service = world.guard_with(&grown, |builder| builder).await;
    let renewed = world.alice.refresh(&refresh, &[]).await;
    assert_eq!(renewed.text("scope"), "calendar:read");
    assert_eq!(service.fields(&renewed.text("access_token")).await, ["end", "id", "start"]);
}

#[tokio::test]
async fn no_manifest_change_releases_a_withheld_field() {
    let world = World::new().await;
    let (token, _) = world.alice.grant(&[]).await;
    let without = CALENDAR.replace(r#"["title", "notes"]"#, r#"["notes"]"#);
    for changed in [
        without.replace(r#"always = ["id"]"#, r#"always = ["id", "title"]"#),
        without.replace(r#"["start", "end"]"#, r#"["start", "end", "title"]"#),
        without.replace(r#"["time_zone"]"#, r#"["items[*].title"]"#),
        CALENDAR.replace(r#"params = ["q"]"#, "required = true"),
    ] {
        let service = world.guard_with(&changed, |builder| builder).await;
        assert_eq!(service.fields(&token).await, ["end", "id", "start"]);
        let (new, _) = world.alice.grant(&[]).await;
        assert!(service.fields(&new).await.contains(&"title".into()));
    }
}

#[tokio::test]
async fn during_a_rollout_each_guard_enforces_its_own_manifest() {
    let world = World::new().await;
    let old = world.guard().await;
    let new = world
        .guard_with(&CALENDAR.replace(r#"["start", "end"]"#, r#"["start"]"#), |builder| builder)
        .await;
    let (token, _) = world.alice.grant(&[]).await;
    assert_eq!(old.fields(&token).await, ["end", "id", "start"]);
    assert_eq!(new.fields(&token).await, ["id", "start"]);
    let records = world.records("request").await;
    assert_ne!(records[0]["manifest"], records[1]["manifest"]);
}

#[tokio::test]
async fn a_page_from_before_a_manifest_change_grants_nothing() {
    let world = World::new().await;
    let page = world.alice.asked(&[]).await;
    world
        .publish(&CALENDAR.replace(r#"["start", "end"]"#, r#"["start", "end", "booking_pin"]"#))
        .await;
    let reply = send(world.alice.decision(&page, &[])).await;
    assert!(reply.body.contains("Please choose again"));
    assert!(world.admin().grants("", None, None).await.unwrap().is_empty());
}
