//! `hallpass agent` and `hallpass service`

use std::path::Path;

use serde_json::json;

use super::args::{Agent, Service};
use super::{Config, Output};
use crate::manifest::Mistakes;
use crate::protocol::AgentKey;
use crate::server::{AgentKeys, AgentProfile, NewAgent, Secret};

pub(super) async fn agent(command: Agent, config: Config, output: Output) -> anyhow::Result<()> {
    match command {
        Agent::Add {
            name,
            operator,
            redirect_uri: redirect_uris,
            confidential,
            jwks,
            device,
            scope: scopes,
        } => {
            let keys = jwks.map(keys).transpose()?;
            let profile = AgentProfile {
                name,
                operator,
                redirect_uris,
                scopes,
                keys,
                device,
                ..AgentProfile::default()
            };
            let added = config.open().await?.admin().add_agent(profile, confidential).await?;
            let NewAgent { client_id, client_secret, redirect_uris } = &added;
            let mut value = json!({ "client_id": client_id, "redirect_uris": redirect_uris });
            let mut lines = vec![format!("client_id: {client_id}")];
            lines.extend(redirect_uris.iter().map(|uri| format!("redirect_uri: {uri}")));
            if let Some(secret) = client_secret.as_ref().map(Secret::expose) {
                value["client_secret"] = secret.into();
                lines.push(format!(
                    "client_secret: {secret}\nKeep the secret now: it cannot be shown again."
                ));
            }
            output.say(lines.join("\n"), value)?;
        }
        Agent::List => {
            let server = config.open_existing().await?;
            let mut list = output.list(&["CLIENT_ID", "NAME", "OPERATOR", "VOUCHED_BY"])?;
            let mut page = server.admin().agents("").await?;
            while let Some(last) = page.last() {
                for agent in &page {
                    let AgentProfile { name, operator, vouched_by, .. } = &agent.profile;
                    let voucher = format!("{vouched_by:?}").to_lowercase();
                    list.row(
                        &[&agent.client_id, name, operator.as_deref().unwrap_or("-"), &voucher],
                        agent,
                    )?;
                }
                page = server.admin().agents(&last.client_id).await?;
            }
            list.end()?;
        }
        Agent::Remove { id } => {
            config.open_existing().await?.admin().remove_agent(id.trim()).await?;
            output.say("Removed the agent and ended its tokens", json!({ "removed": id }))?;
        }
    }
    Ok(())
}

fn keys(place: String) -> anyhow::Result<AgentKeys> {
    if place.contains("://") {
        return Ok(AgentKeys::JwksUri(place));
    }
    let text = Mistakes::read(Path::new(&place), 64 << 10)?;
    let set = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    AgentKey::all_in(&set).map(AgentKeys::Jwks).map_err(|why| anyhow::anyhow!("{place} {why}"))
}

pub(super) async fn service(
    command: Service,
    config: Config,
    output: Output,
) -> anyhow::Result<()> {
    match command {
        Service::Add { url, new_secret } => {
            let secret = config.open().await?.admin().add_service(&url, new_secret).await?;
            let secret = secret.expose();
            let text = format!(
                "url: {url}\nsecret: {secret}\nGive the secret to the guard now: it cannot be shown again."
            );
            output.say(text, json!({ "url": url, "secret": secret }))?;
        }
        Service::List => {
            let services = config.open_existing().await?.admin().services().await?;
            let mut list = output.list(&["URL", "MANIFEST", "OWNER"])?;
            for service in &services {
                let version = service.manifest.as_deref().unwrap_or("not published yet");
                list.row(
                    &[service.url.as_str(), version, service.owner.as_deref().unwrap_or("")],
                    service,
                )?;
            }
            list.end()?;
        }
        Service::Manifest { version } => {
            let text = config.open_existing().await?.admin().manifest(version.trim()).await?;
            output.say(text.trim_end(), json!({ "version": version, "manifest": text }))?;
        }
        Service::Remove { url } => {
            config.open_existing().await?.admin().remove_service(&url).await?;
            output.say("Removed the service and ended its grants", json!({ "removed": url }))?;
        }
    }
    Ok(())
}
