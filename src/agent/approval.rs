//! Waiting for a user to approve one action.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use url::Url;

use super::error::printable;
use super::{Agent, Error};
use crate::protocol::Confirmation;

/// Tells the user where to approve an action.
pub(super) type Show = Arc<dyn Fn(&Confirmation) + Send + Sync>;

/// How long the server is asked to hold each answer.
const HOLD: Duration = Duration::from_secs(25);
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
struct Standing {
    status: String,
}

impl Agent {
    /// `asked`, unless it would send the user or the agent anywhere but to the issuer.
    pub(super) fn vetted(&self, asked: Confirmation) -> Result<Confirmation, Error> {
        let issuer = &self.found.issuer;
        let own = |url: &str| {
            let url = Url::parse(url)
                .ok()
                .map(String::from)
                .filter(|url| url.starts_with(&issuer.join("/")));
            url.ok_or_else(|| {
                Error::Untrusted(format!(
                    "the service asks for an approval that is not at {issuer}"
                ))
            })
        };
        let (confirmation_uri, status_uri) =
            (own(&asked.confirmation_uri)?, own(&asked.status_uri)?);
        Ok(Confirmation {
            confirmation_uri,
            status_uri,
            summary: printable(&asked.summary),
            ..asked
        })
    }

    /// Returns once the call is worth sending again. It outlasts an outage, but not the approval.
    pub(super) async fn await_approval(&self, asked: &Confirmation) -> Result<(), Error> {
        let end = asked.expires_at.parse().map_or(0, jiff::Timestamp::as_second);
        let url = format!("{}?wait={}", asked.status_uri, HOLD.as_secs());
        loop {
            let request = self.to_issuer.http.get(&url).timeout(HOLD * 2);
            match self.to_issuer.json(request).await.map(|Standing { status }| status) {
                Ok(status) if status == "declined" => {
                    return Err(Error::Denied {
                        description: "the user declined this".into(),
                        narrower: Vec::new(),
                    });
                }
                Ok(status) if status == "expired" => break,
                Ok(status) if status != "waiting" => return Ok(()),
                Ok(_) | Err(Error::Unavailable(_) | Error::RateLimited { .. })
                    if self.clock.seconds() < end =>
                {
                    tokio::time::sleep(PAUSE).await;
                }
                Ok(_) => break,
                Err(error) => return Err(error),
            }
        }
        Err(Error::Denied {
            description: "the user did not approve this in time".into(),
            narrower: Vec::new(),
        })
    }
}
