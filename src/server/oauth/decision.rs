//! Answering an authorization request: the user's yes or no, or a refusal that spares them the page.

use serde_json::json;

use super::authorize::{Authorization, Channel, no_longer_open, with_narrower};
use super::callback::Refused;
use crate::protocol::ErrorCode::{AccessDenied, InvalidTarget, SlowDown};
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::{Access, Refusal, TraceId, random_id};
use crate::server::error::Failure;
use crate::server::grants::Term;
use crate::server::notices::Notice;
use crate::server::secret::Hash;
use crate::server::store::{NewGrant, User, Write};
use crate::server::{App, Secret, Voucher};

/// After this many denials in a window, with no consent between, an agent waits for its end.
const MAX_DENIALS: i64 = 5;
const WINDOW: i64 = 15 * 60;

impl Authorization {
    /// Refuses a request that `user` should not be shown.
    pub async fn screen(&self, app: &App, user: &User, trace: TraceId) -> Result<(), Refused> {
        let (owner, now) = (&self.asked.service.owner, app.clock.seconds());
        let refusal = if owner.as_ref().is_some_and(|owner| !user.is(owner)) {
            AccessDenied
                .because("the service holds another user's data, and only its owner can grant it")
        } else if let Some(end) =
            app.store.exhausted_until(self.denials(app, user).await?, MAX_DENIALS, now).await?
        {
            let wait = end.abs_diff(now);
            let why = format!(
                "the user has denied {MAX_DENIALS} requests in a row; ask again in {wait} seconds"
            );
            SlowDown.because(why).retry_after(wait)
        } else {
            return Ok(());
        };
        self.refuse(app, user, &refusal, trace).await?;
        Err(match &self.channel {
            Channel::Browser { callback, .. } => callback.unasked(app, &self.agent, refusal),
            Channel::Device { .. } => refusal.with_status(http::StatusCode::BAD_REQUEST).into(),
        })
    }

    /// Stores a grant of `access`, and returns where the user goes next.
    pub async fn allow(
        &self,
        app: &App,
        user: &User,
        access: &Access,
        term: &Term,
        trace: TraceId,
    ) -> Result<String, Failure> {
        let (id, now, service) = (random_id("grt_"), app.clock.seconds(), &self.asked.service);
        let (code, code_challenge, redirect_uri, bound_key, next) = match &self.channel {
            Channel::Browser { callback, code_challenge, key } => {
                let code = Secret::generate("hpc_");
                let next = callback.url(app, &json!({ "code": code.expose() }));
                (code.hash(), &**code_challenge, &*callback.uri, key.clone(), next)
            }
            // No verifier matches an empty challenge, so a device code is no authorization code.
            Channel::Device { device_code, .. } => {
                (device_code.clone(), "", "", None, app.issuer.join("/device/allowed"))
            }
        };
        // An agent whose id is a URL is stored only once a user has allowed it.
        if self.agent.profile.vouched_by == Voucher::Domain {
            app.store
                .commit(Write::put_agent(&self.agent.id, &self.agent.profile, None, None))
                .await?;
        }
        let mut declined = self.asked.access.clone();
        declined.retain(|scope| !access.has_scope(scope.as_str()));
        let write = Write::add_grant(NewGrant {
            id: &id,
            user,
            agent: &self.agent.id,
            service: service.url.as_str(),
            access,
            declined: declined.scope_list(),
            manifest: service.manifest.version(),
            created_at: now,
            expires_at: term.seconds.map(|seconds| now + seconds),
            code,
            code_challenge,
            redirect_uri,
            bound_key,
            request: self.stored.clone(),
        });
        let ending = term.seconds.and_then(|seconds| Notice::of_ending(&id, now, now + seconds));
        let record = Record {
            grant: id.as_str().into(),
            fields: service.manifest.shared_fields(access).into_iter().map(Into::into).collect(),
            ..self.record(app, user, access, Outcome::Allowed, trace)
        };
        if app
            .store
            .commit(
                write
                    .forget_attempts(self.denials(app, user).await?)
                    .telling(ending)
                    .record(&record),
            )
            .await?
        {
            return Ok(next);
        }
        let refusal = InvalidTarget
            .because("the service, its owner or the user's rules changed meanwhile; ask again");
        self.refuse(app, user, &refusal, trace).await
    }

    /// Stores the user's no, and returns where they go next.
    pub async fn deny(&self, app: &App, user: &User, trace: TraceId) -> Result<String, Failure> {
        let refusal = AccessDenied.because("the user denied the request");
        let refusal = with_narrower(
            refusal,
            &self.asked.service,
            &self.agent,
            self.asked.access.scopes().collect(),
        );
        let next = self.refuse(app, user, &refusal, trace).await?;
        app.store
            .commit(Write::attempt(
                &self.denials(app, user).await?,
                MAX_DENIALS,
                app.clock.seconds(),
                WINDOW,
            ))
            .await?;
        Ok(next)
    }

    async fn refuse(
        &self,
        app: &App,
        user: &User,
        refusal: &Refusal,
        trace: TraceId,
    ) -> Result<String, Failure> {
        let write = self.stored.clone().map(|stored| Write::refuse_request(stored, refusal.body()));
        let record = self.record(app, user, &self.asked.access, Outcome::Refused, trace);
        if !app.store.commit(write.unwrap_or_default().record(&record.because(refusal))).await? {
            return Err(no_longer_open().into());
        }
        Ok(match &self.channel {
            Channel::Browser { callback, .. } => callback.refusal(app, refusal),
            Channel::Device { .. } => app.issuer.join("/device/denied"),
        })
    }

    /// What denials are counted by. A new id costs a stranger nothing, so it resets no count.
    async fn denials(&self, app: &App, user: &User) -> Result<Hash, Failure> {
        let asker = match self.agent.profile.vouched_by {
            Voucher::Operator => &self.agent.id,
            _ if app.store.has_allowed(&user.id, &self.agent.id).await? => &self.agent.id,
            Voucher::Domain | Voucher::Itself => {
                self.agent.profile.operator.as_deref().unwrap_or_default()
            }
        };
        Ok(Hash::of(format!("denials\0{}\0{asker}", user.id)))
    }

    fn record<'a>(
        &'a self,
        app: &App,
        user: &'a User,
        access: &Access,
        outcome: Outcome,
        trace: TraceId,
    ) -> Record<'a> {
        Record {
            user: user.id.as_str().into(),
            agent: self.agent.id.as_str().into(),
            service: self.asked.service.url.as_str().into(),
            scope: access.scope_list().into(),
            manifest: self.asked.service.manifest.version().into(),
            ..app.record(Event::Consent, outcome, trace)
        }
    }
}
