//! Compact JWS and JWK encodings around AWS-LC's signatures.

use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{self, EcdsaKeyPair, KeyPair, RsaKeyPair, RsaPublicKeyComponents};
use aws_lc_rs::{agreement, digest, hkdf, rsa};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::key::{AgentKey, Material, is_private};

/// The longest JWT that is read, in bytes.
pub const MAX_JWT_BYTES: usize = 16 << 10;

/// A signature algorithm (RFC 7518 §3.1).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Algorithm {
    /// ECDSA with P-256 and SHA-256.
    #[default]
    #[serde(alias = "es256")]
    ES256,
    /// RSA PKCS#1 v1.5 with SHA-256.
    #[serde(alias = "rs256")]
    RS256,
}

impl Algorithm {
    /// The value of `alg`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ES256 => "ES256",
            Self::RS256 => "RS256",
        }
    }
}

/// Why a JWT cannot be made or trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum JoseError {
    #[error("the token is longer than {MAX_JWT_BYTES} bytes")]
    TooLong,
    #[error("the token is not a well-formed JWT")]
    Malformed,
    #[error("the token's type (typ) is wrong for this use")]
    WrongType,
    #[error("the token's algorithm (alg) is not one that this issuer signs with")]
    WrongAlgorithm,
    #[error("the token was not signed by a current key (kid) of this issuer")]
    UnknownKey,
    #[error("the token's signature is not valid")]
    BadSignature,
    #[error("the token lacks a required claim or has one of the wrong type")]
    BadClaims,
    #[error("the signing key cannot be used")]
    BadKey,
}

/// A public key (RFC 7517).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Jwk {
    /// The key's id: its RFC 7638 thumbprint.
    pub kid: String,
    alg: String,
    r#use: String,
    #[serde(flatten)]
    material: Material,
}

impl Jwk {
    fn new(algorithm: Algorithm, material: Material) -> Self {
        Self {
            kid: material.thumbprint(),
            alg: algorithm.as_str().into(),
            r#use: "sig".into(),
            material,
        }
    }
}

static ES256: &signature::EcdsaSigningAlgorithm = &signature::ECDSA_P256_SHA256_FIXED_SIGNING;

/// A private key that signs one type of JWT.
pub struct SigningKey {
    pair: Pair,
    jwk: Jwk,
    encoded_header: String,
}

