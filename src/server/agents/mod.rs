//! Who an agent is: one that the operator registered, one that its domain proves, or one that
//! registered itself.

mod assertion;
mod description;

use std::sync::Arc;

use url::Url;

use super::error::Failure;
use super::store::{Agent, Json};
use super::{AgentProfile, App, Settings, Voucher};
use crate::outbound::{Documents, FetchError, Fetcher};
use crate::protocol::ErrorCode::{InvalidClient, TemporarilyUnavailable};
use crate::protocol::{AgentKey, Ending, Refusal, excerpt};
pub(super) use description::{AUTH_METHODS, Description};

pub(super) const AGENT_PREFIX: &str = "agt_";
const MAX_ID_BYTES: usize = 512;

/// What the server needs for agents that the operator did not register.
pub(super) struct Strangers {
    /// If set, the only ones that are admitted.
    allowed: Option<Vec<String>>,
    registration: bool,
    descriptions: Documents<AgentProfile>,
    key_sets: Documents<Vec<AgentKey>>,
}

impl Strangers {
    pub fn new(settings: &Settings) -> Self {
        let fetcher = Arc::new(Fetcher::new(settings.outbound.clone()));
        Self {
            allowed: settings.allowed_agents.clone(),
            registration: settings.registration,
            descriptions: Documents::new(fetcher.clone(), settings.clock.clone()),
            key_sets: Documents::new(fetcher, settings.clock.clone()),
        }
    }

    pub fn may_register(&self) -> bool {
        self.registration && self.allowed.is_none()
    }

    pub fn may_be_urls(&self) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| !allowed.is_empty())
    }

    fn admits(&self, id: &str, host: &str) -> bool {
        let names = |entry: &String| entry.trim() == id || entry.trim().eq_ignore_ascii_case(host);
        self.allowed.as_ref().is_none_or(|allowed| allowed.iter().any(names))
    }
}

impl App {
    /// The agent with this id, if it is admitted. One whose id is a URL is as its description says now.
    pub(super) async fn agent(&self, id: &str) -> Result<Arc<Agent>, Failure> {
        let stored = self.registry.agent(&self.store, id).await?;
        if stored.as_ref().is_some_and(|agent| agent.removed_at.is_some()) {
            return Err(InvalidClient
                .because("the agent with this client_id was removed or blocked")
                .ended(Ending::Revoked)
                .into());
        }
        if !id.starts_with("https://") {
            let live = stored
                .filter(|agent| agent.expires_at.is_none_or(|end| self.clock.seconds() < end));
            let agent = live.ok_or_else(|| InvalidClient.because("no agent has this client_id"))?;
            let is_admitted =
                agent.profile.vouched_by == Voucher::Operator || self.strangers.allowed.is_none();
            return if is_admitted { Ok(agent) } else { Err(not_admitted().into()) };
        }
        let host = host_of(id)
            .map_err(|why| InvalidClient.because(format!("a client_id that is a URL {why}")))?;
        // Whatever is served there would speak in this server's name, or a service's.
        let is_ours = self.issuer.origin().strip_prefix("https://") == Some(&host);
        if is_ours
            || self.registry.snapshot().service(id).is_some()
            || !self.strangers.admits(id, &host)
        {
            return Err(not_admitted().into());
        }
        let parse = |json: &[u8]| {
            Description::published(json, id, &host).map_err(|refusal| refusal.description())
        };
        let profile = self.strangers.descriptions.get(id, stored.is_none(), |_| true, parse).await;
        let profile = Json(AgentProfile::clone(
            &*profile.map_err(|error| unfetched("metadata document", &error))?,
        ));
        Ok(Arc::new(Agent {
            id: id.to_owned(),
            profile,
            secret_hash: None,
            // Until its first grant it is kept no longer than this request.
            expires_at: stored.is_none().then(|| self.clock.seconds()),
            removed_at: None,
        }))
    }
}

/// The host of a URL that can be an agent's id (Client ID Metadata Document §3).
pub(super) fn host_of(id: &str) -> Result<String, &'static str> {
    let url = Url::parse(id)
        .ok()
        .filter(|url| url.scheme() == "https")
        .ok_or("must be a valid https one")?;
    let (authority, path) = id.trim_start_matches("https://").split_once('/').unwrap_or_default();
    if id.len() > MAX_ID_BYTES || !id.bytes().all(|byte| byte.is_ascii_graphic()) {
        Err("must be at most 512 ASCII characters")
    } else if url.path() == "/"
        || url.fragment().is_some()
        || authority.contains(['@', '\\', '?'])
        || authority.is_empty()
    {
        Err("must have a path, and no fragment or user name")
    } else if path.split('?').next() != url.path().get(1..) {
        Err("must have no dot segment, and nothing that needs encoding")
    } else {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        Ok(format!("{host}{}", &url[url::Position::AfterHost..url::Position::AfterPort]))
    }
}

fn not_admitted() -> Refusal {
    InvalidClient.because("this server's operator does not admit this agent")
}

/// A client that is told `invalid_client` forgets its tokens, which a passing fault must not cause.
fn unfetched(what: &str, error: &FetchError) -> Refusal {
    let code = if matches!(error, FetchError::Refused(_)) {
        InvalidClient
    } else {
        TemporarilyUnavailable
    };
    code.because(format!("the agent's {what} cannot be used: {}", excerpt(&error.to_string())))
}
