//! What a guard asks the server before and after an action that is limited, approved or run once.

use serde::{Deserialize, Serialize};

use super::{ErrorBody, ErrorCode, Refusal, Terms};

/// Where a guard begins an operation, beneath the issuer.
pub const BEGIN_PATH: &str = "/guard/begin";
/// Where a guard, or the service itself, says how one ended.
pub const SETTLE_PATH: &str = "/guard/settle";
/// The request header with which an agent has a change run once.
pub const IDEMPOTENCY_KEY: http::HeaderName = http::HeaderName::from_static("idempotency-key");
/// The most of a request that a user is asked to read, in bytes.
pub const MAX_SHOWN_BYTES: usize = 32 << 10;
/// The longest sealed answer that is kept, in bytes.
pub const MAX_ANSWER_BYTES: usize = 512 << 10;

/// A request's parameters and body fields, each with its value in JSON.
pub type Fields = Vec<(String, String)>;

/// A call that a guard is about to let through.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Begin {
    /// A new id, by which the guard can settle it even if the answer is lost.
    pub attempt: String,
    /// The agent's access token.
    pub token: String,
    /// The version of the manifest that the guard enforces.
    pub manifest: String,
    /// The action's name.
    pub action: String,
    /// A digest of all that the service will be sent.
    pub request: String,
    /// That itself, unless it is too long to show or no user could be asked.
    #[cfg_attr(feature = "server", schema(value_type = Option<Vec<Vec<String>>>))]
    pub fields: Option<Fields>,
    /// The agent's `Idempotency-Key`.
    pub key: Option<String>,
    /// What it spends.
    pub terms: Option<Terms>,
    /// Whether the terms are not known yet, so that only an earlier attempt is looked for.
    pub is_early: bool,
}

/// The server's answer to a [`Begin`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(tag = "verdict", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants say it")]
pub enum Verdict {
    /// It was not performed before: find its terms, and begin again.
    Unseen,
    /// What it spends is reserved. Perform it, and settle it.
    Proceed { operation: String },
    /// It was performed, with this sealed answer if that was kept.
    Replay { operation: String, answer: Option<String> },
    /// Perform nothing, and tell the agent this.
    Refuse {
        #[cfg_attr(feature = "server", schema(value_type = String))]
        code: ErrorCode,
        body: Box<ErrorBody>,
    },
}

/// How an operation ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Settlement {
    /// The operation's id, or the guard's for its attempt.
    pub operation: String,
    /// What became of it.
    pub outcome: Settled,
    /// What a retry gets, sealed by the guard.
    #[serde(default)]
    pub answer: Option<String>,
}

/// What became of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Settled {
    /// It was performed, and what was reserved is spent.
    Performed,
    /// The service refused it. What was reserved is released, and a retry gets that refusal.
    Refused,
    /// Nothing happened. What was reserved is released, and a retry may perform it.
    NotPerformed,
}

impl From<Refusal> for Verdict {
    fn from(refusal: Refusal) -> Self {
        let body = ErrorBody { error_description: refusal.cause().to_owned(), ..refusal.body() };
        Self::Refuse { code: refusal.code, body: body.into() }
    }
}
