//! A user's own data as files. Activity has no end, so it is sent as it is read.

use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use serde_json::{Value, json};

use super::story::{Line, Story};
use super::visit::Member;
use super::{PAGE_HEADERS, Page, activity};
use crate::protocol::audit::Record;
use crate::server::operations::timestamp;
use crate::server::store::Sought;
use crate::server::words::Locale;
use crate::server::{App, Error, GrantSummary, UserSummary};

const AT_ONCE: usize = 1000;
const COLUMNS: [&str; 10] = [
    "time",
    "agent",
    "service",
    "outcome",
    "what_happened",
    "action",
    "fields",
    "cause",
    "grant",
    "trace_id",
];

/// The activity that the filters in the query ask for.
pub(super) async fn csv(visit: Member) -> Page {
    let Ok(sought) = activity::sought(&visit) else { return activity::show(visit).await };
    let t = visit.t.clone();
    // Without the mark, Excel reads the text in the system's own encoding.
    let heading = format!("\u{feff}{}\r\n", COLUMNS.join(","));
    let rows = pages(visit.app, visit.t, sought).map(move |lines| {
        let mut out = csv::WriterBuilder::new();
        let mut out = out
            .quote_style(csv::QuoteStyle::Always)
            .terminator(csv::Terminator::CRLF)
            .from_writer(Vec::new());
        // Writing rows of one length to memory cannot fail.
        lines?
            .iter()
            .filter_map(|line| row(&t, line))
            .for_each(|row| drop(out.write_record(row.map(inert))));
        Ok(out.into_inner().unwrap_or_default())
    });
    Ok(file(
        "activity.csv",
        "text/csv; charset=utf-8",
        stream::iter([Ok(heading.into())]).chain(rows),
    ))
}

/// The account, and the activity that the filters in the query ask for.
pub(super) async fn json(visit: Member) -> Page {
    let Ok(sought) = activity::sought(&visit) else { return activity::show(visit).await };
    let start = format!(r#"{{"account":{},"activity":["#, account(&visit).await?);
    let mut separator = "\n";
    let records = pages(visit.app, visit.t, sought).map(move |lines| {
        let entry = |line: &Line| {
            let sentence = json!(line.sentence.plain());
            format!(
                r#"{}{{"sentence":{sentence},"record":{}}}"#,
                std::mem::replace(&mut separator, ",\n"),
                line.json
            )
        };
        Ok(lines?.iter().map(entry).collect::<String>().into_bytes())
    });
    let [start, end] = [start, "\n]}\n".into()].map(|text| stream::iter([Ok(text.into_bytes())]));
    Ok(file("export.json", "application/json", start.chain(records).chain(end)))
}

async fn account(Member { app, session, t, .. }: &Member) -> Result<Value, Error> {
    let (user, mut grants, mut operations) = (&session.user, Vec::new(), Vec::new());
    for grant in app.store.grants_of(&user.id, t.now, 0, i64::MAX).await? {
        let all =
            app.store.connection().await?.read().operations_of(&grant.id, 0, i64::MAX).await?;
        for operation in all {
            let signed = match operation.expires_at {
                Some(_) => app.store.signed_terms(&operation.id).await?,
                None => None,
            };
            operations.push(json!({
                "id": operation.id,
                "grant": operation.grant_id,
                "action": operation.action,
                "status": operation.status(t.now),
                "created_at": timestamp(operation.created_at),
                "shown": *operation.shown,
                "signed_terms": signed,
            }));
        }
        grants.push(GrantSummary::of(grant, t.now));
    }
    let passkeys = app.store.passkeys_of(&user.id).await?.into_iter();
    let passkeys = passkeys.map(
        |own| json!({ "id": own.id, "name": own.name, "created_at": timestamp(own.created_at) }),
    );
    let logins = app.store.logins(&user.id, t.now).await?.into_iter().map(|own| {
        json!({ "method": own.method, "browser": own.browser, "address": own.address, "created_at": timestamp(own.created_at) })
    });
    Ok(json!({
        "user": UserSummary::from(user.clone()),
        "time_zone": user.time_zone,
        "budget": *user.budget,
        "rules": *user.rules,
        "passkeys": Vec::from_iter(passkeys),
        "logins": Vec::from_iter(logins),
        "grants": grants,
        "operations": operations,
    }))
}

fn pages(app: Arc<App>, t: Locale, sought: Sought) -> impl Stream<Item = Result<Vec<Line>, Error>> {
    stream::try_unfold(Some(sought), move |sought| {
        let (app, t) = (app.clone(), t.clone());
        async move {
            let Some(sought) = sought else { return Ok(None) };
            let Story { lines, older } = Story::of(&app, &t, &sought, AT_ONCE).await?;
            Ok(Some((lines, older.map(|before| Sought { before, ..sought }))))
        }
    })
}

fn row(t: &Locale, line: &Line) -> Option<[String; COLUMNS.len()]> {
    let record: Record<'_> = serde_json::from_str(&line.json).ok()?;
    Some([
        t.local(line.at).strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        line.agent.clone(),
        line.service.clone(),
        line.kind.as_str().into(),
        line.sentence.plain(),
        record.action.to_string(),
        line.fields.join(" "),
        line.cause.clone(),
        record.grant.to_string(),
        record.trace_id.to_string(),
    ])
}

/// Marks as text whatever a spreadsheet could take for a formula, whichever separator it splits at.
fn inert(cell: String) -> String {
    let pieces = cell.split_inclusive([';', ',', '\t', '\r', '\n']).map(|piece| {
        let start = piece.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{piece}", if is_formula { "'" } else { "" })
    });
    pieces.collect()
}

fn file(
    name: &str,
    kind: &str,
    body: impl Stream<Item = Result<Vec<u8>, Error>> + Send + 'static,
) -> Response {
    let headers = [
        (CONTENT_TYPE, kind.to_owned()),
        (CONTENT_DISPOSITION, format!(r#"attachment; filename="{name}""#)),
    ];
    (PAGE_HEADERS, headers, Body::from_stream(body)).into_response()
}
