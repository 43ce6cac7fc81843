//! The revocation endpoint (RFC 7009).

use std::sync::Arc;

use axum::extract::{Request, State};

use super::client::{Presented, UnverifiedRequest};
use super::refresh_token::RefreshToken;
use crate::protocol::ErrorCode::InvalidGrant;
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::{ErrorBody, Refusal, TraceId};
use crate::server::App;
use crate::server::error::Failure;
use crate::server::store::Write;

/// The parameters of a revocation request.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it describes the form")]
struct RevocationRequest {
    /// An access token, or a refresh token, which takes its whole grant with it.
    token: String,
    /// Unless it is in the Authorization header.
    client_id: Option<String>,
    /// For a confidential agent, unless it is in the Authorization header.
    client_secret: Option<String>,
}

/// Revoke a token (RFC 7009)
#[utoipa::path(
    post, path = "/revoke", tag = "oauth", security((), ("client_secret" = [])),
    request_body(content = RevocationRequest, content_type = "application/x-www-form-urlencoded"),
    responses(
        (status = 200, description = "The token no longer works, if it ever did"),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn revoke(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<(), Failure> {
    let (request, record) = Presented::read(request).await?.agent(&app, Event::Revocation).await?;
    let revoked = end_token(&app, request, record.trace_id).await;
    app.recording(revoked, record).await
}

async fn end_token(app: &App, request: UnverifiedRequest, trace: TraceId) -> Result<(), Failure> {
    let (client, params) = request.authenticate(app, None).await?;
    let token = params.require("token")?;
    if let Some(token) = RefreshToken::verify(&app.keys, token)
        && let Some(grant) = app.store.grant(&token.grant).await?
    {
        check_holder(client.id == grant.agent_id)?;
        return Ok(app.revoke(&grant, "revoked by the agent", trace).await?);
    }
    // §2.2: a token that is not valid is no error.
    let Some(claims) = app.signed_claims(token) else { return Ok(()) };
    check_holder(client.holds(&claims))?;
    if app.live_claims(token).await?.is_none() {
        return Ok(());
    }
    let service = claims.aud.services().first().map(String::as_str);
    let record = Record {
        user: claims.user().unwrap_or_default().into(),
        agent: claims.client_id.as_str().into(),
        sub_agents: claims.sub_agents().map(Into::into).collect(),
        grant: claims.grant.as_deref().unwrap_or_default().into(),
        service: service.unwrap_or_default().into(),
        reason: "the agent gave up one token".into(),
        ..app.record(Event::Revocation, Outcome::Allowed, trace)
    };
    app.store
        .commit(Write::revoke_token(&claims.jti, service, app.clock.seconds()).record(&record))
        .await?;
    Ok(())
}

/// §2.1
fn check_holder(is_holder: bool) -> Result<(), Refusal> {
    if !is_holder {
        return Err(InvalidGrant.because("the token was issued to another agent"));
    }
    Ok(())
}
