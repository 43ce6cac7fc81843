//! The device code grant (RFC 8628 §3.4, §3.5).

use http::StatusCode;

use super::authorization_code::take_up;
use super::device::INTERVAL;
use super::issue::Tokens;
use super::token::Exchange;
use crate::protocol::ErrorCode::{
    AccessDenied, AuthorizationPending, ExpiredToken, InvalidGrant, SlowDown,
};
use crate::protocol::Refusal;
use crate::server::GrantStatus;
use crate::server::error::Failure;
use crate::server::secret::Hash;
use crate::server::store::{Decision, Write};

pub(super) async fn exchange(request: &mut Exchange<'_>) -> Result<Option<Tokens>, Failure> {
    let Exchange { app, params, .. } = *request;
    let (code, now) = (Hash::of(params.require("device_code")?), app.clock.seconds());
    let waiting = app
        .store
        .waiting(&code)
        .await?
        .filter(|waiting| waiting.hash == code && waiting.user_code.is_some());
    let waiting = waiting.ok_or_else(|| InvalidGrant.because("the device code is not known"))?;
    if waiting.agent_id != request.client.id {
        return Err(InvalidGrant.because("the device code was issued to another agent").into());
    }
    let refusal = match waiting.decision.0 {
        _ if now >= waiting.expires_at => expired(),
        Some(Decision::Allowed) => return allowed(request, code, now).await,
        Some(Decision::Refused(body)) => AccessDenied
            .because(body.error_description)
            .advising(body.advice)
            .with_status(StatusCode::BAD_REQUEST),
        // A second is spared for a poll that was slower to arrive than the next.
        None if app.store.commit(Write::poll(code, now, INTERVAL - 1)).await? => {
            AuthorizationPending.because("the user has not decided yet")
        }
        None => SlowDown.because("the user has not decided yet; poll 5 seconds less often"),
    };
    Err(refusal.into())
}

async fn allowed(
    request: &mut Exchange<'_>,
    code: Hash,
    now: i64,
) -> Result<Option<Tokens>, Failure> {
    let grant = request.own(request.app.store.grant_by_code(code).await?, "device code")?;
    // Polls overlap by accident, and this code never passed through a browser, so the grant stays.
    if grant.generation > 0 {
        return Err(InvalidGrant.because("the device code was already used").into());
    }
    if grant.status(now) == GrantStatus::Expired {
        return Err(expired().into());
    }
    take_up(request, &grant).await
}

fn expired() -> Refusal {
    ExpiredToken.because("the device code has expired; start again")
}
