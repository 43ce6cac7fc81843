//! A user's audit records, in plain sentences.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::choices::listed;
use super::sub_agents;
use crate::Manifest;
use crate::manifest::Action;
use crate::protocol::audit::{Event, Outcome, Record};
use crate::server::accounts::Method;
use crate::server::audit::Kind;
use crate::server::store::{Grant, Listed, Sought};
use crate::server::words::{self, Locale, Phrase, When};
use crate::server::{App, Error};

/// What a revocation's reason holds, and the name of its sentence.
const REVOKERS: [(&str, &str); 6] = [
    ("by the user", "user"),
    ("by the operator", "operator"),
    ("by the agent", "agent"),
    ("standing rule", "rule"),
    ("one token", "token"),
    ("", "theft"),
];

pub(super) struct Story {
    /// The newest first.
    pub lines: Vec<Line>,
    /// If there are older records, what they come before.
    pub older: Option<(i64, i64)>,
}

pub(super) struct Line {
    pub at: i64,
    pub day: String,
    pub time: When,
    pub kind: Kind,
    pub sentence: Phrase,
    /// What follows it: who acted, why it was refused, or what the agent received.
    pub notes: Vec<Phrase>,
    pub agent: String,
    pub service: String,
    /// A refusal's cause, as its agent was told it.
    pub cause: String,
    /// What the agent received.
    pub fields: Vec<String>,
    /// The record itself.
    pub json: String,
}

impl Story {
    pub async fn of(app: &App, t: &Locale, sought: &Sought, most: usize) -> Result<Self, Error> {
        let mut rows = app.store.activity(sought, most as i64 + 1).await?;
        let has_older = rows.len() > most;
        rows.truncate(most);
        let (mut teller, mut lines, mut ended) =
            (Teller { app, t, grants: HashMap::new() }, Vec::new(), Vec::new());
        for Listed { record: json, .. } in &rows {
            let Ok(record) = serde_json::from_str::<Record<'_>>(json) else { continue };
            // The start of a change says nothing once its outcome is listed.
            let call = (record.trace_id, record.action.to_string());
            if record.outcome != Outcome::Started {
                ended.push(call);
            } else if let Some(outcome) =
                ended.iter().position(|other| *other == call && record.fields.is_empty())
            {
                ended.swap_remove(outcome);
                continue;
            }
            lines.extend(teller.line(&record, json).await?);
        }
        Ok(Self { lines, older: rows.last().map(|row| (row.at, row.seq)).filter(|_| has_older) })
    }

    /// The lines of each day.
    pub fn days(&self) -> impl Iterator<Item = &[Line]> {
        self.lines.chunk_by(|one, other| one.day == other.day)
    }
}

struct Teller<'a> {
    app: &'a App,
    t: &'a Locale,
    grants: HashMap<String, Option<Grant>>,
}

impl Teller<'_> {
    async fn line(&mut self, record: &Record<'_>, json: &str) -> Result<Option<Line>, Error> {
        let (app, t, kind) = (self.app, self.t, Kind::of(record));
        if !self.grants.contains_key(&*record.grant) {
            self.grants.insert(record.grant.to_string(), app.store.grant(&record.grant).await?);
        }
        let grant = self.grants.get(&*record.grant).and_then(Option::as_ref);
        // Another service's guard has no say in this grant's history.
        if record.event == Event::Request
            && grant.is_none_or(|grant| record.service != &*grant.service)
        {
            return Ok(None);
        }
        let agent = match grant {
            Some(grant) => words::agent(t.language, &grant.agent),
            None if record.agent.is_empty() => String::new(),
            None => sub_agents::name(app, t, &record.agent).await?,
        };
        let manifest = self.manifest(record, grant).await;
        let service = manifest
            .as_ref()
            .map_or(&*record.service, |manifest| t.label(&manifest.name))
            .to_owned();
        let action = manifest
            .iter()
            .flat_map(|own| own.actions())
            .find(|action| record.action == &*action.name);
        let label = match action {
            Some(action) => t.label(&action.label).to_owned(),
            None if record.action.is_empty() => t.say("action-unknown").plain(),
            None => words::name(record.action.trim_start_matches(Method::PROVIDER)),
        };
        let sentence = t.pick("story", &plot(record, kind, action));
        let sentence =
            sentence.naming("agent", &agent).naming("service", &service).naming("action", &label);

        let mut notes = Vec::new();
        if let Some(id) = record.sub_agents.first() {
            notes
                .push(t.say("note-sub-agent").naming("name", &sub_agents::name(app, t, id).await?));
        }
        // A refusal's reason starts with its error code.
        let (code, cause) = record
            .reason
            .split_once(": ")
            .filter(|_| matches!(kind, Kind::Refused | Kind::Failed))
            .unwrap_or_default();
        let why = format!("why-{code}");
        notes.extend(words::has(&why).then(|| t.say(&why)));
        let fields: Vec<_> = record
            .fields
            .iter()
            .filter(|_| record.event == Event::Request)
            .map(|field| field.to_string())
            .collect();
        let details = manifest
            .as_ref()
            .zip(grant)
            .map(|(manifest, grant)| received(t, manifest, grant, action, &fields));
        if let Some(details) = details.filter(|details| !details.is_empty()) {
            let id = if kind == Kind::Started { "note-may-receive" } else { "note-received" };
            notes.push(t.say(id).naming("details", &listed(t, &details)));
        }
        let at = record.time.as_second();
        let (day, time, cause) =
            (t.day(t.local(at).datetime()), t.clock(at), words::short(cause, 300));
        Ok(Some(Line {
            at,
            day,
            time,
            kind,
            sentence,
            notes,
            agent,
            service,
            cause,
            fields,
            json: json.into(),
        }))
    }

    async fn manifest(&self, record: &Record<'_>, grant: Option<&Grant>) -> Option<Arc<Manifest>> {
        let version = Some(&*record.manifest)
            .filter(|own| !own.is_empty())
            .or(grant.map(|grant| &*grant.manifest))?;
        self.app.registry.manifest(&self.app.store, version).await.ok()
    }
}

