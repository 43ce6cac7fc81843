//! Limits and approvals over MCP. `tests/interop` has the official clients.

use axum::Json;
use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use hallpass::gateway::Upstream;
use tokio::sync::Notify;

use crate::mcp::{messages, request, response};
use crate::support::*;

#[tokio::test]
async fn a_model_is_told_the_link_or_the_limit_and_a_failed_tool_spends_nothing() {
    let upstream = StandIn::new(|call| {
        let failed = call.json()["params"]["arguments"]["amount"] == "7";
        Json(response(call, &json!({ "content": [], "isError": failed, "structuredContent": { "id": 1, "pin": 2 } }))).into_response()
    })
    .await;
    let front =
        Proxied::at(World::new().await, SHOP, Upstream::new(&upstream.url).unwrap(), |builder| {
            builder.mcp("/")
        })
        .await;
    let alice = &front.world.alice;
    let inputs = [("currency:orders", "EUR"), ("budget:orders", "12")];
    let token =
        alice.allow("orders:write payments:send", &[], &[], &inputs).await.text("access_token");
    let call = async |name: &str, arguments: Value| {
        let call = request("tools/call", json!({ "name": name, "arguments": arguments }));
        messages(&send(front.request("POST", "", &token).json(&call)).await)[0]["result"].take()
    };
    let text = |result: Value| {
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    };

    assert!(text(call("close", json!({})).await).contains("https://shop.test/settings"));
    assert!(text(call("order", book("13")).await).contains("limit_exceeded"));
    let asked = text(call("pay", book("5")).await);
    assert_eq!(upstream.calls(), 0);
    alice.decide(asked.rsplit(' ').next().unwrap(), "approve").await;
    for _ in 0..2 {
        assert_eq!(call("pay", book("5")).await["structuredContent"], json!({ "id": 1 }));
    }
    text(call("order", book("7")).await);
    assert_eq!(
        (&call("order", book("5")).await["structuredContent"], upstream.calls()),
        (&json!({ "id": 1 }), 3)
    );
}

#[tokio::test]
async fn a_streamed_call_is_settled_even_if_the_agent_leaves() {
    static HAS_LEFT: Notify = Notify::const_new();
    let upstream = StandIn::new(|call| {
        let token = call.json()["params"]["_meta"]["progressToken"].take();
        let progress = json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": { "progressToken": token, "progress": 1 } });
        let events = stream::iter([progress, response(call, &json!({ "content": [] }))]).then(async |message| {
            if message["method"].is_null() {
                HAS_LEFT.notified().await;
            }
            Ok::<_, std::io::Error>(format!("data: {message}\n\n"))
        });
        ([("content-type", "text/event-stream")], Body::from_stream(events)).into_response()
    })
    .await;
    let manifest = SHOP.replace("[actions.order]", "[actions.order]\npasses = ['progress']");
    let front = Proxied::at(
        World::new().await,
        &manifest,
        Upstream::new(&upstream.url).unwrap(),
        |builder| builder.mcp("/"),
    )
    .await;
    let token = front.world.alice.limiting(&[]).await;
    let call = request(
        "tools/call",
        json!({ "name": "order", "arguments": book("5"), "_meta": { "progressToken": 1 } }),
    );
    front.request("POST", "", &token).json(&call).send().await.unwrap().chunk().await.unwrap();
    tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    assert_eq!(front.world.admin().unsettled("").await.unwrap().len(), 1);
    HAS_LEFT.notify_one();
    eventually(async || front.world.admin().unsettled("").await.unwrap().is_empty()).await;
}
