//! Deciding whether a request may reach the service, and in what form.

use axum::body::Body;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use crate::guard::enforce::{Enforcer, Plan, strip_headers};
use crate::guard::operation::Operation;
use crate::manifest::{Action, Encoding};
use crate::minimize::{Form, Input};
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::{FORM, Refusal, media_type};

/// Checks the parameters and the body, and strips the headers that must not pass.
pub(in crate::guard) async fn admit(
    enforcer: &Enforcer,
    action: &Action,
    plan: &Plan,
    request: &mut Parts,
    body: Body,
    operation: Option<&mut Operation>,
) -> Result<Bytes, Refusal> {
    let query = request.uri.query().unwrap_or_default();
    // Some frameworks split on it too, and would see parameters that we did not.
    if query.contains(';') {
        return Err(InvalidRequest.because("the query holds a semicolon; encode it as %3B"));
    }
    let mut body = enforcer.limits.read_request(body).await?;
    let content_type =
        (!body.is_empty()).then(|| body_type(action, &request.headers)).transpose()?;
    let form = (action.body == Encoding::Form && !body.is_empty())
        .then(|| Form::parse(&body))
        .transpose()?;

    let routed = action.route.iter().zip(enforcer.path(request));
    let input = Input {
        path: routed.flat_map(|(route, path)| route.arguments(path)).collect(),
        query: form_urlencoded::parse(query.as_bytes()).collect(),
        body: form.as_ref().map_or(&*body, |form| &form.json).into(),
    };
    let terms = plan.rules.check(action, &input)?;
    if let Some(operation) = operation {
        operation.describe(action, &input, &request.headers);
    }
    if let Some(terms) = terms {
        request.extensions.insert(terms);
    }

    // The answer to a conditional read would tell when a withheld field changes.
    let probes = |name: &HeaderName| {
        name.as_str().starts_with("if-") && !action.changes && !plan.rules.is_whole()
    };
    let declared = |name: &HeaderName| action.request_headers.contains(name) && !probes(name);
    // It chooses among the service's formats, and the filter decides whatever comes.
    let is_stream = |value: &&HeaderValue| value.as_bytes().starts_with(b"text/event-stream");
    let stream = request.headers.get(ACCEPT).filter(is_stream).is_some();
    strip_headers(&mut request.headers, declared);
    request.headers.entry(ACCEPT).or_insert(match (action.unfiltered, stream) {
        (true, _) => const { HeaderValue::from_static("*/*") },
        (_, true) => const { HeaderValue::from_static("text/event-stream") },
        _ => const { HeaderValue::from_static("application/json, */*;q=0.1") },
    });
    let Some(content_type) = content_type else { return Ok(Bytes::new()) };
    if let Some(form) = form {
        body = Bytes::from(form.encoded);
    }
    request.headers.insert(CONTENT_TYPE, content_type);
    request.headers.insert(CONTENT_LENGTH, body.len().into());
    Ok(body)
}

/// The body's media type, without parameters that could change how it is decoded.
fn body_type(action: &Action, headers: &HeaderMap) -> Result<HeaderValue, Refusal> {
    let known: &[_] = match action.body {
        Encoding::Json => &["application/json", "application/merge-patch+json"],
        Encoding::Form => &[FORM],
    };
    let sent = known.iter().find(|known| media_type(headers).eq_ignore_ascii_case(known));
    sent.map(|sent| HeaderValue::from_static(sent)).ok_or_else(|| {
        let refusal =
            InvalidRequest.because(format!("the body's Content-Type must be {}", known[0]));
        refusal.with_status(StatusCode::UNSUPPORTED_MEDIA_TYPE)
    })
}
