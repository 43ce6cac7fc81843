//! Why a request was refused, in OAuth's terms.

use std::borrow::Cow;

use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{Amount, Scope};

/// The `error` of an error response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The request is malformed or holds something undeclared.
    InvalidRequest,
    /// The agent or service is unknown, or failed to authenticate.
    InvalidClient,
    /// The code or refresh token cannot be used.
    InvalidGrant,
    /// The agent may not use this grant type.
    UnauthorizedClient,
    /// The server does not offer this grant type.
    UnsupportedGrantType,
    /// The server does not offer this response type.
    UnsupportedResponseType,
    /// A scope is unknown or not allowed.
    InvalidScope,
    /// The `resource` is unknown or not allowed (RFC 8707 §2).
    InvalidTarget,
    /// The `authorization_details` are malformed or not allowed (RFC 9396 §5).
    InvalidAuthorizationDetails,
    /// A redirect URI cannot be registered (RFC 7591 §3.2.2).
    InvalidRedirectUri,
    /// Something else in a registration is wrong (RFC 7591 §3.2.2).
    InvalidClientMetadata,
    /// The `request_uri` is unknown, used or expired (RFC 9101 §7).
    InvalidRequestUri,
    /// The DPoP proof is malformed, used, or for another request (RFC 9449 §5, §7.1).
    InvalidDpopProof,
    /// The user has not decided yet (RFC 8628 §3.5).
    AuthorizationPending,
    /// The agent polls, or asks a user, too often.
    SlowDown,
    /// The device code has expired (RFC 8628 §3.5).
    ExpiredToken,
    /// The user, the manifest or the service said no.
    AccessDenied,
    /// The user must approve the action first.
    ConfirmationRequired,
    /// The action is beyond a limit that the user set.
    LimitExceeded,
    /// Only a person can perform the action.
    PersonOnly,
    /// The idempotency key was used for another request.
    IdempotencyKeyReused,
    /// The action was performed, and its answer was not kept.
    AlreadyPerformed,
    /// An earlier attempt is in progress, or nobody knows how it ended.
    OutcomeUnknown,
    /// The agent calls too often.
    RateLimited,
    /// The call carries no access token.
    MissingToken,
    /// The access token is forged, expired, revoked or meant for another service.
    InvalidToken,
    /// The token lacks a scope or a detail that the call needs.
    InsufficientScope,
    /// The service answered with an error, whose text is not passed on.
    ServiceError,
    /// The service is down, slow, or broke off.
    ServiceUnreachable,
    /// The service's response cannot be filtered.
    UnfilterableResponse,
    /// The request may succeed later.
    TemporarilyUnavailable,
}

impl ErrorCode {
    /// The name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidRequest => "invalid_request",
            Self::InvalidClient => "invalid_client",
            Self::InvalidGrant => "invalid_grant",
            Self::UnauthorizedClient => "unauthorized_client",
            Self::UnsupportedGrantType => "unsupported_grant_type",
            Self::UnsupportedResponseType => "unsupported_response_type",
            Self::InvalidScope => "invalid_scope",
            Self::InvalidTarget => "invalid_target",
            Self::InvalidAuthorizationDetails => "invalid_authorization_details",
            Self::InvalidRedirectUri => "invalid_redirect_uri",
            Self::InvalidClientMetadata => "invalid_client_metadata",
            Self::InvalidRequestUri => "invalid_request_uri",
            Self::InvalidDpopProof => "invalid_dpop_proof",
            Self::AuthorizationPending => "authorization_pending",
            Self::SlowDown => "slow_down",
            Self::ExpiredToken => "expired_token",
            Self::AccessDenied => "access_denied",
            Self::ConfirmationRequired => "confirmation_required",
            Self::LimitExceeded => "limit_exceeded",
            Self::PersonOnly => "person_only",
            Self::IdempotencyKeyReused => "idempotency_key_reused",
            Self::AlreadyPerformed => "already_performed",
            Self::OutcomeUnknown => "outcome_unknown",
            Self::RateLimited => "rate_limited",
            Self::MissingToken => "missing_token",
            Self::InvalidToken => "invalid_token",
            Self::InsufficientScope => "insufficient_scope",
            Self::ServiceError => "service_error",
            Self::ServiceUnreachable => "service_unreachable",
            Self::UnfilterableResponse => "unfilterable_response",
            Self::TemporarilyUnavailable => "temporarily_unavailable",
        }
    }

    /// A refusal with this code and its usual status (RFC 6749 §5.2, RFC 6750 §3.1).
    pub fn because(self, description: impl Into<Cow<'static, str>>) -> Refusal {
        let status = match self {
            Self::InvalidClient
            | Self::MissingToken
            | Self::InvalidToken
            | Self::InvalidDpopProof => StatusCode::UNAUTHORIZED,
            Self::AccessDenied
            | Self::InsufficientScope
            | Self::ConfirmationRequired
            | Self::LimitExceeded
            | Self::PersonOnly => StatusCode::FORBIDDEN,
            Self::IdempotencyKeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::AlreadyPerformed => StatusCode::CONFLICT,
            Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::ServiceError | Self::ServiceUnreachable | Self::UnfilterableResponse => {
                StatusCode::BAD_GATEWAY
            }
            Self::TemporarilyUnavailable | Self::OutcomeUnknown => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        };
        Refusal { code: self, status, description: description.into(), advice: None }
    }
}

