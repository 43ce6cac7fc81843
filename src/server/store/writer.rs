//! The one task that writes. Whatever queued up during a commit shares the next one.

use std::sync::Arc;

use sqlx::{AnyConnection, AnyPool};
use tokio::sync::{mpsc, oneshot, watch};

use super::connections::Dialect;
use super::used::Used;
use super::{Head, Write, announce, audit};
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::{Clock, TraceId};
use crate::server::Error;
use crate::server::audit::{Chain, Entry, Role};

const MAX_JOBS: usize = 256;
/// A checkpoint is kept whenever the chain passes a multiple of this.
const CHECKPOINT_EVERY: i64 = 1000;

pub(super) struct Job {
    pub write: Write,
    pub done: oneshot::Sender<Result<bool, Error>>,
}

pub(super) struct Writer {
    pool: AnyPool,
    inserts: audit::Inserts,
    chain: Arc<Chain>,
    clock: Clock,
    feed: watch::Sender<i64>,
    /// The head as this process last committed it.
    last: Option<Head>,
    used: Used,
}

enum Failed {
    /// Nothing was stored, and one job may be to blame.
    InJob(Error),
    /// The database is at fault, and may even have stored everything.
    Elsewhere(Error),
}

impl<E: Into<Error>> From<E> for Failed {
    fn from(error: E) -> Self {
        Self::Elsewhere(error.into())
    }
}

impl Writer {
    pub fn new(
        pool: AnyPool,
        dialect: &Dialect,
        chain: Arc<Chain>,
        clock: Clock,
        feed: watch::Sender<i64>,
    ) -> Self {
        Self {
            pool,
            inserts: audit::Inserts::new(dialect),
            chain,
            clock,
            feed,
            last: None,
            used: Used::default(),
        }
    }

    pub async fn run(mut self, mut queue: mpsc::Receiver<Job>) {
        while let Some(first) = queue.recv().await {
            // Requests that are ready to run can still join this commit.
            tokio::task::yield_now().await;
            let waiting = std::iter::from_fn(|| queue.try_recv().ok());
            let mut groups = vec![[first].into_iter().chain(waiting).take(MAX_JOBS).collect()];
            while let Some(jobs) = groups.pop() {
                groups.extend(self.settle(jobs).await.into_iter().rev().map(|job| vec![job]));
            }
        }
    }

    /// Commits `jobs` and answers them, or returns them to be tried one at a time.
    async fn settle(&mut self, jobs: Vec<Job>) -> Vec<Job> {
        match self.commit(&jobs).await {
            Ok(applied) => {
                jobs.into_iter().zip(applied).for_each(|(job, ok)| drop(job.done.send(Ok(ok))));
            }
            Err(Failed::InJob(_)) if jobs.len() > 1 => return jobs,
            Err(Failed::InJob(error) | Failed::Elsewhere(error)) => {
                let why = if let Error::Database(why) = error { why } else { error.to_string() };
                for job in jobs {
                    let _ = job.done.send(Err(Error::Database(why.clone())));
                }
            }
        }
        Vec::new()
    }

    async fn commit(&mut self, jobs: &[Job]) -> Result<Vec<bool>, Failed> {
        let mut transaction = self.pool.begin().await?;
        let lock =
            "UPDATE head SET feed = feed RETURNING registry, feed, used, audit, link, checkpoint";
        let mut head: Head = sqlx::query_as(lock).fetch_one(&mut *transaction).await?;
        let (alarm, uses_up) =
            (self.alarm(&head), jobs.iter().any(|job| !job.write.uses.is_empty()));
        if uses_up {
            self.used.catch_up(&mut transaction, &head, self.clock.seconds()).await?;
        }

        let (mut applied, mut made) = (Vec::new(), Vec::new());
        for Job { write, .. } in jobs {
            let own = match &write.step {
                Some(step) => Some(step(&mut transaction).await.map_err(Failed::InJob)?),
                None => None,
            };
            let write = own.as_ref().unwrap_or(write);
            let done = self.used.claim(&write.uses)
                && apply(write, &mut head, &mut transaction)
                    .await
                    .map_err(|error| Failed::InJob(error.into()))?;
            applied.push(done);
            made.push(own);
        }
        let writes = jobs.iter().zip(&made).map(|(job, own)| own.as_ref().unwrap_or(&job.write));
        let mut entries = Vec::from_iter(&alarm);
        entries.extend(
            writes.zip(&applied).filter(|(_, done)| **done).flat_map(|(write, _)| &write.entries),
        );
        if uses_up {
            self.used.store(&mut transaction, &mut head).await?;
        }
        if !entries.is_empty() {
            let before = head.audit;
            self.inserts.append(&mut transaction, &mut head, &entries).await?;
            head.checkpoint = self.chain.checkpoint(Role::End, head.audit, &head.link)?;
            if before / CHECKPOINT_EVERY != head.audit / CHECKPOINT_EVERY {
                let kept = self.chain.checkpoint(Role::Kept, head.audit, &head.link)?;
                audit::keep_checkpoint(&mut transaction, head.audit, &kept).await?;
            }
        }
        let sql = "UPDATE head SET registry = $1, feed = $2, audit = $3, link = $4, checkpoint = $5, used = $6";
        let query = sqlx::query(sql).bind(head.registry).bind(head.feed).bind(head.audit);
        query
            .bind(&head.link)
            .bind(&head.checkpoint)
            .bind(head.used)
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        if uses_up {
            self.used.committed(&head);
        }
        announce(&self.feed, head.feed);
        self.last = Some(head);
        Ok(applied)
    }

    /// Signing on from an altered head would hide the alteration, so the chain notes it first.
    fn alarm(&self, head: &Head) -> Option<Entry> {
        let went_back = self.last.as_ref().is_some_and(|last| last.audit > head.audit);
        let sound = self.last.as_ref() == Some(head)
            || (!went_back
                && self.chain.vouches(&head.checkpoint, Role::End, head.audit, &head.link));
        (!sound).then(|| {
            tracing::error!("the end of the audit chain was altered; run `hallpass audit verify`");
            let (now, trace) = (self.clock.now(), TraceId::random());
            Entry::new(&Record::new(now, Event::Tampering, Outcome::Failed, trace), None)
        })
    }
}

async fn apply(write: &Write, head: &mut Head, db: &mut AnyConnection) -> sqlx::Result<bool> {
    if let Some(condition) = &write.condition
        && condition.execute(None, db).await? == 0
    {
        return Ok(false);
    }
    for statement in &write.statements {
        statement.execute(None, db).await?;
    }
    for entry in &write.feed {
        head.feed += entry.execute(Some(head.feed + 1), db).await?;
    }
    head.registry += i64::from(write.changes_registry);
    Ok(true)
}
