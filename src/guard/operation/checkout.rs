//! How a handler that works out a price has it checked before it commits.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use tokio::sync::Mutex;

use super::{Halt, Operation, Ticket};
use crate::protocol::Terms;

/// An extractor for the handler of an action with `terms = "handler"`.
///
/// ```
/// use hallpass::guard::{Checkout, Stopped};
/// use hallpass::protocol::Terms;
///
/// async fn order(checkout: Checkout) -> Result<&'static str, Stopped> {
///     let Ok(terms) = Terms::new("9.50", "EUR", Some("Corner Books")) else { unreachable!() };
///     checkout.confirm(terms).await?;
///     // Only now charge the card.
///     Ok(r#"{"id":"ord_1"}"#)
/// }
/// ```
#[derive(Clone)]
pub struct Checkout(Option<Arc<Mutex<State>>>);

/// The action must not be performed. Return this, or anything else: the guard answers the agent.
#[derive(Debug, thiserror::Error)]
#[error("the guard has stopped this action")]
pub struct Stopped;

enum State {
    Open(Box<Operation>),
    Decided(Result<Ticket, Halt>),
    Closed,
}

impl Checkout {
    pub(super) fn new(operation: Operation) -> Self {
        Self(Some(Arc::new(Mutex::new(State::Open(operation.into())))))
    }

    /// Checks `terms` against the user's limits and approvals, and reserves the amount. Call it once.
    ///
    /// It gives the operation's id, for [`Guard::settle`](crate::guard::Guard::settle). A call from the
    /// app's own user, which the guard passed through, has none and is never stopped.
    pub async fn confirm(&self, terms: Terms) -> Result<Option<String>, Stopped> {
        let Some(state) = &self.0 else { return Ok(None) };
        let mut state = state.lock().await;
        let State::Open(operation) = &*state else { return Err(Stopped) };
        let decided = operation.reserve(Some(terms)).await.map(Ticket::sent);
        let id = decided.as_ref().map(|ticket| Some(ticket.operation.clone())).map_err(|_| Stopped);
        *state = State::Decided(decided);
        id
    }

    /// What was decided, now that the handler has answered with `status`.
    pub(super) async fn close(self, status: StatusCode) -> Result<Ticket, Halt> {
        let state = match &self.0 {
            Some(state) => std::mem::replace(&mut *state.lock().await, State::Closed),
            None => State::Closed,
        };
        match state {
            State::Decided(decided) => decided,
            // It turned the request down before it had a price. Over MCP, only the body says so.
            State::Open(operation) if !status.is_success() || operation.is_tool => {
                Ok(Ticket::new(operation.guard, &operation.begin).unreserved())
            }
            _ => Err(Ticket::never_stated().into()),
        }
    }
}

impl<S: Sync> FromRequestParts<S> for Checkout {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        match parts.extensions.get::<Self>() {
            Some(checkout) => Ok(checkout.clone()),
            None if parts.extensions.get::<crate::guard::Caller>().is_none() => Ok(Self(None)),
            // An agent would spend with nothing checked.
            None => {
                tracing::error!(
                    r#"a handler takes a Checkout, but its action has no terms = "handler""#
                );
                Err(StatusCode::INTERNAL_SERVER_ERROR.into_response())
            }
        }
    }
}

impl IntoResponse for Stopped {
    fn into_response(self) -> Response {
        StatusCode::FORBIDDEN.into_response()
    }
}
