//! An agent's private key, and the two kinds of JWT that it signs.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Error, Secret};
use crate::protocol::dpop::PROOF_TYPE;
use crate::protocol::jose::{Algorithm, SigningKey, sha256};
use crate::protocol::random_id;

const PKCS8: &str = "PRIVATE KEY";

/// A P-256 or RSA key. Serialized, it is a secret; `Debug` shows only its thumbprint.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Secret", into = "Secret")]
pub struct PrivateKey(Arc<Signers>);

struct Signers {
    pem: Secret,
    assertions: SigningKey,
    proofs: SigningKey,
}

impl PrivateKey {
    /// A new P-256 key.
    pub fn generate() -> Result<Self, Error> {
        Self::from_pem(&pem::encode(&pem::Pem::new(PKCS8, SigningKey::generate(Algorithm::ES256)?)))
    }

    /// Reads a key in PKCS#8, which starts with `-----BEGIN PRIVATE KEY-----`.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        let wrong = || {
            let why = "the key must be a P-256 or RSA one that starts with BEGIN PRIVATE KEY; \
                       `openssl pkcs8 -topk8 -nocrypt` converts other forms";
            Error::Invalid(why.into())
        };
        let block = pem::parse(text).ok().filter(|block| block.tag() == PKCS8).ok_or_else(wrong)?;
        let read = || {
            let mut algorithms = [Algorithm::ES256, Algorithm::RS256].into_iter();
            algorithms
                .find_map(|algorithm| SigningKey::new(algorithm, block.contents(), "").ok())
                .ok_or_else(wrong)
        };
        // With no `kid`, it matches whatever name the key was published under.
        let assertions = read()?.with_header("client-authentication+jwt", None);
        let proofs = read()?.with_header(PROOF_TYPE, Some(("jwk", json!(assertions.jwk()))));
        Ok(Self(Arc::new(Signers { pem: text.to_owned().into(), assertions, proofs })))
    }

    /// The key, for [`from_pem`](Self::from_pem).
    pub fn pem(&self) -> &Secret {
        &self.0.pem
    }

    /// Its public half as a JWK set, for `hallpass agent add --jwks` or a metadata document.
    pub fn jwks(&self) -> Value {
        json!({ "keys": [self.0.proofs.jwk()] })
    }

    /// Its RFC 7638 thumbprint.
    pub fn thumbprint(&self) -> &str {
        &self.0.proofs.jwk().kid
    }

    /// RFC 7523 §3
    pub(super) fn assertion(
        &self,
        client_id: &str,
        issuer: &str,
        now: i64,
    ) -> Result<String, Error> {
        let claims = json!({ "iss": client_id, "sub": client_id, "aud": issuer, "jti": random_id(""), "iat": now, "exp": now + 60 });
        Ok(self.0.assertions.sign(&claims)?)
    }

    /// RFC 9449 §4.2
    pub(super) fn proof(
        &self,
        request: &reqwest::Request,
        token: Option<&Secret>,
        nonce: Option<String>,
        now: i64,
    ) -> Result<String, Error> {
        let (method, url) = (request.method().as_str(), &request.url()[..url::Position::AfterPath]);
        let mut claims = json!({ "jti": random_id(""), "htm": method, "htu": url, "iat": now });
        for (name, value) in
            [("ath", token.map(|token| sha256(token.expose().as_bytes()))), ("nonce", nonce)]
        {
            if let Some(value) = value {
                claims[name] = value.into();
            }
        }
        Ok(self.0.proofs.sign(&claims)?)
    }
}

impl TryFrom<Secret> for PrivateKey {
    type Error = Error;

    fn try_from(pem: Secret) -> Result<Self, Error> {
        Self::from_pem(pem.expose())
    }
}

impl From<PrivateKey> for Secret {
    fn from(key: PrivateKey) -> Self {
        key.pem().clone()
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PrivateKey").field(&self.thumbprint()).finish()
    }
}