/// A refused request: safe to show to whoever sent it.
///
/// Each error response of a guard carries its `Refusal` as an extension.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {description}", code.as_str())]
pub struct Refusal {
    /// The kind of refusal.
    pub code: ErrorCode,
    /// The HTTP status.
    pub status: StatusCode,
    description: Cow<'static, str>,
    advice: Option<Box<Advice>>,
}

/// What a refusal says, beyond OAuth's own members, about what to do next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Advice {
    /// How the grant ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Ending>,
    /// What to send as `scope` in place of what was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub narrower_scope: Option<String>,
    /// How many seconds to wait before asking again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
    /// What is left of the budget that would be exceeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remaining: Option<Amount>,
    /// Where a person can perform the action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person_uri: Option<String>,
    /// The approval that the action waits for.
    #[serde(flatten)]
    pub confirmation: Option<Confirmation>,
}

/// An action that waits for its user's approval.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Confirmation {
    /// Its id.
    pub operation: String,
    /// What it does, in words.
    pub summary: String,
    /// Where the user decides.
    pub confirmation_uri: String,
    /// Where the agent can wait for that.
    pub status_uri: String,
    /// When it is too late to approve it, or to perform it (RFC 3339).
    pub expires_at: String,
}

/// How a grant ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The time that the user chose ran out.
    PermissionExpired,
    /// Someone took it back.
    Revoked,
}

impl Refusal {
    /// Replaces the code's usual status.
    #[must_use]
    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// Adds what the caller can do next.
    #[must_use]
    pub fn advising(self, advice: Advice) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// Says how the grant ended.
    #[must_use]
    pub fn ended(self, reason: Ending) -> Self {
        self.advising(Advice { reason: Some(reason), ..Advice::default() })
    }

    /// Says how many seconds to wait.
    #[must_use]
    pub fn retry_after(self, seconds: u64) -> Self {
        self.advising(Advice { retry_after: Some(seconds), ..Advice::default() })
    }

    /// What the caller can do next.
    pub fn advice(&self) -> Option<&Advice> {
        self.advice.as_deref()
    }

    /// The cause, as it was given.
    pub fn cause(&self) -> &str {
        &self.description
    }

    /// The cause, in the characters that RFC 6749 §5.2 allows in `error_description`.
    pub fn description(&self) -> String {
        self.description.chars().map(printable).collect()
    }

    /// The cause, quoting nothing but names: users read it, and callers choose what it quotes.
    pub(super) fn for_the_record(&self) -> String {
        let is_name = |text: &str| text.len() <= 48 && text.splitn(2, ':').all(Scope::is_name);
        let pieces = self.description.split('`').zip([false, true].into_iter().cycle());
        let kept =
            pieces.map(|(piece, quoted)| if quoted && !is_name(piece) { "..." } else { piece });
        kept.collect::<Vec<_>>().join("`").chars().map(printable).collect()
    }

    /// The body of the error response.
    pub fn body(&self) -> ErrorBody {
        ErrorBody {
            error: self.code.as_str().to_owned(),
            error_description: self.description(),
            advice: self.advice.as_deref().cloned().unwrap_or_default(),
        }
    }
}

fn printable(c: char) -> char {
    match c {
        '"' | '`' => '\'',
        ' '..='~' if c != '\\' => c,
        _ => '?',
    }
}

/// The body of an error response (RFC 6749 §5.2).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct ErrorBody {
    /// The kind of error, for programs.
    pub error: String,
    /// The cause, for developers.
    #[serde(default)]
    pub error_description: String,
    /// What to do next.
    #[serde(flatten)]
    pub advice: Advice,
}

/// The start of someone else's text, short and plain enough to quote in a message.
///
/// It stops short of anything that looks like a secret sent in the wrong place.
pub fn excerpt(text: &str) -> String {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let is_secret = |word: &str| word.len() > 42 && word.contains(|c: char| c.is_ascii_uppercase());
    let words = text.split_inclusive(|c| !in_word(c)).take(120);
    let safe: usize = words.take_while(|word| !is_secret(word)).map(str::len).sum();
    let end = text[..safe].char_indices().nth(120).map_or(safe, |(end, _)| end);
    let start = text[..end].replace(char::is_control, "?").replace('`', "'");
    if end < text.len() { start + "..." } else { start }
}
