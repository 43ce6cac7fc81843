//! What the server, the guard and agents say to each other. No I/O.

mod access;
pub mod audit;
mod bounds;
mod claims;
mod clock;
pub mod discovery;
pub mod dpop;
mod error;
pub mod feed;
pub mod jose;
mod key;
mod language;
mod limits;
mod media;
pub mod names;
mod once;
pub mod operation;
mod public_url;
mod random;
mod terms;
mod text;
mod trace;

pub use access::{Access, AuthorizationDetail, Scope, ScopeError};
pub use bounds::{Bounds, Moment};
pub use claims::{
    ACCESS_TOKEN_TYPE, Actor, Audience, CLOCK_SKEW, Claims, KeyBinding, MAX_TOKEN_LIFETIME,
};
pub use clock::Clock;
pub use error::{Advice, Confirmation, Ending, ErrorBody, ErrorCode, Refusal, excerpt};
#[cfg(feature = "server")]
pub(crate) use key::Material;
pub use key::{AGENT_ALGORITHMS, AgentKey};
pub use language::Language;
pub use limits::{Limits, Period};
pub use media::{FORM, media_type};
pub use once::{Once, Seen};
pub use public_url::{PublicUrl, UrlError, is_loopback};
pub use random::{random_bytes, random_id};
pub use terms::{Amount, Measure, Terms, TermsError};
pub use text::visible;
pub use trace::TraceId;

/// The redirect URI of an agent that runs on the user's machine. Any port matches it.
pub const LOOPBACK_REDIRECT: &str = "http://127.0.0.1/callback";

/// The credentials in an `Authorization` header, if it uses `scheme`.
pub fn credentials<'a>(header: &'a http::HeaderValue, scheme: &str) -> Option<&'a [u8]> {
    let (name, rest) = header.as_bytes().split_at_checked(scheme.len())?;
    // RFC 9110 §11.1: the scheme is case-insensitive.
    (name.eq_ignore_ascii_case(scheme.as_bytes()) && rest.first().is_none_or(|b| *b == b' '))
        .then(|| rest.trim_ascii())
}
