//! The adapter for actions that have a route.

mod once;
mod request;
mod response;

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http::Request;
use http::request::Parts;

use super::call::Call;
use super::enforce::Plan;
use super::operation::{Operation, detached};
use super::pipeline::Edition;
use super::verify::no_token;
use super::wrap::{Answer, Inner};
use crate::manifest::Action;
use crate::protocol::Refusal;
pub(super) use {request::admit, response::release};

pub(super) async fn handle<S: Inner>(
    mut call: Call,
    parts: Parts,
    body: Body,
    inner: S,
) -> Answer<S> {
    let edition = call.edition.clone();
    let (action, plan, (parts, body), operation) =
        match begin(&mut call, &edition, parts, body).await {
            Ok(admitted) => admitted,
            Err(refusal) => return Ok(call.refuse(refusal).await),
        };
    if let Some(operation) = operation {
        return detached(Box::pin(once::handle(
            call,
            action.index,
            plan,
            operation,
            (parts, body),
            inner,
        )))
        .await;
    }
    let response =
        inner.answer(Request::from_parts(parts, body.into())).await.inspect_err(|_| call.fail())?;
    Ok(call.finish(release(action, &plan, response, edition.enforcer.limits).await).await)
}

/// The request as the service will get it: at once, unless it is an operation.
async fn begin<'a>(
    call: &mut Call,
    Edition { enforcer, .. }: &'a Edition,
    mut parts: Parts,
    body: Body,
) -> Result<(&'a Action, Arc<Plan>, (Parts, Bytes), Option<Box<Operation>>), Refusal> {
    let action = enforcer.action(&parts.method, &parts);
    call.action = action.as_ref().ok().map(|action| action.index);
    call.identify(&parts)?;
    // Whoever has no token learns where to get one, whatever they asked for.
    let action =
        action.map_err(|refusal| if call.caller.is_some() { refusal } else { no_token() })?;
    let (plan, has_body) = (enforcer.plan(action, call.permit())?, !body.is_end_stream());
    let is_change = action.changes || !parts.method.is_safe();
    let mut operation = Operation::of(call, action, &parts.headers)?;
    let body = admit(enforcer, action, &plan, &mut parts, body, operation.as_deref_mut()).await?;
    if operation.is_none() {
        parts = call.hand_over(parts, has_body, is_change).await?;
    }
    Ok((action, plan, (parts, body), operation))
}
