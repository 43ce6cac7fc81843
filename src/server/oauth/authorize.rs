//! Checking an authorization request (RFC 6749 §4.1.1), whichever way it came.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::StatusCode;

use super::callback::{Callback, Refused};
use super::redirect;
use super::user_code::UserCode;
use super::wanted::Wanted;
use crate::manifest::Changes;
use crate::protocol::ErrorCode::{
    InvalidClient, InvalidRequest, InvalidRequestUri, InvalidScope, UnsupportedResponseType,
};
use crate::protocol::audit::Event;
use crate::protocol::{Access, Advice, Refusal, Scope, TraceId};
use crate::server::error::Failure;
use crate::server::params::Params;
use crate::server::registry::Service;
use crate::server::secret::Hash;
use crate::server::store::{Agent, Waiting};
use crate::server::{App, Voucher};

pub(super) const MAX_REQUEST_BYTES: usize = 16 << 10;

/// An authorization request that has passed every check, and waits for the user.
pub(in crate::server) struct Authorization {
    pub agent: Arc<Agent>,
    pub asked: Asked,
    pub channel: Channel,
    /// The stored request that a decision uses up.
    pub(super) stored: Option<Hash>,
}

/// What an agent asks of a service.
pub(in crate::server) struct Asked {
    pub service: Service,
    /// The most that the user can grant.
    pub access: Access,
    wanted: Wanted,
}

/// How the answer reaches the agent, and what the agent must show to take it up.
pub(in crate::server) enum Channel {
    Browser { callback: Callback, code_challenge: String, key: Option<String> },
    Device { user_code: UserCode, device_code: Hash },
}

impl Authorization {
    /// The request that a browser brings in `query`, itself or by reference.
    pub async fn read(app: &App, query: &str, trace: TraceId) -> Result<Self, Refused> {
        if query.len() > MAX_REQUEST_BYTES {
            let refusal = InvalidRequest.because("the request is longer than 16 KiB");
            return Err(refusal.with_status(StatusCode::URI_TOO_LONG).into());
        }
        let params = Params::parse(query.as_bytes());
        params.check(|name| matches!(name, "client_id" | "redirect_uri" | "request_uri"))?;
        let agent = asking_agent(app, params.require("client_id")?).await?;
        let record = app.refusal_of(&agent, Event::Consent, trace);
        let resolved = async {
            let (params, stored) = resolve(app, &agent, params).await?;
            Ok((redirect_uri(&agent, &params)?.to_owned(), params, stored))
        };
        let (uri, params, stored) = app.recording(resolved.await, record.clone()).await?;
        let callback = Callback { uri, state: params.get("state").map(str::to_owned) };

        let checked = || {
            params.check(|_| true)?;
            // RFC 9126 §6
            if agent.profile.needs_pushing && stored.is_none() {
                return Err(InvalidRequest.because("this agent registered to push its requests"));
            }
            Ok((
                code_challenge(&params)?.to_owned(),
                thumbprint(&params)?,
                Asked::read(app, &agent, &params)?,
            ))
        };
        match checked() {
            Ok((code_challenge, key, asked)) => Ok(Self {
                agent,
                asked,
                channel: Channel::Browser { callback, code_challenge, key },
                stored,
            }),
            Err(refusal) => {
                app.record_refusal(&refusal, record).await?;
                Err(callback.unasked(app, &agent, refusal))
            }
        }
    }

    /// The request of the device that shows `user_code`.
    pub async fn of_device(
        app: &App,
        waiting: Waiting,
        user_code: UserCode,
    ) -> Result<Self, Failure> {
        let agent = asking_agent(app, &waiting.agent_id).await?;
        let asked = Asked::read(app, &agent, &Params::parse(waiting.params.as_bytes()))?;
        let channel = Channel::Device { user_code, device_code: waiting.hash.clone() };
        Ok(Self { agent, asked, channel, stored: Some(waiting.hash) })
    }
}

impl Asked {
    pub(super) fn read(app: &App, agent: &Agent, params: &Params) -> Result<Self, Refusal> {
        let wanted = Wanted::read(params, params.get("scope"))?;
        // Such an agent speaks for a person everywhere, and has to say what it needs.
        let is_personal = agent.profile.vouched_by == Voucher::Domain && agent.is_confidential();
        if is_personal && wanted.scopes().next().is_none() {
            return Err(InvalidScope.because(
                "an agent that is identified by URL and holds a key must name its scopes",
            ));
        }
        let service = wanted.find_service(&app.registry.snapshot())?.clone();
        let manifest = &service.manifest;
        let most = manifest.access(|scope, _| agent.profile.may_ask_for(scope), |_| true);
        match wanted.narrow(&most, manifest, "is not offered to this agent by the service") {
            Ok(access) => Ok(Self { service, access, wanted }),
            // A scope that the service does not have is a mistake, which no fallback should hide.
            Err(refusal)
                if refusal.code == InvalidScope
                    && wanted.scopes().all(|scope| manifest.scopes.contains_key(scope)) =>
            {
                Err(with_narrower(refusal, &service, agent, wanted.scopes().collect()))
            }
            Err(refusal) => Err(refusal),
        }
    }

