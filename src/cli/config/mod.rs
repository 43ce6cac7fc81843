//! The configuration: what is written, with its defaults filled in and its paths resolved.

mod file;
mod pages;
mod service;

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::bail;

use crate::manifest::Mistakes;
use crate::protocol::PublicUrl;
use crate::server::{Database, Mail, MasterKey, Server, Settings, Webhook};
use file::Written;
pub(super) use service::Service;

pub(super) const DEFAULT_FILE: &str = "hallpass.toml";
pub(super) const DEFAULT_PORT: u16 = 8700;
const MAX_SECRET_BYTES: usize = 1 << 20;

pub(super) struct Config {
    pub settings: Settings,
    listen: Option<SocketAddr>,
    pub services: Vec<Service>,
}

impl Config {
    /// Reads `file` or, if none is named and it exists, `hallpass.toml`; then the environment.
    pub fn load(file: Option<&Path>) -> Result<Self, Mistakes> {
        let file = file.or_else(|| Some(Path::new(DEFAULT_FILE)).filter(|file| file.exists()));
        let folder = file.and_then(Path::parent).unwrap_or(Path::new(""));
        Self::resolve(Written::read(file)?, folder)
            .map_err(|found| Mistakes { file: found.file.or(file.map(Path::to_owned)), ..found })
    }

    /// Where to listen for `url`: by default its own address, if that is on this machine.
    pub fn listen(&self, url: &PublicUrl) -> anyhow::Result<SocketAddr> {
        if let Some(address) = self.listen {
            return Ok(address);
        }
        let address = loopback_address(url).unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into());
        for Service { url, .. } in self.services.iter().filter(|service| service.has_upstream()) {
            if loopback_address(url).is_some_and(|own| own != address) {
                bail!(
                    "`services`: nothing would listen at {url}; give it a path under http://{address}, or set `listen`"
                );
            }
        }
        Ok(address)
    }

    /// Opens the server, creating its database if need be.
    pub async fn open(self) -> anyhow::Result<Server> {
        Ok(Server::open(self.settings).await?)
    }

    /// Opens the server for a command that would only mislead on a new, empty database.
    pub async fn open_existing(self) -> anyhow::Result<Server> {
        if let Database::Sqlite(path) = &self.settings.database
            && !path.exists()
        {
            bail!("there is no database at {}; `hallpass serve` creates it", path.display());
        }
        self.open().await
    }

    fn resolve(written: Written, folder: &Path) -> Result<Self, Mistakes> {
        let remedy = "run `hallpass init`, name a file with --config, or set HALLPASS_ISSUER";
        let issuer =
            written.issuer.ok_or_else(|| Mistakes::whole("the key `issuer` is missing", remedy))?;
        let in_folder = |path: Option<PathBuf>| path.map(|path| folder.join(path));
        let url = secret("database", written.database, in_folder(written.database_file))?;
        let database = database(url.as_deref().unwrap_or("sqlite://hallpass.db"), folder)?;
        let master_key =
            match secret("master_key", written.master_key, in_folder(written.master_key_file))? {
                Some(key) => MasterKey::Given(key.into()),
                None => {
                    MasterKey::Folder(folder.join(written.keys.unwrap_or_else(|| "keys".into())))
                }
            };
        let listen = written.listen.map(|listen| listen.0);

        let mut settings = Settings::new(issuer, database, master_key);
        settings.token_lifetime =
            written.tokens.lifetime.map_or(settings.token_lifetime, |time| time.0);
        settings.algorithm = written.tokens.algorithm.unwrap_or(settings.algorithm);
        settings.rate_limiting = written.limits.rate_limiting.unwrap_or(settings.rate_limiting);
        settings.registration = written.agents.registration.unwrap_or(settings.registration);
        settings.allowed_agents = written.agents.allow;
        settings.outbound.allow_private = written.outbound.allow_private;
        if let Some(file) = in_folder(written.outbound.ca_file) {
            let found = reqwest::Certificate::from_pem_bundle(
                Mistakes::read(&file, MAX_SECRET_BYTES)?.as_bytes(),
            );
            let wrong = || {
                Mistakes::whole("`outbound.ca_file` holds no certificate", "save it as PEM")
                    .in_file(&file)
            };
            settings.outbound.authorities =
                found.ok().filter(|found| !found.is_empty()).ok_or_else(wrong)?;
        }
        let notices = written.notices;
        let key = secret(
            "notices.webhook_secret",
            notices.webhook_secret,
            in_folder(notices.webhook_secret_file),
        )?;
        settings.webhook = notices
            .webhook
            .map(|url| Webhook { url: url.trim().into(), secret: key.unwrap_or_default().into() });
        let smtp = secret("notices.smtp", notices.smtp, in_folder(notices.smtp_file))?;
        settings.mail =
            smtp.map(|url| Mail { url: url.into(), from: notices.from.unwrap_or_default() });
        written.login.resolve(&mut settings, folder)?;
        settings.brand = written.brand.resolve(folder)?;
        let token =
            secret("admin.token", written.admin.token, in_folder(written.admin.token_file))?;
        settings.admin_token = token.map(Into::into);
        settings.check().map_err(|error| Mistakes::whole(error.to_string(), "change it"))?;

        let (mut services, mut urls) = (written.services, HashSet::new());
        for service in &mut services {
            service.resolve(folder)?;
            let url = &service.url;
            if !urls.insert(url.clone()) {
                return Err(Mistakes::whole(format!("`services` lists {url} twice"), "remove one"));
            }
        }
        Ok(Self { settings, listen, services })
    }
}

/// A setting that may be given itself, or as the file that holds it.
fn secret(
    key: &str,
    given: Option<String>,
    file: Option<PathBuf>,
) -> Result<Option<String>, Mistakes> {
    match (given, file) {
        (Some(_), Some(_)) => {
            Err(Mistakes::whole(format!("both `{key}` and `{key}_file` are set"), "remove one"))
        }
        (None, Some(file)) => Mistakes::read(&file, MAX_SECRET_BYTES).map(Some),
        (given, None) => Ok(given),
    }
}

fn database(url: &str, folder: &Path) -> Result<Database, Mistakes> {
    let url = url.trim();
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    let path = rest.strip_prefix("//").unwrap_or(rest);
    match scheme.to_ascii_lowercase().as_str() {
        "postgres" | "postgresql" => Ok(Database::Postgres(url.into())),
        "sqlite" if !matches!(path, "" | ":memory:") && !path.contains('?') => {
            Ok(Database::Sqlite(folder.join(path)))
        }
        // The URL may hold a password, so it is not quoted.
        _ => Err(Mistakes::whole(
            "`database` is not a SQLite file or a PostgreSQL URL",
            r#"write "sqlite://hallpass.db" or "postgres://USER@HOST/NAME""#,
        )),
    }
}

fn loopback_address(url: &PublicUrl) -> Option<SocketAddr> {
    url.origin().strip_prefix("http://")?.replace("localhost", "127.0.0.1").parse().ok()
}
