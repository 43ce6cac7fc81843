//! The token endpoint (RFC 6749 §3.2).

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};

use super::client::{Client, Presented, UnverifiedRequest};
use super::issue::Tokens;
use super::{authorization_code, client_credentials, device_code, refresh, token_exchange};
use crate::protocol::ErrorCode::{
    InvalidDpopProof, InvalidGrant, TemporarilyUnavailable, UnsupportedGrantType,
};
use crate::protocol::audit::{Event, Record};
use crate::protocol::names::{DEVICE_CODE, TOKEN_EXCHANGE};
use crate::protocol::{ErrorBody, Refusal};
use crate::server::App;
use crate::server::error::Failure;
use crate::server::params::Params;
use crate::server::store::Grant;

pub(super) const GRANT_TYPES: [&str; 5] =
    ["authorization_code", "refresh_token", "client_credentials", DEVICE_CODE, TOKEN_EXCHANGE];

/// A token request from an authenticated agent.
pub(super) struct Exchange<'a> {
    pub app: &'a App,
    pub client: Client,
    pub params: &'a Params,
    /// What is known so far for the audit record, however the request ends.
    pub record: &'a mut Record<'static>,
}

/// The parameters of a token request.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it describes the form")]
struct TokenRequest {
    /// One of the metadata's `grant_types_supported`.
    grant_type: String,
    /// Unless it is in the Authorization header.
    client_id: Option<String>,
    /// For a confidential agent, unless it is in the Authorization header.
    client_secret: Option<String>,
    /// With `client_assertion`: `urn:ietf:params:oauth:client-assertion-type:jwt-bearer`.
    client_assertion_type: Option<String>,
    /// For an agent with keys: a JWT for this issuer, used once (RFC 7523).
    client_assertion: Option<String>,
    /// For `authorization_code`.
    code: Option<String>,
    /// For `authorization_code` (RFC 7636).
    code_verifier: Option<String>,
    /// For `authorization_code`. If sent, it must be the one that the code went to.
    redirect_uri: Option<String>,
    /// For `refresh_token`.
    refresh_token: Option<String>,
    /// For the device grant (RFC 8628).
    device_code: Option<String>,
    /// For token exchange (RFC 8693): an access token that the agent holds.
    subject_token: Option<String>,
    /// With `subject_token`: `urn:ietf:params:oauth:token-type:access_token`.
    subject_token_type: Option<String>,
    /// For token exchange: a token that the sub-agent got as itself, which proves who it is.
    actor_token: Option<String>,
    /// With `actor_token`, as `subject_token_type`.
    actor_token_type: Option<String>,
    /// For token exchange, in place of `actor_token`: a name for the sub-agent.
    sub_agent: Option<String>,
    /// For token exchange: the thumbprint of the sub-agent's DPoP key.
    dpop_jkt: Option<String>,
    /// Scopes, separated by spaces. The default is all that are allowed.
    scope: Option<String>,
    /// The service's URL (RFC 8707).
    resource: Option<String>,
    /// A JSON list that narrows the token to some details (RFC 9396).
    authorization_details: Option<String>,
}

/// Get an access token
#[utoipa::path(
    post, path = "/token", tag = "oauth", security((), ("client_secret" = [])),
    params(("DPoP" = Option<String>, Header, description = "A proof, to whose key the token is bound (RFC 9449)")),
    request_body(content = TokenRequest, content_type = "application/x-www-form-urlencoded"),
    responses(
        (status = 200, description = "The token", body = Tokens),
        (status = "default", description = "Refused (RFC 6749 §5.2)", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn token(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Json<Tokens>, Failure> {
    let (request, mut record) = Presented::read(request).await?.agent(&app, Event::Token).await?;
    let tokens = exchange(&app, request, &mut record).await;
    app.recording(tokens, record).await.map(Json)
}

async fn exchange(
    app: &App,
    request: UnverifiedRequest,
    record: &mut Record<'static>,
) -> Result<Tokens, Failure> {
    let (client, params) = request.authenticate(app, Some("/token")).await?;
    let asked = params.require("grant_type")?;
    let Some(grant_type) = GRANT_TYPES.into_iter().find(|known| *known == asked) else {
        let why = format!("grant_type must be one of {}", GRANT_TYPES.join(", "));
        return Err(UnsupportedGrantType.because(why).into());
    };
    record.action = grant_type.rsplit(':').next().unwrap_or_default().into();
    // RFC 9449 §5.2
    if client.profile.needs_dpop && client.key.is_none() {
        return Err(InvalidDpopProof.because("this agent registered to send a DPoP proof").into());
    }
    let mut request = Exchange { app, client, params: &params, record };
    // A request that had an old copy of its grant, or lost a race to use something up, is judged again.
    for _ in 0..3 {
        let issued = match grant_type {
            "authorization_code" => authorization_code::exchange(&mut request).await?,
            "refresh_token" => refresh::exchange(&mut request).await?,
            DEVICE_CODE => device_code::exchange(&mut request).await?,
            TOKEN_EXCHANGE => token_exchange::exchange(&mut request).await?,
            _ => client_credentials::exchange(&mut request).await?,
        };
        if let Some(tokens) = issued {
            return Ok(tokens);
        }
    }
    Err(TemporarilyUnavailable.because("the grant is in use by other requests").into())
}

impl Exchange<'_> {
    /// The grant that a code or a refresh token led to, if it is this agent's (§5.2).
    pub fn own(&mut self, grant: Option<Grant>, what: &str) -> Result<Grant, Refusal> {
        let grant =
            grant.ok_or_else(|| InvalidGrant.because(format!("the {what} is not known")))?;
        if grant.agent_id != self.client.id {
            return Err(InvalidGrant.because(format!("the {what} was issued to another agent")));
        }
        *self.record = grant.named_in(self.record.clone());
        Ok(grant)
    }
}
