//! Erasing all that is stored about a user.

use super::{AuditRow, Store, Write};
use crate::server::Error;

/// An erased account whose audit records are not all erased yet.
#[derive(sqlx::FromRow)]
pub(in crate::server) struct Erasure {
    pub user_id: String,
    /// The position up to which they are.
    pub searched: i64,
    /// When no request of theirs can still be in progress.
    pub ends_at: i64,
    /// The server's word that it was asked for.
    pub proof: String,
}

const DELETIONS: [&str; 11] = [
    "DELETE FROM feed WHERE narrowed IS NOT NULL AND subject IN (SELECT id FROM grants WHERE user_id = $1)",
    "DELETE FROM delegations WHERE grant_id IN (SELECT id FROM grants WHERE user_id = $1)",
    "DELETE FROM subscriptions WHERE grant_id IN (SELECT id FROM grants WHERE user_id = $1)",
    "DELETE FROM operations WHERE grant_id IN (SELECT id FROM grants WHERE user_id = $1)",
    "DELETE FROM signed_terms WHERE user_id = $1",
    "DELETE FROM spending WHERE user_id = $1",
    "DELETE FROM outbox WHERE user_id = $1",
    "DELETE FROM grants WHERE user_id = $1",
    "DELETE FROM sessions WHERE user_id = $1",
    "DELETE FROM passkeys WHERE user_id = $1",
    "DELETE FROM users WHERE id = $1",
];

impl Store {
    pub async fn erasures(&self) -> Result<Vec<Erasure>, Error> {
        let sql = "SELECT user_id, searched, ends_at, proof FROM erasures
                   WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = user_id) ORDER BY ends_at";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?)
    }

    /// Takes what was deleted out of the database's files, as far as it can be.
    pub async fn scrub(&self) -> Result<(), Error> {
        if let Some(sql) = self.scrub {
            sqlx::query(sql).execute(&self.pool).await?;
        }
        Ok(())
    }

    /// The grants that were erased since `time`, and `grant` if it ever was.
    pub async fn erased_grants(&self, time: i64, grant: &str) -> Result<Vec<String>, Error> {
        let sql = "SELECT id FROM erased_grants WHERE erased_at >= $1 OR id = $2";
        Ok(sqlx::query_scalar(sql).bind(time).bind(grant).fetch_all(&self.pool).await?)
    }
}

impl Write {
    /// Deletes the user and ends their tokens. Fails its condition if there is no such user.
    pub fn erase_user(erasure: &Erasure, now: i64) -> Self {
        let note = "INSERT INTO erasures (user_id, searched, ends_at, proof) SELECT id, 0, $2, $3 FROM users WHERE id = $1";
        let grants = "INSERT INTO erased_grants (id, erased_at) SELECT id, $2 FROM grants WHERE user_id = $1";
        let user = &erasure.user_id;
        let write = Self::default()
            .only_if(note, [user.into(), erasure.ends_at.into(), (&erasure.proof).into()])
            .run(grants, [user.into(), now.into()]);
        let write = DELETIONS.into_iter().fold(write, |write, sql| write.run(sql, [user.into()]));
        write.tell_grants_erased(now)
    }

    /// Puts `rows` in the place of their records. Fails its condition if the erasure has ended.
    pub fn erase_records(erasure: &Erasure, rows: &[AuditRow]) -> Self {
        let note = "UPDATE erasures SET searched = $2 WHERE user_id = $1 AND ends_at = $3";
        let sql = "UPDATE audit SET user_id = NULL, at = NULL, grant_id = NULL, kind = NULL, record = $2, salt = $3
                   WHERE seq = $1";
        let write = Self::default().only_if(
            note,
            [(&erasure.user_id).into(), erasure.searched.into(), erasure.ends_at.into()],
        );
        rows.iter().fold(write, |write, row| {
            write.run(sql, [row.seq.into(), (&row.record).into(), (&row.salt).into()])
        })
    }

    pub fn end_erasure(erasure: &Erasure) -> Self {
        let sql = "DELETE FROM erasures WHERE user_id = $1 AND ends_at = $2";
        Self::default().run(sql, [(&erasure.user_id).into(), erasure.ends_at.into()])
    }
}
