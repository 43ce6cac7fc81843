//! Getting a session, and asking the user no more often than is needed.

use std::sync::Arc;

use super::renewal::Keeper;
use super::store::Entry;
use super::tokens::Origin;
use super::{Agent, Ask, DeviceCode, Error, Session, Tokens};
use crate::protocol::jose::sha256;

/// How to reach the user.
#[derive(Clone)]
pub struct Prompt(Way);

#[derive(Clone)]
enum Way {
    Browser(Arc<dyn Fn(&str) + Send + Sync>),
    Device(Arc<dyn Fn(&DeviceCode) + Send + Sync>),
}

impl Prompt {
    /// `open` gets a URL for a browser on this machine.
    pub fn browser(open: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Way::Browser(Arc::new(open)))
    }

    /// `show` gets a code, and where to type it on any device.
    pub fn device(show: impl Fn(&DeviceCode) + Send + Sync + 'static) -> Self {
        Self(Way::Device(Arc::new(show)))
    }

    pub(super) async fn ask(&self, agent: &Agent, ask: &Ask) -> Result<Tokens, Error> {
        match &self.0 {
            Way::Browser(open) => agent.by_browser(ask, &**open).await,
            Way::Device(show) => agent.by_device(ask, &**show).await,
        }
    }
}

impl Agent {
    /// Goes on with the store's tokens if they still work, and came from a request that covers
    /// `ask`. Otherwise gives `open` a URL for the user's browser, and waits up to ten minutes.
    ///
    /// `open` is called again after a denial that names narrower scopes, and when a call needs
    /// another scope. The agent must be registered with
    /// [`LOOPBACK_REDIRECT`](crate::protocol::LOOPBACK_REDIRECT), as a public one is by default.
    pub async fn sign_in(
        &self,
        ask: &Ask,
        open: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Session, Error> {
        self.restore_or_ask(ask, Prompt::browser(open)).await
    }

    /// The same where there is no browser: `show` gets a code for the user to type elsewhere.
    pub async fn sign_in_by_device(
        &self,
        ask: &Ask,
        show: impl Fn(&DeviceCode) + Send + Sync + 'static,
    ) -> Result<Session, Error> {
        self.restore_or_ask(ask, Prompt::device(show)).await
    }

    /// Asks the user, whatever the store holds. The new grant takes the place of the old one.
    pub async fn sign_in_anew(&self, ask: &Ask, prompt: &Prompt) -> Result<Session, Error> {
        let tokens = match prompt.ask(self, ask).await {
            Err(Error::Denied { narrower, .. }) if !ask.is_exact && !narrower.is_empty() => {
                prompt.ask(self, &ask.again(narrower.into_iter().collect(), &[])).await?
            }
            result => result?,
        };
        self.begin(Tokens { origin: Origin { asked: ask.clone(), ..Origin::default() }, ..tokens })
            .await
    }

    /// Goes on with the user's tokens in the store, and never asks.
    pub async fn restore(&self) -> Result<Session, Error> {
        self.restore_from(self.entry(None)).await
    }

    /// Goes on with what [`Session::tokens`] or [`Session::delegate`] gave, apart from any store.
    pub fn resume(&self, tokens: Tokens) -> Result<Session, Error> {
        self.session(tokens, None)
    }

    /// Gets a token for scopes that need no user. The agent must have a secret or a key.
    pub async fn act_as_itself(&self, ask: &Ask) -> Result<Session, Error> {
        let entry = self.entry(Some(ask));
        match self.restore_from(entry.clone()).await {
            Err(Error::NotSignedIn(_)) => {}
            restored => return restored,
        }
        let tokens = self.own_tokens(ask).await?;
        if let Some(entry) = &entry {
            entry.swap(&tokens).await?;
        }
        self.session(tokens, entry)
    }

    /// Takes the user's tokens, or those that it got `as_itself`, out of the store, and revokes nothing.
    pub async fn forget(&self, as_itself: Option<&Ask>) -> Result<(), Error> {
        let Some(entry) = self.entry(as_itself) else { return Ok(()) };
        let _lock = entry.lock().await?;
        entry.remove().await
    }

    /// Keeps the tokens of a grant that a user has just given.
    pub(super) async fn begin(&self, mut tokens: Tokens) -> Result<Session, Error> {
        let asked = tokens.origin.asked.scopes.iter();
        tokens.origin.declined =
            asked.filter(|scope| !tokens.scopes.contains(scope)).cloned().collect();
        let entry = self.entry(None);
        if let Some(entry) = &entry {
            self.give_up(entry.swap(&tokens).await?).await;
        }
        self.session(tokens, entry)
    }

    /// Ends a grant whose tokens were replaced, so that it does not stay open unused.
    pub(super) async fn give_up(&self, old: Option<Tokens>) {
        // Hallpass makes a grant for each consent. At another server the new tokens may end too.
        let is_hallpass = !self.found.resource.capabilities_uri.is_empty();
        if let Some(old) = old.filter(|old| is_hallpass && old.issuer == self.found.issuer)
            && let Err(error) = self.revoke(&old).await
        {
            tracing::warn!("cannot give up the earlier grant: {error}");
        }
    }

    async fn restore_or_ask(&self, ask: &Ask, prompt: Prompt) -> Result<Session, Error> {
        let restored = async {
            let session = self.restore().await?;
            Ok(session.fresh_tokens().await?.origin.asked.covers(ask).then_some(session))
        };
        let session = match restored.await {
            Ok(Some(session)) => session,
            Ok(None) | Err(Error::NotSignedIn(_) | Error::Expired(_) | Error::Revoked(_)) => {
                self.sign_in_anew(ask, &prompt).await?
            }
            Err(error) => return Err(error),
        };
        Ok(session.stepping_up(prompt))
    }

    async fn restore_from(&self, entry: Option<Entry>) -> Result<Session, Error> {
        let none = || Error::NotSignedIn(self.found.service.to_string());
        let tokens = entry.as_ref().ok_or_else(none)?.load().await?.ok_or_else(none)?;
        self.session(tokens, entry)
    }

    fn session(&self, tokens: Tokens, entry: Option<Entry>) -> Result<Session, Error> {
        self.check_issuer(&tokens.issuer)?;
        if tokens.service != self.found.service {
            return Err(Error::Untrusted(format!("the tokens are for {}", tokens.service)));
        }
        Ok(Session::new(Keeper::new(self.clone(), tokens, entry)))
    }

    /// A service that comes to name another issuer finds none of the old one's tokens.
    fn entry(&self, as_itself: Option<&Ask>) -> Option<Entry> {
        let own = |ask: &Ask| {
            sha256(serde_json::json!(ask.params(&self.found.service)).to_string().as_bytes())
        };
        let whose = as_itself.map_or("user".into(), own);
        let name =
            format!("{} {} {} {whose}", self.found.service, self.found.issuer, self.client_id);
        self.store.clone().map(|store| Entry::new(store, name))
    }
}
