//! Verifying an access token without asking the server (RFC 9068 §4).

use std::sync::Arc;

use axum::body::Body;
use futures_util::future::BoxFuture;
use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Request};
use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::caller::Verified;
use super::enforce::{Enforcer, Permit};
use super::reject::Rejection;
use super::trust::Trust;
use super::wrap::{Answer, Around, Inner};
use super::{Caller, Guard};
use crate::protocol::ErrorCode::{InvalidDpopProof, InvalidRequest, InvalidToken, MissingToken};
use crate::protocol::dpop::{self, Proof, Target};
use crate::protocol::jose::{JoseError, UnverifiedJwt};
use crate::protocol::{
    ACCESS_TOKEN_TYPE, Access, CLOCK_SKEW, Claims, Clock, ErrorCode, PublicUrl, Refusal, Seen,
    credentials,
};

/// The cache holds this many bytes of tokens: about 12,000 ordinary ones.
const CACHED_BYTES: u64 = 8 << 20;

/// A layer that admits only calls with a valid token, and gives each a [`Caller`].
///
/// It checks no scope, filters nothing and writes no audit record.
///
/// ```no_run
/// # fn wrap(guard: hallpass::guard::Guard, app: axum::Router) -> axum::Router {
/// app.layer(guard.verify_layer())
/// # }
/// ```
#[derive(Clone)]
pub struct VerifyLayer(pub(super) Guard);

impl Around for VerifyLayer {
    fn around<S: Inner>(self, request: Request<Body>, inner: S) -> BoxFuture<'static, Answer<S>> {
        Box::pin(async move {
            let Self(Guard(guard)) = self;
            let edition = guard.edition();
            if let Some(index) = edition.documents.find(&request) {
                return Ok(edition.document_of_verifier(index).await);
            }
            let (mut parts, body) = request.into_parts();
            let verified = async {
                let caller = guard.verifier.identify(&parts.headers)?.ok_or_else(no_token)?;
                guard.verifier.check_standing(&caller)?;
                let proof = guard.verifier.check_holder(&caller, &parts, &edition.enforcer)?;
                guard.claim(proof.filter(|_| !parts.method.is_safe())).await.map(|()| caller)
            };
            match verified.await {
                Ok(caller) => parts.extensions.insert(caller),
                Err(refusal) => {
                    return Ok(guard
                        .reject(Rejection { is_dpop: is_dpop(&parts.headers), ..refusal.into() }));
                }
            };
            inner.answer(Request::from_parts(parts, body)).await
        })
    }
}

pub(super) fn no_token() -> Refusal {
    MissingToken.because("send an access token as \"Authorization: Bearer\"")
}

/// Whether the token is sent as one that is bound to a key.
pub(super) fn is_dpop(headers: &HeaderMap) -> bool {
    headers.get(AUTHORIZATION).is_some_and(|value| credentials(value, dpop::SCHEME).is_some())
}

pub(super) fn token_in(value: &HeaderValue) -> Option<&[u8]> {
    credentials(value, "Bearer").or_else(|| credentials(value, dpop::SCHEME))
}

pub(super) struct Verifier {
    pub issuer: PublicUrl,
    pub service: PublicUrl,
    pub clock: Clock,
    trust: Arc<Trust>,
    /// A signature costs more than all the rest of a request, so each is checked once.
    signed: Cache<Box<[u8]>, Caller, ByLength>,
    proofs: Mutex<Seen>,
}

#[derive(Clone)]
struct ByLength;

impl Weighter<Box<[u8]>, Caller> for ByLength {
    fn weight(&self, token: &Box<[u8]>, _: &Caller) -> u64 {
        token.len() as u64
    }
}

impl Verifier {
    pub fn new(issuer: PublicUrl, service: PublicUrl, trust: Arc<Trust>, clock: Clock) -> Self {
        let signed = Cache::with_weighter(12_000, CACHED_BYTES, ByLength);
        Self { issuer, service, clock, trust, signed, proofs: Mutex::default() }
    }

    pub fn is_ready(&self) -> bool {
        self.trust.current(self.clock.seconds()).is_ok()
    }

    /// Whether any `Authorization` header holds a token that says it is from our issuer.
    pub fn is_addressed(&self, headers: &HeaderMap) -> bool {
        let values = headers.get_all(AUTHORIZATION).iter();
        values.filter_map(token_in).any(|token| {
            self.signed.contains_key(token)
                || UnverifiedJwt::parse(token).is_ok_and(|t| t.claims_issuer(self.issuer.as_str()))
        })
    }

