//! Listing and revoking grants.

use jiff::Timestamp;
use serde::Serialize;

use super::Admin;
use crate::protocol::{AuthorizationDetail, TraceId, excerpt};
use crate::server::store::Grant;
use crate::server::{Error, GrantStatus};

/// One decision by one user about one agent.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct GrantSummary {
    /// The grant's id.
    pub id: String,
    /// The user's id.
    pub user: String,
    /// The user's name.
    pub user_name: String,
    /// The agent's `client_id`.
    pub agent: String,
    /// The agent's name.
    pub agent_name: String,
    /// The service's URL.
    pub service: String,
    /// The scopes, separated by spaces.
    pub scope: String,
    /// The scopes again, with the shared details.
    pub authorization_details: Vec<AuthorizationDetail>,
    /// The version of the manifest that the user saw.
    pub manifest: String,
    /// When the user decided.
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// When it ends, unless it lasts until revoked.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
    /// Whether it still holds.
    pub status: GrantStatus,
}

impl GrantSummary {
    pub(in crate::server) fn of(grant: Grant, now: i64) -> Self {
        let time = |seconds| Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX);
        Self {
            status: grant.status(now),
            scope: grant.access.scope_list(),
            authorization_details: grant.access.authorization_details(),
            created_at: time(grant.created_at),
            expires_at: grant.expires_at.map(time),
            id: grant.id,
            user: grant.user_id,
            user_name: grant.user_name,
            agent: grant.agent_id,
            agent_name: grant.agent.0.name,
            service: grant.service,
            manifest: grant.manifest,
        }
    }
}

impl Admin<'_> {
    /// The next page of grants whose ids come after `after`. Start with `""`. With a `user`, as
    /// [`user`](Self::user) finds one, or an `agent`'s id, only theirs.
    pub async fn grants(
        &self,
        after: &str,
        user: Option<&str>,
        agent: Option<&str>,
    ) -> Result<Vec<GrantSummary>, Error> {
        let user = match user {
            Some(user) => self.find(user).await?.id,
            None => String::new(),
        };
        if let Some(id) = agent
            && self.app.store.agent(id).await?.is_none()
        {
            return Err(Error::Unknown(format!("there is no agent with the id `{}`", excerpt(id))));
        }
        let grants = self.app.store.grants_after(after, &user, agent.unwrap_or_default()).await?;
        Ok(grants
            .into_iter()
            .map(|grant| GrantSummary::of(grant, self.app.clock.seconds()))
            .collect())
    }

    /// Revokes a grant and its tokens. One that is revoked already stays so.
    pub async fn revoke_grant(&self, id: &str) -> Result<(), Error> {
        let unknown = || Error::Unknown(format!("there is no grant with the id `{}`", excerpt(id)));
        let grant = self.app.store.grant(id).await?.ok_or_else(unknown)?;
        self.app.revoke(&grant, "revoked by the operator", TraceId::random()).await
    }
}
