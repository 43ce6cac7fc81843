//! A guard uses up the DPoP proof of a change, so that no other guard accepts it.

use std::sync::Arc;

use axum::extract::State;
use http::StatusCode;

use super::FromGuard;
use crate::protocol::dpop::Proof;
use crate::protocol::feed::PROOF_PATH;
use crate::protocol::{CLOCK_SKEW, ErrorBody, Once};
use crate::server::App;
use crate::server::error::Failure;
use crate::server::store::Write;

/// Use up a DPoP proof
#[utoipa::path(
    post, path = PROOF_PATH, tag = "guard", security(("service_secret" = [])),
    params(
        ("service" = String, Query, description = "The service's URL"),
        ("id" = String, Query, description = "A digest of the proof's key and `jti`"),
    ),
    responses(
        (status = 204, description = "This is its first use"),
        (status = 409, description = "It was used before", body = ErrorBody),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn claim(
    State(app): State<Arc<App>>,
    guard: FromGuard,
) -> Result<StatusCode, Failure> {
    let id = ["guard", guard.service.as_str(), guard.params.require("id")?];
    // The longest that a proof is accepted for, whatever the guard's clock says.
    let once = Once::new(&id, app.clock.seconds() + 2 * CLOCK_SKEW);
    if !app.store.commit(Write::use_up(vec![once])).await? {
        return Err(Proof::replayed().with_status(StatusCode::CONFLICT).into());
    }
    Ok(StatusCode::NO_CONTENT)
}
