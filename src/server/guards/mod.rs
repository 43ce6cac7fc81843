//! The endpoints that guards call, with their service's secret.

pub(super) mod audit;
pub(super) mod feed;
pub(super) mod manifest;
pub(super) mod operations;
pub(super) mod proof;

use std::sync::Arc;

use axum::extract::FromRequestParts;
use http::header::AUTHORIZATION;
use http::request::Parts;

use super::App;
use super::error::Failure;
use super::params::Params;
use super::secret::Hash;
use crate::protocol::ErrorCode::{InvalidRequest, InvalidToken};
use crate::protocol::{PublicUrl, UrlError, credentials};

/// A request from a guard that has shown its service's secret.
pub(super) struct FromGuard {
    service: PublicUrl,
    params: Params,
    secret: Hash,
}

impl FromRequestParts<Arc<App>> for FromGuard {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let params = Params::of_query(&parts.uri)?;
        let service = params.require("service")?.parse();
        let service =
            service.map_err(|error: UrlError| InvalidRequest.because(error.to_string()))?;
        let secret =
            parts.headers.get(AUTHORIZATION).and_then(|value| credentials(value, "Bearer"));
        let guard = Self { service, params, secret: Hash::of(secret.unwrap_or_default()) };
        guard.check(app).await.map(|()| guard)
    }
}

impl FromGuard {
    /// Refuses a secret that is not the service's now.
    async fn check(&self, app: &App) -> Result<(), Failure> {
        if !app.is_secret_of(&self.service, &self.secret).await? {
            let why = "this is not the secret that `hallpass service add` gave for this URL";
            return Err(InvalidToken.because(why).into());
        }
        Ok(())
    }

    fn number(&self, name: &str) -> Result<i64, Failure> {
        let number = self.params.require(name)?.parse().ok().filter(|n| (0..1 << 53).contains(n));
        let why = || format!("the parameter `{name}` must be a whole number below 2^53");
        Ok(number.ok_or_else(|| InvalidRequest.because(why()))?)
    }
}
