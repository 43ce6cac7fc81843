//! Logging in on a provider's own page, whose back end then says who it was.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use http::header::AUTHORIZATION;
use http::{HeaderMap, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::{Flow, Identity, Kind, is_private, with_query};
use crate::protocol::ErrorCode::{InvalidRequest, InvalidToken};
use crate::protocol::{ErrorBody, credentials};
use crate::server::error::{Failure, Setback};
use crate::server::params::{Params, read_json};
use crate::server::secret::Hash;
use crate::server::settings::is_short;
use crate::server::store::Write;
use crate::server::{App, Secret, notices};

/// Its name in addresses, and the issuer of its users.
pub(super) const KEY: &str = "handoff";

/// A provider's own login page.
#[derive(Clone, Debug, Default)]
pub struct Handoff {
    /// Where the browser is sent, with `challenge` added to the query.
    pub url: String,
    /// With which its back end confirms a login: at least 32 random characters.
    pub secret: SecretString,
    /// What the button calls it. By default, the brand's name.
    pub name: Option<String>,
    /// What is put before its ids.
    pub id_prefix: String,
}

/// Who has logged in.
#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::server) struct ConfirmedLogin {
    /// As the browser brought it.
    challenge: String,
    /// Your own id for the user, which never changes. Services receive it.
    id: String,
    /// What the pages call them.
    name: Option<String>,
    /// A verified address, for notices.
    email: Option<String>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub(in crate::server) struct Onward {
    /// Where to redirect the browser that brought the challenge. It works there alone, and once.
    redirect_to: String,
}

impl Handoff {
    pub(super) fn fault(&self) -> Option<&'static str> {
        if !is_private(&self.url) {
            return Some("needs a `url` that is https, or http on loopback");
        }
        is_short(&self.secret).then_some("needs a `secret` of at least 32 random characters")
    }

    pub(super) fn address(&self, flow: &Flow, anew: bool) -> Result<String, String> {
        let prompt = anew.then_some(("prompt", "login"));
        with_query(&self.url, [("challenge", &*flow.state)].into_iter().chain(prompt))
    }
}

/// Confirm who has logged in on your own page
#[utoipa::path(
    post, path = "/handoff", tag = "login", security(("handoff_secret" = [])),
    request_body = ConfirmedLogin,
    responses(
        (status = 200, description = "Send the browser on", body = Onward),
        (status = 409, description = "The challenge was confirmed before", body = ErrorBody),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn confirm(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Onward>, Failure> {
    let shown =
        headers.get(AUTHORIZATION).and_then(|value| credentials(value, "Bearer")).map(Hash::of);
    let handoff = app.providers.iter().find_map(|provider| match &provider.kind {
        Kind::Handoff(own) if shown == Some(Hash::of(own.secret.expose_secret().trim())) => {
            Some(own)
        }
        _ => None,
    });
    let handoff =
        handoff.ok_or_else(|| InvalidToken.because("this is not `login.handoff.secret`"))?;
    let ConfirmedLogin { challenge, id, name, email } = read_json(&body?)?;
    let end = Flow::end_of(&app, KEY, &challenge);
    let end = end.ok_or_else(|| {
        InvalidRequest.because("the challenge has expired, or is not this server's")
    })?;
    let email = email.filter(|email| !email.trim().is_empty());
    if email.as_deref().is_some_and(|email| notices::address(email).is_none()) {
        return Err(InvalidRequest.because("`email` is not an e-mail address").into());
    }
    let identity = Identity::new(
        KEY,
        &id,
        format!("{}{id}", handoff.id_prefix),
        name.as_deref(),
        email.as_deref(),
    );
    let identity = identity.map_err(|error| InvalidRequest.because(error.to_string()))?;

    // The code goes only to the browser that logged in, so whoever lent it a challenge gains nothing.
    let code = Secret::generate("hph_");
    if !app.store.commit(Write::hand_off(&challenge, code.hash(), &identity, end)).await? {
        let refusal = InvalidRequest.because("the challenge was confirmed before");
        return Err(refusal.with_status(StatusCode::CONFLICT).into());
    }
    let callback = app.issuer.join(&format!("/login/{KEY}/callback"));
    Ok(Json(Onward { redirect_to: format!("{callback}?state={challenge}&code={}", code.expose()) }))
}

pub(super) async fn identify(app: &App, flow: &Flow, params: &Params) -> Result<Identity, Setback> {
    let code = Hash::of(params.get("code").unwrap_or_default());
    app.store.handed_off(&flow.state, code).await?.ok_or(Setback::Told("login-stale"))
}
