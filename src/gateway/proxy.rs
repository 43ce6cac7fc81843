//! Sending a request that the guard has admitted to the upstream.

use std::convert::Infallible;
use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{ACCEPT_ENCODING, FORWARDED, HOST};
use http::request::Parts;
use http::{HeaderValue, Request, Response, StatusCode, Uri};
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::{self, Client};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::time::{Instant, sleep, timeout_at};

use super::breaker::{Breaker, FAILURES, PAUSE, Watched};
use super::identity::Identity;
use super::{Error, Upstream, rewrite};
use crate::guard::{Caller, Format, NotSent, Repeatable};
use crate::protocol::ErrorCode::{InvalidRequest, ServiceError, ServiceUnreachable};
use crate::protocol::{Clock, PublicUrl, Refusal};

const CONNECT_TIME: Duration = Duration::from_secs(5);
/// Common servers close an idle connection after five seconds.
const IDLE_TIME: Duration = Duration::from_secs(4);
/// The waits before a read is sent again.
const RETRIES: [Duration; 2] = [Duration::from_millis(25), Duration::from_millis(150)];

#[derive(Clone)]
pub(super) struct Proxy(Arc<Shared>);

struct Shared {
    service: PublicUrl,
    upstream: Upstream,
    /// Whether the service's URL is an MCP endpoint, and so the upstream's too.
    is_endpoint: bool,
    identity: Identity,
    client: Transport,
    breaker: Arc<Breaker>,
    clock: Clock,
}

/// Plain HTTP needs no certificates, which a small host may not have.
enum Transport {
    Plain(Client<HttpConnector, Full<Bytes>>),
    Tls(Client<HttpsConnector<HttpConnector>, Full<Bytes>>),
}

impl Proxy {
    pub fn new(
        service: PublicUrl,
        upstream: Upstream,
        identity: Identity,
        is_endpoint: bool,
    ) -> Result<Self, Error> {
        let (mut tcp, mut builder) = (HttpConnector::new(), Client::builder(TokioExecutor::new()));
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIME));
        tcp.enforce_http(false);
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIME);
        let client = if upstream.url.scheme() == "https" {
            let tls = HttpsConnectorBuilder::new()
                .with_provider_and_platform_verifier(rustls::crypto::aws_lc_rs::default_provider());
            let tls =
                tls.map_err(|error| Error::Upstream(format!("cannot set up TLS: {error}")))?;
            Transport::Tls(builder.build(tls.https_only().enable_http1().wrap_connector(tcp)))
        } else {
            Transport::Plain(builder.build(tcp))
        };
        let (breaker, clock) = Default::default();
        Ok(Self(Arc::new(Shared {
            service,
            upstream,
            is_endpoint,
            identity,
            client,
            breaker,
            clock,
        })))
    }
}

impl tower::Service<Request<Body>> for Proxy {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let shared = self.0.clone();
        Box::pin(async move {
            Ok(shared.forward(request).await.unwrap_or_else(|(refusal, not_sent)| {
                let mut response = Response::default();
                if let Some(mark) = not_sent {
                    response.extensions_mut().insert(mark);
                }
                response.extensions_mut().insert(refusal);
                response
            }))
        })
    }
}

impl Shared {
    async fn forward(
        &self,
        request: Request<Body>,
    ) -> Result<Response<Body>, (Refusal, Option<NotSent>)> {
        if !self.breaker.admits() {
            let why = format!(
                "the upstream failed {FAILURES} times in a row, so this call was not sent; try again in {PAUSE:?}"
            );
            return Err((ServiceUnreachable.because(why), Some(NotSent)));
        }
        let (mut parts, body) = request.into_parts();
        let retries =
            if parts.extensions.get::<Repeatable>().is_some() { &RETRIES[..] } else { &[] };
        self.address(&mut parts).map_err(|refusal| (refusal, Some(NotSent)))?;
        // The guard has read it already.
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        let (asked, deadline) = (parts.uri.clone(), Instant::now() + self.upstream.timeout);
        let sent =
            timeout_at(deadline, self.send(Request::from_parts(parts, body.into()), retries)).await;

        let mut response = match sent {
            Ok(Ok(response)) => response,
            Ok(Err(error)) => {
                return Err((
                    self.failed(self.explain(&error)),
                    error.is_connect().then_some(NotSent),
                ));
            }
            Err(_) => {
                let why = format!(
                    "the upstream did not answer within {} seconds; it may still act on the call",
                    self.upstream.timeout.as_secs_f32()
                );
                let refusal =
                    ServiceUnreachable.because(why).with_status(StatusCode::GATEWAY_TIMEOUT);
                return Err((self.failed(refusal), None));
            }
        };
        // A stream may rightly last for ever, so its start is all that can be judged.
        let is_judged = is_sick(response.status()) || Format::of(response.headers()).is_some();
        if is_judged {
            self.breaker.note(!is_sick(response.status()));
        }
        // An agent would take it for a fault of its own token, and sign in again and again.
        if response.status() == StatusCode::UNAUTHORIZED {
            let why = "the upstream answered 401: it does not accept the gateway's credentials";
            return Err((ServiceError.because(why), Some(NotSent)));
        }
        rewrite::make_public(response.headers_mut(), &asked, &self.upstream, &self.service);
        let breaker = (!is_judged).then(|| self.breaker.clone());
        Ok(response.map(|body| Body::new(Watched { body, breaker, deadline })))
    }

