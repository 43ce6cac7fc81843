//! What the server says about itself (RFC 8414), and its public keys.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Serialize;

use super::token::GRANT_TYPES;
use crate::protocol::AGENT_ALGORITHMS;
use crate::protocol::discovery::ServerMetadata;
use crate::protocol::jose::Jwk;
use crate::server::App;
use crate::server::agents::AUTH_METHODS;

/// A JWK set (RFC 7517 §5).
#[derive(Serialize, utoipa::ToSchema)]
pub(in crate::server) struct KeySet {
    keys: Vec<Jwk>,
}

/// Authorization server metadata (RFC 8414)
///
/// For an issuer with a path, that path follows this one, at the root of the host.
#[utoipa::path(
    get, path = "/.well-known/oauth-authorization-server", tag = "discovery",
    responses((status = 200, description = "The metadata", body = ServerMetadata)),
)]
pub(in crate::server) async fn metadata(State(app): State<Arc<App>>) -> Json<ServerMetadata> {
    let registry = app.registry.snapshot();
    let scopes = || registry.services.iter().flat_map(|service| service.manifest.scopes.keys());
    let distinct = |names: BTreeSet<&str>| names.into_iter().map(str::to_owned).collect();
    let list = |names: &[&str]| names.iter().copied().map(str::to_owned).collect::<Vec<_>>();
    let methods = list(&AUTH_METHODS);
    Json(ServerMetadata {
        issuer: app.issuer.to_string(),
        authorization_endpoint: app.issuer.join("/authorize"),
        token_endpoint: app.issuer.join("/token"),
        revocation_endpoint: Some(app.issuer.join("/revoke")),
        introspection_endpoint: Some(app.issuer.join("/introspect")),
        device_authorization_endpoint: Some(app.issuer.join("/device_authorization")),
        pushed_authorization_request_endpoint: Some(app.issuer.join("/par")),
        registration_endpoint: app.strangers.may_register().then(|| app.issuer.join("/register")),
        jwks_uri: app.issuer.join("/jwks"),
        scopes_supported: distinct(scopes().map(|scope| scope.as_str()).collect()),
        authorization_details_types_supported: distinct(
            scopes().map(|scope| scope.resource()).collect(),
        ),
        response_types_supported: list(&["code"]),
        response_modes_supported: list(&["query"]),
        grant_types_supported: list(&GRANT_TYPES),
        code_challenge_methods_supported: list(&["S256"]),
        token_endpoint_auth_methods_supported: methods.clone(),
        revocation_endpoint_auth_methods_supported: methods,
        token_endpoint_auth_signing_alg_values_supported: list(&AGENT_ALGORITHMS),
        revocation_endpoint_auth_signing_alg_values_supported: list(&AGENT_ALGORITHMS),
        introspection_endpoint_auth_methods_supported: list(&AUTH_METHODS[..3]),
        introspection_endpoint_auth_signing_alg_values_supported: list(&AGENT_ALGORITHMS),
        dpop_signing_alg_values_supported: list(&AGENT_ALGORITHMS),
        client_id_metadata_document_supported: app.strangers.may_be_urls(),
        authorization_response_iss_parameter_supported: true,
    })
}

/// The keys that verify access tokens
#[utoipa::path(
    get, path = "/jwks", tag = "discovery",
    responses((status = 200, description = "The public keys", body = KeySet)),
)]
pub(in crate::server) async fn jwks(State(app): State<Arc<App>>) -> Json<KeySet> {
    Json(KeySet { keys: app.keys.published.clone() })
}
