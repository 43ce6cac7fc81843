//! A user's part of the audit trail.

use super::Store;
use crate::server::Error;

/// Which records are wanted. An empty text stands for any.
#[derive(Clone)]
pub(in crate::server) struct Sought {
    pub user: String,
    pub grant: String,
    pub agent: String,
    pub service: String,
    /// The name of a [`Kind`](crate::server::audit::Kind).
    pub kind: &'static str,
    /// The first second.
    pub from: i64,
    /// The second and the position that they come before.
    pub before: (i64, i64),
}

#[derive(sqlx::FromRow)]
pub(in crate::server) struct Listed {
    pub at: i64,
    pub seq: i64,
    pub record: String,
}

impl Sought {
    pub fn all_of(user: &str) -> Self {
        let [grant, agent, service] = Default::default();
        Self { user: user.into(), grant, agent, service, kind: "", from: 0, before: (i64::MAX, 0) }
    }
}

impl Store {
    /// The newest first. Only a grant's own service has a say in its history.
    pub async fn activity(&self, sought: &Sought, limit: i64) -> Result<Vec<Listed>, Error> {
        let sql = "SELECT at, seq, record FROM audit
                   WHERE user_id = $1 AND at >= $2 AND at <= $3 AND (at < $3 OR seq < $4)
                     AND ($5 = '' OR kind = $5) AND ($6 = '' OR grant_id = $6)
                     AND CASE WHEN grant_id = ''
                       THEN ($7 = '' OR REPLACE(record, $9, '') <> record) AND ($8 = '' OR REPLACE(record, $10, '') <> record)
                       ELSE grant_id IN (SELECT id FROM grants WHERE grants.user_id = $1
                                           AND ($7 = '' OR agent_id = $7) AND ($8 = '' OR service = $8)) END
                   ORDER BY at DESC, seq DESC LIMIT $11";
        let Sought { user, grant, agent, service, kind, from, before: (at, seq) } = sought;
        let query = sqlx::query_as(sql).bind(user).bind(from).bind(at).bind(seq).bind(kind);
        let query = query.bind(grant).bind(agent).bind(service);
        let query = query.bind(member("agent", agent)).bind(member("service", service));
        Ok(query.bind(limit).fetch_all(&self.pool).await?)
    }

    /// How many records of each kind each of a user's agents has in each quarter of an hour since
    /// `from`, which is as fine as time zones differ.
    pub async fn tallies(
        &self,
        user: &str,
        from: i64,
    ) -> Result<Vec<(String, String, i64, i64)>, Error> {
        let sql = "SELECT agent_id, kind, quarter * 900, records
                   FROM (SELECT grant_id, kind, at / 900 AS quarter, COUNT(*) AS records FROM audit
                         WHERE user_id = $1 AND at >= $2 GROUP BY grant_id, kind, at / 900) AS tallies
                   JOIN grants ON grants.id = grant_id AND grants.user_id = $1";
        Ok(sqlx::query_as(sql).bind(user).bind(from).fetch_all(&self.pool).await?)
    }
}

/// A member as a record's JSON has it. No value can hold this text, since its quotes are escaped.
pub(super) fn member(name: &str, value: &str) -> String {
    format!(r#""{name}":{}"#, serde_json::Value::from(value))
}
