//! The example manifests, behind the gateway, against stand-ins that answer as those APIs do.

use axum::Json;
use axum::response::IntoResponse;
use hallpass::protocol::Terms;
use http::{Request, StatusCode};

use crate::support::*;

pub const GOOGLE: &str = include_str!("../../examples/manifests/google-calendar.toml");
const GITHUB: &str = include_str!("../../examples/manifests/github-issues.toml");
const STRIPE: &str = include_str!("../../examples/manifests/stripe.toml");
const FORM: &str = "application/x-www-form-urlencoded";

#[tokio::test]
async fn google_calendars_events_and_free_busy() {
    let event = json!({
        "id": "e1", "etag": "\"3\"", "summary": "Interview", "hangoutLink": "https://meet.test/x",
        "start": { "dateTime": "2027-03-02T14:00:00+01:00" }, "end": { "dateTime": "2027-03-02T15:00:00+01:00" },
        "attendees": [{ "email": "hiring@company.example", "displayName": "Hiring" }],
    });
    let whole_day =
        json!({ "id": "e2", "start": { "date": "2027-03-01" }, "end": { "date": "2027-03-02" } });
    let busy = [
        ("2027-03-01T09:00:00Z", "2027-03-01T10:00:00Z"),
        ("2027-03-02T13:00:00Z", "2027-03-02T14:00:00Z"),
    ]
    .map(|(start, end)| json!({ "start": start, "end": end }));
    let (listed, slots) = (json!([whole_day, event]), busy.clone());
    let upstream = StandIn::new(move |request| {
        match (request.method.as_str(), request.uri.path()) {
        ("POST", _) => Json(json!({ "kind": "calendar#freeBusy", "calendars": { "primary": { "busy": slots } } })).into_response(),
        ("PATCH", _) => {
            let error = json!({ "error": { "code": 412, "message": "Interview", "errors": [{ "reason": "conditionNotMet" }] } });
            (StatusCode::PRECONDITION_FAILED, Json(error)).into_response()
        }
        _ => Json(json!({ "summary": "alice@home.example", "nextPageToken": "123", "items": listed })).into_response(),
    }
    });
    let upstream = upstream.await;
    let proxied = Proxied::new(GOOGLE, &upstream.url).await;
    let tomorrow = [
        ("from:events", "2027-03-02"),
        ("to:events", "2027-03-02"),
        ("zone:events", "3600"),
        ("from:busy", "2027-03-02"),
    ];
    let token = proxied
        .world
        .alice
        .allow("events:read busy:read", &["events:companies"], &[], &tomorrow)
        .await
        .text("access_token");

    let seen = json!({ "id": "e1", "start": event["start"], "end": event["end"], "attendees": [{ "email": "****@company.example" }] });
    let page = proxied.get("/calendars/primary/events?orderBy=startTime", &token).await;
    assert_eq!(page.json(), json!({ "nextPageToken": "123", "items": [seen] }));
    proxied.get("/calendars/primary/events?orderBy=updated", &token).await.refused(
        400,
        "invalid_request",
        "has a value",
    );
    let asked = proxied
        .request("POST", "/freeBusy", &token)
        .json(&json!({ "items": [{ "id": "primary" }] }));
    assert_eq!(
        send(asked).await.json(),
        json!({ "calendars": { "primary": { "busy": [busy[1]] } } })
    );

    let token = proxied.token("events:write", &["events:titles"]).await;
    let change = proxied
        .request("PATCH", "/calendars/primary/events/e1", &token)
        .header("if-match", "\"2\"");
    let refused = send(change.json(&json!({ "summary": "Lunch" }))).await;
    assert_eq!(
        (refused.status, refused.json()),
        (412, json!({ "error": { "code": 412, "errors": [{ "reason": "conditionNotMet" }] } }))
    );
    assert_eq!(upstream.last().header("if-match"), "\"2\"");
}

