//! An agent asks for the notices about one of its grants.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use serde::Serialize;

use super::client::{Presented, UnverifiedRequest};
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::audit::Event;
use crate::protocol::{ErrorBody, random_id};
use crate::server::App;
use crate::server::error::Failure;
use crate::server::notices::encode_secret;
use crate::server::store::{Subscription, Write};

const MAX_URL_BYTES: usize = 2000;

#[derive(Serialize, utoipa::ToSchema)]
pub(in crate::server) struct Subscribed {
    /// What verifies the webhooks. It cannot be shown again. With no `url` there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
}

/// Have the notices about a grant posted to a URL, in place of any other
///
/// The form has an access token of the grant as `token`, and an https `url` or, to stop, none. It
/// authenticates the agent as at `/token`.
#[utoipa::path(
    post, path = "/subscribe", tag = "approvals", security((), ("client_secret" = [])),
    request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    responses(
        (status = 200, description = "It is done", body = Subscribed),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn subscribe(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Json<Subscribed>, Failure> {
    let (request, record) = Presented::read(request).await?.agent(&app, Event::Token).await?;
    app.recording(keep(&app, request).await, record).await.map(Json)
}

async fn keep(app: &App, request: UnverifiedRequest) -> Result<Subscribed, Failure> {
    let (client, params) = request.authenticate(app, Some("/subscribe")).await?;
    // A public agent's id is anyone's to claim, so the token says which grant is its own.
    let claims = app.live_claims(params.require("token")?).await?.filter(|claims| {
        claims.client_id == client.id
            && claims.act.is_none()
            && claims.key().is_none_or(|key| client.key.as_deref() == Some(key))
    });
    let why = "the token must be a live one of a grant of this agent, not a sub-agent's, and with a proof if it is bound";
    let grant = claims
        .and_then(|claims| claims.grant.clone())
        .ok_or_else(|| InvalidRequest.because(why))?;
    let subscription = params
        .get("url")
        .map(|url| Subscription { url: url.trim().to_owned(), salt: random_id("") });
    if let Some(Subscription { url, .. }) = &subscription {
        let fault = if url.len() > MAX_URL_BYTES {
            Some("it is over 2000 bytes".into())
        } else {
            app.post.refuses(url)
        };
        fault.map_or(Ok(()), |why| {
            Err(InvalidRequest.because(format!("the url cannot be used: {why}")))
        })?;
    }
    app.store.commit(Write::subscribe(&grant, subscription.as_ref())).await?;
    Ok(Subscribed {
        secret: subscription
            .map(|subscription| encode_secret(app.subscription_key(&subscription).as_ref())),
    })
}
