//! The demo's folder, and the user and agent in its database.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use crate::cli::config::DEFAULT_FILE;
use crate::cli::init;
use crate::protocol::{LOOPBACK_REDIRECT, PublicUrl, random_bytes};
use crate::server::{AgentProfile, Database, MasterKey, Server, ServiceSummary, Settings};

pub(super) const USER: &str = "demo";
const LOGIN_FILE: &str = "demo.json";
const DATABASE_FILE: &str = "hallpass.db";

pub(super) struct Demo {
    pub server: Server,
    pub issuer: PublicUrl,
    pub service: PublicUrl,
    pub shop: PublicUrl,
    pub config: PathBuf,
    pub login: Login,
    _temporary: Option<TempDir>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Login {
    pub password: String,
    pub client_id: String,
}

impl Demo {
    /// The environment is not read, so that the demo can never touch a real server's database.
    pub async fn open(dir: Option<PathBuf>, issuer: &PublicUrl) -> anyhow::Result<Self> {
        let (dir, temporary) = match dir {
            Some(dir) => (dir, None),
            None => {
                TempDir::with_prefix("hallpass-demo-").map(|dir| (dir.path().into(), Some(dir)))?
            }
        };
        let (config, kept) = (dir.join(DEFAULT_FILE), dir.join(LOGIN_FILE));
        let in_use = !kept.exists() && (config.exists() || dir.join(DATABASE_FILE).exists());
        ensure!(
            !in_use,
            "{} holds a server that is not the demo's; choose another --dir",
            dir.display()
        );

        let (database, keys) =
            (Database::Sqlite(dir.join(DATABASE_FILE)), MasterKey::Folder(dir.join("keys")));
        let server = Server::open(Settings::new(issuer.clone(), database, keys)).await?;
        let login = if kept.exists() {
            serde_json::from_slice(&fs::read(&kept)?)
                .with_context(|| format!("cannot read {}", kept.display()))?
        } else {
            register(&server, &dir).await?
        };
        fs::write(&config, init::configuration(issuer))?;

        // An earlier run may have had another port.
        let (service, shop): (PublicUrl, PublicUrl) =
            (issuer.join("/calendar").parse()?, issuer.join("/shop").parse()?);
        for ServiceSummary { url, .. } in server.admin().services().await? {
            if [&service, &shop].iter().any(|own| url != **own && url.path() == own.path())
                && url.origin().starts_with("http://127.0.0.1:")
            {
                server.admin().remove_service(&url).await?;
            }
        }
        Ok(Self {
            server,
            issuer: issuer.clone(),
            service,
            shop,
            config,
            login,
            _temporary: temporary,
        })
    }
}

async fn register(server: &Server, dir: &Path) -> anyhow::Result<Login> {
    let password = format!("{:016x}", u64::from_be_bytes(random_bytes()));
    server.admin().add_user(USER, &password, None).await?;
    let profile = AgentProfile {
        name: "Meeting Planner".into(),
        operator: Some("The Hallpass demo".into()),
        redirect_uris: vec!["http://127.0.0.1/demo/callback".into(), LOOPBACK_REDIRECT.into()],
        ..AgentProfile::default()
    };
    let login =
        Login { password, client_id: server.admin().add_agent(profile, false).await?.client_id };
    // Such a file is made readable by its owner alone.
    let file = NamedTempFile::new_in(dir)?;
    serde_json::to_writer(&file, &login)?;
    file.persist(dir.join(LOGIN_FILE))?;
    Ok(login)
}
