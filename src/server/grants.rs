//! The life of a grant: made by a user's consent, perhaps narrowed, and ended by time or by revocation.

use serde::Serialize;

use super::notices::Notice;
use super::operations::timestamp;
use super::store::{Grant, Json, Write};
use super::{App, Error};
use crate::Manifest;
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::{Access, Scope, TraceId};

/// Whether a grant still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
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
    /// Its value in a form.
    pub name: &'static str,
    pub seconds: Option<i64>,
}

pub(super) const DAY: i64 = 24 * 60 * 60;

/// The first is chosen unless the user picks another.
pub(super) const TERMS: [Term; 4] = [
    Term { name: "task", seconds: Some(60 * 60) },
    Term { name: "day", seconds: Some(DAY) },
    Term { name: "month", seconds: Some(30 * DAY) },
    Term { name: "forever", seconds: None },
];

impl Term {
    pub fn named(name: &str) -> Option<&'static Self> {
        TERMS.iter().find(|term| term.name == name)
    }
}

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
        self.store.commit(self.revocation(grant, reason, trace)).await.map(drop)
    }

    /// What to commit so that `grant` allows no more than `most`, and ends by `end`. With nothing
    /// left it is revoked, and with nothing taken away there is nothing to commit.
    pub(super) fn narrowing(
        &self,
        grant: &Grant,
        manifest: &Manifest,
        most: &Access,
        end: Option<i64>,
        by: &'static str,
        trace: TraceId,
    ) -> Option<Write> {
        let (access, now) = (grant.access.0.clone().within(most), self.clock.seconds());
        let expires_at = end.map(|end| end.max(now)).into_iter().chain(grant.expires_at).min();
        if access.is_empty() {
            return Some(self.revocation(grant, &format!("revoked by {by}"), trace));
        }
        if access == *grant.access && expires_at == grant.expires_at {
            return None;
        }
        let sooner = expires_at.filter(|_| expires_at != grant.expires_at);
        let until = sooner.map(|end| format!(", to end at {}", timestamp(end))).unwrap_or_default();
        let is_bounded = access
            .scopes()
            .map(Scope::resource)
            .any(|name| access.bounds(name) != grant.access.bounds(name));
        let fewer = if is_bounded { ", to fewer records" } else { "" };
        let record = Record {
            scope: access.scope_list().into(),
            fields: manifest.shared_fields(&access).into_iter().map(Into::into).collect(),
            manifest: manifest.version().into(),
            reason: format!("narrowed by {by}{fewer}{until}").into(),
            ..grant.named_in(self.record(Event::Narrowing, Outcome::Allowed, trace))
        };
        let lost =
            grant.access.scopes().map(Scope::as_str).filter(|scope| !access.has_scope(scope));
        let declined = Vec::from_iter(grant.declined.split_whitespace().chain(lost)).join(" ");
        let changes = grant.changes + 1;
        let left =
            Grant { access: Json(access.clone()), declined, expires_at, changes, ..grant.clone() };
        let ending = sooner.and_then(|end| Notice::of_ending(&grant.id, now, end));
        let is_lost = |scope: &Scope| {
            grant.access.has_scope(scope.as_str()) && !access.has_scope(scope.as_str())
        };
        let lost = manifest
            .actions()
            .iter()
            .filter(|action| action.may_ask() && action.scope.iter().any(is_lost));
        let write = lost.fold(Write::narrow_grant(&left, now), |write, action| {
            write.ending_approvals(&grant.id, &action.name)
        });
        Some(write.telling(ending).record(&record))
    }

    fn revocation(&self, grant: &Grant, reason: &str, trace: TraceId) -> Write {
        let record = grant.named_in(self.record(Event::Revocation, Outcome::Allowed, trace));
        Write::revoke_grant(grant, self.clock.seconds())
            .record(&Record { reason: reason.into(), ..record })
    }
}
