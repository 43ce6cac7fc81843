//! Orders through real processes: many at once, and with one killed at each step.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use futures_util::future::join_all;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::support::*;

/// Where an order is held, and whom to tell.
type Trap = Arc<Mutex<Option<(String, oneshot::Sender<()>)>>>;

/// A server and gateways, which reach it and the shop through relays that can hold an order.
struct Deployment {
    install: Install,
    behind: String,
    server: Running,
    address: String,
    upstream: StandIn,
    alice: Person,
    trap: Trap,
}

/// Passes requests on to `target`. One that meets the trap gets no further, or no answer.
async fn relay(address: &str, target: String, trap: Trap) {
    let http = client();
    let app = Router::new().fallback(async move |request: Request| {
        let request = Received::of(request).await;
        let pass = async |side: &str| {
            let step = format!("{side} {}", request.uri.path());
            let sprung = trap.lock().unwrap().take_if(|(at, _)| *at == step);
            sprung.map_or(Ok(()), |(_, tell)| Err(tell.send(())))
        };
        let held = async || {
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
            http::StatusCode::BAD_GATEWAY
        };
        if pass("before").await.is_err() {
            return Err(held().await);
        }
        let onward = http.request(request.method.clone(), format!("{target}{}", request.uri));
        let response =
            onward.headers(request.headers.clone()).body(request.body.clone()).send().await;
        match (response, pass("after").await) {
            (Ok(response), Ok(())) => Ok(http::Response::from(response).map(axum::body::Body::new)),
            (Err(_), _) => Err(http::StatusCode::BAD_GATEWAY),
            _ => Err(held().await),
        }
    });
    tokio::spawn(axum::serve(TcpListener::bind(address).await.unwrap(), app).into_future());
}

impl Deployment {
    async fn new() -> Self {
        let (install, upstream, trap) =
            (Install::new().await, StandIn::new(till).await, Trap::default());
        let [behind, address, shop] = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
        relay(&install.issuer["http://".len()..], format!("http://{behind}"), trap.clone()).await;
        relay(&shop, upstream.url.clone(), trap.clone()).await;
        let (agent, url) = (install.register(), format!("http://{address}"));
        let secret = install.json(&["service", "add", &url])["secret"].take();
        install.write("shop.toml", SHOP);
        let service = format!(
            "url = '{url}', manifest = 'shop.toml', upstream = 'http://{shop}', users = 'separate', secret = {secret}"
        );
        install.write(
            "gateway.toml",
            &format!(
                "issuer = '{}'\nservices = [{{ {service} }}]\nlimits.rate_limiting = false",
                install.issuer
            ),
        );
        let server = serve(&install, &behind);
        let alice = Person::log_in(&install.issuer, &agent, "alice").await;
        Self { install, behind, server, address, upstream, alice, trap }
    }

    async fn guard(&self, at: &str) -> Running {
        let guard = Running::start(
            self.install
                .command(&["gateway", "--config", "gateway.toml"])
                .env("HALLPASS_LISTEN", at),
        );
        eventually(async || send(client().get(format!("http://{at}/readyz"))).await.status == 200)
            .await;
        guard
    }

    fn order(&self, at: &str, token: &str) -> reqwest::RequestBuilder {
        client()
            .post(format!("http://{at}/orders"))
            .header("host", &self.address)
            .bearer_auth(token)
            .json(&book("10.00"))
    }
}

fn serve(install: &Install, at: &str) -> Running {
    Running::start(install.command(&["serve"]).env("HALLPASS_LISTEN", at))
}

#[tokio::test(flavor = "multi_thread")]
async fn two_hundred_orders_at_once_through_two_guards_perform_exactly_fifty() {
    let all = Deployment::new().await;
    let addresses = [all.address.clone(), format!("127.0.0.1:{}", free_port())];
    let _guards = [all.guard(&addresses[0]).await, all.guard(&addresses[1]).await];
    let token = all.alice.limiting(&[("budget:orders", "500.00")]).await;
    let replies =
        join_all(addresses.iter().cycle().take(200).map(|at| send(all.order(at, &token)))).await;
    let (done, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 200);
    refused.iter().for_each(|reply| reply.refused(403, "limit_exceeded", "budget"));
    assert_eq!((done.len(), all.upstream.calls()), (50, 50));
    all.alice.open("/account").await.shows("0.00 EUR of 500.00 EUR left");
}

async fn killing_at_each_step(kills_server: bool) {
    let mut all = Deployment::new().await;
    let mut guard = all.guard(&all.address).await;
    let token = all.alice.limiting(&[("budget:orders", "70")]).await;
    let steps = [
        "before /guard/begin",
        "after /guard/begin",
        "before /guard/audit",
        "before /orders",
        "after /orders",
        "before /guard/settle",
        "after /guard/settle",
    ];
    for (earlier, step) in steps.into_iter().enumerate() {
        let (tell, held) = oneshot::channel();
        *all.trap.lock().unwrap() = Some((step.into(), tell));
        let first =
            tokio::spawn(all.order(&all.address, &token).header("idempotency-key", step).send());
        tokio::time::timeout(std::time::Duration::from_secs(20), held).await.expect(step).unwrap();
        if kills_server {
            all.server.child.kill().and(all.server.child.wait()).unwrap();
            all.server = serve(&all.install, &all.behind);
        } else {
            drop(guard);
            guard = all.guard(&all.address).await;
        }
        drop(first.await);

        // The agent retries, and the operator settles by what the shop says.
        eventually(async || {
            let retry = send(all.order(&all.address, &token).header("idempotency-key", step)).await;
            if retry.json()["error"] == "outcome_unknown" {
                for unsettled in all.install.json(&["operation", "list"]).as_array().unwrap() {
                    let id = unsettled["id"].as_str().unwrap();
                    let was_done = all
                        .upstream
                        .received
                        .lock()
                        .unwrap()
                        .iter()
                        .any(|order| order.header("hallpass-operation") == id);
                    all.install.json(&[
                        "operation",
                        "settle",
                        id,
                        if was_done { "--performed" } else { "--not-performed" },
                    ]);
                }
            }
            assert!(matches!(retry.status, 200 | 409 | 503), "{step}: {retry:?}");
            retry.status != 503
        })
        .await;
        assert_eq!(all.upstream.calls(), earlier + 1, "{step}");
        all.alice
            .open("/account")
            .await
            .shows(&format!("{}.00 EUR this month", 10 * (earlier + 1)));
        let (id, trail) = (
            all.upstream.received.lock().unwrap()[earlier].header("hallpass-operation").to_owned(),
            all.install.run(&["audit", "export"]).stdout,
        );
        assert!(
            String::from_utf8(trail)
                .unwrap()
                .lines()
                .any(|record| record.contains(&id) && record.contains("started")),
            "{step}"
        );
    }
    send(all.order(&all.address, &token)).await.refused(403, "limit_exceeded", "budget");
    assert!(all.install.run(&["audit", "verify"]).status.success());
}

#[tokio::test(flavor = "multi_thread")]
async fn killing_the_guard_at_any_step_performs_an_order_once_and_keeps_its_record() {
    killing_at_each_step(false).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn killing_the_server_at_any_step_performs_an_order_once_and_keeps_its_record() {
    killing_at_each_step(true).await;
}
