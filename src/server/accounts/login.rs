//! Checking a name and a password, with a limit on guesses.

use http::{HeaderMap, HeaderValue};

use super::{Session, cookies};
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::{TraceId, random_id};
use crate::server::rate::Peer;
use crate::server::secret::Hash;
use crate::server::store::{User, Write};
use crate::server::{App, Error, Secret};

const WINDOW: i64 = 15 * 60;
/// Wrong guesses at one name in a window. The lower limit locks out only its own address.
const FROM_ONE_ADDRESS: i64 = 10;
const FROM_ANYWHERE: i64 = 100;
/// A browser that has logged in under a name counts only its own guesses at it, so that strangers
/// cannot lock it out.
const BROWSER_COOKIE: &str = "hallpass-browser";
const BROWSER_LIFETIME: i64 = 365 * 24 * 60 * 60;

pub(in crate::server) enum Attempt {
    /// With the `Set-Cookie` headers of the new session and of its browser.
    LoggedIn([HeaderValue; 2]),
    Wrong,
    Throttled,
}

pub(in crate::server) async fn log_in(
    app: &App,
    name: &str,
    password: &str,
    Peer(address): Peer,
    headers: &HeaderMap,
) -> Result<Attempt, Error> {
    // People type passwords into the name box, so what is stored is keyed.
    let login = User::login(name);
    let subject = |text: &str| Hash::of(app.keys.derive("login", text.as_bytes()));
    let browser = cookies::get(app, headers, BROWSER_COOKIE).filter(|cookie| {
        let id = cookie.split('.').next().unwrap_or_default();
        known_browser(app, id, &login).hash() == Hash::of(cookie)
    });
    let counters = match &browser {
        Some(browser) => vec![(subject(browser), FROM_ONE_ADDRESS)],
        None => vec![
            (subject(&format!("{address:?}\0{login}")), FROM_ONE_ADDRESS),
            (subject(&login), FROM_ANYWHERE),
        ],
    };
    // Counting comes first, so that guesses made at once cannot outrun it.
    for (subject, most) in &counters {
        let count = Write::attempt(subject, *most, app.clock.seconds(), WINDOW);
        if !app.store.commit(count).await? {
            return Ok(Attempt::Throttled);
        }
    }

    let user = app.store.user_named(name).await?;
    let right = app.passwords.verify(password, user.as_ref().map(|user| &*user.password)).await;
    let record = |outcome| Record {
        user: user.as_ref().map_or("", |user| &user.id).into(),
        ..app.record(Event::Login, outcome, TraceId::of(headers))
    };
    let Some(user) = user.as_ref().filter(|_| right) else {
        let record = Record { reason: "wrong name or password".into(), ..record(Outcome::Refused) };
        app.store.commit(Write::default().record(&record)).await?;
        return Ok(Attempt::Wrong);
    };
    let (write, cookie) = Session::start(app, user);
    let write =
        counters.into_iter().fold(write, |write, (subject, _)| write.uncount_attempt(subject));
    app.store.commit(write.record(&record(Outcome::Allowed))).await?;
    let browser = known_browser(app, &random_id(""), &login);
    let browser = cookies::set(app, BROWSER_COOKIE, browser.expose(), BROWSER_LIFETIME);
    Ok(Attempt::LoggedIn([cookie, browser]))
}

fn known_browser(app: &App, id: &str, login: &str) -> Secret {
    let proof = app.keys.derive("browser", format!("{id}.{login}").as_bytes());
    Secret::encode(&format!("{id}."), proof.as_ref())
}