/// Which sentence tells `record`.
fn plot(record: &Record<'_>, kind: Kind, action: Option<&Action>) -> String {
    let (is_allowed, reason) = (record.outcome == Outcome::Allowed, &*record.reason);
    let name = match record.event {
        Event::Request if kind == Kind::Done && action.is_some_and(|action| action.changes) => {
            "changed"
        }
        Event::Request => kind.as_str(),
        Event::Delegation if is_allowed => "delegated",
        Event::Token | Event::Delegation => "token-refused",
        Event::Consent if is_allowed => "allowed",
        Event::Consent if reason.contains("user denied") => "denied",
        Event::Consent => "turned-away",
        Event::Approval if record.signature.is_some() => "signed",
        Event::Approval if is_allowed => "approved",
        Event::Approval => "declined",
        Event::Limits if record.grant.is_empty() => "budget",
        Event::Limits => "limits",
        Event::Narrowing if reason.contains("standing rule") => "narrowed-rule",
        Event::Narrowing => "narrowed",
        Event::Settlement if reason.ends_with("not performed") => "not-performed",
        Event::Settlement => "performed",
        Event::Revocation => {
            let by = REVOKERS.into_iter().find(|(mark, _)| reason.contains(mark));
            return format!("revoked-{}", by.unwrap_or_default().1);
        }
        Event::Login if !is_allowed => "login-refused",
        Event::Login if record.action.starts_with(Method::PROVIDER) => "login-provider",
        Event::Login if record.action == "passkey" => "login-passkey",
        Event::Login => "login",
        _ => {
            let own = record.action.replace(' ', "-");
            return if words::has(&format!("story-{own}")) { own } else { "account".into() };
        }
    };
    name.into()
}

/// The labels of the details that `fields` belong to.
fn received<'a>(
    t: &Locale,
    manifest: &'a Manifest,
    grant: &Grant,
    action: Option<&Action>,
    fields: &[String],
) -> Vec<&'a str> {
    let mut labels = IndexSet::new();
    for resource in
        action.iter().flat_map(|action| &action.records).map(|records| &*records.resource)
    {
        // A field of another resource than the action's own is named with it.
        let prefix = if action.and_then(Action::resource) == Some(resource) {
            String::new()
        } else {
            format!("{resource}:")
        };
        let sent: HashSet<_> =
            fields.iter().filter_map(|field| field.strip_prefix(&prefix)).collect();
        // A field that is masked belongs to two details, and the grant says which.
        let masks = manifest.details(resource).filter(|(_, detail)| detail.mask.is_some());
        let masked: HashSet<_> = masks.flat_map(|(_, detail)| &detail.fields).collect();
        for (name, detail) in manifest.details(resource) {
            let mut own = detail.fields.iter().filter(|path| sent.contains(path.as_str()));
            if own.any(|path| !masked.contains(path) || grant.access.has_detail(resource, name)) {
                labels.insert(t.label(&detail.label));
            }
        }
    }
    labels.into_iter().collect()
}
