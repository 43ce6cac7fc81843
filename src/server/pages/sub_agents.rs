//! The sub-agents that an agent has handed tokens to, in words for its user.

use super::when::When;
use crate::Manifest;
use crate::protocol::Actor;
use crate::server::store::Grant;
use crate::server::{App, Error};

const SHOWN: i64 = 10;

pub(super) struct SubAgent {
    /// Its name, and then those of the sub-agents that it got its token through.
    pub names: Vec<String>,
    /// The labels of its scopes.
    pub scopes: Vec<String>,
    pub until: When,
    pub has_ended: bool,
}

impl SubAgent {
    /// Those that had a token in the last day, the latest first.
    pub async fn all(app: &App, grant: &Grant, manifest: &Manifest) -> Result<Vec<Self>, Error> {
        let (now, mut all) = (app.clock.seconds(), Vec::new());
        for delegation in app.store.delegations(&grant.id, SHOWN).await? {
            let mut names = Vec::new();
            for id in delegation.chain.iter() {
                names.push(name(app, id).await?);
            }
            let scopes = delegation.scope.split(' ').filter_map(|scope| manifest.scopes.get(scope));
            let end = delegation.expires_at.min(grant.revoked_at.unwrap_or(i64::MAX));
            let scopes = scopes.map(|info| info.label.clone()).collect();
            all.push(Self { names, scopes, until: When::new(end, now), has_ended: end <= now });
        }
        Ok(all)
    }
}

/// A name that is only its parent's word is in quotation marks.
pub(super) async fn name(app: &App, id: &str) -> Result<String, Error> {
    if let Some(name) = id.strip_prefix(Actor::NAMED) {
        return Ok(format!("“{name}”"));
    }
    let agent = app.registry.agent(&app.store, id).await?;
    Ok(agent.map_or("an unknown agent".into(), |agent| agent.profile.name.clone()))
}
