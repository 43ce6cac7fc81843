//! Every route of the server, the layers around it, and its OpenAPI description.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::header::{CACHE_CONTROL, PRAGMA, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, StatusCode};
use tower::ServiceBuilder;
use tower_http::cors::{AllowHeaders, Any, CorsLayer};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::error::Failure;
use super::oauth::register::MAX_REGISTRATION_BYTES;
use super::params::MAX_FORM_BYTES;
use super::{App, accounts, admin, guards, oauth, operations, pages, rate};
use crate::manifest::MAX_MANIFEST_BYTES;
use crate::protocol::audit::MAX_BATCH_BYTES;
use crate::protocol::discovery::SERVER_METADATA;
use crate::protocol::operation::MAX_ANSWER_BYTES;
use crate::protocol::{ErrorBody, ErrorCode, dpop};

const TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(OpenApi)]
#[openapi(
    info(title = "Hallpass", description = "An OAuth authorization server for AI agents."),
    paths(oauth::metadata::metadata, pages::consent::ask, healthz, readyz)
)]
struct Description;

/// The server's API, as an OpenAPI document in JSON.
pub fn openapi() -> String {
    let mut document = Description::openapi();
    document.merge(for_agents().merge(for_guards()).merge(for_operators()).into_openapi());
    document.info.license = None;
    let components = document.components.get_or_insert_default();
    let bearers = ["service_secret", "handoff_secret", "admin_token"]
        .map(|name| (name, HttpAuthScheme::Bearer));
    for (name, scheme) in bearers.into_iter().chain([("client_secret", HttpAuthScheme::Basic)]) {
        components.add_security_scheme(name, SecurityScheme::Http(Http::new(scheme)));
    }
    document.to_pretty_json().unwrap_or_default() + "\n"
}

pub(super) fn router(app: &Arc<App>) -> Router {
    let cors = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([WWW_AUTHENTICATE, dpop::NONCE, RETRY_AFTER]);
    let rate_limit = from_fn_with_state(app.clone(), rate::limit);
    let for_agents = Router::from(for_agents()).method_not_allowed_fallback(wrong_method).layer(
        ServiceBuilder::new()
            .layer(cors.clone())
            .layer(rate_limit.clone())
            .layer(DefaultBodyLimit::max(MAX_FORM_BYTES)),
    );
    let for_operators = Router::from(for_operators()).method_not_allowed_fallback(wrong_method);
    let for_people = pages::router(app)
        .merge(for_operators)
        .layer(rate_limit)
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES));
    let beneath_issuer = for_agents.merge(for_people).merge(for_guards()).layer(from_fn(bounded));

    let root = Router::new()
        .without_v07_checks()
        .route(
            &app.issuer.well_known_path(SERVER_METADATA),
            get(oauth::metadata::metadata).layer(cors),
        )
        .route("/healthz", get(healthz))
        .route("/readyz", get(readyz))
        .fallback(pages::not_found);
    let router = match app.issuer.path() {
        "" => root.merge(beneath_issuer.without_v07_checks()),
        path => root.nest(path, beneath_issuer),
    };
    router.with_state(app.clone())
}

fn for_agents() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::default()
        .routes(routes!(oauth::token::token))
        .routes(routes!(oauth::revoke::revoke))
        .routes(routes!(oauth::introspect::introspect))
        .routes(routes!(oauth::push::push))
        .routes(routes!(oauth::device::start))
        .routes(routes!(operations::status::status))
        .routes(routes!(oauth::subscribe::subscribe))
        .routes(routes!(oauth::metadata::jwks))
        .merge(
            OpenApiRouter::default()
                .routes(routes!(oauth::register::register))
                .layer(DefaultBodyLimit::max(MAX_REGISTRATION_BYTES)),
        )
}

fn for_operators() -> OpenApiRouter<Arc<App>> {
    admin::api::router().routes(routes!(accounts::providers::handoff::confirm))
}

/// A guard has its service's secret and may be busy, so its rate is not limited.
fn for_guards() -> OpenApiRouter<Arc<App>> {
    let limited =
        |routes, bytes| OpenApiRouter::default().routes(routes).layer(DefaultBodyLimit::max(bytes));
    limited(routes!(guards::manifest::publish), MAX_MANIFEST_BYTES)
        .merge(limited(routes!(guards::audit::deliver), MAX_BATCH_BYTES))
        .merge(limited(routes!(guards::operations::begin), MAX_ANSWER_BYTES))
        .merge(limited(routes!(guards::operations::settle), MAX_ANSWER_BYTES + 1024))
        .routes(routes!(guards::feed::feed))
        .routes(routes!(guards::proof::claim))
}

/// Limits the time that a request takes, and keeps its answer out of caches (RFC 6749 §5.1).
async fn bounded(request: Request, next: Next) -> Response {
    let mut response =
        tokio::time::timeout(TIME_LIMIT, next.run(request)).await.unwrap_or_else(|_| {
            let refusal =
                ErrorCode::InvalidRequest.because("the request did not end within 30 seconds");
            Failure(refusal.with_status(StatusCode::REQUEST_TIMEOUT)).into_response()
        });
    if !response.headers().contains_key(CACHE_CONTROL) {
        response
            .headers_mut()
            .insert(CACHE_CONTROL, const { HeaderValue::from_static("no-store") });
        response.headers_mut().insert(PRAGMA, const { HeaderValue::from_static("no-cache") });
    }
    response
}

async fn wrong_method(method: Method) -> Failure {
    let method = crate::protocol::excerpt(method.as_str());
    let refusal =
        ErrorCode::InvalidRequest.because(format!("this endpoint does not take {method}"));
    Failure(refusal.with_status(StatusCode::METHOD_NOT_ALLOWED))
}

/// Whether the server is alive
#[utoipa::path(get, path = "/healthz", tag = "health", responses((status = 200, description = "It is")))]
async fn healthz() -> &'static str {
    "alive\n"
}

/// Whether the server is able to serve
#[utoipa::path(
    get, path = "/readyz", tag = "health",
    responses(
        (status = 200, description = "It is"),
        (status = 503, description = "It cannot reach its database", body = ErrorBody),
    ),
)]
async fn readyz(State(app): State<Arc<App>>) -> Result<&'static str, Failure> {
    app.store.head().await?;
    Ok("ready\n")
}
