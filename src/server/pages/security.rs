//! The page of how a user gets in: passkeys, the password and logins. It also erases the account.

use askama::Template;

use super::visit::{Frame, Member};
use super::{Page, setting};
use crate::protocol::audit::Record;
use crate::server::accounts::passkeys::Prompt;
use crate::server::accounts::{self, Method, Session};
use crate::server::error::Setback::{self, Told};
use crate::server::store::{Login, Passkey, Write};
use crate::server::words::{self, Phrase};

const HERE: &str = "/account/security";

#[derive(Template)]
#[template(path = "security.html")]
struct SecurityPage<'a> {
    frame: Frame<'a>,
    session: &'a Session,
    is_fresh: bool,
    passkeys: Vec<Passkey>,
    /// Unless this site can have no passkeys.
    to_register: Option<Prompt>,
    to_confirm: Option<Prompt>,
    logins: Vec<Login>,
}

pub(super) async fn show(visit: Member) -> Page {
    let Member { app, session, t, .. } = &visit;
    let (held, passkeys) = (app.store.passkeys_of(&session.user.id).await?, app.passkeys());
    Ok(visit.show(&SecurityPage {
        frame: Frame { here: HERE, ..visit.frame() },
        session,
        is_fresh: session.is_fresh(t.now),
        to_register: passkeys.as_ref().and_then(|passkeys| passkeys.to_register(session, &held)),
        to_confirm: passkeys
            .filter(|_| !held.is_empty())
            .and_then(|passkeys| passkeys.to_prove(Some(session), &held)),
        passkeys: held,
        logins: app.store.logins(&session.user.id, t.now).await?,
    }))
}

pub(super) async fn change(mut visit: Member) -> Page {
    let change = visit.params.require("change")?;
    // Whoever finds a browser logged in must not be able to make the account their own.
    let needs_proof = matches!(change, "add-passkey" | "remove-passkey" | "waive" | "erase");
    let done = match change {
        _ if needs_proof && !visit.session.is_fresh(visit.t.now) => Err(Told("needs-fresh")),
        "erase" if visit.params.get("sure").is_some() => {
            visit.app.erase_soon(&visit.session.user.id, "by the user").await?;
            return Ok(setting(
                visit.session.end(&visit.app).await?,
                visit.done("/login", "erased"),
            ));
        }
        "erase" => Err(Told("erase-unsure")),
        "password" => change_password(&visit).await,
        "end-login" | "end-logins" => end_logins(&visit).await,
        _ => change_passkeys(&visit, change).await,
    };
    match done {
        Ok(done) => Ok(visit.done(HERE, done)),
        Err(setback) => {
            visit.tell(setback)?;
            show(visit).await
        }
    }
}

async fn change_password(visit: &Member) -> Result<&'static str, Setback> {
    let Member { app, session, browser, .. } = visit;
    let name = session.user.login.as_deref().ok_or(Told("password-wrong"))?;
    let (user, uncount) =
        match accounts::check_password(app, name, visit.typed("current"), browser).await {
            Err(Told("login-wrong")) => Err(Told("password-wrong")),
            checked => checked,
        }?;
    app.store.commit(uncount).await?;
    app.set_password(&user, visit.typed("password"), Some(&session.login.hash), browser).await?;
    Ok("password")
}

async fn end_logins(visit: &Member) -> Result<&'static str, Setback> {
    let Member { app, session: Session { user, login, .. }, browser, .. } = visit;
    let write = match visit.params.get("id") {
        Some(id) => Write::end_session(&user.id, id),
        None => Write::default().ending_sessions(&user.id, Some(&login.hash)),
    };
    app.store.commit(write.record(&app.account_record(user, "logins end", browser.trace))).await?;
    Ok("logins")
}

async fn change_passkeys(visit: &Member, change: &str) -> Result<&'static str, Setback> {
    let (Member { app, session, browser, .. }, user, id) =
        (visit, &visit.session.user, visit.typed("id"));
    let passkeys = || app.passkeys().ok_or(Told("passkey-failed"));
    let record = |what| app.account_record(user, what, browser.trace);
    let (write, otherwise) = match change {
        "confirm" => {
            return passkeys()?.confirm(session, visit.passkey()).await.map(|()| "confirmed");
        }
        "add-passkey" => {
            let name =
                Some(words::name(visit.typed("name").trim())).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| browser.name());
            return passkeys()?
                .register(session, name, visit.passkey(), browser)
                .await
                .map(|()| "passkey");
        }
        "remove-passkey" => {
            let reason = format!("the passkey {id}").into();
            (
                Write::remove_passkey(&user.id, id)
                    .ending_sessions(&user.id, Some(&session.login.hash))
                    .record(&Record { reason, ..record("passkey remove") }),
                "passkey-last",
            )
        }
        "waive" => (
            Write::require_passkey(&user.id, false).record(&record("passkey waive")),
            "passkey-failed",
        ),
        _ => (
            Write::require_passkey(&user.id, true).record(&record("passkey require")),
            "passkey-none",
        ),
    };
    app.store.commit(write).await?.then_some("saved").ok_or(Told(otherwise))
}

impl SecurityPage<'_> {
    fn is_any_paused(&self) -> bool {
        self.passkeys.iter().any(|passkey| passkey.paused_at.is_some())
    }

    fn how(&self, login: &Login) -> Phrase {
        match login.method.strip_prefix(Method::PROVIDER) {
            Some(name) => self.frame.t.say("method-provider").naming("name", name),
            None => self.frame.t.pick("method", &login.method),
        }
    }
}
