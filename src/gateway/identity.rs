//! Telling the upstream who calls.

use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use quick_cache::sync::Cache;
use serde_json::json;

use super::Upstream;
use crate::guard::Caller;
use crate::protocol::PublicUrl;
use crate::protocol::jose::{Algorithm, JoseError, Jwk, SigningKey};

const ASSERTION_TYPE: &str = "hallpass-assertion+jwt";
/// How long an assertion lasts, in seconds. It is sent for the first half of that.
const LIFETIME: i64 = 120;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

type Headers = Vec<(HeaderName, HeaderValue)>;

pub(super) struct Identity {
    /// It comes from the service's secret, and the issuer does not publish it, so no guard trusts it.
    key: SigningKey,
    service: String,
    upstream: String,
    /// By token: when to sign again, and the headers until then.
    signed: Cache<String, Arc<(i64, Headers)>>,
}

impl Identity {
    pub fn new(secret: &str, service: &PublicUrl, upstream: &Upstream) -> Result<Self, JoseError> {
        let key = SigningKey::new(
            Algorithm::ES256,
            &SigningKey::derive(secret, "assertion")?,
            ASSERTION_TYPE,
        )?;
        Ok(Self {
            key,
            service: service.to_string(),
            upstream: upstream.base().to_owned(),
            signed: Cache::new(8192),
        })
    }

    pub fn jwk(&self) -> &Jwk {
        self.key.jwk()
    }

    pub fn add(&self, caller: &Caller, now: i64, headers: &mut HeaderMap) -> Result<(), JoseError> {
        let token = &caller.claims().jti;
        let signed = match self.signed.get(token).filter(|signed| now < signed.0) {
            Some(signed) => signed,
            None => {
                let signed = Arc::new((now + LIFETIME / 2, self.headers(caller, now)?));
                self.signed.insert(token.clone(), signed.clone());
                signed
            }
        };
        headers.extend(signed.1.iter().cloned());
        Ok(())
    }

    fn headers(&self, caller: &Caller, now: i64) -> Result<Headers, JoseError> {
        let mut claims = json!({
            "iss": self.service,
            "aud": self.upstream,
            "iat": now,
            "exp": now + LIFETIME,
            "client_id": caller.agent(),
            "scope": caller.claims().scope,
        });
        if let Some(user) = caller.user() {
            (claims["sub"], claims["grant"]) = (user.into(), caller.grant().into());
        }
        if let Some(actor) = &caller.claims().act {
            claims["act"] = json!(actor);
        }
        let assertion = self.key.sign(&claims)?;
        let named = [
            ("hallpass-user", caller.user()),
            ("hallpass-agent", Some(caller.agent())),
            ("hallpass-grant", caller.grant()),
            ("hallpass-assertion", Some(&*assertion)),
        ];
        let header = |(name, text): (_, Option<&str>)| {
            Some((
                HeaderName::from_static(name),
                utf8_percent_encode(text?, ESCAPED).to_string().try_into().ok()?,
            ))
        };
        Ok(named.into_iter().filter_map(header).collect())
    }
}
