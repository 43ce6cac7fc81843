//! `hallpass audit explain`

use anyhow::ensure;
use serde_json::Value;

use super::Output;
use super::output::Progress;
use crate::protocol::TraceId;
use crate::server::{Admin, Grounds, Step};

/// A record's members, as a step lists them.
const MEMBERS: [&str; 11] = [
    "reason",
    "status",
    "user",
    "agent",
    "sub_agents",
    "service",
    "grant",
    "operation",
    "scope",
    "fields",
    "manifest",
];
/// Those that a grant's history need not repeat are left out.
const IN_HISTORY: [&str; 5] = ["reason", "operation", "scope", "fields", "manifest"];

pub(super) async fn run(admin: Admin<'_>, trace: TraceId, output: Output) -> anyhow::Result<()> {
    let found = admin.explain(trace, Progress("Searched").shown()).await?;
    ensure!(!found.steps.is_empty(), "no audit record has the trace id {trace}");
    let mut lines = vec![format!("Decisions under the trace id {trace}")];
    lines.extend(found.steps.iter().flat_map(|step| describe(step, &MEMBERS)));
    lines.extend(
        found.more.then(|| "It has more records; `hallpass audit export` writes them all.".into()),
    );
    // A guard that spools delivers late, so time orders these better than the chain does.
    let time = |step: &Step| {
        step.record["time"].as_str().and_then(|time| time.parse::<jiff::Timestamp>().ok())
    };
    let began = found.steps.iter().filter_map(time).min();
    for Grounds { grant, history, .. } in &found.grants {
        let end = grant.expires_at.map_or("when it is revoked".into(), |end| format!("at {end}"));
        let details = grant.authorization_details.iter().map(|entry| serde_json::json!(entry));
        lines.extend([
            String::new(),
            format!("The grant {}, from {} to {}", grant.id, grant.user_name, grant.agent_name),
            format!(
                "It is {} now, and ends {end}. It now allows",
                format!("{:?}", grant.status).to_lowercase()
            ),
        ]);
        lines.extend(details.map(|entry| format!("  {entry}")));
        lines.push(format!("The user decided under the manifest version {}", grant.manifest));
        let (before, after): (Vec<_>, Vec<_>) =
            history.iter().partition(|step| time(step) <= began);
        for (heading, steps) in [("Up to the first decision above:", before), ("After it:", after)]
        {
            lines.extend(
                (!steps.is_empty()).then(|| [String::new(), heading.into()]).into_iter().flatten(),
            );
            lines.extend(steps.into_iter().flat_map(|step| describe(step, &IN_HISTORY)));
        }
    }
    lines.extend([String::new(), "`hallpass service manifest VERSION` prints a manifest.".into()]);
    let lines: Vec<_> =
        lines.iter().map(|line| line.replace(char::is_control, "\u{fffd}")).collect();
    Ok(output.say(lines.join("\n"), &found)?)
}

fn describe(Step { record, rule, signed, .. }: &Step, members: &[&str]) -> Vec<String> {
    let [time, event, action, outcome] =
        ["time", "event", "action", "outcome"].map(|name| text(&record[name]));
    let what = format!("{event} {action}");
    let mut facts: Vec<_> = members.iter().map(|name| (*name, text(&record[name]))).collect();
    if let Some(rule) = rule {
        let keys = ["route", "tool", "scope", "approval", "irreversible", "passkey"];
        let said = keys.into_iter().filter_map(|key| {
            Some(format!("{key} = {}", rule.get(key).filter(|value| *value != "none")?))
        });
        facts.push(("it says", Vec::from_iter(said).join(", ")));
    }
    if let Some(signed) = signed {
        let verdict = if signed.holds { "holds" } else { "DOES NOT HOLD" };
        let passkey = text(&record["signature"]["passkey"]);
        facts.push((
            "signature",
            format!("by the passkey {passkey}; it {verdict} over these terms"),
        ));
        facts.push(("terms", signed.terms.clone()));
    }
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
    let heading = format!("#{}  {time}  {}: {outcome}", record["position"], what.trim_end());
    [String::new(), heading]
        .into_iter()
        .chain(facts.map(|(name, value)| format!("  {name:<11}{value}")))
        .collect()
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(", "),
        other => other.to_string(),
    }
}
