//! The client for agent developers: from a service's URL to calls that renew their own token.
//!
//! ```no_run
//! use hallpass::agent::{Agent, Ask, FileStore};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let agent = Agent::register("https://api.example.com", "My agent").await?;
//! let agent = agent.with_store(FileStore::new("tokens")).with_dpop();
//! let ask = Ask::scopes(["calendar:read"]).details("calendar", ["times"]);
//! let session = agent.sign_in(&ask, |url| println!("Open {url}")).await?;
//! let events = session.get("/events").await?.text().await?;
//! # Ok(()) }
//! ```

mod approval;
mod ask;
mod authorize;
mod device;
mod discover;
mod error;
mod key;
#[cfg(feature = "keyring")]
mod keyring;
mod loopback;
mod peer;
mod renewal;
mod sequence;
mod server;
mod session;
mod sign_in;
mod store;
mod tokens;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

pub use ask::Ask;
pub use authorize::Pending;
pub use device::DeviceCode;
pub use discover::Discovery;
pub use error::Error;
pub use key::PrivateKey;
#[cfg(feature = "keyring")]
pub use keyring::KeyringStore;
pub use sequence::{Leftover, Sequence, Unfinished};
pub use session::Session;
pub use sign_in::Prompt;
pub use store::{FileStore, TokenStore};
pub use tokens::{Secret, Tokens};

use crate::protocol::discovery::CAPABILITIES;
use crate::protocol::{Clock, LOOPBACK_REDIRECT, PublicUrl, names};
use peer::Peer;

/// An agent that knows one service and the server that issues its tokens.
#[derive(Clone)]
pub struct Agent {
    found: Arc<Discovery>,
    client_id: String,
    credential: Option<Credential>,
    dpop: bool,
    store: Option<Arc<dyn TokenStore>>,
    clock: Clock,
    to_service: Peer,
    to_issuer: Peer,
}

#[derive(Clone)]
enum Credential {
    Secret(Secret),
    Key(PrivateKey),
}

impl Agent {
    /// Finds out how to get tokens for the service at or above `url`.
    ///
    /// `client_id` comes from `hallpass agent add`, or is the URL of the agent's metadata document.
    pub async fn discover(url: &str, client_id: impl Into<String>) -> Result<Self, Error> {
        Self::new(Discovery::of(url).await?, client_id)
    }

    /// The same for a public agent on the user's machine that has no `client_id` yet (RFC 7591).
    ///
    /// Hallpass gives the same `name` the same id each time. With another server, keep
    /// [`client_id`](Self::client_id) for [`discover`](Self::discover).
    pub async fn register(url: &str, name: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Registered {
            client_id: String,
        }
        let agent = Self::discover(url, "").await?;
        let server = &agent.found.server;
        let endpoint = agent.endpoint(server.registration_endpoint.as_deref(), "registration")?;
        let device = server.device_authorization_endpoint.as_ref().map(|_| names::DEVICE_CODE);
        let metadata = json!({
            "client_name": name,
            "application_type": "native",
            "redirect_uris": [LOOPBACK_REDIRECT],
            "grant_types": Vec::from_iter(["authorization_code", "refresh_token"].into_iter().chain(device)),
            "token_endpoint_auth_method": "none",
        });
        let Registered { client_id } =
            agent.to_issuer.json(agent.to_issuer.http.post(endpoint).json(&metadata)).await?;
        Ok(Self { client_id, ..agent })
    }

    /// An agent for a service that was found before.
    pub fn new(found: Discovery, client_id: impl Into<String>) -> Result<Self, Error> {
        Ok(Self {
            to_service: Peer::new(&found.service)?,
            to_issuer: Peer::new(&found.issuer)?,
            dpop: found.resource.dpop_bound_access_tokens_required,
            found: Arc::new(found),
            client_id: client_id.into(),
            credential: None,
            store: None,
            clock: Clock::default(),
        })
    }

    /// Makes the agent a confidential one.
    ///
    /// A service can name any server, so the secret is taken only along with the `issuer` that
    /// it is for.
    pub fn with_secret(self, issuer: &str, secret: impl Into<String>) -> Result<Self, Error> {
        self.check_issuer(&issuer.parse()?)?;
        Ok(Self { credential: Some(Credential::Secret(secret.into().into())), ..self })
    }

    /// Proves who the agent is with `key` (`private_key_jwt`). What it signs suits no other server.
    #[must_use]
    pub fn with_key(self, key: PrivateKey) -> Self {
        Self { credential: Some(Credential::Key(key)), ..self }
    }

    /// Binds each sign-in's tokens to a new key, without which they are useless (RFC 9449).
    #[must_use]
    pub fn with_dpop(self) -> Self {
        Self { dpop: true, ..self }
    }

    /// Keeps one user's tokens in `store`, for later runs and for other processes.
    #[must_use]
    pub fn with_store(self, store: impl TokenStore) -> Self {
        Self { store: Some(Arc::new(store)), ..self }
    }

    /// The clock by which tokens are renewed and proofs dated.
    #[must_use]
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// The agent's id at this server.
    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    /// What the service and its server say about themselves.
    pub fn discovery(&self) -> &Discovery {
        &self.found
    }

    /// The service's description of every action: route, scope, details and fields.
    pub async fn capabilities(&self) -> Result<serde_json::Value, Error> {
        self.to_service
            .json(self.to_service.http.get(self.found.service.well_known(CAPABILITIES)))
            .await
    }

    fn check_issuer(&self, issuer: &PublicUrl) -> Result<(), Error> {
        if *issuer != self.found.issuer {
            let why = format!("the service names the issuer {}, not {issuer}", self.found.issuer);
            return Err(Error::Untrusted(why));
        }
        Ok(())
    }
}
