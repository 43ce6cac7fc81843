//! The configuration as it is written, in a file and in the environment.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::{Table, Value};

use super::Service;
use super::pages::{Brand, Login};
use crate::manifest::{Mistake, Mistakes};
use crate::protocol::jose::Algorithm;
use crate::protocol::{MAX_TOKEN_LIFETIME, PublicUrl};

const MAX_BYTES: usize = 1 << 20;

/// Each key, and whether its variable holds text rather than a TOML value.
const KEYS: [(&str, bool); 32] = [
    ("issuer", true),
    ("listen", true),
    ("database", true),
    ("database_file", true),
    ("keys", true),
    ("master_key", true),
    ("master_key_file", true),
    ("services", false),
    ("agents.registration", false),
    ("agents.allow", false),
    ("outbound.allow_private", false),
    ("outbound.ca_file", true),
    ("limits.rate_limiting", false),
    ("notices.webhook", true),
    ("notices.webhook_secret", true),
    ("notices.webhook_secret_file", true),
    ("notices.smtp", true),
    ("notices.smtp_file", true),
    ("notices.from", true),
    ("login.oidc", false),
    ("login.handoff.url", true),
    ("login.handoff.secret", true),
    ("login.handoff.secret_file", true),
    ("login.handoff.name", true),
    ("login.handoff.id_prefix", true),
    ("brand.name", true),
    ("brand.logo", true),
    ("brand.color", true),
    ("admin.token", true),
    ("admin.token_file", true),
    ("tokens.lifetime", true),
    ("tokens.algorithm", true),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Written {
    pub issuer: Option<PublicUrl>,
    pub listen: Option<Listen>,
    pub database: Option<String>,
    pub database_file: Option<PathBuf>,
    pub keys: Option<PathBuf>,
    pub master_key: Option<String>,
    pub master_key_file: Option<PathBuf>,
    pub services: Vec<Service>,
    pub agents: Agents,
    pub outbound: Outbound,
    pub limits: Limits,
    pub notices: Notices,
    pub login: Login,
    pub brand: Brand,
    pub admin: Admin,
    pub tokens: Tokens,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Admin {
    pub token: Option<String>,
    pub token_file: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Notices {
    pub webhook: Option<String>,
    pub webhook_secret: Option<String>,
    pub webhook_secret_file: Option<PathBuf>,
    pub smtp: Option<String>,
    pub smtp_file: Option<PathBuf>,
    pub from: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Limits {
    pub rate_limiting: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Tokens {
    pub lifetime: Option<Span>,
    pub algorithm: Option<Algorithm>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Agents {
    pub registration: Option<bool>,
    pub allow: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct Outbound {
    pub allow_private: bool,
    pub ca_file: Option<PathBuf>,
}

pub(super) struct Listen(pub SocketAddr);
#[derive(Clone, Copy)]
pub(super) struct Span(pub Duration);

impl Written {
    /// Reads `file`, if there is one, and lays the environment over it.
    pub fn read(file: Option<&Path>) -> Result<Self, Mistakes> {
        let mut all = match file {
            Some(file) => checked(&Mistakes::read(file, MAX_BYTES)?)
                .map_err(|m| Mistakes::from(m).in_file(file))?,
            None => Table::new(),
        };
        let names =
            KEYS.map(|(key, _)| format!("HALLPASS_{}", key.replace('.', "_").to_uppercase()));
        refuse_unknown_variables(&names)?;
        for ((key, is_text), name) in KEYS.into_iter().zip(names) {
            let Some(value) = std::env::var_os(&name).filter(|value| !value.is_empty()) else {
                continue;
            };
            let wrong =
                |problem: &str, remedy: &str| Mistakes::whole(format!("{name}: {problem}"), remedy);
            let value = value.to_str().ok_or_else(|| wrong("it is not UTF-8", "set it again"))?;
            let value = if is_text { Value::from(value).to_string() } else { value.to_owned() };
            merge(
                &mut all,
                checked(&format!("{key} = {value}")).map_err(|m| wrong(&m.problem, &m.remedy))?,
            );
        }
        all.try_into().map_err(|error| Mistake::from_toml("", &error).into())
    }
}

/// A misspelt variable would leave a default in force, such as a new, empty database.
fn refuse_unknown_variables(known: &[String]) -> Result<(), Mistakes> {
    // Kubernetes sets these for any of its services whose name starts with "hallpass".
    let is_foreign = |name: &str| name.contains("_PORT") || name.ends_with("_SERVICE_HOST");
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut ours = names.filter(|name| name.starts_with("HALLPASS_") && !is_foreign(name));
    match ours.find(|name| {
        !matches!(&**name, "HALLPASS_CONFIG" | "HALLPASS_TOKENS") && !known.contains(name)
    }) {
        Some(name) => Err(Mistakes::whole(
            format!("the variable {name} is not a setting"),
            format!("unset it, or use one of {}", known.join(", ")),
        )),
        None => Ok(()),
    }
}

/// Parses one source of settings, so that a mistake can be placed in it.
fn checked(source: &str) -> Result<Table, Mistake> {
    let syntax = |error| Mistake::from_toml(source, &error);
    let parsed = toml::Deserializer::parse(source).map_err(syntax)?;
    serde_path_to_error::deserialize::<_, Written>(parsed).map_err(|error| {
        let mistake = Mistake::from_toml(source, error.inner());
        Mistake { problem: format!("`{}`: {}", error.path(), mistake.problem), ..mistake }
    })?;
    source.parse().map_err(syntax)
}

fn merge(all: &mut Table, over: Table) {
    for (key, value) in over {
        // A secret and the file that holds it are one setting.
        all.remove(&key.strip_suffix("_file").map_or_else(|| format!("{key}_file"), str::to_owned));
        match (all.get_mut(&key), value) {
            (Some(Value::Table(table)), Value::Table(over)) => merge(table, over),
            (_, value) => drop(all.insert(key, value)),
        }
    }
}

impl<'de> Deserialize<'de> for Listen {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?.trim().replace("localhost:", "127.0.0.1:");
        let wrong = r#"not an address to listen on, expected an IP address and a port, such as "127.0.0.1:8700""#;
        text.parse().map(Self).map_err(|_| D::Error::custom(wrong))
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?.trim().to_lowercase();
        let span = text.parse::<SignedDuration>().ok();
        let span = span.filter(|time| (1..=MAX_TOKEN_LIFETIME).contains(&time.as_secs()));
        let wrong = r#"not a length of time, expected a time from "1s" to "24h", such as "5m""#;
        span.map(|time| Self(time.unsigned_abs())).ok_or_else(|| D::Error::custom(wrong))
    }
}
