//! Where a record appears in its user's activity.

use crate::protocol::audit::{Event, Outcome, Record};

/// What is stored beside a record to find it by. All are empty for one that no user is shown.
#[derive(Clone, Default, PartialEq, sqlx::FromRow)]
pub(in crate::server) struct Listing {
    pub user_id: Option<String>,
    pub at: Option<i64>,
    pub grant_id: Option<String>,
    pub kind: Option<String>,
}

/// What a user can filter their activity by.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::server) enum Kind {
    /// An agent did something.
    Done,
    /// An agent, or someone at the login page, was stopped.
    Refused,
    /// An agent has to wait for the user.
    Asked,
    Failed,
    Started,
    /// The user decided something, or something happened to the account.
    Own,
}

impl Listing {
    pub fn of(record: &Record<'_>) -> Self {
        // Routine renewals would drown the rest, and a guard speaks only of grants.
        let is_routine = record.event == Event::Token && record.outcome == Outcome::Allowed;
        let is_stray = record.event == Event::Request && record.grant.is_empty();
        if record.user.is_empty() || is_routine || is_stray {
            return Self::default();
        }
        Self {
            user_id: Some(record.user.to_string()),
            at: Some(record.time.as_second()),
            grant_id: Some(record.grant.to_string()),
            kind: Some(Kind::of(record).as_str().into()),
        }
    }
}

impl Kind {
    pub fn of(record: &Record<'_>) -> Self {
        let is_agents = matches!(record.event, Event::Request | Event::Token | Event::Delegation);
        match record.outcome {
            Outcome::Refused if record.reason.starts_with("confirmation_required") => Self::Asked,
            Outcome::Refused if is_agents || record.event == Event::Login => Self::Refused,
            _ if !is_agents => Self::Own,
            Outcome::Allowed => Self::Done,
            Outcome::Started => Self::Started,
            _ => Self::Failed,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Refused => "refused",
            Self::Asked => "asked",
            Self::Failed => "failed",
            Self::Started => "started",
            Self::Own => "own",
        }
    }
}
