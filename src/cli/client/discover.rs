//! `hallpass discover`

use serde_json::{Map, Value, json};

use crate::agent::Agent;
use crate::cli::Output;

pub(super) async fn run(url: &str, output: Output) -> anyhow::Result<()> {
    let agent = Agent::discover(url, "").await?;
    let (found, mut value) = (agent.discovery(), json!(agent.discovery()));
    let mut lines = vec![
        format!("{} {}", found.service, found.resource.resource_name),
        format!("Server: {}", found.issuer),
    ];
    if found.resource.capabilities_uri.is_empty() {
        lines.push(format!("Scopes: {}", found.resource.scopes_supported.join(" ")));
    } else {
        value["capabilities"] = agent.capabilities().await?;
        lines.extend(describe(&value["capabilities"]));
    }
    // The words are the service's, and a terminal would obey its control characters.
    let lines: Vec<_> = lines.iter().map(|line| line.replace(char::is_control, " ")).collect();
    Ok(output.say(lines.join("\n"), value)?)
}

fn describe(capabilities: &Value) -> Vec<String> {
    let members = |value| Value::as_object(value).into_iter().flat_map(Map::iter);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let scopes =
        members(&capabilities["scopes"]).map(|(name, scope)| (name.clone(), text(&scope["label"])));
    let details = members(&capabilities["resources"]).flat_map(|(resource, about)| {
        members(&about["details"])
            .map(move |(name, detail)| (format!("{resource}:{name}"), text(&detail["label"])))
    });
    let actions = members(&capabilities["actions"]).map(|(name, action)| {
        let called = action["route"].as_str().map_or_else(|| format!("MCP {name}"), str::to_owned);
        (called, action["scope"].as_str().unwrap_or("public").to_owned())
    });
    [
        table("Scopes", scopes.collect()),
        table("Details", details.collect()),
        table("Actions", actions.collect()),
    ]
    .concat()
}

fn table(heading: &str, rows: Vec<(String, String)>) -> Vec<String> {
    let width = rows.iter().map(|(left, _)| left.len()).max().map(|widest| widest.min(40));
    let Some(width) = width else { return Vec::new() };
    let rows = rows.iter().map(|(left, right)| format!("  {left:width$}  {right}"));
    [String::new(), heading.to_owned()].into_iter().chain(rows).collect()
}
