//! An operation over HTTP: its answer is kept as it came, and filtered each time that it is given.

use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderName, HeaderValue, Response, StatusCode};

use super::release;
use crate::guard::body::Limits;
use crate::guard::call::Call;
use crate::guard::enforce::Plan;
use crate::guard::operation::{Kept, Operation, Performed, REPLAYED, Ticket, outcome_of};
use crate::guard::stream::Format;
use crate::guard::wrap::{Answer, Inner};
use crate::manifest::Action;
use crate::protocol::Refusal;

pub(super) async fn handle<S: Inner>(
    mut call: Call,
    action: usize,
    plan: Arc<Plan>,
    operation: Box<Operation>,
    request: (Parts, Bytes),
    inner: S,
) -> Answer<S> {
    let edition = call.edition.clone();
    let (action, limits) = (&edition.enforcer.manifest.actions()[action], edition.enforcer.limits);
    let response = match operation.perform(&mut call, request, inner).await? {
        Ok(Performed::Now(response, ticket)) => settle(response, &ticket, action, limits).await,
        Ok(Performed::Before(kept)) => Ok(revive(kept)),
        Err(refusal) => return Ok(call.refuse(refusal).await),
    };
    let mut released = match response {
        Ok(response) => release(action, &plan, response, limits).await,
        Err(refusal) => Err(refusal),
    };
    if let (Ok(released), true) = (&mut released, call.is_replay) {
        released.response.headers_mut().insert(REPLAYED, HeaderValue::from_static("true"));
    }
    Ok(call.finish(released).await)
}

async fn settle(
    response: Response<Body>,
    ticket: &Ticket,
    action: &Action,
    limits: Limits,
) -> Result<Response<Body>, Refusal> {
    let Some(outcome) = outcome_of(&response) else { return Ok(response) };
    let is_whole = !action.unfiltered
        && Format::of(response.headers()).is_none()
        && response.extensions().get::<Refusal>().is_none();
    if !(is_whole && ticket.keeps_answer()) {
        let _ = ticket.settle(outcome, None)?.await;
        return Ok(response);
    }
    let (parts, body) = response.into_parts();
    let body = limits.read_response(body).await;
    let names = action.response_headers.iter().cloned().chain([CONTENT_TYPE, CONTENT_ENCODING]);
    let headers = names.flat_map(|name| {
        Vec::from_iter(
            parts
                .headers
                .get_all(&name)
                .iter()
                .filter_map(|value| Some((name.to_string(), value.to_str().ok()?.to_owned()))),
        )
    });
    let text = body.as_ref().ok().and_then(|body| str::from_utf8(body).ok());
    let kept = text.map(|text| Kept {
        status: parts.status.as_u16(),
        headers: headers.collect(),
        body: text.to_owned(),
    });
    let _ = ticket.settle(outcome, kept)?.await;
    Ok(Response::from_parts(parts, body?.into()))
}

fn revive(Kept { status, headers, body }: Kept) -> Response<Body> {
    let mut response = Response::new(body.into());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();
    let header = |(name, value)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
    };
    response.headers_mut().extend(headers.into_iter().filter_map(header));
    response
}
