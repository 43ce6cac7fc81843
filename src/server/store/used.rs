//! The assertions and proofs that have been used.
//!
//! An index of random values would cost a page of writing for each. So the table is a log, with a
//! row for each commit, and each process reads on in it while it holds the lock on the head.

use sqlx::AnyConnection;

use super::{Head, Write};
use crate::protocol::{CLOCK_SKEW, Once, Seen};

#[derive(Default)]
pub(super) struct Used {
    seen: Seen,
    /// The last row that `seen` has.
    read: i64,
    /// What the open transaction uses up.
    pending: Vec<Once>,
}

impl Write {
    /// Uses up all or none. Fails its condition if one was used before.
    pub fn use_up(uses: Vec<Once>) -> Self {
        Self { uses, ..Self::default() }
    }
}

impl Used {
    /// Takes in what other processes have used, before a transaction that uses something.
    pub async fn catch_up(
        &mut self,
        db: &mut AnyConnection,
        head: &Head,
        now: i64,
    ) -> sqlx::Result<()> {
        // Another node's clock may be behind ours.
        let lapsed = now - CLOCK_SKEW;
        self.pending.clear();
        self.seen.forget(lapsed);
        // A position from the future means that the database was restored.
        self.read = if self.read > head.used { 0 } else { self.read };
        while self.read < head.used {
            let sql = "SELECT seq, ids, expires_at FROM used WHERE seq > $1 AND expires_at >= $2 ORDER BY seq LIMIT 1000";
            let rows: Vec<(i64, String, i64)> =
                sqlx::query_as(sql).bind(self.read).bind(lapsed).fetch_all(&mut *db).await?;
            self.read = rows.last().map_or(head.used, |(seq, ..)| *seq);
            for (_, ids, until) in rows {
                let ids: Vec<u64> = serde_json::from_str(&ids)
                    .map_err(|error| sqlx::Error::Decode(error.into()))?;
                for id in ids {
                    self.seen.insert(Once { id, until });
                }
            }
        }
        Ok(())
    }

    /// Adds `uses` to the open transaction, unless one was used before.
    pub fn claim(&mut self, uses: &[Once]) -> bool {
        let is_used = |once: &Once| {
            self.seen.contains(*once) || self.pending.iter().any(|other| other.id == once.id)
        };
        let are_new = !uses.iter().any(is_used);
        self.pending.extend(uses.iter().filter(|_| are_new));
        are_new
    }

    pub async fn store(&self, db: &mut AnyConnection, head: &mut Head) -> sqlx::Result<()> {
        let Some(until) = self.pending.iter().map(|once| once.until).max() else { return Ok(()) };
        let ids = serde_json::json!(Vec::from_iter(self.pending.iter().map(|once| once.id)));
        head.used += 1;
        let query = sqlx::query("INSERT INTO used (seq, ids, expires_at) VALUES ($1, $2, $3)");
        query.bind(head.used).bind(ids.to_string()).bind(until).execute(db).await.map(drop)
    }

    /// Notes that the transaction was committed. If that is in doubt, the next reads the log.
    pub fn committed(&mut self, head: &Head) {
        self.read = head.used;
        for once in self.pending.drain(..) {
            self.seen.insert(once);
        }
    }
}
