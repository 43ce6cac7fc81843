//! The one client for URLs that strangers supply.

use std::collections::HashMap;
use std::error::Error as _;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, SystemTime};

use headers::{Age, CacheControl, Date, Expires, HeaderMapExt};
use http::header::{ACCEPT, EXPIRES};
use http::{HeaderMap, StatusCode};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Client, RequestBuilder};
use tokio::sync::{Mutex, Semaphore};
use url::{Host, Url};

use super::{Error, builder, is_public, read};

const MAX_BYTES: usize = 64 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_AT_ONCE: usize = 64;
/// How long a document is kept if its headers do not say, and the longest that it is.
const USUAL_LIFE: Duration = Duration::from_secs(5 * 60);
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// Where URLs that strangers supply may lead.
#[derive(Clone, Debug, Default)]
pub struct FetchPolicy {
    /// Whether they may lead to private addresses, for agents that are hosted inside a network.
    pub allow_private: bool,
    /// Certificate authorities to trust besides the system's.
    pub authorities: Vec<Certificate>,
}

/// Why a document cannot be had. It tells a stranger nothing of the network, or of the answer.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum FetchError {
    /// Trying again would not help.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(&'static str),
}

pub(crate) struct Fetcher {
    policy: FetchPolicy,
    /// Loading the system's certificates would slow every start.
    client: OnceLock<Option<Client>>,
    turns: Semaphore,
    /// The URLs that are being posted to.
    posting: parking_lot::Mutex<HashMap<Url, Weak<Mutex<()>>>>,
}

/// Gives the client only addresses that pass, so that the one checked is the one connected to.
struct PublicOnly;

#[derive(Debug, thiserror::Error)]
#[error("its host has no public address")]
struct NotPublic;

impl Fetcher {
    pub fn new(policy: FetchPolicy) -> Self {
        Self {
            policy,
            client: OnceLock::new(),
            turns: Semaphore::new(MAX_AT_ONCE),
            posting: Default::default(),
        }
    }

    /// The body at `url`, and how long it may be kept.
    ///
    /// Only so many strangers are served at once, and they cannot keep known agents waiting.
    pub async fn get(
        &self,
        url: &str,
        is_stranger: bool,
    ) -> Result<(Vec<u8>, Duration), FetchError> {
        let (client, url) = self.aim(url)?;
        let busy = |_| FetchError::Unavailable("too many documents are being fetched");
        let _turn = is_stranger.then(|| self.turns.try_acquire()).transpose().map_err(busy)?;
        let response =
            client.get(url).header(ACCEPT, "application/json").send().await.map_err(unreachable)?;
        match response.status() {
            StatusCode::OK => {}
            status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                return Err(FetchError::Unavailable("its host is failing or busy"));
            }
            status => {
                return Err(refused(&format_args!(
                    "its host answered {status}, and only 200 counts"
                )));
            }
        }
        let life = life(response.headers());
        match read(response, MAX_BYTES).await {
            Ok(body) => Ok((body, life)),
            Err(Error::Unreachable(error)) => Err(unreachable(error)),
            Err(_) => Err(refused(&"it is larger than 64 KiB")),
        }
    }

    /// Posts what `fill` makes of a request to `url`, and gives only the status of the answer.
    /// Posts to one URL take turns.
    pub async fn post(
        &self,
        url: &str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<StatusCode, FetchError> {
        let (client, url) = self.aim(url)?;
        let line = {
            let mut posting = self.posting.lock();
            posting.retain(|_, line| line.strong_count() > 0);
            let line = posting.get(&url).and_then(Weak::upgrade).unwrap_or_default();
            posting.insert(url.clone(), Arc::downgrade(&line));
            line
        };
        let busy = |_| FetchError::Unavailable("its host is slow to take earlier posts");
        let _turn = tokio::time::timeout(TIME_LIMIT, line.lock()).await.map_err(busy)?;
        Ok(fill(client.post(url)).send().await.map_err(unreachable)?.status())
    }

    /// The client and `url`, unless the URL alone shows that it may not be reached.
    pub fn aim(&self, url: &str) -> Result<(&Client, Url), FetchError> {
        let url = Url::parse(url).ok().filter(|url| {
            url.scheme() == "https" && url.username().is_empty() && url.password().is_none()
        });
        let url = url.ok_or_else(|| refused(&"it is not an https URL with no user name"))?;
        let literal: Option<IpAddr> = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        if !self.policy.allow_private && literal.is_some_and(|address| !is_public(address)) {
            return Err(refused(&NotPublic));
        }
        let client = self
            .client
            .get_or_init(|| self.client())
            .as_ref()
            .ok_or(FetchError::Unavailable("TLS cannot be set up"))?;

        Ok((client, url))
    }

    fn client(&self) -> Option<Client> {
        // A proxy would resolve the name itself, unchecked.
        let mut client =
            builder().no_proxy().https_only(true).timeout(TIME_LIMIT).pool_max_idle_per_host(0);
        if !self.policy.allow_private {
            client = client.dns_resolver(Arc::new(PublicOnly));
        }
        let client = client.tls_certs_merge(self.policy.authorities.clone()).build();
        client.inspect_err(|error| tracing::error!(?error, "cannot set up TLS for fetching")).ok()
    }
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            // A name that does not exist looks like a private one.
            let found = tokio::net::lookup_host((name.as_str(), 0)).await;
            let public: Vec<_> =
                found.into_iter().flatten().filter(|address| is_public(address.ip())).collect();
            if public.is_empty() {
                Err(NotPublic.into())
            } else {
                Ok(Box::new(public.into_iter()) as Addrs)
            }
        })
    }
}

fn refused(why: &dyn ToString) -> FetchError {
    FetchError::Refused(why.to_string())
}

fn unreachable(error: reqwest::Error) -> FetchError {
    let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
    match causes.any(|cause| cause.is::<NotPublic>()) {
        // The resolver may have failed, which passes.
        true => FetchError::Unavailable("its host has no public address"),
        false => FetchError::Unavailable(
            "its host did not answer in full over trusted TLS within 5 seconds",
        ),
    }
}

/// RFC 9111 §4.2
fn life(headers: &HeaderMap) -> Duration {
    let control = headers.typed_get::<CacheControl>().unwrap_or_else(CacheControl::new);
    if control.no_store() || control.no_cache() {
        return Duration::ZERO;
    }
    let until = headers.contains_key(EXPIRES).then(|| {
        let (expires, date) = headers.typed_get::<Expires>().zip(headers.typed_get::<Date>())?;
        SystemTime::from(expires).duration_since(date.into()).ok()
    });
    let life = control.max_age().or(until.map(Option::unwrap_or_default)).unwrap_or(USUAL_LIFE);
    life.saturating_sub(headers.typed_get::<Age>().map_or(Duration::ZERO, Duration::from))
        .min(LONGEST_LIFE)
}
