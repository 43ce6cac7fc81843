//! The one atomic step before an action: replay it, refuse it, ask about it, or reserve for it.

mod assess;

use std::sync::Arc;

use http::StatusCode;

use super::KEPT;
use super::summary::summary;
use crate::Manifest;
use crate::manifest::{Action, Approval};
use crate::protocol::ErrorCode::{
    AccessDenied, ConfirmationRequired, IdempotencyKeyReused, InvalidRequest, InvalidToken,
    LimitExceeded, OutcomeUnknown, RateLimited,
};
use crate::protocol::jose::sha256;
use crate::protocol::operation::{Begin, MAX_SHOWN_BYTES, Verdict};
use crate::protocol::{
    Advice, Claims, Language, Limits, PublicUrl, Refusal, Scope, Terms, random_id,
};
use crate::server::error::Failure;
use crate::server::grants::DAY;
use crate::server::notices::{Kind, Notice};
use crate::server::store::{Case, Json, Operation, Reader, Shown, State, Write};
use crate::server::{App, Error};
use assess::Assessment;

/// How long a user has to approve, and the agent then to act, in seconds.
const APPROVAL_LIFETIME: i64 = DAY;
/// For this many seconds, a request with no key is taken for a retry of its approved like.
const RETRY_WINDOW: i64 = 60 * 60;
/// How many approvals of one agent may wait for one user, counting declined and replaced ones until they lapse.
const MAX_UNANSWERED: usize = 10;

struct Attempt {
    app: Arc<App>,
    service: PublicUrl,
    claims: Arc<Claims>,
    manifest: Arc<Manifest>,
    action: usize,
    limits: Limits,
    /// Whether the action had terms when the user decided, and has none now.
    has_lost_terms: bool,
    /// `request` and `key` are made this user's and this agent's own.
    begin: Begin,
}

impl App {
    pub(in crate::server) async fn begin(
        self: &Arc<Self>,
        service: PublicUrl,
        mut begin: Begin,
    ) -> Result<Verdict, Failure> {
        let claims = self
            .live_claims(&begin.token)
            .await?
            .filter(|claims| claims.aud.services() == [service.as_str()]);
        let Some(claims) = claims else {
            return Ok(InvalidToken.because("the token has expired or was revoked").into());
        };
        let is_sound = begin.attempt.starts_with("op_")
            && [&begin.attempt, &begin.manifest].iter().all(|id| Scope::is_name(id));
        let unknown =
            || InvalidRequest.because("the attempt, the manifest or the action is not valid");
        is_sound.then_some(()).ok_or_else(unknown)?;
        let manifest = self.registry.manifest(&self.store, &begin.manifest).await?;
        let action = manifest
            .actions()
            .iter()
            .find(|action| action.name == begin.action)
            .ok_or_else(unknown)?;
        begin.terms = begin
            .terms
            .map(Terms::checked)
            .transpose()
            .map_err(|error| InvalidRequest.because(error.to_string()))?;

        let (limits, has_lost_terms) = match self.limits_on(action, &begin, &claims).await? {
            Ok(found) => found,
            Err(refusal) => return Ok(refusal.into()),
        };
        let own = |text: &str| {
            sha256([&*claims.sub, &claims.client_id, service.as_str(), text].join("\0").as_bytes())
        };
        (begin.request, begin.key) = (own(&begin.request), begin.key.as_deref().map(own));
        let (app, action) = (self.clone(), action.index);
        Ok(self
            .store
            .decide(Attempt {
                app,
                service,
                claims,
                manifest,
                action,
                limits,
                has_lost_terms,
                begin,
            })
            .await?)
    }
}

impl Case for Attempt {
    type Verdict = Verdict;

