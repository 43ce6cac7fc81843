//! The style sheet, the script and the logo.

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};

use crate::server::{App, Logo};

pub(super) fn router(app: &App) -> Router<Arc<App>> {
    let asset = |kind, body: Bytes| {
        let headers = [
            (CONTENT_TYPE, kind),
            (CACHE_CONTROL, "max-age=600"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // An SVG that is opened by itself is a page, and could hold a script.
            (
                CONTENT_SECURITY_POLICY,
                "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:",
            ),
        ];
        get(async move || (headers, body))
    };
    let style = include_str!("assets/hallpass.css").to_owned() + &app.brand.style();
    let Logo { media_type, bytes } = app.brand.logo.clone();
    Router::new()
        .route("/assets/hallpass.css", asset("text/css; charset=utf-8", style.into()))
        .route(
            "/assets/hallpass.js",
            asset("text/javascript; charset=utf-8", include_str!("assets/hallpass.js").into()),
        )
        .route("/assets/logo", asset(media_type, bytes))
}
