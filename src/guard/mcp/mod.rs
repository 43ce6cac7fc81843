//! The adapter for MCP over Streamable HTTP.
//!
//! Nothing is forwarded as it came. Each message is built anew from the members that are known and
//! allowed, and each request gets an id of ours, so that no answer can be taken for another's.

mod headers;
mod listing;
mod once;
mod relay;
mod request;
mod results;
pub(crate) mod wire;

use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use http::header::{ALLOW, CONTENT_LENGTH, CONTENT_TYPE, ORIGIN};
use http::request::Parts;
use http::{HeaderValue, Request, Response, StatusCode};
use quick_cache::sync::Cache;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::body::unfilterable;
use super::call::Call;
use super::enforce::strip_headers;
use super::operation::{Operation, detached};
use super::reject::json;
use super::release::{Release, open};
use super::seal::Seal;
use super::stream::{Flow, Format, Out};
use super::verify::no_token;
use super::wrap::{Answer, Inner};
use crate::protocol::audit::Outcome;
use crate::protocol::{ErrorCode, Refusal};
pub(super) use headers::SESSION;
use headers::{LAST_EVENT, VERSION, is_mirror};
use relay::Relay;
use request::Asked;
use wire::{Fault, INVALID_REQUEST, Method};

pub(super) struct Endpoint {
    path: String,
    origins: Vec<String>,
    seal: Seal,
    /// Our id for each recent request, by its session and the agent's id, for cancelling it.
    recent: Cache<String, String>,
}

impl Endpoint {
    pub fn new(path: &str, origins: Vec<String>, secret: &SecretString) -> Self {
        let (path, seal) = (path.trim_matches('/').to_owned(), Seal::new(secret.expose_secret()));
        Self { path, origins, seal, recent: Cache::new(4096) }
    }

    pub fn is_at(&self, path: &str) -> bool {
        path.trim_matches('/') == self.path
    }
}

pub(super) async fn handle<S: Inner>(
    endpoint: Arc<Endpoint>,
    mut call: Call,
    parts: Parts,
    body: Body,
    inner: S,
) -> Answer<S> {
    let (mut id, wants_stream) = (None, parts.method == http::Method::GET);
    let (relay, request, operation) = match admit(endpoint, &mut call, parts, body, &mut id).await {
        Ok(Ok(admitted)) => admitted,
        Ok(Err((relay, refusal))) => return Ok(once::stop(call, &relay, refusal).await),
        Err(fault) => return Ok(refuse(call, fault, id).await),
    };
    let response = match (request, operation) {
        (Some(request), Some(operation)) => {
            return detached(Box::pin(once::handle(call, relay, operation, request, inner))).await;
        }
        (Some((parts, body)), None) => inner
            .answer(Request::from_parts(parts, body.into()))
            .await
            .inspect_err(|_| call.fail())?,
        (None, _) => without_body(StatusCode::ACCEPTED),
    };
    let release = release(relay, &call, response, wants_stream).await;
    Ok(call.finish(release).await)
}

/// What relays the answer, the request for the service unless the message is dropped, and its operation.
type Admitted = (Relay, Option<(Parts, Bytes)>, Option<Box<Operation>>);

/// The inner error is a call that the agent may never make, which its model should hear of.
async fn admit(
    endpoint: Arc<Endpoint>,
    call: &mut Call,
    mut parts: Parts,
    body: Body,
    id: &mut Option<Value>,
) -> Result<Result<Admitted, (Relay, Refusal)>, Fault> {
    // A page of another site could otherwise reach a server on the user's own machine.
    if parts
        .headers
        .get_all(ORIGIN)
        .iter()
        .any(|origin| !endpoint.origins.iter().any(|own| origin == own))
    {
        return Err(Fault::new(
            StatusCode::FORBIDDEN,
            INVALID_REQUEST,
            "this Origin may not call the MCP endpoint",
        ));
    }
    call.identify(&parts)?;
    let caller = call.caller.clone().ok_or_else(no_token)?;
    if parts.uri.query().is_some() {
        return Err(Fault::bad(INVALID_REQUEST, "the MCP endpoint takes no query"));
    }
    let body = call.edition.enforcer.limits.read_request(body).await?;
    let mut relay = Relay::new(endpoint, call.edition.clone(), caller);
    let Asked { message, last_event, terms, is_change, operation } =
        match request::read(&mut relay, call, &parts, &body, id) {
            Err(Fault { refusal, .. })
                if matches!(refusal.code, ErrorCode::PersonOnly | ErrorCode::LimitExceeded) =>
            {
                return Ok(Err((relay, refusal)));
            }
            asked => asked?,
        };
    let session = parts.headers.get(SESSION).filter(|_| !relay.exchange.modern).map(|sealed| {
        let unknown = || {
            Fault::new(
                StatusCode::NOT_FOUND,
                INVALID_REQUEST,
                "this user and agent have no such session",
            )
        };
        relay.open::<(String, bool)>("session", sealed.as_bytes()).ok_or_else(unknown)
    });
    let (session, opens_pages) = session.transpose()?.unzip();
    relay.exchange.opens_pages |= opens_pages == Some(true);
    let Some(message) = message else { return Ok(Ok((relay, None, None))) };

    let declared = relay.action().map_or(&[][..], |action| &action.request_headers);
    let modern = relay.exchange.modern;
    strip_headers(&mut parts.headers, |name| {
        name == VERSION
            || (modern && is_mirror(name))
            || (declared.contains(name) && name != LAST_EVENT)
    });
    let accept = const { HeaderValue::from_static("application/json, text/event-stream") };
    parts.headers.insert(http::header::ACCEPT, accept);
    for (name, value) in [(SESSION, session), (LAST_EVENT, last_event)] {
        parts
            .headers
            .extend(value.and_then(|value| Some((name, HeaderValue::try_from(value).ok()?))));
    }
    if !message.is_empty() {
        parts.headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        parts.headers.insert(CONTENT_LENGTH, message.len().into());
    }
    if let Some(terms) = terms {
        parts.extensions.insert(terms);
    }
    if operation.is_none() {
        parts = call.hand_over(parts, true, is_change).await?;
    }
    Ok(Ok((relay, Some((parts, message.into())), operation)))
}

