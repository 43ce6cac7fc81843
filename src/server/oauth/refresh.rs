//! The refresh token grant (RFC 6749 §6), with rotation (RFC 9700 §4.14.2).

use super::issue::{Basis, Tokens, issue};
use super::refresh_token::RefreshToken;
use super::token::Exchange;
use super::wanted::Wanted;
use crate::protocol::Ending;
use crate::protocol::ErrorCode::InvalidGrant;
use crate::server::error::Failure;
use crate::server::store::{Grant, Json, Write};

/// For this many seconds a used token still works, for retries and parallel requests.
const GRACE: i64 = 60;
/// No honest retry is this many rotations late.
const MAX_BEHIND: i64 = 1000;

pub(super) async fn exchange(request: &mut Exchange<'_>) -> Result<Option<Tokens>, Failure> {
    let Exchange { app, params, .. } = *request;
    let unknown = || InvalidGrant.because("the refresh token is not known");
    let mut token =
        RefreshToken::verify(&app.keys, params.require("refresh_token")?).ok_or_else(unknown)?;
    // The copy from the last rotation saves a read: if it is out of date, the write below fails.
    let copy = app.rotated.remove(&token.grant).map(|(_, grant)| grant);
    let grant = match copy.filter(|grant| grant.generation == token.generation) {
        None => app.store.grant(&token.grant).await?,
        copy => copy,
    };
    let grant = request.own(grant, "refresh token")?;

    let now = app.clock.seconds();
    let mut recent: Vec<_> =
        grant.rotations.iter().copied().filter(|(at, _)| now - at <= GRACE).collect();
    let behind = grant.generation - token.generation;
    // Whoever rotated it to another key was not the same party.
    let keyed = request.client.check_key(&grant);
    let in_grace = keyed.is_ok()
        && behind <= MAX_BEHIND
        && recent.iter().any(|(_, first)| *first <= token.generation);
    // Only the key's holder can have a bound token, so one whose successor never arrived is no theft.
    let in_grace = in_grace || (keyed.is_ok() && grant.bound_key.is_some() && behind == 1);
    if behind > 0 && !in_grace && grant.revoked_at.is_none() {
        app.revoke(
            &grant,
            "revoked because an old refresh token was used again",
            request.record.trace_id,
        )
        .await?;
        return Err(InvalidGrant
            .because("the refresh token was already used, so its grant is revoked")
            .ended(Ending::Revoked)
            .into());
    }
    keyed?;
    // A retry gets the newest token, so the family never forks.
    for _ in 0..behind.min(MAX_BEHIND) {
        token = token.successor(&app.keys);
    }
    if token.secret.hash() != grant.refresh_hash {
        return Err(unknown().into());
    }

    // Some clients repeat the scopes of their first request, whatever they were granted.
    let asked = params.get("scope").unwrap_or_default();
    let granted =
        asked.split(' ').filter(|scope| !grant.declined.split(' ').any(|own| own == *scope));
    let granted = Some(Vec::from_iter(granted).join(" ")).filter(|scopes| scopes.contains(':'));
    let wanted = Wanted::read(params, Some(granted.as_deref().unwrap_or(asked)))?;
    if behind > 0 {
        return issue(request, &wanted, Basis::Grant(&grant, token.secret), Write::default()).await;
    }
    if recent.last().is_none_or(|(at, _)| *at < now) {
        recent.push((now, grant.generation));
    }
    let next = token.successor(&app.keys).secret;
    let grant = Grant {
        generation: grant.generation + 1,
        refresh_hash: next.hash(),
        rotations: Json(recent),
        bound_key: request.client.key_to_keep(),
        ..grant
    };
    let write = Write::next_generation(&grant);
    let tokens = issue(request, &wanted, Basis::Grant(&grant, next), write).await?;
    if tokens.is_some() {
        app.rotated.insert(token.grant, grant);
    }
    Ok(tokens)
}
