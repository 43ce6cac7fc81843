//! The page where a person types the code that a device shows (RFC 8628 §3.3).

use std::sync::Arc;

use askama::Template;
use axum::extract::{Request, State};
use axum::response::Response;
use http::{HeaderMap, StatusCode, Uri};

use super::consent::{Begun, screened, show};
use super::{Frame, Page, Problem, check_form, login, render};
use crate::protocol::TraceId;
use crate::server::App;
use crate::server::accounts::Session;
use crate::server::oauth::authorize::Authorization;
use crate::server::oauth::user_code::UserCode;
use crate::server::params::{Form, Params};
use crate::server::secret::Hash;
use crate::server::store::Write;

/// §5.1: a code has 34 bits, so each user gets few guesses.
const MAX_GUESSES: i64 = 10;
const WINDOW: i64 = 15 * 60;

#[derive(Template)]
#[template(path = "device.html")]
struct DevicePage<'a> {
    frame: Frame<'a>,
    typed: &'a str,
    problem: Option<&'a str>,
    /// Whether the user allowed the request, once they have decided.
    allowed: Option<bool>,
}

/// A link only fills the code in: it looks nothing up, and so can neither guess nor approve.
pub(super) async fn ask(State(app): State<Arc<App>>, uri: Uri, headers: HeaderMap) -> Page {
    let code = Params::of_query(&uri)?.get("user_code").and_then(UserCode::parse);
    let typed = code.map(|code| code.to_string()).unwrap_or_default();
    Ok(match Session::of(&app, &headers).await? {
        Some(session) => form(&app, &session, &typed, None),
        None => login::first(&app, &address(&typed)),
    })
}

pub(super) async fn enter(State(app): State<Arc<App>>, request: Request) -> Page {
    let Form { headers, params } = Form::read(request).await?;
    Ok(match begin(&app, &params, &headers, TraceId::of(&headers)).await? {
        Ok((request, session)) => show(&app, &request, &session, "", None, None),
        Err(elsewhere) => elsewhere,
    })
}

pub(super) async fn done(State(app): State<Arc<App>>, headers: HeaderMap, allowed: bool) -> Page {
    let session = Session::of(&app, &headers).await?;
    let frame = Frame::new(&app, session.as_ref(), "/account");
    Ok(render(
        StatusCode::OK,
        &DevicePage { frame, typed: "", problem: None, allowed: Some(allowed) },
    ))
}

/// The request whose code is in `params`, and the user who will decide on it.
pub(super) async fn begin(
    app: &App,
    params: &Params,
    headers: &HeaderMap,
    trace: TraceId,
) -> Result<Begun, Problem> {
    let typed = params.get("user_code").unwrap_or_default();
    let Some(session) = Session::of(app, headers).await? else {
        return Ok(Err(login::first(app, &address(typed))));
    };
    check_form(&session, params)?;
    let again = |status, problem| Ok(Err(form(app, &session, typed, Some((status, problem)))));
    let Some(code) = UserCode::parse(typed) else {
        return again(
            StatusCode::BAD_REQUEST,
            "A code is eight letters, with no vowels or digits. Check it and try again.",
        );
    };
    let (guesses, now) = (Hash::of(format!("user code\0{}", session.user.id)), app.clock.seconds());
    if !app.store.commit(Write::attempt(&guesses, MAX_GUESSES, now, WINDOW)).await? {
        return again(
            StatusCode::TOO_MANY_REQUESTS,
            "Too many wrong codes. Try again in 15 minutes.",
        );
    }
    let waiting = app.store.waiting(&code.hash(&app.keys)).await?;
    let Some(waiting) = waiting.filter(|waiting| waiting.is_open(now)) else {
        return again(
            StatusCode::BAD_REQUEST,
            "That code is wrong, has expired or was already used. Check it, or start again on your device.",
        );
    };
    app.store.commit(Write::default().uncount_attempt(guesses)).await?;
    screened(app, Authorization::of_device(app, waiting, code).await?, session, trace).await
}

pub(super) fn address(typed: &str) -> String {
    UserCode::parse(typed).map_or("/device".into(), |code| format!("/device?user_code={code}"))
}

fn form(
    app: &App,
    session: &Session,
    typed: &str,
    problem: Option<(StatusCode, &str)>,
) -> Response {
    let (here, (status, problem)) = (address(typed), problem.unzip());
    let frame = Frame::new(app, Some(session), &here);
    render(status.unwrap_or(StatusCode::OK), &DevicePage { frame, typed, problem, allowed: None })
}
