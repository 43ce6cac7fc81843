//! What a request asks for with `scope`, `resource` and `authorization_details`.

use std::collections::{BTreeMap, BTreeSet};

use crate::Manifest;
use crate::protocol::ErrorCode::{InvalidAuthorizationDetails, InvalidScope, InvalidTarget};
use crate::protocol::{
    Access, AuthorizationDetail, Bounds, ErrorCode, Limits, PublicUrl, Refusal, Scope, ScopeError,
    UrlError, excerpt,
};
use crate::server::params::Params;
use crate::server::registry::{Service, Snapshot};

/// Scopes that OpenID clients add out of habit. They grant nothing here.
const IGNORED_SCOPES: [&str; 4] = ["offline_access", "openid", "profile", "email"];

#[derive(Default)]
pub(super) struct Wanted {
    pub service: Option<PublicUrl>,
    /// Each with the error for the parameter that it came in.
    scopes: BTreeMap<Scope, ErrorCode>,
    /// The resources that `authorization_details` names, with their details unless it wants all.
    resources: BTreeMap<String, Option<BTreeSet<String>>>,
    bounds: BTreeMap<String, Bounds>,
    limits: BTreeMap<String, Limits>,
}

impl Wanted {
    pub fn read(params: &Params, scope: Option<&str>) -> Result<Self, Refusal> {
        let mut wanted = Self::default();
        let names = scope.unwrap_or_default().split_ascii_whitespace();
        for name in names.filter(|name| !IGNORED_SCOPES.contains(name)) {
            wanted.add_scope(name, InvalidScope)?;
        }
        params.all("resource").try_for_each(|url| wanted.add_service(url))?;
        if let Some(json) = params.get("authorization_details") {
            let entries: Vec<AuthorizationDetail> =
                serde_json::from_str(json).map_err(|error| {
                    let why = excerpt(&error.to_string());
                    InvalidAuthorizationDetails
                        .because(format!("authorization_details is not valid: {why}"))
                })?;
            entries.into_iter().try_for_each(|entry| wanted.add_entry(entry))?;
        }
        Ok(wanted)
    }

    /// Whether the request names `scope` itself, rather than leaving the choice open.
    pub fn names(&self, scope: &Scope) -> bool {
        self.scopes.contains_key(scope)
    }

    /// The same for a detail.
    pub fn names_detail(&self, resource: &str, name: &str) -> bool {
        self.resources
            .get(resource)
            .and_then(Option::as_ref)
            .is_some_and(|named| named.contains(name))
    }

