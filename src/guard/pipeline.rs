//! The way of one request through the whole guard.

use std::sync::{Arc, LazyLock};

use axum::body::Body;
use futures_util::future::BoxFuture;
use http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_REQUEST_METHOD, ORIGIN, RETRY_AFTER,
    WWW_AUTHENTICATE,
};
use http::request::Parts;
use http::{Method, Request, Response, StatusCode};
use parking_lot::RwLock;
use tokio::task::JoinSet;
use tower::{Layer, ServiceExt};
use tower_http::cors::{AllowHeaders, AllowMethods, Any, CorsLayer};

use super::call::Call;
use super::documents::{Documents, Site};
use super::enforce::{Enforcer, WITHHELD};
use super::link::Link;
use super::operation::REPLAYED;
use super::rate::Throttle;
use super::reject::Rejection;
use super::seal::Seal;
use super::trail::Trail;
use super::verify::{Verifier, no_token};
use super::wrap::{Answer, Around, Inner};
use super::{Caller, Guard, mcp, rest};
use crate::protocol::dpop::{self, Proof};
use crate::protocol::{ErrorCode, Refusal};

pub(super) type Hook =
    Box<dyn Fn(Caller, Parts) -> BoxFuture<'static, Result<Parts, StatusCode>> + Send + Sync>;

/// Any page may call with a token that it holds; none may call with the user's cookies.
static CORS: LazyLock<CorsLayer> = LazyLock::new(|| {
    CorsLayer::new()
        .allow_origin(Any)
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([
            WWW_AUTHENTICATE,
            dpop::NONCE,
            RETRY_AFTER,
            REPLAYED,
            WITHHELD,
            mcp::SESSION,
        ])
});

pub(super) struct Pipeline {
    pub edition: RwLock<Arc<Edition>>,
    pub verifier: Verifier,
    pub trail: Arc<Trail>,
    pub pass_through: bool,
    pub hook: Option<Hook>,
    pub mcp: Option<Arc<mcp::Endpoint>>,
    pub metadata_url: String,
    /// For the answers that the server keeps.
    pub seal: Seal,
    /// A guard for tests has none.
    pub link: Option<Link>,
    /// Dropping the last clone of the guard stops these.
    pub _tasks: JoinSet<()>,
}

/// Everything that comes from one version of the manifest.
pub(super) struct Edition {
    pub enforcer: Enforcer,
    pub documents: Documents,
    pub throttle: Throttle,
}

impl Edition {
    pub fn new(enforcer: Enforcer, site: Site) -> Arc<Self> {
        Arc::new(Self {
            throttle: Throttle::new(enforcer.manifest.rates),
            enforcer,
            documents: Documents::new(site),
        })
    }
}

impl Around for Guard {
    fn around<S: Inner>(self, request: Request<Body>, inner: S) -> BoxFuture<'static, Answer<S>> {
        let (edition, Self(guard)) = (self.0.edition(), self);
        if guard.pass_through
            && !guard.verifier.is_addressed(request.headers())
            && edition.documents.find(&request).is_none()
        {
            return Box::pin(guard.pass(edition, request, inner));
        }
        if !request.headers().contains_key(ORIGIN) {
            return guard.handle(edition, request, inner);
        }
        Box::pin(with_cors(request, move |request| guard.handle(edition, request, inner)))
    }
}

/// Answers a preflight, or else adds the CORS headers to what `answer` gives.
async fn with_cors<E, F: Future<Output = Result<Response<Body>, E>>>(
    request: Request<Body>,
    answer: impl FnOnce(Request<Body>) -> F,
) -> Result<Response<Body>, E> {
    let mut once = Some(answer);
    let service = tower::service_fn(move |request| {
        let answering = once.take().map(|answer| answer(request));
        async move {
            let Some(answering) = answering else { return Ok(Response::default()) };
            answering.await
        }
    });
    CORS.layer(service).oneshot(request).await
}

impl Pipeline {
    pub fn edition(&self) -> Arc<Edition> {
        self.edition.read().clone()
    }

    pub fn reject(&self, rejection: Rejection<'_>) -> Response<Body> {
        rejection.into_response(Some(&self.metadata_url))
    }

    /// Uses up the proof of a change at the server, since another guard may have seen it.
    pub async fn claim(&self, proof: Option<Proof>) -> Result<(), Refusal> {
        let Some((link, proof)) = self.link.as_ref().zip(proof) else { return Ok(()) };
        let is_new = link.claim(&proof).await.map_err(|_| {
            let why = "the server cannot check the DPoP proof, so the action was not carried out";
            ErrorCode::TemporarilyUnavailable.because(why)
        })?;
        if is_new { Ok(()) } else { Err(Proof::replayed()) }
    }

    /// Leaves a call to the app, but tells an agent that the app turns away where to sign in.
    async fn pass<S: Inner>(
        self: Arc<Self>,
        edition: Arc<Edition>,
        request: Request<Body>,
        inner: S,
    ) -> Answer<S> {
        let (parts, body) = request.into_parts();
        // MCP clients are agents: the app's own users do not call this endpoint.
        if self.endpoint(&edition, &parts).is_some() {
            let request = Request::from_parts(parts, body);
            return with_cors(request, move |request| self.handle(edition, request, inner)).await;
        }
        let asked = parts.headers.get(ACCESS_CONTROL_REQUEST_METHOD);
        let asked = asked.filter(|_| parts.method == Method::OPTIONS);
        let asked = asked.and_then(|method| Method::from_bytes(method.as_bytes()).ok());
        let action = edition.enforcer.action(asked.as_ref().unwrap_or(&parts.method), &parts);
        let Some(scope) = action.ok().and_then(|action| action.scope.as_ref()) else {
            return inner.answer(Request::from_parts(parts, body)).await;
        };
        let cross_origin = parts.headers.contains_key(ORIGIN).then(|| parts.clone());
        let mut response = inner.answer(Request::from_parts(parts, body)).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let rejection = Rejection { scope: Some(scope.as_str().into()), ..no_token().into() };
            if let Some(challenge) = rejection.challenge(Some(&self.metadata_url)) {
                response.headers_mut().append(WWW_AUTHENTICATE, challenge);
            }
        } else if asked.is_none() {
            return Ok(response);
        }
        // An agent in a browser must get past the preflight, and be able to read the challenge.
        match cross_origin {
            Some(parts) if !response.headers().contains_key(ACCESS_CONTROL_ALLOW_ORIGIN) => {
                with_cors(Request::from_parts(parts, Body::empty()), async |_| Ok(response)).await
            }
            _ => Ok(response),
        }
    }

    fn handle<S: Inner>(
        self: Arc<Self>,
        edition: Arc<Edition>,
        request: Request<Body>,
        inner: S,
    ) -> BoxFuture<'static, Answer<S>> {
        if let Some(index) = edition.documents.find(&request) {
            return Box::pin(async move { Ok(edition.document(index).await) });
        }
        let (parts, body) = request.into_parts();
        let endpoint = self.endpoint(&edition, &parts).cloned();
        let call = Call::new(self, edition, &parts.headers);
        match endpoint {
            Some(endpoint) => Box::pin(mcp::handle(endpoint, call, parts, body, inner)),
            None => Box::pin(rest::handle(call, parts, body, inner)),
        }
    }

    /// The MCP endpoint, if the request is for it.
    fn endpoint(&self, edition: &Edition, request: &Parts) -> Option<&Arc<mcp::Endpoint>> {
        self.mcp
            .as_ref()
            .filter(|mcp| edition.enforcer.path(request).is_some_and(|path| mcp.is_at(path)))
    }
}
