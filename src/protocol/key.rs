//! Public keys (RFC 7517), and checking signatures with them.

use aws_lc_rs::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::jose::sha256;

/// What an agent may sign with. `Ed25519` is `EdDSA` by its newer name.
pub const AGENT_ALGORITHMS: [&str; 6] = ["ES256", "EdDSA", "Ed25519", "RS256", "PS256", "PS384"];
const MAX_KEYS: usize = 10;
const UNCOMPRESSED_POINT: u8 = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(tag = "kty", rename_all = "UPPERCASE")]
pub(crate) enum Material {
    Ec { crv: String, x: String, y: String },
    Rsa { n: String, e: String },
    Okp { crv: String, x: String },
}

/// A public key with which an agent proves who it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentKey {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kid: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    alg: Option<String>,
    #[serde(flatten)]
    material: Material,
}

impl Material {
    /// RFC 7638 §3.2: the required members, in alphabetical order.
    pub fn thumbprint(&self) -> String {
        let canonical = match self {
            Self::Ec { crv, x, y } => {
                format!(r#"{{"crv":"{crv}","kty":"EC","x":"{x}","y":"{y}"}}"#)
            }
            Self::Rsa { n, e } => format!(r#"{{"e":"{e}","kty":"RSA","n":"{n}"}}"#),
            Self::Okp { crv, x } => format!(r#"{{"crv":"{crv}","kty":"OKP","x":"{x}"}}"#),
        };
        sha256(canonical.as_bytes())
    }

    /// RFC 8725 §3.1: `alg` must be one for this kind of key, so `none` and HMAC never apply.
    pub fn verifies(&self, alg: &str, message: &[u8], proof: &[u8]) -> bool {
        self.verifies_in(&signature::ECDSA_P256_SHA256_FIXED, alg, message, proof)
    }

    /// WebAuthn §6.5.5: an authenticator writes ECDSA signatures in ASN.1.
    #[cfg(feature = "server")]
    pub fn verifies_passkey(&self, message: &[u8], proof: &[u8]) -> bool {
        let alg = if matches!(self, Self::Rsa { .. }) { "RS256" } else { "ES256" };
        self.verifies_in(&signature::ECDSA_P256_SHA256_ASN1, alg, message, proof)
    }

    fn verifies_in(
        &self,
        ecdsa: &'static signature::EcdsaVerificationAlgorithm,
        alg: &str,
        message: &[u8],
        proof: &[u8],
    ) -> bool {
        let decode = |text: &str| BASE64.decode(text.trim_end_matches('=')).unwrap_or_default();
        let rsa = |n, e, scheme| {
            // Some encoders keep the sign byte.
            let n: Vec<_> = decode(n).into_iter().skip_while(|byte| *byte == 0).collect();
            RsaPublicKeyComponents { n, e: decode(e) }.verify(scheme, message, proof).is_ok()
        };
        match (self, alg) {
            (Self::Ec { crv, x, y }, "ES256") if crv == "P-256" => {
                let point = [vec![UNCOMPRESSED_POINT], decode(x), decode(y)].concat();
                UnparsedPublicKey::new(ecdsa, point).verify(message, proof).is_ok()
            }
            (Self::Okp { crv, x }, "EdDSA" | "Ed25519") if crv == "Ed25519" => {
                UnparsedPublicKey::new(&signature::ED25519, decode(x))
                    .verify(message, proof)
                    .is_ok()
            }
            (Self::Rsa { n, e }, "RS256") => rsa(n, e, &signature::RSA_PKCS1_2048_8192_SHA256),
            (Self::Rsa { n, e }, "PS256") => rsa(n, e, &signature::RSA_PSS_2048_8192_SHA256),
            (Self::Rsa { n, e }, "PS384") => rsa(n, e, &signature::RSA_PSS_2048_8192_SHA384),
            _ => false,
        }
    }
}

/// Whether a JWK has any private member (RFC 7518 §6.2.2, §6.3.2, §6.4).
pub(super) fn is_private(key: &Value) -> bool {
    ["d", "p", "q", "dp", "dq", "qi", "k"].iter().any(|member| key.get(member).is_some())
}

impl AgentKey {
    /// The signing keys of a JWK set. Others are ignored (RFC 7517 §5).
    pub fn all_in(set: &Value) -> Result<Vec<Self>, &'static str> {
        let given = set["keys"].as_array().ok_or("is not a JWK set, with a list of `keys`")?;
        if given.iter().any(is_private) {
            return Err("holds a private key");
        }
        let signing =
            given.iter().filter(|key| key.get("use").is_none_or(|purpose| purpose == "sig"));
        let keys: Vec<_> = signing.filter_map(|key| Self::deserialize(key).ok()).collect();
        if (1..=MAX_KEYS).contains(&keys.len()) {
            Ok(keys)
        } else {
            Err("must hold 1 to 10 keys for signatures")
        }
    }

    /// Whether a JWT that names `kid`, or with an empty one no key, could mean this one.
    pub fn may_be(&self, kid: &str) -> bool {
        kid.is_empty() || self.kid.as_ref().is_none_or(|own| own == kid)
    }

    pub(super) fn verifies(&self, alg: &str, message: &[u8], proof: &[u8]) -> bool {
        let family = |alg: &str| alg.replace("Ed25519", "EdDSA");
        self.alg.as_ref().is_none_or(|own| family(own) == family(alg))
            && self.material.verifies(alg, message, proof)
    }
}
