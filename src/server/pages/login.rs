//! Logging in and out.

use askama::Template;
use axum::response::Response;

use super::problem::nothing_here;
use super::visit::{Frame, Visit};
use super::{Page, go_to, link, redirect, setting};
use crate::protocol::Refusal;
use crate::server::App;
use crate::server::accounts::passkeys::Prompt;
use crate::server::accounts::providers::Provider;
use crate::server::accounts::{self, Cookies};
use crate::server::error::Setback;
use crate::server::params::Params;

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage<'a> {
    frame: Frame<'a>,
    /// Why the browser was sent here.
    purpose: &'a str,
    name: &'a str,
    /// Each one's name, and the path that leads to it.
    providers: Vec<(&'a str, String)>,
    has_passwords: bool,
    prompt: Option<Prompt>,
}

/// Sends the browser to log in, and from there to `next`.
pub(super) fn first(app: &App, next: &str) -> Response {
    go_to(app, &link("/login", &[("next", next)]))
}

pub(super) async fn ask(visit: Visit) -> Page {
    if visit.session.is_some() {
        return Ok(go_to(&visit.app, next(&visit)));
    }
    // Whoever has just logged out would be logged straight in again.
    if let ([only], None) = (&visit.app.providers[..], visit.params.get("done"))
        && !visit.app.store.has_local_users().await?
    {
        return Ok(go_to(&visit.app, &way_to(only, &visit)));
    }
    page(&visit).await
}

pub(super) async fn log_in(visit: Visit) -> Page {
    let Visit { app, browser, .. } = &visit;
    let cookies = match app.passkeys().filter(|_| visit.params.get("passkey").is_some()) {
        Some(passkeys) => passkeys.log_in(visit.passkey(), browser).await,
        None => {
            accounts::log_in(app, visit.typed("username"), visit.typed("password"), browser).await
        }
    };
    let onward = cookies.map(|cookies| (app.issuer.join(next(&visit)), cookies));
    go_on(visit, onward).await
}

/// Sends the browser to a provider.
pub(super) async fn leave(visit: Visit) -> Page {
    let anew = visit.params.get("anew").is_some();
    let onward = provider(&visit)?.start(&visit.app, &visit.browser, next(&visit), anew).await;
    go_on(visit, onward).await
}

pub(super) async fn come_back(mut visit: Visit) -> Page {
    let (next, cookies) = provider(&visit)?.finish(&visit.app, &visit.browser, &visit.params).await;
    // After a setback, another attempt still leads on to the agent's request.
    visit.params = Params::one("next", next);
    let onward = cookies.map(|cookies| (visit.app.issuer.join(self::next(&visit)), cookies));
    go_on(visit, onward).await
}

pub(super) async fn log_out(visit: Visit) -> Page {
    let out = go_to(&visit.app, &link("/login", &[("next", next(&visit)), ("done", "logged-out")]));
    let Ok(member) = visit.member() else { return Ok(out) };
    member.check_form()?;
    Ok(setting(member.session.end(&member.app).await?, out))
}

async fn go_on(mut visit: Visit, onward: Result<(String, Cookies), Setback>) -> Page {
    match onward {
        Ok((url, cookies)) => Ok(setting(cookies, redirect(&url))),
        Err(setback) => {
            visit.tell(setback)?;
            page(&visit).await
        }
    }
}

async fn page(visit: &Visit) -> Page {
    let (app, here) = (&*visit.app, next(visit));
    let has_passwords = app.providers.is_empty() || app.store.has_local_users().await?;
    let purpose = match here.split(['/', '?']).nth(1) {
        Some("authorize" | "device") => "consent",
        Some("approvals") => "approval",
        _ => "account",
    };
    Ok(visit.show(&LoginPage {
        frame: Frame { here, session: None, ..visit.frame() },
        purpose,
        name: visit.typed("username"),
        providers: app.providers.iter().map(|own| (&*own.name, way_to(own, visit))).collect(),
        has_passwords,
        prompt: app
            .passkeys()
            .filter(|_| has_passwords)
            .and_then(|passkeys| passkeys.to_prove(None, &[])),
    }))
}

fn provider(visit: &Visit) -> Result<&Provider, Refusal> {
    visit.app.providers.iter().find(|provider| provider.key == visit.id).ok_or_else(nothing_here)
}

fn way_to(provider: &Provider, visit: &Visit) -> String {
    let anew = if visit.params.get("done").is_some() { "yes" } else { "" };
    link(&format!("/login/{}", provider.key), &[("next", next(visit)), ("anew", anew)])
}

/// A path, which is always put after the issuer and so cannot lead to another site.
fn next(visit: &Visit) -> &str {
    let is_path = |next: &&str| next.starts_with('/') && next.bytes().all(|b| b.is_ascii_graphic());
    visit.params.get("next").filter(is_path).unwrap_or("/account")
}
