//! The cookies that the pages set.

use cookie::{Cookie, SameSite};
use http::header::COOKIE;
use http::{HeaderMap, HeaderValue};

use crate::server::App;

pub(in crate::server) fn get(app: &App, headers: &HeaderMap, name: &str) -> Option<String> {
    all(app, headers).find(|(own, _)| own == name).map(|(_, value)| value)
}

/// Each one's name and value.
pub(super) fn all(app: &App, headers: &HeaderMap) -> impl Iterator<Item = (String, String)> {
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies
        .filter_map(|own| Some((own.name().strip_prefix(prefix(app))?.into(), own.value().into())))
}

/// A `Set-Cookie` header.
pub(super) fn set(app: &App, name: &str, value: &str, seconds: i64) -> HeaderValue {
    let cookie = Cookie::build((format!("{}{name}", prefix(app)), value))
        .path("/")
        .http_only(true)
        .secure(app.issuer.is_https())
        .same_site(SameSite::Lax)
        .max_age(cookie::time::Duration::seconds(seconds));
    cookie.to_string().try_into().unwrap_or(HeaderValue::from_static(""))
}

/// It stops another host of the same site from setting the cookie.
fn prefix(app: &App) -> &'static str {
    if app.issuer.is_https() { "__Host-" } else { "" }
}
