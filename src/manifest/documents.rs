//! The public documents that a manifest gives a service.

use serde_json::{Value, json};

use super::{Action, Manifest};
use crate::protocol::discovery::{CAPABILITIES, OPENAPI, ResourceMetadata};
use crate::protocol::{AGENT_ALGORITHMS, PublicUrl};

impl Manifest {
    /// The protected resource metadata (RFC 9728) of the service at `url`.
    pub fn resource_metadata(&self, url: &PublicUrl, issuer: &PublicUrl) -> ResourceMetadata {
        ResourceMetadata {
            resource: url.to_string(),
            resource_name: self.name.to_string(),
            authorization_servers: vec![issuer.to_string()],
            scopes_supported: self.scopes.keys().map(ToString::to_string).collect(),
            authorization_details_types_supported: self.resources.keys().cloned().collect(),
            bearer_methods_supported: vec!["header".into()],
            dpop_signing_alg_values_supported: AGENT_ALGORITHMS.map(Into::into).into(),
            dpop_bound_access_tokens_required: false,
            idempotency_key_supported: true,
            capabilities_uri: url.well_known(CAPABILITIES),
            jwks_uri: None,
        }
    }

    /// A description, for agents, of every action of the service at `url`.
    pub fn capabilities(&self, url: &PublicUrl) -> Value {
        let actions: serde_json::Map<_, _> = (self.actions.iter())
            .map(|action| (action.name.clone(), self.capability(action)))
            .collect();
        json!({
            "resource": url,
            "openapi_uri": url.well_known(OPENAPI),
            "name": self.name,
            "description": self.description,
            "version": self.version,
            "rates": self.rates,
            "scopes": self.scopes,
            "resources": self.resources,
            "actions": actions,
        })
    }

    pub(crate) fn capability(&self, action: &Action) -> Value {
        let scope = action.scope.as_ref();
        let details = scope.into_iter().flat_map(|scope| self.details(scope.resource()));
        let mut capability = json!({
            "route": action.route.as_ref().map(ToString::to_string),
            "tool": action.tool,
            "scope": scope,
            "public": scope.is_none(),
            "narrower": scope.and_then(|scope| self.scopes.get(scope)?.narrower.as_ref()),
            "approval": action.approval,
            "passkey": action.needs_passkey.then_some(true),
            "irreversible": action.is_irreversible.then_some(true),
            "summary": action.summary,
            "person_uri": action.person_uri,
            "details": details.map(|(name, _)| name).collect::<Vec<_>>(),
            "prompt": action.prompt,
            "uri": action.uri,
            "params": action.params,
            "body": (!action.accepts.is_empty()).then_some(action.body),
            "terms": action.terms,
            "result": action.unfiltered.then_some("unfiltered"),
            "passes": (!action.passes.is_empty()).then_some(&action.passes),
            "accepts": action.accepts,
            "records": scope.map(|_| &action.records),
            "keep": action.keep.iter().chain(&action.paging).collect::<Vec<_>>(),
            "errors": action.errors,
        });
        if let Value::Object(members) = &mut capability {
            members.retain(|_, value| !value.is_null());
        }
        capability
    }
}
