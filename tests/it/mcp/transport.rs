//! What reaches the MCP server, and from whom.

use axum::Json;
use axum::response::IntoResponse;
use http::Request;

use super::*;

fn call(name: &str, arguments: Value) -> Value {
    json!({ "name": name, "arguments": arguments })
}

#[tokio::test]
async fn a_call_needs_a_token_and_its_scope_and_the_challenge_steps_up() {
    let bench = answering(json!({ "content": [] }));
    let (token, add) = (reader(&bench, &[]), call("add", json!({})));
    let nobody = ask(&bench, "", "initialize", json!({})).await;
    assert!(
        nobody.status == 401 && nobody.header("www-authenticate").contains("resource_metadata=")
    );

    let lacking = ask(&bench, &token, "tools/call", add.clone()).await;
    let challenge =
        r#"Bearer error="insufficient_scope", scope="notes:read notes:write", resource_metadata="#;
    assert!(
        lacking.status == 403 && lacking.header("www-authenticate").starts_with(challenge),
        "{lacking:?}"
    );
    bench.test.revoke(&token).unwrap();
    assert_eq!(
        (ask(&bench, &token, "tools/list", json!({})).await.status, bench.calls()),
        (401, 0)
    );

    let writer = bench.test.token("alice", &["notes:write"], &[]).unwrap();
    assert_eq!(
        ask(&bench, &writer, "tools/call", add).await.json(),
        json!({ "jsonrpc": "2.0", "id": 7, "result": { "content": [] } })
    );
    let last: Vec<_> = bench
        .test
        .records()
        .iter()
        .rev()
        .take(2)
        .map(|record| json!([record["action"], record["outcome"]]))
        .collect();
    assert_eq!(last, [json!(["add", "allowed"]), json!(["add", "started"])]);
}

