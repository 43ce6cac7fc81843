//! Proof that the sender of a request holds a key (RFC 9449).

use http::{HeaderMap, HeaderName, Method};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::{Position, Url};

use super::ErrorCode::InvalidDpopProof;
use super::jose::{JoseError, UnverifiedJwt, sha256};
use super::{AGENT_ALGORITHMS, CLOCK_SKEW, Once, Refusal, excerpt};

/// The header that carries a proof.
pub const PROOF: HeaderName = HeaderName::from_static("dpop");
/// The header in which a server can name a value for the next proof. Hallpass sends none.
pub const NONCE: HeaderName = HeaderName::from_static("dpop-nonce");
/// The `token_type` and the `Authorization` scheme of a token that is bound to a key.
pub const SCHEME: &str = "DPoP";
/// The `typ` header of a proof.
pub const PROOF_TYPE: &str = "dpop+jwt";

/// A proof that has passed every check of §4.3. It has yet to be used up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proof {
    /// The thumbprint of the key that signed it.
    pub key: String,
    /// That key and its `jti`.
    pub once: Once,
}

/// The request that a proof must be for.
pub struct Target<'a> {
    /// Its method.
    pub method: &'a Method,
    /// Its public URL.
    pub url: &'a str,
    /// The access token that it carries.
    pub token: Option<&'a [u8]>,
}

#[derive(Deserialize)]
struct Statement {
    jti: String,
    htm: String,
    htu: String,
    iat: f64,
    ath: Option<String>,
}

impl Proof {
    /// Checks the proof in `headers`, if there is one.
    pub fn of(headers: &HeaderMap, target: &Target<'_>, now: i64) -> Result<Option<Self>, Refusal> {
        let mut values = headers.get_all(PROOF).iter();
        let Some(jwt) = values.next() else { return Ok(None) };
        if values.next().is_some() {
            return Err(InvalidDpopProof.because("the DPoP header is repeated"));
        }
        let verified =
            UnverifiedJwt::parse(jwt.as_bytes()).and_then(|jwt| jwt.verify_own(PROOF_TYPE));
        let (Statement { jti, htm, htu, iat, ath }, key) = verified.map_err(unsound)?;
        let iat = iat as i64;
        let why = if jti.is_empty() {
            "has an empty jti".into()
        } else if htm != target.method.as_str() {
            format!("must have {} as htm", excerpt(target.method.as_str()))
        } else if normalized(&htu).is_none_or(|htu| Some(htu) != normalized(target.url)) {
            format!("must have `{}` as htu", excerpt(target.url))
        } else if iat.abs_diff(now) > CLOCK_SKEW.unsigned_abs() {
            format!(
                "must have an iat within {CLOCK_SKEW} seconds of {now}; check the agent's clock"
            )
        } else if target.token.is_some_and(|token| ath != Some(sha256(token))) {
            "must have the access token's digest as ath".into()
        } else {
            return Ok(Some(Self {
                once: Once::new(&["proof", &key, &jti], iat + CLOCK_SKEW),
                key,
            }));
        };
        Err(InvalidDpopProof.because(format!("the DPoP proof {why}")))
    }

    /// The refusal of a proof that was seen before (§11.1).
    pub fn replayed() -> Refusal {
        InvalidDpopProof.because("the DPoP proof was already used; make a new one for each request")
    }
}

/// §4.3: without query or fragment, and as RFC 3986 §6.2.2 and §6.2.3 would spell it.
fn normalized(text: &str) -> Option<(String, Vec<Vec<u8>>)> {
    let url = Url::parse(text).ok()?;
    let segments = url.path_segments()?.map(|segment| percent_decode_str(segment).collect());
    Some((url[..Position::BeforePath].to_owned(), segments.collect()))
}

fn unsound(error: JoseError) -> Refusal {
    let why = match error {
        JoseError::WrongType => format!("must have the type (typ) {PROOF_TYPE}"),
        JoseError::BadKey => "must carry a public key, and no private one, as jwk".into(),
        JoseError::BadClaims => "must have jti, htm, htu and iat".into(),
        JoseError::BadSignature => {
            format!("is not signed by its own key with one of {}", AGENT_ALGORITHMS.join(", "))
        }
        _ => "is not one JWT of at most 16 KiB".into(),
    };
    InvalidDpopProof.because(format!("the DPoP proof {why}"))
}
