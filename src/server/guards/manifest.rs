//! A guard publishes its manifest.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use http::StatusCode;

use super::FromGuard;
use crate::Manifest;
use crate::protocol::ErrorBody;
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::feed::MANIFEST_PATH;
use crate::server::error::Failure;
use crate::server::{Admin, App, Error};

/// Publish a service's manifest
#[utoipa::path(
    put, path = MANIFEST_PATH, tag = "guard", security(("service_secret" = [])),
    params(
        ("service" = String, Query, description = "The service's URL"),
        ("owner" = Option<String>, Query, description = "From now on, only this user may grant it"),
        ("users" = Option<String>, Query, description = "`separate`: from now on, any user may"),
    ),
    request_body(content = String, content_type = "application/toml"),
    responses(
        (status = 204, description = "New consents are given under this manifest"),
        (status = 409, description = "Another service owns one of its resources", body = ErrorBody),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn publish(
    State(app): State<Arc<App>>,
    guard: FromGuard,
    body: Result<Bytes, BytesRejection>,
) -> Result<StatusCode, Failure> {
    let wrong = |why: String| InvalidRequest.because(format!("the manifest is not valid: {why}"));
    let text = String::from_utf8(body?.into()).map_err(|_| wrong("it is not UTF-8".into()))?;
    let manifest = text.parse::<Manifest>().map_err(|e| wrong(e.to_string().replace('\n', ";")))?;
    let (admin, owner) = (Admin::new(&app), guard.params.get("owner"));
    if owner.is_some() || guard.params.get("users") == Some("separate") {
        admin.set_owner(&guard.service, owner).await?;
    }
    match admin.publish(&guard.service, &manifest).await {
        Ok(()) => Ok(StatusCode::NO_CONTENT),
        Err(Error::Conflict(why)) => Err(wrong(why).with_status(StatusCode::CONFLICT).into()),
        Err(error) => Err(error.into()),
    }
}
