//! One guarded call, whichever adapter carries it: who makes it, and its audit records.

use std::borrow::Cow;
use std::sync::Arc;

use axum::body::Body;
use http::request::Parts;
use http::{HeaderMap, Response};
use indexmap::IndexSet;

use super::enforce::Permit;
use super::pipeline::{Edition, Pipeline};
use super::reject::Rejection;
use super::release::Release;
use super::stream::Out;
use super::verify::is_dpop;
use super::{Caller, Repeatable};
use crate::manifest::Action;
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::dpop::Proof;
use crate::protocol::{ErrorCode, Refusal, TraceId};

/// Longer lists of scopes than this are left to the service's metadata.
const MAX_CHALLENGE_BYTES: usize = 2000;

/// A call in progress. However it ends, even by being dropped, it leaves a record.
pub(super) struct Call {
    pub guard: Arc<Pipeline>,
    /// The manifest version that applies from start to end.
    pub edition: Arc<Edition>,
    pub caller: Option<Caller>,
    pub action: Option<usize>,
    /// What to record in place of an action, for an MCP method that has none.
    pub method: &'static str,
    /// The server's id for it, if the server decided on it.
    pub operation: String,
    /// Whether it gets the answer of an earlier call.
    pub is_replay: bool,
    is_dpop: bool,
    proof: Option<Proof>,
    trace: TraceId,
    started: bool,
    /// What to record on drop, until an ending is recorded.
    unrecorded: Option<Outcome>,
    /// What a stream has sent so far, and why it stopped.
    streamed: (Vec<String>, Option<Refusal>),
}

impl Call {
    pub fn new(guard: Arc<Pipeline>, edition: Arc<Edition>, headers: &HeaderMap) -> Self {
        Self {
            guard,
            edition,
            caller: None,
            action: None,
            method: "",
            operation: String::new(),
            is_replay: false,
            is_dpop: is_dpop(headers),
            proof: None,
            trace: TraceId::of(headers),
            started: false,
            unrecorded: Some(Outcome::Interrupted),
            streamed: Default::default(),
        }
    }

    /// Verifies the token, if there is one, and any proof that it needs.
    pub fn identify(&mut self, request: &Parts) -> Result<(), Refusal> {
        self.caller = self.guard.verifier.identify(&request.headers)?;
        self.check_standing()?;
        if let Some(caller) = &self.caller {
            self.proof =
                self.guard.verifier.check_holder(caller, request, &self.edition.enforcer)?;
            self.edition.throttle.check(caller.claims())?;
        }
        Ok(())
    }

    pub fn check_standing(&self) -> Result<(), Refusal> {
        self.caller.as_ref().map_or(Ok(()), |caller| self.guard.verifier.check_standing(caller))
    }

    pub fn permit(&self) -> Option<&Permit> {
        self.caller.as_ref().map(|caller| &caller.0.permit)
    }

    /// The last steps before the service gets a request that has passed every check.
    pub async fn hand_over(
        &mut self,
        parts: Parts,
        had_body: bool,
        is_change: bool,
    ) -> Result<Parts, Refusal> {
        let mut parts = self.vet(parts, had_body, is_change).await?;
        if is_change {
            self.start_change().await?;
        } else {
            parts.extensions.insert(Repeatable);
        }
        Ok(parts)
    }

    pub async fn start_change(&mut self) -> Result<(), Refusal> {
        self.start(Vec::new(), "so the action was not carried out").await
    }

    /// The last checks of the caller, whom it then names to the service.
    pub async fn vet(
        &mut self,
        mut parts: Parts,
        had_body: bool,
        is_change: bool,
    ) -> Result<Parts, Refusal> {
        let proof = self.proof.take().filter(|_| is_change);
        self.guard.claim(proof).await?;
        if let Some(caller) = &self.caller {
            if let Some(hook) = &self.guard.hook {
                let refusal = ErrorCode::AccessDenied.because("the service refused this caller");
                parts = hook(caller.clone(), parts)
                    .await
                    .map_err(|status| refusal.with_status(status))?;
            }
            // The caller decides how long its body takes, and may have been revoked meanwhile.
            if had_body || is_change || self.guard.hook.is_some() {
                self.check_standing()?;
            }
            parts.extensions.insert(caller.clone());
        }
        Ok(parts)
    }

    /// Notes that the service failed without a response.
    pub fn fail(&mut self) {
        self.unrecorded = Some(Outcome::Failed);
    }

    /// Records a refusal, and answers with it.
    pub async fn refuse(mut self, refusal: Refusal) -> Response<Body> {
        self.refused(Outcome::Refused, &refusal).await;
        self.reject(refusal)
    }

    /// Records what the agent is about to receive, and only then gives it.
    pub async fn finish(mut self, release: Result<Release<'_>, Refusal>) -> Response<Body> {
        let checked = match release {
            Err(refusal) => Err((Outcome::Failed, refusal)),
            // What a change did must be told, but a slow read ends with its token.
            Ok(release) if self.started => Ok(release),
            Ok(release) => self
                .check_standing()
                .map(|()| release)
                .map_err(|refusal| (Outcome::Refused, refusal)),
        };
        let Release { response, fields, failed, flow } = match checked {
            Ok(release) => release,
            Err((outcome, refusal)) => {
                self.refused(outcome, &refusal).await;
                return self.reject(refusal);
            }
        };
        let consequence = if self.started {
            "so the response is withheld, although the service has handled the request"
        } else {
            "so the response is withheld"
        };
        let Some(flow) = flow else {
            let failed = failed || response.status().as_u16() >= 400;
            let number = self.push(&Record {
                status: Some(response.status().as_u16()),
                fields: fields.into_iter().map(Into::into).collect(),
                ..self.record(if failed { Outcome::Failed } else { Outcome::Allowed })
            });
            let stored = self.wait(number, consequence).await;
            self.unrecorded = None;
            let Err(refusal) = stored else { return response };
            // The first record may still arrive, and must not be the last word.
            if number.is_some() {
                self.guard.trail.push(&self.refusal(Outcome::Failed, &refusal));
            }
            return self.reject(refusal);
        };
        match self.start(fields, consequence).await {
            Ok(()) => response.map(|_| flow.into_body(Some(self))),
            Err(refusal) => self.refuse(refusal).await,
        }
    }

