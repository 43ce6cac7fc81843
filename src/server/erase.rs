//! Erasing an account: its rows at once, and then its audit records, which takes a search.

use std::sync::Arc;
use std::time::Duration;

use super::store::{Erasure, Write};
use super::{App, Error, audit};
use crate::protocol::TraceId;
use crate::protocol::audit::{Event, Outcome, Record};

/// No request lasts this many seconds, so by then each has written its records.
const SETTLING: i64 = 60;
const PATIENCE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_secs(5);

impl App {
    /// Deletes the user and ends their tokens. If nobody goes on with the erasure, any node will.
    pub(super) async fn erase(&self, user: &str, by: &'static str) -> Result<Erasure, Error> {
        let now = self.clock.seconds();
        let (user_id, ends_at) = (user.to_owned(), now + SETTLING);
        let erasure =
            Erasure { user_id, searched: 0, ends_at, proof: self.erasure_proof(user, ends_at) };
        let record = self.record(Event::Admin, Outcome::Allowed, TraceId::random());
        let record = Record { action: "user erase".into(), reason: by.into(), ..record };
        self.store.commit(Write::erase_user(&erasure, now).record(&record)).await?;
        Ok(erasure)
    }

    /// Like [`erase`](Self::erase), for a request, which waits only a moment for the search.
    pub(super) async fn erase_soon(
        self: &Arc<Self>,
        user: &str,
        by: &'static str,
    ) -> Result<(), Error> {
        let (app, erasure) = (self.clone(), self.erase(user, by).await?);
        let search = tokio::spawn(async move { app.erase_records(erasure, |_, _| {}).await });
        let _ = tokio::time::timeout(PATIENCE, search).await;
        Ok(())
    }

    /// Erases the user's records so far, telling `progress` how many are searched, and of how many.
    pub(super) async fn erase_records(
        &self,
        mut erasure: Erasure,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<(), Error> {
        let is_last = self.clock.seconds() >= erasure.ends_at;
        let end = self.store.head().await?.audit;
        while erasure.searched < end {
            let (rows, searched) = self
                .store
                .audit_rows_with(("user", &erasure.user_id), erasure.searched, end)
                .await?;
            erasure.searched = searched;
            let rows: Vec<_> = rows.into_iter().map(|row| audit::erased(&self.keys, row)).collect();
            if !self.store.commit(Write::erase_records(&erasure, &rows)).await? {
                return Ok(());
            }
            progress(searched.unsigned_abs(), end.unsigned_abs());
        }
        if is_last {
            self.store.commit(Write::end_erasure(&erasure)).await?;
        }
        self.store.scrub().await
    }

    /// Runs for ever.
    pub(super) async fn finish_erasures(&self) {
        loop {
            // The server's watch reports a database that is out of reach.
            let all = self.erasures().await.unwrap_or_default();
            for erasure in all.into_iter().filter(|erasure| self.clock.seconds() >= erasure.ends_at)
            {
                if let Err(error) = self.erase_records(erasure, |_, _| {}).await {
                    tracing::warn!(%error, "an erasure is delayed");
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    pub(super) async fn is_being_erased(&self, user: &str) -> Result<bool, Error> {
        Ok(self.erasures().await?.iter().any(|erasure| erasure.user_id == user))
    }

    /// Whoever can write to the database must not be able to have the server erase a trail.
    async fn erasures(&self) -> Result<Vec<Erasure>, Error> {
        let mut all = self.store.erasures().await?;
        all.retain(|erasure| {
            erasure.proof == self.erasure_proof(&erasure.user_id, erasure.ends_at)
        });
        Ok(all)
    }

    fn erasure_proof(&self, user: &str, ends_at: i64) -> String {
        self.keys.stamp("erasure", &[user], ends_at).expose().into()
    }
}
