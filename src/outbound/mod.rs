//! HTTP clients: one for peers that the operator names, and one for URLs that strangers supply.

mod address;
#[cfg(feature = "server")]
mod documents;
#[cfg(feature = "server")]
mod fetcher;

use std::time::Duration;

use http::StatusCode;
use serde::de::DeserializeOwned;

use crate::protocol::{ErrorBody, excerpt};
pub use address::is_public;
#[cfg(feature = "server")]
pub use fetcher::FetchPolicy;
#[cfg(feature = "server")]
pub(crate) use {documents::Documents, fetcher::FetchError, fetcher::Fetcher};

/// Why a request to another party failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There was no complete answer.
    #[error("{}", causes(.0))]
    Unreachable(#[from] reqwest::Error),
    /// The answer was an error.
    #[error("{url} answered {status}{}", explanation(.body))]
    Refused {
        /// What was asked for.
        url: String,
        /// The answer's status.
        status: StatusCode,
        /// The answer's explanation, if it gave one.
        body: Option<Box<ErrorBody>>,
    },
    /// The answer was too large, or not the document that was expected.
    #[error("cannot read the answer of {url}: {why}")]
    Unreadable {
        /// What was asked for.
        url: String,
        /// What was wrong with the answer.
        why: String,
    },
}

/// A client for talking to the URL `peer`. It follows no redirects and gives up after 30 seconds.
pub fn client(peer: &str) -> Result<reqwest::Client, Error> {
    let mut builder = builder().timeout(Duration::from_secs(30));
    // Plain HTTP stays close by: it needs no certificates, and a proxy must not see it.
    if !peer.starts_with("https:") {
        builder = builder.no_proxy().tls_certs_only([]);
    }
    Ok(builder.build()?)
}

/// Shows a client's id and secret (RFC 6749 §2.3.1): by Basic, or in `form` if the server's
/// `methods` have only that.
#[cfg(any(feature = "agent", feature = "server"))]
pub(crate) fn with_secret(
    request: reqwest::RequestBuilder,
    form: &mut form_urlencoded::Serializer<'_, String>,
    (id, secret): (&str, &str),
    methods: &[String],
) -> reqwest::RequestBuilder {
    let offers = |method| methods.iter().any(|own| own == method);
    if offers("client_secret_post") && !offers("client_secret_basic") {
        form.append_pair("client_secret", secret);
        return request;
    }
    let [id, secret] = [id, secret]
        .map(|half| form_urlencoded::byte_serialize(half.as_bytes()).collect::<String>());
    request.basic_auth(id, Some(secret))
}

/// The body of `response`, if it is at most `limit` bytes.
pub async fn read(mut response: reqwest::Response, limit: usize) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            let why = format!("it is larger than {limit} bytes");
            return Err(Error::Unreadable { url: address(&response), why });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Sends `request` and reads a successful JSON answer of at most `limit` bytes.
pub async fn json<T: DeserializeOwned>(
    request: reqwest::RequestBuilder,
    limit: usize,
) -> Result<T, Error> {
    let response = request.send().await?;
    let (url, status) = (address(&response), response.status());
    parse(url, status, &read(response, limit).await?)
}

/// Reads a successful JSON answer of `url`.
pub fn parse<T: DeserializeOwned>(
    url: String,
    status: StatusCode,
    body: &[u8],
) -> Result<T, Error> {
    if !status.is_success() {
        return Err(Error::Refused { url, status, body: serde_json::from_slice(body).ok() });
    }
    let body = if body.is_empty() { b"null" } else { body };
    serde_json::from_slice(body).map_err(|error| Error::Unreadable { url, why: error.to_string() })
}

fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("hallpass/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(5))
}

fn address(response: &reqwest::Response) -> String {
    response.url()[..url::Position::AfterPath].to_owned()
}

fn explanation(body: &Option<Box<ErrorBody>>) -> String {
    let explain = |body: &ErrorBody| {
        let description = body.error_description.replace(char::is_control, " ");
        format!(": {} ({description})", excerpt(&body.error))
    };
    body.as_deref().map(explain).unwrap_or_default()
}

/// reqwest's own message leaves out what went wrong.
fn causes(error: &reqwest::Error) -> String {
    let chain = std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