enum Pair {
    Ec(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

impl SigningKey {
    /// A new private key, in PKCS#8.
    pub fn generate(algorithm: Algorithm) -> Result<Vec<u8>, JoseError> {
        let pkcs8 = match algorithm {
            Algorithm::ES256 => EcdsaKeyPair::generate(ES256)
                .and_then(|pair| Ok(pair.to_pkcs8v1()?.as_ref().to_vec())),
            Algorithm::RS256 => RsaKeyPair::generate(rsa::KeySize::Rsa2048)
                .and_then(|pair| Ok(pair.as_der()?.as_ref().to_vec())),
        };
        pkcs8.map_err(|_| JoseError::BadKey)
    }

    /// The ES256 key, in PKCS#8, that `secret` always gives for `purpose`.
    pub fn derive(secret: &str, purpose: &str) -> Result<Vec<u8>, JoseError> {
        let scalar = derive_key(secret, purpose)?;
        let key = agreement::PrivateKey::from_private_key(&agreement::ECDH_P256, &scalar)
            .map_err(|_| JoseError::BadKey)?;
        let pkcs8: Pkcs8V1Der<'_> = key.as_der().map_err(|_| JoseError::BadKey)?;
        Ok(pkcs8.as_ref().to_vec())
    }

    /// Reads a PKCS#8 key that will sign JWTs whose `typ` is `kind`.
    pub fn new(algorithm: Algorithm, pkcs8: &[u8], kind: &str) -> Result<Self, JoseError> {
        let (pair, material) = match algorithm {
            Algorithm::ES256 => {
                let pair = EcdsaKeyPair::from_pkcs8(ES256, pkcs8).map_err(|_| JoseError::BadKey)?;
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                let (x, y) = (BASE64.encode(x), BASE64.encode(y));
                (Pair::Ec(pair), Material::Ec { crv: "P-256".into(), x, y })
            }
            Algorithm::RS256 => {
                let pair = RsaKeyPair::from_pkcs8(pkcs8).map_err(|_| JoseError::BadKey)?;
                let public = RsaPublicKeyComponents::<Vec<u8>>::from(pair.public_key());
                let (n, e) = (BASE64.encode(public.n), BASE64.encode(public.e));
                (Pair::Rsa(pair), Material::Rsa { n, e })
            }
        };
        let jwk = Jwk::new(algorithm, material);
        let kid = ("kid", jwk.kid.as_str().into());
        Ok(Self { pair, jwk, encoded_header: String::new() }.with_header(kind, Some(kid)))
    }

    /// Makes each JWT name `kind` as its `typ`, and `more` in place of the key's own id.
    #[must_use]
    pub fn with_header(self, kind: &str, more: Option<(&str, serde_json::Value)>) -> Self {
        let mut header = serde_json::json!({ "alg": self.jwk.alg, "typ": kind });
        if let Some((name, value)) = more {
            header[name] = value;
        }
        Self { encoded_header: BASE64.encode(header.to_string()), ..self }
    }

    /// The public half.
    pub fn jwk(&self) -> &Jwk {
        &self.jwk
    }

    /// A compact JWS of `claims` (RFC 7515 §7.1).
    pub fn sign(&self, claims: &impl Serialize) -> Result<String, JoseError> {
        let payload = serde_json::to_vec(claims).map_err(|_| JoseError::BadClaims)?;
        let mut jwt = String::with_capacity(payload.len() * 4 / 3 + 512);
        jwt.push_str(&self.encoded_header);
        jwt.push('.');
        BASE64.encode_string(payload, &mut jwt);
        let random = SystemRandom::new();
        let proof = match &self.pair {
            Pair::Ec(pair) => pair.sign(&random, jwt.as_bytes()).map(|s| s.as_ref().to_vec()),
            Pair::Rsa(pair) => {
                let mut proof = vec![0; pair.public_modulus_len()];
                pair.sign(&signature::RSA_PKCS1_SHA256, &random, jwt.as_bytes(), &mut proof)
                    .map(|()| proof)
            }
        };
        jwt.push('.');
        BASE64.encode_string(proof.map_err(|_| JoseError::BadKey)?, &mut jwt);
        if jwt.len() > MAX_JWT_BYTES {
            return Err(JoseError::TooLong);
        }
        Ok(jwt)
    }
}

/// A JWT whose signature has not been checked.
pub struct UnverifiedJwt<'a> {
    header: Header,
    signed: &'a str,
    payload: &'a str,
    signature: &'a str,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    #[serde(default)]
    typ: String,
    #[serde(default)]
    kid: String,
    jwk: Option<serde_json::Value>,
    crit: Option<serde::de::IgnoredAny>,
}

impl<'a> UnverifiedJwt<'a> {
    /// Splits a compact JWS and reads its header.
    pub fn parse(jwt: &'a [u8]) -> Result<Self, JoseError> {
        if jwt.len() > MAX_JWT_BYTES {
            return Err(JoseError::TooLong);
        }
        let jwt = str::from_utf8(jwt).map_err(|_| JoseError::Malformed)?;
        let (signed, signature) = jwt.rsplit_once('.').ok_or(JoseError::Malformed)?;
        let (header, payload) = signed.split_once('.').ok_or(JoseError::Malformed)?;
        let header: Header = decode_json(header).ok_or(JoseError::Malformed)?;
        // RFC 7515 §4.1.11: no extension is understood.
        if header.crit.is_some() {
            return Err(JoseError::Malformed);
        }
        Ok(Self { header, signed, payload, signature })
    }

    /// The id of the key that the JWT says signed it.
    pub fn key_id(&self) -> &str {
        &self.header.kid
    }

    /// Whether the JWT says that it comes from `issuer`.
    pub fn claims_issuer(&self, issuer: &str) -> bool {
        #[derive(Deserialize)]
        struct Issuer {
            iss: String,
        }
        decode_json(self.payload).is_some_and(|claims: Issuer| claims.iss == issuer)
    }

