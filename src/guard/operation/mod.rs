//! A call on which the server decides: it spends, may need its user's approval, or must run once.

mod checkout;
mod fields;
mod quote;
mod ticket;

use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::call::Call;
use super::pipeline::Pipeline;
use super::verify::token_in;
use super::wrap::Inner;
use crate::manifest::{Action, TermSource};
use crate::protocol::ErrorCode::{
    AlreadyPerformed, InvalidRequest, ServiceError, TemporarilyUnavailable,
};
use crate::protocol::operation::{Begin, IDEMPOTENCY_KEY, Verdict};
use crate::protocol::{Refusal, Terms, random_id};
pub use checkout::{Checkout, Stopped};
pub(super) use ticket::{Kept, Ticket, outcome_of};

/// Marks the answer of an earlier call.
pub(super) const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");
const MAX_KEY_BYTES: usize = 255;

/// An extension of a gateway's failure, if the upstream cannot have acted on the request.
#[derive(Clone, Copy)]
pub(crate) struct NotSent;

#[derive(Clone)]
pub(super) struct Operation {
    guard: Arc<Pipeline>,
    begin: Begin,
    may_ask: bool,
    pub is_tool: bool,
}

pub(super) enum Performed {
    /// The service's response, and what to settle by it.
    Now(Response<Body>, Ticket),
    Before(Kept),
}

