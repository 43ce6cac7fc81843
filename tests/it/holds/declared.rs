//! Nothing passes unless declared and granted.

use axum::Router;
use axum::routing::get;
use http::{Request, StatusCode};

use crate::support::*;

const EVENTS: &str =
    r#"{"owner":"SECRET","items":[{"id":1,"start":"9","title":"SECRET","added_later":"SECRET"}]}"#;

#[tokio::test]
async fn an_undeclared_route_or_method_never_reaches_the_service() {
    let bench = Bench::new(EVENTS);
    let token = bench.token(&["titles"]);
    for (method, path) in [
        ("GET", "/admin"),
        ("DELETE", "/events/1"),
        ("HEAD", "/events"),
        ("GET", "/events/"),
        ("GET", "/EVENTS"),
        ("GET", "/events/1/notes"),
        ("OPTIONS", "/events"),
    ] {
        let reply = bench.send(Request::builder().method(method).uri(path), &token, "").await;
        assert_eq!(reply.status, 403, "{method} {path}");
    }
    for path in ["/events/..", "/events/%2e%2E", "/events/..%2Fadmin", "/events/a%5Cb", "//events"]
    {
        bench.get(path, &token).await.refused(400, "invalid_request", "the path holds");
    }
    assert_eq!(bench.calls(), 0);
}

