//! Agents, services and manifests, kept in memory until the database says that they changed.

use std::sync::Arc;

use parking_lot::RwLock;
use quick_cache::sync::Cache;

use super::Error;
use super::secret::Hash;
use super::store::{Agent, ServiceSummary, Store};
use crate::Manifest;
use crate::protocol::PublicUrl;

pub(super) struct Registry {
    current: RwLock<Arc<Snapshot>>,
    manifests: Cache<String, Arc<Manifest>>,
}

/// The registry as of one change.
pub(super) struct Snapshot {
    revision: i64,
    /// The services that have published a manifest.
    pub services: Vec<Service>,
    agents: Cache<String, Arc<Agent>>,
    secrets: Cache<PublicUrl, Hash>,
}

#[derive(Clone)]
pub(super) struct Service {
    pub url: PublicUrl,
    pub manifest: Arc<Manifest>,
    /// The login of the only user who may grant it.
    pub owner: Option<String>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { current: RwLock::new(Snapshot::new(-1, Vec::new())), manifests: Cache::new(256) }
    }
}

impl Registry {
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.current.read().clone()
    }

    /// Reads the services again, unless `revision` is the one in memory.
    pub async fn reload(&self, store: &Store, revision: i64) -> Result<(), Error> {
        if self.snapshot().revision == revision {
            return Ok(());
        }
        let mut services = Vec::new();
        for ServiceSummary { url, manifest, owner } in store.services().await? {
            let Some(version) = manifest else { continue };
            services.push(Service { url, owner, manifest: self.manifest(store, &version).await? });
        }
        // A slower reload of an older revision is put right by the next.
        *self.current.write() = Snapshot::new(revision, services);
        Ok(())
    }

    /// What is stored of the agent with this id.
    pub async fn agent(&self, store: &Store, id: &str) -> Result<Option<Arc<Agent>>, Error> {
        let snapshot = self.snapshot();
        if let Some(agent) = snapshot.agents.get(id) {
            return Ok(Some(agent));
        }
        if id.contains('\0') {
            return Ok(None);
        }
        let agent = store.agent(id).await?.map(Arc::new);
        // An unused registration can be dropped at any time, and without a word.
        if let Some(agent) = agent.as_ref().filter(|agent| agent.expires_at.is_none()) {
            snapshot.agents.insert(id.to_owned(), agent.clone());
        }
        Ok(agent)
    }

    /// Whether `secret` is the one that is stored for `service`.
    pub async fn is_secret(
        &self,
        store: &Store,
        service: &PublicUrl,
        secret: &Hash,
    ) -> Result<bool, Error> {
        let snapshot = self.snapshot();
        if snapshot.secrets.get(service).as_ref() == Some(secret) {
            return Ok(true);
        }
        let is_right = store.service_secret(service).await?.as_ref() == Some(secret);
        if is_right {
            snapshot.secrets.insert(service.clone(), secret.clone());
        }
        Ok(is_right)
    }

    /// A version that was published at some time.
    pub async fn manifest(&self, store: &Store, version: &str) -> Result<Arc<Manifest>, Error> {
        let load = async {
            let manifest = store.manifest_source(version).await?.parse().map(Arc::new);
            manifest.map_err(|error| Error::Database(format!("manifest {version}: {error}")))
        };
        self.manifests.get_or_insert_async(version, load).await
    }
}

impl Snapshot {
    fn new(revision: i64, services: Vec<Service>) -> Arc<Self> {
        Arc::new(Self { revision, services, agents: Cache::new(10_000), secrets: Cache::new(1000) })
    }

    pub fn service(&self, url: &str) -> Option<&Service> {
        self.services.iter().find(|service| service.url.as_str() == url)
    }
}
