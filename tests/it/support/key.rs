use aws_lc_rs::signature::KeyPair;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hallpass::protocol::jose::{self, SigningKey, sha256};
use hallpass::protocol::{Clock, random_id};
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::{Value, World, json};

/// An agent's key, in another library than the one that checks its signatures.
pub struct Key {
    pub algorithm: Algorithm,
    pub private: EncodingKey,
    pub public: Value,
}

/// `usual` with `changes`, in which `null` removes a member.
pub fn merged(mut usual: Value, changes: Value) -> Value {
    let members = usual.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    usual
}

impl Key {
    pub fn new(algorithm: Algorithm) -> Self {
        let ours = |algorithm| {
            let pkcs8 = SigningKey::generate(algorithm).unwrap();
            (json!(SigningKey::new(algorithm, &pkcs8, "").unwrap().jwk()), pkcs8)
        };
        let (mut public, private) = match algorithm {
            Algorithm::ES256 => Some(ours(jose::Algorithm::ES256))
                .map(|(public, der)| (public, EncodingKey::from_ec_der(&der)))
                .unwrap(),
            Algorithm::EdDSA => {
                let pair = aws_lc_rs::signature::Ed25519KeyPair::generate().unwrap();
                let public = json!({ "kty": "OKP", "crv": "Ed25519", "x": BASE64_URL_SAFE_NO_PAD.encode(pair.public_key()) });
                (public, EncodingKey::from_ed_der(pair.to_pkcs8v1().unwrap().as_ref()))
            }
            // PKCS#1 follows the 26 bytes with which PKCS#8 wraps a 2048-bit key.
            _ => Some(ours(jose::Algorithm::RS256))
                .map(|(public, der)| (public, EncodingKey::from_rsa_der(&der[26..])))
                .unwrap(),
        };
        public.as_object_mut().unwrap().remove("alg");
        Self { algorithm, private, public }
    }

    pub fn p256() -> Self {
        Self::new(Algorithm::ES256)
    }

    pub fn thumbprint(&self) -> &str {
        self.public["kid"].as_str().unwrap()
    }

    /// A client assertion.
    pub fn sign(&self, header: &Header, world: &World, agent: &str, changes: Value) -> String {
        let usual = json!({ "iss": agent, "sub": agent, "aud": world.issuer, "jti": random_id(""), "exp": world.clock.seconds() + 60 });
        jsonwebtoken::encode(header, &merged(usual, changes), &self.private).unwrap()
    }

    /// A DPoP proof. An empty `token` is none.
    pub fn proof(&self, method: &str, url: &str, token: &str) -> String {
        self.proof_with(method, url, token, json!({}), json!({}))
    }

    pub fn proof_with(
        &self,
        method: &str,
        url: &str,
        token: &str,
        header: Value,
        claims: Value,
    ) -> String {
        let header =
            merged(json!({ "typ": "dpop+jwt", "alg": self.algorithm, "jwk": self.public }), header);
        let ath = (!token.is_empty()).then(|| sha256(token.as_bytes()));
        let usual = json!({ "jti": random_id(""), "htm": method, "htu": url, "iat": Clock::default().seconds(), "ath": ath });
        self.jwt(&header, &merged(usual, claims))
    }

    pub fn jwt(&self, header: &Value, claims: &Value) -> String {
        let signed =
            [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        format!(
            "{signed}.{}",
            jsonwebtoken::crypto::sign(signed.as_bytes(), &self.private, self.algorithm).unwrap()
        )
    }
}
