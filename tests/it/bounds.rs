//! Grants that are limited to a period or to chosen records.

use axum::Json;
use axum::response::IntoResponse;
use http::{Request, StatusCode};

use crate::real_apis::GOOGLE;
use crate::support::*;

const EVENTS: &str = "/calendars/primary/events";
const BOTH: [&str; 2] = ["events:read", "events:write"];

fn tomorrow() -> Value {
    json!({ "from": "2027-03-02T00:00:00+01:00", "until": "2027-03-03T00:00:00+01:00" })
}

fn event(id: &str, start: impl Into<Value>, end: impl Into<Value>) -> Value {
    json!({ "id": id, "start": { "dateTime": start.into() }, "end": { "dateTime": end.into() } })
}

/// A calendar with an event on each of 1 and 2 March, whose ids are their days.
fn calendar(manifest: &str) -> Bench {
    Bench::answering(
        manifest,
        |builder| builder,
        |request| {
            let on = |day: &str| {
                event(day, format!("2027-03-0{day}T09:00:00Z"), format!("2027-03-0{day}T10:00:00Z"))
            };
            match request.uri.path().rsplit('/').next().unwrap() {
            "events" => ([("x-total-count", "2")], Json(json!({ "items": [on("1"), on("2")], "total": 2, "shown": "2 of 2", "cursor": "c2" }))).into_response(),
            day @ ("1" | "2") => ([("etag", "\"v\"")], Json(on(day))).into_response(),
            "file" => "bytes".into_response(),
            _ => (StatusCode::NOT_FOUND, Json(json!({ "error": { "code": 404 } }))).into_response(),
        }
        },
    )
}

#[tokio::test]
async fn a_period_keeps_the_records_that_overlap_it_and_drops_those_it_cannot_read() {
    let items = [
        event("inside", "2027-03-01T23:00:00Z", "2027-03-01T23:00:00Z"),
        event("across", "2027-03-01T20:00:00Z", "2027-03-02T08:00:00Z"),
        event("local", "2027-03-02T23:30:00", Value::Null),
        event("unix", 1_803_996_000, 1_803_999_600_000_u64),
        event("ends as it starts", "2027-03-01T22:00:00Z", "2027-03-01T23:00:00Z"),
        event("starts as it ends", "2027-03-02T23:00:00Z", "2027-03-03T01:00:00Z"),
        event("half readable", "2027-03-02T12:00:00Z", "later"),
        event("timeless", Value::Null, Value::Null),
    ];
    let twice =
        r#"{"id":"twice","start":{"date":"2027-03-02"},"st\u0061rt":{"date":"2030-01-01"}}"#;
    let bench = Bench::with(
        GOOGLE,
        |builder| builder,
        json!({ "items": items }).to_string().replace("]}", &format!(",{twice}]}}")),
    );
    let list = bench.get(EVENTS, &bench.limited(&BOTH, &[], tomorrow())).await.json();
    let ids: Vec<_> = list["items"].as_array().unwrap().iter().map(|item| &item["id"]).collect();
    assert_eq!(ids, ["inside", "across", "local", "unix"]);
}

#[tokio::test]
async fn totals_do_not_give_away_what_was_withheld() {
    let bench = calendar(&GOOGLE.replace(
        r#"keep = ["timeZone"]"#,
        "keep = ['total', 'shown', 'cursor']\nresponse_headers = ['X-Total-Count']",
    ));
    let all = bench.get(EVENTS, &bench.limited(&BOTH, &[], json!({}))).await;
    assert_eq!((&all.json()["total"], all.header("x-total-count")), (&json!(2), "2"));
    for only in [tomorrow(), json!({ "ids": ["2"] })] {
        let some = bench.get(EVENTS, &bench.limited(&BOTH, &[], only)).await;
        assert_eq!(
            (some.json(), some.header("x-total-count")),
            (json!({ "items": [all.json()["items"][1]], "cursor": "c2" }), "")
        );
    }
}

