//! A read through the whole guard, beside one through a peer that only verifies.

use std::env::var;
use std::process::Command;

use axum::Router;
use axum::routing::get;
use hallpass::guard::Guard;

use crate::filter::{document, filter};
use crate::load::Load;
use crate::row::Row;
use crate::stage::{GRANTS, PEERS, SIGNED, Stage};
use crate::support::*;

/// The argument with which this program is the guarded service.
pub const SERVE: &str = "serve-calendar";

pub async fn read(stage: &Stage) -> Row {
    let sides = Sides::start(stage, Command::new(format!("{PEERS}/target/release/peers")));
    let tokens = stage.new_tokens("access_token").await;
    let both = async || {
        let ours = || Load::run(&sides.urls[0], "read", &sides.bodies[0], &tokens);
        [
            stage.audited_rate(ours).await,
            Load::run(&sides.urls[1], "read", &sides.bodies[1], &tokens).rate(),
        ]
    };
    Row::measure("jwt-authorizer", "/s", both).await
}

pub async fn read_with_proofs(stage: &Stage) -> Row {
    let mut node = Command::new("node");
    node.current_dir(PEERS).env("NODE_ENV", "production").arg("resource.js");
    let (sides, keys) =
        (Sides::start(stage, node), Vec::from_iter((0..GRANTS).map(|_| Key::p256())));
    let tokens = stage.new_bound_tokens("access_token", &keys).await;
    let load = |side: usize| {
        let (url, holders) =
            (&sides.urls[side], keys.iter().zip(&tokens).cycle().take(SIGNED[side]));
        let lines: Vec<_> = holders
            .map(|(key, token)| format!("{} {token}", key.proof("GET", url, token)))
            .collect();
        Load::run(url, "proven", &sides.bodies[side], &lines)
    };
    Row::measure("oauth4webapi", "/s", async || {
        [stage.audited_rate(|| load(0)).await, load(1).rate()]
    })
    .await
}

/// The guarded service and its peer, with what each is called at and answers.
struct Sides {
    _running: [Running; 2],
    urls: [String; 2],
    bodies: [String; 2],
}

impl Sides {
    fn start(stage: &Stage, mut peer: Command) -> Self {
        let (install, full) = (&stage.install, document(1000));
        let filtered = String::from_utf8(filter().apply(full.as_bytes()).unwrap().json).unwrap();
        let secret =
            install.json(&["service", "add", &stage.service, "--new-secret"])["secret"].take();
        let address = format!("127.0.0.1:{}", free_port());
        let settings = [("ISSUER", &*install.issuer), ("SERVICE", &stage.service), ("BODY", &full)];
        let mut ours = Command::new(std::env::current_exe().unwrap());
        ours.arg(SERVE).env("SECRET", secret.as_str().unwrap()).env("SPOOL", install.path("spool"));
        let _running = [&mut ours, peer.env("ADDRESS", &address)]
            .map(|side| Running::start(side.envs(settings)));
        let urls = [format!("{}/events", stage.service), format!("http://{address}/events")];
        Self { _running, urls, bodies: [filtered, full] }
    }
}

pub async fn serve() {
    let [issuer, service, secret, spool, body] =
        ["ISSUER", "SERVICE", "SECRET", "SPOOL", "BODY"].map(|name| var(name).unwrap());
    let listener = tokio::net::TcpListener::bind(&service["http://".len()..]).await.unwrap();
    let guard = Guard::builder(issuer, service, secret, CALENDAR.parse().unwrap())
        .spool(spool)
        .start()
        .await
        .unwrap();
    let answer = ([("content-type", "application/json")], &*body.leak());
    let app = Router::new().route("/events", get(async move || answer)).layer(guard);
    println!("ready");
    axum::serve(listener, app.into_make_service()).await.unwrap();
}
