//! The one place where the guard's refusals become responses (RFC 6750 §3).

use std::borrow::Cow;

use axum::body::Body;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderMap, HeaderValue, Response};

use crate::protocol::{AGENT_ALGORITHMS, ErrorCode, Refusal, dpop};

/// Keeps a browser from running a response as a page.
pub(crate) fn make_inert(headers: &mut HeaderMap) {
    headers.insert(
        CONTENT_SECURITY_POLICY,
        const { HeaderValue::from_static("sandbox; default-src 'none'") },
    );
    headers.insert(X_CONTENT_TYPE_OPTIONS, const { HeaderValue::from_static("nosniff") });
}

/// A refusal, with the scopes that the refused call needs.
pub(super) struct Rejection<'a> {
    pub refusal: Refusal,
    pub scope: Option<Cow<'a, str>>,
    /// Whether the call used the DPoP scheme, which the challenge then has too (RFC 9449 §7.2).
    pub is_dpop: bool,
}

impl From<Refusal> for Rejection<'_> {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, scope: None, is_dpop: false }
    }
}

impl Rejection<'_> {
    pub fn into_response(self, metadata_url: Option<&str>) -> Response<Body> {
        let mut response = json(serde_json::to_vec(&self.refusal.body()).unwrap_or_default());
        *response.status_mut() = self.refusal.status;
        let headers = response.headers_mut();
        headers.extend(self.challenge(metadata_url).map(|value| (WWW_AUTHENTICATE, value)));
        let wait = self.refusal.advice().and_then(|advice| advice.retry_after);
        let wait = wait.or((self.refusal.code == ErrorCode::TemporarilyUnavailable).then_some(1));
        headers.extend(wait.map(|seconds| (RETRY_AFTER, seconds.into())));
        response.extensions_mut().insert(self.refusal);
        response
    }

    pub fn challenge(&self, metadata_url: Option<&str>) -> Option<HeaderValue> {
        let has_error = match self.refusal.code {
            // RFC 6750 §3.1: no error code for a call with no credentials.
            ErrorCode::MissingToken => false,
            ErrorCode::InvalidRequest
            | ErrorCode::InvalidToken
            | ErrorCode::InvalidDpopProof
            | ErrorCode::InsufficientScope => true,
            _ => return None,
        };
        let description = self.refusal.description();
        let algorithms = self.is_dpop.then(|| AGENT_ALGORITHMS.join(" "));
        // Clients search for names rather than parse, so the free text comes last.
        let params = [
            if has_error {
                ("error", Some(self.refusal.code.as_str()))
            } else {
                ("realm", Some("hallpass"))
            },
            ("scope", self.scope.as_deref()),
            ("algs", algorithms.as_deref()),
            // RFC 9728 §5.1
            ("resource_metadata", metadata_url),
            ("error_description", has_error.then_some(&*description)),
        ];
        let params: Vec<_> = params
            .iter()
            .filter_map(|(name, value)| Some(format!(r#"{name}="{}""#, (*value)?)))
            .collect();
        let scheme = if self.is_dpop { dpop::SCHEME } else { "Bearer" };
        format!("{scheme} {}", params.join(", ")).try_into().ok()
    }
}

/// A JSON response that no cache keeps.
pub(super) fn json(body: impl Into<Body>) -> Response<Body> {
    let mut response = Response::new(body.into());
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
    headers.insert(CACHE_CONTROL, const { HeaderValue::from_static("no-store") });
    response
}
