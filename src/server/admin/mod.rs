//! What an operator can do. Each change is committed with its audit record.

mod agents;
pub(super) mod api;
mod grants;
mod operations;
mod services;
mod users;

pub use agents::{AgentSummary, NewAgent};
pub use grants::GrantSummary;
pub use operations::OperationSummary;
pub(super) use users::check_user_id;
pub use users::{PasswordLink, UserStatus, UserSummary};

use super::store::Write;
use super::{App, Error, Explanation, Verification, audit};
use crate::protocol::TraceId;
use crate::protocol::audit::{Event, Outcome, Record};

/// The operator's commands. They work beside other processes on the same database.
pub struct Admin<'a> {
    app: &'a App,
}

impl<'a> Admin<'a> {
    pub(super) fn new(app: &'a App) -> Self {
        Self { app }
    }

    /// Checks the whole audit chain, telling `progress` how many records are done, and of how many.
    pub async fn verify_audit(
        &self,
        progress: impl FnMut(u64, u64),
    ) -> Result<Verification, Error> {
        audit::verify(self.app, progress).await
    }

    /// Each decision under `trace`, and what it rested on. It searches the whole trail.
    pub async fn explain(
        &self,
        trace: TraceId,
        progress: impl FnMut(u64, u64),
    ) -> Result<Explanation, Error> {
        self.app.explain(trace, progress).await
    }

    /// The next page of audit records past the position `after`, each as its position and JSON.
    pub async fn audit_records(&self, after: i64) -> Result<Vec<(i64, String)>, Error> {
        let rows = self.app.store.audit_rows(after).await?;
        Ok(rows.into_iter().map(|row| (row.seq, row.record)).collect())
    }

    fn record(&self, action: &'static str) -> Record<'static> {
        let record = self.app.record(Event::Admin, Outcome::Allowed, TraceId::random());
        Record { action: action.into(), ..record }
    }

    /// Commits `write`, or fails with `otherwise` if its condition does.
    async fn commit(&self, write: Write, otherwise: Error) -> Result<(), Error> {
        if !self.app.store.commit(write).await? {
            return Err(otherwise);
        }
        self.app.catch_up().await
    }
}

/// A name that people will read, without the spaces around it.
pub(super) fn readable<'a>(what: &str, text: &'a str) -> Result<&'a str, Error> {
    let text = text.trim();
    // Characters that turn text around could pass one name off as another.
    let hidden =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_legible = crate::protocol::visible(text).contains(char::is_alphanumeric);
    if !is_legible || text.chars().count() > 200 || text.contains(hidden) {
        let why = format!(
            "{what} must be 1 to 200 characters, with a letter or a digit and no control character"
        );
        return Err(Error::Invalid(why));
    }
    Ok(text)
}