    async fn judge(&self, db: &mut Reader<'_>) -> Result<(Write, Verdict), Error> {
        let (now, mut write) = (self.app.clock.seconds(), Write::default());
        let refuse = |refusal: Refusal| Ok((Write::default(), refusal.into()));

        let mut earlier = self.earlier(db, now).await?;
        if let Some(lapsed) =
            earlier.take_if(|earlier| earlier.kept_until.is_some_and(|end| end <= now))
        {
            write = write.put_operation(Operation {
                once_key: None,
                answer: None,
                kept_until: None,
                ..lapsed
            });
        }
        if let Some(verdict) = earlier.as_ref().and_then(|earlier| self.repeats(earlier, now)) {
            return Ok((Write::default(), verdict));
        }
        if self.begin.is_early {
            return Ok((Write::default(), Verdict::Unseen));
        }
        let Some(assessment) = self.assess(db, now).await? else {
            return refuse(
                InvalidToken.because("the grant was revoked, or its limits were changed"),
            );
        };
        let may_be_excused = self.action().approval == Approval::OverLimit;
        if let Some(breach) = assessment.breaches.first().filter(|_| !may_be_excused) {
            return refuse(self.exceeded(*breach, &assessment, now));
        }

        // What is left of `earlier` is an approval that was never used.
        let is_for_this = |approval: &Operation| {
            approval.shown.terms == self.begin.terms
                && approval.shown.needs_passkey >= self.action().needs_passkey
                && Some(&approval.grant_id) == self.claims.grant.as_ref()
                && assessment.breaches.iter().all(|breach| approval.shown.breaches.contains(breach))
        };
        match earlier.map(|approval| (approval.status(now), is_for_this(&approval), approval)) {
            Some((State::Waiting, true, approval)) => {
                return refuse(self.confirmation_required(&approval));
            }
            Some((State::Approved, true, approval)) => {
                let approval = Operation { attempt: Some(self.begin.attempt.clone()), ..approval };
                return Ok(self.reserve(write, approval, assessment, now));
            }
            Some((status, _, approval)) => {
                let state = if matches!(status, State::Waiting | State::Approved) {
                    State::Replaced
                } else {
                    status
                };
                write = write.put_operation(Operation { state, once_key: None, ..approval });
            }
            None => {}
        }
        if self.needs_approval(&assessment) {
            return self.ask(db, write, assessment, now).await;
        }
        Ok(self.reserve(write, self.operation(now), assessment, now))
    }
}

impl Attempt {
    fn action(&self) -> &Action {
        &self.manifest.actions()[self.action]
    }

    /// The operation with this key, or else the approval that this request is about.
    async fn earlier(&self, db: &mut Reader<'_>, now: i64) -> Result<Option<Operation>, Error> {
        if let Some(key) = &self.begin.key
            && let Some(keyed) = db.operation_by_key(key).await?
        {
            return Ok(Some(keyed));
        }
        if !self.action().may_ask() {
            return Ok(None);
        }
        // With a new key, or much later, the agent means to do the same thing again.
        let is_retry = |done: &Operation| {
            self.begin.key.is_none() && done.begun_at.is_some_and(|at| now < at + RETRY_WINDOW)
        };
        let approval = db.approval_of(&self.begin.request, now).await?;
        Ok(approval.filter(|approval| {
            !matches!(approval.state, State::Performed | State::Refused) || is_retry(approval)
        }))
    }

    /// The answer to a request that `earlier` has settled already.
    fn repeats(&self, earlier: &Operation, now: i64) -> Option<Verdict> {
        let refusal = match earlier.status(now) {
            _ if earlier.request != self.begin.request => {
                IdempotencyKeyReused.because("this Idempotency-Key was used for another request")
            }
            State::Performed | State::Refused => {
                return Some(Verdict::Replay {
                    operation: earlier.id.clone(),
                    answer: earlier.answer.clone(),
                });
            }
            State::Reserved => {
                let wait = if earlier.begun_at.is_some_and(|at| now < at + 60) { 1 } else { 60 };
                OutcomeUnknown
                    .because(format!(
                        "the earlier attempt {} is in progress, or nobody knows yet how it ended",
                        earlier.attempt_id()
                    ))
                    .retry_after(wait)
            }
            State::Declined if earlier.expires_at.is_some_and(|end| now < end) => {
                AccessDenied.because("the user declined this")
            }
            _ => return None,
        };
        Some(refusal.into())
    }

