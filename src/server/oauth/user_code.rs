//! The short code that a person carries from a device to a browser (RFC 8628 §6.1).

use std::fmt;

use rand::seq::IndexedRandom;

use crate::server::keys::Keys;
use crate::server::secret::Hash;

/// No vowels, so no words; no digits, so nothing that looks like a letter.
const ALPHABET: &[u8] = b"BCDFGHJKLMNPQRSTVWXZ";
const LENGTH: usize = 8;

pub(in crate::server) struct UserCode(String);

impl UserCode {
    pub fn generate() -> Self {
        let letters = (0..LENGTH).filter_map(|_| ALPHABET.choose(&mut rand::rng()));
        Self(letters.copied().map(char::from).collect())
    }

    /// Reads one in any letter case, whatever dashes and spaces it has.
    pub fn parse(typed: &str) -> Option<Self> {
        let code = typed.replace(|c: char| !c.is_alphanumeric(), "").to_ascii_uppercase();
        (code.len() == LENGTH && code.bytes().all(|byte| ALPHABET.contains(&byte)))
            .then_some(Self(code))
    }

    /// It is short enough to find from a plain hash, so this one is keyed.
    pub fn hash(&self, keys: &Keys) -> Hash {
        Hash::of(keys.derive("user code", self.0.as_bytes()))
    }
}

impl fmt::Display for UserCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (left, right) = self.0.split_at(LENGTH / 2);
        write!(f, "{left}-{right}")
    }
}