    /// The scopes that the request names.
    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.scopes.keys()
    }

    /// The service that `resource` names, or else the one that owns the scopes (RFC 8707 §2).
    pub fn find_service<'a>(&self, registry: &'a Snapshot) -> Result<&'a Service, Refusal> {
        if let Some(url) = &self.service {
            let why =
                || InvalidTarget.because(format!("no service has published a manifest for {url}"));
            return registry.service(url.as_str()).ok_or_else(why);
        }
        let names =
            || self.scopes.keys().map(Scope::resource).chain(self.resources.keys().map(|r| &**r));
        let owns = |service: &Service, name: &str| service.manifest.resources.contains_key(name);
        let owners: Vec<_> = (registry.services.iter())
            .filter(|service| names().next().is_none() || names().any(|name| owns(service, name)))
            .collect();
        if let [only] = owners[..] {
            return Ok(only);
        }
        if !owners.is_empty() {
            let urls: Vec<_> = owners.iter().take(10).map(|service| service.url.as_str()).collect();
            let why = format!(
                "a token is for one service; send `resource` as one of {}",
                urls.join(", ")
            );
            return Err(InvalidTarget.because(why));
        }
        // No service is left, so whatever was asked for is unknown.
        self.check(&Access::default(), "is not offered by any service")?;
        Err(InvalidTarget.because("no service has published a manifest yet"))
    }

    /// The part of `most` that is wanted. Anything else that is wanted is refused as `beyond`.
    pub fn narrow(
        &self,
        most: &Access,
        manifest: &Manifest,
        beyond: &str,
    ) -> Result<Access, Refusal> {
        self.check(most, beyond)?;
        let named: BTreeSet<_> = self.scopes.keys().map(Scope::resource).collect();
        let left_open = |resource: &str| {
            !named.contains(resource)
                && (self.resources.contains_key(resource)
                    || named.is_empty() && self.resources.is_empty())
        };
        let mut access = Access::default();
        for scope in most.scopes().filter(|scope| self.names(scope) || left_open(scope.resource()))
        {
            let resource = scope.resource();
            let only = self.resources.get(resource).and_then(Option::as_ref);
            let required = |name: &str| manifest.detail(resource, name).is_some_and(|d| d.required);
            let wanted =
                |name: &&str| only.is_none_or(|only| only.contains(*name) || required(name));
            access.add(scope.clone(), most.details(resource).filter(wanted));
            access.limit(resource, most.bounds(resource));
            access.set_limits(resource, most.limits(resource).clone());
        }
        for (name, limits) in self.limits.iter().filter(|(_, limits)| !limits.is_open()) {
            let both =
                manifest.check_limits(name, limits).and_then(|()| access.limits(name).and(limits));
            let wrong = |fault| {
                InvalidAuthorizationDetails
                    .because(format!("`limits` of `{name}` are refused: {fault}"))
            };
            access.set_limits(name, both.map_err(wrong)?);
        }
        for (name, bounds) in self.bounds.iter().filter(|(_, bounds)| !bounds.is_open()) {
            access.limit(name, bounds);
            let resource = manifest.resources.get(name);
            let fault = if bounds.has_period()
                && resource.is_none_or(|resource| resource.time.is_empty())
            {
                Some("the service cannot limit it to a period")
            } else if bounds.ids.is_some() && resource.is_none_or(|resource| resource.id.is_none())
            {
                Some("the service cannot limit it to chosen records")
            } else {
                bounds.fault().or(access.bounds(name).fault().map(|_| "it lies outside the grant"))
            };
            if let Some(fault) = fault {
                return Err(InvalidAuthorizationDetails
                    .because(format!("`only` of `{name}` is refused: {fault}")));
            }
        }
        if access.is_empty() {
            return Err(InvalidScope.because(format!("every scope of the service {beyond}")));
        }
        Ok(access)
    }

    /// The same for a token, which no user sees. Its bounds may be narrower than `most`'s only by
    /// fields that the agent can see: otherwise it could find their values by halving.
    pub fn narrow_token(
        &self,
        most: &Access,
        manifest: &Manifest,
        beyond: &str,
    ) -> Result<Access, Refusal> {
        let access = self.narrow(most, manifest, beyond)?;
        for (name, resource) in
            self.bounds.keys().filter_map(|name| manifest.resources.get_key_value(name))
        {
            let (own, granted) = (access.bounds(name), most.bounds(name));
            let time = resource
                .time
                .iter()
                .filter(|_| (own.from, own.until) != (granted.from, granted.until));
            let mut tested = time.chain(resource.id.iter().filter(|_| own.ids != granted.ids));
            if let Some(field) = tested.find(|field| !manifest.shares(most, name, field)) {
                let why = format!(
                    "`only` cannot be narrowed by `{}`, which is not shared in full",
                    field.as_str()
                );
                return Err(InvalidAuthorizationDetails.because(why));
            }
        }
        Ok(access)
    }

    fn check(&self, most: &Access, beyond: &str) -> Result<(), Refusal> {
        if let Some((scope, code)) = self.scopes.iter().find(|(s, _)| !most.has_scope(s.as_str())) {
            return Err(code.because(format!("the scope `{scope}` {beyond}")));
        }
        for (resource, details) in &self.resources {
            let what = if !most.scopes().any(|scope| scope.resource() == resource) {
                format!("the type `{}`", excerpt(resource))
            } else if let Some(name) =
                details.iter().flatten().find(|d| !most.has_detail(resource, d))
            {
                format!("the detail `{}` of `{resource}`", excerpt(name))
            } else {
                continue;
            };
            return Err(InvalidAuthorizationDetails.because(format!("{what} {beyond}")));
        }
        Ok(())
    }

    fn add_scope(&mut self, name: &str, code: ErrorCode) -> Result<(), Refusal> {
        let scope = name.parse().map_err(|error: ScopeError| code.because(error.to_string()))?;
        self.scopes.entry(scope).or_insert(code);
        Ok(())
    }

    pub fn add_service(&mut self, url: &str) -> Result<(), Refusal> {
        let url: PublicUrl =
            url.parse().map_err(|e: UrlError| InvalidTarget.because(e.to_string()))?;
        if *self.service.get_or_insert_with(|| url.clone()) != url {
            return Err(
                InvalidTarget.because("a token is for one service, and the request names several")
            );
        }
        Ok(())
    }

    /// RFC 9396 §3.1: entries add to `scope`, and to each other.
    fn add_entry(&mut self, entry: AuthorizationDetail) -> Result<(), Refusal> {
        for action in &entry.actions {
            self.add_scope(&format!("{}:{action}", entry.resource), InvalidAuthorizationDetails)?;
        }
        entry.locations.iter().try_for_each(|url| self.add_service(url))?;
        if *self.bounds.entry(entry.resource.clone()).or_insert_with(|| entry.only.clone())
            != entry.only
            || *self.limits.entry(entry.resource.clone()).or_insert_with(|| entry.limits.clone())
                != entry.limits
        {
            let why = format!(
                "the entries of the type `{}` differ in `only` or `limits`",
                excerpt(&entry.resource)
            );
            return Err(InvalidAuthorizationDetails.because(why));
        }
        let details = self.resources.entry(entry.resource).or_insert(Some(BTreeSet::new()));
        match (details.as_mut(), entry.datatypes) {
            (Some(details), Some(more)) => details.extend(more),
            _ => *details = None,
        }
        Ok(())
    }
}
