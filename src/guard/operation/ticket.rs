//! Telling the server how an operation ended.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http::{Response, StatusCode};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::NotSent;
use crate::guard::link::RETRY;
use crate::guard::pipeline::Pipeline;
use crate::protocol::operation::{Begin, MAX_ANSWER_BYTES, Settled, Settlement};
use crate::protocol::{ErrorCode, Refusal};

/// A server that is away is told for about ten minutes. After that, the outcome stays unknown to it.
const TRIES: u32 = 130;
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// A reservation. Dropped before its request is sent, it is released; dropped after, it stays.
pub(in crate::guard) struct Ticket {
    pub operation: String,
    guard: Arc<Pipeline>,
    attempt: String,
    request: String,
    /// Whether the agent could ask for the answer again: with a key, or with an approval.
    has_key: bool,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Reserved,
    Sent,
    /// The handler never stated its terms.
    Unreserved,
}

/// The service's answer as it came, so that a replay can be filtered anew.
#[derive(Serialize, Deserialize)]
pub(in crate::guard) struct Kept {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// What the status of `response` says became of the request, if it leaves no doubt.
pub(in crate::guard) fn outcome_of(response: &Response<Body>) -> Option<Settled> {
    let status = response.status();
    if response.extensions().get::<NotSent>().is_some() {
        Some(Settled::NotPerformed)
    } else if response.extensions().get::<Refusal>().is_some()
        || status == StatusCode::REQUEST_TIMEOUT
    {
        None
    } else if status == StatusCode::TOO_MANY_REQUESTS {
        Some(Settled::NotPerformed)
    } else if status.is_client_error() {
        Some(Settled::Refused)
    } else {
        (status.is_success() || status == StatusCode::SEE_OTHER).then_some(Settled::Performed)
    }
}

impl Ticket {
    pub(super) fn new(guard: Arc<Pipeline>, begin: &Begin) -> Self {
        let (attempt, request) = (begin.attempt.clone(), begin.request.clone());
        Self {
            operation: String::new(),
            guard,
            attempt,
            request,
            has_key: begin.key.is_some(),
            stage: Stage::Reserved,
        }
    }

    pub(super) fn sent(mut self) -> Self {
        self.stage = Stage::Sent;
        self
    }

    pub(super) fn unreserved(mut self) -> Self {
        self.stage = Stage::Unreserved;
        self
    }

    /// The refusal of a success whose handler went round the user's limits.
    pub(super) fn never_stated() -> Refusal {
        tracing::error!(
            "a handler succeeded without calling Checkout::confirm, so no limit was checked"
        );
        ErrorCode::UnfilterableResponse.because(
            "the service handled the call without stating its terms, so its response is withheld",
        )
    }

    /// Whether a retry could ask for the answer. An approval has an id of the server's own.
    pub fn keeps_answer(&self) -> bool {
        self.stage == Stage::Sent && (self.has_key || self.operation != self.attempt)
    }

    /// Tells the server. What it gives resolves after the first try; the rest go on unwatched.
    pub fn settle(
        &self,
        outcome: Settled,
        answer: Option<Kept>,
    ) -> Result<oneshot::Receiver<()>, Refusal> {
        let (tried, receiver) = oneshot::channel();
        if self.stage == Stage::Unreserved {
            return if outcome == Settled::Performed {
                Err(Self::never_stated())
            } else {
                Ok(receiver)
            };
        }
        let answer = answer
            .filter(|_| self.keeps_answer())
            .map(|kept| self.guard.seal.close(&self.request, &kept));
        let answer = answer.filter(|sealed| sealed.len() <= MAX_ANSWER_BYTES);
        let settlement = Settlement { operation: self.attempt.clone(), outcome, answer };
        if let (Some(link), Ok(runtime)) =
            (self.guard.link.clone(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move {
                let mut tried = Some(tried);
                for round in 1..=TRIES {
                    let result = link.settle(&settlement).await;
                    tried.take();
                    if result.is_ok() || matches!(&result, Err(crate::outbound::Error::Refused { status, .. }) if status.is_client_error()) {
                        return;
                    }
                    tokio::time::sleep(LONGEST_PAUSE.min(RETRY * round)).await;
                }
                tracing::error!("cannot tell the server how {} ended: {outcome:?}", settlement.operation);
            });
        }
        Ok(receiver)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.stage == Stage::Reserved {
            drop(self.settle(Settled::NotPerformed, None));
        }
    }
}
