//! Authenticating an agent wherever it posts a form (RFC 6749 §2.3).

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::Request;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::AUTHORIZATION;
use http::{HeaderMap, Method};
use percent_encoding::percent_decode_str;

use crate::protocol::ErrorCode::{
    AuthorizationPending, InvalidClient, InvalidGrant, InvalidRequest, SlowDown,
    TemporarilyUnavailable,
};
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::dpop::{PROOF, Proof, Target};
use crate::protocol::jose::UnverifiedJwt;
use crate::protocol::names::JWT_ASSERTION;
use crate::protocol::{Claims, Once, PublicUrl, Refusal, TraceId, credentials};
use crate::server::error::Failure;
use crate::server::params::{Form, Params};
use crate::server::secret::Hash;
use crate::server::store::{Agent, Grant, Write};
use crate::server::{App, SERVICE_SECRET, Voucher};

/// An agent that has shown its secret or an assertion, if it has either.
pub(super) struct Client {
    agent: Arc<Agent>,
    /// The thumbprint of the key that signed the request's DPoP proof.
    pub key: Option<String>,
}

/// A form that says it is from an agent that the server admits.
pub(super) struct UnverifiedRequest {
    agent: Arc<Agent>,
    secret: Option<Hash>,
    form: Form,
}

/// Who a form says it is from.
pub(super) struct Presented {
    pub id: String,
    secret: Option<Hash>,
    /// Whether the secret has the form of a service's.
    is_service: bool,
    pub form: Form,
}

impl Presented {
    pub async fn read(request: Request) -> Result<Self, Failure> {
        let form = Form::read(request).await?;
        form.params.check(|name| name.starts_with("client_"))?;
        let (id, secret) = presented(&form.headers, &form.params)?;
        let is_service = secret.as_ref().is_some_and(|secret| secret.starts_with(SERVICE_SECRET));
        Ok(Self {
            id: id.into_owned(),
            secret: secret.map(|secret| Hash::of(&*secret)),
            is_service,
            form,
        })
    }

    /// The service that has shown its URL and secret, unless the form is from an agent.
    pub async fn service(&self, app: &App) -> Result<Option<PublicUrl>, Failure> {
        let Some(secret) = self.secret.as_ref().filter(|_| self.is_service) else {
            return Ok(None);
        };
        self.form.params.check(|_| true)?;
        match self.id.parse() {
            Ok(url) if app.is_secret_of(&url, secret).await? => Ok(Some(url)),
            _ => Err(InvalidClient
                .because("this is not the secret of a service with this URL")
                .into()),
        }
    }

    /// Finds the agent, and begins the record of its refusal as an `event`.
    pub async fn agent(
        self,
        app: &App,
        event: Event,
    ) -> Result<(UnverifiedRequest, Record<'static>), Failure> {
        let Self { id, secret, form, .. } = self;
        let agent = app.agent(&id).await?;
        let record = app.refusal_of(&agent, event, TraceId::of(&form.headers));
        Ok((UnverifiedRequest { agent, secret, form }, record))
    }
}

impl UnverifiedRequest {
    /// Checks the secret or the assertion, and at the path `proof_at` any DPoP proof, and uses them up.
    pub async fn authenticate(
        self,
        app: &App,
        proof_at: Option<&str>,
    ) -> Result<(Client, Params), Failure> {
        let Self { agent, secret, form: Form { headers, params } } = self;
        params.check(|_| true)?;
        let assertion = match (
            &agent.profile.keys,
            params.get("client_assertion"),
            &agent.secret_hash,
            &secret,
        ) {
            (Some(keys), Some(assertion), ..) => {
                Ok(Some(app.check_assertion(&agent, keys, assertion).await?))
            }
            (Some(_), None, ..) => Err("this agent must send a client_assertion"),
            (None, Some(_), ..) => {
                Err("this agent has no keys, so it must send no client_assertion")
            }
            (.., stored, shown) if stored == shown => Ok(None),
            (.., None, _) => Err("this agent is public, so it must send no client_secret"),
            (.., None) => Err("this agent must send its client_secret"),
            _ => Err("the client_secret is wrong"),
        };
        let assertion = assertion.map_err(|why| InvalidClient.because(why))?;
        let proof = proof_at.filter(|_| headers.contains_key(PROOF)).map(|path| {
            let target = Target { method: &Method::POST, url: &app.issuer.join(path), token: None };
            Proof::of(&headers, &target, app.clock.seconds())
        });
        let proof = proof.transpose()?.flatten();
        use_up(app, assertion, proof.as_ref()).await?;
        Ok((Client { agent, key: proof.map(|proof| proof.key) }, params))
    }
}

async fn use_up(app: &App, assertion: Option<Once>, proof: Option<&Proof>) -> Result<(), Failure> {
    let both = Vec::from_iter(assertion.into_iter().chain(proof.map(|proof| proof.once)));
    if both.is_empty() || app.store.commit(Write::use_up(both)).await? {
        return Ok(());
    }
    // Trying the assertion alone tells which of the two was used before.
    if let Some(assertion) = assertion
        && (proof.is_none() || !app.store.commit(Write::use_up(vec![assertion])).await?)
    {
        let why = "the client_assertion was already used; make a new one, with a new jti, for each request";
        return Err(InvalidClient.because(why).into());
    }
    Err(Proof::replayed().into())
}

