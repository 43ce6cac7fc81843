//! Logging in with an account that a provider keeps.

mod flow;
pub(in crate::server) mod handoff;
mod oidc;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

pub use handoff::Handoff;
pub use oidc::Oidc;

use super::{Browser, Cookies, Method, Session};
use crate::protocol::Scope;
use crate::server::admin::{check_user_id, readable};
use crate::server::error::Setback;
use crate::server::params::Params;
use crate::server::store::Write;
use crate::server::{App, Error, Settings, notices, words};
use flow::Flow;

pub(in crate::server) struct Provider {
    /// Its name in addresses.
    pub key: String,
    /// Its name for people.
    pub name: String,
    kind: Kind,
}

enum Kind {
    Oidc(oidc::Client),
    Handoff(Handoff),
}

/// Who a provider says that someone is.
#[derive(Serialize, Deserialize)]
pub(in crate::server) struct Identity {
    /// This and `subject` alone say which account is theirs.
    pub issuer: String,
    pub subject: String,
    /// What services are to call them.
    pub id: String,
    pub name: String,
    /// A verified address.
    pub email: Option<String>,
}

pub(in crate::server) fn all(settings: &Settings) -> Vec<Provider> {
    let name =
        |own: &Option<String>| own.as_ref().unwrap_or(&settings.brand.name).trim().to_owned();
    let handoff = settings.handoff.iter().map(|handoff| Provider {
        key: handoff::KEY.into(),
        name: name(&handoff.name),
        kind: Kind::Handoff(handoff.clone()),
    });
    let oidc = settings.oidc.iter().map(|oidc| Provider {
        key: oidc.key.clone(),
        name: oidc.name.as_ref().unwrap_or(&oidc.key).trim().to_owned(),
        kind: Kind::Oidc(oidc::Client::new(oidc.clone())),
    });
    handoff.chain(oidc).collect()
}

pub(in crate::server) fn check(settings: &Settings) -> Result<(), Error> {
    let (mut keys, mut prefixes) = (HashSet::new(), HashSet::new());
    for provider in all(settings) {
        let (Provider { key, name, kind }, prefix) = (&provider, provider.prefix().to_owned());
        let (table, fault) = match kind {
            Kind::Oidc(client) => (format!("login.oidc.{key}"), client.settings.fault()),
            Kind::Handoff(handoff) => ("login.handoff".into(), handoff.fault()),
        };
        readable(&format!("`{table}.name`"), name)?;
        let is_taken =
            matches!(kind, Kind::Oidc(_)) && key == handoff::KEY || !keys.insert(key.clone());
        let fault = if is_taken || !Scope::is_name(key) || key.starts_with('.') {
            Some("needs another name, of letters, digits, `_` and `-`")
        } else if !prefixes.insert(prefix) {
            Some(
                r#"needs an `id_prefix` of its own, such as id_prefix = "sso:", or two providers' users could get one id"#,
            )
        } else {
            fault
        };
        fault.map_or(Ok(()), |fault| Err(Error::Invalid(format!("`{table}` {fault}"))))?;
    }
    Ok(())
}

impl Provider {
    /// Where to send a browser that wants to go on to `next`. With `anew`, it has just logged out.
    pub async fn start(
        &self,
        app: &App,
        browser: &Browser,
        next: &str,
        anew: bool,
    ) -> Result<(String, Cookies), Setback> {
        let (flow, cookies) =
            Flow::start(app, &self.key, next, browser).ok_or(Setback::Told("login-too-long"))?;
        let url = match &self.kind {
            Kind::Oidc(client) => client.address(app, &flow, anew).await,
            Kind::Handoff(handoff) => handoff.address(&flow, anew),
        };
        Ok((url.map_err(|why| self.failed(&why))?, cookies))
    }

    /// Where the browser that has come back wanted to go, and its login.
    pub async fn finish(
        &self,
        app: &App,
        browser: &Browser,
        params: &Params,
    ) -> (String, Result<Cookies, Setback>) {
        match Flow::resume(app, &self.key, params.get("state").unwrap_or_default(), browser) {
            Some(flow) => (flow.next.clone(), self.admit(app, &flow, browser, params).await),
            None => (String::new(), Err(Setback::Told("login-stale"))),
        }
    }

    async fn admit(
        &self,
        app: &App,
        flow: &Flow,
        browser: &Browser,
        params: &Params,
    ) -> Result<Cookies, Setback> {
        if params.get("error") == Some("access_denied") {
            return Err(Setback::Told("login-cancelled"));
        }
        let (identity, write) = match &self.kind {
            Kind::Oidc(client) => {
                let identity = client.identify(app, flow, params).await;
                (identity.map_err(|why| self.failed(&why))?, Write::default())
            }
            Kind::Handoff(_) => {
                (handoff::identify(app, flow, params).await?, Write::forget_handoff(&flow.state))
            }
        };
        let method = Method::Provider(&self.name);
        // With the prefixes "" and "b:", the first provider must not give out the second's ids.
        let mut rivals =
            app.providers.iter().filter(|other| other.prefix().len() > self.prefix().len());
        let is_own = !rivals.any(|other| identity.id.starts_with(other.prefix()));
        if is_own && app.store.user_known_as(&identity).await?.is_none() {
            app.store.commit(Write::add_identity(&identity)).await?;
        }
        let Some(user) = app.store.user_known_as(&identity).await? else {
            if app.is_being_erased(&identity.id).await? {
                return Err(Setback::Told("login-being-erased"));
            }
            let why = "its id for the user belongs to another account";
            tracing::warn!(
                "cannot log in with {}: {why}; set `id_prefix`, or erase that one",
                self.key
            );
            app.refuse_login(None, method, why, browser).await?;
            return Err(Setback::Told("login-id-taken"));
        };
        let write = write.updating_identity(&user.id, &identity);
        let mut cookies =
            Session::start(app, &user, method, browser, Some(flow.once()), write).await?;
        cookies.extend(flow.end(app, browser));
        Ok(cookies)
    }

    fn prefix(&self) -> &str {
        match &self.kind {
            Kind::Oidc(client) => &client.settings.id_prefix,
            Kind::Handoff(handoff) => &handoff.id_prefix,
        }
    }

    /// The cause is for the operator.
    fn failed(&self, why: &str) -> Setback {
        tracing::warn!("cannot log in with {}: {}", self.key, words::visible(why));
        Setback::Told("login-provider-failed")
    }
}

impl Identity {
    fn new(
        issuer: &str,
        subject: &str,
        id: String,
        name: Option<&str>,
        email: Option<&str>,
    ) -> Result<Self, Error> {
        check_user_id(&id)?;
        if !(1..=255).contains(&subject.len()) || subject.contains(char::is_control) {
            return Err(Error::Invalid("the user's id must be 1 to 255 bytes of text".into()));
        }
        let email = email.and_then(notices::address);
        let name = name.map(str::trim).filter(|name| !name.is_empty()).or(email.as_deref());
        let name = words::short(name.unwrap_or(&id), 100);
        Ok(Self { issuer: issuer.into(), subject: subject.into(), id, name, email })
    }
}

/// Whether what is sent to `url` is safe on its way.
fn is_private(url: &str) -> bool {
    url::Url::parse(url).is_ok_and(|url| {
        url.scheme() == "https" || (url.scheme() == "http" && crate::protocol::is_loopback(&url))
    })
}

fn with_query<'a>(
    url: &str,
    pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<String, String> {
    url::Url::parse_with_params(url, pairs).map(String::from).map_err(|error| error.to_string())
}
