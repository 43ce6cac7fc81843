//! One grant on the account's pages.

use std::sync::Arc;

use indexmap::IndexSet;

use super::bounds::period;
use super::limits::{self, LimitsChoice};
use super::spending::{Balance, Line};
use super::sub_agents::SubAgent;
use crate::Manifest;
use crate::protocol::Scope;
use crate::server::store::{self, Grant};
use crate::server::words::{Locale, When, visible};
use crate::server::{App, Error, GrantStatus};

/// One grant, in the words of the manifest that it was given under.
pub(super) struct Card {
    pub grant: Grant,
    pub manifest: Arc<Manifest>,
    pub status: GrantStatus,
    pub until: Option<When>,
    pub sub_agents: Vec<SubAgent>,
    pub balances: Vec<Balance>,
    pub operations: Vec<Line>,
    /// How many operations come before the next page of them.
    pub more_operations: Option<i64>,
}

impl Card {
    /// With at `most` so many operations, after the first `skip`.
    pub async fn new(
        app: &App,
        t: &Locale,
        grant: Grant,
        skip: i64,
        most: usize,
    ) -> Result<Self, Error> {
        let status = grant.status(t.now);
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
            let state = if has_ended { store::State::Expired } else { operation.status(t.now) };
            Line::new(t, operation, state)
        };
        let limits = resources(&grant).into_iter().map(|resource| grant.access.limits(resource));
        Ok(Self {
            balances: Balance::all(t, limits, totals),
            more_operations: (operations.len() > most).then_some(skip + page),
            operations: operations.into_iter().take(most).map(line).collect(),
            sub_agents: SubAgent::all(app, t, &grant, &manifest).await?,
            manifest,
            until: end.map(|end| t.when(end)),
            status,
            grant,
        })
    }

    pub fn is_active(&self) -> bool {
        self.status == GrantStatus::Active
    }

    /// Whether it has any that its user could change.
    pub fn has_limits(&self, t: &Locale) -> bool {
        !LimitsChoice::all(t, &self.manifest, &self.grant.access, None).is_empty()
    }

    /// Its scopes, its bounds and limits, the details that are shared, and those that are not.
    pub fn facts(&self, t: &Locale) -> [(&str, Vec<String>); 5] {
        let (access, mut shared, mut withheld) = (&self.grant.access, Vec::new(), Vec::new());
        let (mut only, mut limited) = (Vec::new(), Vec::new());
        for resource in resources(&self.grant) {
            limited.extend(limits::words(t, &self.manifest, access.limits(resource)));
            limited.extend(
                access.limits(resource).skip_approval.then(|| t.say("limit-skips").plain()),
            );
            let bounds = access.bounds(resource);
            only.extend(period(t, bounds));
            only.extend(bounds.ids.iter().map(|ids| {
                format!(
                    "{resource} {}",
                    Vec::from_iter(ids.iter().map(|id| visible(id))).join(", ")
                )
            }));
            for (name, detail) in self.manifest.details(resource) {
                let list =
                    if access.has_detail(resource, name) { &mut shared } else { &mut withheld };
                list.push(t.label(&detail.label).to_owned());
            }
        }
        let granted =
            self.manifest.scopes.iter().filter(|(scope, _)| access.has_scope(scope.as_str()));
        let scopes = granted.map(|(_, info)| t.label(&info.label).to_owned()).collect();
        [
            ("scopes", scopes),
            ("only", only),
            ("limits", limited),
            ("shared", shared),
            ("withheld", withheld),
        ]
    }
}

fn resources(grant: &Grant) -> IndexSet<&str> {
    grant.access.scopes().map(Scope::resource).collect()
}