    /// What starts ticked. A scope that the agent did not name must change nothing, and a detail
    /// that it did not name must not have been withheld the `last` time.
    pub fn proposed(&self, last: Option<&Access>) -> Access {
        let mut proposed = self.service.manifest.access(
            |scope, info| self.wanted.names(scope) || info.changes == Changes::None,
            |detail| !detail.sensitive,
        );
        let decided: BTreeSet<_> =
            last.iter().flat_map(|last| last.scopes()).map(Scope::resource).collect();
        proposed.retain_details(|resource, name| {
            !decided.contains(resource)
                || last.is_some_and(|last| last.has_detail(resource, name))
                || self.wanted.names_detail(resource, name)
        });
        proposed
    }
}

/// Names what to try in place of `refused`: each scope's `narrower`, or itself if it changes nothing.
pub(super) fn with_narrower(
    refusal: Refusal,
    service: &Service,
    agent: &Agent,
    refused: BTreeSet<&Scope>,
) -> Refusal {
    let lesser = refused.iter().filter_map(|scope| {
        let info = service.manifest.scopes.get(*scope)?;
        info.narrower.as_ref().or((info.changes == Changes::None).then_some(scope))
    });
    let lesser: BTreeSet<_> = lesser.filter(|scope| agent.profile.may_ask_for(scope)).collect();
    if lesser.is_empty() || lesser == refused {
        return refusal;
    }
    let scope = lesser.into_iter().map(Scope::as_str).collect::<Vec<_>>().join(" ");
    // Most libraries show only the description, and a redirect has only so much room.
    if scope.len() > 1000 {
        return refusal;
    }
    let described = refusal.code.because(format!("{}; try scope `{scope}`", refusal.cause()));
    described.advising(Advice { narrower_scope: Some(scope), ..Advice::default() })
}

/// A browser is not asked to authenticate, so an unknown agent is no 401.
async fn asking_agent(app: &App, id: &str) -> Result<Arc<Agent>, Refusal> {
    app.agent(id).await.map_err(|Failure(refusal)| match refusal.code {
        InvalidClient => refusal.with_status(StatusCode::BAD_REQUEST),
        _ => refusal,
    })
}

/// RFC 9126 §4: with a `request_uri`, only what was pushed counts.
async fn resolve(
    app: &App,
    agent: &Agent,
    params: Params,
) -> Result<(Params, Option<Hash>), Failure> {
    let Some(uri) = params.get("request_uri") else { return Ok((params, None)) };
    let pushed = app.store.waiting(&Hash::of(uri)).await?.filter(|pushed| {
        pushed.user_code.is_none()
            && pushed.agent_id == agent.id
            && pushed.is_open(app.clock.seconds())
    });
    let pushed = pushed.ok_or_else(no_longer_open)?;
    Ok((Params::parse(pushed.params.as_bytes()), Some(pushed.hash)))
}

pub(super) fn no_longer_open() -> Refusal {
    InvalidRequestUri.because(
        "the request was already answered, has expired or is not known; start again in the agent",
    )
}

/// §3.1.2.3: an agent with one redirect URI may leave it out.
pub(super) fn redirect_uri<'a>(agent: &'a Agent, params: &'a Params) -> Result<&'a str, Refusal> {
    let registered = &agent.profile.redirect_uris;
    if let (None, [only]) = (params.get("redirect_uri"), &registered[..]) {
        return Ok(only);
    }
    let requested = params.require("redirect_uri")?;
    if !registered.iter().any(|uri| redirect::matches(uri, requested)) {
        return Err(InvalidRequest.because("this redirect_uri is not registered for the agent"));
    }
    Ok(requested)
}

/// The challenge of a request for a code. With no method it would be `plain` (RFC 7636 §4.3).
pub(super) fn code_challenge(params: &Params) -> Result<&str, Refusal> {
    if params.get("request").is_some() {
        return Err(
            InvalidRequest.because("request objects are not supported; send plain parameters")
        );
    }
    if params.require("response_type")? != "code" {
        return Err(UnsupportedResponseType.because("response_type must be `code`"));
    }
    if params.get("response_mode").is_some_and(|mode| mode != "query") {
        return Err(InvalidRequest.because("response_mode must be `query`"));
    }
    let challenge = params.require("code_challenge")?;
    if params.get("code_challenge_method") != Some("S256") {
        return Err(InvalidRequest.because("code_challenge_method must be `S256`"));
    }
    digest("code_challenge", challenge)
}

/// RFC 9449 §10
pub(super) fn thumbprint(params: &Params) -> Result<Option<String>, Refusal> {
    params.get("dpop_jkt").map(|key| digest("dpop_jkt", key).map(str::to_owned)).transpose()
}

fn digest<'a>(name: &str, value: &'a str) -> Result<&'a str, Refusal> {
    let is_base64url = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    if value.len() != 43 || !value.bytes().all(is_base64url) {
        let why =
            format!("{name} must be a SHA-256 digest in base64url, 43 characters with no padding");
        return Err(InvalidRequest.because(why));
    }
    Ok(value)
}
