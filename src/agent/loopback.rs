//! Signing in from a program on the user's own machine (RFC 8252 §7.3).

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::RawQuery;
use axum::routing::get;
use http::StatusCode;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use super::{Agent, Ask, Error, Tokens};

const PATIENCE: Duration = Duration::from_secs(10 * 60);

impl Agent {
    pub(super) async fn by_browser(
        &self,
        ask: &Ask,
        open: &(dyn Fn(&str) + Sync),
    ) -> Result<Tokens, Error> {
        let no_port = |error: io::Error| {
            Error::Invalid(format!("cannot open a port to come back to: {error}"))
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(no_port)?;
        let redirect = format!("http://{}/callback", listener.local_addr().map_err(no_port)?);
        let pending = Arc::new(self.authorize(ask, &redirect).await?);
        open(pending.url());

        let (answers, mut answered) = mpsc::channel(1);
        let callback = async move |RawQuery(query): RawQuery| {
            let query = query.unwrap_or_default();
            // Any page can send the browser here, and that must not end the wait.
            if let Err(error) = pending.check(&query) {
                return (StatusCode::BAD_REQUEST, error.to_string());
            }
            // A code that is used twice ends its grant, so only the first visit takes it up.
            let Ok(first) = answers.try_reserve() else {
                return (StatusCode::OK, "You can close this tab.".into());
            };
            let result = pending.redeem(&query).await;
            let page = match &result {
                Err(error) => format!("The agent got no access ({error}). You can close this tab."),
                Ok(_) => "The agent is signed in. You can close this tab.".into(),
            };
            first.send(result);
            (StatusCode::OK, page)
        };
        // The listener closes when this function ends, or is given up.
        let (running, ended) = oneshot::channel::<()>();
        let server = axum::serve(listener, Router::new().route("/callback", get(callback)));
        let serving =
            tokio::spawn(server.with_graceful_shutdown(async { drop(ended.await) }).into_future());

        let answer = tokio::time::timeout(PATIENCE, answered.recv()).await.ok().flatten();
        // A program may exit next, and the browser has yet to get its page.
        drop((running, answered));
        let _ = tokio::time::timeout(Duration::from_millis(250), serving).await;
        answer.ok_or_else(|| Error::Expired("the user did not decide within ten minutes".into()))?
    }
}