#[tokio::test]
async fn a_parameter_in_a_declared_route_does_not_open_an_undeclared_literal_one() {
    let mut bench = Bench::new("");
    let app = Router::new()
        .route("/events/{id}", get(r#"{"id":1}"#))
        .route("/events/export", get(r#"{"id":"all"}"#));
    bench.app = app.layer(bench.test.guard());
    assert_eq!(bench.get("/events/1", &bench.token(&[])).await.body, r#"{"id":1}"#);
    bench.get("/events/export", &bench.token(&[])).await.refused(403, "access_denied", "no action");
}

#[tokio::test]
async fn an_action_needs_its_scope() {
    let bench = Bench::new(EVENTS);
    let token = bench.test.token("alice", &["calendar:read"], &[]).unwrap();
    let reply = bench.post("/events", &token, "{}").await;
    reply.refused(403, "insufficient_scope", "calendar:write");
    assert!(reply.header("www-authenticate").contains(r#"scope="calendar:read calendar:write""#));
    assert_eq!(bench.calls(), 0);
}

#[tokio::test]
async fn a_parameter_must_be_declared_shared_and_sent_once() {
    let bench = Bench::new(EVENTS);
    let token = bench.token(&[]);
    for query in [
        "include_sensitive=true",
        "sort=salary",
        "from=1&from=2",
        "from=1&%66rom=2",
        "from=1;q=x",
        "from[]=1",
        "_method=DELETE",
    ] {
        assert_eq!(bench.get(&format!("/events?{query}"), &token).await.status, 400, "{query}");
    }
    for query in ["q=dentist", "%71=dentist", "q"] {
        bench.get(&format!("/events?{query}"), &token).await.refused(
            403,
            "insufficient_scope",
            "titles",
        );
    }
    assert_eq!(bench.calls(), 0);
    assert_eq!(bench.get("/events?from=1&q=dentist", &bench.token(&["titles"])).await.status, 200);
}

#[tokio::test]
async fn a_body_field_must_be_accepted_shared_and_sent_once() {
    let bench = Bench::new("{}");
    let token = bench.token(&[]);
    for (body, cause) in [
        (r#"{"start":"9","owner":"mallory"}"#, "'owner'"),
        (r#"{"start":"9","st\u0061rt":"10"}"#, "repeats"),
        (r#"{"start":{"$gt":""}}"#, "an object"),
        (r#"[{"start":"9"}]"#, "a list"),
        (r#"{"start":"9"} {"owner":1}"#, "not valid JSON"),
    ] {
        bench.post("/events", &token, body).await.refused(400, "invalid_request", cause);
    }
    bench.post("/events", &token, r#"{"title":null}"#).await.refused(
        403,
        "insufficient_scope",
        "titles",
    );
    let as_form =
        Request::post("/events").header("content-type", "application/x-www-form-urlencoded");
    assert_eq!(bench.send(as_form, &token, r#"{"start":"&owner=mallory&"}"#).await.status, 415);
    assert_eq!(bench.calls(), 0);
    assert_eq!(bench.post("/events", &token, r#"{"start":"9","end":"10"}"#).await.status, 200);
}

#[tokio::test]
async fn only_granted_fields_leave_and_the_withheld_details_are_named() {
    let bench = Bench::new(EVENTS);
    let reply = bench.get("/events", &bench.token(&["places"])).await;
    assert_eq!(reply.body, r#"{"items":[{"id":1,"start":"9"}]}"#);
    assert_eq!(reply.header("hallpass-withheld"), "titles, guests");
}

#[tokio::test]
async fn undeclared_headers_pass_in_neither_direction() {
    let headers =
        [("etag", "SECRET"), ("set-cookie", "SECRET"), ("x-debug", "SECRET"), ("link", "</next>")];
    let manifest =
        format!("response_headers = [\"Link\"]\nrequest_headers = [\"X-Tenant\"]\n{CALENDAR}");
    let bench = Bench::with(&manifest, |builder| builder, (headers, EVENTS));
    let names = [
        "cookie",
        "range",
        "if-none-match",
        "x-http-method-override",
        "accept-encoding",
        "x-user",
        "x-tenant",
    ];
    let request =
        names.iter().fold(Request::get("/events"), |request, name| request.header(*name, "1"));
    let reply = bench.send(request, &bench.token(&[]), "").await;

    assert!(!format!("{reply:?}").contains("SECRET"));
    assert_eq!(reply.header("link"), "</next>");
    let mut reached: Vec<_> =
        bench.reached.lock().unwrap()[0].headers.keys().map(ToString::to_string).collect();
    reached.sort();
    assert_eq!(reached, ["accept", "x-tenant"]);
}

#[tokio::test]
async fn what_cannot_be_parsed_is_refused() {
    let deep = format!(r#"{{"items":{}"SECRET"{}}}"#, "[".repeat(200), "]".repeat(200));
    for body in [
        "<p>SECRET</p>",
        r#"{"items":[{"id":"SECRET"}"#,
        r#"{"items":[]} SECRET"#,
        r#"["SECRET"]"#,
        r#""SECRET""#,
        &deep,
    ] {
        let bench = Bench::new(body.to_owned());
        let reply = bench.get("/events", &bench.token(&[])).await;
        reply.refused(502, "unfilterable_response", "withheld");
        assert!(!reply.body.contains("SECRET"));
    }
    let bench = Bench::new(([("content-encoding", "gzip")], EVENTS));
    bench.get("/events", &bench.token(&[])).await.refused(
        502,
        "unfilterable_response",
        "compressed",
    );
}

#[tokio::test]
async fn an_error_or_a_redirect_gives_only_its_status_and_listed_fields() {
    let error = r#"{"code":"clash","title":"SECRET","record":{"title":"SECRET"}}"#;
    for status in [StatusCode::CONFLICT, StatusCode::INTERNAL_SERVER_ERROR, StatusCode::FOUND] {
        let bench = Bench::new((status, [("location", "/SECRET")], error));
        let reply = bench.get("/events", &bench.token(&[])).await;
        assert_eq!(reply.status, status.as_u16());
        assert!(!format!("{reply:?}").contains("SECRET"));
    }
    let manifest = format!("errors = [\"code\", \"title\"]\n{CALENDAR}");
    let bench = Bench::with(&manifest, |builder| builder, (StatusCode::CONFLICT, error));
    assert_eq!(bench.get("/events", &bench.token(&[])).await.body, r#"{"code":"clash"}"#);
}

#[tokio::test]
async fn a_public_action_needs_no_token_and_is_filtered_too() {
    let manifest = format!(
        "{CALENDAR}\n[actions.status]\nroute = \"GET /status\"\npublic = true\nkeep = [\"up\"]"
    );
    let bench = Bench::with(&manifest, |builder| builder, r#"{"up":true,"host":"SECRET"}"#);
    assert_eq!(bench.get("/status", "").await.body, r#"{"up":true}"#);
    assert_eq!(bench.get("/events", "").await.status, 401);
}
