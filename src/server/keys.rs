//! The master key, and the keys that it seals in the database.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};

use super::audit::{Chain, Role};
use super::secret::Hash;
use super::settings::MIN_MASTER_KEY;
use super::store::Connections;
use super::{Error, MasterKey, Secret, Settings};
use crate::protocol::jose::{Algorithm, Jwk, SigningKey, derive_key};
use crate::protocol::{ACCESS_TOKEN_TYPE, random_bytes, random_id};

const AUDIT: &str = "audit";
const MAC: &str = "mac";

pub(super) struct Keys {
    /// Signs access tokens.
    pub signing: SigningKey,
    /// Every key that has signed access tokens.
    pub published: Vec<Jwk>,
    pub chain: Arc<Chain>,
    mac: hmac::Key,
}

impl Keys {
    /// A value that only this server can derive from `data`, different for each `purpose`.
    pub fn derive(&self, purpose: &str, data: &[u8]) -> hmac::Tag {
        hmac::sign(&self.mac, &[purpose.as_bytes(), b"\0", data].concat())
    }

    /// This server's word for `parts`, until `end`.
    pub fn stamp(&self, purpose: &str, parts: &[&str], end: i64) -> Secret {
        let data = serde_json::json!([parts, end]).to_string();
        Secret::encode(&format!("{end}."), self.derive(purpose, data.as_bytes()).as_ref())
    }

    /// When `stamp` ends, if it is this server's word for `parts` and has not ended by `now`.
    pub fn check_stamp(&self, purpose: &str, parts: &[&str], stamp: &str, now: i64) -> Option<i64> {
        let end = stamp.split('.').next()?.parse().ok()?;
        (now < end && self.stamp(purpose, parts, end).hash() == Hash::of(stamp)).then_some(end)
    }
}

/// Unseals the server's keys, first making any that the database lacks.
pub(super) async fn load(db: &Connections, settings: &Settings) -> Result<Keys, Error> {
    let master = Master::load(&settings.master_key, db.has_keys().await?)?;
    let chain =
        Chain::new(&master.key(db, AUDIT, || SigningKey::generate(Algorithm::ES256)).await?)?;
    let mac = master.key(db, MAC, || Ok::<_, Error>(random_bytes::<32>().to_vec())).await?;

    let algorithm = settings.algorithm;
    let pkcs8 = master.key(db, algorithm.as_str(), || SigningKey::generate(algorithm)).await?;
    let signing = SigningKey::new(algorithm, &pkcs8, ACCESS_TOKEN_TYPE)?;
    let mut published = vec![signing.jwk().clone()];
    // Tokens from before a change of algorithm keep working.
    for other in [Algorithm::ES256, Algorithm::RS256].into_iter().filter(|a| *a != algorithm) {
        if let Some(sealed) = db.key(other.as_str()).await? {
            let pkcs8 = master.unseal(other.as_str(), &sealed)?;
            published.push(SigningKey::new(other, &pkcs8, ACCESS_TOKEN_TYPE)?.jwk().clone());
        }
    }
    let mac = hmac::Key::new(hmac::HMAC_SHA256, &mac);
    Ok(Keys { signing, published, chain: Arc::new(chain), mac })
}

struct Master(LessSafeKey);

impl Master {
    fn load(source: &MasterKey, database_has_keys: bool) -> Result<Self, Error> {
        let text = match source {
            MasterKey::Given(text) => text.clone(),
            MasterKey::Folder(folder) => read_or_create(folder, database_has_keys)?,
        };
        let text = text.expose_secret().trim();
        if text.len() < MIN_MASTER_KEY {
            return Err(Error::Key("the master key must be at least 32 random characters".into()));
        }
        let key = UnboundKey::new(&AES_256_GCM, &derive_key(text, "seal")?);
        Ok(Self(LessSafeKey::new(key.map_err(|_| wrong_key())?)))
    }

    /// The key for `purpose`. Of two processes that both make it, both get the first one's.
    async fn key<E: Into<Error>>(
        &self,
        db: &Connections,
        purpose: &str,
        generate: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, Error> {
        if let Some(sealed) = db.key(purpose).await? {
            return self.unseal(purpose, &sealed);
        }
        let key = generate().map_err(Into::into)?;
        let genesis = (purpose == AUDIT)
            .then(|| Chain::new(&key)?.checkpoint(Role::End, 0, ""))
            .transpose()?;
        self.unseal(purpose, &db.add_key(purpose, &self.seal(purpose, key)?, genesis).await?)
    }

    fn seal(&self, purpose: &str, mut key: Vec<u8>) -> Result<String, Error> {
        let nonce = random_bytes::<NONCE_LEN>();
        let unique = Nonce::assume_unique_for_key(nonce);
        let sealed = self.0.seal_in_place_append_tag(unique, Aad::from(purpose), &mut key);
        sealed.map_err(|_| wrong_key())?;
        Ok(BASE64_STANDARD.encode([&nonce, &key[..]].concat()))
    }

    fn unseal(&self, purpose: &str, sealed: &str) -> Result<Vec<u8>, Error> {
        let mut bytes = BASE64_STANDARD.decode(sealed).map_err(|_| wrong_key())?;
        let (nonce, sealed) = bytes.split_first_chunk_mut().ok_or_else(wrong_key)?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let key = self.0.open_in_place(nonce, Aad::from(purpose), sealed);
        Ok(key.map_err(|_| wrong_key())?.to_vec())
    }
}

fn wrong_key() -> Error {
    Error::Key("the master key does not open this database; use the one it was made with".into())
}

fn read_or_create(folder: &Path, database_has_keys: bool) -> Result<SecretString, Error> {
    let path = folder.join("master.key");
    let failed = |error| Error::File(path.clone(), error);
    if !path.try_exists().map_err(failed)? {
        if database_has_keys {
            let path = path.display();
            let why = format!("{path} is missing, and the database is sealed with it; restore it");
            return Err(Error::Key(why));
        }
        create(folder, &path).map_err(failed)?;
    }
    fs::read_to_string(&path).map(SecretString::from).map_err(failed)
}

/// The file appears whole or not at all, and never replaces another process's.
fn create(folder: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let draft = folder.join(random_id(".draft-"));
    let mut file = private_file().create_new(true).open(&draft)?;
    writeln!(file, "{}", Secret::generate("hpm_").expose())?;
    file.sync_all()?;
    let linked = fs::hard_link(&draft, path);
    fs::remove_file(&draft)?;
    match linked {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ if cfg!(unix) => fs::File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

/// Options for writing a file that only its owner can read.
pub(super) fn private_file() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}