    /// Whom the JWT says it is about.
    pub fn claimed_subject(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Subject {
            sub: String,
        }
        decode_json(self.payload).map(|claims: Subject| claims.sub)
    }

    /// The claims, if the JWT's `typ` is among `kinds` and one of an agent's `keys` signed it.
    pub fn verify_agents<T: DeserializeOwned>(
        &self,
        kinds: &[&str],
        keys: &[AgentKey],
    ) -> Result<T, JoseError> {
        if !kinds.iter().any(|kind| self.is_of_type(kind)) {
            return Err(JoseError::WrongType);
        }
        let (Header { alg, kid, .. }, proof) =
            (&self.header, BASE64.decode(self.signature).unwrap_or_default());
        if !keys
            .iter()
            .any(|key| key.may_be(kid) && key.verifies(alg, self.signed.as_bytes(), &proof))
        {
            return Err(JoseError::BadSignature);
        }
        decode_json(self.payload).ok_or(JoseError::BadClaims)
    }

    /// The claims and the key's thumbprint, if the JWT's `typ` is `kind` and the key in its own
    /// header signed it.
    pub fn verify_own<T: DeserializeOwned>(&self, kind: &str) -> Result<(T, String), JoseError> {
        if !self.is_of_type(kind) {
            return Err(JoseError::WrongType);
        }
        let jwk = self.header.jwk.as_ref().filter(|jwk| !is_private(jwk));
        let key = jwk.and_then(|jwk| Material::deserialize(jwk).ok()).ok_or(JoseError::BadKey)?;
        Ok((self.signed_by(&key)?, key.thumbprint()))
    }

    fn signed_by<T: DeserializeOwned>(&self, key: &Material) -> Result<T, JoseError> {
        let proof = BASE64.decode(self.signature).map_err(|_| JoseError::BadSignature)?;
        if !key.verifies(&self.header.alg, self.signed.as_bytes(), &proof) {
            return Err(JoseError::BadSignature);
        }
        decode_json(self.payload).ok_or(JoseError::BadClaims)
    }

    /// RFC 7515 §4.1.9: a media type, in which "application/" is optional.
    fn is_of_type(&self, kind: &str) -> bool {
        let typ = self.header.typ.to_ascii_lowercase();
        typ.strip_prefix("application/").unwrap_or(&typ) == kind
    }

    /// The claims, if the JWT's `typ` is `kind` and one of `keys` signed it.
    pub fn verify<T: DeserializeOwned>(&self, kind: &str, keys: &[Jwk]) -> Result<T, JoseError> {
        let Header { alg, kid, .. } = &self.header;
        // RFC 8725 §3.1: the key decides the algorithm, so `none` and HMAC never apply.
        let mut candidates = keys.iter().filter(|key| key.alg == *alg).peekable();
        candidates.peek().ok_or(JoseError::WrongAlgorithm)?;
        if !self.is_of_type(kind) {
            return Err(JoseError::WrongType);
        }
        let key = candidates.find(|key| key.kid == *kid).ok_or(JoseError::UnknownKey)?;
        self.signed_by(&key.material)
    }
}

/// The 256-bit key that a random `secret` always gives for `purpose` (RFC 5869).
pub(crate) fn derive_key(secret: &str, purpose: &str) -> Result<[u8; 32], JoseError> {
    let extracted = hkdf::Salt::new(hkdf::HKDF_SHA256, b"hallpass").extract(secret.as_bytes());
    let (info, mut key) = ([purpose.as_bytes()], [0; 32]);
    let expanded =
        extracted.expand(&info, hkdf::HKDF_SHA256).and_then(|bytes| bytes.fill(&mut key));
    expanded.map(|()| key).map_err(|_| JoseError::BadKey)
}

/// The SHA-256 digest of `bytes`, in unpadded base64url.
pub fn sha256(bytes: &[u8]) -> String {
    BASE64.encode(digest::digest(&digest::SHA256, bytes))
}

fn decode_json<T: DeserializeOwned>(encoded: &str) -> Option<T> {
    serde_json::from_slice(&BASE64.decode(encoded).ok()?).ok()
}