    /// Points the request at the upstream, with the very path that the guard matched.
    fn address(&self, request: &mut Parts) -> Result<(), Refusal> {
        let target = request.uri.path_and_query().map_or("", |target| target.as_str());
        let rest = target.strip_prefix(self.service.path()).unwrap_or(target);
        let is_root = rest
            .split('?')
            .next()
            .is_some_and(|path| path.is_empty() || (self.is_endpoint && path == "/"));
        let url = match is_root {
            true => [self.upstream.url.as_str(), rest.trim_start_matches('/')].concat(),
            false => [self.upstream.base(), rest].concat(),
        };
        request.uri =
            Uri::try_from(url).map_err(|_| InvalidRequest.because("the path is not valid"))?;
        request.version = http::Version::HTTP_11;

        // An agent's word for where it is counts for nothing.
        let headers = &mut request.headers;
        headers.remove(HOST);
        headers.remove(FORWARDED);
        for name in ["x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"] {
            headers.remove(name);
        }
        headers.insert(ACCEPT_ENCODING, const { HeaderValue::from_static("identity") });
        for (name, value) in &self.upstream.headers {
            headers.insert(name, value.clone());
        }
        if let Some(caller) = std::mem::take(&mut request.extensions).get::<Caller>() {
            let added = self.identity.add(caller, self.clock.seconds(), headers);
            added.map_err(|error| {
                ServiceError.because(format!("cannot sign the assertion: {error}"))
            })?;
        }
        Ok(())
    }

    async fn send(
        &self,
        request: Request<Full<Bytes>>,
        retries: &[Duration],
    ) -> Result<Response<hyper::body::Incoming>, legacy::Error> {
        let once = |request| match &self.client {
            Transport::Plain(client) => client.request(request),
            Transport::Tls(client) => client.request(request),
        };
        for wait in retries {
            match once(request.clone()).await {
                Ok(response) if !is_sick(response.status()) => return Ok(response),
                _ => sleep(*wait).await,
            }
        }
        once(request).await
    }

    /// Names the cause, but not the upstream's address, and quotes nothing that it sent.
    fn explain(&self, error: &legacy::Error) -> Refusal {
        let causes = || std::iter::successors(error.source(), |cause| (*cause).source());
        let logged: Vec<_> = causes().map(ToString::to_string).collect();
        tracing::warn!("cannot reach the upstream of {}: {}", self.service, logged.join(": "));
        let kind =
            causes().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
        let is_garbled =
            causes().filter_map(|cause| cause.downcast_ref()).any(hyper::Error::is_parse);
        let refusal = ServiceUnreachable.because(match (error.is_connect(), kind) {
            (true, Some(ErrorKind::ConnectionRefused)) => "the upstream is down: it refused the connection",
            (true, Some(ErrorKind::TimedOut)) => "the upstream did not accept a connection in time",
            (true, _) => "cannot connect to the upstream: its name, route or certificate is at fault",
            (false, _) if is_garbled => "the upstream's answer is not HTTP",
            (false, _) => "the upstream closed the connection without answering; it may have acted on the call",
        });
        if kind == Some(ErrorKind::TimedOut) {
            refusal.with_status(StatusCode::GATEWAY_TIMEOUT)
        } else {
            refusal
        }
    }

    fn failed(&self, refusal: Refusal) -> Refusal {
        self.breaker.note(false);
        refusal
    }
}

fn is_sick(status: StatusCode) -> bool {
    matches!(status.as_u16(), 502..=504)
}
