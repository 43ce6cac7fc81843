//! `hallpass demo`: the server, a guarded calendar and shop, and an agent, on one port.

mod calendar;
mod setup;
mod shop;
mod tour;

use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::Context;
use axum::Router;
use axum::extract::Request;
use axum::routing::any;
use serde_json::json;
use tokio::net::TcpListener;
use tower::ServiceExt;

use super::Output;
use super::config::DEFAULT_PORT;
use super::init::CALENDAR_MANIFEST;
use super::serve::{flush, stop_signal};
use crate::guard::Guard;
use crate::protocol::PublicUrl;
use calendar::Calendar;
use setup::{Demo, USER};
use tour::Tour;

pub(super) async fn run(
    port: Option<u16>,
    dir: Option<PathBuf>,
    output: Output,
) -> anyhow::Result<()> {
    let listener = listen(port).await?;
    let issuer: PublicUrl = format!("http://{}", listener.local_addr()?).parse()?;
    let demo = Demo::open(dir, &issuer).await?;
    let server = &demo.server;

    let calendar = Calendar::sample()?;
    let (mut router, mut guards) =
        (server.router().merge(Tour::router(&demo, calendar.clone())?), Vec::new());
    for (url, manifest, app) in [
        (&demo.service, CALENDAR_MANIFEST, calendar.router()),
        (&demo.shop, shop::MANIFEST, shop::router()),
    ] {
        let guard = Guard::builder(
            issuer.as_str(),
            url.as_str(),
            server.own_secret(url).expose(),
            manifest.parse()?,
        );
        let (guard, path) = (guard.through(server.router()).start().await?, url.path());
        let guarded = Router::new().nest(path, app).layer(guard.clone());
        let to_service = any(async move |mut request: Request| {
            // A request of its own, which the outer router's match is no part of.
            request.extensions_mut().clear();
            guarded.oneshot(request).await
        });
        for route in [
            path.to_owned(),
            format!("{path}/{{*rest}}"),
            format!("/.well-known/{{document}}{path}"),
        ] {
            router = router.route(&route, to_service.clone());
        }
        guards.push(guard);
    }

    let stop = stop_signal()?;
    welcome(&demo, output)?;
    server.serve(listener, router, stop).await;
    flush(&guards).await;
    Ok(())
}

async fn listen(port: Option<u16>) -> anyhow::Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match (bind(port.unwrap_or(DEFAULT_PORT)).await, port) {
        (Err(_), None) => Ok(bind(0).await?),
        (bound, _) => bound.context("cannot listen on that port; choose another with --port"),
    }
}

fn welcome(demo: &Demo, output: Output) -> std::io::Result<()> {
    let (url, config) = (demo.issuer.join("/demo"), demo.config.to_string_lossy());
    let (password, client_id, service) =
        (&demo.login.password, &demo.login.client_id, &demo.service);
    let shop = &demo.shop;
    let text = format!(
        "The Hallpass demo is running. Open this link:\n\n    {url}\n\n\
         Log in as  {USER}\nPassword   {password}\n\n\
         To try your own agent, use the service {service} or {shop}\nand the client_id {client_id}.\n\
         Other commands work with --config {config}\nCtrl-C stops the demo."
    );
    let value = json!({
        "url": url, "issuer": demo.issuer, "service": service, "shop": shop, "user": USER, "password": password,
        "client_id": client_id, "config": config,
    });
    output.say(text, value)
}
