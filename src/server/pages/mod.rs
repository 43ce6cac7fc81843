//! The pages that people see. All are rendered here and, but for passkeys, work without JavaScript.

mod account;
mod activity;
mod approval;
mod assets;
mod bounds;
mod card;
mod chart;
mod choices;
pub(super) mod consent;
mod device;
mod export;
mod grant;
mod limits;
mod login;
mod password;
mod preferences;
mod preview;
mod problem;
mod rules;
mod security;
mod spending;
mod story;
mod sub_agents;
mod visit;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::middleware::from_fn_with_state;
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use http::header::{
    CONTENT_SECURITY_POLICY, REFERRER_POLICY, SET_COOKIE, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use http::{HeaderName, HeaderValue, StatusCode};
use tower_http::csrf::CsrfLayer;

pub(super) use problem::not_found;

use super::App;
use super::accounts::Cookies;
use problem::Problem;

/// There is no `form-action`: browsers would apply it to every redirect on the way to the agent.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; frame-ancestors 'none'";

/// The headers that keep a page from being framed, sniffed or named to other sites.
pub const PAGE_HEADERS: [(HeaderName, HeaderValue); 4] = [
    (CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)),
    (X_FRAME_OPTIONS, HeaderValue::from_static("DENY")),
    (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    (REFERRER_POLICY, HeaderValue::from_static("same-origin")),
];

type Page = Result<Response, Problem>;

pub(super) fn router(app: &Arc<App>) -> Router<Arc<App>> {
    // An origin that cannot be trusted by name is still compared with the request's own.
    let same_origin = CsrfLayer::new().add_trusted_origin(app.issuer.origin()).unwrap_or_default();
    Router::new()
        .route("/", get(async |State(app): State<Arc<App>>| go_to(&app, "/account")))
        .route("/authorize", get(consent::ask))
        .route("/consent", post(consent::decide))
        .route("/device", get(device::ask).post(device::enter))
        .route("/device/allowed", get(async |visit| device::done(visit, true)))
        .route("/device/denied", get(async |visit| device::done(visit, false)))
        .route("/approvals/{id}", get(approval::show).post(approval::decide))
        .route("/login", get(login::ask).post(login::log_in))
        .route("/login/{id}", get(login::leave))
        .route("/login/{id}/callback", get(login::come_back))
        .route("/logout", post(login::log_out))
        .route("/password", get(password::ask).post(password::set))
        .route("/password/forgot", get(password::forgot).post(password::send_link))
        .route("/account", get(account::show).post(account::revoke_all))
        .route("/account/grants/{id}", get(grant::show))
        .route("/account/grants/{id}/narrow", get(grant::show).post(grant::narrow))
        .route("/account/grants/{id}/limits", get(grant::show_limits).post(grant::change_limits))
        .route("/account/grants/{id}/revoke", get(grant::show).post(grant::revoke))
        .route("/account/activity", get(activity::show))
        .route("/account/activity.csv", get(export::csv))
        .route("/account/export.json", get(export::json))
        .route("/account/rules", get(rules::show).post(rules::change))
        .route("/account/preferences", get(preferences::show).post(preferences::change))
        .route("/account/security", get(security::show).post(security::change))
        .merge(assets::router(app))
        .layer(
            same_origin
                .with_rejection_response(|_| Problem::from(problem::forged()).into_response()),
        )
        .layer(from_fn_with_state(app.clone(), problem::explain))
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

fn setting(cookies: Cookies, response: Response) -> Response {
    (AppendHeaders(cookies.into_iter().map(|cookie| (SET_COOKIE, cookie))), response)
        .into_response()
}

/// `path`, with those of `pairs` that have a value.
fn link(path: &str, pairs: &[(&str, &str)]) -> String {
    let pairs = pairs.iter().filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish() {
        query if query.is_empty() => path.into(),
        query => format!("{path}?{query}"),
    }
}
