//! `[login]` and `[brand]`: how people get to the pages, and what those look like.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::secret;
use crate::manifest::Mistakes;
use crate::server::{self, Color, Logo, Settings};

const MAX_LOGO_BYTES: u64 = 1 << 20;
const IMAGES: [(&str, &str); 5] = [
    ("svg", "image/svg+xml"),
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("webp", "image/webp"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct Login {
    oidc: IndexMap<String, Oidc>,
    handoff: Option<Handoff>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of its own, such as [login.oidc.acme]")]
struct Oidc {
    name: Option<String>,
    issuer: String,
    client_id: String,
    client_secret: Option<String>,
    client_secret_file: Option<PathBuf>,
    id_claim: Option<String>,
    id_prefix: String,
    trust_email: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct Handoff {
    url: String,
    secret: Option<String>,
    secret_file: Option<PathBuf>,
    name: Option<String>,
    id_prefix: String,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Brand {
    name: Option<String>,
    logo: Option<PathBuf>,
    #[serde(alias = "colour")]
    color: Option<Color>,
}

impl Login {
    pub fn resolve(self, settings: &mut Settings, folder: &Path) -> Result<(), Mistakes> {
        let in_folder = |path: Option<PathBuf>| path.map(|path| folder.join(path));
        for (key, oidc) in self.oidc {
            let name = format!("login.oidc.{key}.client_secret");
            let given = secret(&name, oidc.client_secret, in_folder(oidc.client_secret_file))?;
            settings.oidc.push(server::Oidc {
                key,
                name: oidc.name,
                issuer: oidc.issuer.trim().into(),
                client_id: oidc.client_id.trim().into(),
                client_secret: given.map(Into::into),
                id_claim: oidc.id_claim.map(|claim| claim.trim().into()),
                id_prefix: oidc.id_prefix.trim().into(),
                trust_email: oidc.trust_email,
            });
        }
        if let Some(handoff) = self.handoff {
            let given =
                secret("login.handoff.secret", handoff.secret, in_folder(handoff.secret_file))?;
            settings.handoff = Some(server::Handoff {
                url: handoff.url.trim().into(),
                secret: given.unwrap_or_default().into(),
                name: handoff.name,
                id_prefix: handoff.id_prefix.trim().into(),
            });
        }
        Ok(())
    }
}

impl Brand {
    pub fn resolve(self, folder: &Path) -> Result<server::Brand, Mistakes> {
        let usual = server::Brand::default();
        Ok(server::Brand {
            name: self.name.map_or(usual.name, |name| name.trim().into()),
            logo: self.logo.map_or(Ok(usual.logo), |path| logo(&folder.join(path)))?,
            color: self.color,
        })
    }
}

fn logo(path: &Path) -> Result<Logo, Mistakes> {
    let wrong = |problem: &str| {
        Mistakes::whole(
            format!("`brand.logo` {problem}"),
            "name an SVG, PNG, JPEG or WebP file of at most 1 MiB",
        )
        .in_file(path)
    };
    let unreadable = |error| wrong(&format!("cannot be read: {error}"));
    let known = IMAGES
        .iter()
        .find(|(ending, _)| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)));
    let (_, media_type) =
        known.ok_or_else(|| wrong("is not a kind of image that browsers show"))?;
    if path.metadata().map_err(unreadable)?.len() > MAX_LOGO_BYTES {
        return Err(wrong("is too large"));
    }
    Ok(Logo { media_type, bytes: std::fs::read(path).map_err(unreadable)?.into() })
}
