//! The operator's commands over HTTP, for whoever has `admin.token`.

mod agents;
mod grants;
mod services;
mod users;

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::StatusCode;
use http::header::AUTHORIZATION;
use serde::de::DeserializeOwned;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Admin;
use crate::protocol::ErrorCode::{InvalidRequest, InvalidToken};
use crate::protocol::{Refusal, credentials, excerpt};
use crate::server::error::Failure;
use crate::server::params::{Params, read_json};
use crate::server::secret::Hash;
use crate::server::{App, Error};

pub(in crate::server) fn router() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::default()
        .routes(routes!(users::list_users, users::invite_user))
        .routes(routes!(users::get_user, users::change_user, users::remove_user))
        .routes(routes!(users::reset_password))
        .routes(routes!(users::remove_passkeys))
        .routes(routes!(agents::list_agents, agents::add_agent))
        .routes(routes!(agents::remove_agent))
        .routes(routes!(services::list_services, services::add_service))
        .routes(routes!(services::remove_service))
        .routes(routes!(grants::list_grants))
        .routes(routes!(grants::revoke_grant))
        .route("/admin/{*rest}", axum::routing::any(nothing_here))
}

async fn nothing_here(_: Call) -> Refused {
    Error::Unknown("the admin API has no such path".into()).into()
}

/// A request that has shown the token.
struct Call {
    app: Arc<App>,
    /// What its path names, if anything.
    id: String,
    query: Params,
    body: Bytes,
}

/// Unlike an agent, the operator is told what was wrong with what they asked.
struct Refused(Failure);

type Answer<T> = Result<T, Refused>;

impl FromRequest<Arc<App>> for Call {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Failure> {
        let (mut parts, body) = request.into_parts();
        let shown = parts.headers.get(AUTHORIZATION).and_then(|value| credentials(value, "Bearer"));
        if app.admin_token.is_none() || shown.map(Hash::of) != app.admin_token {
            return Err(InvalidToken.because("this is not the server's `admin.token`").into());
        }
        let ids = Path::<Vec<String>>::from_request_parts(&mut parts, &()).await.ok();
        let id = ids.map(|Path(ids)| ids.concat()).filter(|id| !id.contains('\0'));
        let id = id.ok_or_else(|| InvalidRequest.because("the path is not text"))?;
        let query = Params::of_query(&parts.uri)?;
        // A misspelt filter would list everything, and a misspelt `erase` keep everything.
        if let Some(name) =
            query.names().find(|name| !matches!(*name, "after" | "user" | "agent" | "erase"))
        {
            return Err(InvalidRequest
                .because(format!("`{}` is not a parameter", excerpt(name)))
                .into());
        }
        let body = Bytes::from_request(Request::from_parts(parts, body), &()).await?;
        Ok(Self { app: app.clone(), id, query, body })
    }
}

impl Call {
    fn admin(&self) -> Admin<'_> {
        Admin::new(&self.app)
    }

    fn after(&self) -> &str {
        self.query.get("after").unwrap_or_default()
    }

    fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        read_json(&self.body)
    }
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self(refusal.into())
    }
}

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Unknown(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            _ => return Self(error.into()),
        };
        InvalidRequest.because(error.to_string()).with_status(status).into()
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}
