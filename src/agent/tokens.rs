//! What an agent holds, and getting it from the token endpoint.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{Fault, words};
use super::server::Params;
use super::{Agent, Ask, Error, PrivateKey};
use crate::protocol::{AuthorizationDetail, PublicUrl, dpop, excerpt, names};

/// Text that `Debug` leaves out.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Secret(String);

/// What an agent holds for one grant. Serialized, it is a secret; `Debug` leaves the secrets out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tokens {
    /// The server that issued them.
    pub issuer: PublicUrl,
    /// The service that they are for.
    pub service: PublicUrl,
    /// What goes with each call.
    pub access_token: Secret,
    /// When that expires, in Unix seconds.
    pub expires_at: i64,
    /// What gets the next access token. Each renewal replaces it.
    pub refresh_token: Option<Secret>,
    /// The key that they are bound to, with DPoP.
    pub key: Option<PrivateKey>,
    /// The scopes that were granted, which may be fewer than were asked for.
    pub scopes: Vec<String>,
    /// The scopes again, with the shared details.
    pub authorization_details: Vec<AuthorizationDetail>,
    /// When a third of the access token's life is left.
    pub(super) renew_at: i64,
    /// When a renewal last failed for an outage, for the processes that waited for it.
    pub(super) unreachable_at: Option<jiff::Timestamp>,
    pub(super) origin: Origin,
}

/// How tokens came about, which decides how to get the next ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Origin {
    pub asked: Ask,
    pub is_itself: bool,
    /// The scopes that the user has said no to, and is not asked for again.
    pub declined: BTreeSet<String>,
}

/// RFC 6749 §5.1
#[derive(Deserialize)]
pub(super) struct Answer {
    access_token: Secret,
    token_type: String,
    /// Some servers send it as text, or with a fraction.
    #[serde(default)]
    expires_in: Value,
    refresh_token: Option<Secret>,
    scope: Option<String>,
    #[serde(default)]
    authorization_details: Vec<Value>,
}

impl Secret {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(…)")
    }
}

impl Agent {
    /// The key for a new sign-in, if the agent uses DPoP.
    pub(super) fn new_key(&self) -> Result<Option<PrivateKey>, Error> {
        self.dpop.then(PrivateKey::generate).transpose()
    }

    pub(super) async fn ask_for_token(
        &self,
        params: &Params,
        key: Option<&PrivateKey>,
    ) -> Result<Result<Answer, Fault>, Error> {
        self.post(&self.endpoint(Some(&self.found.server.token_endpoint), "tokens")?, params, key)
            .await
    }

    pub(super) async fn own_tokens(&self, ask: &Ask) -> Result<Tokens, Error> {
        let (mut params, key) = (ask.params(&self.found.service), self.new_key()?);
        params.push(("grant_type", "client_credentials".into()));
        let mut tokens =
            self.tokens(self.ask_for_token(&params, key.as_ref()).await??, key, ask)?;
        tokens.origin.is_itself = true;
        Ok(tokens)
    }

    pub(super) async fn renewed(&self, old: &Tokens) -> Result<Tokens, Error> {
        let Some(token) = &old.refresh_token else {
            if old.origin.is_itself {
                return self.own_tokens(&old.origin.asked).await;
            }
            return Err(Error::Expired(
                "the token has ended, and came with no refresh token".into(),
            ));
        };
        let params = vec![
            ("grant_type", "refresh_token".into()),
            ("refresh_token", token.expose().into()),
            ("resource", self.found.service.to_string()),
        ];
        let ask = || self.ask_for_token(&params, old.key.as_ref());
        // If only the answer was lost, the old token works for just a short while longer.
        let answer = match ask().await {
            Err(Error::Unavailable(_)) => ask().await,
            answer => answer,
        };
        let new = self.tokens(answer??, old.key.clone(), &Ask::scopes(&old.scopes))?;
        Ok(Tokens {
            refresh_token: new.refresh_token.or_else(|| Some(token.clone())),
            origin: old.origin.clone(),
            ..new
        })
    }

    /// RFC 8693 §2.1. A bound token's part is bound to a key of its own, so that the parent's stays.
    pub(super) async fn handed_on(
        &self,
        parent: &Tokens,
        ask: &Ask,
        name: &str,
    ) -> Result<Tokens, Error> {
        let key = parent.key.as_ref().map(|_| PrivateKey::generate()).transpose()?;
        let mut params = ask.params(&self.found.service);
        params.extend([
            ("grant_type", names::TOKEN_EXCHANGE.into()),
            ("subject_token", parent.access_token.expose().into()),
            ("subject_token_type", names::ACCESS_TOKEN.into()),
            ("sub_agent", name.into()),
        ]);
        params.extend(key.as_ref().map(|key| ("dpop_jkt", key.thumbprint().into())));
        self.tokens(self.ask_for_token(&params, parent.key.as_ref()).await??, key, ask)
    }

    /// RFC 7009 §2.1
    pub(super) async fn revoke(&self, tokens: &Tokens) -> Result<(), Error> {
        let endpoint =
            self.endpoint(self.found.server.revocation_endpoint.as_deref(), "revocation")?;
        let token = tokens.refresh_token.as_ref().unwrap_or(&tokens.access_token);
        self.post::<IgnoredAny>(&endpoint, &vec![("token", token.expose().into())], None).await??;
        Ok(())
    }

    pub(super) fn tokens(
        &self,
        answer: Answer,
        key: Option<PrivateKey>,
        ask: &Ask,
    ) -> Result<Tokens, Error> {
        // RFC 6749 §7.1, RFC 9449 §5
        let expected = if key.is_some() { dpop::SCHEME } else { "Bearer" };
        if !answer.token_type.eq_ignore_ascii_case(expected) {
            return Err(Error::Untrusted(format!(
                "the token's type is `{}`, not {expected}",
                excerpt(&answer.token_type)
            )));
        }
        let life = answer.expires_in.as_f64().or_else(|| answer.expires_in.as_str()?.parse().ok());
        let (now, life) =
            (self.clock.seconds(), i64::from(life.map_or(u32::MAX, |seconds| seconds as u32)));
        let details = answer.authorization_details.into_iter();
        Ok(Tokens {
            issuer: self.found.issuer.clone(),
            service: self.found.service.clone(),
            access_token: answer.access_token,
            expires_at: now + life,
            refresh_token: answer.refresh_token,
            key,
            scopes: answer
                .scope
                .map_or_else(|| ask.scopes.iter().cloned().collect(), |list| words(&list)),
            authorization_details: details
                .filter_map(|entry| serde_json::from_value(entry).ok())
                .collect(),
            unreachable_at: None,
            renew_at: now + life * 2 / 3,
            origin: Origin { asked: ask.clone(), ..Origin::default() },
        })
    }
}
