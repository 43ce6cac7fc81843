//! Grants, each with its authorization code and its current refresh token.

use super::write::Argument;
use super::{AgentProfile, Json, Reader, Store, User, Write};
use crate::protocol::Access;
use crate::protocol::feed::Subject;
use crate::server::Error;
use crate::server::secret::Hash;

/// A query for [`Grant`]s.
macro_rules! grants {
    ($rest:literal) => {
        concat!(
            "SELECT grants.id, user_id, agent_id, service, access, declined, manifest, created_at,
                    grants.expires_at,
                    COALESCE(revoked_at, agents.removed_at) AS revoked_at,
                    code_challenge, redirect_uri, bound_key, revision, changes, generation, refresh_hash, rotations, profile,
                    users.name AS user_name
             FROM grants JOIN users ON users.id = user_id JOIN agents ON agents.id = agent_id ",
            $rest
        )
    };
}

#[derive(Clone, sqlx::FromRow)]
pub(in crate::server) struct Grant {
    pub id: String,
    pub user_id: String,
    pub user_name: String,
    pub agent_id: String,
    #[sqlx(rename = "profile", try_from = "String")]
    pub agent: Json<AgentProfile>,
    pub service: String,
    #[sqlx(try_from = "String")]
    pub access: Json<Access>,
    /// The scopes that the user left unticked or took away, with spaces between.
    pub declined: String,
    /// The version that the user saw.
    pub manifest: String,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    /// When it was revoked, or its user, agent or service removed.
    pub revoked_at: Option<i64>,
    pub code_challenge: String,
    pub redirect_uri: String,
    /// The thumbprint of the DPoP key that its code or refresh token needs.
    pub bound_key: Option<String>,
    /// How many times its limits were changed.
    pub revision: i64,
    /// How many times it was changed in any way.
    pub changes: i64,
    /// How many refresh tokens it has had: 0 until its code is used.
    pub generation: i64,
    pub refresh_hash: Hash,
    /// For each recent second, the first generation that was used in it.
    #[sqlx(try_from = "String")]
    pub rotations: Json<Vec<(i64, i64)>>,
}

impl Store {
    pub async fn grant(&self, id: &str) -> Result<Option<Grant>, Error> {
        let query = sqlx::query_as(grants!("WHERE grants.id = $1"));
        Ok(query.bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn grant_by_code(&self, code: Hash) -> Result<Option<Grant>, Error> {
        let query = sqlx::query_as(grants!("WHERE code_hash = $1"));
        Ok(query.bind(code).fetch_optional(&self.pool).await?)
    }

    /// Whether the user has ever allowed the agent anything.
    pub async fn has_allowed(&self, user: &str, agent: &str) -> Result<bool, Error> {
        let query =
            sqlx::query("SELECT id FROM grants WHERE user_id = $1 AND agent_id = $2 LIMIT 1");
        Ok(query.bind(user).bind(agent).fetch_optional(&self.pool).await?.is_some())
    }

    /// The last grant of `service` that the user gave the agent, and the agent took up.
    pub async fn last_grant(
        &self,
        user: &str,
        agent: &str,
        service: &str,
    ) -> Result<Option<Grant>, Error> {
        let query = sqlx::query_as(grants!(
            "WHERE user_id = $1 AND agent_id = $2 AND service = $3 AND generation > 0
             ORDER BY created_at DESC LIMIT 1"
        ));
        Ok(query.bind(user).bind(agent).bind(service).fetch_optional(&self.pool).await?)
    }

    /// The next page, by id, of all grants or of those of one user, of one agent, or of both.
    pub async fn grants_after(
        &self,
        id: &str,
        user: &str,
        agent: &str,
    ) -> Result<Vec<Grant>, Error> {
        let sql = match (user, agent) {
            ("", "") => grants!("WHERE grants.id > $1 AND $2 = $3 ORDER BY grants.id LIMIT 1000"),
            ("", _) => grants!(
                "WHERE grants.id > $1 AND $2 = '' AND agent_id = $3 ORDER BY grants.id LIMIT 1000"
            ),
            _ => grants!(
                "WHERE grants.id > $1 AND user_id = $2 AND $3 IN ('', agent_id) ORDER BY grants.id LIMIT 1000"
            ),
        };
        Ok(sqlx::query_as(sql).bind(id).bind(user).bind(agent).fetch_all(&self.pool).await?)
    }

    /// Each agent and service that the user has a grant for.
    pub async fn pairs_granted(&self, user: &str) -> Result<Vec<(String, String)>, Error> {
        let sql = "SELECT DISTINCT agent_id, service FROM grants WHERE user_id = $1 ORDER BY agent_id, service";
        Ok(sqlx::query_as(sql).bind(user).fetch_all(&self.pool).await?)
    }

    /// Some of a user's grants: live ones first, then the newest.
    pub async fn grants_of(
        &self,
        user: &str,
        now: i64,
        skip: i64,
        limit: i64,
    ) -> Result<Vec<Grant>, Error> {
        let query = sqlx::query_as(grants!(
            "WHERE user_id = $1
             ORDER BY CASE WHEN revoked_at IS NOT NULL OR grants.expires_at <= $2
                             OR (generation = 0 AND created_at <= $3) THEN 1 ELSE 0 END,
                      created_at DESC, grants.id
             LIMIT $4 OFFSET $5"
        ));
        let query = query.bind(user).bind(now).bind(now - Grant::CODE_LIFETIME);
        Ok(query.bind(limit).bind(skip).fetch_all(&self.pool).await?)
    }
}

impl Reader<'_> {
    /// A user's grants that are neither revoked nor past their end.
    pub async fn live_grants(&mut self, user: &str, now: i64) -> Result<Vec<Grant>, Error> {
        let query = sqlx::query_as(grants!(
            "WHERE user_id = $1 AND revoked_at IS NULL AND (grants.expires_at IS NULL OR grants.expires_at > $2)"
        ));
        Ok(query.bind(user).bind(now).fetch_all(&mut *self.0).await?)
    }
}

/// A user's decision, and what the agent must show to take it up.
pub(in crate::server) struct NewGrant<'a> {
    pub id: &'a str,
    pub user: &'a User,
    pub agent: &'a str,
    pub service: &'a str,
    pub access: &'a Access,
    pub declined: String,
    pub manifest: &'a str,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    pub code: Hash,
    pub code_challenge: &'a str,
    pub redirect_uri: &'a str,
    pub bound_key: Option<String>,
    /// The stored request that it answers.
    pub request: Option<Hash>,
}

