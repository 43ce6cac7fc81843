//! Keeping a session's tokens fresh: one renewal, however many tasks and processes need it.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;

use super::store::Entry;
use super::{Agent, Error, Secret, Tokens};

/// After an early renewal fails, the token that is left serves for this many seconds before the next.
const PAUSE: i64 = 5;

pub(super) struct Keeper {
    pub agent: Agent,
    held: Arc<Mutex<Held>>,
    entry: Option<Entry>,
}

struct Held {
    tokens: Tokens,
    /// Whether the store failed to take them, and so holds a refresh token that is used up.
    is_unsaved: bool,
    /// How the last renewal failed and when, for those who waited for it.
    failure: Option<(Error, Instant)>,
}

impl Keeper {
    pub fn new(agent: Agent, tokens: Tokens, entry: Option<Entry>) -> Arc<Self> {
        let held = Held { tokens, is_unsaved: false, failure: None };
        Arc::new(Self { agent, held: Arc::new(Mutex::new(held)), entry })
    }

    pub async fn tokens(&self) -> Tokens {
        self.held.lock().await.tokens.clone()
    }

    /// Tokens whose access token has over a third of its life left, and is not `stale`.
    pub async fn fresh(self: &Arc<Self>, stale: Option<&Secret>) -> Result<Tokens, Error> {
        let (asked, held) = (Instant::now(), self.held.clone().lock_owned().await);
        if !self.is_due(&held.tokens, stale) {
            return Ok(held.tokens.clone());
        }
        if let Some((error, _)) = held.failure.as_ref().filter(|(_, at)| *at > asked) {
            return Err(error.clone());
        }
        // A task of its own: a caller that gave up halfway would lose the new refresh token.
        let renewal = tokio::spawn(self.clone().settle(held, stale.cloned()));
        renewal.await.map_err(|_| Error::Unavailable("the runtime is shutting down".into()))?
    }

    /// Puts `new` in the place of the tokens, and gives those.
    pub async fn replace(&self, new: Tokens) -> Result<Tokens, Error> {
        let mut held = self.held.lock().await;
        let _lock = self.catch_up(&mut held).await?;
        let old = std::mem::replace(&mut held.tokens, new);
        // If the store fails, these stay in memory, and the next renewal saves them.
        self.save(&mut held).await.inspect_err(|error| tracing::warn!("{error}")).ok();
        Ok(old)
    }

    /// The tokens as any process last left them.
    pub async fn latest(&self) -> Result<Tokens, Error> {
        let mut held = self.held.lock().await;
        self.catch_up(&mut held).await.map(|_| held.tokens.clone())
    }

    /// Waits until no other process is asking the user.
    pub async fn lock_asking(&self) -> Result<Option<Box<dyn Send>>, Error> {
        let Some(entry) = &self.entry else { return Ok(None) };
        entry.beside("asking").lock().await.map(Some)
    }

    /// Notes scopes that the user has said no to.
    pub async fn decline(&self, scopes: impl IntoIterator<Item = String>) -> Result<(), Error> {
        let mut held = self.held.lock().await;
        let _lock = self.catch_up(&mut held).await?;
        held.tokens.origin.declined.extend(scopes);
        self.save(&mut held).await
    }

    /// Revokes the tokens, and only then forgets them.
    pub async fn end(&self) -> Result<(), Error> {
        let mut held = self.held.lock().await;
        let _lock = self.catch_up(&mut held).await?;
        match self.agent.revoke(&held.tokens).await {
            Ok(()) | Err(Error::Revoked(_) | Error::Expired(_)) => {}
            Err(error) => return Err(error),
        }
        (held.tokens.renew_at, held.tokens.expires_at) = (0, 0);
        let Some(entry) = &self.entry else { return Ok(()) };
        entry.remove().await
    }

    fn is_due(&self, tokens: &Tokens, stale: Option<&Secret>) -> bool {
        let can_renew = tokens.refresh_token.is_some() || tokens.origin.is_itself;
        let due_at = if can_renew { tokens.renew_at } else { tokens.expires_at };
        stale == Some(&tokens.access_token) || self.agent.clock.seconds() >= due_at
    }

    async fn settle(
        self: Arc<Self>,
        mut held: OwnedMutexGuard<Held>,
        stale: Option<Secret>,
    ) -> Result<Tokens, Error> {
        let result = self.renew(&mut held, stale.as_ref()).await;
        held.failure = result.clone().err().map(|error| (error, Instant::now()));
        result.map(|()| held.tokens.clone())
    }

    async fn renew(&self, held: &mut Held, stale: Option<&Secret>) -> Result<(), Error> {
        let asked = self.agent.clock.now();
        let _lock = self.catch_up(held).await?;
        if !self.is_due(&held.tokens, stale) {
            return Ok(());
        }
        if held.tokens.unreachable_at.is_some_and(|at| at > asked) {
            return Err(Error::Unavailable(format!(
                "another process has just failed to reach {}",
                held.tokens.issuer
            )));
        }
        let (renewed, now) = (self.agent.renewed(&held.tokens).await, self.agent.clock.seconds());
        let tokens = &mut held.tokens;
        match renewed {
            Ok(new) => *tokens = new,
            Err(Error::Unavailable(_) | Error::RateLimited { .. })
                if now < tokens.expires_at && stale != Some(&tokens.access_token) =>
            {
                tokens.renew_at = tokens.expires_at.min(now + PAUSE);
            }
            Err(error @ Error::Unavailable(_)) => {
                tokens.unreachable_at = Some(self.agent.clock.now());
                return self.save(held).await.and(Err(error));
            }
            // They stay, so that each later call is told how the grant ended.
            Err(error @ (Error::Expired(_) | Error::Revoked(_))) => {
                (tokens.renew_at, tokens.expires_at) = (0, 0);
                return self.save(held).await.and(Err(error));
            }
            Err(error) => return Err(error),
        }
        self.save(held).await
    }

    /// Takes what another process has stored, and keeps all others out until the lock is dropped.
    async fn catch_up(&self, held: &mut Held) -> Result<Option<Box<dyn Send>>, Error> {
        let Some(entry) = &self.entry else { return Ok(None) };
        let lock = entry.lock().await?;
        if !held.is_unsaved {
            let gone = || Error::NotSignedIn(self.agent.found.service.to_string());
            held.tokens = entry.load().await?.ok_or_else(gone)?;
        }
        Ok(Some(lock))
    }

    async fn save(&self, held: &mut Held) -> Result<(), Error> {
        let Some(entry) = &self.entry else { return Ok(()) };
        let saved = entry.save(&held.tokens).await;
        held.is_unsaved = saved.is_err();
        saved
    }
}
