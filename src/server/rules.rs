//! What a user has ruled out for every agent.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::grants::Term;
use super::store::{Case, Reader, User, Write};
use super::{App, Error};
use crate::Manifest;
use crate::protocol::{Access, TraceId};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Rules {
    /// The scopes that are never allowed.
    pub scopes: BTreeSet<String>,
    /// The details that are never shared, each as `resource:detail`.
    pub details: BTreeSet<String>,
    /// The most seconds that a grant may last.
    pub longest: Option<i64>,
}

struct Change {
    app: Arc<App>,
    user: User,
    rules: Rules,
    trace: TraceId,
}

impl Rules {
    /// What they leave of `access`. A scope goes with a detail that it cannot do without.
    pub fn leave(&self, access: &Access, manifest: &Manifest) -> Access {
        let mut left = access.clone();
        left.retain(|scope| {
            let mut required =
                manifest.details(scope.resource()).filter(|(_, detail)| detail.required);
            !self.scopes.contains(scope.as_str())
                && !required.any(|(name, _)| self.withholds(scope.resource(), name))
        });
        left.retain_details(|resource, name| !self.withholds(resource, name));
        left
    }

    pub fn withholds(&self, resource: &str, detail: &str) -> bool {
        self.details.contains(&format!("{resource}:{detail}"))
    }

    pub fn allow(&self, term: &Term) -> bool {
        term.seconds.unwrap_or(i64::MAX) <= self.longest.unwrap_or(i64::MAX)
    }
}

impl App {
    /// Sets the user's rules and narrows their grants to them, as one. Gives how many it narrowed,
    /// or nothing if the rules have changed since `user` was read.
    pub(super) async fn set_rules(
        self: &Arc<Self>,
        user: &User,
        rules: Rules,
        trace: TraceId,
    ) -> Result<Option<usize>, Error> {
        let change = Change { app: self.clone(), user: user.clone(), rules: rules.clone(), trace };
        let narrowed = self.store.decide(change).await?;
        Ok(self.store.user(&user.id).await?.filter(|user| *user.rules == rules).map(|_| narrowed))
    }
}

impl Case for Change {
    type Verdict = usize;

    async fn judge(&self, db: &mut Reader<'_>) -> Result<(Write, usize), Error> {
        let Self { app, user, rules, trace } = self;
        let record = app.account_record(user, "rules", *trace);
        let (mut write, mut narrowed) = (Write::set_rules(user, rules).record(&record), 0);
        for grant in db.live_grants(&user.id, app.clock.seconds()).await? {
            let manifest = app.registry.manifest(&app.store, &grant.manifest).await?;
            let end = rules.longest.map(|longest| grant.created_at + longest);
            let left = rules.leave(&grant.access, &manifest);
            if let Some(one) =
                app.narrowing(&grant, &manifest, &left, end, "a standing rule", *trace)
            {
                (write, narrowed) = (write.and(one), narrowed + 1);
            }
        }
        Ok((write, narrowed))
    }
}
