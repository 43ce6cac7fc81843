//! What can go wrong, and the one place where it becomes a JSON response.

use std::path::PathBuf;

use axum::Json;
use axum::extract::rejection::BytesRejection;
use axum::response::{IntoResponse, Response};
use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};

use crate::protocol::jose::JoseError;
use crate::protocol::{ErrorCode, Refusal};

/// Why the server cannot do what its operator asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request makes no sense. Nothing was changed.
    #[error("{0}")]
    Invalid(String),
    /// What the request names does not exist.
    #[error("{0}")]
    Unknown(String),
    /// The request clashes with what is stored. Nothing was changed.
    #[error("{0}")]
    Conflict(String),
    /// The database failed, or holds something that cannot be read.
    #[error("database: {0}")]
    Database(String),
    /// The master key is missing or wrong, or a key cannot be used.
    #[error("{0}")]
    Key(String),
    /// A file cannot be read or written.
    #[error("{0}: {1}")]
    File(PathBuf, std::io::Error),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl From<JoseError> for Error {
    fn from(error: JoseError) -> Self {
        Self::Key(error.to_string())
    }
}

/// Why a person cannot do what they tried.
pub(super) enum Setback {
    /// The id of the sentence that tells them.
    Told(&'static str),
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// A request that failed. An [`Error`] behind it is logged, and never shown.
pub(super) struct Failure(pub Refusal);

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        tracing::error!(%error, "a request failed");
        Self(ErrorCode::TemporarilyUnavailable.because("the server cannot reach its storage"))
    }
}

impl From<BytesRejection> for Failure {
    fn from(rejection: BytesRejection) -> Self {
        let why = match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => "the body is too large",
            _ => "the body was cut off",
        };
        Self(ErrorCode::InvalidRequest.because(why).with_status(rejection.status()))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(refusal) = self;
        // RFC 9449 §5: only a service refuses a proof with a 401.
        let status = match (refusal.code, refusal.status) {
            (ErrorCode::InvalidDpopProof, StatusCode::UNAUTHORIZED) => StatusCode::BAD_REQUEST,
            (_, status) => status,
        };
        let mut response = (status, Json(refusal.body())).into_response();
        let header = match refusal.code {
            // RFC 6749 §5.2
            ErrorCode::InvalidClient => Some((WWW_AUTHENTICATE, r#"Basic realm="hallpass""#)),
            ErrorCode::InvalidToken => Some((WWW_AUTHENTICATE, r#"Bearer error="invalid_token""#)),
            ErrorCode::TemporarilyUnavailable => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(header.map(|(k, v)| (k, HeaderValue::from_static(v))));
        response
    }
}
