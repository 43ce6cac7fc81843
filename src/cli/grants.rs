//! `hallpass grant`

use serde_json::json;

use super::args::Grant;
use super::{Config, Output};

pub(super) async fn run(command: Grant, config: Config, output: Output) -> anyhow::Result<()> {
    let server = config.open_existing().await?;
    let (user, agent) = match &command {
        Grant::List { user, agent } => (user.as_deref(), agent.as_deref().map(str::trim)),
        Grant::Revoke { id } => {
            let id = id.trim();
            server.admin().revoke_grant(id).await?;
            return Ok(output.say(format!("Revoked {id}"), json!({ "revoked": id }))?);
        }
    };
    let mut page = server.admin().grants("", user, agent).await?;
    let mut list = output.list(&["ID", "STATUS", "USER", "AGENT", "SERVICE", "SCOPES", "ENDS"])?;
    while let Some(last) = page.last() {
        for grant in &page {
            let status = format!("{:?}", grant.status).to_lowercase();
            let ends = grant.expires_at.map_or("when revoked".into(), |end| end.to_string());
            let columns = [
                &grant.id,
                &status,
                &grant.user_name,
                &grant.agent_name,
                &grant.service,
                &grant.scope,
                &ends,
            ];
            list.row(&columns.map(String::as_str), grant)?;
        }
        page = server.admin().grants(&last.id, user, agent).await?;
    }
    Ok(list.end()?)
}
