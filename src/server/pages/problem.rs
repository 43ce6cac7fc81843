//! The page that says why another cannot be shown.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode};

use super::render;
use super::visit::Frame;
use crate::protocol::{ErrorCode, Language, Refusal};
use crate::server::App;
use crate::server::error::Failure;
use crate::server::words::{self, Locale};

pub(in crate::server) struct Problem(Refusal);

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    frame: Frame<'a>,
    kind: &'a str,
    refusal: &'a Refusal,
    back: Option<(&'a str, &'a str)>,
}

impl<F: Into<Failure>> From<F> for Problem {
    fn from(failure: F) -> Self {
        Self(failure.into().0)
    }
}

impl IntoResponse for Problem {
    /// [`explain`] writes the page, since it knows the brand and the language.
    fn into_response(self) -> Response {
        axum::Extension(self.0).into_response()
    }
}

pub(super) async fn explain(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let language = words::language_of(request.headers());
    let response = next.run(request).await;
    match response.extensions().get::<Refusal>() {
        Some(refusal) => page(&app, language, refusal, None),
        None => response,
    }
}

pub(in crate::server) async fn not_found(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Response {
    page(&app, words::language_of(&headers), &nothing_here(), None)
}

/// `back` is a URL that tells the agent, and where that is in words.
pub(super) fn page(
    app: &App,
    language: Language,
    refusal: &Refusal,
    back: Option<(&str, &str)>,
) -> Response {
    let kind = match refusal.status {
        StatusCode::NOT_FOUND => "missing",
        StatusCode::FORBIDDEN => "forged",
        StatusCode::SERVICE_UNAVAILABLE => "unavailable",
        _ => "request",
    };
    let t = &Locale::new(language, None, app.clock.seconds());
    let frame = Frame { app, t, session: None, here: "", notice: None };
    render(refusal.status, &ProblemPage { frame, kind, refusal, back })
}

pub(super) fn forged() -> Refusal {
    ErrorCode::AccessDenied.because("the form came from another site, or from an earlier login")
}

pub(super) fn nothing_here() -> Refusal {
    ErrorCode::InvalidRequest.because("no page has this address").with_status(StatusCode::NOT_FOUND)
}
