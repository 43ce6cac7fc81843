//! Each decision on one request, and what it rested on.

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use super::Kind;
use crate::protocol::TraceId;
use crate::protocol::audit::{Event, Record};
use crate::server::accounts::passkeys;
use crate::server::store::Sought;
use crate::server::{App, Error, GrantSummary};

/// More records than this under one trace id are no longer one request.
const MAX_STEPS: usize = 1000;

/// What the audit trail knows of one trace.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Its first 1,000 records, in order.
    pub steps: Vec<Step>,
    /// Whether it has more.
    pub more: bool,
    /// The grants that they name.
    pub grants: Vec<Grounds>,
}

/// One decision.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The record, as it is exported.
    pub record: Value,
    /// What the manifest version that the record names says about its action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Value>,
    /// What a passkey signed, if the record is of such an approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed: Option<SignedTerms>,
}

/// A grant, and the decisions that made it what it is.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Grounds {
    /// The grant as it stands now.
    pub grant: GrantSummary,
    /// Its consent, changes and revocation, and the approvals and settlements of the trace's operations.
    pub history: Vec<Step>,
}

/// The terms of an approval that a passkey signed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SignedTerms {
    /// The exact text, whose SHA-256 digest is the signature's challenge.
    pub terms: String,
    /// Whether the record's signature is over that text.
    pub holds: bool,
}

impl App {
    /// Searches the whole trail, telling `progress` how many records are done, and of how many.
    pub(in crate::server) async fn explain(
        &self,
        trace: TraceId,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<Explanation, Error> {
        let (end, trace) = (self.store.head().await?.audit, trace.to_string());
        let (mut rows, mut searched) = (Vec::new(), 0);
        while searched < end && rows.len() <= MAX_STEPS {
            let found;
            (found, searched) =
                self.store.audit_rows_with(("trace_id", &trace), searched, end).await?;
            rows.extend(found);
            progress(searched.unsigned_abs(), end.unsigned_abs());
        }
        let (mut steps, mut grants) = (Vec::new(), Vec::new());
        for row in rows.iter().take(MAX_STEPS) {
            steps.push(self.step(&row.record).await?);
        }
        let named = |member| -> IndexSet<_> {
            steps.iter().filter_map(|step| step.record[member].as_str()).collect()
        };
        for id in named("grant") {
            grants.extend(self.grounds(id, &named("operation")).await?);
        }
        Ok(Explanation { steps, more: rows.len() > MAX_STEPS, grants })
    }

    /// What `record` says that a passkey signed, if anything.
    pub(super) async fn signed_terms(
        &self,
        record: &Record<'_>,
    ) -> Result<Option<SignedTerms>, Error> {
        let Some(signature) = &record.signature else { return Ok(None) };
        let terms = self.store.signed_terms(&record.operation).await?.unwrap_or_default();
        Ok(Some(SignedTerms { holds: passkeys::is_over(signature, &terms), terms }))
    }

    async fn grounds(
        &self,
        id: &str,
        operations: &IndexSet<&str>,
    ) -> Result<Option<Grounds>, Error> {
        let Some(grant) = self.store.grant(id).await? else { return Ok(None) };
        let sought = Sought {
            grant: id.into(),
            kind: Kind::Own.as_str(),
            from: grant.created_at,
            ..Sought::all_of(&grant.user_id)
        };
        let mut history = Vec::new();
        for listed in self.store.activity(&sought, i64::MAX).await?.iter().rev() {
            let operation = read(&listed.record)?.operation;
            let own = |id: &&str| id.split('.').next() == Some(&*operation);
            if operation.is_empty() || operations.iter().any(own) {
                history.push(self.step(&listed.record).await?);
            }
        }
        Ok(Some(Grounds { grant: GrantSummary::of(grant, self.clock.seconds()), history }))
    }

    async fn step(&self, json: &str) -> Result<Step, Error> {
        let record = read(json)?;
        let mut rule = None;
        if record.event == Event::Request
            && let Ok(manifest) = self.registry.manifest(&self.store, &record.manifest).await
        {
            let action = manifest.actions().iter().find(|action| record.action == &*action.name);
            rule = action.map(|action| manifest.capability(action));
        }
        let signed = self.signed_terms(&record).await?;
        Ok(Step { record: serde_json::from_str(json).unwrap_or_default(), rule, signed })
    }
}

fn read(json: &str) -> Result<Record<'_>, Error> {
    let altered =
        |_| Error::Database("a record cannot be read; run `hallpass audit verify`".into());
    serde_json::from_str(json).map_err(altered)
}
