//! Setting a guard up.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use http::StatusCode;
use http::request::Parts;
use secrecy::{ExposeSecret, SecretString};
use tokio::task::JoinSet;

use super::body::Limits;
use super::documents::Site;
use super::enforce::Enforcer;
use super::link::Link;
use super::mcp::Endpoint;
use super::pipeline::{Edition, Hook, Pipeline};
use super::seal::Seal;
use super::trail::{Spool, Trail};
use super::trust::Trust;
use super::verify::Verifier;
use super::{Caller, Guard};
use crate::manifest::TermSource;
use crate::protocol::discovery::RESOURCE_METADATA;
use crate::protocol::jose::Jwk;
use crate::protocol::{Clock, PublicUrl, UrlError};
use crate::{Manifest, outbound};

/// The settings of a [`Guard`].
#[must_use]
pub struct Builder {
    issuer: String,
    pub(crate) service: String,
    pub(crate) secret: SecretString,
    manifest: Manifest,
    spool: Option<PathBuf>,
    spool_limit: usize,
    pass_through: bool,
    hook: Option<Hook>,
    mounted_at: Option<String>,
    pub(crate) mcp: Option<String>,
    origins: Vec<String>,
    owner: Option<String>,
    router: Option<axum::Router>,
    pub(crate) key: Option<Jwk>,
    limits: Limits,
    clock: Clock,
}

