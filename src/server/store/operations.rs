//! Calls that spend, needed approval, or must run once.

use serde::{Deserialize, Serialize};

use super::write::Argument;
use super::{Json, Reader, Write};
use crate::protocol::operation::Fields;
use crate::protocol::{Language, Terms};
use crate::server::Error;
use crate::server::operations::Breach;

macro_rules! operations {
    ($rest:literal) => {
        concat!(
            "SELECT id, user_id, grant_id, agent_id, service, action, request, state, shown, created_at,
                    expires_at, begun_at, attempt, once_key, answer, kept_until FROM operations ",
            $rest
        )
    };
}

#[derive(Clone, sqlx::FromRow)]
pub(in crate::server) struct Operation {
    pub id: String,
    pub user_id: String,
    pub grant_id: String,
    pub agent_id: String,
    pub service: String,
    pub action: String,
    pub request: String,
    #[sqlx(try_from = "String")]
    pub state: State,
    #[sqlx(try_from = "String")]
    pub shown: Json<Shown>,
    pub created_at: i64,
    /// When its approval lapses, if it needed one.
    pub expires_at: Option<i64>,
    pub begun_at: Option<i64>,
    pub attempt: Option<String>,
    pub once_key: Option<String>,
    pub answer: Option<String>,
    pub kept_until: Option<i64>,
}

/// What its user sees of an operation.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::server) struct Shown {
    pub summary: String,
    /// The same in Chinese.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chinese: Option<String>,
    pub terms: Option<Terms>,
    /// Only for an approval, as are the next two.
    pub fields: Fields,
    /// The limits that approving it sets aside.
    pub breaches: Vec<Breach>,
    pub is_irreversible: bool,
    pub needs_passkey: bool,
    /// The sub-agent that made the call.
    pub sub_agent: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::server) enum State {
    Waiting,
    Approved,
    Declined,
    /// Nobody answered it, or performed it, in time.
    Expired,
    /// Its terms changed before it was performed.
    Replaced,
    /// It is being performed, or nobody knows how that ended.
    Reserved,
    Performed,
    /// The service refused it.
    Refused,
    NotPerformed,
}

impl TryFrom<String> for State {
    type Error = serde_json::Error;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        serde_json::from_value(name.into())
    }
}

impl Shown {
    pub fn summary(&self, language: Language) -> &str {
        self.chinese.as_ref().filter(|_| language == Language::Chinese).unwrap_or(&self.summary)
    }
}

impl Operation {
    /// What the service knows it by. Each attempt under an approval has its own, so that a late word
    /// about one cannot settle the next.
    pub fn attempt_id(&self) -> String {
        self.attempt
            .as_ref()
            .map_or_else(|| self.id.clone(), |attempt| format!("{}.{attempt}", self.id))
    }

    /// Its state, which time alone can make `Expired`.
    pub fn status(&self, now: i64) -> State {
        match self.state {
            State::Waiting | State::Approved if self.expires_at.is_some_and(|end| now >= end) => {
                State::Expired
            }
            state => state,
        }
    }
}

