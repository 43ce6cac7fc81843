//! Working through the outbox. Any node may take any job.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::Job;
use crate::server::store::{Due, Write};
use crate::server::{App, Error};

const POLL: Duration = Duration::from_millis(200);
const AT_ONCE: usize = 32;
/// A job whose process dies is taken up again after this many seconds.
const LEASE: i64 = 60;
/// The seconds before each further attempt, which add up to three days.
const RETRIES: [i64; 9] = [5, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];

/// Why a delivery failed.
pub(super) enum Undelivered {
    ForNow(String),
    ForGood(String),
}

impl App {
    /// Runs for ever.
    pub(in crate::server) async fn deliver_notices(self: Arc<Self>) {
        let mut running = JoinSet::new();
        loop {
            while running.try_join_next().is_some() {}
            let now = self.clock.seconds();
            // The server's watch reports a database that is out of reach.
            let due =
                self.store.due(now, (AT_ONCE - running.len()) as i64).await.unwrap_or_default();
            let taken = futures_util::future::join_all(
                due.iter().map(|due| self.store.commit(Write::take_job(due, now + LEASE))),
            )
            .await;
            for (due, _) in
                due.into_iter().zip(taken).filter(|(_, taken)| matches!(taken, Ok(true)))
            {
                let app = self.clone();
                running.spawn(async move {
                    app.run(&due)
                        .await
                        .inspect_err(|error| tracing::warn!(%error, "a notice is delayed"))
                });
            }
            tokio::select! {
                Some(_) = running.join_next() => {}
                () = tokio::time::sleep(POLL) => {}
            }
        }
    }

    async fn run(&self, due: &Due) -> Result<bool, Error> {
        let (delivered, now) = match &*due.job {
            Job::Notice(notice) => {
                return self
                    .store
                    .commit(Write::end_job(&due.id).and(self.deliveries(notice).await?))
                    .await;
            }
            Job::Link { user, salt, end } => {
                let sent = match self.link_mail(user, salt, *end).await? {
                    Some([to, subject, text]) => {
                        self.post.send_mail(&due.id, &to, &subject, &text).await
                    }
                    None => Ok(()),
                };
                (sent, self.clock.seconds())
            }
            Job::Webhook { grant, body } => {
                (self.post_webhook(&due.id, grant.as_deref(), body).await?, self.clock.seconds())
            }
            Job::Mail { to, subject, text } => {
                (self.post.send_mail(&due.id, to, subject, text).await, self.clock.seconds())
            }
        };
        let wait = usize::try_from(due.attempts).ok().and_then(|attempts| RETRIES.get(attempts));
        let write = match (delivered, wait) {
            (Ok(()), _) => Write::end_job(&due.id),
            (Err(Undelivered::ForNow(why)), Some(wait)) => {
                tracing::warn!("cannot deliver {}, and will try again: {why}", due.id);
                Write::retry_job(&due.id, now + wait + rand::random_range(0..=wait / 10))
            }
            (Err(Undelivered::ForNow(why) | Undelivered::ForGood(why)), _) => {
                tracing::warn!("gave up delivering {}: {why}", due.id);
                Write::end_job(&due.id)
            }
        };
        self.store.commit(write).await
    }
}