impl App {
    /// Anyone can become an agent, and must not be able to fill the audit trail. So the record names
    /// one that the operator did not register, and is kept, only once it concerns a grant.
    pub(super) fn refusal_of(
        &self,
        agent: &Agent,
        event: Event,
        trace: TraceId,
    ) -> Record<'static> {
        let id = (agent.profile.vouched_by == Voucher::Operator).then(|| agent.id.clone());
        Record {
            agent: id.unwrap_or_default().into(),
            ..self.record(event, Outcome::Refused, trace)
        }
    }

    /// Gives `result` back once `record` is stored, if it is a refusal of a named agent.
    pub(super) async fn recording<T>(
        &self,
        result: Result<T, Failure>,
        record: Record<'_>,
    ) -> Result<T, Failure> {
        if let Err(Failure(refusal)) = &result {
            self.record_refusal(refusal, record).await?;
        }
        result
    }

    pub(super) async fn record_refusal(
        &self,
        refusal: &Refusal,
        record: Record<'_>,
    ) -> Result<(), Failure> {
        let is_passing =
            matches!(refusal.code, TemporarilyUnavailable | AuthorizationPending | SlowDown);
        if is_passing || record.agent.is_empty() {
            return Ok(());
        }
        // A copy of a grant can outlive its user's erasure, and must not name them again.
        if record.grant.is_empty() || self.store.grant(&record.grant).await?.is_some() {
            self.store.commit(Write::default().record(&record.because(refusal))).await?;
        }
        Ok(())
    }
}

impl Client {
    /// Whether the token was issued to this agent, or handed on to it.
    pub fn holds(&self, claims: &Claims) -> bool {
        claims.client_id == self.id || claims.sub_agents().any(|id| id == self.id)
    }

    /// The key that its next refresh token needs. One that authenticates may change keys (RFC 9449 §5).
    pub fn key_to_keep(&self) -> Option<String> {
        self.key.clone().filter(|_| !self.is_confidential())
    }

    /// Refuses a code or a refresh token that is bound to another key (RFC 9449 §5, §10).
    pub fn check_key(&self, grant: &Grant) -> Result<(), Refusal> {
        if grant.bound_key.is_some() && grant.bound_key != self.key {
            return Err(InvalidGrant.because(
                "the grant is bound to a key, and the request has no DPoP proof by that key",
            ));
        }
        Ok(())
    }
}

impl std::ops::Deref for Client {
    type Target = Agent;

    fn deref(&self) -> &Agent {
        &self.agent
    }
}

fn presented<'a>(
    headers: &HeaderMap,
    params: &'a Params,
) -> Result<(Cow<'a, str>, Option<Cow<'a, str>>), Refusal> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    let basic = values.next().and_then(|value| credentials(value, "Basic"));
    if values.next().is_some() {
        return Err(InvalidRequest.because("the Authorization header is repeated"));
    }
    let (id, secret) = (params.get("client_id"), params.get("client_secret"));
    if let Some(assertion) = params.get("client_assertion") {
        if basic.is_some()
            || secret.is_some()
            || params.get("client_assertion_type") != Some(JWT_ASSERTION)
        {
            return Err(InvalidClient.because(format!(
                "a client_assertion needs client_assertion_type={JWT_ASSERTION}, and no secret"
            )));
        }
        // RFC 7521 §4.2: client_id is optional beside it.
        let subject =
            || UnverifiedJwt::parse(assertion.as_bytes()).ok()?.claimed_subject().map(Cow::Owned);
        let id = id.map(Cow::Borrowed).or_else(subject);
        return Ok((
            id.ok_or_else(|| {
                InvalidClient.because("the client_assertion is not a JWT with a subject (sub)")
            })?,
            None,
        ));
    }
    let Some(basic) = basic else {
        let why = "send client_id in the body, or with the secret as `Authorization: Basic`";
        return Ok((
            id.ok_or_else(|| InvalidClient.because(why))?.into(),
            secret.map(Cow::Borrowed),
        ));
    };
    if secret.is_some() {
        return Err(InvalidRequest.because("send the secret in the header or the body, not both"));
    }

    let malformed = || InvalidClient.because("the Basic credentials are not base64 of `id:secret`");
    let decoded = BASE64_STANDARD.decode(basic).map_err(|_| malformed())?;
    let pair = str::from_utf8(&decoded).ok().and_then(|text| text.rsplit_once(':'));
    // §2.3.1: each half is form-encoded first. Some leave the colons in an id; no secret has one.
    let [name, password] = <[&str; 2]>::from(pair.ok_or_else(malformed)?)
        .map(|half| percent_decode_str(half).decode_utf8_lossy());
    if id.is_some_and(|id| id != name) {
        return Err(InvalidRequest.because("client_id differs from the one in the header"));
    }
    Ok((name.into_owned().into(), (!password.is_empty()).then(|| password.into_owned().into())))
}
