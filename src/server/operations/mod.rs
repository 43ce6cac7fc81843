//! Operations: calls that spend, wait for a user's approval, or must run once.
//!
//! ```text
//! waiting ─▶ approved ─▶ reserved ─▶ performed
//!    │          │           ▲    ├─▶ refused, by the service
//!    ▼          ▼           │    └─▶ not performed, which gives an approval back
//! declined, expired    a call within its limits
//! ```

mod approve;
mod begin;
mod breach;
mod settle;
pub(super) mod status;
mod summary;

pub(super) use breach::Breach;
pub(super) use settle::Unsettled;
pub(super) use summary::plain;

use super::App;
use super::grants::DAY;
use super::store::Operation;
use crate::protocol::Confirmation;
use crate::protocol::audit::Record;

/// How long a key and its answer are kept, in seconds.
const KEPT: i64 = DAY;

impl Operation {
    /// What its agent is told while it waits.
    pub fn confirmation(&self, app: &App) -> Confirmation {
        Confirmation {
            operation: self.id.clone(),
            summary: self.shown.summary.clone(),
            confirmation_uri: app.issuer.join(&format!("/approvals/{}", self.id)),
            status_uri: app.issuer.join(&format!("/operations/{}", self.id)),
            expires_at: timestamp(self.expires_at.unwrap_or_default()),
        }
    }

    fn named_in<'a>(&self, record: Record<'a>) -> Record<'a> {
        Record {
            user: self.user_id.clone().into(),
            agent: self.agent_id.clone().into(),
            grant: self.grant_id.clone().into(),
            service: self.service.clone().into(),
            action: self.action.clone().into(),
            operation: self.id.clone().into(),
            ..record
        }
    }
}

/// Unix seconds, in RFC 3339.
pub(super) fn timestamp(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).unwrap_or_default().to_string()
}
