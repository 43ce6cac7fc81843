//! Services, their secrets and their manifests.

use super::Admin;
use crate::Manifest;
use crate::protocol::audit::Record;
use crate::protocol::{PublicUrl, excerpt};
use crate::server::store::{User, Write};
use crate::server::{Error, SERVICE_SECRET, Secret, ServiceSummary};

impl Admin<'_> {
    /// Makes the secret for the guards of the service at `url`. With `replace`, an old one ends.
    pub async fn add_service(&self, url: &PublicUrl, replace: bool) -> Result<Secret, Error> {
        let secret = Secret::generate(SERVICE_SECRET);
        let record = Record { service: url.as_str().into(), ..self.record("service add") };
        let write = Write::add_service(url, secret.hash(), replace).record(&record);
        let taken = format!("{url} already has a secret; `--new-secret` replaces it");
        self.commit(write, Error::Conflict(taken)).await.map(|()| secret)
    }

    /// Every service.
    pub async fn services(&self) -> Result<Vec<ServiceSummary>, Error> {
        self.app.store.services().await
    }

    /// The text of a manifest version, as an audit record or a grant names it.
    pub async fn manifest(&self, version: &str) -> Result<String, Error> {
        self.app.store.manifest_source(version).await
    }

    /// Lets only the user with this name, or `id:` and id, grant the service,
    /// and revokes others' grants. `None` lets anyone.
    pub async fn set_owner(&self, url: &PublicUrl, name: Option<&str>) -> Result<(), Error> {
        if let Some(name) = name.filter(|name| !name.starts_with(User::BY_ID))
            && self.app.store.user_named(name).await?.is_none()
        {
            tracing::warn!(
                "nobody can grant {url} until its owner, {}, is added as a user",
                excerpt(name)
            );
        }
        let record = Record { service: url.as_str().into(), ..self.record("service owner") };
        let write = Write::set_owner(url, name.map(owner), self.app.clock.seconds());
        self.app.store.commit(write.record(&record)).await?;
        self.app.catch_up().await
    }

    /// Makes `manifest` the one that new consents for the service at `url` are given under.
    pub async fn publish(&self, url: &PublicUrl, manifest: &Manifest) -> Result<(), Error> {
        self.app.catch_up().await?;
        for other in self.app.registry.snapshot().services.iter().filter(|other| other.url != *url)
        {
            if let Some(name) = manifest.resource_claimed_by(&other.manifest) {
                let why = format!("the resource `{name}` belongs to {}; rename it", other.url);
                return Err(Error::Conflict(why));
            }
        }
        let record = Record {
            service: url.as_str().into(),
            manifest: manifest.version().into(),
            ..self.record("manifest publish")
        };
        self.app.store.commit(Write::publish(url, manifest).record(&record)).await?;
        self.app.catch_up().await
    }

    /// Removes a service, which ends its secret and its grants.
    pub async fn remove_service(&self, url: &PublicUrl) -> Result<(), Error> {
        let record = Record { service: url.as_str().into(), ..self.record("service remove") };
        let write = Write::remove_service(url, self.app.clock.seconds()).record(&record);
        self.commit(write, Error::Unknown(format!("there is no service at {url}"))).await
    }
}

/// An id keeps its letter case.
fn owner(name: &str) -> String {
    if name.starts_with(User::BY_ID) { name.trim().to_owned() } else { User::login(name) }
}
