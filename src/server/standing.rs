//! Whether an access token of this server's still works.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::sync::watch;

use super::{App, Error};
use crate::protocol::jose::UnverifiedJwt;
use crate::protocol::{ACCESS_TOKEN_TYPE, CLOCK_SKEW, Claims};

/// The cache holds this many bytes of tokens: about 6,000 ordinary ones.
const CACHED_BYTES: u64 = 4 << 20;
/// A feed that seems quiet may be out of reach, so an answer lasts at most this many seconds.
const TRUSTED_FOR: i64 = 10;

pub(super) struct Standing(Cache<String, Arc<Checked>, ByLength>);

/// A token that was not revoked when `feed` was last read.
struct Checked {
    claims: Arc<Claims>,
    feed: watch::Receiver<i64>,
    at: i64,
}

#[derive(Clone)]
struct ByLength;

impl Weighter<String, Arc<Checked>> for ByLength {
    fn weight(&self, token: &String, _: &Arc<Checked>) -> u64 {
        token.len() as u64
    }
}

impl Default for Standing {
    fn default() -> Self {
        Self(Cache::with_weighter(6000, CACHED_BYTES, ByLength))
    }
}

impl App {
    /// The claims of `token` if this server signed it, however long ago.
    pub(super) fn signed_claims(&self, token: &str) -> Option<Claims> {
        let jwt = UnverifiedJwt::parse(token.as_bytes()).ok()?;
        jwt.verify(ACCESS_TOKEN_TYPE, &self.keys.published).ok()
    }

    /// The claims of `token` as a guard would take them now, if it would (RFC 7662 §4).
    pub(super) async fn live_claims(&self, token: &str) -> Result<Option<Arc<Claims>>, Error> {
        let (now, checked) = (self.clock.seconds(), self.standing.0.get(token));
        let claims = checked.as_ref().map(|checked| checked.claims.clone());
        let claims = claims.or_else(|| self.signed_claims(token).map(Arc::new)).filter(|claims| {
            let registry = self.registry.snapshot();
            (claims.iat - CLOCK_SKEW..claims.exp).contains(&now)
                && claims.iss == self.issuer.as_str()
                && claims.aud.services().iter().all(|url| registry.service(url).is_some())
        });
        let Some(claims) = claims else { return Ok(None) };
        let is_current = |checked: Arc<Checked>| {
            now < checked.at + TRUSTED_FOR && checked.feed.has_changed().is_ok_and(|news| !news)
        };
        if checked.is_some_and(is_current) {
            return Ok(Some(claims));
        }
        let feed = self.store.watch_feed();
        let left = self.store.standing_of(claims).await?.filter(|left| now < left.exp);
        if let Some(claims) = left.clone() {
            self.standing.0.insert(token.to_owned(), Checked { claims, feed, at: now }.into());
        }
        Ok(left)
    }
}
