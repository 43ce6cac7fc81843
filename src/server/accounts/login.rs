//! Checking a name and a password, with a limit on guesses.

use super::{Browser, Cookies, Method, Session, cookies};
use crate::protocol::random_id;
use crate::server::error::Setback;
use crate::server::secret::Hash;
use crate::server::store::{User, Write};
use crate::server::{App, Secret};

const WINDOW: i64 = 15 * 60;
/// Wrong guesses at one name in a window. The lower limit locks out only its own address.
const FROM_ONE_ADDRESS: i64 = 10;
const FROM_ANYWHERE: i64 = 100;
/// A browser that has logged in under a name counts only its own guesses at it, so that strangers
/// cannot lock it out.
const BROWSER_COOKIE: &str = "hallpass-browser";
const BROWSER_LIFETIME: i64 = 365 * 24 * 60 * 60;

pub(in crate::server) async fn log_in(
    app: &App,
    name: &str,
    password: &str,
    browser: &Browser,
) -> Result<Cookies, Setback> {
    let (user, uncount) = check_password(app, name, password, browser).await?;
    let mut cookies = Session::start(app, &user, Method::Password, browser, None, uncount).await?;
    let known = known_browser(app, &random_id(""), &User::login(name));
    cookies.push(cookies::set(app, BROWSER_COOKIE, known.expose(), BROWSER_LIFETIME));
    Ok(cookies)
}

/// The user whose password it is, and what to commit so that it does not count as a guess.
pub(in crate::server) async fn check_password(
    app: &App,
    name: &str,
    password: &str,
    browser: &Browser,
) -> Result<(User, Write), Setback> {
    // People type passwords into the name box, so what is stored is keyed.
    let login = User::login(name);
    let subject = |text: &str| Hash::of(app.keys.derive("login", text.as_bytes()));
    let known = cookies::get(app, &browser.headers, BROWSER_COOKIE).filter(|cookie| {
        let id = cookie.split('.').next().unwrap_or_default();
        known_browser(app, id, &login).hash() == Hash::of(cookie)
    });
    let counters = match &known {
        Some(known) => vec![(subject(known), FROM_ONE_ADDRESS)],
        None => vec![
            (subject(&format!("{:?}\0{login}", browser.peer.0)), FROM_ONE_ADDRESS),
            (subject(&login), FROM_ANYWHERE),
        ],
    };
    // Counting comes first, so that guesses made at once cannot outrun it.
    for (subject, most) in &counters {
        let count = Write::attempt(subject, *most, app.clock.seconds(), WINDOW);
        if !app.store.commit(count).await? {
            return Err(Setback::Told("login-throttled"));
        }
    }

    let user = app.store.user_named(name).await?;
    let right = app.passwords.verify(password, user.as_ref().map(|user| &*user.password)).await;
    let Some(user) = user.clone().filter(|_| right) else {
        app.refuse_login(user.as_ref(), Method::Password, "wrong name or password", browser)
            .await?;
        return Err(Setback::Told("login-wrong"));
    };
    let uncount = |write: Write, (subject, _)| write.uncount_attempt(subject);
    Ok((user, counters.into_iter().fold(Write::default(), uncount)))
}

fn known_browser(app: &App, id: &str, login: &str) -> Secret {
    let proof = app.keys.derive("browser", format!("{id}.{login}").as_bytes());
    Secret::encode(&format!("{id}."), proof.as_ref())
}
