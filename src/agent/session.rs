//! Calling a service, with a token that is renewed or widened when that is needed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderValue, Method, StatusCode};
use reqwest::{Request, RequestBuilder, Response};
use tokio::sync::Mutex;

use super::approval::Show;
use super::error::Fault;
use super::renewal::Keeper;
use super::{Ask, Error, Prompt, Tokens};
use crate::protocol::operation::IDEMPOTENCY_KEY;
use crate::protocol::{Confirmation, dpop, random_id};

/// The pauses before a change that got no clear answer is sent again under its key.
const RETRIES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(2)];
/// A price that keeps changing must not keep a user answering.
const MAX_APPROVALS: usize = 3;

/// An agent that is signed in. Clones share their tokens.
#[derive(Clone)]
pub struct Session {
    keeper: Arc<Keeper>,
    prompt: Option<Prompt>,
    show_approval: Option<Show>,
    /// Held while the user is asked, so that many refused calls make one request.
    asking: Arc<Mutex<()>>,
}

/// What can put a refused call right. Each is tried once.
#[derive(PartialEq)]
enum Remedy {
    Nonce,
    Renewal,
    StepUp,
}

impl Session {
    pub(super) fn new(keeper: Arc<Keeper>) -> Self {
        Self { keeper, prompt: None, show_approval: None, asking: Arc::default() }
    }

    /// Asks the user through `prompt` when a call needs a scope that they have not decided on.
    #[must_use]
    pub fn stepping_up(self, prompt: Prompt) -> Self {
        Self { prompt: Some(prompt), ..self }
    }

    /// When an action needs the user's approval, calls `show`, waits, and sends the action again.
    #[must_use]
    pub fn waiting(self, show: impl Fn(&Confirmation) + Send + Sync + 'static) -> Self {
        Self { show_approval: Some(Arc::new(show)), ..self }
    }

    /// Calls `GET` on `path`, which is relative to the service's URL.
    pub async fn get(&self, path: &str) -> Result<Response, Error> {
        self.send(self.request(Method::GET, path)).await
    }

