//! The token endpoint, beside oidc-provider's.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

use hallpass::protocol::{Clock, names, random_id};

use crate::load::Load;
use crate::row::Row;
use crate::stage::{GRANTS, PEERS, SIGNED, Stage};
use crate::support::*;

pub async fn client_credentials(stage: &Stage) -> Row {
    let (peer, basic) = start_peer(stage, &[]);
    let rate =
        |issuer: &str| Load::run(&format!("{issuer}/token"), "credentials", &basic, &[]).rate();
    Row::measure("oidc-provider", "/s", async || {
        [rate(&stage.install.issuer), rate(&peer.first_line)]
    })
    .await
}

pub async fn refresh(stage: &Stage) -> Row {
    let (peer, basic) = start_peer(stage, &[]);
    let rate = |issuer: &str, tokens: Vec<_>| {
        Load::run(&format!("{issuer}/token"), "refresh", &basic, &tokens).rate()
    };
    let both = async || {
        let ours = rate(&stage.install.issuer, stage.new_tokens("refresh_token").await);
        [ours, rate(&peer.first_line, mint(&peer, "RefreshToken").await)]
    };
    Row::measure("oidc-provider", "/s", both).await
}

pub async fn with_keys(stage: &Stage) -> Row {
    let (key, holder) = (Key::p256(), Key::p256());
    let jwks = json!({ "keys": [key.public] }).to_string();
    stage.install.write("jwks.json", &jwks);
    let id =
        stage.install.json(&["agent", "add", "Keyed", "--jwks", "jwks.json"])["client_id"].take();
    let (peer, _) = start_peer(stage, &[id.as_str().unwrap(), &jwks]);
    let rate = |issuer: &str, count| {
        let url = format!("{issuer}/token");
        let line = |_| {
            let claims = json!({ "iss": id, "sub": id, "aud": issuer, "jti": random_id(""), "exp": Clock::default().seconds() + 60 });
            let form = encode(&[
                ("grant_type", "client_credentials"),
                ("scope", "holidays:read"),
                ("client_assertion_type", names::JWT_ASSERTION),
                ("client_assertion", &key.jwt(&json!({ "alg": "ES256" }), &claims)),
            ]);
            format!("{} {form}", holder.proof("POST", &url, ""))
        };
        Load::run(&url, "keyed", "", &Vec::from_iter((0..count).map(line))).rate()
    };
    let both = async || {
        [rate(&stage.install.issuer, SIGNED[0] / 2), rate(&peer.first_line, SIGNED[1] / 2)]
    };
    Row::measure("oidc-provider", "/s", both).await
}

pub async fn introspection(stage: &Stage) -> Row {
    let (peer, basic) = start_peer(stage, &[]);
    let rate = |url: String, tokens: &[_]| Load::run(&url, "introspect", &basic, tokens).rate();
    let (ours, theirs) = (stage.new_tokens("access_token").await, mint(&peer, "AccessToken").await);
    let both = async || {
        [
            rate(format!("{}/introspect", stage.install.issuer), &ours),
            rate(format!("{}/token/introspection", peer.first_line), &theirs),
        ]
    };
    Row::measure("oidc-provider", "/s", both).await
}

async fn mint(peer: &Running, kind: &str) -> Vec<String> {
    let minted =
        send(client().post(format!("{}/mint?kind={kind}&count={GRANTS}", peer.first_line))).await;
    serde_json::from_value(minted.json()).unwrap()
}

/// The peer, whose first line is its issuer, and the `Authorization` header that both servers take.
fn start_peer(stage: &Stage, keyed_client: &[&str]) -> (Running, String) {
    let (id, secret, port) = (&stage.alice.agent, &stage.secret, free_port().to_string());
    let mut node = Command::new("node");
    node.current_dir(PEERS).env("NODE_ENV", "production").args([
        "provider.js",
        &port,
        id,
        secret,
        &stage.service,
    ]);
    (
        Running::start(node.args(keyed_client)),
        format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}"))),
    )
}
