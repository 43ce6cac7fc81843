//! The audit chain's rows, checkpoints and sources.

use std::sync::Arc;

use sqlx::{AnyConnection, AssertSqlSafe};

use super::activity::member;
use super::connections::Dialect;
use super::{Head, Store, Write};
use crate::server::Error;
use crate::server::audit::{Entry, Listing};

/// The sizes of insert: 1, 2, 4, … 128 rows. They are few enough that all stay prepared.
const SIZES: usize = 8;
/// Those of every row, and then those of its [`Listing`].
const COLUMNS: [&str; 8] = ["seq", "record", "salt", "link", "user_id", "at", "grant_id", "kind"];

/// For each size, an insert of rows that no user is shown, and one of any rows.
pub(super) struct Inserts([[Arc<str>; 2]; SIZES]);

#[derive(sqlx::FromRow)]
pub(in crate::server) struct AuditRow {
    pub seq: i64,
    #[sqlx(flatten)]
    pub listing: Listing,
    pub record: String,
    pub salt: String,
    pub link: String,
}

impl Inserts {
    pub fn new(dialect: &Dialect) -> Self {
        let insert = |rows: usize, columns: &[&str]| {
            let marks: Vec<_> = (1..=rows * columns.len()).map(dialect.placeholder).collect();
            let rows: Vec<_> = marks.chunks(columns.len()).map(|row| row.join(", ")).collect();
            let (verb, columns, rows) = (dialect.insert, columns.join(", "), rows.join("), ("));
            format!("{verb} INTO audit ({columns}) VALUES ({rows})").into()
        };
        Self(std::array::from_fn(|power| [4, 8].map(|count| insert(1 << power, &COLUMNS[..count]))))
    }

    /// Chains `entries` on to `head` and stores them.
    pub async fn append(
        &self,
        db: &mut AnyConnection,
        head: &mut Head,
        mut entries: &[&Entry],
    ) -> sqlx::Result<()> {
        while let Some(power) = entries.len().min(1 << (SIZES - 1)).checked_ilog2() {
            let (now, later) = entries.split_at(1 << power);
            let are_listed = now.iter().any(|entry| entry.is_listed());
            let sql = self.0[power as usize][usize::from(are_listed)].clone();
            let mut query = sqlx::query(AssertSqlSafe(sql));
            for entry in now {
                let row = entry.after(head.audit, &head.link);
                query = query.bind(row.seq).bind(row.record).bind(row.salt).bind(&row.link);
                if are_listed {
                    let Listing { user_id, at, grant_id, kind } = row.listing;
                    query = query.bind(user_id).bind(at).bind(grant_id).bind(kind);
                }
                (head.audit, head.link) = (row.seq, row.link);
            }
            query.execute(&mut *db).await?;
            entries = later;
        }
        Ok(())
    }
}

pub(super) async fn keep_checkpoint(
    db: &mut AnyConnection,
    position: i64,
    checkpoint: &str,
) -> sqlx::Result<()> {
    let sql = "INSERT INTO audit_checkpoints (seq, checkpoint) VALUES ($1, $2)
               ON CONFLICT DO NOTHING";
    sqlx::query(sql).bind(position).bind(checkpoint).execute(db).await.map(drop)
}

impl Store {
    /// The next page of records past `after`, oldest first.
    pub async fn audit_rows(&self, after: i64) -> Result<Vec<AuditRow>, Error> {
        let sql = "SELECT seq, user_id, at, grant_id, kind, record, salt, link FROM audit
                   WHERE seq > $1 ORDER BY seq LIMIT 2000";
        Ok(sqlx::query_as(sql).bind(after).fetch_all(&self.pool).await?)
    }

    pub async fn checkpoints(&self) -> Result<Vec<(i64, String)>, Error> {
        let sql = "SELECT seq, checkpoint FROM audit_checkpoints";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?)
    }

    /// The next records past `after` whose member `name` is `value`, and the position up to which
    /// there are no others. An index of either would cost every request a page of writing.
    pub async fn audit_rows_with(
        &self,
        (name, value): (&str, &str),
        after: i64,
        end: i64,
    ) -> Result<(Vec<AuditRow>, i64), Error> {
        const MOST: usize = 500;
        let sql = "SELECT seq, user_id, at, grant_id, kind, record, salt, link FROM audit
                   WHERE seq > $1 AND seq <= $2 AND REPLACE(record, $3, '') <> record ORDER BY seq LIMIT $4";
        let end = end.min(after + 100_000);
        let query = sqlx::query_as(sql).bind(after).bind(end).bind(member(name, value));
        let rows: Vec<AuditRow> = query.bind(MOST as i64).fetch_all(&self.pool).await?;
        let searched = rows.get(MOST - 1).map_or(end, |last| last.seq);
        Ok((rows, searched))
    }

    /// The number of the last record taken from a guard.
    pub async fn stored_from(&self, service: &str, source: &str) -> Result<i64, Error> {
        let sql = "SELECT stored FROM audit_sources WHERE service = $1 AND source = $2";
        let query = sqlx::query_scalar(sql).bind(service).bind(source);
        Ok(query.fetch_optional(&self.pool).await?.unwrap_or(0))
    }
}

impl Write {
    /// Stores a guard's records up to number `last`, if it still stands at `stored`.
    pub fn take_from(
        service: &str,
        source: &str,
        stored: i64,
        last: i64,
        entries: Vec<Entry>,
    ) -> Self {
        let sql = "INSERT INTO audit_sources (service, source, stored) VALUES ($1, $2, $3)
                   ON CONFLICT (service, source) DO UPDATE SET stored = $3
                   WHERE audit_sources.stored = $4";
        Self { entries, ..Self::default() }
            .only_if(sql, [service.into(), source.into(), last.into(), stored.into()])
    }
}
