//! The introspection endpoint (RFC 7662), for a token's service and for the agent that holds it.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;

use super::client::{Client, Presented, UnverifiedRequest};
use super::issue::token_type;
use super::refresh_token::RefreshToken;
use crate::protocol::ErrorCode::InvalidClient;
use crate::protocol::audit::Event;
use crate::protocol::{Claims, ErrorBody};
use crate::server::error::Failure;
use crate::server::store::Grant;
use crate::server::{App, GrantStatus};

/// The parameters of an introspection request.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it describes the form")]
struct IntrospectionRequest {
    /// An access token or a refresh token.
    token: String,
    /// An agent's id or a service's URL, unless it is in the Authorization header.
    client_id: Option<String>,
    /// Its secret, unless it is in the Authorization header.
    client_secret: Option<String>,
}

/// A token that is active also has its claims here (§2.2).
#[derive(Default, Serialize, utoipa::ToSchema)]
struct Introspection<'a> {
    active: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    token_type: Option<&'static str>,
    #[serde(flatten)]
    #[schema(ignore)]
    claims: Option<&'a Claims>,
}

/// Find out whether a token works (RFC 7662)
#[utoipa::path(
    post, path = "/introspect", tag = "oauth", security((), ("client_secret" = [])),
    request_body(content = IntrospectionRequest, content_type = "application/x-www-form-urlencoded"),
    responses(
        (status = 200, description = "Someone else's token is not active", body = Introspection),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn introspect(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, Failure> {
    let presented = Presented::read(request).await?;
    if let Some(service) = presented.service(&app).await? {
        let claims = app.live_claims(presented.form.params.require("token")?).await?;
        return Ok(answer(claims.filter(|claims| claims.aud.services() == [service.as_str()])));
    }
    let (request, record) = presented.agent(&app, Event::Token).await?;
    app.recording(for_agent(&app, request).await, record).await
}

async fn for_agent(app: &App, request: UnverifiedRequest) -> Result<Response, Failure> {
    let (client, params) = request.authenticate(app, None).await?;
    // §2.1
    if !client.is_confidential() {
        return Err(InvalidClient
            .because("only a service, or an agent with a secret or a key, may introspect")
            .into());
    }
    let token = params.require("token")?;
    let Some(token) = RefreshToken::verify(&app.keys, token) else {
        return Ok(answer(app.live_claims(token).await?.filter(|claims| client.holds(claims))));
    };
    let grant = app
        .store
        .grant(&token.grant)
        .await?
        .filter(|grant| is_current(app, &client, grant, &token));
    let Some(grant) = grant else { return Ok(answer(None)) };
    let mut members = json!({
        "active": true,
        "iss": app.issuer,
        "sub": grant.user_id,
        "client_id": grant.agent_id,
        "scope": grant.access.scope_list(),
        "authorization_details": grant.access.authorization_details(),
        "grant": grant.id,
    });
    if let Some(end) = grant.expires_at {
        members["exp"] = end.into();
    }
    Ok(Json(members).into_response())
}

fn is_current(app: &App, client: &Client, grant: &Grant, token: &RefreshToken) -> bool {
    grant.agent_id == client.id
        && grant.refresh_hash == token.secret.hash()
        && grant.status(app.clock.seconds()) == GrantStatus::Active
}

fn answer(claims: Option<Arc<Claims>>) -> Response {
    let claims = claims.as_deref();
    Json(Introspection { active: claims.is_some(), token_type: claims.map(token_type), claims })
        .into_response()
}
