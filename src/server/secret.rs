//! Secrets in the clear and as hashes. Neither prints.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::{ExposeSecret, SecretString};

use crate::protocol::{jose, random_bytes};

/// A secret that the server hands out once and stores only as a hash.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

/// What is stored of a [`Secret`]. The secret is random, so a fast hash is enough.
#[derive(Clone, sqlx::Type)]
#[sqlx(transparent, no_pg_array)]
pub(super) struct Hash(String);

impl Secret {
    /// The secret itself.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// `prefix` and 256 random bits.
    pub(super) fn generate(prefix: &str) -> Self {
        Self::encode(prefix, &random_bytes::<32>())
    }

    pub(super) fn encode(prefix: &str, bytes: &[u8]) -> Self {
        Self(format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(bytes)).into())
    }

    pub(super) fn hash(&self) -> Hash {
        Hash::of(self.expose())
    }
}

impl Hash {
    pub fn of(secret: impl AsRef<[u8]>) -> Self {
        Self(jose::sha256(secret.as_ref()))
    }

    pub fn as_stored(&self) -> &str {
        &self.0
    }

    pub fn into_stored(self) -> String {
        self.0
    }
}

impl PartialEq for Hash {
    fn eq(&self, other: &Self) -> bool {
        verify_slices_are_equal(self.0.as_bytes(), other.0.as_bytes()).is_ok()
    }
}