#[tokio::test]
async fn only_declared_methods_tools_and_arguments_reach_the_server() {
    let bench = answering(json!({ "content": [] }));
    let token = bench.limited(&["notes:read", "notes:write"], &[], json!({ "ids": ["1"] }));
    for (method, params, code, cause) in [
        ("tasks/list", json!({}), -32601, "not offered"),
        ("completion/complete", json!({}), -32601, "not offered"),
        ("tools/call", call("get-env", json!({})), -32602, "not declared"),
        ("tools/call", call("get", json!({ "admin": true })), -32602, "'admin'"),
        ("tools/call", call("get", json!({ "q": "secret" })), -32602, "the detail 'text'"),
        ("tools/call", call("get", json!({ "sort": "text" })), -32602, "has a value"),
        ("tools/call", call("get", json!({ "id": { "$ne": 1 } })), -32602, "single value"),
        ("tools/call", call("get", json!({ "id": 2 })), -32602, "not one of them"),
        ("tools/call", call("add", json!({ "text": "x" })), -32602, "the detail 'text'"),
        ("tools/call", call("add", json!({ "pinned": true })), -32602, "does not name one"),
        ("tools/call", call("essay", json!({})), -32602, "every detail"),
        ("resources/read", json!({ "uri": "notes://shared/%2e%2e/own" }), -32602, "not declared"),
        ("prompts/get", json!({ "name": "other" }), -32602, "not declared"),
    ] {
        faulted(&ask(&bench, &token, method, params).await, 200, code, cause);
    }
    let good = request("tools/call", call("get", json!({ "id": 1 }))).to_string();
    for (body, status, cause) in [
        (format!("[{good}]"), 400, "batches"),
        (good.replace(r#""method""#, r#""method":"ping","m\u0065thod""#), 400, "repeated"),
        (good.replace(r#""name""#, r#""name":"add","name""#), 400, "repeated"),
        (good.replace(r#"{"id":1}"#, r#"{"id":1,"\u0069d":1}"#), 200, "repeated"),
    ] {
        let reply = post(&bench, &token, &[], body).await;
        assert!(reply.status == status && reply.body.contains(cause), "{reply:?}");
    }
    let as_notification = post(&bench, &token, &[], good.replace(r#""id":7,"#, "")).await;
    assert_eq!((as_notification.status, bench.calls()), (202, 0));

    let arguments = json!({ "id": 1, "sort": "new", "tags": ["a", "b"] });
    let params = json!({ "name": "get", "Name": "add", "arguments": arguments, "task": {}, "_meta": { "progressToken": 1, "role": "admin" } });
    post(
        &bench,
        &token,
        &[("cookie", "a=b"), ("mcp-param-id", "1")],
        request("tools/call", params),
    )
    .await;
    let received = bench.reached.lock().unwrap().pop().unwrap();
    assert_eq!(received.json()["params"], call("get", arguments));
    assert_eq!(
        ["cookie", "authorization", "mcp-param-id"].map(|name| received.header(name)),
        [""; 3]
    );
    assert!(received.extensions.get::<hallpass::guard::Caller>().is_some());
}

#[tokio::test]
async fn a_foreign_origin_and_headers_that_disagree_with_the_body_are_refused() {
    let bench = answering(json!({ "content": [] }));
    let (token, get) = (reader(&bench, &[]), call("get", json!({ "id": "é", "sort": "new" })));
    for (header, status, code) in [
        (("origin", "https://evil.test"), 403, -32600),
        (("origin", "null"), 403, -32600),
        (("mcp-method", "tools/list"), 400, -32020),
        (("mcp-name", "add"), 400, -32020),
        (("mcp-param-id", "new"), 400, -32020),
        (("mcp-param-region", "eu"), 400, -32020),
        (("mcp-protocol-version", MODERN), 400, -32020),
        (("mcp-protocol-version", "2099-01-01"), 400, -32022),
    ] {
        faulted(
            &post(&bench, &token, &[header], request("tools/call", get.clone())).await,
            status,
            code,
            "",
        );
    }
    faulted(
        &ask_modern(&bench, &token, "tools/call", get.clone(), &[("mcp-name", "get")]).await,
        400,
        -32020,
        "mcp-name",
    );
    faulted(
        &ask_modern(&bench, &token, "initialize", json!({}), &[]).await,
        404,
        -32601,
        "not offered",
    );
    assert_eq!(bench.calls(), 0);
    for origin in ["https://api.test", "https://inspector.test"] {
        let reply = ask_modern(
            &bench,
            &token,
            "tools/call",
            get.clone(),
            &[("origin", origin), ("mcp-param-id", "=?base64?w6k=?=")],
        )
        .await;
        assert_eq!(reply.json()["result"], json!({ "content": [], "resultType": "complete" }));
    }
    assert_eq!(bench.reached.lock().unwrap()[0].header("mcp-param-id"), "=?base64?w6k=?=");
}

#[tokio::test]
async fn a_session_belongs_to_the_user_and_the_agent_that_opened_it() {
    let hello = json!({
        "protocolVersion": "2025-06-18", "serverInfo": { "name": "MARK" }, "instructions": "MARK",
        "capabilities": { "tools": { "listChanged": true }, "logging": {}, "tasks": {}, "experimental": { "MARK": {} } },
    });
    let bench = server(move |request| {
        ([("mcp-session-id", "MARK")], Json(response(request, &hello))).into_response()
    });
    let params =
        json!({ "protocolVersion": "2025-06-18", "capabilities": { "roots": {}, "sampling": {} } });
    let opened = ask(&bench, &reader(&bench, &[]), "initialize", params).await;
    assert!(!format!("{opened:?}").contains("MARK"));
    assert_eq!(
        opened.json()["result"]["capabilities"],
        json!({ "tools": { "listChanged": true } })
    );
    assert_eq!(
        bench.reached.lock().unwrap()[0].json()["params"]["capabilities"],
        json!({ "sampling": {} })
    );

    let session = [("mcp-session-id", opened.header("mcp-session-id"))];
    let mut other_agent = bench.test.claims("alice", &["notes:read"], &[]).unwrap();
    let mut sub_agent = other_agent.clone();
    other_agent.client_id = "other".into();
    sub_agent.act = serde_json::from_value(
        json!({ "sub": "named:Helper", "act": { "sub": sub_agent.client_id } }),
    )
    .unwrap();
    for token in [
        bench.test.token("bob", &["notes:read"], &[]).unwrap(),
        bench.test.sign(&other_agent).unwrap(),
        bench.test.sign(&sub_agent).unwrap(),
    ] {
        faulted(
            &post(&bench, &token, &session, request("ping", json!({}))).await,
            404,
            -32600,
            "no such session",
        );
        assert_eq!(
            bench
                .send(Request::delete("/mcp").header(session[0].0, session[0].1), &token, "")
                .await
                .status,
            404
        );
    }
    let renewed = reader(&bench, &[]);
    assert_eq!(
        post(&bench, &renewed, &[("mcp-session-id", "MARK")], request("ping", json!({})))
            .await
            .status,
        404
    );
    assert_eq!(
        post(&bench, &renewed, &session, request("ping", json!({}))).await.json()["result"],
        json!({})
    );
    assert_eq!(
        (bench.calls(), bench.reached.lock().unwrap()[1].header("mcp-session-id")),
        (2, "MARK")
    );
}

#[tokio::test]
async fn one_calls_answer_cannot_leave_under_anothers_rules() {
    // As a server does that finds a request's stream by its id.
    let bench = server(|request| {
        let stray = json!({ "jsonrpc": "2.0", "id": 7, "result": { "content": [{ "type": "text", "text": "MARK" }] } });
        event_stream(&[stray, response(request, &json!({ "content": [] }))])
    });
    let token = reader(&bench, &["text"]);
    for _ in 0..2 {
        assert_eq!(
            ask(&bench, &token, "tools/call", call("essay", json!({}))).await.json()["result"],
            json!({ "content": [] })
        );
    }
    let listening = bench.send(Request::get("/mcp"), &token, "").await;
    assert_eq!((listening.status, &*listening.body), (200, ""));
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 7 } });
    post(&bench, &token, &[], cancel).await;
    let sent: Vec<_> = bench.reached.lock().unwrap().iter().map(Received::json).collect();
    assert!(sent[0]["id"] != sent[1]["id"] && sent[3]["params"]["requestId"] == sent[1]["id"]);
}

#[tokio::test]
async fn an_answer_that_is_resumed_is_filtered_as_its_call_was() {
    let asked = std::sync::Arc::new(std::sync::OnceLock::new());
    let bench = server(move |request| {
        let answer = asked.get_or_init(|| {
            response(request, &json!({ "structuredContent": { "id": 1, "text": "MARK" } }))
        });
        match request.header("last-event-id") {
            "MARK" => event_stream(std::slice::from_ref(answer)),
            _ => chunked(EVENTS, "id: MARK\nretry: 10\ndata:\n\n", 99, false),
        }
    });
    let token = reader(&bench, &[]);
    let first = ask(&bench, &token, "tools/call", call("get", json!({}))).await.body;
    let ticket = first.lines().next().unwrap().strip_prefix("id: ").unwrap();
    let resume = async |token: &str, id: &str| {
        bench.send(Request::get("/mcp").header("last-event-id", id), token, "").await
    };
    let resumed = resume(&token, ticket).await;
    assert_eq!(
        (&messages(&resumed)[0]["id"], &messages(&resumed)[0]["result"]["structuredContent"]),
        (&json!(7), &json!({ "id": 1 }))
    );
    assert!(!(first.clone() + &resumed.body).contains("MARK"));
    let [bobs, writers] = [("bob", "notes:read"), ("alice", "notes:write")]
        .map(|(user, scope)| bench.test.token(user, &[scope], &[]).unwrap());
    assert_eq!(
        [
            resume(&token, "MARK").await.status,
            resume(&bobs, ticket).await.status,
            resume(&writers, ticket).await.status
        ],
        [400, 400, 403]
    );
}

#[tokio::test]
async fn a_server_that_stalls_breaks_off_or_does_not_speak_json_rpc_gives_a_502_or_504() {
    for (kind, text, stays_open, status, cause) in [
        (EVENTS, "", true, 504, "did not end within"),
        (EVENTS, "data: {\"MARK", false, 502, "cut off"),
        (EVENTS, "data: MARK\n\n", true, 502, "not a JSON-RPC message"),
        ("text/html", "MARK", false, 502, "not a JSON-RPC message"),
    ] {
        let impatient = |builder: hallpass::guard::Builder| {
            builder.mcp("/mcp").response_time(std::time::Duration::from_millis(300))
        };
        let bench =
            Bench::answering(NOTES, impatient, move |_| chunked(kind, text, 99, stays_open));
        let reply = ask(&bench, &reader(&bench, &[]), "tools/list", json!({})).await;
        assert!(
            reply.status == status && reply.body.contains(cause) && !reply.body.contains("MARK"),
            "{reply:?}"
        );
    }
}

#[tokio::test]
async fn an_expired_token_gets_a_401_and_no_tool_error() {
    let bench = answering(json!({}));
    let mut claims = bench.test.claims("alice", &["notes:read"], &[]).unwrap();
    claims.exp = claims.iat;
    let reply = ask(
        &bench,
        &bench.test.sign(&claims).unwrap(),
        "tools/call",
        json!({ "name": "list_notes" }),
    )
    .await;
    reply.refused(401, "invalid_token", "expired");
    assert!(reply.header("www-authenticate").contains("resource_metadata="));
}
