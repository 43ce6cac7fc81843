//! A grant's audit records, in words for its user.

use super::sub_agents;
use super::when::When;
use crate::protocol::audit::{Event, Outcome, Record};
use crate::server::store::Grant;
use crate::server::{App, Error};

pub(super) struct Activity {
    /// The newest first.
    pub lines: Vec<Line>,
    /// If there are older records, the position that they come before.
    pub older: Option<i64>,
}

pub(super) struct Line {
    pub when: When,
    pub what: String,
    /// The manifest's name for the action.
    pub action: String,
    /// The name of the sub-agent that did it, or was handed a token.
    pub sub_agent: Option<String>,
    /// How it ended, unless it simply went through.
    pub outcome: Option<&'static str>,
    pub reason: String,
    /// What the agent received.
    pub fields: Vec<String>,
}

impl Activity {
    pub async fn of(app: &App, grant: &Grant, before: i64, most: usize) -> Result<Self, Error> {
        let mut rows = app.store.activity(&grant.id, before, most as i64 + 1).await?;
        let has_older = rows.len() > most;
        rows.truncate(most);
        let records =
            rows.iter().filter_map(|(_, json)| serde_json::from_str::<Record<'_>>(json).ok());
        // Another service's guard has no say in this grant's history.
        let records = records.filter(|record| record.service == grant.service.as_str());
        let (mut lines, mut ended) = (Vec::new(), Vec::new());
        for record in records.collect::<Vec<_>>() {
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
            let sub_agent = match record.sub_agents.first() {
                Some(id) => Some(sub_agents::name(app, id).await?),
                None => None,
            };
            lines.push(Line::new(&record, sub_agent, app.clock.seconds()));
        }
        Ok(Self { lines, older: rows.last().map(|(position, _)| *position).filter(|_| has_older) })
    }
}

impl Line {
    fn new(record: &Record<'_>, sub_agent: Option<String>, now: i64) -> Self {
        let is_request = record.event == Event::Request;
        let what = match record.event {
            Event::Consent => "You allowed access".into(),
            Event::Delegation => "Handed on a token".into(),
            Event::Limits => "You changed the limits".into(),
            Event::Approval if record.outcome == Outcome::Allowed => {
                format!("You approved: {}", record.action.replace('_', " "))
            }
            Event::Approval => format!("You declined: {}", record.action.replace('_', " ")),
            Event::Settlement => {
                format!("{}: {}", sentence(&record.action.replace('_', " ")), &*record.reason)
            }
            Event::Revocation => sentence(&record.reason),
            _ if record.action.is_empty() => "Something that the service does not offer".into(),
            _ => sentence(&record.action.replace(['_', '-', '/'], " ")),
        };
        let outcome = match record.outcome {
            Outcome::Allowed => None,
            Outcome::Refused if record.event == Event::Approval => None,
            Outcome::Refused if record.reason.starts_with("confirmation_required") => Some("Asked"),
            Outcome::Refused => Some("Refused"),
            Outcome::Started => Some("Started"),
            Outcome::Failed => Some("Failed"),
            Outcome::Interrupted => Some("Interrupted"),
        };
        // A refusal's reason starts with its error code.
        let reason = record.reason.split_once(": ").filter(|_| is_request);
        Self {
            when: When::new(record.time.as_second(), now),
            what,
            action: record.action.to_string(),
            sub_agent,
            outcome,
            reason: reason.map(|(_, why)| sentence(why)).unwrap_or_default(),
            fields: record.fields.iter().filter(|_| is_request).map(|f| f.to_string()).collect(),
        }
    }
}

fn sentence(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}
