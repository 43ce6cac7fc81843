//! The life of a grant: made by a user's consent, ended by time or by revocation.

use serde::Serialize;

use super::store::{Grant, Write};
use super::{App, Error};
use crate::protocol::TraceId;
use crate::protocol::audit::{Event, Outcome, Record};

/// Whether a grant still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GrantStatus {
    /// It holds.
    Active,
    /// Its time ran out, or the agent never took it up.
    Expired,
    /// It was revoked, or its user, agent or service was removed.
    Revoked,
}

/// A choice of how long a grant lasts.
pub(super) struct Term {
    /// Its value in the consent form.
    pub name: &'static str,
    pub label: &'static str,
    pub note: &'static str,
    pub seconds: Option<i64>,
}

pub(super) const DAY: i64 = 24 * 60 * 60;

/// The first is chosen unless the user picks another.
pub(super) const TERMS: [Term; 4] = [
    Term {
        name: "task",
        label: "This task only",
        note: "One hour, no renewal",
        seconds: Some(60 * 60),
    },
    Term { name: "day", label: "A day", note: "24 hours", seconds: Some(DAY) },
    Term { name: "month", label: "30 days", note: "Then it asks again", seconds: Some(30 * DAY) },
    Term { name: "forever", label: "Until revoked", note: "No end date", seconds: None },
];

impl Grant {
    /// How long an authorization code works, in seconds.
    pub const CODE_LIFETIME: i64 = 5 * 60;

    /// What a token calls a grant as it stood at one revision.
    pub fn revision_id(grant: &str, revision: i64) -> String {
        format!("{grant}.{revision}")
    }

    /// When it ends, or ended, without being revoked.
    pub fn end(&self) -> Option<i64> {
        if self.generation == 0 {
            Some(self.created_at + Self::CODE_LIFETIME)
        } else {
            self.expires_at
        }
    }

    pub fn status(&self, now: i64) -> GrantStatus {
        match (self.revoked_at, self.end()) {
            (Some(_), _) => GrantStatus::Revoked,
            (None, Some(end)) if now >= end => GrantStatus::Expired,
            (None, _) => GrantStatus::Active,
        }
    }

    /// `record`, saying that it concerns this grant.
    pub fn named_in<'a>(&self, record: Record<'a>) -> Record<'a> {
        Record {
            user: self.user_id.clone().into(),
            agent: self.agent_id.clone().into(),
            grant: self.id.clone().into(),
            service: self.service.clone().into(),
            ..record
        }
    }
}

impl App {
    /// Revokes `grant` and its tokens, and returns once that is durable.
    pub(super) async fn revoke(
        &self,
        grant: &Grant,
        reason: &'static str,
        trace: TraceId,
    ) -> Result<(), Error> {
        let record = grant.named_in(self.record(Event::Revocation, Outcome::Allowed, trace));
        let write = Write::revoke_grant(grant, self.clock.seconds());
        self.store.commit(write.record(&Record { reason: reason.into(), ..record })).await.map(drop)
    }
}
