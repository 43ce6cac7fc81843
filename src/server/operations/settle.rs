//! Ending a reservation: spent if the action was performed, and released if it was not.

use super::KEPT;
use crate::protocol::TraceId;
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::operation::{Settled, Settlement};
use crate::server::store::{Case, Operation, Reader, State, Write};
use crate::server::{App, Error};

/// Why a settlement changed nothing.
#[derive(PartialEq)]
pub(in crate::server) enum Unsettled {
    Unknown,
    /// It was settled otherwise, or has not begun.
    Contradicted,
}

struct Settling {
    settlement: Settlement,
    /// Unless it is the operator who settles.
    service: Option<String>,
    record: Record<'static>,
}

impl App {
    /// Settling twice in the same way is harmless.
    pub(in crate::server) async fn settle(
        &self,
        service: Option<String>,
        settlement: Settlement,
    ) -> Result<Result<(), Unsettled>, Error> {
        let record = self.record(Event::Settlement, Outcome::Allowed, TraceId::random());
        self.store.decide(Settling { settlement, service, record }).await
    }
}

impl Case for Settling {
    type Verdict = Result<(), Unsettled>;

    async fn judge(&self, db: &mut Reader<'_>) -> Result<(Write, Self::Verdict), Error> {
        let (Settlement { operation: id, outcome, answer }, mut write) =
            (&self.settlement, Write::default());
        let id = id.rsplit('.').next().unwrap_or(id);
        let own = |found: &Operation| {
            found.attempt.as_ref().unwrap_or(&found.id) == id
                && self.service.as_ref().is_none_or(|service| *service == found.service)
        };
        let Some(mut operation) = db.operation(id).await?.filter(own) else {
            return Ok((write, Err(Unsettled::Unknown)));
        };
        let state = match outcome {
            Settled::Performed => State::Performed,
            Settled::Refused => State::Refused,
            Settled::NotPerformed if operation.expires_at.is_some() => State::Approved,
            Settled::NotPerformed => State::NotPerformed,
        };
        let (now, begun_at) =
            (self.record.time.as_second(), operation.begun_at.unwrap_or_default());
        if operation.state != State::Reserved {
            return Ok((
                write,
                if operation.state == state { Ok(()) } else { Err(Unsettled::Contradicted) },
            ));
        }
        if let Some(terms) = operation.shown.terms.as_ref().filter(|_| state != State::Performed) {
            let mut totals =
                db.totals(&operation.user_id, &operation.agent_id, &terms.currency).await?;
            totals.iter_mut().for_each(|totals| totals.release(terms.amount, begun_at));
            write =
                write.put_totals(&operation.user_id, &operation.agent_id, &terms.currency, &totals);
        }
        // A guard that settles at once has its own record of the outcome.
        if self.service.is_none() || now > begun_at + 60 {
            let by = if self.service.is_some() { "service" } else { "operator" };
            let was = if state == State::Performed { "performed" } else { "not performed" };
            let reason = format!("the {by} said that this was {was}").into();
            write = write.record(&Record { reason, ..operation.named_in(self.record.clone()) });
        }
        if *outcome == Settled::NotPerformed {
            operation.once_key = None;
        }
        let kept_until = Some(now.max(operation.expires_at.unwrap_or(now)) + KEPT);
        Ok((
            write.put_operation(Operation {
                state,
                answer: answer.clone(),
                kept_until,
                ..operation
            }),
            Ok(()),
        ))
    }
}
