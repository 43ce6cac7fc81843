//! Choosing a password from a link, and asking for such a link.

use askama::Template;

use super::problem::nothing_here;
use super::visit::{Frame, Visit};
use super::{Page, Problem, setting};
use crate::server::accounts::{Cookies, Method, Session};
use crate::server::error::Setback;
use crate::server::store::{User, Write};

#[derive(Template)]
#[template(path = "password.html")]
struct PasswordPage<'a> {
    frame: Frame<'a>,
    /// Whose link it is, if it works.
    user: Option<User>,
    token: &'a str,
}

#[derive(Template)]
#[template(path = "forgot.html")]
struct ForgotPage<'a> {
    frame: Frame<'a>,
}

/// Opening the link uses nothing up: mail filters open links too.
pub(super) async fn ask(mut visit: Visit) -> Page {
    let user = match visit.app.linked_user(visit.typed("user"), visit.typed("token")).await {
        Ok(user) => Some(user),
        Err(setback) => visit.tell(setback).map(|()| None)?,
    };
    let frame = Frame { session: None, ..visit.frame() };
    Ok(visit.show(&PasswordPage { frame, user, token: visit.typed("token") }))
}

pub(super) async fn set(mut visit: Visit) -> Page {
    match log_in_anew(&visit).await {
        Ok(cookies) => Ok(setting(cookies, visit.done("/account", "password"))),
        Err(setback) => {
            visit.tell(setback)?;
            ask(visit).await
        }
    }
}

pub(super) async fn forgot(visit: Visit) -> Page {
    check_mail(&visit)?;
    Ok(visit.show(&ForgotPage { frame: Frame { session: None, ..visit.frame() } }))
}

/// The answer is the same whether or not the name exists.
pub(super) async fn send_link(visit: Visit) -> Page {
    check_mail(&visit)?;
    visit.app.mail_link(visit.typed("username")).await?;
    Ok(visit.done("/password/forgot", "link-sent"))
}

async fn log_in_anew(visit: &Visit) -> Result<Cookies, Setback> {
    let Visit { app, browser, .. } = visit;
    let user = app.linked_user(visit.typed("user"), visit.typed("token")).await?;
    let user = app.set_password(&user, visit.typed("password"), None, browser).await?;
    Session::start(app, &user, Method::Password, browser, None, Write::default()).await
}

fn check_mail(visit: &Visit) -> Result<(), Problem> {
    if visit.app.post.has_mail() { Ok(()) } else { Err(nothing_here().into()) }
}
