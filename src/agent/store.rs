//! Where tokens are kept between runs.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Error, Tokens};
use crate::protocol::jose::sha256;

/// Named secrets that several processes can share. Its methods may block.
pub trait TokenStore: Send + Sync + 'static {
    /// What was saved under `name`, if anything.
    fn load(&self, name: &str) -> io::Result<Option<String>>;
    /// Saves `secret` whole or not at all. `None` removes what was there.
    fn save(&self, name: &str, secret: Option<&str>) -> io::Result<()>;
    /// Waits until nobody in any process holds the lock of `name`, and holds it until the value is dropped.
    fn lock(&self, name: &str) -> io::Result<Box<dyn Send>>;
}

/// Files that only their owner can read.
#[derive(Clone, Debug)]
pub struct FileStore(PathBuf);

impl FileStore {
    /// A store in `folder`, which is created when it is first written to.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    fn path(&self, name: &str, extension: &str) -> PathBuf {
        self.0.join(format!("t{}.{extension}", sha256(name.as_bytes())))
    }

    fn create(&self, name: &str, extension: &str) -> io::Result<fs::File> {
        let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
        }
        folder.recursive(true).create(&self.0)?;
        file.write(true).create(true).open(self.path(name, extension))
    }

    fn replace(&self, name: &str, secret: &str) -> io::Result<()> {
        let draft = crate::protocol::random_id("");
        let mut file = self.create(name, &draft)?;
        let written = file.write_all(secret.as_bytes()).and_then(|()| file.sync_all());
        let moved =
            written.and_then(|()| fs::rename(self.path(name, &draft), self.path(name, "json")));
        moved.inspect_err(|_| drop(fs::remove_file(self.path(name, &draft))))?;
        // A refresh token that came back after a power cut would end the grant.
        if cfg!(unix) { fs::File::open(&self.0)?.sync_all() } else { Ok(()) }
    }

    fn explain(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.0.display()))
    }
}

impl TokenStore for FileStore {
    fn load(&self, name: &str) -> io::Result<Option<String>> {
        match fs::read_to_string(self.path(name, "json")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| self.explain(error)),
        }
    }

    fn save(&self, name: &str, secret: Option<&str>) -> io::Result<()> {
        match secret.map_or_else(
            || fs::remove_file(self.path(name, "json")),
            |secret| self.replace(name, secret),
        ) {
            Err(error) if secret.is_none() && error.kind() == io::ErrorKind::NotFound => Ok(()),
            saved => saved.map_err(|error| self.explain(error)),
        }
    }

    fn lock(&self, name: &str) -> io::Result<Box<dyn Send>> {
        let locked = self.create(name, "lock").and_then(|file| file.lock().map(|()| file));
        Ok(Box::new(locked.map_err(|error| self.explain(error))?))
    }
}

impl<S: TokenStore + ?Sized> TokenStore for Arc<S> {
    fn load(&self, name: &str) -> io::Result<Option<String>> {
        S::load(self, name)
    }

    fn save(&self, name: &str, secret: Option<&str>) -> io::Result<()> {
        S::save(self, name, secret)
    }

    fn lock(&self, name: &str) -> io::Result<Box<dyn Send>> {
        S::lock(self, name)
    }
}

/// One session's place in a store.
#[derive(Clone)]
pub(super) struct Entry {
    store: Arc<dyn TokenStore>,
    name: String,
}

impl Entry {
    pub fn new(store: Arc<dyn TokenStore>, name: String) -> Self {
        Self { store, name }
    }

    pub fn beside(&self, purpose: &str) -> Self {
        Self::new(self.store.clone(), format!("{} {purpose}", self.name))
    }

    pub async fn lock(&self) -> Result<Box<dyn Send>, Error> {
        self.run(|store, name| store.lock(name)).await
    }

    /// What cannot be read counts as nothing, so that signing in again mends it.
    pub async fn load(&self) -> Result<Option<Tokens>, Error> {
        let text = self.run(|store, name| store.load(name)).await?;
        let unreadable = |_: &_| tracing::warn!("the stored tokens are damaged, and are ignored");
        Ok(text.and_then(|text| serde_json::from_str(&text).inspect_err(unreadable).ok()))
    }

    pub async fn save(&self, tokens: &Tokens) -> Result<(), Error> {
        let text = serde_json::json!(tokens).to_string();
        self.run(move |store, name| store.save(name, Some(&text))).await
    }

    pub async fn remove(&self) -> Result<(), Error> {
        self.run(|store, name| store.save(name, None)).await
    }

    /// Saves `new` once no renewal is in progress, and gives what was there.
    pub async fn swap(&self, new: &Tokens) -> Result<Option<Tokens>, Error> {
        let (_lock, old) = (self.lock().await?, self.load().await?);
        self.save(new).await.map(|()| old)
    }

    async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&dyn TokenStore, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let Self { store, name } = self.clone();
        let done = tokio::task::spawn_blocking(move || job(&*store, &name)).await;
        done.map_err(io::Error::other).flatten().map_err(|error| Error::Store(error.to_string()))
    }
}
