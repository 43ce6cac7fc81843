//! The metadata documents that lead an agent from a service's URL to a token.

use serde::{Deserialize, Serialize};

/// The well-known name of [`ServerMetadata`] (RFC 8414 §3).
pub const SERVER_METADATA: &str = "oauth-authorization-server";
/// The well-known name of [`ResourceMetadata`] (RFC 9728 §3).
pub const RESOURCE_METADATA: &str = "oauth-protected-resource";
/// The well-known name of a service's capabilities document.
pub const CAPABILITIES: &str = "hallpass-capabilities";
/// The well-known name of a service's OpenAPI description, as agents see the service.
pub const OPENAPI: &str = "hallpass-openapi";
/// The well-known name of the keys with which a gateway signs what it tells its upstream.
pub const GATEWAY_KEYS: &str = "hallpass-keys";

/// Authorization server metadata (RFC 8414 §2).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
#[expect(missing_docs, reason = "the RFC defines each member")]
pub struct ServerMetadata {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub revocation_endpoint: Option<String>,
    pub introspection_endpoint: Option<String>,
    pub device_authorization_endpoint: Option<String>,
    pub pushed_authorization_request_endpoint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registration_endpoint: Option<String>,
    pub jwks_uri: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes_supported: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub authorization_details_types_supported: Vec<String>,
    pub response_types_supported: Vec<String>,
    pub response_modes_supported: Vec<String>,
    pub grant_types_supported: Vec<String>,
    pub code_challenge_methods_supported: Vec<String>,
    pub token_endpoint_auth_methods_supported: Vec<String>,
    pub revocation_endpoint_auth_methods_supported: Vec<String>,
    pub token_endpoint_auth_signing_alg_values_supported: Vec<String>,
    pub revocation_endpoint_auth_signing_alg_values_supported: Vec<String>,
    pub introspection_endpoint_auth_methods_supported: Vec<String>,
    pub introspection_endpoint_auth_signing_alg_values_supported: Vec<String>,
    pub dpop_signing_alg_values_supported: Vec<String>,
    pub client_id_metadata_document_supported: bool,
    pub authorization_response_iss_parameter_supported: bool,
}

/// Protected resource metadata (RFC 9728 §2).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "the RFC defines each member")]
pub struct ResourceMetadata {
    pub resource: String,
    pub resource_name: String,
    pub authorization_servers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes_supported: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub authorization_details_types_supported: Vec<String>,
    pub bearer_methods_supported: Vec<String>,
    pub dpop_signing_alg_values_supported: Vec<String>,
    pub dpop_bound_access_tokens_required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jwks_uri: Option<String>,
    /// Whether a change that is repeated with its `Idempotency-Key` is performed once.
    pub idempotency_key_supported: bool,
    /// Where the service describes every action.
    pub capabilities_uri: String,
}
