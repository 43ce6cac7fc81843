//! Finding and settling the actions whose outcome is not known.

use jiff::Timestamp;
use serde::Serialize;

use super::Admin;
use crate::protocol::operation::{Settled, Settlement};
use crate::protocol::{Terms, excerpt};
use crate::server::Error;
use crate::server::operations::Unsettled;
use crate::server::store::Operation;

/// An action that is in progress, or whose outcome nobody has told the server.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OperationSummary {
    /// What the service was given as `Hallpass-Operation`.
    pub id: String,
    /// The user's id, or nothing for an agent that acts as itself.
    pub user: String,
    /// The agent's `client_id`.
    pub agent: String,
    /// The service's URL.
    pub service: String,
    /// The manifest's action.
    pub action: String,
    /// What is reserved for it.
    pub terms: Option<Terms>,
    /// When it was sent to the service.
    pub begun_at: Timestamp,
}

impl Admin<'_> {
    /// The next page of unsettled operations whose ids come after `after`. Start with `""`.
    pub async fn unsettled(&self, after: &str) -> Result<Vec<OperationSummary>, Error> {
        let summary = |operation: Operation| OperationSummary {
            id: operation.attempt_id(),
            user: operation.user_id,
            agent: operation.agent_id,
            service: operation.service,
            action: operation.action,
            terms: operation.shown.0.terms,
            begun_at: Timestamp::from_second(operation.begun_at.unwrap_or_default())
                .unwrap_or_default(),
        };
        Ok(self
            .app
            .store
            .connection()
            .await?
            .read()
            .reserved_after(after)
            .await?
            .into_iter()
            .map(summary)
            .collect())
    }

    /// Counts an operation as spent, or else releases it so that a retry may perform it.
    pub async fn settle(&self, id: &str, was_performed: bool) -> Result<(), Error> {
        let outcome = if was_performed { Settled::Performed } else { Settled::NotPerformed };
        let settled = self
            .app
            .settle(None, Settlement { operation: id.to_owned(), outcome, answer: None })
            .await?;
        settled.map_err(|why| match why {
            Unsettled::Unknown => {
                Error::Unknown(format!("there is no operation with the id `{}`", excerpt(id)))
            }
            Unsettled::Contradicted => {
                Error::Conflict("the operation was settled otherwise, or has not begun".into())
            }
        })
    }
}