#[tokio::test]
async fn githubs_issues_with_paging() {
    let upstream = StandIn::new(|request| {
        let (here, user) = (
            format!("http://{}{}", request.header("host"), request.uri.path()),
            json!({ "login": "a", "email": "a@home.example", "id": 7 }),
        );
        let number = if request.uri.query() == Some("page=2") { 2 } else { 1 };
        let issue = json!({ "number": number, "created_at": format!("202{number}-01-01T00:00:00Z"), "body": "Text", "user": user, "assignees": [user] });
        let link = format!(
            r#"<{here}?page=2>; rel="next", <{here}?page=9>; rel="last", <http://127.0.0.1:1/internal>; rel="help""#
        );
        let body = if here.contains("search") {
            json!({ "total_count": 9, "incomplete_results": false, "items": [issue] })
        } else {
            json!([issue])
        };
        match request.method.as_str() {
            "GET" => ([("link", &*link), ("x-oauth-scopes", "repo")], Json(body)).into_response(),
            _ => (StatusCode::CREATED, [("location", "/repos/o/r/issues/1")], Json(issue))
                .into_response(),
        }
    });
    let proxied = Proxied::new(GITHUB, &upstream.await.url).await;
    let (list, token) = (
        format!("{}/repos/o/r/issues", proxied.url),
        proxied.token("issues:read issues:write", &[]).await,
    );
    let first = proxied.get("/repos/o/r/issues", &token).await;
    assert_eq!(first.json(), json!([{ "number": 1, "created_at": "2021-01-01T00:00:00Z" }]));
    assert_eq!(
        first.header("link"),
        format!(r#"<{list}?page=2>; rel="next", <{list}?page=9>; rel="last""#)
    );
    assert_eq!(
        (first.header("x-oauth-scopes"), first.header("hallpass-withheld")),
        ("", "text, users:contact")
    );
    let next = first.header("link").split(['<', '>']).nth(1).unwrap();
    assert_eq!(send(client().get(next).bearer_auth(&token)).await.json()[0]["number"], 2);
    let opened =
        send(proxied.request("POST", "/repos/o/r/issues", &token).json(&json!({ "title": "T" })))
            .await;
    assert_eq!((opened.status, opened.header("location")), (201, &*format!("{list}/1")));
    assert_eq!(proxied.get("/repos/o/r/issues/comments", &token).await.status, 403);
    assert_eq!(proxied.get("/search/issues", &token).await.json()["total_count"], 9);

    for (details, user) in [
        (&[][..], json!({ "login": "a" })),
        (&["users:contact"], json!({ "login": "a", "email": "a@home.example" })),
    ] {
        let issue = &proxied
            .get("/repos/o/r/issues", &proxied.token("issues:read users:read", details).await)
            .await
            .json()[0];
        assert_eq!([&issue["user"], &issue["assignees"][0]], [&user; 2]);
    }

    let recent = proxied
        .world
        .alice
        .allow("issues:read", &["issues:text"], &[], &[("from:issues", "2022-01-01")])
        .await
        .text("access_token");
    let found = proxied.get("/search/issues", &recent).await;
    assert_eq!(found.json(), json!({ "incomplete_results": false, "items": [] }));
    assert_eq!(
        found.header("link"),
        format!(r#"<{}/search/issues?page=2>; rel="next""#, proxied.url)
    );
    proxied.get("/search/issues?q=secret", &recent).await.refused(
        403,
        "insufficient_scope",
        "searches all records",
    );
}

#[tokio::test]
async fn stripes_form_bodies_and_mixed_lists() {
    let upstream = StandIn::new(|request| {
        match request.method.as_str() {
        "POST" => r#"{"id":"pi_1","client_secret":"s"}"#.into_response(),
        _ => r#"{"object":"list","has_more":false,"data":[
            {"id":"card_1","name":"A","last4":"4242","routing_number":"x","object":"card"},
            {"id":"ba_1","object":"bank_account","routing_number":"110000123","last4":"6789"},
            {"id":"src_1","object":"source"}, {"id":"two","object":"card","object":"source"}, "text"]}"#
            .into_response(),
    }
    });
    let upstream = upstream.await;
    let proxied = Proxied::new(STRIPE, &upstream.url).await;
    let (card, bank) = (
        json!({ "id": "card_1", "object": "card", "last4": "4242" }),
        json!({ "id": "ba_1", "object": "bank_account", "routing_number": "****0123" }),
    );
    for (scopes, data) in
        [("cards:read", json!([card])), ("cards:read banks:read", json!([card, bank]))]
    {
        let token = proxied.token(scopes, &["banks:routing"]).await;
        let list = proxied
            .get(
                "/v1/customers/cus_1/sources?expand[]=data.customer&expand[]=data.customer",
                &token,
            )
            .await;
        assert_eq!(list.json(), json!({ "object": "list", "has_more": false, "data": data }));
    }

    let unasked =
        [("skip_approval", "payments"), ("currency:payments", "EUR"), ("most:payments", "20")];
    let token =
        proxied.world.alice.allow("payments:create", &[], &[], &unasked).await.text("access_token");
    let pay = async |body: &str| {
        send(
            proxied
                .request("POST", "/v1/payment_intents", &token)
                .header("content-type", FORM)
                .body(body.to_owned()),
        )
        .await
    };
    let paid = pay("amount=1050&currency=eur&payment_method_types[0]=card&metadata[note]=a;confirm=true&shipping[address][city]=K%C3%B6ln").await;
    assert_eq!(paid.body, r#"{"id":"pi_1"}"#);
    assert_eq!(
        upstream.last().body,
        "amount=1050&currency=eur&payment_method_types%5B0%5D=card&metadata%5Bnote%5D=a%3Bconfirm%3Dtrue&shipping%5Baddress%5D%5Bcity%5D=K%C3%B6ln"
    );
    let before = upstream.calls();
    for (more, cause) in [
        ("confirm=true", "'confirm'"),
        ("%61mount=1", "repeated"),
        ("amount[0]=1", "clashes"),
        ("shipping[address][line1]=x", "'line1'"),
        ("metadata[a][b]=1", "an object"),
        ("metadata[a=1", "not of the form"),
        ("customer=%ff", "not UTF-8"),
        (&format!("metadata{}=1", "[a]".repeat(1000)), "32 levels"),
    ] {
        pay(&format!("amount=1&currency=eur&{more}")).await.refused(400, "invalid_request", cause);
    }
    let as_json =
        proxied.request("POST", "/v1/payment_intents", &token).json(&json!({ "amount": 1 }));
    assert_eq!((send(as_json).await.status, upstream.calls()), (415, before));
}

#[tokio::test]
async fn terms_are_read_exactly_in_either_unit_and_a_malformed_one_is_refused() {
    let in_euros = STRIPE
        .replace(r#"currency = "currency""#, r#"currency = { value = "EUR" }"#)
        .replace(r#", unit = "minor""#, "");
    for (manifest, body, expected) in [
        (STRIPE, "amount=1050&currency=usd", Ok("10.50 USD")),
        (STRIPE, "amount=1050&currency=JPY", Ok("1050 JPY")),
        (&in_euros, "amount=0.10", Ok("0.10 EUR")),
        (STRIPE, "amount=10.5&currency=usd", Err("'amount' must be a whole number")),
        (STRIPE, "amount=1&currency=coins", Err("ISO 4217")),
        (&in_euros, "amount=-1", Err("plain digits")),
        (&in_euros, "amount=1e3", Err("plain digits")),
        (&in_euros, "amount[]=1", Err("plain digits")),
        (&in_euros, "", Err("plain digits")),
    ] {
        let bench = Bench::with(manifest, |builder| builder, "{}");
        let token = bench.test.token("alice", &["payments:create"], &[]).unwrap();
        let reply = bench
            .send(Request::post("/v1/payment_intents").header("content-type", FORM), &token, body)
            .await;
        match expected {
            Ok(expected) => {
                let terms =
                    bench.reached.lock().unwrap()[0].extensions.get::<Terms>().cloned().unwrap();
                assert_eq!(format!("{} {}", terms.amount, terms.currency.as_str()), expected);
                assert_eq!(terms.payee.unwrap(), "Example Ltd");
            }
            Err(cause) => reply.refused(400, "invalid_request", cause),
        }
    }
}
