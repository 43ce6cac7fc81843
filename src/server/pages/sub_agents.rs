//! The sub-agents that an agent has handed tokens to, in words for its user.

use std::collections::HashSet;

use crate::Manifest;
use crate::protocol::Actor;
use crate::server::store::Grant;
use crate::server::words::{self, Locale, When};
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
    pub async fn all(
        app: &App,
        t: &Locale,
        grant: &Grant,
        manifest: &Manifest,
    ) -> Result<Vec<Self>, Error> {
        let (mut all, mut listed) = (Vec::new(), HashSet::new());
        for claims in app.store.delegations(&grant.id, t.now).await? {
            let Some(claims) = app.store.standing_of(claims.into()).await? else { continue };
            let key =
                (claims.sub_agents().map(str::to_owned).collect::<Vec<_>>(), claims.scope.clone());
            if listed.contains(&key) || claims.scope.is_empty() {
                continue;
            }
            let mut names = Vec::new();
            for id in &key.0 {
                names.push(name(app, t, id).await?);
            }
            let scopes = claims.scope.split(' ').filter_map(|scope| manifest.scopes.get(scope));
            all.push(Self {
                names,
                scopes: scopes.map(|info| t.label(&info.label).into()).collect(),
                until: t.when(claims.exp),
            });
            listed.insert(key);
        }
        Ok(all)
    }
}

/// An agent's name. One that is only its parent's word is in quotation marks.
pub(super) async fn name(app: &App, t: &Locale, id: &str) -> Result<String, Error> {
    if let Some(name) = id.strip_prefix(Actor::NAMED) {
        return Ok(format!("“{}”", words::name(name)));
    }
    let agent = app.registry.agent(&app.store, id).await?;
    Ok(agent.map_or_else(
        || t.say("agent-unknown").plain(),
        |agent| words::agent(t.language, &agent.profile),
    ))
}