/// Why the service is not to act.
enum Halt {
    Refused(Refusal),
    Replay(String, Kept),
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Operation {
    /// The operation that this call is, if it is one. [`Self::describe`] must follow.
    pub fn of(
        call: &Call,
        action: &Action,
        headers: &HeaderMap,
    ) -> Result<Option<Box<Self>>, Refusal> {
        let Some(caller) = &call.caller else { return Ok(None) };
        // With no scope to say so, a public action is taken to change something unless its route is safe.
        let is_safe = action.route.as_ref().is_some_and(|route| route.method.is_safe());
        let is_change = action.changes || (action.scope.is_none() && !is_safe);
        let key = if is_change || action.may_ask() { key(headers)? } else { None };
        let is_limited = || {
            is_change && caller.0.permit.may_have_limited(action, &call.edition.enforcer.manifest)
        };
        if !(action.may_ask() || key.is_some() || is_limited()) {
            return Ok(None);
        }
        let begin = Begin {
            attempt: random_id("op_"),
            token: String::from_utf8_lossy(
                headers.get(AUTHORIZATION).and_then(token_in).unwrap_or_default(),
            )
            .into(),
            manifest: call.edition.enforcer.manifest.version().to_owned(),
            action: action.name.clone(),
            request: String::new(),
            fields: None,
            key,
            terms: None,
            is_early: false,
        };
        Ok(Some(Box::new(Self {
            guard: call.guard.clone(),
            begin,
            may_ask: action.may_ask(),
            is_tool: false,
        })))
    }

    /// Has the service act on a request that has passed every other check, if the server agrees.
    pub async fn perform<S: Inner>(
        self: Box<Self>,
        call: &mut Call,
        request: (Parts, Bytes),
        inner: S,
    ) -> Result<Result<Performed, Refusal>, S::Error> {
        let edition = call.edition.clone();
        let source = call
            .action
            .and_then(|index| edition.enforcer.manifest.actions().get(index)?.terms.as_ref());
        let (parts, body) = request;
        let done = match self.clear(call, source, parts, &body, inner).await {
            Ok((inner, parts, Ok(ticket))) => {
                let ticket = ticket.sent();
                Ok((
                    inner
                        .answer(Request::from_parts(parts, body.into()))
                        .await
                        .inspect_err(|_| call.fail())?,
                    ticket,
                ))
            }
            Ok((inner, parts, Err(checkout))) => {
                let response = inner
                    .answer(Request::from_parts(parts, body.into()))
                    .await
                    .inspect_err(|_| call.fail())?;
                checkout.close(response.status()).await.map(|ticket| (response, ticket))
            }
            Err(halt) => Err(halt),
        };
        Ok(match done {
            Ok((response, ticket)) => {
                call.operation.clone_from(&ticket.operation);
                Ok(Performed::Now(response, ticket))
            }
            Err(Halt::Replay(operation, kept)) => {
                (call.operation, call.is_replay) = (operation, true);
                Ok(Performed::Before(kept))
            }
            Err(Halt::Refused(refusal)) => {
                let waiting = refusal.advice().and_then(|advice| advice.confirmation.as_ref());
                call.operation.extend(waiting.map(|waiting| &*waiting.operation));
                Err(refusal)
            }
        })
    }

    /// Everything before the service acts. It gives a ticket, or else the handler's way to get one.
    async fn clear<S: Inner>(
        &self,
        call: &mut Call,
        source: Option<&TermSource>,
        parts: Parts,
        body: &Bytes,
        inner: S,
    ) -> Result<(S, Parts, Result<Ticket, Checkout>), Halt> {
        let mut parts = call.vet(parts, true, true).await?;
        let terms = match source {
            Some(TermSource::Handler) => {
                self.ask(Begin { is_early: true, ..self.begin.clone() }).await?;
                call.start_change().await?;
                let checkout = Checkout::new(self.clone());
                parts.extensions.insert(checkout.clone());
                return Ok((inner, parts, Err(checkout)));
            }
            Some(TermSource::Quote(route, fields)) => {
                self.ask(Begin { is_early: true, ..self.begin.clone() }).await?;
                let quoted = inner.aside(quote::request(call, route, &parts, body)?);
                let quoted =
                    quoted.await.map_err(|_| ServiceError.because("the service gave no quote"))?;
                let terms = quote::terms(quoted, fields, call.edition.enforcer.limits).await?;
                parts.extensions.insert(terms.clone());
                Some(terms)
            }
            _ => parts.extensions.get::<Terms>().cloned(),
        };
        let ticket = self.reserve(terms.clone()).await?;
        call.operation.clone_from(&ticket.operation);
        call.start_change().await?;
        let payee = terms.as_ref().and_then(|terms| terms.payee.as_deref());
        for (name, value) in [
            ("hallpass-operation", Some(ticket.operation.clone())),
            ("hallpass-amount", terms.as_ref().map(|terms| terms.amount.to_string())),
            ("hallpass-currency", terms.as_ref().map(|terms| terms.currency.to_string())),
            (
                "hallpass-payee",
                payee.map(|payee| utf8_percent_encode(payee, NON_ALPHANUMERIC).to_string()),
            ),
        ] {
            let value = value.and_then(|value| HeaderValue::try_from(value).ok());
            parts.headers.extend(value.map(|value| (HeaderName::from_static(name), value)));
        }
        Ok((inner, parts, Ok(ticket)))
    }

    async fn reserve(&self, terms: Option<Terms>) -> Result<Ticket, Halt> {
        // If the answer is lost, dropping this releases whatever the server reserved.
        let mut ticket = Ticket::new(self.guard.clone(), &self.begin);
        match self.ask(Begin { terms, ..self.begin.clone() }).await {
            Ok(operation) => {
                ticket.operation = operation;
                Ok(ticket)
            }
            Err(Halt::Refused(refusal)) if refusal.code == TemporarilyUnavailable => {
                Err(refusal.into())
            }
            Err(halt) => {
                drop(ticket.sent());
                Err(halt)
            }
        }
    }

    /// The operation's id, if the call may go on.
    async fn ask(&self, begin: Begin) -> Result<String, Halt> {
        let Some(link) = &self.guard.link else { return Ok(begin.attempt) };
        let verdict = link.begin(&begin).await.map_err(|error| {
            tracing::warn!("cannot begin an operation: {error}");
            TemporarilyUnavailable
                .because("the server cannot decide on this call, so the action was not carried out")
        })?;
        Err(match verdict {
            Verdict::Unseen => return Ok(String::new()),
            Verdict::Proceed { operation } => return Ok(operation),
            Verdict::Refuse { code, body } => {
                code.because(body.error_description).advising(body.advice).into()
            }
            Verdict::Replay { operation, answer } => {
                let kept = answer
                    .and_then(|sealed| self.guard.seal.open(&begin.request, sealed.as_bytes()));
                let lost = || {
                    AlreadyPerformed.because(
                        "the service handled this request before, and its answer was not kept",
                    )
                };
                Halt::Replay(operation, kept.ok_or_else(lost)?)
            }
        })
    }
}

/// Runs `call` to its end even if the agent leaves, so that a retry finds its answer.
pub(super) async fn detached<T: Send + 'static>(
    call: impl Future<Output = T> + Send + 'static,
) -> T {
    match tokio::spawn(call).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(answer) => answer,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// The key, which clients send both bare and in quotes.
fn key(headers: &HeaderMap) -> Result<Option<String>, Refusal> {
    let mut values = headers.get_all(IDEMPOTENCY_KEY).iter();
    let Some(value) = values.next() else { return Ok(None) };
    let key = value.to_str().ok().map(|key| key.trim_matches('"'));
    let key = key.filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()) && values.next().is_none());
    let wrong = || InvalidRequest.because("send one Idempotency-Key of 1 to 255 ASCII characters");
    Ok(Some(key.ok_or_else(wrong)?.to_owned()))
}
