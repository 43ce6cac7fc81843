//! Values that an agent or the server keeps for the guard, and can neither read, change nor swap.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::protocol::jose::derive_key;
use crate::protocol::random_bytes;

/// Its key comes from the service's secret, so every guard of a service opens what another closed.
pub(super) struct Seal(Option<LessSafeKey>);

impl Seal {
    pub fn new(secret: &str) -> Self {
        let key = derive_key(secret, "seal").ok();
        Self(key.and_then(|key| UnboundKey::new(&AES_256_GCM_SIV, &key).ok()).map(LessSafeKey::new))
    }

    pub fn close(&self, context: &str, value: &impl Serialize) -> String {
        let (nonce, mut bytes) =
            (random_bytes::<NONCE_LEN>(), serde_json::to_vec(value).unwrap_or_default());
        let unique = Nonce::assume_unique_for_key(nonce);
        match self
            .0
            .as_ref()
            .map(|key| key.seal_in_place_append_tag(unique, Aad::from(context), &mut bytes))
        {
            Some(Ok(())) => BASE64.encode([&nonce, &bytes[..]].concat()),
            _ => String::new(),
        }
    }

    pub fn open<T: DeserializeOwned>(&self, context: &str, sealed: &[u8]) -> Option<T> {
        let mut bytes = BASE64.decode(sealed).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        serde_json::from_slice(
            self.0.as_ref()?.open_in_place(nonce, Aad::from(context), sealed).ok()?,
        )
        .ok()
    }
}