    /// Notes what a stream has sent, and how it ended if it has.
    pub fn sent(&mut self, out: &Out, ending: Option<&Result<(), Refusal>>) {
        let (fields, stopped) = &mut self.streamed;
        fields.extend(out.fields.iter().skip(fields.len()).cloned());
        *stopped = ending.and_then(|ending| ending.clone().err());
        self.unrecorded = Some(match ending {
            None => Outcome::Interrupted,
            Some(Ok(())) if !out.failed => Outcome::Allowed,
            Some(Err(refusal)) if refusal.code == ErrorCode::InvalidToken => Outcome::Refused,
            Some(_) => Outcome::Failed,
        });
    }

    /// Records a refusal, which releases nothing and so stands even if that fails.
    pub async fn refused(&mut self, outcome: Outcome, refusal: &Refusal) {
        let number = self.push(&self.refusal(outcome, refusal));
        self.unrecorded = None;
        if let Some(number) = number.filter(|_| refusal.code != ErrorCode::TemporarilyUnavailable) {
            self.guard.trail.is_stored(number).await;
        }
    }

    /// The response for `refusal`, whose challenge names the scope that the action needs.
    pub fn reject(&self, refusal: Refusal) -> Response<Body> {
        let needed = self.named().and_then(|action| action.scope.as_ref());
        self.reject_naming(refusal, needed.map(|scope| scope.as_str()))
    }

    /// The response for `refusal`, whose challenge names the scopes to ask for.
    pub fn reject_naming<'a>(
        &'a self,
        refusal: Refusal,
        needed: impl IntoIterator<Item = &'a str>,
    ) -> Response<Body> {
        // Some clients step up to exactly these, and would otherwise lose what they have.
        let held = self.caller.iter().filter(|_| refusal.code == ErrorCode::InsufficientScope);
        let scopes: IndexSet<_> = held.flat_map(Caller::scopes).chain(needed).collect();
        let scopes = Vec::from_iter(scopes).join(" ");
        let scope = (1..=MAX_CHALLENGE_BYTES).contains(&scopes.len()).then(|| scopes.into());
        self.guard.reject(Rejection { refusal, scope, is_dpop: self.is_dpop })
    }

    /// Records that a change is about to be made, or a stream of `fields` to begin.
    async fn start(&mut self, fields: Vec<Cow<'_, str>>, consequence: &str) -> Result<(), Refusal> {
        let fields = fields.into_iter().map(Into::into).collect();
        let number = self.push(&Record { fields, ..self.record(Outcome::Started) });
        self.started = number.is_some();
        self.wait(number, consequence).await
    }

    fn named(&self) -> Option<&Action> {
        self.edition.enforcer.manifest.actions().get(self.action?)
    }

    fn record(&self, outcome: Outcome) -> Record<'_> {
        let caller = self.caller.as_ref();
        Record {
            user: caller.and_then(Caller::user).unwrap_or_default().into(),
            agent: caller.map(Caller::agent).unwrap_or_default().into(),
            sub_agents: caller.into_iter().flat_map(Caller::sub_agents).map(Into::into).collect(),
            grant: caller.and_then(Caller::grant).unwrap_or_default().into(),
            action: self.named().map_or(self.method, |action| &action.name).into(),
            operation: self.operation.as_str().into(),
            reason: if self.is_replay {
                "replayed: it got the earlier answer, and nothing was done again"
            } else {
                ""
            }
            .into(),
            manifest: self.edition.enforcer.manifest.version().into(),
            ..Record::new(self.guard.verifier.clock.now(), Event::Request, outcome, self.trace)
        }
    }

    fn refusal(&self, outcome: Outcome, refusal: &Refusal) -> Record<'_> {
        Record { status: Some(refusal.status.as_u16()), ..self.record(outcome).because(refusal) }
    }

    fn push(&self, record: &Record<'_>) -> Option<u64> {
        // Callers with no token get half the room, so that they cannot shut agents out.
        let (trail, share) = (&self.guard.trail, if self.caller.is_some() { 1 } else { 2 });
        (self.started || trail.has_room(share)).then(|| trail.push(record))
    }

    async fn wait(&self, number: Option<u64>, consequence: &str) -> Result<(), Refusal> {
        let cause = match number {
            Some(number) if self.guard.trail.is_stored(number).await => return Ok(()),
            Some(_) => "the audit record could not be stored in time",
            None => "the guard has no room for more audit records",
        };
        Err(ErrorCode::TemporarilyUnavailable.because(format!("{cause}, {consequence}")))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let Some(outcome) = self.unrecorded else { return };
        let outcome = if std::thread::panicking() { Outcome::Failed } else { outcome };
        let (fields, stopped) = &self.streamed;
        let record =
            Record { fields: fields.iter().map(Into::into).collect(), ..self.record(outcome) };
        self.push(&stopped.iter().fold(record, Record::because));
    }
}
