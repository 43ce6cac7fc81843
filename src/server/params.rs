//! The parameters of a query string or a form.

use std::collections::HashSet;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use http::HeaderMap;

use super::error::Failure;
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::{FORM, Refusal, excerpt, media_type};

/// The largest form, in bytes.
pub(super) const MAX_FORM_BYTES: usize = 128 << 10;

/// RFC 8693 §2.1 lets the first two repeat; the others are the pages' tick boxes.
const REPEATABLE: [&str; 9] = [
    "resource",
    "audience",
    "allow_scope",
    "allow_detail",
    "allow_record",
    "never_scope",
    "never_detail",
    "off_limits",
    "skip_approval",
];

pub(super) struct Params(Vec<(String, String)>);

impl Params {
    /// RFC 6749 §3.1: a parameter with no value counts as left out.
    pub fn parse(encoded: &[u8]) -> Self {
        let pairs = form_urlencoded::parse(encoded).filter(|(_, value)| !value.is_empty());
        Self(pairs.map(|(name, value)| (name.into(), value.into())).collect())
    }

    pub fn one(name: &str, value: String) -> Self {
        Self(vec![(name.into(), value)])
    }

    /// Refuses a repeated parameter (RFC 6749 §3.1), or one that no database can store.
    pub fn check(&self, only: impl Fn(&str) -> bool) -> Result<(), Refusal> {
        let mut seen = HashSet::new();
        for (name, value) in self.0.iter().filter(|(name, _)| only(name)) {
            let why = if !REPEATABLE.contains(&name.as_str()) && !seen.insert(name) {
                "is repeated"
            } else if value.contains('\0') {
                "holds a NUL character"
            } else {
                continue;
            };
            return Err(InvalidRequest.because(format!("the parameter `{}` {why}", excerpt(name))));
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn require(&self, name: &str) -> Result<&str, Refusal> {
        let missing = || InvalidRequest.because(format!("the parameter `{name}` is missing"));
        self.get(name).ok_or_else(missing)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The parameters among `names`, as a form.
    pub fn encode(&self, names: &[&str]) -> String {
        let pairs = self.0.iter().filter(|(name, _)| names.contains(&name.as_str()));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }

    /// The checked parameters of a request's query string.
    pub fn of_query(uri: &http::Uri) -> Result<Self, Refusal> {
        let params = Self::parse(uri.query().unwrap_or_default().as_bytes());
        params.check(|_| true).map(|()| params)
    }
}

/// A body that must be the JSON of a `T`.
pub(super) fn read_json<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    let wrong = |error: serde_json::Error| {
        format!("the body is not valid: {}", excerpt(&error.to_string()))
    };
    serde_json::from_slice(body).map_err(|error| InvalidRequest.because(wrong(error)))
}

/// A request whose body is a form.
pub(super) struct Form {
    pub headers: HeaderMap,
    pub params: Params,
}

impl Form {
    /// Its parameters are not checked yet.
    pub async fn read(mut request: Request) -> Result<Self, Failure> {
        let headers = std::mem::take(request.headers_mut());
        if !media_type(&headers).eq_ignore_ascii_case(FORM) {
            return Err(InvalidRequest.because(format!("the body must be sent as {FORM}")).into());
        }
        let params = Params::parse(&Bytes::from_request(request, &()).await?);
        Ok(Self { headers, params })
    }
}
