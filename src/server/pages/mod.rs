//! The pages that people see. All are rendered here and work without JavaScript.

mod account;
mod activity;
mod approval;
mod bounds;
mod card;
pub(super) mod consent;
mod device;
mod limits;
mod login;
mod preferences;
mod spending;
mod sub_agents;
mod when;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
    X_FRAME_OPTIONS,
};
use http::{HeaderName, HeaderValue, StatusCode};
use tower_http::csrf::CsrfLayer;

use super::App;
use super::accounts::Session;
use super::error::Failure;
use super::params::Params;
use super::secret::Hash;
use crate::protocol::{ErrorCode, Refusal};

/// There is no `form-action`: browsers would apply it to every redirect on the way to the agent.
const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'";

/// The headers that keep a page from being framed, sniffed or named to other sites.
pub const PAGE_HEADERS: [(HeaderName, HeaderValue); 4] = [
    (CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)),
    (X_FRAME_OPTIONS, HeaderValue::from_static("DENY")),
    (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    (REFERRER_POLICY, HeaderValue::from_static("same-origin")),
];

type Page = Result<Response, Problem>;

pub(super) fn router(app: &Arc<App>) -> Router<Arc<App>> {
    let asset = |kind, body| {
        get(async move || ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=600")], body))
    };
    // An origin that cannot be trusted by name is still compared with the request's own.
    let same_origin = CsrfLayer::new().add_trusted_origin(app.issuer.origin()).unwrap_or_default();
    Router::new()
        .route("/", get(async |State(app): State<Arc<App>>| go_to(&app, "/account")))
        .route("/authorize", get(consent::ask))
        .route("/consent", post(consent::decide))
        .route("/device", get(device::ask).post(device::enter))
        .route("/device/allowed", get(async |app, headers| device::done(app, headers, true).await))
        .route("/device/denied", get(async |app, headers| device::done(app, headers, false).await))
        .route("/login", get(login::ask).post(login::log_in))
        .route("/logout", post(login::log_out))
        .route("/account", get(account::grants))
        .route("/account/grants/{id}", get(account::grant))
        .route("/approvals/{id}", get(approval::show).post(approval::decide))
        .route("/account/preferences", get(preferences::show).post(preferences::change))
        .route("/account/grants/{id}/limits", post(account::change_limits))
        .route("/account/grants/{id}/revoke", post(account::revoke))
        .route(
            "/assets/hallpass.css",
            asset("text/css; charset=utf-8", include_str!("hallpass.css")),
        )
        .route("/assets/hallpass.svg", asset("image/svg+xml", include_str!("hallpass.svg")))
        .layer(same_origin.with_rejection_response(|_| Problem::from(forged()).into_response()))
        .layer(from_fn_with_state(app.clone(), explain))
}

pub(super) async fn not_found(State(app): State<Arc<App>>) -> Response {
    problem_page(&app, &nothing_here(), None)
}

/// Why a page cannot be shown.
pub(super) struct Problem(Refusal);

impl<F: Into<Failure>> From<F> for Problem {
    fn from(failure: F) -> Self {
        Self(failure.into().0)
    }
}

impl IntoResponse for Problem {
    /// [`explain`] writes the page, since it knows where the style sheet is.
    fn into_response(self) -> Response {
        axum::Extension(self.0).into_response()
    }
}

async fn explain(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    match response.extensions().get::<Refusal>() {
        Some(refusal) => problem_page(&app, refusal, None),
        None => response,
    }
}

/// `back` is a URL that tells the agent, and where that is in words.
fn problem_page(app: &App, refusal: &Refusal, back: Option<(&str, &str)>) -> Response {
    #[derive(Template)]
    #[template(path = "problem.html")]
    struct ProblemPage<'a> {
        frame: Frame<'a>,
        title: &'a str,
        advice: &'a str,
        refusal: &'a Refusal,
        back: Option<(&'a str, &'a str)>,
    }
    let (title, advice) = match refusal.status {
        StatusCode::NOT_FOUND => {
            ("There is nothing here", "Check the address, or go to your account.")
        }
        StatusCode::FORBIDDEN => (
            "This form cannot be used",
            "Nothing was changed. Go back, reload the page and try again.",
        ),
        StatusCode::SERVICE_UNAVAILABLE => ("Hallpass is not available", "Try again in a moment."),
        _ => (
            "This request cannot go ahead",
            "Nothing was shared. If an agent sent you here, give its developer the message below.",
        ),
    };
    render(
        refusal.status,
        &ProblemPage { frame: Frame::new(app, None, ""), title, advice, refusal, back },
    )
}

/// What surrounds every page.
struct Frame<'a> {
    /// The issuer's path, which every link starts with.
    base: &'a str,
    session: Option<&'a Session>,
    /// Where to go on to after logging out and in again.
    here: &'a str,
}

impl<'a> Frame<'a> {
    fn new(app: &'a App, session: Option<&'a Session>, here: &'a str) -> Self {
        Self { base: app.issuer.path(), session, here }
    }

    fn form_token(&self) -> &str {
        self.session.map_or("", |session| session.form_token.expose())
    }
}

fn render(status: StatusCode, page: &impl Template) -> Response {
    // Rendering into memory cannot fail.
    (status, PAGE_HEADERS, Html(page.render().unwrap_or_default())).into_response()
}

/// RFC 9700 §4.12: a 303, so that no form is posted on.
fn redirect(url: &str) -> Response {
    (PAGE_HEADERS, Redirect::to(url)).into_response()
}

fn go_to(app: &App, path: &str) -> Response {
    redirect(&app.issuer.join(path))
}

/// Refuses a form that this session's own page did not make.
fn check_form(session: &Session, form: &Params) -> Result<(), Refusal> {
    let sent = Hash::of(form.get("form_token").unwrap_or_default());
    if sent == session.form_token.hash() { Ok(()) } else { Err(forged()) }
}

fn forged() -> Refusal {
    ErrorCode::AccessDenied.because("the form came from another site, or from an earlier login")
}

fn nothing_here() -> Refusal {
    ErrorCode::InvalidRequest.because("no page has this address").with_status(StatusCode::NOT_FOUND)
}
