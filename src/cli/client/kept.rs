//! What the commands remember of a login, beside its tokens.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::args::Place;
use crate::agent::{
    Agent, Ask, Discovery, Error, FileStore, KeyringStore, PrivateKey, Secret, Session, TokenStore,
};
use crate::protocol::{PublicUrl, excerpt};

pub(super) type Store = Arc<dyn TokenStore>;

#[derive(Serialize, Deserialize)]
pub(super) struct Kept {
    /// As it was at the login, so that a call costs no discovery and goes to no other server.
    pub discovery: Discovery,
    pub client_id: String,
    pub secret: Option<Secret>,
    /// The file of the agent's private key, which is not copied.
    pub key: Option<PathBuf>,
    pub dpop: bool,
    pub device: bool,
    /// What an agent that acts as itself asks for.
    pub as_itself: Option<Ask>,
}

impl Place {
    pub(super) fn store(&self) -> anyhow::Result<Store> {
        if let Some(folder) = &self.tokens {
            return Ok(Arc::new(FileStore::new(folder)));
        }
        let state =
            std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        let folder = state
            .context("there is no home folder; name one for tokens with --tokens")?
            .join("hallpass");
        Ok(match KeyringStore::open("hallpass", &folder) {
            Ok(keyring) => Arc::new(keyring),
            Err(_) => Arc::new(FileStore::new(folder)),
        })
    }
}

impl Kept {
    /// The login for the nearest service at or above the URL.
    pub fn find(place: &Place) -> anyhow::Result<(Store, Self)> {
        let store = place.store()?;
        for service in Discovery::candidates(&place.url)? {
            if let Some(kept) = Self::load(&store, &service)? {
                return Ok((store, kept));
            }
        }
        Err(Error::NotSignedIn(excerpt(place.url.split('?').next().unwrap_or_default())).into())
    }

    pub fn load(store: &Store, service: &PublicUrl) -> anyhow::Result<Option<Self>> {
        Ok(store.load(&service.join(""))?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    pub fn save(&self, store: &Store) -> anyhow::Result<()> {
        Ok(store.save(&self.discovery.service.join(""), Some(&serde_json::to_string(self)?))?)
    }

    pub fn agent(&self, store: Store) -> anyhow::Result<Agent> {
        let mut agent = Agent::new(self.discovery.clone(), &self.client_id)?.with_store(store);
        if let Some(secret) = &self.secret {
            agent = agent.with_secret(self.discovery.issuer.as_str(), secret.expose())?;
        }
        if let Some(file) = &self.key {
            agent = agent.with_key(read_key(file)?);
        }
        Ok(if self.dpop { agent.with_dpop() } else { agent })
    }

    pub async fn session(&self, store: Store) -> anyhow::Result<Session> {
        let agent = self.agent(store)?;
        Ok(match &self.as_itself {
            Some(ask) => agent.act_as_itself(ask).await?,
            None => agent.restore().await?,
        })
    }

    /// Gives the access up, and forgets it. With `force`, it forgets whatever the server says.
    pub async fn end(&self, store: &Store, force: bool) -> anyhow::Result<()> {
        let ended = async {
            let revoked =
                async { anyhow::Ok(self.session(store.clone()).await?.revoke().await?) }.await;
            if force {
                // With no credential, which may be what is missing.
                let agent =
                    Agent::new(self.discovery.clone(), &self.client_id)?.with_store(store.clone());
                agent.forget(self.as_itself.as_ref()).await?;
            }
            revoked
        };
        match ended.await {
            Err(error) if matches!(error.downcast_ref(), Some(Error::NotSignedIn(_))) => {}
            Err(error) if force => tracing::warn!("the grant may still be open: {error:#}"),
            ended => ended?,
        }
        Ok(store.save(&self.discovery.service.join(""), None)?)
    }
}

pub(super) fn read_key(file: &Path) -> anyhow::Result<PrivateKey> {
    let text = std::fs::read_to_string(file).with_context(|| file.display().to_string())?;
    Ok(PrivateKey::from_pem(&text)?)
}
