//! The assertions and proofs that have been used.

use super::{Store, Write};
use crate::protocol::CLOCK_SKEW;
use crate::server::Error;
use crate::server::secret::Hash;

/// Something that works once.
#[derive(Clone)]
pub(in crate::server) struct Once {
    hash: Hash,
    forget_at: i64,
}

impl Once {
    /// `id` is refused for its age after `until`, by a clock that may be behind ours.
    pub fn new(id: &str, until: i64) -> Self {
        Self { hash: Hash::of(id), forget_at: until + CLOCK_SKEW }
    }
}

impl Store {
    pub async fn was_used(&self, once: Once) -> Result<bool, Error> {
        let query = sqlx::query("SELECT 1 FROM used WHERE hash = $1").bind(once.hash);
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }
}

impl Write {
    /// Uses up both or neither. Fails its condition if one was used before.
    pub fn use_up(one: Once, other: Option<Once>) -> Self {
        let other = other.unwrap_or_else(|| one.clone());
        let sql = "INSERT INTO used (hash, expires_at)
                   SELECT * FROM (SELECT $1, $2 UNION ALL SELECT $3, $4) AS claimed
                   WHERE NOT EXISTS (SELECT 1 FROM used WHERE hash = $1 OR hash = $3)
                   ON CONFLICT DO NOTHING";
        let arguments =
            [one.hash.into(), one.forget_at.into(), other.hash.into(), other.forget_at.into()];
        Self::default().only_if(sql, arguments)
    }
}
