//! Services and the manifests that they have published.

use super::write::Argument;
use super::{Store, Write};
use crate::Manifest;
use crate::protocol::{PublicUrl, excerpt};
use crate::server::Error;
use crate::server::secret::Hash;

/// A service that the server knows.
#[derive(Clone, Debug, serde::Serialize, sqlx::FromRow, utoipa::ToSchema)]
#[non_exhaustive]
pub struct ServiceSummary {
    /// Its public URL.
    #[sqlx(try_from = "String")]
    #[schema(value_type = String)]
    pub url: PublicUrl,
    /// The version of the manifest that it published last, if any.
    pub manifest: Option<String>,
    /// The name of the only user who may grant it, if it holds one person's data.
    pub owner: Option<String>,
}

impl Store {
    pub async fn services(&self) -> Result<Vec<ServiceSummary>, Error> {
        let sql = "SELECT url, manifest, owner FROM services ORDER BY url";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?)
    }

    pub async fn service_secret(&self, url: &PublicUrl) -> Result<Option<Hash>, Error> {
        let query = sqlx::query_scalar("SELECT secret_hash FROM services WHERE url = $1");
        Ok(query.bind(url.as_str()).fetch_optional(&self.pool).await?.flatten())
    }

    pub async fn manifest_source(&self, version: &str) -> Result<String, Error> {
        let query = sqlx::query_scalar("SELECT source FROM manifests WHERE version = $1");
        let unknown =
            || Error::Unknown(format!("no manifest has the version `{}`", excerpt(version)));
        query.bind(version).fetch_optional(&self.pool).await?.ok_or_else(unknown)
    }
}

impl Write {
    /// Fails its condition if the service has a secret, unless `replace`.
    pub fn add_service(url: &PublicUrl, secret: Hash, replace: bool) -> Self {
        let sql = "INSERT INTO services (url, secret_hash) VALUES ($1, $2)
                   ON CONFLICT (url) DO UPDATE SET secret_hash = $2
                   WHERE services.secret_hash IS NULL OR $3 = 1";
        Self::default()
            .only_if(sql, [url.as_str().into(), secret.into(), i64::from(replace).into()])
            .changing_registry()
    }

    /// Fails its condition if this version is the service's current one.
    pub fn publish(url: &PublicUrl, manifest: &Manifest) -> Self {
        let point = "INSERT INTO services (url, manifest) VALUES ($1, $2)
                     ON CONFLICT (url) DO UPDATE SET manifest = $2
                     WHERE services.manifest IS NULL OR services.manifest <> $2";
        let keep = "INSERT INTO manifests (version, source) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        Self::default()
            .only_if(point, [url.as_str().into(), manifest.version().into()])
            .run(keep, [manifest.version().into(), manifest.source().into()])
            .tell_manifest(manifest.version(), url.as_str())
            .changing_registry()
    }

    /// Revokes other users' grants. Fails its condition if nothing changes.
    pub fn set_owner(url: &PublicUrl, login: Option<String>, now: i64) -> Self {
        let set = "INSERT INTO services (url, owner) VALUES ($1, $2)
                   ON CONFLICT (url) DO UPDATE SET owner = $2
                   WHERE COALESCE(services.owner, '') <> COALESCE($2, '')";
        let revoke = "UPDATE grants SET revoked_at = $3 WHERE service = $1 AND revoked_at IS NULL
                      AND user_id IN (SELECT id FROM users WHERE $2 NOT IN (COALESCE(login, ''), 'id:' || id))";
        Self::default()
            .only_if(set, [url.as_str().into(), Argument::Text(login.clone())])
            .run(revoke, [url.as_str().into(), Argument::Text(login), now.into()])
            .tell_grants_revoked(url.as_str(), now)
            .changing_registry()
    }

    /// Fails its condition if there is no such service.
    pub fn remove_service(url: &PublicUrl, now: i64) -> Self {
        let revoke = "UPDATE grants SET revoked_at = $2 WHERE service = $1 AND revoked_at IS NULL";
        Self::default()
            .only_if("DELETE FROM services WHERE url = $1", [url.as_str().into()])
            .run(revoke, [url.as_str().into(), now.into()])
            .tell_grants_revoked(url.as_str(), now)
            .changing_registry()
    }
}