impl Write {
    /// Fails its condition if the service was removed or has another owner, the request is
    /// decided, or the user was disabled or has other rules by now.
    pub fn add_grant(new: NewGrant<'_>) -> Self {
        let sql = "INSERT INTO grants (id, user_id, agent_id, service, access, manifest, created_at,
                                       expires_at, code_hash, code_challenge, redirect_uri, bound_key, declined)
                   SELECT $1, $2, $3, url, $5, $6, $7, $8, $9, $10, $11, $12, $14 FROM services, users
                   WHERE url = $4 AND id = $2 AND disabled_at IS NULL AND rules_revision = $15
                     AND (owner IS NULL OR owner IN (login, 'id:' || id))
                     AND ($13 IS NULL OR EXISTS (SELECT 1 FROM requests WHERE hash = $13 AND decision IS NULL))";
        let arguments = [
            new.id.into(),
            (&new.user.id).into(),
            new.agent.into(),
            new.service.into(),
            Argument::json(new.access),
            new.manifest.into(),
            new.created_at.into(),
            Argument::Number(new.expires_at),
            new.code.into(),
            new.code_challenge.into(),
            new.redirect_uri.into(),
            Argument::Text(new.bound_key),
            new.request.clone().into(),
            (&new.declined).into(),
            new.user.rules_revision.into(),
        ];
        let keep = "UPDATE agents SET expires_at = NULL WHERE id = $1 AND expires_at IS NOT NULL";
        let write = Self::default().only_if(sql, arguments).run(keep, [new.agent.into()]);
        new.request.into_iter().fold(write, Self::allowing_request)
    }

    /// Uses up the code or the refresh token. Fails its condition if `next` was made from a copy
    /// that is out of date, so whatever else changes a grant must make it fail too.
    pub fn next_generation(next: &Grant) -> Self {
        let sql =
            "UPDATE grants SET generation = $2, refresh_hash = $3, rotations = $4, bound_key = $5
                   WHERE id = $1 AND generation = $2 - 1 AND changes = $6 AND revoked_at IS NULL";
        let arguments = [
            (&next.id).into(),
            next.generation.into(),
            next.refresh_hash.clone().into(),
            Argument::json(&*next.rotations),
            Argument::Text(next.bound_key.clone()),
            next.changes.into(),
        ];
        Self::default().only_if(sql, arguments)
    }

    /// Ends the tokens that state the old limits. Fails its condition if `grant` is out of date.
    pub fn change_limits(grant: &Grant, access: &Access, now: i64) -> Self {
        let sql = "UPDATE grants SET access = $3, revision = revision + 1, changes = $2 + 1
                   WHERE id = $1 AND changes = $2 AND revoked_at IS NULL";
        let write = Self::default()
            .only_if(sql, [(&grant.id).into(), grant.changes.into(), Argument::json(access)]);
        write.tell_revoked(
            Subject::Revision,
            &Grant::revision_id(&grant.id, grant.revision),
            Some(&grant.service),
            now,
        )
    }

    /// Stores what is `left` of a grant. Fails its condition if it was made from a copy that is out of date.
    pub fn narrow_grant(left: &Grant, now: i64) -> Self {
        let sql = "UPDATE grants SET access = $3, declined = $4, expires_at = $5, changes = $2
                   WHERE id = $1 AND changes = $2 - 1 AND revoked_at IS NULL";
        let (access, end) = (Argument::json(&*left.access), Argument::Number(left.expires_at));
        Self::default()
            .only_if(
                sql,
                [(&left.id).into(), left.changes.into(), access, (&left.declined).into(), end],
            )
            .tell_narrowed(left, now)
    }

    pub(super) fn revoking_grants_of(self, user: &str, now: i64) -> Self {
        let sql = "UPDATE grants SET revoked_at = $2
                   WHERE user_id = $1 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $2)";
        self.run(sql, [user.into(), now.into()]).tell_users_grants_revoked(user, now)
    }

    /// Fails its condition if the grant is revoked already.
    pub fn revoke_grant(grant: &Grant, now: i64) -> Self {
        let sql = "UPDATE grants SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL";
        Self::default().only_if(sql, [(&grant.id).into(), now.into()]).tell_revoked(
            Subject::Grant,
            &grant.id,
            Some(&grant.service),
            now,
        )
    }
}
