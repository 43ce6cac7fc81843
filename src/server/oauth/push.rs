//! The pushed authorization request endpoint (RFC 9126).

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use http::StatusCode;
use serde::Serialize;

use super::authorize::{Asked, code_challenge, redirect_uri, thumbprint};
use super::client::{Presented, UnverifiedRequest};
use crate::protocol::ErrorBody;
use crate::protocol::ErrorCode::{InvalidDpopProof, InvalidRequest};
use crate::protocol::audit::Event;
use crate::server::error::Failure;
use crate::server::rate::Peer;
use crate::server::store::Waiting;
use crate::server::{App, Secret};

/// What is kept of the form: nothing that authenticates the agent.
const KEPT: [&str; 8] = [
    "response_type",
    "redirect_uri",
    "state",
    "code_challenge",
    "code_challenge_method",
    "scope",
    "resource",
    "authorization_details",
];

/// §2.2
#[derive(Serialize, utoipa::ToSchema)]
pub(in crate::server) struct Pushed {
    /// To send to the authorization endpoint with `client_id`. It is good for one decision.
    request_uri: String,
    expires_in: i64,
}

/// Push an authorization request (RFC 9126)
///
/// The form has the parameters of `/authorize`, and authenticates the agent as at `/token`.
#[utoipa::path(
    post, path = "/par", tag = "oauth", security((), ("client_secret" = [])),
    request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    responses(
        (status = 201, description = "The request is valid, and waits for the user", body = Pushed),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn push(
    State(app): State<Arc<App>>,
    peer: Peer,
    request: Request,
) -> Result<(StatusCode, Json<Pushed>), Failure> {
    let (request, record) = Presented::read(request).await?.agent(&app, Event::Consent).await?;
    let pushed = app.recording(keep(&app, request, peer).await, record).await?;
    Ok((StatusCode::CREATED, Json(pushed)))
}

/// §2.1
async fn keep(app: &App, request: UnverifiedRequest, peer: Peer) -> Result<Pushed, Failure> {
    let (client, params) = request.authenticate(app, Some("/par")).await?;
    if params.get("request_uri").is_some() {
        return Err(InvalidRequest.because("a pushed request cannot have a request_uri").into());
    }
    code_challenge(&params)?;
    redirect_uri(&client, &params)?;
    Asked::read(app, &client, &params)?;
    // RFC 9449 §10.1
    let key = match (thumbprint(&params)?, &client.key) {
        (Some(named), Some(proven)) if named != *proven => {
            return Err(InvalidDpopProof
                .because("dpop_jkt is not the key of the DPoP proof")
                .into());
        }
        (named, proven) => named.or_else(|| proven.clone()),
    };
    let kept = format!("{}&dpop_jkt={}", params.encode(&KEPT), key.unwrap_or_default());
    let uri = Secret::generate("urn:ietf:params:oauth:request_uri:");
    app.keep_waiting((&client, peer), kept, &uri, None).await?;
    Ok(Pushed { request_uri: uri.expose().to_owned(), expires_in: Waiting::LIFETIME })
}
