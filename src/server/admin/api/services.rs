//! Services.

use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{Answer, Call};
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::{ErrorBody, PublicUrl, Refusal, UrlError};
use crate::server::ServiceSummary;

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct ServiceToAdd {
    /// Its public URL: the audience of its tokens.
    url: String,
    /// Whether to replace the secret that it has, which stops working.
    #[serde(default)]
    new_secret: bool,
}

#[derive(Serialize, utoipa::ToSchema)]
pub(super) struct AddedService {
    url: String,
    /// For its guards. It cannot be shown again.
    secret: String,
}

/// List services
#[utoipa::path(
    get, path = "/admin/services", tag = "admin", security(("admin_token" = [])),
    responses(
        (status = 200, description = "All of them", body = Vec<ServiceSummary>),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn list_services(call: Call) -> Answer<Json<Vec<ServiceSummary>>> {
    Ok(Json(call.admin().services().await?))
}

/// Make the secret for a service's guards
#[utoipa::path(
    post, path = "/admin/services", tag = "admin", security(("admin_token" = [])),
    request_body = ServiceToAdd,
    responses(
        (status = 201, description = "The secret", body = AddedService),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn add_service(call: Call) -> Answer<(StatusCode, Json<AddedService>)> {
    let given: ServiceToAdd = call.json()?;
    let url = parse(&given.url)?;
    let secret = call.admin().add_service(&url, given.new_secret).await?.expose().to_owned();
    Ok((StatusCode::CREATED, Json(AddedService { url: url.into(), secret })))
}

/// Remove a service, which ends its secret and its grants
#[utoipa::path(
    delete, path = "/admin/services/{id}", tag = "admin", security(("admin_token" = [])),
    params(("id" = String, Path, description = "Its URL, percent-encoded")),
    responses(
        (status = 204, description = "Done"),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(super) async fn remove_service(call: Call) -> Answer<StatusCode> {
    call.admin().remove_service(&parse(&call.id)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn parse(url: &str) -> Result<PublicUrl, Refusal> {
    url.parse().map_err(|error: UrlError| InvalidRequest.because(error.to_string()))
}
