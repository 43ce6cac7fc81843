//! A logged-in browser. Only its cookie makes one: an agent's token opens no page.

use http::header::USER_AGENT;
use http::{HeaderMap, HeaderValue};

use super::cookies;
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::{Once, TraceId};
use crate::server::error::Setback;
use crate::server::rate::Peer;
use crate::server::secret::Hash;
use crate::server::store::{Login, User, Write};
use crate::server::{App, Error, Secret, words};

const COOKIE: &str = "hallpass";
const LIFETIME: i64 = 12 * 60 * 60;
/// For this many seconds after proving who they are, a user may change how they prove it.
const FRESH: i64 = 10 * 60;

/// What a `User-Agent` holds, and the name for it. The first that matches counts.
const BROWSERS: [(&str, &str); 7] = [
    ("Edg", "Edge"),
    ("OPR/", "Opera"),
    ("Firefox/", "Firefox"),
    ("FxiOS/", "Firefox"),
    ("Chrom", "Chrome"),
    ("CriOS/", "Chrome"),
    ("Safari/", "Safari"),
];
const SYSTEMS: [(&str, &str); 7] = [
    ("iPhone", "iPhone"),
    ("iPad", "iPad"),
    ("Android", "Android"),
    ("Windows", "Windows"),
    ("Mac OS", "macOS"),
    ("CrOS", "ChromeOS"),
    ("Linux", "Linux"),
];

/// `Set-Cookie` headers.
pub(in crate::server) type Cookies = Vec<HeaderValue>;

/// Where a request to a page came from.
pub(in crate::server) struct Browser {
    pub headers: HeaderMap,
    pub peer: Peer,
    pub trace: TraceId,
}

/// How a user showed who they are.
#[derive(Clone, Copy)]
pub(in crate::server) enum Method<'a> {
    Password,
    Passkey,
    /// With its name.
    Provider(&'a str),
}

pub(in crate::server) struct Session {
    pub user: User,
    pub login: Login,
    /// What each form of this session must send back.
    pub form_token: Secret,
}

impl Session {
    /// The session whose cookie came with the request.
    pub async fn of(app: &App, headers: &HeaderMap) -> Result<Option<Self>, Error> {
        let Some(cookie) = cookies::get(app, headers, COOKIE) else { return Ok(None) };
        let found = app.store.session(&Hash::of(&cookie), app.clock.seconds()).await?;
        let form_token = Secret::encode("", app.keys.derive("form", cookie.as_bytes()).as_ref());
        Ok(found.map(|(user, login)| Self { user, login, form_token }))
    }

    /// Logs `user` in, using up `once` and committing `more` with it.
    pub async fn start(
        app: &App,
        user: &User,
        method: Method<'_>,
        browser: &Browser,
        once: Option<Once>,
        more: Write,
    ) -> Result<Cookies, Setback> {
        if user.disabled_at.is_some() {
            app.refuse_login(Some(user), method, "the account is disabled", browser).await?;
            return Err(Setback::Told("login-disabled"));
        }
        let (secret, now) = (Secret::generate("hpl_"), app.clock.seconds());
        let login = Login {
            hash: secret.hash(),
            method: method.name(),
            browser: browser.name(),
            address: browser.peer.0.map(|address| address.to_string()).unwrap_or_default(),
            created_at: now,
            passkey_at: matches!(method, Method::Passkey).then_some(now),
            expires_at: now + LIFETIME,
        };
        let record = app.login_record(Some(user), method, Outcome::Allowed, browser);
        let write = Write::start_session(user, login, words::language_of(&browser.headers), once);
        if !app.store.commit(write.and(more).record(&record)).await? {
            return Err(Setback::Told("login-stale"));
        }
        Ok(vec![cookies::set(app, COOKIE, secret.expose(), LIFETIME)])
    }

    /// Whether the user has just proved who they are: by a passkey, if they have one.
    pub fn is_fresh(&self, now: i64) -> bool {
        let Login { created_at, passkey_at, .. } = self.login;
        let proved = if self.user.passkeys > 0 { passkey_at } else { Some(created_at) };
        proved.is_some_and(|at| now < at + FRESH)
    }

    /// Ends the session, and removes its cookie.
    pub async fn end(&self, app: &App) -> Result<Cookies, Error> {
        app.store.commit(Write::end_session(&self.user.id, self.login.hash.as_stored())).await?;
        Ok(vec![cookies::set(app, COOKIE, "", 0)])
    }
}

impl Browser {
    /// Its kind and its system, as far as it tells them.
    pub fn name(&self) -> String {
        let told =
            self.headers.get(USER_AGENT).and_then(|told| told.to_str().ok()).unwrap_or_default();
        let names = [BROWSERS, SYSTEMS].into_iter().filter_map(|known| {
            known.into_iter().find(|(mark, _)| told.contains(mark)).map(|(_, name)| name)
        });
        Vec::from_iter(names).join(" · ")
    }
}

impl Method<'_> {
    /// What starts the name of a login through a provider.
    pub const PROVIDER: &'static str = "provider:";

    fn name(self) -> String {
        match self {
            Self::Password => "password".into(),
            Self::Passkey => "passkey".into(),
            Self::Provider(name) => format!("{}{name}", Self::PROVIDER),
        }
    }
}

impl App {
    pub(super) async fn refuse_login(
        &self,
        user: Option<&User>,
        method: Method<'_>,
        reason: &str,
        browser: &Browser,
    ) -> Result<(), Error> {
        let record = self.login_record(user, method, Outcome::Refused, browser);
        self.store
            .commit(Write::default().record(&Record { reason: reason.into(), ..record }))
            .await
            .map(drop)
    }

    fn login_record<'a>(
        &self,
        user: Option<&'a User>,
        method: Method<'_>,
        outcome: Outcome,
        browser: &Browser,
    ) -> Record<'a> {
        Record {
            user: user.map_or("", |user| &user.id).into(),
            action: method.name().into(),
            ..self.record(Event::Login, outcome, browser.trace)
        }
    }
}
