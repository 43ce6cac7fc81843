//! Keeping tokens in the system keyring.

use std::io;
use std::path::PathBuf;

use keyring::Entry;

use super::{Error, FileStore, TokenStore};

/// The Secret Service on Linux, the Keychain on macOS, and the Credential Manager on Windows.
#[derive(Clone, Debug)]
pub struct KeyringStore {
    program: String,
    locks: FileStore,
}

impl KeyringStore {
    /// The entries of `program`, if this system has a keyring. A keyring has no locks, so those
    /// are empty files in `locks`.
    pub fn open(program: impl Into<String>, locks: impl Into<PathBuf>) -> Result<Self, Error> {
        Entry::store_status().as_ref().map_err(|error| Error::Store(error.to_string()))?;
        Ok(Self { program: program.into(), locks: FileStore::new(locks) })
    }
}

impl TokenStore for KeyringStore {
    fn load(&self, name: &str) -> io::Result<Option<String>> {
        match Entry::new(&self.program, name).and_then(|entry| entry.get_password()) {
            Err(keyring::Error::NoEntry) => Ok(None),
            read => read.map(Some).map_err(io::Error::other),
        }
    }

    fn save(&self, name: &str, secret: Option<&str>) -> io::Result<()> {
        let entry = Entry::new(&self.program, name).map_err(io::Error::other)?;
        match secret.map_or_else(|| entry.delete_credential(), |secret| entry.set_password(secret))
        {
            Err(keyring::Error::NoEntry) if secret.is_none() => Ok(()),
            saved => saved.map_err(io::Error::other),
        }
    }

    fn lock(&self, name: &str) -> io::Result<Box<dyn Send>> {
        self.locks.lock(name)
    }
}
