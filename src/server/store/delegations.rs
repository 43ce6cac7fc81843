//! What agents have handed to sub-agents, for the account page.

use super::write::Argument;
use super::{Store, Write};
use crate::protocol::Claims;
use crate::server::Error;

impl Store {
    /// For each sub-agent, scope and parent of a grant, the last token that has not expired.
    pub async fn delegations(&self, grant: &str, now: i64) -> Result<Vec<Claims>, Error> {
        let sql = "SELECT claims FROM delegations WHERE grant_id = $1 AND expires_at > $2
                   ORDER BY expires_at DESC, chain, scope";
        let rows: Vec<String> =
            sqlx::query_scalar(sql).bind(grant).bind(now).fetch_all(&self.pool).await?;
        Ok(rows.iter().filter_map(|claims| serde_json::from_str(claims).ok()).collect())
    }

    pub async fn count_delegations(&self, grant: &str, now: i64) -> Result<i64, Error> {
        let sql = "SELECT COUNT(*) FROM delegations WHERE grant_id = $1 AND expires_at > $2";
        Ok(sqlx::query_scalar(sql).bind(grant).bind(now).fetch_one(&self.pool).await?)
    }
}

impl Write {
    /// Notes a token for a sub-agent, if it is of a user's grant.
    pub fn noting_delegation(self, claims: &Claims) -> Self {
        let Some((grant, parent)) = claims.grant.as_ref().zip(claims.parents.first()) else {
            return self;
        };
        let sql = "INSERT INTO delegations AS old (grant_id, chain, scope, parent, claims, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (grant_id, chain, scope, parent) DO UPDATE SET claims = $5, expires_at = $6
                   WHERE old.expires_at < $6";
        let chain = Argument::json(&Vec::from_iter(claims.sub_agents()));
        // It stands for its like too, so giving up this one token must not hide the row.
        let like = Argument::json(&Claims { jti: parent.clone(), ..claims.clone() });
        self.run(
            sql,
            [grant.into(), chain, (&claims.scope).into(), parent.into(), like, claims.exp.into()],
        )
    }
}
