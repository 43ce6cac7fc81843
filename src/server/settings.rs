//! What a server needs to know before it opens.

use std::path::PathBuf;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::{Brand, Error, Handoff, Oidc};
use crate::outbound::FetchPolicy;
use crate::protocol::jose::Algorithm;
use crate::protocol::{Clock, MAX_TOKEN_LIFETIME, PublicUrl};

pub(super) const MIN_MASTER_KEY: usize = 32;

/// The settings of a [`Server`](super::Server).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The server's public URL. Every URL that it hands out starts with this.
    pub issuer: PublicUrl,
    /// Where everything is stored.
    pub database: Database,
    /// What seals the keys in the database.
    pub master_key: MasterKey,
    /// How long an access token lasts: 5 minutes by default, 24 hours at most.
    pub token_lifetime: Duration,
    /// What signs access tokens.
    pub algorithm: Algorithm,
    /// Whether each client address is limited in its rate of requests.
    pub rate_limiting: bool,
    /// Whether agents may register themselves.
    pub registration: bool,
    /// If set, the only agents besides those that the operator registered: hosts, or whole ids.
    pub allowed_agents: Option<Vec<String>>,
    /// Where the URLs that agents supply may lead.
    pub outbound: FetchPolicy,
    /// Where every notice is posted.
    pub webhook: Option<Webhook>,
    /// How users get their notices.
    pub mail: Option<Mail>,
    /// The OpenID Connect providers that users log in with.
    pub oidc: Vec<Oidc>,
    /// The provider's own login page.
    pub handoff: Option<Handoff>,
    /// What the pages are called, and look like.
    pub brand: Brand,
    /// What opens the admin API: at least 32 random characters. With none, it is closed.
    pub admin_token: Option<SecretString>,
    /// The clock by which things expire.
    pub clock: Clock,
}

/// Where a server stores everything.
#[derive(Clone, Debug)]
pub enum Database {
    /// A SQLite file, created if it is missing.
    Sqlite(PathBuf),
    /// A `postgres://` URL.
    Postgres(SecretString),
}

/// Where the master key comes from.
#[derive(Clone, Debug)]
pub enum MasterKey {
    /// The file `master.key` in this folder, created along with a new database.
    Folder(PathBuf),
    /// At least 32 random characters.
    Given(SecretString),
}

/// The operator's endpoint for notices (Standard Webhooks).
#[derive(Clone, Debug)]
pub struct Webhook {
    /// An https URL, or an http one on loopback.
    pub url: String,
    /// `whsec_` and at least 24 random bytes in base64.
    pub secret: SecretString,
}

/// An SMTP server.
#[derive(Clone, Debug)]
pub struct Mail {
    /// `smtps://USER:PASSWORD@HOST`, or `smtp://…`, which off loopback must offer STARTTLS.
    pub url: SecretString,
    /// The sender, such as `Example <notices@example.com>`.
    pub from: String,
}

impl Settings {
    /// The default settings.
    pub fn new(issuer: PublicUrl, database: Database, master_key: MasterKey) -> Self {
        Self {
            issuer,
            database,
            master_key,
            token_lifetime: Duration::from_secs(5 * 60),
            algorithm: Algorithm::default(),
            rate_limiting: true,
            registration: true,
            allowed_agents: None,
            outbound: FetchPolicy::default(),
            webhook: None,
            mail: None,
            oidc: Vec::new(),
            handoff: None,
            brand: Brand::default(),
            admin_token: None,
            clock: Clock::default(),
        }
    }

    /// Refuses settings with which no server can open.
    pub fn check(&self) -> Result<(), Error> {
        let first_segment = self.issuer.path().split('/').nth(1);
        let seconds = self.token_lifetime.as_secs();
        let why = if !(1..=MAX_TOKEN_LIFETIME.unsigned_abs()).contains(&seconds) {
            "the token lifetime must be between 1 second and 24 hours"
        } else if matches!(first_segment, Some("healthz" | "readyz" | ".well-known")) {
            "the path of `issuer` must not start with /healthz, /readyz or /.well-known"
        } else if matches!(&self.master_key, MasterKey::Given(key) if is_short(key)) {
            "`master_key` must be at least 32 random characters"
        } else if self.admin_token.as_ref().is_some_and(is_short) {
            "`admin.token` must be at least 32 random characters"
        } else if let Some(why) =
            self.webhook.as_ref().and_then(Webhook::fault).or_else(|| self.mail.as_ref()?.fault())
        {
            why
        } else {
            return self.brand.check().and_then(|()| super::accounts::providers::check(self));
        };
        Err(Error::Invalid(why.into()))
    }
}

pub(super) fn is_short(secret: &SecretString) -> bool {
    secret.expose_secret().trim().len() < MIN_MASTER_KEY
}
