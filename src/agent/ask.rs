//! What an agent asks for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::protocol::{AuthorizationDetail, Bounds, Limits, PublicUrl};

/// Scopes and details to ask for. The default leaves the choice to the user.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[must_use]
pub struct Ask {
    pub(super) scopes: BTreeSet<String>,
    details: BTreeMap<String, BTreeSet<String>>,
    bounds: BTreeMap<String, Bounds>,
    limits: BTreeMap<String, Limits>,
    pub(super) is_exact: bool,
}

impl Ask {
    /// Asks for `scopes`, with all of their details.
    pub fn scopes(scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { scopes: scopes.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Asks for only these details of `resource`, and those that are required.
    pub fn details(
        mut self,
        resource: &str,
        details: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.details
            .entry(resource.to_owned())
            .or_default()
            .extend(details.into_iter().map(Into::into));
        self
    }

    /// Asks for only the records of `resource` that lie in a period, or have certain ids.
    pub fn only(mut self, resource: &str, bounds: Bounds) -> Self {
        self.bounds.insert(resource.to_owned(), bounds);
        self
    }

    /// Proposes limits on the actions of `resource`, which the user can tighten.
    pub fn limits(mut self, resource: &str, limits: Limits) -> Self {
        self.limits.insert(resource.to_owned(), limits);
        self
    }

    /// Takes a refusal as final, rather than asking once more for the narrower scopes that it names.
    pub fn exactly(self) -> Self {
        Self { is_exact: true, ..self }
    }

    /// Asks for `scopes`, and of the resources in `held` for no more than the user gave before.
    pub(super) fn again(&self, scopes: BTreeSet<String>, held: &[AuthorizationDetail]) -> Self {
        let mut ask = Self { scopes, ..self.clone() };
        for entry in held {
            ask.details.insert(
                entry.resource.clone(),
                entry.datatypes.iter().flatten().cloned().collect(),
            );
            ask.bounds.insert(entry.resource.clone(), entry.only.clone());
            ask.limits.insert(entry.resource.clone(), entry.limits.clone());
        }
        // An entry for a resource with no scope would ask for all of its scopes.
        let has_scope = |resource: &String| {
            ask.scopes.iter().any(|scope| scope.split(':').next() == Some(resource))
        };
        ask.details.retain(|resource, _| has_scope(resource));
        ask.bounds.retain(|resource, _| has_scope(resource));
        ask.limits.retain(|resource, _| has_scope(resource));
        ask
    }

    /// Whether a user who has decided on this request has also decided on `other`.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.scopes.is_superset(&other.scopes)
            && (&self.details, &self.bounds, &self.limits)
                == (&other.details, &other.bounds, &other.limits)
    }

    pub(super) fn params(&self, service: &PublicUrl) -> Vec<(&'static str, String)> {
        let resources: BTreeSet<_> =
            self.details.keys().chain(self.bounds.keys()).chain(self.limits.keys()).collect();
        let entry = |resource: &String| AuthorizationDetail {
            resource: resource.clone(),
            datatypes: self.details.get(resource).map(|details| details.iter().cloned().collect()),
            only: self.bounds.get(resource).cloned().unwrap_or_default(),
            limits: self.limits.get(resource).cloned().unwrap_or_default(),
            ..AuthorizationDetail::default()
        };
        let entries: Vec<_> = resources.into_iter().map(entry).collect();
        let details = (!entries.is_empty())
            .then(|| ("authorization_details", serde_json::json!(entries).to_string()));
        let scope = (!self.scopes.is_empty())
            .then(|| ("scope", Vec::from_iter(self.scopes.iter().cloned()).join(" ")));
        [Some(("resource", service.to_string())), scope, details].into_iter().flatten().collect()
    }
}
