//! What agents have handed to sub-agents, for the account page.

use super::write::Argument;
use super::{Json, Store, Write};
use crate::protocol::Claims;
use crate::server::Error;

#[derive(sqlx::FromRow)]
pub(in crate::server) struct Delegation {
    /// The sub-agents, from the holder back to the first.
    #[sqlx(try_from = "String")]
    pub chain: Json<Vec<String>>,
    pub scope: String,
    /// When the last such token expires.
    pub expires_at: i64,
}

impl Store {
    /// A grant's latest delegations.
    pub async fn delegations(&self, grant: &str, limit: i64) -> Result<Vec<Delegation>, Error> {
        let sql = "SELECT chain, scope, expires_at FROM delegations WHERE grant_id = $1
                   ORDER BY expires_at DESC, chain, scope LIMIT $2";
        Ok(sqlx::query_as(sql).bind(grant).bind(limit).fetch_all(&self.pool).await?)
    }
}

impl Write {
    /// Notes a token for a sub-agent, if it is of a user's grant.
    pub fn noting_delegation(self, claims: &Claims) -> Self {
        let (Some(grant), Some(_)) = (&claims.grant, &claims.act) else { return self };
        let sql = "INSERT INTO delegations AS old (grant_id, chain, scope, expires_at) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (grant_id, chain, scope) DO UPDATE SET expires_at = $4
                   WHERE old.expires_at < $4";
        let chain = Argument::json(&Vec::from_iter(claims.sub_agents()));
        self.run(sql, [grant.into(), chain, (&claims.scope).into(), claims.exp.into()])
    }
}
