//! Linking records, and signing the end of the chain.

use aws_lc_rs::digest::{Context, Digest, SHA256};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::{Deserialize, Serialize};

use super::Listing;
use crate::protocol::audit::Record;
use crate::protocol::jose::{self, Algorithm, SigningKey, UnverifiedJwt};
use crate::protocol::random_id;
use crate::server::Error;
use crate::server::keys::Keys;
use crate::server::store::AuditRow;

const CHECKPOINT_TYPE: &str = "hallpass-checkpoint+jwt";

/// The key that signs checkpoints. No guard accepts it for tokens.
pub(in crate::server) struct Chain(SigningKey);

/// What a checkpoint is signed as. A kept one must not pass for the end of a shortened chain.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::server) enum Role {
    End,
    Kept,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    role: Role,
    position: i64,
    link: String,
}

impl Chain {
    pub fn new(pkcs8: &[u8]) -> Result<Self, Error> {
        Ok(Self(SigningKey::new(Algorithm::ES256, pkcs8, CHECKPOINT_TYPE)?))
    }

    /// A signed statement that the record at `position` has `link`.
    pub fn checkpoint(&self, role: Role, position: i64, link: &str) -> Result<String, Error> {
        Ok(self.0.sign(&Checkpoint { role, position, link: link.to_owned() })?)
    }

    /// Whether `checkpoint` is that statement.
    pub fn vouches(&self, checkpoint: &str, role: Role, position: i64, link: &str) -> bool {
        let keys = std::slice::from_ref(self.0.jwk());
        UnverifiedJwt::parse(checkpoint.as_bytes())
            .and_then(|jwt| jwt.verify::<Checkpoint>(CHECKPOINT_TYPE, keys))
            .is_ok_and(|signed| {
                (signed.role, signed.position, &*signed.link) == (role, position, link)
            })
    }
}

/// A record that waits for its place in the chain.
pub(in crate::server) struct Entry {
    listing: Listing,
    /// A guard's source and its number for the record. The server numbers its own by position.
    origin: Option<(std::sync::Arc<str>, i64)>,
    json: String,
}

impl Entry {
    /// The source of the server's own records.
    pub const SERVER: &str = "server";

    pub fn new(record: &Record<'_>, origin: Option<(std::sync::Arc<str>, i64)>) -> Self {
        let mut json = Vec::with_capacity(512);
        record.write_json(&mut json);
        let json = String::from_utf8(json).unwrap_or_default();
        Self { listing: Listing::of(record), origin, json }
    }

    /// Whether it appears in a user's activity.
    pub fn is_listed(&self) -> bool {
        self.listing.user_id.is_some()
    }

    /// The row that follows the one at `position` with `previous` as its link.
    pub fn after(&self, position: i64, previous: &str) -> AuditRow {
        let seq = position + 1;
        let (source, number) = self.origin.as_ref().map_or((Self::SERVER, seq), |(s, n)| (s, *n));
        let members = self.json.trim_start_matches('{');
        let record =
            format!(r#"{{"position":{seq},"source":"{source}","sequence":{number},{members}"#);
        let salt = random_id("");
        let link = link(previous, digest(&salt, &record).as_ref());
        AuditRow { seq, listing: self.listing.clone(), record, salt, link }
    }
}

/// Links salted digests, not records, so that a record can be erased and the chain still hold.
pub(super) fn link(previous: &str, digest: &[u8]) -> String {
    jose::sha256(&[previous.as_bytes(), digest].concat())
}

pub(super) fn digest(salt: &str, record: &str) -> Digest {
    let mut digest = Context::new(&SHA256);
    for part in [salt, ".", record] {
        digest.update(part.as_bytes());
    }
    digest.finish()
}

/// What takes the place of `row`: its digest alone, which tells nothing without the salt.
pub(in crate::server) fn erased(keys: &Keys, row: AuditRow) -> AuditRow {
    let (record, salt) = remains(keys, row.seq, digest(&row.salt, &row.record).as_ref());
    AuditRow { listing: Listing::default(), record, salt, ..row }
}

/// The digest of the record that was in `row`, if it was the server that erased it.
pub(super) fn erased_digest(keys: &Keys, row: &AuditRow) -> Option<Vec<u8>> {
    let digest = BASE64.decode(row.salt.split_once('.')?.0).ok()?;
    let (record, salt) = remains(keys, row.seq, &digest);
    (record == row.record && salt == row.salt && row.listing == Listing::default())
        .then_some(digest)
}

fn remains(keys: &Keys, position: i64, digest: &[u8]) -> (String, String) {
    let proof = keys.derive("erased", &[&position.to_be_bytes(), digest].concat());
    let salt = format!("{}.{}", BASE64.encode(digest), BASE64.encode(proof));
    (format!(r#"{{"position":{position},"event":"erased"}}"#), salt)
}