/// Why a guard cannot start, or take a new manifest.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The issuer or the service's URL is not valid.
    #[error(transparent)]
    Url(#[from] UrlError),
    /// The spool folder cannot be used.
    #[error("cannot spool audit records in {0}: {1}")]
    Spool(PathBuf, std::io::Error),
    /// The guard has not caught up with the server.
    #[error("the guard is not in step with the authorization server")]
    NotReady,
    /// A gateway's manifest leaves the terms of this action to a handler.
    #[error("the action `{0}` has terms = \"handler\", which no upstream of a gateway can state")]
    NoHandler(String),
    /// The server refused the secret or the manifest.
    #[error(transparent)]
    Server(#[from] outbound::Error),
}

/// Refuses a manifest under which a gateway's upstream would spend with nothing checked.
pub(crate) fn check_for_gateway(manifest: &Manifest) -> Result<(), StartError> {
    let unstated =
        manifest.actions().iter().find(|action| matches!(action.terms, Some(TermSource::Handler)));
    unstated.map_or(Ok(()), |action| Err(StartError::NoHandler(action.name.clone())))
}

impl Builder {
    pub(super) fn new(issuer: String, service: String, secret: String, manifest: Manifest) -> Self {
        Self {
            issuer,
            service,
            secret: secret.trim().into(),
            manifest,
            spool: None,
            spool_limit: 256 << 20,
            pass_through: false,
            hook: None,
            mounted_at: None,
            mcp: None,
            origins: Vec::new(),
            owner: None,
            router: None,
            key: None,
            limits: Limits::default(),
            clock: Clock::default(),
        }
    }

    /// Keeps audit records in `folder` until the server has them, so that no response waits for
    /// the server. The folder must outlast the process, and belongs to one guard.
    pub fn spool(self, folder: impl Into<PathBuf>) -> Self {
        Self { spool: Some(folder.into()), ..self }
    }

    /// How many bytes the spool may hold before the guard answers 503. The default is 256 MiB.
    pub fn spool_limit(self, bytes: usize) -> Self {
        Self { spool_limit: bytes, ..self }
    }

    /// Lets calls with no Hallpass token through, untouched, to the app's own login.
    ///
    /// The app must then refuse such calls itself unless they are logged in.
    pub fn pass_through(self) -> Self {
        Self { pass_through: true, ..self }
    }

    /// Runs `hook` before the handler of each permitted call with a token.
    ///
    /// It can add the extension or header from which the app's handlers already read their user.
    /// An error refuses the call with that status.
    pub fn on_verified<F>(self, hook: impl Fn(Caller, Parts) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Parts, StatusCode>> + Send + 'static,
    {
        Self { hook: Some(Box::new(move |caller, parts| hook(caller, parts).boxed())), ..self }
    }

    /// The path at which requests arrive, when a proxy changes it from that of the service's URL.
    pub fn mounted_at(self, path: impl Into<String>) -> Self {
        Self { mounted_at: Some(path.into()), ..self }
    }

    /// Guards the MCP endpoint at `path`, which is relative to the service's URL: `"/"` is that URL.
    pub fn mcp(self, path: impl Into<String>) -> Self {
        Self { mcp: Some(path.into()), ..self }
    }

    /// Lets pages of `origin` call the MCP endpoint. Only the service's own may by default.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Says that the service holds one person's data: only the user `name` may grant it.
    ///
    /// Other users' grants are revoked. It holds until [`separate_users`](Self::separate_users).
    pub fn owner(self, name: impl Into<String>) -> Self {
        Self { owner: Some(name.into()), ..self }
    }

    /// Says that the service keeps its users' data apart, so that any user may grant it.
    pub fn separate_users(self) -> Self {
        self.owner("")
    }

    /// Reaches a server in this process through its `router`, rather than at the issuer's URL.
    pub fn through(self, router: axum::Router) -> Self {
        Self { router: Some(router), ..self }
    }

    /// How long the service may take over a response's body. The default is 30 seconds.
    pub fn response_time(self, time: Duration) -> Self {
        Self { limits: Limits { time, ..self.limits }, ..self }
    }

    /// The largest request body, in bytes. The default is 1 MiB.
    pub fn request_limit(self, bytes: usize) -> Self {
        Self { limits: Limits { request: bytes, ..self.limits }, ..self }
    }

    /// The largest response body, line or event before filtering, in bytes. The default is 32 MiB.
    pub fn response_limit(self, bytes: usize) -> Self {
        Self { limits: Limits { response: bytes, ..self.limits }, ..self }
    }

    /// The clock by which tokens expire.
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Publishes the manifest, catches up with the server, and keeps up from then on.
    ///
    /// A server that refuses is an error. One that cannot be reached is not: the guard keeps
    /// trying, and answers 503 until it has caught up.
    pub async fn start(self) -> Result<Guard, StartError> {
        if self.key.is_some() {
            check_for_gateway(&self.manifest)?;
        }
        let link = Link::new(self.issuer.parse()?, self.service.parse()?, self.secret.clone())?;
        let link = Link { owner: self.owner.clone(), router: self.router.clone(), ..link };
        let (trust, mut tasks) = (Arc::new(Trust::default()), JoinSet::new());
        let trail = match &self.spool {
            Some(folder) => Spool::open(folder)
                .map_err(|error| StartError::Spool(folder.clone(), error))?
                .start(link.clone(), self.spool_limit, &mut tasks),
            None => Trail::acknowledged_by(link.clone(), &mut tasks),
        };
        let follower =
            link.clone().follow(&self.manifest, trust.clone(), self.clock.clone()).await?;
        tasks.spawn(follower);
        Ok(self.assemble(trust, trail, Some(link), tasks)?)
    }

    pub(super) fn assemble(
        self,
        trust: Arc<Trust>,
        trail: Arc<Trail>,
        link: Option<Link>,
        tasks: JoinSet<()>,
    ) -> Result<Guard, UrlError> {
        let (issuer, service): (PublicUrl, PublicUrl) =
            (self.issuer.parse()?, self.service.parse()?);
        let base = self.mounted_at.as_deref().unwrap_or(service.path());
        let site = Site { service: service.clone(), issuer: issuer.clone(), key: self.key };
        let edition = Edition::new(Enforcer::new(self.manifest, base, self.limits), site);
        let origins =
            self.origins.iter().map(|origin| Ok(origin.parse::<PublicUrl>()?.origin().to_owned()));
        let origins =
            origins.chain([Ok(service.origin().to_owned())]).collect::<Result<_, UrlError>>()?;
        let mcp = self.mcp.map(|path| Arc::new(Endpoint::new(&path, origins, &self.secret)));
        Ok(Guard(Arc::new(Pipeline {
            edition: edition.into(),
            seal: Seal::new(self.secret.expose_secret()),
            metadata_url: service.well_known(RESOURCE_METADATA),
            verifier: Verifier::new(issuer, service, trust, self.clock),
            mcp,
            link,
            trail,
            pass_through: self.pass_through,
            hook: self.hook,
            _tasks: tasks,
        })))
    }
}
