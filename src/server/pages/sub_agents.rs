//! The sub-agents that an agent has handed tokens to, in words for its user.

use std::collections::HashSet;

use super::when::When;
use crate::Manifest;
use crate::protocol::Actor;
use crate::server::store::Grant;
use crate::server::{App, Error};

pub(super) struct SubAgent {
    /// Its name, and then those of the sub-agents that it got its token through.
    pub names: Vec<String>,
    /// The labels of its scopes.
    pub scopes: Vec<String>,
    pub until: When,
}

impl SubAgent {
    /// Each that holds a token now.
    pub async fn all(app: &App, grant: &Grant, manifest: &Manifest) -> Result<Vec<Self>, Error> {
        let (now, mut all, mut listed) = (app.clock.seconds(), Vec::new(), HashSet::new());
        for claims in app.store.delegations(&grant.id, now).await? {
            let key =
                (claims.sub_agents().map(str::to_owned).collect::<Vec<_>>(), claims.scope.clone());
            if listed.contains(&key) || app.store.is_revoked(&claims).await? {
                continue;
            }
            let mut names = Vec::new();
            for id in &key.0 {
                names.push(name(app, id).await?);
            }
            let scopes = claims.scope.split(' ').filter_map(|scope| manifest.scopes.get(scope));
            all.push(Self {
                names,
                scopes: scopes.map(|info| info.label.clone()).collect(),
                until: When::new(claims.exp, now),
            });
            listed.insert(key);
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
