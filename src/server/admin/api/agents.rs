//! Agents.

use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answer, Call};
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::{AgentKey, ErrorBody, Scope};
use crate::server::{AgentKeys, AgentProfile, AgentSummary, NewAgent};

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct AgentToAdd {
    name: String,
    /// Who answers for it, as users will see it.
    operator: Option<String>,
    /// By default, for a public agent, `http://127.0.0.1/callback` on any port.
    #[serde(default)]
    redirect_uris: Vec<String>,
    /// The only scopes that it may ask for. Empty allows any.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    scopes: Vec<Scope>,
    /// Whether it gets a secret.
    #[serde(default)]
    confidential: bool,
    /// In place of a secret, its public keys: a JWK set, or the https URL of one.
    jwks: Option<Value>,
    /// Whether it may sign in from a device although it is public and has no loopback redirect URI.
    #[serde(default)]
    device: bool,
}

#[derive(Serialize, utoipa::ToSchema)]
pub(super) struct AddedAgent {
    client_id: String,
    /// It cannot be shown again.
    client_secret: Option<String>,
    redirect_uris: Vec<String>,
}

/// List the agents that you added, or a user has allowed
#[utoipa::path(
    get, path = "/admin/agents", tag = "admin", security(("admin_token" = [])),
    params(("after" = Option<String>, Query, description = "The last id of the page before")),
    responses(
        (status = 200, description = "Up to 1,000, by id. The last page is empty", body = Vec<AgentSummary>),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn list_agents(call: Call) -> Answer<Json<Vec<AgentSummary>>> {
    Ok(Json(call.admin().agents(call.after()).await?))
}

/// Register an agent
#[utoipa::path(
    post, path = "/admin/agents", tag = "admin", security(("admin_token" = [])),
    request_body = AgentToAdd,
    responses(
        (status = 201, description = "Its credentials", body = AddedAgent),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn add_agent(call: Call) -> Answer<(StatusCode, Json<AddedAgent>)> {
    let AgentToAdd { name, operator, redirect_uris, scopes, confidential, jwks, device } =
        call.json()?;
    let keys = jwks.map(|set| match set {
        Value::String(url) => Ok(AgentKeys::JwksUri(url)),
        set => AgentKey::all_in(&set).map(AgentKeys::Jwks),
    });
    let keys = keys.transpose().map_err(|why| InvalidRequest.because(format!("`jwks` {why}")))?;
    let profile = AgentProfile {
        name,
        operator,
        redirect_uris,
        scopes,
        keys,
        device,
        ..AgentProfile::default()
    };
    let NewAgent { client_id, client_secret, redirect_uris } =
        call.admin().add_agent(profile, confidential).await?;
    let client_secret = client_secret.map(|secret| secret.expose().to_owned());
    Ok((StatusCode::CREATED, Json(AddedAgent { client_id, client_secret, redirect_uris })))
}

/// Remove an agent, which ends its grants, and block its id for good
#[utoipa::path(
    delete, path = "/admin/agents/{id}", tag = "admin", security(("admin_token" = [])),
    params(("id" = String, Path, description = "Its `client_id`, percent-encoded")),
    responses(
        (status = 204, description = "Done"),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn remove_agent(call: Call) -> Answer<StatusCode> {
    call.admin().remove_agent(&call.id).await?;
    Ok(StatusCode::NO_CONTENT)
}