async fn release(
    relay: Relay,
    call: &Call,
    response: Response<Body>,
    wants_stream: bool,
) -> Result<Release<'static>, Refusal> {
    let ((parts, body), limits) = (open(response)?, call.edition.enforcer.limits);
    let mut headers = http::HeaderMap::new();
    relay.plan.iter().for_each(|plan| plan.name_withheld(&mut headers));
    let session =
        parts.headers.get(SESSION).filter(|_| relay.exchange.method == Some(Method::Initialize));
    let session = session.and_then(|id| {
        relay.close("session", &(id.to_str().ok()?, relay.exchange.opens_pages)).try_into().ok()
    });
    headers.extend(session.map(|sealed: HeaderValue| (SESSION, sealed)));

    let (is_request, mut status) = (relay.exchange.id.is_some(), parts.status);
    let mut out = Out::default();
    if status.is_redirection() {
        return Err(unfilterable("it is a redirect"));
    } else if !status.is_success() {
        let body = limits.read_response(body).await.unwrap_or_default();
        (out.answer, out.failed) = (Some(relay.refusal(status, &body)), true);
    } else if Format::of(&parts.headers) == Some(Format::Events) && (is_request || wants_stream) {
        let (listens, fields) = (relay.is_listening(), relay.possible_fields());
        let mut flow = Flow::new(body, relay.into_sieve(), Some(limits.time).filter(|_| !listens));
        // Most streams hold only the answer, which is then sent as plain JSON.
        if !wants_stream {
            flow.advance(Some(call)).await;
        }
        if wants_stream || !flow.out.bytes.is_empty() {
            let mut release = Release::streaming(status, Format::Events.media_type(), flow, []);
            release.fields.extend(fields.into_iter().map(Into::into));
            release.response.headers_mut().extend(headers);
            return Ok(release);
        }
        flow.ending.transpose()?;
        out = flow.out;
    } else if is_request {
        relay.take(&limits.read_response(body).await?, &mut out)?;
        status = StatusCode::OK;
    } else if wants_stream {
        return Err(unfilterable("it is not an event stream"));
    }
    if let Some(settling) = out.settling.take() {
        let _ = settling.await;
    }
    let mut response = match out.answer {
        Some(answer) => json(answer),
        None if is_request => return Err(unfilterable("it does not answer the request")),
        None => without_body(status),
    };
    *response.status_mut() = status;
    response.headers_mut().extend(headers);
    Ok(Release {
        response,
        fields: out.fields.into_iter().map(Into::into).collect(),
        failed: out.failed,
        flow: None,
    })
}

async fn refuse(mut call: Call, fault: Fault, id: Option<Value>) -> Response<Body> {
    call.refused(Outcome::Refused, &fault.refusal).await;
    if fault.code.is_some() {
        let mut response = fault.into_response(id);
        if response.status() == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, POST, DELETE"));
        }
        return response;
    }
    if fault.refusal.code == ErrorCode::InsufficientScope && call.action.is_some() {
        return call.reject(fault.refusal);
    }
    let actions = call.edition.enforcer.manifest.actions().iter();
    let offered = actions.filter(|a| a.tool.is_some() || a.prompt.is_some() || a.uri.is_some());
    call.reject_naming(
        fault.refusal,
        offered.filter_map(|action| Some(action.scope.as_ref()?.as_str())),
    )
}

fn without_body(status: StatusCode) -> Response<Body> {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}
