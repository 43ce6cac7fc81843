//! A guard begins an operation, and says how it ended.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use http::StatusCode;
use serde::de::DeserializeOwned;

use super::FromGuard;
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::operation::{BEGIN_PATH, Begin, SETTLE_PATH, Settlement, Verdict};
use crate::protocol::{ErrorBody, Scope, excerpt};
use crate::server::App;
use crate::server::error::Failure;
use crate::server::operations::Unsettled;

/// Check an action against its limits and approvals, and reserve what it spends
#[utoipa::path(
    post, path = BEGIN_PATH, tag = "guard", security(("service_secret" = [])), request_body = Begin,
    params(("service" = String, Query, description = "The service's URL")),
    responses(
        (status = 200, description = "What to do", body = Verdict),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn begin(
    State(app): State<Arc<App>>,
    guard: FromGuard,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Verdict>, Failure> {
    app.begin(guard.service, parse(&body?)?).await.map(Json)
}

/// Say how an action ended
#[utoipa::path(
    post, path = SETTLE_PATH, tag = "guard", security(("service_secret" = [])), request_body = Settlement,
    params(("service" = String, Query, description = "The service's URL")),
    responses(
        (status = 204, description = "It is settled so, now or from before"),
        (status = 404, description = "The service has no such operation", body = ErrorBody),
        (status = 409, description = "It was settled otherwise, or has not begun", body = ErrorBody),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn settle(
    State(app): State<Arc<App>>,
    guard: FromGuard,
    body: Result<Bytes, BytesRejection>,
) -> Result<StatusCode, Failure> {
    let settlement: Settlement = parse(&body?)?;
    if !Scope::is_name(&settlement.operation)
        || settlement.answer.as_ref().is_some_and(|answer| answer.contains('\0'))
    {
        return Err(InvalidRequest.because("the operation or the answer is not valid").into());
    }
    let (why, status) = match app.settle(Some(guard.service.into()), settlement).await? {
        Ok(()) => return Ok(StatusCode::NO_CONTENT),
        Err(Unsettled::Unknown) => ("the service has no such operation", StatusCode::NOT_FOUND),
        Err(Unsettled::Contradicted) => {
            ("the operation was settled otherwise, or has not begun", StatusCode::CONFLICT)
        }
    };
    Err(InvalidRequest.because(why).with_status(status).into())
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    let wrong = |error: serde_json::Error| {
        InvalidRequest.because(format!("the body is not valid: {}", excerpt(&error.to_string())))
    };
    Ok(serde_json::from_slice(body).map_err(wrong)?)
}
