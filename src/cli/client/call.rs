//! `hallpass call`

use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use anyhow::Context;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Request, RequestBuilder};
use serde_json::json;

use super::args::Call;
use super::kept::Kept;
use super::login::{prompt, tell};
use crate::agent::Error;
use crate::cli::Output;
use crate::protocol::operation::IDEMPOTENCY_KEY;

/// The guard ends a stream with its token, which lasts no longer than this.
const LONGEST: Duration = Duration::from_secs(crate::protocol::MAX_TOKEN_LIFETIME.unsigned_abs());

pub(super) async fn run(
    Call { method, place, data, header, step_up, wait, idempotency_key }: Call,
    output: Output,
) -> anyhow::Result<()> {
    let (store, kept) = Kept::find(&place)?;
    let mut request = Request::new(method.clone(), place.url.parse()?);
    *request.headers_mut() = headers(&header)?;
    request.headers_mut().extend(idempotency_key.map(|key| (IDEMPOTENCY_KEY, key)));
    if let Some(data) = data {
        *request.body_mut() = Some(body(data)?.into());
        request
            .headers_mut()
            .entry(CONTENT_TYPE)
            .or_insert(HeaderValue::from_static("application/json"));
    }
    let mut session = kept.session(store).await?;
    if step_up {
        session = session.stepping_up(prompt(kept.device, true, output));
    }
    if wait {
        session = session.waiting(move |asked| {
            tell(
                output,
                format!(
                    "{}\nOpen this link to approve or decline it:\n{}",
                    asked.summary, asked.confirmation_uri
                ),
                json!(asked),
            );
        });
    }
    let (http, _) = session.request(method, "").build_split();
    let mut response =
        session.send(RequestBuilder::from_parts(http, request).timeout(LONGEST)).await?;

    let told = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    for (label, name) in [
        ("withheld", "hallpass-withheld"),
        ("link", "link"),
        ("location", "location"),
        ("etag", "etag"),
        ("replayed", "idempotent-replayed"),
    ] {
        if let Some(value) = told(name) {
            tell(output, format!("{label}: {value}"), json!({ label: value }));
        }
    }
    let mut out = io::stdout();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| Error::from(error.without_url()))?
    {
        out.write_all(&chunk).and_then(|()| out.flush())?;
    }
    Ok(if out.is_terminal() { writeln!(out) } else { Ok(()) }?)
}

fn headers(lines: &[String]) -> anyhow::Result<HeaderMap> {
    let header = |line: &String| {
        let parsed = line.split_once(':').and_then(|(name, value)| {
            Some((
                HeaderName::try_from(name.trim()).ok()?,
                HeaderValue::try_from(value.trim()).ok()?,
            ))
        });
        parsed.context(r#"a --header is not of the form "Name: value""#)
    };
    lines.iter().map(header).collect()
}

fn body(data: String) -> anyhow::Result<Vec<u8>> {
    match data.strip_prefix('@') {
        None => Ok(data.into()),
        Some("-") => {
            let mut bytes = Vec::new();
            io::stdin().read_to_end(&mut bytes)?;
            Ok(bytes)
        }
        Some(file) => std::fs::read(file).with_context(|| file.to_owned()),
    }
}
