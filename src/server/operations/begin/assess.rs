//! What a user's limits say about an attempt.

use super::Attempt;
use crate::manifest::{Action, Approval};
use crate::protocol::ErrorCode::LimitExceeded;
use crate::protocol::operation::Begin;
use crate::protocol::{Advice, Claims, Language, Limits, Refusal, Terms};
use crate::server::operations::Breach;
use crate::server::store::{Grant, Reader, Totals};
use crate::server::{App, Error};

pub(super) struct Assessment {
    pub breaches: Vec<Breach>,
    pub totals: [Totals; 2],
    pub overall: Limits,
    pub grant_ends_at: Option<i64>,
}

impl App {
    /// The limits on `action`, and whether it has lost the terms that they need.
    ///
    /// What the user set still holds if a later manifest moves the action to another resource.
    pub(super) async fn limits_on(
        &self,
        action: &Action,
        begin: &Begin,
        claims: &Claims,
    ) -> Result<Result<(Limits, bool), Refusal>, Error> {
        let entry = claims
            .authorization_details
            .iter()
            .find(|entry| Some(&*entry.resource) == action.resource());
        let mut limits = entry.map(|entry| entry.limits.clone()).unwrap_or_default();
        let seen = claims.manifest.as_ref().filter(|seen| **seen != begin.manifest);
        let Some((seen, grant)) = seen.zip(claims.grant.as_ref()) else {
            return Ok(Ok((limits, false)));
        };
        let (seen, grant) =
            (self.registry.manifest(&self.store, seen).await?, self.store.grant(grant).await?);
        let mut had_terms = false;
        for old in seen.actions().iter().filter(|old| old.is_same(action)) {
            had_terms |= old.terms.is_some();
            // The token may have been narrowed to leave that resource out.
            let moved = old.resource().filter(|resource| Some(*resource) != action.resource());
            let Some(set) =
                moved.zip(grant.as_ref()).map(|(resource, grant)| grant.access.limits(resource))
            else {
                continue;
            };
            let Some(both) = limits.and(set).ok().filter(|_| !set.off_limits.contains(&old.name))
            else {
                return Ok(Err(LimitExceeded.because("the user's limits on this action, from before the service changed it, forbid it")));
            };
            limits = Limits { skip_approval: both.skip_approval && set.skip_approval, ..both };
        }
        let has_lost_terms = had_terms && action.terms.is_none() && limits.needs_terms();
        Ok(Ok((limits, has_lost_terms)))
    }
}

impl Attempt {
    /// Nothing, if the token no longer states its grant.
    pub(super) async fn assess(
        &self,
        db: &mut Reader<'_>,
        now: i64,
    ) -> Result<Option<Assessment>, Error> {
        let mut assessment = Assessment {
            breaches: Vec::new(),
            totals: Default::default(),
            overall: Limits::default(),
            grant_ends_at: None,
        };
        if let Some(grant) = &self.claims.grant {
            let standing = db.standing(grant).await?;
            let standing = standing.filter(|standing| {
                self.claims.revision == Some(Grant::revision_id(grant, standing.revision))
            });
            let Some(standing) = standing else { return Ok(None) };
            (assessment.overall, assessment.grant_ends_at) =
                (standing.budget.0, standing.expires_at);
        }
        assessment.breaches.extend(self.has_lost_terms.then_some(Breach::NoTerms));
        if let Some(terms) = &self.begin.terms {
            assessment.totals = db
                .totals(
                    self.claims.user().unwrap_or_default(),
                    &self.claims.client_id,
                    &terms.currency,
                )
                .await?;
            assessment.breaches =
                Breach::all(terms, &self.limits, &assessment.overall, &assessment.totals, now);
        }
        Ok(Some(assessment))
    }

    pub(super) fn needs_approval(&self, assessment: &Assessment) -> bool {
        let (action, limits, terms) = (self.action(), &self.limits, self.begin.terms.as_ref());
        let is_above = |terms: &Terms| {
            limits.ask_above.is_some_and(|most| {
                limits.currency.as_ref() != Some(&terms.currency) || terms.amount > most
            })
        };
        // Skipping holds only within limits, and an action that spends may have come after the user's choice.
        let is_skipped = limits.skip_approval
            && !action.needs_passkey
            && (terms.is_none() || limits.has_ceiling());
        action.approval == Approval::Always
            || (action.is_irreversible && !is_skipped)
            || terms.is_some_and(is_above)
            || !assessment.breaches.is_empty()
    }

    /// An agent learns what is left of its own budget, and nothing of what others have spent.
    pub(super) fn exceeded(&self, breach: Breach, assessment: &Assessment, now: i64) -> Refusal {
        let left = |period| {
            Some(self.limits.budget.get(&period)?.less(assessment.totals[0].spent(period, now)))
        };
        let remaining = if let Breach::Budget(period) = breach { left(period) } else { None };
        LimitExceeded
            .because(format!("this {}", breach.words(Language::English)))
            .advising(Advice { remaining, ..Advice::default() })
    }
}
