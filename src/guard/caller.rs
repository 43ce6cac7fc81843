//! Who is calling, as a verified token states it.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;

use axum::extract::{FromRequestParts, OptionalFromRequestParts};
use axum::response::Response;
use http::request::Parts;

use super::enforce::Permit;
use super::reject::Rejection;
use crate::protocol::{Access, Bounds, Claims, ErrorCode, Scope};

/// The agent behind a call, the user it acts for, and what it was granted.
///
/// Only a verified token makes one. Take it as an axum extractor or from the request's
/// extensions; take `Option<Caller>` where calls may come without a token.
#[derive(Clone)]
pub struct Caller(pub(super) Arc<Verified>);

pub(super) struct Verified {
    pub claims: Claims,
    /// How many changes to its grant the claims take in.
    pub changes: i64,
    pub key_id: String,
    pub permit: Permit,
}

impl Caller {
    /// The user's id, unless the agent acts as itself.
    pub fn user(&self) -> Option<&str> {
        self.0.claims.user()
    }

    /// The agent's `client_id`.
    pub fn agent(&self) -> &str {
        &self.0.claims.client_id
    }

    /// The sub-agents that the agent handed the token on to, from the caller back to the first.
    pub fn sub_agents(&self) -> impl Iterator<Item = &str> {
        self.0.claims.sub_agents()
    }

    /// The grant's id, unless the agent acts as itself.
    pub fn grant(&self) -> Option<&str> {
        self.0.claims.grant.as_deref()
    }

    /// The token's scopes.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.access().scopes().map(Scope::as_str)
    }

    /// The details of `resource` that the user shared.
    pub fn details(&self, resource: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.access().details(resource)
    }

    /// The period or the records of `resource` that the grant is limited to.
    pub fn bounds(&self, resource: &str) -> &Bounds {
        self.access().bounds(resource)
    }

    /// The token's claims.
    pub fn claims(&self) -> &Claims {
        &self.0.claims
    }

    /// The scopes and details together.
    pub fn access(&self) -> &Access {
        &self.0.permit.access
    }

    /// The same for every token that one agent, or one of its sub-agents, holds for one user.
    pub(super) fn party(&self) -> String {
        let own = [self.user().unwrap_or_default(), self.agent()];
        Vec::from_iter(own.into_iter().chain(self.sub_agents())).join("\0")
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Caller").field(&self.0.claims).finish()
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        parts.extensions.get().cloned().ok_or_else(|| {
            let refusal = ErrorCode::MissingToken.because("this route needs an agent's token");
            Rejection::from(refusal).into_response(None)
        })
    }
}

impl<S: Sync> OptionalFromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Option<Self>, Infallible> {
        Ok(parts.extensions.get().cloned())
    }
}
