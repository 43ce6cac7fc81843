//! `hallpass operation`

use serde_json::json;

use super::args::Operation;
use super::{Config, Output};

pub(super) async fn run(command: Operation, config: Config, output: Output) -> anyhow::Result<()> {
    let server = config.open_existing().await?;
    if let Operation::Settle { id, performed, .. } = command {
        server.admin().settle(id.trim(), performed).await?;
        return Ok(output.say(format!("Settled {}", id.trim()), json!({ "settled": id.trim() }))?);
    }
    let mut list =
        output.list(&["ID", "BEGUN", "USER", "AGENT", "SERVICE", "ACTION", "RESERVED"])?;
    let mut page = server.admin().unsettled("").await?;
    while let Some(last) = page.last() {
        for one in &page {
            let reserved =
                one.terms.as_ref().map_or("-".into(), |terms| terms.currency.show(terms.amount));
            list.row(
                &[
                    &one.id,
                    &one.begun_at.to_string(),
                    &one.user,
                    &one.agent,
                    &one.service,
                    &one.action,
                    &reserved,
                ],
                one,
            )?;
        }
        page = server.admin().unsettled(&last.id).await?;
    }
    Ok(list.end()?)
}
