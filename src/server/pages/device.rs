//! The page where a person types the code that a device shows (RFC 8628 §3.3).

use askama::Template;
use axum::response::Response;

use super::consent::{self, Begun};
use super::visit::{Frame, Member, Visit};
use super::{Page, Problem};
use crate::server::error::Setback;
use crate::server::oauth::authorize::Authorization;
use crate::server::oauth::user_code::UserCode;
use crate::server::secret::Hash;
use crate::server::store::{Waiting, Write};

/// §5.1: a code has 34 bits, so each user gets few guesses.
const MAX_GUESSES: i64 = 10;
const WINDOW: i64 = 15 * 60;

#[derive(Template)]
#[template(path = "device.html")]
struct DevicePage<'a> {
    frame: Frame<'a>,
    typed: &'a str,
    /// `allowed` or `denied`, once the user has decided.
    decided: Option<&'a str>,
}

/// A link only fills the code in: it looks nothing up, and so can neither guess nor approve.
pub(super) async fn ask(visit: Visit) -> Response {
    let typed =
        UserCode::parse(visit.typed("user_code")).map(|code| code.to_string()).unwrap_or_default();
    member(visit).map_or_else(
        |elsewhere| *elsewhere,
        |visit| visit.show(&DevicePage { frame: visit.frame(), typed: &typed, decided: None }),
    )
}

pub(super) async fn enter(visit: Visit) -> Page {
    match begin(visit).await? {
        Ok((request, visit)) => consent::show(&visit, &request, false).await,
        Err(elsewhere) => Ok(elsewhere),
    }
}

pub(super) fn done(visit: Visit, is_allowed: bool) -> Response {
    let decided = Some(if is_allowed { "allowed" } else { "denied" });
    visit.show(&DevicePage { frame: visit.frame(), typed: "", decided })
}

/// The request whose code was posted, and the user who will decide on it.
pub(super) async fn begin(visit: Visit) -> Result<Begun, Problem> {
    let mut visit = match member(visit) {
        Ok(member) => member,
        Err(elsewhere) => return Ok(Err(*elsewhere)),
    };
    visit.check_form()?;
    match look_up(&visit).await {
        Ok((waiting, code)) => {
            consent::screened(Authorization::of_device(&visit.app, waiting, code).await?, visit)
                .await
        }
        Err(setback) => {
            visit.tell(setback)?;
            let typed = visit.typed("user_code");
            Ok(Err(visit.show(&DevicePage { frame: visit.frame(), typed, decided: None })))
        }
    }
}

/// Logging in leads back to the code alone.
fn member(mut visit: Visit) -> Result<Member, Box<Response>> {
    let code = UserCode::parse(visit.typed("user_code"));
    visit.here = code.map_or("/device".into(), |code| format!("/device?user_code={code}"));
    visit.member()
}

async fn look_up(visit: &Member) -> Result<(Waiting, UserCode), Setback> {
    let (app, now) = (&visit.app, visit.t.now);
    let code =
        UserCode::parse(visit.typed("user_code")).ok_or(Setback::Told("device-malformed"))?;
    let guesses = Hash::of(format!("user code\0{}", visit.session.user.id));
    if !app.store.commit(Write::attempt(&guesses, MAX_GUESSES, now, WINDOW)).await? {
        return Err(Setback::Told("device-throttled"));
    }
    let waiting = app.store.waiting(&code.hash(&app.keys)).await?;
    let waiting =
        waiting.filter(|waiting| waiting.is_open(now)).ok_or(Setback::Told("device-wrong"))?;
    app.store.commit(Write::default().uncount_attempt(guesses)).await?;
    Ok((waiting, code))
}
