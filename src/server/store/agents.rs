//! Agents.

use serde::{Deserialize, Serialize};

use super::write::Argument;
use super::{Json, Store, Write};
use crate::protocol::feed::Subject;
use crate::protocol::{AgentKey, Scope};
use crate::server::Error;
use crate::server::secret::Hash;

/// How many agents that registered themselves may wait for their first grant.
const MAX_UNUSED: i64 = 10_000;

/// What is known of an agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct AgentProfile {
    /// The name that users see.
    pub name: String,
    /// Who answers for the agent: for one that its domain proves, that domain.
    pub operator: Option<String>,
    /// Where users may be sent back to.
    pub redirect_uris: Vec<String>,
    /// The only scopes that it may ask for. Empty allows any.
    #[schema(value_type = Vec<String>)]
    pub scopes: Vec<Scope>,
    /// The keys that it signs assertions with, in place of a secret.
    #[schema(value_type = Option<Object>)]
    pub keys: Option<AgentKeys>,
    /// Whether it may sign in from a device, where no redirect URI shows who asks.
    pub device: bool,
    /// Whether it has asked that each of its tokens be bound to a key.
    pub needs_dpop: bool,
    /// Whether it has asked that each of its authorization requests be pushed.
    pub needs_pushing: bool,
    /// Whose word all of this is.
    pub vouched_by: Voucher,
}

/// An agent's public keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentKeys {
    /// The keys themselves.
    Jwks(Vec<AgentKey>),
    /// Where it publishes them.
    JwksUri(String),
}

/// Whose word an agent's profile is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Voucher {
    /// The server's operator registered it.
    #[default]
    Operator,
    /// Its id is the URL of its own description.
    Domain,
    /// It registered itself.
    Itself,
}

#[derive(sqlx::FromRow)]
pub(in crate::server) struct Agent {
    pub id: String,
    #[sqlx(try_from = "String")]
    pub profile: Json<AgentProfile>,
    pub secret_hash: Option<Hash>,
    pub expires_at: Option<i64>,
    pub removed_at: Option<i64>,
}

impl Agent {
    /// Whether it has a secret or a key to show.
    pub fn is_confidential(&self) -> bool {
        self.secret_hash.is_some() || self.profile.keys.is_some()
    }
}

impl AgentProfile {
    pub(in crate::server) fn may_ask_for(&self, scope: &Scope) -> bool {
        self.scopes.is_empty() || self.scopes.contains(scope)
    }
}

impl Store {
    /// The agent with this id, even if it was removed.
    pub async fn agent(&self, id: &str) -> Result<Option<Agent>, Error> {
        let sql =
            "SELECT id, profile, secret_hash, expires_at, removed_at FROM agents WHERE id = $1";
        Ok(sqlx::query_as(sql).bind(id).fetch_optional(&self.pool).await?)
    }

    /// The next page of those that the operator registered, or a user has granted something.
    pub async fn agents_after(&self, id: &str) -> Result<Vec<Agent>, Error> {
        let sql = "SELECT id, profile, secret_hash, expires_at, removed_at FROM agents
                   WHERE removed_at IS NULL AND expires_at IS NULL AND id > $1 ORDER BY id LIMIT 1000";
        Ok(sqlx::query_as(sql).bind(id).fetch_all(&self.pool).await?)
    }
}

impl Write {
    /// Adds an agent, or brings it up to date. Fails its condition if it was removed.
    pub fn put_agent(
        id: &str,
        profile: &AgentProfile,
        secret: Option<Hash>,
        expires_at: Option<i64>,
    ) -> Self {
        let sql = "INSERT INTO agents AS old (id, profile, secret_hash, expires_at) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (id) DO UPDATE SET profile = $2,
                     expires_at = CASE WHEN old.expires_at IS NULL THEN NULL ELSE $4 END
                   WHERE old.removed_at IS NULL";
        Self::default().only_if(
            sql,
            [id.into(), Argument::json(profile), secret.into(), Argument::Number(expires_at)],
        )
    }

    /// Drops the oldest unused registrations, so that a flood of them shuts nobody out.
    pub fn making_room_for_agents(self) -> Self {
        let sql =
            "DELETE FROM agents WHERE id IN (SELECT id FROM agents WHERE expires_at IS NOT NULL
                                                   ORDER BY expires_at DESC LIMIT 100 OFFSET $1)";
        self.run(sql, [MAX_UNUSED.into()])
    }

    /// Fails its condition if there is no such agent.
    pub fn remove_agent(id: &str, now: i64) -> Self {
        let remove = "UPDATE agents SET removed_at = $2, expires_at = NULL WHERE id = $1 AND removed_at IS NULL";
        let revoke = "UPDATE grants SET revoked_at = $2 WHERE agent_id = $1 AND revoked_at IS NULL";
        Self::default()
            .only_if(remove, [id.into(), now.into()])
            .run(revoke, [id.into(), now.into()])
            .tell_revoked(Subject::Agent, id, None, now)
            .changing_registry()
    }
}