impl Reader<'_> {
    /// The one with this id, or that a guard began under it.
    pub async fn operation(&mut self, id: &str) -> Result<Option<Operation>, Error> {
        let query = sqlx::query_as(operations!("WHERE id = $1 OR attempt = $1"));
        Ok(query.bind(id).fetch_optional(&mut *self.0).await?)
    }

    pub async fn operation_by_key(&mut self, key: &str) -> Result<Option<Operation>, Error> {
        Ok(sqlx::query_as(operations!("WHERE once_key = $1"))
            .bind(key)
            .fetch_optional(&mut *self.0)
            .await?)
    }

    /// The approval of this request that is open, or else the last.
    pub async fn approval_of(
        &mut self,
        request: &str,
        now: i64,
    ) -> Result<Option<Operation>, Error> {
        let query = sqlx::query_as(operations!(
            "WHERE request = $1 AND expires_at IS NOT NULL AND state NOT IN ('expired', 'replaced')
               AND (state <> 'declined' OR expires_at > $2)
             ORDER BY CASE WHEN state IN ('performed', 'refused') THEN 1 ELSE 0 END, created_at DESC, begun_at DESC LIMIT 1"
        ));
        Ok(query.bind(request).bind(now).fetch_optional(&mut *self.0).await?)
    }

    /// A user's approvals under live grants that are waiting, or were declined or replaced, and have not lapsed.
    pub async fn unanswered(&mut self, user: &str, now: i64) -> Result<Vec<Operation>, Error> {
        let query = sqlx::query_as(operations!(
            "WHERE user_id = $1 AND expires_at > $2 AND state IN ('waiting', 'declined', 'replaced')
               AND EXISTS (SELECT 1 FROM grants WHERE grants.id = grant_id AND revoked_at IS NULL
                             AND (grants.expires_at IS NULL OR grants.expires_at > $2)) ORDER BY expires_at, id"
        ));
        Ok(query.bind(user).bind(now).fetch_all(&mut *self.0).await?)
    }

    /// Those of a grant that spent or were asked about, the newest first.
    pub async fn operations_of(
        &mut self,
        grant: &str,
        skip: i64,
        limit: i64,
    ) -> Result<Vec<Operation>, Error> {
        let query = sqlx::query_as(operations!(
            "WHERE grant_id = $1 AND shown <> '{}' ORDER BY created_at DESC, id LIMIT $2 OFFSET $3"
        ));
        Ok(query.bind(grant).bind(limit).bind(skip).fetch_all(&mut *self.0).await?)
    }

    /// The next page of those whose outcome is not known, by id.
    pub async fn reserved_after(&mut self, id: &str) -> Result<Vec<Operation>, Error> {
        let query = sqlx::query_as(operations!(
            "WHERE state = 'reserved' AND id > $1 ORDER BY id LIMIT 1000"
        ));
        Ok(query.bind(id).fetch_all(&mut *self.0).await?)
    }
}

impl Write {
    pub fn put_operation(self, operation: Operation) -> Self {
        let sql = "INSERT INTO operations (id, user_id, grant_id, agent_id, service, action, request, state, shown,
                                           created_at, expires_at, begun_at, attempt, once_key, answer, kept_until)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
                   ON CONFLICT (id) DO UPDATE SET
                     state = $8, begun_at = $12, attempt = $13, once_key = $14, answer = $15, kept_until = $16";
        let Operation { id, user_id, grant_id, agent_id, service, action, request, shown, .. } =
            operation;
        let state = serde_json::json!(operation.state).as_str().unwrap_or_default().to_owned();
        let shown = if shown.summary.is_empty()
            && shown.terms.is_none()
            && operation.expires_at.is_none()
        {
            "{}".into()
        } else {
            serde_json::json!(*shown).to_string()
        };
        let texts =
            [id, user_id, grant_id, agent_id, service, action, request, state, shown].map(Some);
        let times = [Some(operation.created_at), operation.expires_at, operation.begun_at];
        let arguments = (texts.into_iter().map(Argument::Text))
            .chain(times.map(Argument::Number))
            .chain([operation.attempt, operation.once_key, operation.answer].map(Argument::Text))
            .chain([Argument::Number(operation.kept_until)]);
        self.run(sql, Vec::from_iter(arguments))
    }

    /// Blocks a grant's open approvals of `action`.
    pub fn ending_approvals(self, grant: &str, action: &str) -> Self {
        let sql = "UPDATE operations SET state = 'expired'
                   WHERE grant_id = $1 AND action = $2 AND state IN ('waiting', 'approved')";
        self.run(sql, [grant.into(), action.into()])
    }

    /// Drops lapsed keys and answers, and the rows that held nothing else.
    pub(super) fn sweeping_operations(self, now: i64) -> Self {
        let forget = "UPDATE operations SET once_key = NULL, answer = NULL, kept_until = NULL WHERE kept_until < $1";
        self.run("DELETE FROM operations WHERE kept_until < $1 AND shown = '{}'", [now.into()])
            .run(forget, [now.into()])
    }
}
