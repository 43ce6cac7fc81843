//! The gateway, beside nginx, which passes the same calls on with no checks.

use std::process::Command;

use axum::Router;
use axum::body::Bytes;
use axum::routing::{get, post};
use axum::serve::ListenerExt;

use crate::filter::{document, filter};
use crate::load::Load;
use crate::row::Row;
use crate::stage::Stage;
use crate::support::*;

/// The argument with which this program is the upstream.
pub const SERVE: &str = "serve-upstream";
/// What it answers to any order.
pub const ORDERED: &str = r#"{"id":"ord_1"}"#;

pub async fn read() -> Row {
    compare("read", "", "/events", str::to_owned).await
}

pub async fn mcp_call() -> Row {
    compare("mcp", "protocol = 'mcp'", "", |json| {
        format!(r#"{{"jsonrpc":"2.0","id":1,"result":{}}}"#, result(json))
    })
    .await
}

/// The upstream, on wrk's core, and the keys of a `[[services]]` entry that lead to it.
pub fn upstream() -> (Running, String) {
    let mut on_other_core = Command::new("taskset");
    let upstream = Running::start(
        on_other_core.args(["-c", "1"]).arg(std::env::current_exe().unwrap()).arg(SERVE),
    );
    let entry = format!(
        "upstream = 'http://{}'\nusers = 'separate'\nspool = 'spool'\n",
        upstream.first_line
    );
    (upstream, entry)
}

/// `answer` gives the body that carries a document.
async fn compare(mode: &str, setting: &str, path: &str, answer: fn(&str) -> String) -> Row {
    let (upstream, entry) = upstream();
    let (stage, port) = (Stage::new(Some(&(entry + setting))).await, free_port());

    stage.install.write(
        "nginx.conf",
        &include_str!("nginx.conf")
            .replace("UPSTREAM", &upstream.first_line)
            .replace("PORT", &port.to_string()),
    );
    let mut nginx = Command::new("sh");
    nginx
        .current_dir(stage.install.path(""))
        .args(["-c", r#"echo && exec nginx -e stderr -p "$PWD" -c nginx.conf"#]);
    let _nginx = Running::start(&mut nginx);

    let (full, tokens) = (document(1000), stage.new_tokens("access_token").await);
    let filtered = String::from_utf8(filter().apply(full.as_bytes()).unwrap().json).unwrap();
    let both = async || {
        let ours =
            || Load::run(&format!("{}{path}", stage.service), mode, &answer(&filtered), &tokens);
        let theirs =
            || Load::run(&format!("http://127.0.0.1:{port}{path}"), mode, &answer(&full), &tokens);
        [stage.audited_rate(ours).await, theirs().rate()]
    };
    Row::measure("nginx", "/s", both).await
}

fn result(json: &str) -> String {
    format!(
        r#"{{"content":[{{"text":{},"type":"text"}}],"structuredContent":{json}}}"#,
        json!(json)
    )
}

pub async fn serve() {
    #[derive(serde::Deserialize)]
    struct Call {
        id: Value,
    }
    const JSON: [(&str, &str); 1] = [("content-type", "application/json")];
    let (events, result) = (&*document(1000).leak(), &*result(&document(1000)).leak());
    let call = async move |body: Bytes| {
        let Call { id } = serde_json::from_slice(&body).unwrap();
        (JSON, format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#))
    };
    let app = Router::new()
        .route("/events", get((JSON, events)))
        .route("/", post(call))
        .fallback(async |_: Bytes| (JSON, ORDERED));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("{}", listener.local_addr().unwrap());
    axum::serve(
        listener.tap_io(|stream| stream.set_nodelay(true).unwrap()),
        app.into_make_service(),
    )
    .await
    .unwrap();
}
