//! A guard delivers audit records. Each is stored once, however often it is sent.

use std::collections::HashSet;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use http::StatusCode;

use super::FromGuard;
use crate::protocol::ErrorCode::{InvalidRequest, TemporarilyUnavailable};
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::feed::AUDIT_PATH;
use crate::protocol::{ErrorBody, Scope, TraceId, excerpt};
use crate::server::audit::Entry;
use crate::server::error::Failure;
use crate::server::store::Write;
use crate::server::{App, Error};

/// Store a batch of audit records
#[utoipa::path(
    post, path = AUDIT_PATH, tag = "guard", security(("service_secret" = [])),
    params(
        ("service" = String, Query, description = "The service's URL"),
        ("source" = String, Query, description = "A name for this run of this guard"),
        ("first" = i64, Query, description = "The first record's number in its source, from 1"),
    ),
    request_body(content = String, content_type = "application/jsonl"),
    responses(
        (status = 204, description = "Every record is stored, now or from before"),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn deliver(
    State(app): State<Arc<App>>,
    guard: FromGuard,
    body: Result<Bytes, BytesRejection>,
) -> Result<StatusCode, Failure> {
    let (body, first) = (body?, guard.number("first")?);
    let (service, source) = (guard.service.as_str(), guard.params.require("source")?);
    if !Scope::is_name(source) || source == Entry::SERVER || first == 0 {
        return Err(InvalidRequest
            .because("`source` must be a new name, and `first` at least 1")
            .into());
    }
    let lines =
        str::from_utf8(&body).map_err(|_| InvalidRequest.because("the body is not UTF-8"))?;

    let stored = app.store.stored_from(service, source).await?;
    let mut records = Vec::new();
    for (number, line) in (first..).zip(lines.lines()).filter(|(number, _)| *number > stored) {
        let wrong =
            |why: &str| InvalidRequest.because(format!("record {number}: {}", excerpt(why)));
        let record: Record<'_> = serde_json::from_str(line).map_err(|e| wrong(&e.to_string()))?;
        // A guard speaks only of requests, and only of its own service's.
        let is_storable = !record.grant.contains('\0') && !record.user.contains('\0');
        if record.event != Event::Request || record.signature.is_some() || !is_storable {
            return Err(wrong("it is not the record of a guarded request").into());
        }
        records.push((number, Record { service: service.into(), ..record }));
    }
    let Some(&(last, _)) = records.last() else { return Ok(StatusCode::NO_CONTENT) };
    let (erased, origin) = (erased_among(&app, &records).await?, Arc::<str>::from(source));
    let entry = |(number, mut record): (i64, Record<'_>)| {
        if erased.contains(&*record.grant) {
            let bare = Record::new(record.time, record.event, record.outcome, TraceId::random());
            record = Record {
                service: record.service,
                action: record.action,
                status: record.status,
                ..bare
            };
        }
        Entry::new(&record, Some((origin.clone(), number)))
    };
    let entries = records.into_iter().map(entry).collect();
    if !app.store.commit(Write::take_from(service, source, stored, last, entries)).await? {
        return Err(TemporarilyUnavailable
            .because("another batch of this source came first")
            .into());
    }
    Ok(StatusCode::NO_CONTENT)
}

/// At least those grants in `records` whose user is erased, and so must not be named again.
async fn erased_among(app: &App, records: &[(i64, Record<'_>)]) -> Result<HashSet<String>, Error> {
    // A guard accepts no token long after its grant has ended, but it names any that it refuses.
    let earliest = records.iter().map(|(_, record)| record.time.as_second()).min().unwrap_or(0);
    let refused = records.iter().filter(|(_, record)| record.outcome == Outcome::Refused);
    let refused: HashSet<_> = refused.map(|(_, record)| &*record.grant).collect();
    let mut erased = HashSet::from_iter(app.store.erased_grants(earliest - 10 * 60, "").await?);
    for grant in refused.into_iter().filter(|grant| !grant.is_empty()) {
        erased.extend(app.store.erased_grants(i64::MAX, grant).await?);
    }
    Ok(erased)
}
