//! The one function that issues access tokens. It can only narrow what is stored.

use std::sync::Arc;

use serde::Serialize;

use super::token::Exchange;
use super::wanted::Wanted;
use crate::protocol::ErrorCode::{InvalidGrant, InvalidScope, InvalidTarget};
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::jose::JoseError;
use crate::protocol::{
    Access, Actor, Audience, AuthorizationDetail, Claims, Ending, KeyBinding, Refusal, dpop, names,
    random_id,
};
use crate::server::error::Failure;
use crate::server::store::{Grant, Write};
use crate::server::{Error, GrantStatus, Secret};

const NOT_HANDED: &str = "is not in the subject_token, or is not offered to the sub-agent";

/// What a token rests on.
pub(super) enum Basis<'a> {
    /// A user's grant as it is stored, and the refresh token to hand over.
    Grant(&'a Grant, Secret),
    /// Only the agent's own registration.
    Itself,
    /// A live token, part of which is handed on.
    Token(&'a Handover),
}

/// Who hands what to whom.
pub(super) struct Handover {
    pub parent: Arc<Claims>,
    /// The parent's grant as it is stored, unless its agent acts as itself.
    pub grant: Option<Grant>,
    /// The most that the sub-agent may get.
    pub most: Access,
    pub sub_agent: String,
    /// The thumbprint of the sub-agent's DPoP key.
    pub key: Option<String>,
}

/// A token response (RFC 6749 §5.1, RFC 9396 §7).
#[derive(Serialize, utoipa::ToSchema)]
pub(in crate::server) struct Tokens {
    /// A JWT (RFC 9068).
    access_token: String,
    /// `DPoP` if it is bound to a key, or else `Bearer`.
    token_type: &'static str,
    /// Only in a token exchange.
    #[serde(skip_serializing_if = "Option::is_none")]
    issued_token_type: Option<&'static str>,
    /// Seconds until the access token expires.
    expires_in: i64,
    /// It replaces the last one. An agent that acts as itself gets none, nor does a sub-agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    refresh_token: Option<String>,
    /// The token's scopes, which may be fewer than were asked for.
    scope: String,
    /// The scopes again, with the shared details.
    authorization_details: Vec<AuthorizationDetail>,
}

/// Signs a token, then commits `write` with its record. Gives `None` if `write`'s condition fails.
pub(super) async fn issue(
    request: &Exchange<'_>,
    wanted: &Wanted,
    basis: Basis<'_>,
    write: Write,
) -> Result<Option<Tokens>, Failure> {
    let (app, agent, now) = (request.app, &request.client, request.app.clock.seconds());
    let (grant, refresh, handover) = match basis {
        Basis::Grant(grant, refresh) => (Some(grant), Some(refresh), None),
        Basis::Itself => (None, None, None),
        Basis::Token(handover) => (handover.grant.as_ref(), None, Some(handover)),
    };
    let (service, access) = match (grant, handover) {
        (Some(grant), _) => {
            check_status(grant, now)?;
            check_service(wanted, &grant.service)?;
            let manifest = app.registry.manifest(&app.store, &grant.manifest).await?;
            let (most, beyond) =
                handover.map_or((&*grant.access, "is not in the grant"), |h| (&h.most, NOT_HANDED));
            (grant.service.clone(), wanted.narrow_token(most, &manifest, beyond)?)
        }
        (None, Some(handover)) => handed_without_user(request, wanted, handover)?,
        (None, None) => without_user(request, wanted)?,
    };
    let end = grant.and_then(|grant| grant.expires_at).unwrap_or(i64::MAX);
    let claims = Claims {
        iss: app.issuer.to_string(),
        sub: grant.map_or(&agent.id, |grant| &grant.user_id).clone(),
        aud: Audience::One(service.clone()),
        client_id: agent.id.clone(),
        iat: now,
        exp: end.min(now + app.token_lifetime),
        nbf: None,
        jti: random_id(""),
        scope: access.scope_list(),
        authorization_details: access.authorization_details(),
        grant: grant.map(|grant| grant.id.clone()),
        revision: grant.map(|grant| Grant::revision_id(&grant.id, grant.revision)),
        manifest: grant.map(|grant| grant.manifest.clone()),
        cnf: agent.key.clone().map(|jkt| KeyBinding { jkt }),
        act: None,
        parents: Vec::new(),
    };
    let claims = handover.into_iter().fold(claims, |claims, handover| handover.narrow(claims));
    let access_token = app.keys.signing.sign(&claims).map_err(|error| match error {
        JoseError::TooLong => {
            InvalidScope.because("the token would be over 16 KiB; ask for less").into()
        }
        error => Failure::from(Error::from(error)),
    })?;

    let record = Record {
        event: if handover.is_some() { Event::Delegation } else { Event::Token },
        outcome: Outcome::Allowed,
        agent: claims.client_id.as_str().into(),
        sub_agents: claims.sub_agents().map(Into::into).collect(),
        service: service.into(),
        scope: claims.scope.as_str().into(),
        ..request.record.clone()
    };
    Ok(app.store.commit(write.noting_delegation(&claims).record(&record)).await?.then(|| Tokens {
        access_token,
        token_type: token_type(&claims),
        issued_token_type: handover.map(|_| names::ACCESS_TOKEN),
        expires_in: claims.exp - now,
        refresh_token: refresh.map(|secret| secret.expose().to_owned()),
        scope: claims.scope,
        authorization_details: claims.authorization_details,
    }))
}

pub(super) fn token_type(claims: &Claims) -> &'static str {
    if claims.cnf.is_some() { dpop::SCHEME } else { "Bearer" }
}

