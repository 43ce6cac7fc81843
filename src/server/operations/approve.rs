//! A user's yes or no to one action.

use crate::protocol::TraceId;
use crate::protocol::audit::{Event, Outcome, Record};
use crate::server::notices::{Kind, Notice};
use crate::server::store::{Case, Operation, Reader, State, Write};
use crate::server::{App, Error};

struct Answer {
    id: String,
    is_approved: bool,
    record: Record<'static>,
}

impl App {
    /// Changes nothing unless `approval` still waits or, for a no, is approved and unused.
    pub(in crate::server) async fn answer(
        &self,
        approval: &Operation,
        is_approved: bool,
        trace: TraceId,
    ) -> Result<(), Error> {
        let outcome = if is_approved { Outcome::Allowed } else { Outcome::Refused };
        let record = approval.named_in(self.record(Event::Approval, outcome, trace));
        self.store.decide(Answer { id: approval.id.clone(), is_approved, record }).await?;
        self.answered.send_replace(());
        Ok(())
    }
}

impl Case for Answer {
    type Verdict = ();

    async fn judge(&self, db: &mut Reader<'_>) -> Result<(Write, ()), Error> {
        let now = self.record.time.as_second();
        let is_open = |approval: &Operation| match approval.status(now) {
            State::Approved => !self.is_approved,
            status => status == State::Waiting,
        };
        let Some(approval) = db.operation(&self.id).await?.filter(is_open) else {
            return Ok((Write::default(), ()));
        };
        let kind = Kind::Answered { operation: approval.id.clone(), is_approved: self.is_approved };
        let write = Write::default().record(&self.record).telling([Notice {
            at: now,
            grant: approval.grant_id.clone(),
            kind,
        }]);
        let state = if self.is_approved { State::Approved } else { State::Declined };
        Ok((write.put_operation(Operation { state, ..approval }), ()))
    }
}
