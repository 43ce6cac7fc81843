//! Why an agent cannot go on, and reading that from a refusal.

use std::time::Duration;

use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};

use crate::outbound;
use crate::protocol::jose::JoseError;
use crate::protocol::{Advice, Confirmation, Ending, ErrorBody, UrlError, dpop};

/// Why an agent cannot discover, sign in or call.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store holds no tokens for the service.
    #[error("not signed in to {0}")]
    NotSignedIn(String),
    /// The grant, a sub-agent's token or the time to decide ran out. Ask the user again.
    #[error("{0}")]
    Expired(String),
    /// The grant was taken back. Ask again only if the user wants that.
    #[error("{0}")]
    Revoked(String),
    /// The user, one of their limits, the server or the service's manifest said no.
    #[error("{description}")]
    Denied {
        /// The cause.
        description: String,
        /// The scopes that might be allowed in place of those asked for.
        narrower: Vec<String>,
    },
    /// Nothing was done, because the user must approve the action first. Then send it again.
    #[error("the user must approve this first, at {}: {}", .0.confirmation_uri, .0.summary)]
    ConfirmationRequired(Box<Confirmation>),
    /// The token lacks a scope, a detail or a record that the call needs.
    #[error("{description}")]
    InsufficientScope {
        /// The cause.
        description: String,
        /// The scopes to ask for, with those that the token has.
        scopes: Vec<String>,
    },
    /// The agent calls, or asks the user, too often.
    #[error("{description}")]
    RateLimited {
        /// The cause.
        description: String,
        /// How long to wait, if the answer says.
        retry_after: Option<Duration>,
    },
    /// The service or the server is down or out of reach. A change may have been made all the same.
    #[error("{0}")]
    Unavailable(String),
    /// A change may have been made. Sent again with `key` as its `Idempotency-Key`, it is not made twice.
    #[error("this may have been done, under the idempotency key {key}: {description}")]
    OutcomeUnknown {
        /// The last thing that went wrong.
        description: String,
        /// The key that it was sent with.
        key: String,
    },
    /// Any other error from the service or the server.
    #[error("{description} ({status})")]
    Refused {
        /// The HTTP status.
        status: StatusCode,
        /// The OAuth error, if there is one.
        code: String,
        /// The cause.
        description: String,
        /// The body of the answer.
        body: String,
    },
    /// Going on could give a token or a secret to the wrong party.
    #[error("{0}")]
    Untrusted(String),
    /// A URL, a key or an answer cannot be used, or the server does not offer what was asked of it.
    #[error("{0}")]
    Invalid(String),
    /// The store cannot be read or written.
    #[error("cannot use the store of tokens: {0}")]
    Store(String),
}

impl Error {
    /// Whether it leaves open what the service did.
    pub(super) fn is_unclear(&self) -> bool {
        match self {
            Self::Refused { status, code, .. } => {
                code != "unfilterable_response"
                    && (!status.is_client_error() || *status == StatusCode::REQUEST_TIMEOUT)
            }
            other => matches!(other, Self::Unavailable(_) | Self::OutcomeUnknown { .. }),
        }
    }

    /// Whether the service acted, although its answer is not given.
    pub(super) fn hides_answer(&self) -> bool {
        matches!(self, Self::Refused { code, .. } if matches!(&**code, "unfilterable_response" | "already_performed"))
    }

    /// Whether it says what became of an earlier attempt too. Others can come before the key is looked at.
    pub(super) fn settles(&self) -> bool {
        self.hides_answer()
            || matches!(self, Self::ConfirmationRequired(_))
            || matches!(self, Self::Refused { code, .. } if code == "service_error")
    }
}

/// An error answer, from whichever of its body, its challenge and a redirect's query says why.
#[derive(Default)]
pub(super) struct Fault {
    pub status: StatusCode,
    pub code: String,
    pub description: String,
    pub advice: Advice,
    /// The scopes that its challenge names, if it has one.
    pub challenge: Option<Vec<String>>,
    pub body: String,
}

