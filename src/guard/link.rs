//! The guard's calls to the server.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::{DeserializeOwned, IgnoredAny};
use tower::ServiceExt;

use super::trust::Trust;
use crate::Manifest;
use crate::outbound::{self, Error};
use crate::protocol::dpop::Proof;
use crate::protocol::feed::{
    AUDIT_PATH, FEED_PATH, FeedPage, HEARTBEAT, MANIFEST_PATH, PROOF_PATH,
};
use crate::protocol::operation::{BEGIN_PATH, Begin, SETTLE_PATH, Settlement, Verdict};
use crate::protocol::{Clock, PublicUrl};

/// Short enough that a revocation made during an outage still arrives within a second of its end.
pub(super) const RETRY: Duration = Duration::from_millis(250);
const MAX_ANSWER_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(super) struct Link {
    pub client: reqwest::Client,
    pub issuer: PublicUrl,
    pub service: PublicUrl,
    pub secret: SecretString,
    /// The only user who may grant the service. Empty if any may, and `None` to leave that as it is.
    pub owner: Option<String>,
    /// The server, if it is in this process.
    pub router: Option<axum::Router>,
}

impl Link {
    pub fn new(issuer: PublicUrl, service: PublicUrl, secret: SecretString) -> Result<Self, Error> {
        Ok(Self {
            client: outbound::client(issuer.as_str())?,
            issuer,
            service,
            secret,
            owner: None,
            router: None,
        })
    }

    /// Catches up if the server is there. The future that it returns keeps up for ever.
    pub async fn follow(
        self,
        manifest: &Manifest,
        trust: Arc<Trust>,
        clock: Clock,
    ) -> Result<impl Future<Output = ()> + use<>, Error> {
        let unpublished = Some(manifest.clone());
        let mut follower = Follower { link: self, trust, clock, unpublished, cursor: 0 };
        let mut outage = Outage::default();
        match follower.catch_up(false).await {
            Err(error) if is_refusal(&error) => return Err(error),
            result => outage.note("follow the authorization server", result.as_ref().err()),
        }
        Ok(async move {
            loop {
                let result = follower.catch_up(!outage.is_on()).await;
                outage.note("follow the authorization server", result.as_ref().err());
                if let Err(error) = result {
                    if is_refusal(&error) {
                        follower.trust.set_current_until(0);
                    }
                    tokio::time::sleep(RETRY).await;
                }
            }
        })
    }

    /// Sends audit records, one on each line and numbered from `first`, until they are stored.
    pub async fn deliver(&self, source: &str, first: u64, lines: bytes::Bytes) {
        let mut outage = Outage::default();
        loop {
            let query = [("source", source), ("first", &first.to_string())];
            let request = self.request(Method::POST, AUDIT_PATH, &query).body(lines.clone());
            let result = self.send::<IgnoredAny>(request).await;
            outage.note("deliver audit records", result.as_ref().err());
            if result.is_ok() {
                return;
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    /// Uses up a proof at the server, and says whether this is its first use.
    pub async fn claim(&self, proof: &Proof) -> Result<bool, Error> {
        let request = self
            .request(Method::POST, PROOF_PATH, &[("id", &proof.once.id.to_string())])
            .timeout(HEARTBEAT);
        match self.send::<IgnoredAny>(request).await {
            Err(Error::Refused { status: StatusCode::CONFLICT, .. }) => Ok(false),
            result => result.map(|_| true),
        }
    }

    pub async fn begin(&self, begin: &Begin) -> Result<Verdict, Error> {
        self.send(self.request(Method::POST, BEGIN_PATH, &[]).json(begin).timeout(HEARTBEAT * 2))
            .await
    }

    pub async fn settle(&self, settlement: &Settlement) -> Result<(), Error> {
        let request =
            self.request(Method::POST, SETTLE_PATH, &[]).json(settlement).timeout(HEARTBEAT * 2);
        self.send::<IgnoredAny>(request).await.map(drop)
    }

    pub async fn publish(&self, manifest: &Manifest) -> Result<(), Error> {
        let query = match self.owner.as_deref() {
            Some("") => &[("users", "separate")][..],
            Some(name) => &[("owner", name)],
            None => &[],
        };
        let request =
            self.request(Method::PUT, MANIFEST_PATH, query).body(manifest.source().to_owned());
        self.send::<IgnoredAny>(request.timeout(HEARTBEAT * 2)).await.map(drop)
    }

    async fn send<T: DeserializeOwned>(
        &self,
        request: reqwest::RequestBuilder,
    ) -> Result<T, Error> {
        let Some(router) = self.router.clone() else {
            return outbound::json(request, MAX_ANSWER_BYTES).await;
        };
        let request: http::Request<reqwest::Body> = request.build()?.try_into()?;
        let url = self.issuer.origin().to_owned() + request.uri().path();
        let Ok(response) = router.oneshot(request).await;
        let (parts, body) = response.into_parts();
        let body = axum::body::to_bytes(body, MAX_ANSWER_BYTES).await;
        let body =
            body.map_err(|error| Error::Unreadable { url: url.clone(), why: error.to_string() })?;
        outbound::parse(url, parts.status, &body)
    }

    fn request(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
    ) -> reqwest::RequestBuilder {
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("service", self.service.as_str())
            .extend_pairs(query)
            .finish();
        let url = format!("{}?{query}", self.issuer.join(path));
        self.client.request(method, url).bearer_auth(self.secret.expose_secret())
    }
}

/// Whether the server was reached, and will say no again.
fn is_refusal(error: &Error) -> bool {
    use StatusCode as S;
    matches!(error, Error::Refused { status: S::BAD_REQUEST | S::UNAUTHORIZED | S::CONFLICT, .. })
}

struct Follower {
    link: Link,
    trust: Arc<Trust>,
    clock: Clock,
    unpublished: Option<Manifest>,
    cursor: i64,
}

impl Follower {
    /// Reads the feed to its end. With `wait`, the server first waits for something to happen.
    async fn catch_up(&mut self, wait: bool) -> Result<(), Error> {
        if let Some(manifest) = &self.unpublished {
            self.link.publish(manifest).await?;
            self.unpublished = None;
        }
        loop {
            let query = [("after", &*self.cursor.to_string()), ("wait", &wait.to_string())];
            let request = self.link.request(Method::GET, FEED_PATH, &query).timeout(HEARTBEAT * 2);
            let page: FeedPage = self.link.send(request).await?;
            let more = page.more;
            self.cursor = page.cursor;
            self.trust.learn(page, self.clock.seconds());
            if !more {
                return Ok(());
            }
        }
    }
}

/// Logs a repeating failure once, and its end.
#[derive(Default)]
pub(super) struct Outage(Option<String>);

impl Outage {
    pub fn note(&mut self, task: &str, error: Option<&impl ToString>) {
        let error = error.map(ToString::to_string);
        match &error {
            _ if error == self.0 => {}
            Some(error) => tracing::warn!("cannot {task}, and will keep trying: {error}"),
            None => tracing::info!("able to {task} again"),
        }
        self.0 = error;
    }

    fn is_on(&self) -> bool {
        self.0.is_some()
    }
}
