//! One atomic change, described as data so that many can share a commit.

use sqlx::AnyConnection;

use crate::protocol::Once;
use crate::protocol::audit::Record;
use crate::server::audit::Entry;
use crate::server::secret::Hash;

/// Statements, feed entries and audit records that are stored together or not at all.
#[derive(Default)]
#[must_use]
pub(in crate::server) struct Write {
    /// Gives the write that takes the place of this one.
    pub(super) step: Option<super::case::Step>,
    /// What it uses up. If one was used before, the rest is skipped.
    pub(super) uses: Vec<Once>,
    /// Runs first. If it touches no row, the rest is skipped.
    pub(super) condition: Option<Statement>,
    pub(super) statements: Vec<Statement>,
    /// Inserts into the feed, whose first argument the writer supplies: the next entry's number.
    pub(super) feed: Vec<Statement>,
    pub(super) entries: Vec<Entry>,
    pub(super) changes_registry: bool,
}

pub(super) struct Statement {
    pub sql: &'static str,
    pub arguments: Vec<Argument>,
}

pub(super) enum Argument {
    Text(Option<String>),
    Number(Option<i64>),
}

impl Write {
    pub fn record(mut self, record: &Record<'_>) -> Self {
        self.entries.push(Entry::new(record, None));
        self
    }

    /// Both, as one. Neither may have a condition that could fail alone.
    pub fn and(mut self, other: Self) -> Self {
        self.statements.extend(other.condition.into_iter().chain(other.statements));
        self.feed.extend(other.feed);
        self.entries.extend(other.entries);
        self
    }

    pub(super) fn only_if(self, sql: &'static str, arguments: impl Into<Vec<Argument>>) -> Self {
        Self { condition: Some(Statement { sql, arguments: arguments.into() }), ..self }
    }

    pub(super) fn run(mut self, sql: &'static str, arguments: impl Into<Vec<Argument>>) -> Self {
        self.statements.push(Statement { sql, arguments: arguments.into() });
        self
    }

    pub(super) fn changing_registry(self) -> Self {
        Self { changes_registry: true, ..self }
    }
}

impl Statement {
    /// Returns how many rows it touched.
    pub async fn execute(&self, first: Option<i64>, db: &mut AnyConnection) -> sqlx::Result<i64> {
        let query = first.into_iter().fold(sqlx::query(self.sql), |query, first| query.bind(first));
        let query = self.arguments.iter().fold(query, |query, argument| match argument {
            Argument::Text(text) => query.bind(text.as_deref()),
            Argument::Number(number) => query.bind(*number),
        });
        Ok(query.execute(db).await?.rows_affected().cast_signed())
    }
}

impl Argument {
    pub fn json(value: &impl serde::Serialize) -> Self {
        Self::Text(serde_json::to_string(value).ok())
    }
}

impl From<&str> for Argument {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.to_owned()))
    }
}

impl From<&String> for Argument {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<Option<&str>> for Argument {
    fn from(text: Option<&str>) -> Self {
        Self::Text(text.map(str::to_owned))
    }
}

impl From<Hash> for Argument {
    fn from(hash: Hash) -> Self {
        Self::Text(Some(hash.into_stored()))
    }
}

impl From<Option<Hash>> for Argument {
    fn from(hash: Option<Hash>) -> Self {
        Self::Text(hash.map(Hash::into_stored))
    }
}

impl From<i64> for Argument {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}
