//! Scopes and details: what a grant or a token allows.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Bounds, Limits, excerpt};

/// A scope: `resource:action`, such as `calendar:read`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Scope(String);

/// Text that is not a [`Scope`].
#[derive(Debug, thiserror::Error)]
#[error("scope `{0}` is not of the form `resource:action`")]
pub struct ScopeError(String);

impl Scope {
    /// Whether `name` can name a resource, a detail, an action or either half of a scope.
    pub fn is_name(name: &str) -> bool {
        (1..=64).contains(&name.len())
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b))
    }

    /// The left half.
    pub fn resource(&self) -> &str {
        self.0.split_once(':').map_or("", |(resource, _)| resource)
    }

    /// The right half.
    pub fn action(&self) -> &str {
        self.0.split_once(':').map_or("", |(_, action)| action)
    }

    /// The whole scope.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Scope {
    type Error = ScopeError;

    fn try_from(text: String) -> Result<Self, ScopeError> {
        match text.split_once(':') {
            Some((left, right)) if Self::is_name(left) && Self::is_name(right) => Ok(Self(text)),
            _ => Err(ScopeError(excerpt(&text))),
        }
    }
}

impl FromStr for Scope {
    type Err = ScopeError;

    fn from_str(text: &str) -> Result<Self, ScopeError> {
        text.to_owned().try_into()
    }
}

impl Borrow<str> for Scope {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One entry of `authorization_details` (RFC 9396 §2).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct AuthorizationDetail {
    /// The resource: the left half of its scopes.
    #[serde(rename = "type")]
    pub resource: String,
    /// The right halves of the scopes.
    #[serde(default)]
    pub actions: Vec<String>,
    /// The details. A request that leaves this out asks for all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub datatypes: Option<Vec<String>>,
    /// In a request, the URL of the service, in place of `resource`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locations: Vec<String>,
    /// The period or the records that it is limited to.
    #[serde(default, skip_serializing_if = "Bounds::is_open")]
    pub only: Bounds,
    /// The limits on its actions.
    #[serde(default, skip_serializing_if = "Limits::is_open")]
    pub limits: Limits,
}

/// A set of scopes, and the details of their resources that are shared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    scopes: BTreeSet<Scope>,
    details: BTreeMap<String, BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    bounds: BTreeMap<String, Bounds>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    limits: BTreeMap<String, Limits>,
}

impl Access {
    /// Adds a scope, and details of its resource.
    pub fn add<D: Into<String>>(&mut self, scope: Scope, details: impl IntoIterator<Item = D>) {
        let shared = self.details.entry(scope.resource().to_owned()).or_default();
        shared.extend(details.into_iter().map(Into::into));
        self.scopes.insert(scope);
    }

    /// Narrows the records of `resource` to those that `bounds` reach too.
    pub fn limit(&mut self, resource: &str, bounds: &Bounds) {
        if !bounds.is_open() {
            self.bounds.insert(resource.to_owned(), self.bounds(resource).and(bounds));
        }
    }

    /// Leaves out the scopes that fail `keep`, and the resources that then have none.
    pub fn retain(&mut self, keep: impl FnMut(&Scope) -> bool) {
        self.scopes.retain(keep);
        let resources: BTreeSet<_> = self.scopes.iter().map(Scope::resource).collect();
        self.details.retain(|resource, _| resources.contains(&**resource));
        self.bounds.retain(|resource, _| resources.contains(&**resource));
        self.limits.retain(|resource, _| resources.contains(&**resource));
    }

    /// Withholds the details that fail `keep`, which is given each one's resource and name.
    pub fn retain_details(&mut self, mut keep: impl FnMut(&str, &str) -> bool) {
        for (resource, details) in &mut self.details {
            details.retain(|name| keep(resource, name));
        }
    }

    /// The scopes, details and records that `most` has too, under the same limits as before.
    #[must_use]
    pub fn within(mut self, most: &Self) -> Self {
        for (resource, bounds) in &most.bounds {
            self.limit(resource, bounds);
        }
        self.retain(|scope| most.scopes.contains(scope));
        self.retain_details(|resource, name| most.has_detail(resource, name));
        self
    }

    /// Which records of `resource` are included.
    pub fn bounds(&self, resource: &str) -> &Bounds {
        self.bounds
            .get(resource)
            .unwrap_or(const { &Bounds { from: None, until: None, ids: None } })
    }

    /// Puts `limits` in the place of those on the actions of `resource`.
    pub fn set_limits(&mut self, resource: &str, limits: Limits) {
        if limits.is_open() {
            self.limits.remove(resource);
        } else {
            self.limits.insert(resource.to_owned(), limits);
        }
    }

    /// Whether any resource has limits.
    pub fn has_limits(&self) -> bool {
        !self.limits.is_empty()
    }

    /// The limits on the actions of `resource`.
    pub fn limits(&self, resource: &str) -> &Limits {
        static NONE: LazyLock<Limits> = LazyLock::new(Limits::default);
        self.limits.get(resource).unwrap_or(&NONE)
    }

    /// Reads what a token states. An entry with no `datatypes` shares no details.
    pub fn from_authorization_details(entries: &[AuthorizationDetail]) -> Result<Self, ScopeError> {
        let mut access = Self::default();
        for entry in entries {
            for action in &entry.actions {
                let scope = format!("{}:{action}", entry.resource).try_into()?;
                access.add(scope, entry.datatypes.iter().flatten());
            }
            access.limit(&entry.resource, &entry.only);
            access.set_limits(&entry.resource, entry.limits.clone());
        }
        Ok(access)
    }

    /// The scopes, in alphabetical order.
    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.scopes.iter()
    }

    /// The shared details of `resource`, in alphabetical order.
    pub fn details(&self, resource: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.details.get(resource).into_iter().flatten().map(String::as_str)
    }

    /// Whether `scope` is included.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.scopes.contains(scope)
    }

    /// Whether `detail` of `resource` is shared.
    pub fn has_detail(&self, resource: &str, detail: &str) -> bool {
        self.details.get(resource).is_some_and(|details| details.contains(detail))
    }

    /// Whether there are no scopes.
    pub fn is_empty(&self) -> bool {
        self.scopes.is_empty()
    }

    /// The value of a `scope` parameter (RFC 6749 §3.3).
    pub fn scope_list(&self) -> String {
        self.scopes.iter().map(Scope::as_str).collect::<Vec<_>>().join(" ")
    }

    /// The value of `authorization_details`: one entry for each resource.
    pub fn authorization_details(&self) -> Vec<AuthorizationDetail> {
        let entry = |(resource, details): (&String, &BTreeSet<String>)| AuthorizationDetail {
            resource: resource.clone(),
            actions: (self.scopes.iter().filter(|scope| scope.resource() == resource))
                .map(|scope| scope.action().to_owned())
                .collect(),
            datatypes: Some(details.iter().cloned().collect()),
            locations: Vec::new(),
            only: self.bounds(resource).clone(),
            limits: self.limits(resource).clone(),
        };
        self.details.iter().map(entry).collect()
    }
}
