//! One trip to a provider and back, bound to the browser that set out on it.
//!
//! Anyone can start one, so the server stores nothing. The browser keeps a secret and where it was
//! going, and the state that travels is the server's stamp on their digest.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::protocol::{Once, jose, random_id};
use crate::server::accounts::{Browser, Cookies, cookies};
use crate::server::{App, Secret};

/// How long a user has at the provider, in seconds.
const LIFETIME: i64 = 15 * 60;
const COOKIE: &str = "hallpass-flow-";
/// A cookie holds 4 KiB with its name, and proxies refuse a browser that sends twice that. So a flow
/// has two pieces at most, and older flows give way.
const PIECE: usize = 3200;
/// What a cookie cannot hold. A URL means the same with these encoded.
const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\');

pub(super) struct Flow {
    pub state: String,
    /// Where the browser goes afterwards.
    pub next: String,
    secret: String,
    end: i64,
}

impl Flow {
    /// Nothing, if `next` is too long to keep.
    pub fn start(
        app: &App,
        provider: &str,
        next: &str,
        browser: &Browser,
    ) -> Option<(Self, Cookies)> {
        let (secret, end) = (random_id(""), app.clock.seconds() + LIFETIME);
        let kept = Some(format!("{secret}.{}", utf8_percent_encode(next, UNSAFE)));
        let kept = kept.filter(|kept| kept.len() <= 2 * PIECE)?;
        let id = id_of(&kept);
        let older: Vec<_> = pieces(app, browser, "").collect();
        let is_crowded =
            older.iter().map(|(_, piece)| piece.len() + 50).sum::<usize>() + kept.len() > PIECE;
        let dropped =
            older.iter().filter(|_| is_crowded).map(|(name, _)| cookies::set(app, name, "", 0));
        let own = kept.as_bytes().chunks(PIECE).enumerate().map(|(index, piece)| {
            cookies::set(
                app,
                &format!("{COOKIE}{id}-{index}"),
                &String::from_utf8_lossy(piece),
                LIFETIME,
            )
        });
        let state = format!("{id}.{}", app.keys.stamp("flow", &[provider, &id], end).expose());
        Some((Self { state, next: next.into(), secret, end }, dropped.chain(own).collect()))
    }

    /// When `state` ends, if it is that of a flow with `provider` that has not.
    pub fn end_of(app: &App, provider: &str, state: &str) -> Option<i64> {
        let (id, stamp) = state.split_once('.')?;
        app.keys.check_stamp("flow", &[provider, id], stamp, app.clock.seconds())
    }

    /// The flow that has `state`, if this is its browser.
    pub fn resume(app: &App, provider: &str, state: &str, browser: &Browser) -> Option<Self> {
        let (end, (id, _)) = (Self::end_of(app, provider, state)?, state.split_once('.')?);
        let mut pieces: Vec<_> = pieces(app, browser, id).collect();
        pieces.sort();
        let kept: String = pieces.into_iter().map(|(_, piece)| piece).collect();
        let (secret, next) = kept.split_once('.').filter(|_| id_of(&kept) == id)?;
        Some(Self { state: state.into(), next: next.into(), secret: secret.into(), end })
    }

    /// A value that nobody can know without both this browser and the server.
    pub fn derive(&self, app: &App, purpose: &str) -> Secret {
        Secret::encode("", app.keys.derive(purpose, self.secret.as_bytes()).as_ref())
    }

    pub fn once(&self) -> Once {
        Once::new(&["flow", &self.state], self.end)
    }

    pub fn end(&self, app: &App, browser: &Browser) -> Cookies {
        let id = self.state.split('.').next().unwrap_or_default();
        pieces(app, browser, id).map(|(name, _)| cookies::set(app, &name, "", 0)).collect()
    }
}

fn id_of(kept: &str) -> String {
    jose::sha256(kept.as_bytes()).chars().take(27).collect()
}

/// The cookies of the flows whose id starts with `id`.
fn pieces(app: &App, browser: &Browser, id: &str) -> impl Iterator<Item = (String, String)> {
    let start = format!("{COOKIE}{id}");
    cookies::all(app, &browser.headers).filter(move |(name, _)| name.starts_with(&start))
}
