//! Users.

use axum::Json;
use http::StatusCode;
use serde::Deserialize;

use super::{Answer, Call};
use crate::protocol::ErrorBody;
use crate::protocol::ErrorCode::InvalidRequest;
use crate::server::store::User;
use crate::server::{PasswordLink, UserSummary};

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Invitation {
    /// What they log in with, in any letter case.
    name: String,
    /// What services call them. By default it is random.
    id: Option<String>,
    /// A verified address, to which the link is sent if the server has SMTP.
    email: Option<String>,
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct UserChange {
    /// Disabling ends their logins and grants.
    disabled: Option<bool>,
    /// A verified address.
    email: Option<String>,
}

/// List users
#[utoipa::path(
    get, path = "/admin/users", tag = "admin", security(("admin_token" = [])),
    params(("after" = Option<String>, Query, description = "The last id of the page before")),
    responses(
        (status = 200, description = "Up to 1,000, by id. The last page is empty", body = Vec<UserSummary>),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn list_users(call: Call) -> Answer<Json<Vec<UserSummary>>> {
    Ok(Json(call.admin().users(call.after()).await?))
}

/// Add a local user, who chooses their own password
#[utoipa::path(
    post, path = "/admin/users", tag = "admin", security(("admin_token" = [])),
    request_body = Invitation,
    responses(
        (status = 201, description = "The invitation", body = PasswordLink),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn invite_user(call: Call) -> Answer<(StatusCode, Json<PasswordLink>)> {
    let Invitation { name, id, email } = call.json()?;
    Ok((
        StatusCode::CREATED,
        Json(call.admin().invite(&name, id.as_deref(), email.as_deref()).await?),
    ))
}

/// Show a user
#[utoipa::path(
    get, path = "/admin/users/{id}", tag = "admin", security(("admin_token" = [])),
    params(("id" = String, Path, description = "The user's id")),
    responses(
        (status = 200, description = "The user", body = UserSummary),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn get_user(call: Call) -> Answer<Json<UserSummary>> {
    Ok(Json(call.admin().user(&named(&call)).await?))
}

/// Disable or enable a user, or set their address
#[utoipa::path(
    patch, path = "/admin/users/{id}", tag = "admin", security(("admin_token" = [])),
    params(("id" = String, Path, description = "The user's id")),
    request_body = UserChange,
    responses(
        (status = 200, description = "The user", body = UserSummary),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn change_user(call: Call) -> Answer<Json<UserSummary>> {
    let (UserChange { disabled, email }, user, admin) = (call.json()?, named(&call), call.admin());
    if let Some(email) = email {
        admin.set_email(&user, &email).await?;
    }
    match disabled {
        Some(true) => admin.disable_user(&user).await?,
        Some(false) => admin.enable_user(&user).await?,
        None => {}
    }
    Ok(Json(admin.user(&user).await?))
}

/// Remove a user, which ends their grants
#[utoipa::path(
    delete, path = "/admin/users/{id}", tag = "admin", security(("admin_token" = [])),
    params(
        ("id" = String, Path, description = "The user's id"),
        ("erase" = Option<bool>, Query, description = "Also delete their data, and erase their audit records"),
    ),
    responses(
        (status = 204, description = "Done"),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn remove_user(call: Call) -> Answer<StatusCode> {
    match call.query.get("erase") {
        None | Some("false") => call.admin().remove_user(&named(&call)).await?,
        Some("true") => {
            call.app
                .erase_soon(&call.admin().find(&named(&call)).await?.id, "by the operator")
                .await?
        }
        Some(_) => return Err(InvalidRequest.because("`erase` must be true or false").into()),
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Make a link with which a local user chooses a new password
#[utoipa::path(
    post, path = "/admin/users/{id}/reset", tag = "admin", security(("admin_token" = [])),
    params(("id" = String, Path, description = "The user's id")),
    responses(
        (status = 200, description = "The link", body = PasswordLink),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn reset_password(call: Call) -> Answer<Json<PasswordLink>> {
    Ok(Json(call.admin().reset_password(&named(&call)).await?))
}

/// Remove a user's passkeys, and end their logins
#[utoipa::path(
    delete, path = "/admin/users/{id}/passkeys", tag = "admin", security(("admin_token" = [])),
    params(("id" = String, Path, description = "The user's id")),
    responses(
        (status = 204, description = "Done"),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn remove_passkeys(call: Call) -> Answer<StatusCode> {
    call.admin().remove_passkeys(&named(&call)).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn named(call: &Call) -> String {
    format!("{}{}", User::BY_ID, call.id)
}