    async fn ask(
        &self,
        db: &mut Reader<'_>,
        write: Write,
        assessment: Assessment,
        now: i64,
    ) -> Result<(Write, Verdict), Error> {
        let refuse = |refusal: Refusal| Ok((Write::default(), refusal.into()));
        if self.claims.user().is_none() {
            return refuse(
                AccessDenied.because("this needs a user's approval, and the token is for no user"),
            );
        }
        let Some(fields) = self.begin.fields.clone() else {
            let why = format!(
                "this needs the user's approval, and is too long for that: over {MAX_SHOWN_BYTES} bytes"
            );
            return refuse(InvalidRequest.because(why).with_status(StatusCode::PAYLOAD_TOO_LARGE));
        };
        let unanswered = db.unanswered(&self.claims.sub, now).await?;
        if unanswered.iter().filter(|approval| approval.agent_id == self.claims.client_id).count()
            >= MAX_UNANSWERED
        {
            return refuse(
                RateLimited
                    .because("ten of this agent's actions wait for the user, or were declined or replaced")
                    .retry_after(60),
            );
        }
        let end = assessment.grant_ends_at.unwrap_or(i64::MAX).min(now + APPROVAL_LIFETIME);
        let mut approval = Operation {
            id: random_id("op_"),
            state: State::Waiting,
            expires_at: Some(end),
            kept_until: Some(end + KEPT),
            ..self.operation(now)
        };
        let shown = &mut approval.shown.0;
        (shown.fields, shown.breaches, shown.is_irreversible) =
            (fields, assessment.breaches, self.action().is_irreversible);

        let notice = |at, is_reminder| Notice {
            at,
            grant: approval.grant_id.clone(),
            kind: Kind::Waiting { operation: approval.id.clone(), is_reminder },
        };
        let (write, refusal) = (
            write.telling([notice(now, false), notice(now.midpoint(end), true)]),
            self.confirmation_required(&approval),
        );
        Ok((write.put_operation(approval), refusal.into()))
    }

    fn reserve(
        &self,
        mut write: Write,
        operation: Operation,
        assessment: Assessment,
        now: i64,
    ) -> (Write, Verdict) {
        if let Some(terms) = &self.begin.terms {
            let [Some(own), Some(all)] =
                assessment.totals.map(|totals| totals.plus(terms.amount, now))
            else {
                return (
                    Write::default(),
                    LimitExceeded.because("the amount is too large to count").into(),
                );
            };
            let mut totals = [own, all];
            for (is_overall, (limits, totals)) in [false, true]
                .into_iter()
                .zip([&self.limits, &assessment.overall].into_iter().zip(&mut totals))
            {
                for (&period, &budget) in limits
                    .budget
                    .iter()
                    .filter(|_| limits.currency.as_ref() == Some(&terms.currency))
                {
                    let (currency, spent) = (terms.currency.clone(), totals.spent(period, now));
                    let kind = Kind::BudgetLow { period, currency, budget, spent, is_overall };
                    let grant = self.claims.grant.clone().filter(|_| totals.warns(period, budget));
                    write = write.telling(grant.map(|grant| Notice { at: now, grant, kind }));
                }
            }
            write = write.put_totals(
                &operation.user_id,
                &self.claims.client_id,
                &terms.currency,
                &totals,
            );
        }
        let (verdict, once_key) =
            (Verdict::Proceed { operation: operation.attempt_id() }, self.begin.key.clone());
        // It is kept until it is settled, however long that takes.
        (
            write.put_operation(Operation {
                state: State::Reserved,
                begun_at: Some(now),
                once_key,
                kept_until: None,
                ..operation
            }),
            verdict,
        )
    }

    fn operation(&self, now: i64) -> Operation {
        let (Begin { terms, fields, .. }, claims) = (&self.begin, &*self.claims);
        let words = |language| {
            summary(
                &self.manifest,
                self.action(),
                fields.as_ref().unwrap_or(&Vec::new()),
                terms.as_ref(),
                language,
            )
        };
        let [summary, chinese] = [Language::English, Language::Chinese]
            .map(|language| self.action().may_ask().then(|| words(language)));
        let shown = Shown {
            summary: summary.unwrap_or_default(),
            chinese,
            needs_passkey: self.action().needs_passkey,
            terms: terms.clone(),
            sub_agent: claims.sub_agents().next().map(str::to_owned),
            ..Shown::default()
        };
        Operation {
            id: self.begin.attempt.clone(),
            user_id: claims.user().unwrap_or_default().to_owned(),
            grant_id: claims.grant.clone().unwrap_or_default(),
            agent_id: claims.client_id.clone(),
            service: self.service.to_string(),
            action: self.begin.action.clone(),
            request: self.begin.request.clone(),
            state: State::Reserved,
            shown: Json(shown),
            created_at: now,
            expires_at: None,
            begun_at: None,
            attempt: None,
            once_key: self.begin.key.clone(),
            answer: None,
            kept_until: None,
        }
    }

    fn confirmation_required(&self, approval: &Operation) -> Refusal {
        let refusal = ConfirmationRequired
            .because("the user must approve this first, and the agent then send it again");
        refusal.advising(Advice {
            confirmation: Some(approval.confirmation(&self.app)),
            ..Advice::default()
        })
    }
}
