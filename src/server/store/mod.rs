//! All of the server's SQL. Each query is written once, for SQLite and PostgreSQL alike.
//!
//! Reads are methods of [`Store`]. Writes are methods of [`Write`], which one task commits.

mod activity;
mod agents;
mod attempts;
mod audit;
mod case;
mod connections;
mod delegations;
mod erasures;
mod feed;
mod grants;
mod operations;
mod outbox;
mod passkeys;
mod requests;
mod services;
mod sessions;
mod spending;
mod used;
mod users;
mod write;
mod writer;

use serde::de::DeserializeOwned;
use sqlx::AnyPool;
use tokio::sync::{mpsc, oneshot, watch};

pub use agents::{AgentKeys, AgentProfile, Voucher};
pub use services::ServiceSummary;
pub(super) use {
    activity::{Listed, Sought},
    agents::Agent,
    audit::AuditRow,
    case::{Case, Reader},
    connections::Connections,
    erasures::Erasure,
    grants::{Grant, NewGrant},
    operations::{Operation, Shown, State},
    outbox::{Due, Subscription},
    passkeys::Passkey,
    requests::{Decision, Waiting},
    sessions::Login,
    spending::{ALL_AGENTS, Totals},
    users::User,
    write::Write,
};

use super::Error;
use crate::protocol::CLOCK_SKEW;

pub(super) struct Store {
    pool: AnyPool,
    writes: mpsc::Sender<writer::Job>,
    /// The last feed entry that is known to be committed.
    feed: watch::Sender<i64>,
    /// What takes deleted rows out of the files, where the database has such a command.
    scrub: Option<&'static str>,
}

/// The counters that every write moves in commit order.
#[derive(Clone, PartialEq, sqlx::FromRow)]
pub(super) struct Head {
    pub registry: i64,
    pub feed: i64,
    pub used: i64,
    pub audit: i64,
    pub link: String,
    pub checkpoint: String,
}

impl Store {
    /// Makes `write` durable. Returns false, having changed nothing, if its condition failed.
    pub async fn commit(&self, write: Write) -> Result<bool, Error> {
        let closed = || Error::Database("the server is closing".into());
        let (done, outcome) = oneshot::channel();
        self.writes.send(writer::Job { write, done }).await.map_err(|_| closed())?;
        outcome.await.map_err(|_| closed())?
    }

    /// Reads the head, and wakes whoever waits for a feed entry that another process wrote.
    pub async fn head(&self) -> Result<Head, Error> {
        let sql = "SELECT registry, feed, used, audit, link, checkpoint FROM head";
        let head: Head = sqlx::query_as(sql).fetch_one(&self.pool).await?;
        announce(&self.feed, head.feed);
        Ok(head)
    }

    /// Deletes what has expired and matters to no one any more.
    pub async fn sweep(&self, now: i64) -> Result<(), Error> {
        let write = Write::default()
            .run("DELETE FROM sessions WHERE expires_at < $1", [now.into()])
            .run("DELETE FROM handoffs WHERE expires_at < $1", [now.into()])
            .run("DELETE FROM attempts WHERE expires_at < $1", [now.into()])
            .run("DELETE FROM used WHERE expires_at < $1", [(now - CLOCK_SKEW).into()])
            // A device that polls late is still told that its code has expired.
            .run("DELETE FROM requests WHERE expires_at < $1", [(now - Waiting::LIFETIME).into()])
            .run("DELETE FROM delegations WHERE expires_at < $1", [now.into()])
            .run("DELETE FROM agents WHERE expires_at < $1", [now.into()])
            .run("DELETE FROM feed WHERE expires_at < $1", [now.into()]);
        self.commit(write.sweeping_operations(now)).await.map(drop)
    }
}

fn announce(feed: &watch::Sender<i64>, last: i64) {
    feed.send_if_modified(|known| std::mem::replace(known, last) != last);
}

/// A value that is stored as JSON text.
#[derive(Clone, Default)]
pub(super) struct Json<T>(pub T);

impl<T: DeserializeOwned> TryFrom<String> for Json<T> {
    type Error = serde_json::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        serde_json::from_str(&text).map(Self)
    }
}

impl<T> std::ops::Deref for Json<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
