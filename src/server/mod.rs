//! The authorization server, as a library.
//!
//! ```no_run
//! use hallpass::server::{Database, MasterKey, Server, Settings};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let settings = Settings::new(
//!     "http://127.0.0.1:8700".parse()?,
//!     Database::Sqlite("hallpass.db".into()),
//!     MasterKey::Folder("keys".into()),
//! );
//! let server = Server::open(settings).await?;
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8700").await?;
//! server.serve(listener, server.router(), std::future::pending()).await;
//! # Ok(()) }
//! ```

mod accounts;
mod admin;
mod agents;
mod audit;
mod brand;
mod erase;
mod error;
mod grants;
mod guards;
mod keys;
mod listen;
mod notices;
mod oauth;
mod operations;
mod pages;
mod params;
mod rate;
mod registry;
mod routes;
mod rules;
mod secret;
mod settings;
mod standing;
mod store;
mod words;

use std::sync::Arc;
use std::time::Duration;

use secrecy::ExposeSecret;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

pub use accounts::providers::{Handoff, Oidc};
pub use admin::{
    Admin, AgentSummary, GrantSummary, NewAgent, OperationSummary, PasswordLink, UserStatus,
    UserSummary,
};
pub use audit::{Explanation, Fault, Grounds, SignedTerms, Step, Verification};
pub use brand::{Brand, Color, Logo};
pub use error::Error;
pub use grants::GrantStatus;
pub use listen::serve;
pub use pages::PAGE_HEADERS;
pub use routes::openapi;
pub use secret::Secret;
pub use settings::{Database, Mail, MasterKey, Settings, Webhook};
pub use store::{AgentKeys, AgentProfile, ServiceSummary, Voucher};

use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::{Clock, PublicUrl, TraceId};

/// How often the server looks for changes that other processes made.
const POLL: Duration = Duration::from_millis(100);
/// What starts a service's secret.
const SERVICE_SECRET: &str = "hps_";
const ROTATED_GRANTS: usize = 8192;
const SWEEP: Duration = Duration::from_secs(60);

/// An open authorization server. Its background work stops when it is dropped.
pub struct Server {
    app: Arc<App>,
    _tasks: JoinSet<()>,
}

/// What every handler shares.
struct App {
    issuer: PublicUrl,
    token_lifetime: i64,
    clock: Clock,
    store: store::Store,
    keys: keys::Keys,
    registry: registry::Registry,
    strangers: agents::Strangers,
    /// Grants as this process last rotated them.
    rotated: quick_cache::sync::Cache<String, store::Grant>,
    standing: standing::Standing,
    passwords: accounts::Passwords,
    providers: Vec<accounts::providers::Provider>,
    brand: Brand,
    admin_token: Option<secret::Hash>,
    rate: Option<rate::Limiter>,
    post: notices::Post,
    /// Changes when a user answers an approval at this node.
    answered: watch::Sender<()>,
    stopping: watch::Sender<bool>,
}

impl Server {
    /// Opens the database, first creating it and its keys if it is new.
    pub async fn open(settings: Settings) -> Result<Self, Error> {
        settings.check()?;
        let connections = store::Connections::open(&settings.database).await?;
        let keys = keys::load(&connections, &settings).await?;
        let mut tasks = JoinSet::new();
        let app = Arc::new(App {
            store: connections.start(keys.chain.clone(), settings.clock.clone(), &mut tasks),
            strangers: agents::Strangers::new(&settings),
            post: notices::Post::new(&settings),
            answered: watch::Sender::new(()),
            providers: accounts::providers::all(&settings),
            brand: settings.brand,
            admin_token: settings
                .admin_token
                .map(|token| secret::Hash::of(token.expose_secret().trim())),
            issuer: settings.issuer,
            token_lifetime: settings.token_lifetime.as_secs().cast_signed(),
            clock: settings.clock,
            keys,
            registry: registry::Registry::default(),
            rotated: quick_cache::sync::Cache::new(ROTATED_GRANTS),
            standing: standing::Standing::default(),
            passwords: accounts::Passwords::default(),
            rate: settings.rate_limiting.then(rate::Limiter::default),
            stopping: watch::Sender::new(false),
        });
        app.catch_up().await?;
        tasks.spawn(app.clone().watch());
        Ok(Self { app, _tasks: tasks })
    }

    /// What an operator can do.
    pub fn admin(&self) -> Admin<'_> {
        Admin::new(&self.app)
    }

    /// A secret for a guard of `service` that runs in this process. It is derived from the server's
    /// keys, so it is the same on every node, and is stored nowhere.
    pub fn own_secret(&self, service: &PublicUrl) -> Secret {
        self.app.own_secret(service)
    }

    /// Every endpoint and page, to pass to [`serve`](Self::serve) alone or merged with others.
    pub fn router(&self) -> axum::Router {
        routes::router(&self.app)
    }

    /// Like [`serve`], but also delivers notices, finishes erasures, and lets waiting guards go when `stop` resolves.
    pub async fn serve(
        &self,
        listener: TcpListener,
        router: axum::Router,
        stop: impl Future<Output = ()>,
    ) {
        let stop = async {
            stop.await;
            self.app.stopping.send_replace(true);
        };
        // A command that only opens the server would take notices on, and exit.
        tokio::select! {
            () = serve(listener, router, stop) => {}
            () = self.app.clone().deliver_notices() => {}
            () = self.app.finish_erasures() => {}
        }
    }
}

impl App {
    /// Takes in what any process has committed.
    async fn catch_up(&self) -> Result<(), Error> {
        let head = self.store.head().await?;
        self.registry.reload(&self.store, head.registry).await
    }

    async fn watch(self: Arc<Self>) {
        let (mut poll, mut failing) = (tokio::time::interval(POLL), false);
        poll.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut swept = tokio::time::Instant::now();
        loop {
            poll.tick().await;
            let mut result = self.catch_up().await;
            if result.is_ok() && swept.elapsed() > SWEEP {
                swept = tokio::time::Instant::now();
                self.rate.iter().for_each(rate::Limiter::forget_idle);
                result = self.store.sweep(self.clock.seconds()).await;
            }
            match &result {
                Err(error) if !failing => tracing::error!(%error, "lost touch with the database"),
                Ok(()) if failing => tracing::info!("the database is back"),
                _ => {}
            }
            failing = result.is_err();
        }
    }

    fn own_secret(&self, service: &PublicUrl) -> Secret {
        Secret::encode(
            SERVICE_SECRET,
            self.keys.derive("guard", service.as_str().as_bytes()).as_ref(),
        )
    }

    async fn is_secret_of(
        &self,
        service: &PublicUrl,
        secret: &secret::Hash,
    ) -> Result<bool, Error> {
        Ok(self.own_secret(service).hash() == *secret
            || self.registry.is_secret(&self.store, service, secret).await?)
    }

    /// The record of a user's change to `what`, in their own account.
    fn account_record<'a>(
        &self,
        user: &'a store::User,
        what: &'a str,
        trace: TraceId,
    ) -> Record<'a> {
        let record = self.record(Event::Account, Outcome::Allowed, trace);
        Record { user: user.id.as_str().into(), action: what.into(), ..record }
    }

    /// An audit record of something that happens now.
    fn record(&self, event: Event, outcome: Outcome, trace: TraceId) -> Record<'static> {
        Record::new(self.clock.now(), event, outcome, trace)
    }
}
