//! The feed that keeps a guard current without a call for each request.

use serde::{Deserialize, Serialize};

use super::AuthorizationDetail;
use super::jose::Jwk;

/// Where a guard publishes its manifest, beneath the issuer.
pub const MANIFEST_PATH: &str = "/guard/manifest";
/// Where a guard reads the feed.
pub const FEED_PATH: &str = "/guard/feed";
/// Where a guard uses up the DPoP proof of a change.
pub const PROOF_PATH: &str = "/guard/proof";
/// Where a guard sends audit records.
pub const AUDIT_PATH: &str = "/guard/audit";

/// The longest that the server holds a request for the feed when nothing happens.
pub const HEARTBEAT: std::time::Duration = std::time::Duration::from_secs(5);

/// What has happened since a cursor, in commit order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct FeedPage {
    /// What to send as `after` next.
    pub cursor: i64,
    /// Whether more pages are waiting.
    pub more: bool,
    /// Every key whose tokens are valid now.
    pub keys: Vec<Jwk>,
    /// What was revoked.
    pub revoked: Vec<Revoked>,
    /// The grants that were narrowed.
    pub narrowed: Vec<Narrowed>,
    /// The text of each manifest that was published, which users may have decided under.
    pub manifests: Vec<String>,
}

/// Something whose tokens no longer work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Revoked {
    /// What `id` names.
    pub kind: Subject,
    /// The id, as tokens state it.
    pub id: String,
    /// When its last token will have expired, in Unix seconds.
    pub until: i64,
}

/// What is left of a grant. Its tokens go on working, for no more than this.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Narrowed {
    /// The grant's id.
    pub grant: String,
    /// How many times the grant has changed. Each time leaves no more than the last.
    pub changes: i64,
    /// Its scopes, details and bounds.
    pub authorization_details: Vec<AuthorizationDetail>,
    /// When it ends, in Unix seconds.
    pub ends_at: Option<i64>,
    /// When its last wider token will have expired.
    pub until: i64,
}

/// What can be revoked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// One access token.
    Token,
    /// One grant.
    Grant,
    /// Everything that an agent holds.
    Agent,
    /// A grant as it stood before its limits changed.
    Revision,
}
