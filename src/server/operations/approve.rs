//! A user's yes or no to one action.

use serde_json::json;

use super::timestamp;
use crate::protocol::TraceId;
use crate::protocol::audit::{Event, Outcome, Record};
use crate::server::accounts::passkeys::Signed;
use crate::server::notices::{Kind, Notice};
use crate::server::store::{Case, Operation, Passkey, Reader, State, Write};
use crate::server::{App, Error, Secret};

struct Answer {
    id: String,
    is_approved: bool,
    record: Record<'static>,
    /// The passkey that signed, and what it signed.
    signed: Option<(Passkey, String)>,
}

impl App {
    /// Changes nothing unless `approval` still waits or, for a no, is approved and unused.
    pub(in crate::server) async fn answer(
        &self,
        approval: &Operation,
        is_approved: bool,
        signed: Option<Signed>,
        trace: TraceId,
    ) -> Result<(), Error> {
        let outcome = if is_approved { Outcome::Allowed } else { Outcome::Refused };
        let mut record = approval.named_in(self.record(Event::Approval, outcome, trace));
        let signed = signed.map(|Signed { passkey, signature }| {
            record.signature = Some(signature.into());
            (passkey, self.terms_to_sign(approval))
        });
        self.store.decide(Answer { id: approval.id.clone(), is_approved, record, signed }).await?;
        self.answered.send_replace(());
        Ok(())
    }

    /// All that approving `approval` allows, as the text whose digest a passkey signs.
    pub(in crate::server) fn terms_to_sign(&self, approval: &Operation) -> String {
        // The audit record has the digest, from which the values must not be guessable.
        let salt = Secret::encode("", self.keys.derive("terms", approval.id.as_bytes()).as_ref());
        let terms = json!({
            "issuer": self.issuer,
            "operation": approval.id,
            "user": approval.user_id,
            "agent": approval.agent_id,
            "grant": approval.grant_id,
            "service": approval.service,
            "action": approval.action,
            "request": approval.request,
            "expires_at": timestamp(approval.expires_at.unwrap_or_default()),
            "shown": *approval.shown,
            "salt": salt.expose(),
        });
        terms.to_string()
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
        let mut write = Write::default().record(&self.record).telling([Notice {
            at: now,
            grant: approval.grant_id.clone(),
            kind,
        }]);
        if let Some((passkey, terms)) = &self.signed {
            write = write.using_passkey(passkey, now).keeping_terms(
                &approval.id,
                &approval.user_id,
                terms,
            );
        }
        let state = if self.is_approved { State::Approved } else { State::Declined };
        Ok((write.put_operation(Operation { state, ..approval }), ()))
    }
}