impl Fault {
    pub fn read(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let mut fault =
            Self { status, body: String::from_utf8_lossy(body).into(), ..Self::default() };
        if let Ok(ErrorBody { error, error_description, advice }) = serde_json::from_slice(body) {
            (fault.code, fault.description, fault.advice) = (error, error_description, advice);
        }
        let wait = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        fault.advice.retry_after = fault.advice.retry_after.or(wait);
        let values = headers.get_all(WWW_AUTHENTICATE).iter();
        let challenges =
            values.filter_map(|value| http_auth::parse_challenges(value.to_str().ok()?).ok());
        // Any other scheme's is the service's own, and says nothing about the token.
        let is_ours = |scheme: &str| {
            ["Bearer", dpop::SCHEME].iter().any(|ours| ours.eq_ignore_ascii_case(scheme))
        };
        for challenge in challenges.flatten().filter(|challenge| is_ours(challenge.scheme)) {
            let scopes = fault.challenge.get_or_insert_default();
            for (name, value) in challenge.params {
                match &*name.to_ascii_lowercase() {
                    "error" => fault.code = value.to_unescaped(),
                    "error_description" => fault.description = value.to_unescaped(),
                    "scope" => *scopes = words(&value.to_unescaped()),
                    _ => {}
                }
            }
        }
        fault
    }

    /// Where only OAuth is spoken, any 5xx is an outage.
    pub fn of_protocol(self) -> Self {
        if self.status.is_server_error() {
            Self { status: StatusCode::SERVICE_UNAVAILABLE, ..self }
        } else {
            self
        }
    }
}

impl From<Fault> for Error {
    fn from(Fault { status, code, description, advice, challenge, body }: Fault) -> Self {
        let description = match (&*code, &*description) {
            ("", "") if !body.trim().is_empty() && !body.starts_with('<') => body.trim().to_owned(),
            ("", "") => status.canonical_reason().unwrap_or("an error").to_lowercase(),
            (only, "") | ("", only) => only.to_owned(),
            _ => format!("{code}: {description}"),
        };
        let left = advice.remaining.map(|left| format!("; {left} is left"));
        let page = advice.person_uri.map(|page| format!(": {page}"));
        let description = printable(&(description + &left.or(page).unwrap_or_default()));
        let narrower = words(advice.narrower_scope.as_deref().unwrap_or_default());
        match (advice.reason, &*code, status.as_u16()) {
            (Some(Ending::Revoked), ..) => Self::Revoked(description),
            (Some(Ending::PermissionExpired), ..) | (_, "invalid_grant" | "expired_token", _) => {
                Self::Expired(description)
            }
            (_, "access_denied" | "limit_exceeded" | "person_only", _) => {
                Self::Denied { description, narrower }
            }
            _ if !narrower.is_empty() => Self::Denied { description, narrower },
            (_, "insufficient_scope", _) => {
                Self::InsufficientScope { description, scopes: challenge.unwrap_or_default() }
            }
            (_, "slow_down", _) | (.., 429) => Self::RateLimited {
                description,
                retry_after: advice.retry_after.map(Duration::from_secs),
            },
            // The service is up, and would give the same answer again.
            (_, "unfilterable_response", _) => Self::Refused { status, code, description, body },
            (_, "temporarily_unavailable" | "server_error", _) | (.., 502..=504) => {
                Self::Unavailable(description)
            }
            _ => Self::Refused { status, code, description, body },
        }
    }
}

impl From<outbound::Error> for Error {
    fn from(error: outbound::Error) -> Self {
        match &error {
            outbound::Error::Unreachable(cause) if !cause.is_builder() => {
                Self::Unavailable(error.to_string())
            }
            _ => Self::Invalid(error.to_string()),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        outbound::Error::from(error).into()
    }
}

impl From<UrlError> for Error {
    fn from(error: UrlError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<JoseError> for Error {
    fn from(error: JoseError) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// Another party's words, fit for terminals and logs.
pub(super) fn printable(text: &str) -> String {
    text.chars().take(2000).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// The scopes in a `scope` parameter (RFC 6749 §3.3).
pub(super) fn words(list: &str) -> Vec<String> {
    let is_scope =
        |word: &&str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic());
    list.split(' ').filter(is_scope).map(str::to_owned).collect()
}