#[tokio::test]
async fn by_id_a_record_out_of_bounds_looks_like_one_that_does_not_exist() {
    let bench = calendar(GOOGLE);
    for (only, status, calls) in [(json!({ "ids": ["2"] }), 403, 1), (tomorrow(), 404, 4)] {
        let token = bench.limited(&BOTH, &[], only);
        assert_eq!(bench.get(&format!("{EVENTS}/2"), &token).await.json()["id"], "2");
        let [outside, missing] = [
            bench.get(&format!("{EVENTS}/1"), &token).await,
            bench.get(&format!("{EVENTS}/9"), &token).await,
        ];
        assert_eq!(
            (outside.status, format!("{outside:?}"), bench.calls()),
            (status, format!("{missing:?}"), calls)
        );
    }
}

#[tokio::test]
async fn a_write_or_a_download_is_refused_unless_its_record_can_be_checked_beforehand() {
    let download = "[actions.file]\nroute = 'GET /calendars/{calendarId}/events/{eventId}/file'\nscope = 'events:read'\nresult = 'unfiltered'";
    let (bench, chosen) = (calendar(&format!("{GOOGLE}{download}")), json!({ "ids": ["2"] }));
    let new = |start, end| {
        json!({ "start": { "dateTime": start }, "end": { "dateTime": end } }).to_string()
    };
    let inside = new("2027-03-02T22:00:00Z", "2027-03-02T23:00:00Z");
    for (only, method, path, body, refusal) in [
        (&chosen, "PATCH", "/2", "{}".to_owned(), None),
        (&chosen, "PATCH", "/1", "{}".into(), Some("not one of them")),
        (&chosen, "POST", "", inside.clone(), Some("does not name one")),
        (&chosen, "GET", "/2/file", String::new(), None),
        (&chosen, "GET", "/1/file", String::new(), Some("not one of them")),
        (&tomorrow(), "POST", "", inside, None),
        (
            &tomorrow(),
            "POST",
            "",
            new("2027-03-02T22:00:00Z", "2027-03-09T23:00:00Z"),
            Some("does not lie within"),
        ),
        (&tomorrow(), "POST", "", "{}".into(), Some("does not lie within")),
        (&tomorrow(), "PATCH", "/2", "{}".into(), Some("cannot be checked beforehand")),
        (&tomorrow(), "GET", "/2/file", String::new(), Some("cannot be checked beforehand")),
    ] {
        let (token, before) =
            (bench.limited(&BOTH, &["titles", "companies", "guests"], only.clone()), bench.calls());
        let request = Request::builder()
            .method(method)
            .uri(format!("{EVENTS}{path}"))
            .header("content-type", "application/json");
        let reply = bench.send(request, &token, body).await;
        match refusal {
            Some(cause) => reply.refused(403, "insufficient_scope", cause),
            None => assert_eq!(reply.status, 200, "{reply:?}"),
        }
        assert_eq!(bench.calls() - before, usize::from(refusal.is_none()));
    }
}