impl Handover {
    /// Makes `claims` those of a token that ends with its parent, and says whose hands it is in.
    fn narrow(&self, claims: Claims) -> Claims {
        let parent = &*self.parent;
        let earlier =
            parent.act.clone().unwrap_or(Actor { sub: parent.client_id.clone(), act: None });
        Claims {
            sub: parent.sub.clone(),
            client_id: parent.client_id.clone(),
            revision: parent.revision.clone(),
            exp: claims.exp.min(parent.exp),
            cnf: self.key.clone().map(|jkt| KeyBinding { jkt }).or(claims.cnf),
            act: Some(Actor { sub: self.sub_agent.clone(), act: Some(earlier.into()) }),
            parents: [&parent.jti].into_iter().chain(&parent.parents).cloned().collect(),
            ..claims
        }
    }
}

fn check_status(grant: &Grant, now: i64) -> Result<(), Refusal> {
    Err(match grant.status(now) {
        GrantStatus::Active => return Ok(()),
        GrantStatus::Revoked => {
            InvalidGrant.because("the grant was revoked").ended(Ending::Revoked)
        }
        GrantStatus::Expired if grant.generation == 0 => {
            InvalidGrant.because("the code has expired")
        }
        GrantStatus::Expired => InvalidGrant
            .because("the grant has expired (permission_expired); ask the user again")
            .ended(Ending::PermissionExpired),
    })
}

/// RFC 8707 §2.2
fn check_service(wanted: &Wanted, service: &str) -> Result<(), Refusal> {
    if wanted.service.as_ref().is_some_and(|url| url.as_str() != service) {
        return Err(InvalidTarget.because(format!("the grant is for {service}")));
    }
    Ok(())
}

fn handed_without_user(
    request: &Exchange<'_>,
    wanted: &Wanted,
    handover: &Handover,
) -> Result<(String, Access), Refusal> {
    let registry = request.app.registry.snapshot();
    let service = handover.parent.aud.services().iter().find_map(|url| registry.service(url));
    let service = service.ok_or_else(|| InvalidTarget.because("the service was removed"))?;
    check_service(wanted, service.url.as_str())?;
    Ok((
        service.url.to_string(),
        wanted.narrow_token(&handover.most, &service.manifest, NOT_HANDED)?,
    ))
}

/// A sensitive detail is a person's to share, so an agent never holds one as itself.
fn without_user(request: &Exchange<'_>, wanted: &Wanted) -> Result<(String, Access), Refusal> {
    let registry = request.app.registry.snapshot();
    let service = wanted.find_service(&registry)?;
    let most = service.manifest.access(
        |scope, info| !info.user && request.client.profile.may_ask_for(scope),
        |detail| !detail.sensitive,
    );
    let beyond = "needs a user's consent, or is not offered to this agent";
    Ok((service.url.to_string(), wanted.narrow_token(&most, &service.manifest, beyond)?))
}
