//! The OAuth endpoints, a file for each, and the grant types behind the token endpoint.

mod authorization_code;
pub(super) mod authorize;
pub(super) mod callback;
mod client;
mod client_credentials;
mod decision;
pub(super) mod device;
mod device_code;
pub(super) mod introspect;
mod issue;
pub(super) mod metadata;
pub(super) mod push;
pub(super) mod redirect;
mod refresh;
mod refresh_token;
pub(super) mod register;
pub(super) mod revoke;
pub(super) mod subscribe;
pub(super) mod token;
mod token_exchange;
pub(super) mod user_code;
mod waiting;
mod wanted;
