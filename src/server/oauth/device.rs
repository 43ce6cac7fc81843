//! The device authorization endpoint (RFC 8628 §3.1).

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use serde::Serialize;

use super::authorize::Asked;
use super::client::{Presented, UnverifiedRequest};
use super::user_code::UserCode;
use crate::protocol::ErrorCode::UnauthorizedClient;
use crate::protocol::audit::Event;
use crate::protocol::{ErrorBody, names};
use crate::server::error::Failure;
use crate::server::rate::Peer;
use crate::server::store::Waiting;
use crate::server::{App, Secret, Voucher};

/// How many seconds a device waits between polls.
pub(super) const INTERVAL: i64 = 5;

/// §3.2
#[derive(Serialize, utoipa::ToSchema)]
pub(in crate::server) struct DeviceAuthorization {
    device_code: String,
    user_code: String,
    verification_uri: String,
    /// It fills the code in, and approves nothing.
    verification_uri_complete: String,
    expires_in: i64,
    interval: i64,
}

/// Start a sign-in from a device (RFC 8628)
///
/// The form has `scope`, `resource` and `authorization_details`, and authenticates the agent as at `/token`.
#[utoipa::path(
    post, path = "/device_authorization", tag = "oauth", security((), ("client_secret" = [])),
    request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    responses(
        (status = 200, description = "The codes", body = DeviceAuthorization),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn start(
    State(app): State<Arc<App>>,
    peer: Peer,
    request: Request,
) -> Result<Json<DeviceAuthorization>, Failure> {
    let (request, record) = Presented::read(request).await?.agent(&app, Event::Consent).await?;
    app.recording(keep(&app, request, peer).await, record).await.map(Json)
}

async fn keep(
    app: &App,
    request: UnverifiedRequest,
    peer: Peer,
) -> Result<DeviceAuthorization, Failure> {
    let (client, params) = request.authenticate(app, None).await?;
    if !client.profile.device {
        let remedy = match client.profile.vouched_by {
            Voucher::Operator => "the operator must add it with --device".into(),
            _ => format!("its grant_types must include {}", names::DEVICE_CODE),
        };
        return Err(UnauthorizedClient
            .because(format!("this agent may not sign in from a device; {remedy}"))
            .into());
    }
    Asked::read(app, &client, &params)?;
    let (device_code, user_code) = (Secret::generate("hpd_"), UserCode::generate());
    let kept = params.encode(&["scope", "resource", "authorization_details"]);
    app.keep_waiting((&client, peer), kept, &device_code, Some(user_code.hash(&app.keys))).await?;
    let page = app.issuer.join("/device");
    Ok(DeviceAuthorization {
        device_code: device_code.expose().to_owned(),
        user_code: user_code.to_string(),
        verification_uri_complete: format!("{page}?user_code={user_code}"),
        verification_uri: page,
        expires_in: Waiting::LIFETIME,
        interval: INTERVAL,
    })
}
