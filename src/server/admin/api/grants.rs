//! Grants.

use axum::Json;
use http::StatusCode;

use super::{Answer, Call};
use crate::protocol::ErrorBody;
use crate::server::GrantSummary;
use crate::server::store::User;

/// List grants
#[utoipa::path(
    get, path = "/admin/grants", tag = "admin", security(("admin_token" = [])),
    params(
        ("after" = Option<String>, Query, description = "The last id of the page before"),
        ("user" = Option<String>, Query, description = "Only those of the user with this id"),
        ("agent" = Option<String>, Query, description = "Only those of the agent with this id"),
    ),
    responses(
        (status = 200, description = "Up to 1,000, by id. The last page is empty", body = Vec<GrantSummary>),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn list_grants(call: Call) -> Answer<Json<Vec<GrantSummary>>> {
    let user = call.query.get("user").map(|id| format!("{}{id}", User::BY_ID));
    Ok(Json(call.admin().grants(call.after(), user.as_deref(), call.query.get("agent")).await?))
}

/// Revoke a grant
#[utoipa::path(
    delete, path = "/admin/grants/{id}", tag = "admin", security(("admin_token" = [])),
    params(("id" = String, Path, description = "The grant's id")),
    responses(
        (status = 204, description = "Done"),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn revoke_grant(call: Call) -> Answer<StatusCode> {
    call.admin().revoke_grant(&call.id).await?;
    Ok(StatusCode::NO_CONTENT)
}
