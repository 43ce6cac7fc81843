//! Counting what may happen only a few times in a window: guesses, and denials.

use super::{Store, Write};
use crate::server::Error;
use crate::server::secret::Hash;

impl Store {
    /// When its window ends, if `subject` has had `most` attempts in it.
    pub async fn exhausted_until(
        &self,
        subject: Hash,
        most: i64,
        now: i64,
    ) -> Result<Option<i64>, Error> {
        let sql = "SELECT expires_at FROM attempts WHERE subject = $1 AND attempts >= $2 AND expires_at > $3";
        let query = sqlx::query_scalar(sql).bind(subject).bind(most).bind(now);
        Ok(query.fetch_optional(&self.pool).await?)
    }
}

impl Write {
    /// Counts an attempt. Fails its condition if `subject` has had `most` in its current window.
    pub fn attempt(subject: &Hash, most: i64, now: i64, window: i64) -> Self {
        let sql = "INSERT INTO attempts AS old (subject, attempts, expires_at)
                   VALUES ($1, 1, $4)
                   ON CONFLICT (subject) DO UPDATE SET
                     attempts = CASE WHEN old.expires_at > $3 THEN old.attempts + 1 ELSE 1 END,
                     expires_at = CASE WHEN old.expires_at > $3 THEN old.expires_at ELSE $4 END
                   WHERE old.expires_at <= $3 OR old.attempts < $2";
        let arguments = [subject.clone().into(), most.into(), now.into(), (now + window).into()];
        Self::default().only_if(sql, arguments)
    }

    /// Takes back an attempt that succeeded.
    pub fn uncount_attempt(self, subject: Hash) -> Self {
        self.run("UPDATE attempts SET attempts = attempts - 1 WHERE subject = $1", [subject.into()])
    }

    pub fn forget_attempts(self, subject: Hash) -> Self {
        self.run("DELETE FROM attempts WHERE subject = $1", [subject.into()])
    }
}
