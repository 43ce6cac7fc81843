//! `hallpass audit`

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use serde_json::json;

use super::args::Audit;
use super::output::Progress;
use super::{Config, Output, explain};
use crate::server::{Admin, Verification};

pub(super) async fn run(
    command: Audit,
    config: Config,
    output: Output,
) -> anyhow::Result<ExitCode> {
    let server = config.open_existing().await?;
    match command {
        Audit::Verify => verify(server.admin(), output).await,
        Audit::Explain { trace_id } => {
            explain::run(server.admin(), trace_id, output).await.map(|()| ExitCode::SUCCESS)
        }
        Audit::Export => export(server.admin()).await.map(|()| ExitCode::SUCCESS),
    }
}

async fn verify(admin: Admin<'_>, output: Output) -> anyhow::Result<ExitCode> {
    let found = admin.verify_audit(Progress("Checked").shown()).await?;
    let Verification { records, erased, signed_approvals, checkpoints, faults } = &found;
    let text = if faults.is_empty() {
        let more = [("erased", erased), ("approvals signed with a passkey", signed_approvals)];
        let more: String = more
            .iter()
            .filter(|(_, count)| **count > 0)
            .map(|(what, count)| format!(", {what}: {count}"))
            .collect();
        format!(
            "The audit trail is intact (records: {records}, signed checkpoints: {checkpoints}{more})."
        )
    } else {
        faults
            .iter()
            .fold("The audit trail was altered:".into(), |text, fault| format!("{text}\n  {fault}"))
    };
    let ok = faults.is_empty();
    let mut value = json!(found);
    value["ok"] = ok.into();
    output.say(text, value)?;
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn export(admin: Admin<'_>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    let mut page = admin.audit_records(i64::MIN).await?;
    while let Some((last, _)) = page.last() {
        page.iter().try_for_each(|(_, record)| writeln!(out, "{record}"))?;
        page = admin.audit_records(*last).await?;
    }
    Ok(out.flush()?)
}
