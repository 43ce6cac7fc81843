//! Opening a database: the only code that asks which kind it is.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use secrecy::ExposeSecret;
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::MigrateError;
use sqlx::{AnyConnection, AnyPool, ConnectOptions, Connection, Executor};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::Store;
use super::writer::Writer;
use crate::protocol::Clock;
use crate::server::audit::Chain;
use crate::server::keys::private_file;
use crate::server::{Database, Error};

const SQLITE_SETUP: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; \
                            PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 8000; \
                            PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000; \
                            PRAGMA secure_delete = ON";

/// What the two databases spell differently, where that matters.
pub(super) struct Dialect {
    /// For many rows, in a transaction that any failure ends.
    pub insert: &'static str,
    /// For one of very many values, by its number.
    pub placeholder: fn(usize) -> String,
    /// What takes deleted rows out of the files.
    pub scrub: Option<&'static str>,
}

const SQLITE: Dialect = Dialect {
    // A plain one first copies each page that it touches, in case it alone must be undone.
    insert: "INSERT OR FAIL",
    // Each numbered one is found by a search through all the others.
    placeholder: |_| "?".into(),
    scrub: Some("PRAGMA wal_checkpoint(TRUNCATE)"),
};
const POSTGRES: Dialect =
    Dialect { insert: "INSERT", placeholder: |number| format!("${number}"), scrub: None };

/// An open, migrated database whose keys are not loaded yet.
pub(in crate::server) struct Connections {
    readers: AnyPool,
    /// Its own connection, so that no number of readers can starve it.
    writer: AnyPool,
    dialect: &'static Dialect,
}

impl Connections {
    pub async fn open(database: &Database) -> Result<Self, Error> {
        sqlx::any::install_default_drivers();
        let (url, setup, readers, dialect) = match database {
            Database::Sqlite(path) => (sqlite_url(path)?, Some(SQLITE_SETUP), 4, &SQLITE),
            Database::Postgres(url) => (url.expose_secret().to_owned(), None, 10, &POSTGRES),
        };
        let options = url.parse::<AnyConnectOptions>()?.disable_statement_logging();

        // SQLite has no lock for migrations, so two first starts can collide. The loser tries again.
        let mut retries = if setup.is_some() { 0..5 } else { 0..0 };
        while let Err(error) = migrate(&options, setup).await {
            retries.next().ok_or_else(|| Error::Database(error.to_string()))?;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }

        let pool = |size| {
            AnyPoolOptions::new()
                .max_connections(size)
                .acquire_timeout(Duration::from_secs(5))
                .test_before_acquire(setup.is_none())
                .after_connect(move |connection, _| Box::pin(set_up(connection, setup)))
                .connect_lazy_with(options.clone())
        };
        Ok(Self { readers: pool(readers), writer: pool(1), dialect })
    }

    pub async fn has_keys(&self) -> Result<bool, Error> {
        Ok(sqlx::query("SELECT purpose FROM keys").fetch_optional(&self.writer).await?.is_some())
    }

    pub async fn key(&self, purpose: &str) -> Result<Option<String>, Error> {
        let query = sqlx::query_scalar("SELECT sealed FROM keys WHERE purpose = $1");
        Ok(query.bind(purpose).fetch_optional(&self.writer).await?)
    }

    /// Stores a key, with the audit chain's first checkpoint if given. Returns the key that won.
    pub async fn add_key(
        &self,
        purpose: &str,
        sealed: &str,
        genesis: Option<String>,
    ) -> Result<String, Error> {
        let mut transaction = self.writer.begin().await?;
        let sql = "INSERT INTO keys (purpose, sealed) VALUES ($1, $2)
                   ON CONFLICT (purpose) DO UPDATE SET sealed = keys.sealed RETURNING sealed";
        let query = sqlx::query_scalar(sql).bind(purpose).bind(sealed);
        let stored: String = query.fetch_one(&mut *transaction).await?;
        if let Some(genesis) = genesis.filter(|_| stored == sealed) {
            let query = sqlx::query("UPDATE head SET checkpoint = $1 WHERE audit = 0");
            query.bind(genesis).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(stored)
    }

    /// Starts the task that commits writes.
    pub fn start(self, chain: Arc<Chain>, clock: Clock, tasks: &mut JoinSet<()>) -> Store {
        let ((writes, jobs), feed) = (mpsc::channel(1024), watch::Sender::new(0));
        tasks.spawn(Writer::new(self.writer, self.dialect, chain, clock, feed.clone()).run(jobs));
        Store { pool: self.readers, writes, feed, scrub: self.dialect.scrub }
    }
}

/// Creates the file if it is missing, so that only its owner can read it.
fn sqlite_url(path: &Path) -> Result<String, Error> {
    let failed = |error| Error::File(path.to_owned(), error);
    let path = std::path::absolute(path).map_err(failed)?;
    // Closing any handle on a database drops this process's locks on it, so open only a new one.
    if !path.exists() {
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(failed)?;
        private_file().create(true).truncate(false).open(&path).map_err(failed)?;
    }
    Ok(format!("sqlite:{}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)))
}

async fn migrate(
    options: &AnyConnectOptions,
    setup: Option<&'static str>,
) -> Result<(), MigrateError> {
    let mut connection = options.connect().await?;
    set_up(&mut connection, setup).await?;
    sqlx::migrate!().run_direct(None, &mut connection, false).await?;
    Ok(connection.close().await?)
}

async fn set_up(connection: &mut AnyConnection, setup: Option<&'static str>) -> sqlx::Result<()> {
    if let Some(setup) = setup {
        connection.execute(setup).await?;
    }
    Ok(())
}
