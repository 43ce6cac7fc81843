//! One grant on the account page.

use std::sync::Arc;

use indexmap::IndexSet;

use super::activity::Activity;
use super::bounds::period;
use super::limits::{self, LimitsChoice};
use super::spending::{Balance, Line};
use super::sub_agents::SubAgent;
use super::when::When;
use crate::Manifest;
use crate::protocol::Scope;
use crate::server::params::Params;
use crate::server::store::{self, Grant};
use crate::server::{App, Error, GrantStatus};

/// One grant, in the words of the manifest that it was given under.
pub(super) struct Card {
    pub grant: Grant,
    pub manifest: Arc<Manifest>,
    pub status: GrantStatus,
    pub since: When,
    pub until: Option<When>,
    pub sub_agents: Vec<SubAgent>,
    pub balances: Vec<Balance>,
    pub operations: Vec<Line>,
    /// How many operations come before the next page of them.
    pub more_operations: Option<i64>,
    pub activity: Activity,
}

impl Card {
    pub async fn new(
        app: &App,
        grant: Grant,
        before: i64,
        skip: i64,
        most: usize,
    ) -> Result<Self, Error> {
        let now = app.clock.seconds();
        let status = grant.status(now);
        let end = if status == GrantStatus::Active {
            grant.expires_at
        } else {
            grant.revoked_at.or(grant.end())
        };
        let manifest = app.registry.manifest(&app.store, &grant.manifest).await?;
        let (mut db, page) = (app.store.connection().await?, most as i64);
        let totals = db.read().all_totals(&grant.user_id, &grant.agent_id).await?;
        let operations = db.read().operations_of(&grant.id, skip, page + 1).await?;
        drop(db);
        let line = |operation: store::Operation| {
            let has_ended = status != GrantStatus::Active
                && matches!(operation.state, store::State::Waiting | store::State::Approved);
            let state = if has_ended { store::State::Expired } else { operation.status(now) };
            Line::new(operation, state, now)
        };
        let limits = resources(&grant).into_iter().map(|resource| grant.access.limits(resource));
        Ok(Self {
            balances: Balance::all(limits, totals, now),
            more_operations: (operations.len() > most).then_some(skip + page),
            operations: operations.into_iter().take(most).map(line).collect(),
            sub_agents: SubAgent::all(app, &grant, &manifest).await?,
            manifest,
            activity: Activity::of(app, &grant, before, most).await?,
            since: When::new(grant.created_at, now),
            until: end.map(|end| When::new(end, now)),
            status,
            grant,
        })
    }

    pub fn limits<'a>(&'a self, form: Option<&'a Params>) -> Vec<(&'a str, LimitsChoice<'a>)> {
        let choice =
            |name| (name, LimitsChoice::new(&self.manifest, &self.grant.access, name, form));
        resources(&self.grant)
            .into_iter()
            .map(choice)
            .filter(|(_, choice)| choice.is_offered())
            .collect()
    }

    pub fn scopes(&self) -> Vec<&str> {
        let granted =
            self.manifest.scopes.iter().filter(|(s, _)| self.grant.access.has_scope(s.as_str()));
        granted.map(|(_, info)| info.label.as_str()).collect()
    }

    /// Its bounds and limits, the labels of the details that are shared, and of those that are not.
    pub fn details(&self) -> [(&str, Vec<String>); 4] {
        let (access, mut shared, mut withheld) = (&self.grant.access, Vec::new(), Vec::new());
        let (mut only, mut limited) = (Vec::new(), Vec::new());
        for resource in resources(&self.grant) {
            limited.extend(limits::words(access.limits(resource)));
            limited.extend(
                access.limits(resource).skip_approval.then(|| "Does not ask you each time".into()),
            );
            let bounds = access.bounds(resource);
            only.extend(period(bounds));
            only.extend(bounds.ids.iter().map(|ids| {
                format!("{resource} {}", Vec::from_iter(ids.iter().cloned()).join(", "))
            }));
            for (name, detail) in self.manifest.details(resource) {
                let list =
                    if access.has_detail(resource, name) { &mut shared } else { &mut withheld };
                list.push(detail.label.clone());
            }
        }
        [("Only", only), ("Limits", limited), ("Shared", shared), ("Withheld", withheld)]
    }
}

fn resources(grant: &Grant) -> IndexSet<&str> {
    grant.access.scopes().map(Scope::resource).collect()
}