    /// Starts a call to `path`, to finish and give to [`send`](Self::send).
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let (agent, path) = (&self.keeper.agent, path.trim_start_matches('/'));
        let service = &agent.found.service;
        let url =
            if path.is_empty() { service.to_string() } else { service.join(&format!("/{path}")) };
        agent.to_service.http.request(method, url)
    }

    /// Sends `request` with the token. Any status but a 2xx, 303 or 304 is an error.
    ///
    /// A call that the guard refuses for its token is sent again with a renewed or a wider one.
    /// A change gets an `Idempotency-Key` if it has none, and is repeated under that key when it gets
    /// no clear answer. Nothing is sent again if its body is a stream.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let (http, request) = request.build_split();
        let (mut request, agent) = (request?, &self.keeper.agent);
        let service = &agent.found.service;
        let rest = request.url().as_str().strip_prefix(&service.join(""));
        if !rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?'])) {
            return Err(Error::Untrusted(format!("the token is only for URLs beneath {service}")));
        }
        let is_keyed =
            agent.found.resource.idempotency_key_supported && !request.method().is_safe();
        if is_keyed && !request.headers().contains_key(IDEMPOTENCY_KEY) {
            request
                .headers_mut()
                .extend(random_id("").try_into().ok().map(|key| (IDEMPOTENCY_KEY, key)));
        }
        let key = request.headers().get(IDEMPOTENCY_KEY).filter(|_| is_keyed);
        let key = key.and_then(|key| key.to_str().ok()).map(str::to_owned);
        let (mut pauses, mut approvals, mut doubt) = (RETRIES.iter(), 0..MAX_APPROVALS, None);
        let error = loop {
            let again = request.try_clone();
            let error = match self.authorized(&http, request).await {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            let is_unclear = key.is_some() && error.is_unclear();
            if is_unclear {
                doubt = Some(error.to_string());
            } else if error.settles() {
                doubt = None;
            }
            let Some(again) = again else { break error };
            match (&error, &self.show_approval) {
                (Error::ConfirmationRequired(asked), Some(show)) if approvals.next().is_some() => {
                    show(asked);
                    agent.await_approval(asked).await?;
                }
                _ if is_unclear && let Some(pause) = pauses.next() => {
                    tokio::time::sleep(*pause).await
                }
                _ => break error,
            }
            request = again;
        };
        Err(doubt
            .zip(key)
            .map_or(error, |(description, key)| Error::OutcomeUnknown { description, key }))
    }

    /// Sends `request`, and mends what the guard finds wrong with the token.
    async fn authorized(
        &self,
        http: &reqwest::Client,
        mut request: Request,
    ) -> Result<Response, Error> {
        let (mut tokens, mut tried) = (self.fresh_tokens().await?, Vec::new());
        loop {
            let again = request.try_clone();
            let mut fault = match self.attempt(http, request, &tokens).await? {
                Ok(response) => return Ok(response),
                Err(fault) => fault,
            };
            if let Some(asked) = fault.advice.confirmation.take() {
                return Err(Error::ConfirmationRequired(self.keeper.agent.vetted(asked)?.into()));
            }
            let remedy = remedy(&fault).filter(|remedy| !tried.contains(remedy));
            let Some((remedy, again)) = remedy.zip(again) else { return Err(fault.into()) };
            tokens = match remedy {
                Remedy::Nonce => tokens,
                Remedy::Renewal => match self.keeper.fresh(Some(&tokens.access_token)).await {
                    Err(Error::Expired(_)) if fault.advice.reason.is_some() => {
                        return Err(fault.into());
                    }
                    renewed => renewed?,
                },
                Remedy::StepUp => {
                    let wider = self
                        .step_up(&tokens, fault.challenge.as_deref().unwrap_or_default())
                        .await?;
                    wider.ok_or(fault)?
                }
            };
            tried.push(remedy);
            request = again;
        }
    }

    /// The tokens as they are, to keep for [`Agent::resume`](super::Agent::resume).
    pub async fn tokens(&self) -> Tokens {
        self.keeper.tokens().await
    }

    /// The tokens, renewed first if a third or less of the access token's life is left.
    pub async fn fresh_tokens(&self) -> Result<Tokens, Error> {
        self.keeper.fresh(None).await
    }

    /// Renews the tokens now.
    pub async fn refresh(&self) -> Result<(), Error> {
        self.keeper.fresh(Some(&self.tokens().await.access_token)).await.map(drop)
    }

    /// A token for the sub-agent `name`, with no more than `ask`. It ends with this session's
    /// current access token, and cannot be renewed (RFC 8693).
    pub async fn delegate(&self, ask: &Ask, name: &str) -> Result<Tokens, Error> {
        let (agent, parent) = (&self.keeper.agent, self.fresh_tokens().await?);
        match agent.handed_on(&parent, ask, name).await {
            // The exchange does not say why a token is dead. A renewal does, or mends it.
            Err(Error::Refused { code, .. })
                if code == "invalid_request" && parent.refresh_token.is_some() =>
            {
                agent
                    .handed_on(&self.keeper.fresh(Some(&parent.access_token)).await?, ask, name)
                    .await
            }
            handed => handed,
        }
    }

    /// Gives the grant up, which ends all of its tokens, and takes them out of the store.
    pub async fn revoke(&self) -> Result<(), Error> {
        self.keeper.end().await
    }

    async fn attempt(
        &self,
        http: &reqwest::Client,
        mut request: Request,
        tokens: &Tokens,
    ) -> Result<Result<Response, Fault>, Error> {
        let (agent, token) = (&self.keeper.agent, &tokens.access_token);
        let scheme = if tokens.key.is_some() { dpop::SCHEME } else { "Bearer" };
        let unusable = |_| Error::Invalid("the access token cannot be sent in a header".into());
        let mut value =
            HeaderValue::try_from(format!("{scheme} {}", token.expose())).map_err(unusable)?;
        value.set_sensitive(true);
        request.headers_mut().insert(AUTHORIZATION, value);
        if let Some(key) = &tokens.key {
            agent.to_service.prove(&mut request, key, Some(token), agent.clock.seconds())?;
        }
        agent.to_service.send(http, request).await
    }

    /// Tokens with the `needed` scopes that `refused` lacks, if the user gives them.
    async fn step_up(&self, refused: &Tokens, needed: &[String]) -> Result<Option<Tokens>, Error> {
        let Some(prompt) = &self.prompt else { return Ok(None) };
        let (_asking, _elsewhere) = (self.asking.lock().await, self.keeper.lock_asking().await?);
        let held = self.keeper.latest().await?;
        let missing: BTreeSet<_> =
            needed.iter().filter(|scope| !refused.scopes.contains(scope)).cloned().collect();
        let suffices = |tokens: &Tokens| missing.iter().all(|scope| tokens.scopes.contains(scope));
        if suffices(&held) || held.origin.is_itself || !missing.is_disjoint(&held.origin.declined) {
            // Another call may have asked meanwhile.
            return Ok((!missing.is_empty() && suffices(&held)).then_some(held));
        }
        let scopes = held.scopes.iter().chain(&missing).cloned().collect();
        let ask = held.origin.asked.again(scopes, &held.authorization_details);
        let mut wider = match prompt.ask(&self.keeper.agent, &ask).await {
            Err(Error::Denied { .. }) => return self.keeper.decline(missing).await.map(|()| None),
            wider => wider?,
        };
        wider.origin = held.origin;
        wider
            .origin
            .declined
            .extend(ask.scopes.into_iter().filter(|scope| !wider.scopes.contains(scope)));
        let replaced = self.keeper.replace(wider.clone()).await;
        // After a logout meanwhile, it is the new grant that nobody holds.
        self.keeper.agent.give_up(Some(replaced.clone().unwrap_or_else(|_| wider.clone()))).await;
        replaced?;
        Ok(suffices(&wider).then_some(wider))
    }
}

/// A 401 with no challenge is the handler's own, and the action may have been performed.
fn remedy(fault: &Fault) -> Option<Remedy> {
    fault.challenge.as_ref()?;
    match (&*fault.code, fault.status) {
        ("use_dpop_nonce", _) => Some(Remedy::Nonce),
        ("insufficient_scope", _) => Some(Remedy::StepUp),
        ("invalid_dpop_proof", _) => None,
        (_, StatusCode::UNAUTHORIZED) => Some(Remedy::Renewal),
        _ => None,
    }
}
