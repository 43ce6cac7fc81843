//! An agent registers itself (RFC 7591).

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};

use crate::protocol::ErrorCode::AccessDenied;
use crate::protocol::names::DEVICE_CODE;
use crate::protocol::{ErrorBody, random_id};
use crate::server::agents::{AGENT_PREFIX, Description};
use crate::server::error::Failure;
use crate::server::store::Write;
use crate::server::{AgentKeys, App, Secret};

/// The largest request, in bytes.
pub(in crate::server) const MAX_REGISTRATION_BYTES: usize = 16 << 10;
/// How long a registration waits for its first grant, in seconds.
const UNUSED_LIFETIME: i64 = 24 * 60 * 60;

/// Everything that was registered (§3.2.1).
#[derive(Serialize, utoipa::ToSchema)]
pub(in crate::server) struct Registered {
    client_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_secret: Option<String>,
    /// With a secret, 0: it does not expire.
    #[serde(skip_serializing_if = "Option::is_none")]
    client_secret_expires_at: Option<i64>,
    client_name: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    redirect_uris: Vec<String>,
    grant_types: Vec<&'static str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    response_types: &'static [&'static str],
    token_endpoint_auth_method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    jwks: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    jwks_uri: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dpop_bound_access_tokens: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    require_pushed_authorization_requests: bool,
}

/// Register an agent (RFC 7591)
#[utoipa::path(
    post, path = "/register", tag = "oauth", request_body = Description,
    responses(
        (status = 201, description = "It is registered, and lapses in a day unless a user allows it", body = Registered),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn register(
    State(app): State<Arc<App>>,
    body: Result<Bytes, BytesRejection>,
) -> Result<(StatusCode, Json<Registered>), Failure> {
    if !app.strangers.may_register() {
        return Err(AccessDenied
            .because("agents cannot register themselves here; ask the operator")
            .into());
    }
    let (profile, method) = Description::registered(&body?)?;
    let secret = method.starts_with("client_secret").then(|| Secret::generate("hpa_"));
    // Many clients register at each start. With no secret to tell them apart, they are one agent.
    let client_id = match &secret {
        Some(_) => random_id(AGENT_PREFIX),
        None => {
            let same = app.keys.derive("registration", json!(profile).to_string().as_bytes());
            Secret::encode(AGENT_PREFIX, &same.as_ref()[..15]).expose().to_owned()
        }
    };
    let expires_at = Some(app.clock.seconds() + UNUSED_LIFETIME);
    let write =
        Write::put_agent(&client_id, &profile, secret.as_ref().map(Secret::hash), expires_at);
    if !app.store.commit(write.making_room_for_agents()).await? {
        return Err(AccessDenied.because("the operator has blocked this agent").into());
    }
    let (jwks, jwks_uri) = match profile.keys {
        Some(AgentKeys::Jwks(keys)) => (Some(json!({ "keys": keys })), None),
        Some(AgentKeys::JwksUri(url)) => (None, Some(url)),
        None => (None, None),
    };
    let takes_codes = !profile.redirect_uris.is_empty();
    let grant_types = [
        takes_codes.then_some("authorization_code"),
        Some("refresh_token"),
        profile.device.then_some(DEVICE_CODE),
    ];
    let registered = Registered {
        client_id,
        client_secret_expires_at: secret.is_some().then_some(0),
        client_secret: secret.map(|secret| secret.expose().to_owned()),
        client_name: profile.name,
        redirect_uris: profile.redirect_uris,
        grant_types: grant_types.into_iter().flatten().collect(),
        response_types: if takes_codes { &["code"] } else { &[] },
        token_endpoint_auth_method: method,
        jwks,
        jwks_uri,
        dpop_bound_access_tokens: profile.needs_dpop,
        require_pushed_authorization_requests: profile.needs_pushing,
    };
    Ok((StatusCode::CREATED, Json(registered)))
}
