//! Token exchange (RFC 8693): an agent hands a sub-agent part of a token that it holds.

use std::sync::Arc;

use super::authorize::thumbprint;
use super::issue::{Basis, Handover, Tokens, issue};
use super::token::Exchange;
use super::wanted::Wanted;
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::names::{ACCESS_TOKEN, JWT};
use crate::protocol::{Access, Actor, Claims, Ending, Refusal};
use crate::server::GrantStatus;
use crate::server::error::Failure;
use crate::server::params::Params;
use crate::server::store::Write;

/// How many times one token may be handed on.
const MAX_DEPTH: usize = 5;
/// The account page lists them all.
const MAX_LIVE: i64 = 500;
const MAX_NAME: usize = 40;

pub(super) async fn exchange(request: &mut Exchange<'_>) -> Result<Option<Tokens>, Failure> {
    let Exchange { app, params, .. } = *request;
    if params.get("requested_token_type").is_some_and(|kind| kind != ACCESS_TOKEN) {
        return Err(InvalidRequest
            .because(format!("requested_token_type must be {ACCESS_TOKEN}"))
            .into());
    }
    let parent = live_token(request, "subject_token").await?;
    check_parent(request, &parent)?;
    let grant = match &parent.grant {
        Some(id) => Some(app.store.grant(id).await?.ok_or_else(|| dead("subject_token"))?),
        None => None,
    };
    *request.record =
        grant.iter().fold(request.record.clone(), |record, grant| grant.named_in(record));

    if let Some(grant) = &grant
        && app.store.count_delegations(&grant.id, app.clock.seconds()).await? >= MAX_LIVE
    {
        return Err(InvalidRequest
            .because("the grant has 500 sub-agents with tokens already")
            .into());
    }

    let mut most = Access::from_authorization_details(&parent.authorization_details)
        .map_err(|_| dead("subject_token"))?;
    let mut key = thumbprint(params)?;
    let sub_agent = if params.get("actor_token").or(params.get("actor_token_type")).is_some() {
        let actor = live_token(request, "actor_token").await?;
        if actor.grant.is_some() || actor.act.is_some() {
            let why = "the actor_token must be one that the sub-agent got with client_credentials";
            return Err(InvalidRequest.because(why).into());
        }
        // Whoever has only seen a bound token must not be able to act under its agent's name.
        key = actor.key().map(str::to_owned).or(key);
        let agent = app.agent(&actor.client_id).await?;
        most.retain(|scope| agent.profile.may_ask_for(scope));
        agent.id.clone()
    } else {
        given_name(params)?
    };
    let mut wanted = Wanted::read(params, params.get("scope"))?;
    params.all("audience").try_for_each(|url| wanted.add_service(url))?;
    let handover = Handover { parent, grant, most, sub_agent, key };
    issue(request, &wanted, Basis::Token(&handover), Write::default()).await
}

/// §2.1 and §2.2.2
async fn live_token(request: &Exchange<'_>, name: &str) -> Result<Arc<Claims>, Failure> {
    let token = request.params.require(name)?;
    if !matches!(request.params.require(&format!("{name}_type"))?, ACCESS_TOKEN | JWT) {
        return Err(InvalidRequest.because(format!("{name}_type must be {ACCESS_TOKEN}")).into());
    }
    let app = request.app;
    if let Some(claims) = app.live_claims(token).await? {
        return Ok(claims);
    }
    let grant = app
        .signed_claims(token)
        .filter(|claims| request.client.holds(claims))
        .and_then(|claims| claims.grant);
    let grant = app.store.grant(&grant.unwrap_or_default()).await?;
    Err(match grant.map(|grant| grant.status(app.clock.seconds())) {
        Some(GrantStatus::Revoked) => dead(name).ended(Ending::Revoked),
        Some(GrantStatus::Expired) => dead(name).ended(Ending::PermissionExpired),
        _ => dead(name),
    }
    .into())
}

fn dead(name: &str) -> Refusal {
    InvalidRequest
        .because(format!("the {name} is expired or revoked, or is no access token of this server"))
}

fn check_parent(request: &Exchange<'_>, parent: &Claims) -> Result<(), Refusal> {
    let why = if !request.client.holds(parent) {
        "the subject_token was issued to another agent; its holder must make the exchange"
    } else if parent.key().is_some_and(|key| Some(key) != request.client.key.as_deref()) {
        "the subject_token is bound to a key, and the request has no DPoP proof by that key"
    } else if parent.parents.len() >= MAX_DEPTH {
        "a token can be handed on at most 5 times"
    } else {
        return Ok(());
    };
    Err(InvalidRequest.because(why))
}

/// Users read it, so it holds nothing but a few words.
fn given_name(params: &Params) -> Result<String, Refusal> {
    let words: Vec<_> = params.get("sub_agent").unwrap_or("unnamed").split_whitespace().collect();
    let name = words.join(" ");
    let is_plain = |c: char| c.is_alphanumeric() || " -_.".contains(c);
    if !(1..=MAX_NAME).contains(&name.chars().count()) || !name.chars().all(is_plain) {
        return Err(InvalidRequest
            .because("sub_agent must be 1 to 40 letters, digits, spaces, `-`, `_` and `.`"));
    }
    Ok(format!("{}{name}", Actor::NAMED))
}
