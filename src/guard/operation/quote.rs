//! Asking a service what a request would cost.

use axum::body::Body;
use axum::extract::OriginalUri;
use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::request::Parts;
use http::{Request, Response, Uri};

use crate::guard::body::Limits;
use crate::guard::call::Call;
use crate::guard::enforce::whole_uri;
use crate::guard::release::open;
use crate::manifest::{Route, TermFields};
use crate::minimize::read_terms;
use crate::protocol::ErrorCode::{InvalidRequest, ServiceError};
use crate::protocol::operation::IDEMPOTENCY_KEY;
use crate::protocol::{Refusal, Terms};

/// The same request, at `route`.
pub(super) fn request(
    call: &Call,
    route: &Route,
    parts: &Parts,
    body: &Bytes,
) -> Result<Request<Body>, Refusal> {
    let enforcer = &call.edition.enforcer;
    let own = call.action.and_then(|index| enforcer.manifest.actions().get(index)?.route.as_ref());
    let (asked, path) =
        (whole_uri(&parts.uri, &parts.extensions), enforcer.path(parts).unwrap_or_default());
    let base = asked.path().strip_suffix(path).unwrap_or(asked.path());
    let query = asked.query().map(|query| format!("?{query}")).unwrap_or_default();
    let uri = format!(
        "{base}{}{query}",
        own.map(|own| route.with_arguments_of(own, path)).unwrap_or_default()
    );

    let mut parts = parts.clone();
    parts.method = route.method.clone();
    parts.uri = Uri::try_from(uri).map_err(|_| InvalidRequest.because("the path is not valid"))?;
    parts.extensions.remove::<OriginalUri>();
    parts.headers.remove(IDEMPOTENCY_KEY);
    if route.method.is_safe() {
        parts.headers.remove(CONTENT_TYPE);
        parts.headers.remove(CONTENT_LENGTH);
        return Ok(Request::from_parts(parts, Body::empty()));
    }
    Ok(Request::from_parts(parts, body.clone().into()))
}

pub(super) async fn terms(
    quoted: Response<Body>,
    fields: &TermFields,
    limits: Limits,
) -> Result<Terms, Refusal> {
    let no_quote = |why: &str| {
        ServiceError
            .because(format!("the service gave no quote, so the action was not carried out: {why}"))
    };
    let (parts, body) =
        open(quoted).map_err(|_| no_quote("it is out of reach, or its answer cannot be read"))?;
    if !parts.status.is_success() {
        let refusal = no_quote(&format!("it answered {}", parts.status));
        return Err(if parts.status.is_client_error() {
            refusal.with_status(parts.status)
        } else {
            refusal
        });
    }
    let body = limits
        .read_response(body)
        .await
        .map_err(|_| no_quote("its answer is too long or too slow"))?;
    read_terms(fields, &body).map_err(|refusal| no_quote(refusal.cause()))
}