    /// Whom the token was issued to, if there is one. The two checks below must follow.
    pub fn identify(&self, headers: &HeaderMap) -> Result<Option<Caller>, Refusal> {
        let mut values = headers.get_all(AUTHORIZATION).iter();
        let token = values.next().and_then(token_in);
        if values.next().is_some() {
            return Err(InvalidRequest.because("the Authorization header is repeated"));
        }
        let Some(token) = token else { return Ok(None) };
        let is_current = |Caller(verified): &Caller| {
            let known = self.trust.current(self.clock.seconds()).ok();
            known.is_none_or(|known| known.narrowing(&verified.claims, verified.changes).is_none())
        };
        self.signed.get(token).filter(is_current).map_or_else(|| self.verify(token), Ok).map(Some)
    }

    /// Checks that the sender holds the key that the token is bound to, if any (RFC 9449 §7).
    pub fn check_holder(
        &self,
        caller: &Caller,
        request: &Parts,
        enforcer: &Enforcer,
    ) -> Result<Option<Proof>, Refusal> {
        let token =
            request.headers.get(AUTHORIZATION).and_then(|value| credentials(value, dpop::SCHEME));
        let key = match (caller.claims().key(), token) {
            (None, None) => return Ok(None),
            (Some(key), Some(_)) => key,
            (Some(_), None) => {
                return Err(InvalidToken
                    .because("the token is bound to a key; send it as DPoP, with a proof"));
            }
            (None, Some(_)) => {
                return Err(
                    InvalidToken.because("the token is not bound to a key; send it as Bearer")
                );
            }
        };
        let (url, now) = (enforcer.public_url(&self.service, request), self.clock.seconds());
        let proof = Proof::of(
            &request.headers,
            &Target { method: &request.method, url: &url, token },
            now,
        )?;
        let proof = proof.ok_or_else(|| InvalidDpopProof.because("the DPoP header is missing"))?;
        if proof.key != key {
            return Err(InvalidToken.because("the token is bound to another key than the proof's"));
        }
        let mut seen = self.proofs.lock();
        // Some seconds are spared, for a request that read the clock before this one did.
        seen.forget(now - 5);
        if !seen.insert(proof.once) {
            return Err(Proof::replayed());
        }
        Ok(Some(proof))
    }

    /// The checks whose answer changes with time, made on every request.
    pub fn check_standing(&self, caller: &Caller) -> Result<(), Refusal> {
        let (Verified { claims, changes, key_id, .. }, now) = (&*caller.0, self.clock.seconds());
        let known = self.trust.current(now)?;
        if now >= claims.exp {
            return Err(InvalidToken.because("the token has expired"));
        }
        if claims.iat.max(claims.nbf.unwrap_or(0)) > now + CLOCK_SKEW {
            return Err(InvalidToken.because("the token is not valid yet"));
        }
        if !known.keys.iter().any(|key| key.kid == *key_id) {
            return Err(invalid(JoseError::UnknownKey));
        }
        if known.narrowing(claims, *changes).is_some() {
            let why = "the user narrowed the grant during this call; send it again";
            return Err(InvalidToken.because(why));
        }
        known.revocation(claims).map_or(Ok(()), Err)
    }

    fn verify(&self, token: &[u8]) -> Result<Caller, Refusal> {
        let now = self.clock.seconds();
        let keys = self.trust.current(now)?.keys.clone();
        let jwt = UnverifiedJwt::parse(token).map_err(invalid)?;
        let mut claims: Claims = jwt.verify(ACCESS_TOKEN_TYPE, &keys).map_err(invalid)?;
        if claims.iss != self.issuer.as_str() {
            return Err(InvalidToken.because("the token is from another issuer (iss)"));
        }
        if !claims.aud.services().iter().any(|service| service == self.service.as_str()) {
            return Err(InvalidToken.because("the token's audience (aud) is another service"));
        }
        let changes = self.trust.current(now)?.narrowing(&claims, 0).map_or(0, |left| {
            claims.narrow(left);
            left.changes
        });
        let access = Access::from_authorization_details(&claims.authorization_details)
            .map_err(|_| invalid(JoseError::BadClaims))?;
        let consented = claims.manifest.as_ref().map(|version| {
            let why = "the guard does not have the manifest version of this grant";
            let manifest = self.trust.current(now)?.manifests.get(version).cloned();
            manifest.ok_or_else(|| ErrorCode::TemporarilyUnavailable.because(why))
        });
        let permit = Permit::new(access, claims.user().is_some(), consented.transpose()?);
        let key_id = jwt.key_id().to_owned();
        let caller = Caller(Arc::new(Verified { claims, changes, key_id, permit }));
        self.signed.insert(token.into(), caller.clone());
        Ok(caller)
    }
}

fn invalid(error: JoseError) -> Refusal {
    InvalidToken.because(error.to_string())
}
