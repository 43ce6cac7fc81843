//! One exchange with the service or its server, which is logged with its secrets hidden.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http::header::WWW_AUTHENTICATE;
use parking_lot::Mutex;
use reqwest::{Request, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::Fault;
use super::{Error, PrivateKey, Secret};
use crate::outbound;
use crate::protocol::dpop::{NONCE, PROOF};
use crate::protocol::{FORM, PublicUrl, excerpt, media_type};

const MAX_DOCUMENT_BYTES: usize = 32 << 20;
/// Short enough that a refresh can be tried again while its token still works.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ERROR_BYTES: usize = 1 << 20;
/// The only members whose values are logged. Any other might be a secret.
const SHOWN: &str = "authorization_details authorization_servers client_id client_name code_challenge_method \
    dpop_jkt error error_description expires_in grant_type interval issuer narrower_scope reason \
    redirect_uri resource response_type retry_after scope sub_agent token_type verification_uri";

#[derive(Clone)]
pub(super) struct Peer {
    pub http: reqwest::Client,
    /// What it last asked DPoP proofs to hold (RFC 9449 §8).
    nonce: Arc<Mutex<Option<String>>>,
}

impl Peer {
    pub fn new(url: &PublicUrl) -> Result<Self, Error> {
        Ok(Self { http: outbound::client(url.as_str())?, nonce: Arc::default() })
    }

    /// Adds a DPoP proof to `request`.
    pub fn prove(
        &self,
        request: &mut Request,
        key: &PrivateKey,
        token: Option<&Secret>,
        now: i64,
    ) -> Result<(), Error> {
        let proof = key.proof(request, token, self.nonce.lock().clone(), now)?;
        request.headers_mut().extend(proof.try_into().ok().map(|proof| (PROOF, proof)));
        Ok(())
    }

    /// Sends `request` with `http`. The inner error is an answer with an error status.
    pub async fn send(
        &self,
        http: &reqwest::Client,
        request: Request,
    ) -> Result<Result<Response, Fault>, Error> {
        let names =
            || request.headers().keys().map(|name| name.as_str()).collect::<Vec<_>>().join(", ");
        tracing::debug!(
            "> {} {} [{}]",
            request.method(),
            &request.url()[..url::Position::AfterPath],
            names()
        );
        let mut place = request.url().clone();
        place.set_query(None);
        let response = http.execute(request).await.map_err(|error| error.with_url(place))?;
        let (status, headers) = (response.status(), response.headers());
        tracing::debug!(
            challenge = headers.get(WWW_AUTHENTICATE).map(tracing::field::debug),
            "< {status}"
        );
        if let Some(nonce) = headers.get(NONCE).and_then(|nonce| nonce.to_str().ok()) {
            *self.nonce.lock() = Some(nonce.to_owned());
        }
        // Any other redirect leaves open whether the call was acted on.
        if status.is_success() || matches!(status, StatusCode::SEE_OTHER | StatusCode::NOT_MODIFIED)
        {
            return Ok(Ok(response));
        }
        let headers = headers.clone();
        let body = outbound::read(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        log_json(&body);
        Ok(Err(Fault::read(status, &headers, &body)))
    }

    /// Sends one of OAuth's own requests, and reads its answer.
    pub async fn exchange<T: DeserializeOwned>(
        &self,
        mut request: Request,
    ) -> Result<Result<T, Fault>, Error> {
        request.timeout_mut().get_or_insert(PATIENCE);
        let url = request.url()[..url::Position::AfterPath].to_owned();
        let form = request
            .body()
            .and_then(|body| body.as_bytes())
            .filter(|_| media_type(request.headers()) == FORM);
        if let Some(form) = form {
            tracing::debug!(
                "> {}",
                hidden(form_urlencoded::parse(form).map(|(k, v)| (k.into(), v.into())).collect())
            );
        }
        let response = match self.send(&self.http, request).await? {
            Ok(response) => response,
            Err(fault) => return Ok(Err(fault.of_protocol())),
        };
        let (status, body) =
            (response.status(), outbound::read(response, MAX_DOCUMENT_BYTES).await?);
        log_json(&body);
        Ok(Ok(outbound::parse(url, status, &body)?))
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Error> {
        Ok(self.exchange(request.build()?).await??)
    }
}

fn log_json(body: &[u8]) {
    if tracing::enabled!(tracing::Level::DEBUG)
        && let Ok(members) = serde_json::from_slice(body)
    {
        tracing::debug!("< {}", hidden(members));
    }
}

fn hidden(members: Map<String, Value>) -> Value {
    let is_shown =
        |name: &str| name.ends_with("_endpoint") || SHOWN.split(' ').any(|shown| shown == name);
    let members = members
        .into_iter()
        .map(|(name, value)| (excerpt(&name), if is_shown(&name) { value } else { "…".into() }));
    Value::Object(members.collect())
}