#[tokio::test]
async fn a_manifest_that_drops_the_time_field_opens_nothing() {
    let bench = calendar(&GOOGLE.replace(r#"time = ["start.dateTime""#, r#"# ["start.dateTime""#));
    assert_eq!(
        bench.get(EVENTS, &bench.limited(&BOTH, &[], tomorrow())).await.json()["items"],
        json!([])
    );
}

async fn world() -> World {
    let world = World::new().await;
    world.publish(GOOGLE).await;
    world
}

fn asking(only: &Value) -> String {
    json!([{ "type": "events", "only": only }]).to_string()
}

#[tokio::test]
async fn the_user_sees_what_the_agent_proposes_and_can_only_narrow_it() {
    let (world, mut only) = (world().await, tomorrow());
    only["ids"] = json!(["a", "<b>"]);
    let asked = [("scope", "events:read"), ("authorization_details", &*asking(&only))];
    let page = world.alice.asked(&asked).await.body;
    assert!(
        page.contains("2 Mar 2027 (UTC+1:00)")
            && page.contains("&#60;b&#62;")
            && page.contains("Only the part after the @"),
        "{page}"
    );

    let choices = [
        ("allow_record", "events:a"),
        ("allow_record", "events:z"),
        ("from:events", "2020-01-01"),
        ("ids:events", "z"),
    ];
    let tokens = world.alice.allow("events:read", &[], &asked, &choices).await;
    only["ids"] = json!(["a"]);
    assert_eq!(claims_of(&tokens.text("access_token"))["authorization_details"][0]["only"], only);
    assert!(world.alice.open("/account").await.body.contains("2 Mar 2027 (UTC+1:00) · events a"));

    let refresh = async |only: Value| {
        world
            .alice
            .refresh(&tokens.text("refresh_token"), &[("authorization_details", &asking(&only))])
            .await
    };
    for wider in [json!({}), json!({ "from": "2020-01-01T00:00:00Z", "ids": ["a", "z"] })] {
        assert_eq!(refresh(wider).await.json()["authorization_details"][0]["only"], only);
    }
    refresh(json!({ "ids": ["z"] })).await.refused(
        400,
        "invalid_authorization_details",
        "outside the grant",
    );
}

#[tokio::test]
async fn the_user_can_set_bounds_and_a_mistake_in_them_loses_no_choice() {
    let world = world().await;
    let page = world.alice.asked(&[("scope", "events:read")]).await;
    let tokens = world.alice.allow("events:read", &[], &[], &[("ids:events", " a ,b c,, ")]).await;
    assert_eq!(tokens.json()["authorization_details"][0]["only"], json!({ "ids": ["a", "b c"] }));

    for (from, cause) in
        [("2027-03-05", "ends before it starts"), ("05/03/2027", "year, month and day")]
    {
        let choices =
            [("allow_scope", "events:read"), ("from:events", from), ("to:events", "2027-03-02")];
        let again = send(world.alice.decision(&page, &choices)).await;
        assert!(again.body.contains(cause) && again.input("from:events") == from);
        assert!(
            page.body.contains(r#""events:titles" checked"#)
                && !again.body.contains(r#""events:titles" checked"#)
        );
        assert!(again.body.contains(r#"value="day" checked"#));
    }
}

#[tokio::test]
async fn bounds_that_cannot_be_kept_are_refused() {
    let world = world().await;
    for (details, cause) in [
        (
            json!([{ "type": "busy", "only": { "ids": ["a"] } }]).to_string(),
            "cannot limit it to chosen records",
        ),
        (asking(&json!({ "ids": [] })), "no record is chosen"),
        (asking(&json!({ "ids": ["x".repeat(5000)] })), "4 KiB"),
        (asking(&json!({ "from": "2027-03-02" })), "is not a time"),
        (asking(&json!({ "days": 1 })), "unknown field"),
        (
            json!([{ "type": "events", "only": tomorrow() }, { "type": "events" }]).to_string(),
            "differ",
        ),
    ] {
        let answer = world
            .alice
            .asked(&[("scope", ""), ("authorization_details", &details)])
            .await
            .redirected();
        assert!(answer["error_description"].contains(cause), "{answer:?}");
    }
}

const NESTED: &str = r#"
name = "Nested"
scopes."events:read" = { label = "E", changes = "none" }
scopes."events:write" = { label = "W", changes = "reversible" }
scopes."users:read" = { label = "U", changes = "none" }
resources.users = { always = ["login"] }
[resources.events]
always = ["id"]
time = "start"
id = "id"
id_params = ["id"]
embeds = { "meta.owner" = "users" }
details.day = { label = "D", fields = ["start"], mask = "day" }
details.meta = { label = "M", fields = ["meta..*"], params = ["q"] }
[actions]
edges = { route = "GET /edges", scope = "events:read", records = "edges[*].node", keep = ["edges[*].cursor"] }
one = { route = "GET /one", tool = "one", scope = "events:read", records = "data", response_headers = ["ETag"] }
search = { route = "GET /search/{q}", scope = "events:read" }
guests = { route = "GET /events/{id}/guests", scope = "events:read", records = [{ path = "$", resource = "users" }] }
invite = { route = "POST /events/{id}/guests", scope = "events:write", accepts = ["start"], records = [] }
"#;

#[tokio::test]
async fn what_wraps_a_dropped_record_goes_with_it() {
    let [outside, inside] =
        ["01", "02"].map(|day| json!({ "id": day, "start": format!("2027-03-{day}") }));
    let answer = json!({ "data": outside, "edges": [{ "cursor": "a", "node": outside }, { "cursor": "b", "node": inside }] });
    let bench = Bench::with(NESTED, |builder| builder, ([("etag", "1a")], Json(answer)));
    let token = bench.limited(&BOTH, &["meta"], tomorrow());
    assert_eq!(
        bench.get("/edges", &token).await.json(),
        json!({ "edges": [{ "cursor": "b", "node": { "id": "02" } }] })
    );
    let one = bench.get("/one", &token).await;
    assert_eq!((one.status, one.header("etag")), (404, ""));
    bench.get("/search/secret", &token).await.refused(
        403,
        "insufficient_scope",
        "searches all records",
    );
}

#[tokio::test]
async fn an_action_that_returns_no_record_of_its_resource_is_still_held_to_its_bounds_and_details()
{
    let bench = Bench::with(NESTED, |builder| builder, r#"{"login":"a"}"#);
    let scopes = ["events:read", "events:write", "users:read"];
    let [chosen, period] =
        [json!({ "ids": ["b"] }), tomorrow()].map(|only| bench.limited(&scopes, &[], only));
    for (token, id) in [(&chosen, "a"), (&period, "b")] {
        let path = format!("/events/{id}/guests");
        assert_eq!(
            [bench.get(&path, token).await.status, bench.post(&path, token, "{}").await.status],
            [403; 2]
        );
    }
    bench.post("/events/b/guests", &chosen, r#"{"start":1}"#).await.refused(
        403,
        "insufficient_scope",
        "'day'",
    );
    assert_eq!(
        (bench.calls(), &*bench.get("/events/b/guests", &chosen).await.body),
        (0, r#"{"login":"a"}"#)
    );
}

#[tokio::test]
async fn an_embedded_record_needs_its_scope_even_beneath_a_wildcard() {
    let bench = Bench::with(
        NESTED,
        |builder| builder,
        r#"{"data":{"meta":{"a":1,"owner":{"login":"bob"}}}}"#,
    );
    let token = bench.test.token("alice", &BOTH, &["meta"]).unwrap();
    assert_eq!(bench.get("/one", &token).await.body, r#"{"data":{"meta":{"a":1}}}"#);
}

#[tokio::test]
async fn over_mcp_too_a_record_out_of_bounds_looks_like_one_that_does_not_exist() {
    let mut answers = Vec::new();
    for outcome in [
        r#""error":{"code":-32602}"#,
        r#""result":{"structuredContent":{"data":{"start":"2020-01-01"}}}"#,
    ] {
        let answer = move |request: &Received| {
            format!(r#"{{"jsonrpc":"2.0","id":{},{outcome}}}"#, request.json()["id"])
                .into_response()
        };
        let bench = Bench::answering(NESTED, |builder| builder.mcp("/mcp"), answer);
        answers.push(
            crate::mcp::ask(
                &bench,
                &bench.limited(&BOTH, &[], tomorrow()),
                "tools/call",
                json!({ "name": "one" }),
            )
            .await
            .body,
        );
    }
    assert!(answers[0] == answers[1] && answers[0].contains("no such record"), "{answers:?}");
}

#[tokio::test]
async fn narrowing_a_token_neither_moves_its_period_nor_finds_a_masked_time() {
    let (world, narrower) =
        (world().await, asking(&json!({ "from": "2027-03-03T02:00:00+14:00" })));
    let refreshed = async || {
        let tokens = world
            .alice
            .allow(
                "events:read",
                &["events:day"],
                &[("authorization_details", &asking(&tomorrow()))],
                &[],
            )
            .await;
        world
            .alice
            .refresh(&tokens.text("refresh_token"), &[("authorization_details", &narrower)])
            .await
    };
    assert_eq!(
        refreshed().await.json()["authorization_details"][0]["only"]["from"],
        "2027-03-02T13:00:00+01:00"
    );
    let beneath_a_wildcard = NESTED.replace(r#"["meta..*"],"#, r#"["$..*"], required = true,"#);
    for manifest in [NESTED, &beneath_a_wildcard] {
        world.publish(manifest).await;
        refreshed().await.refused(400, "invalid_authorization_details", "not shared in full");
    }
}
