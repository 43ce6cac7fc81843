//! Walking the chain to find what was altered.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Listing;
use super::chain::{Role, digest, erased_digest, link};
use crate::protocol::audit::{Event, Record};
use crate::server::store::AuditRow;
use crate::server::{App, Error};

const MAX_FAULTS: usize = 100;

/// What a walk through the whole audit chain found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verification {
    /// How many records were read.
    pub records: u64,
    /// How many of them were erased with their user.
    pub erased: u64,
    /// How many are approvals whose passkey signature holds over the terms that are kept.
    pub signed_approvals: u64,
    /// How many signed checkpoints agree with them.
    pub checkpoints: u64,
    /// The first 100 faults. There are none if the chain is as the server wrote it.
    pub faults: Vec<Fault>,
}

/// An alteration of the audit chain. Records are named by position, from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "fault", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Fault {
    #[error("record {position} was edited")]
    Edited { position: i64 },
    #[error("{} removed", were(*first, *last))]
    Removed { first: i64, last: i64 },
    #[error("record {record} was moved to position {position}")]
    Moved { record: i64, position: i64 },
    #[error("record {position} was not written by the server")]
    Inserted { position: i64 },
    #[error(
        "the signed checkpoint at record {last} does not match: something from record {first} on was rewritten or cut off"
    )]
    Rewritten { first: i64, last: i64 },
    #[error("the server found the chain altered just before record {position}")]
    Noticed { position: i64 },
    #[error("the terms that are kept for record {position} are not those that the passkey signed")]
    Terms { position: i64 },
}

fn were(first: i64, last: i64) -> String {
    if first == last {
        format!("record {first} was")
    } else {
        format!("records {first} to {last} were")
    }
}

/// Checks every record, calling `progress` with how many are done and how many there are.
pub(in crate::server) async fn verify(
    app: &App,
    mut progress: impl FnMut(u64, u64),
) -> Result<Verification, Error> {
    let store = &app.store;
    let mut checkpoints: BTreeMap<_, _> = store.checkpoints().await?.into_iter().collect();
    let head = store.head().await?;
    let end = checkpoints.keys().copied().fold(head.audit, i64::max);
    checkpoints.insert(head.audit, head.checkpoint);

    let mut walk = Walk {
        app,
        checkpoints,
        head: head.audit,
        found: Verification::default(),
        last: 0,
        link: Some(String::new()),
        signed: 0,
    };
    walk.check_checkpoint(0, "");
    let mut after = i64::MIN;
    let beyond = 'pages: loop {
        let rows = store.audit_rows(after).await?;
        let Some(last) = rows.last() else { break None };
        after = last.seq;
        for row in rows {
            if row.seq > end {
                break 'pages Some(row.seq);
            }
            walk.step(row).await?;
        }
        progress(walk.found.records, end.unsigned_abs());
    };
    if walk.last < end {
        walk.fault(Fault::Removed { first: walk.last + 1, last: end });
    }
    // A running server may have written on, but its head has then moved too.
    if let Some(position) = beyond
        && position > store.head().await?.audit
    {
        walk.fault(Fault::Inserted { position });
    }
    Ok(walk.found)
}

struct Walk<'a> {
    app: &'a App,
    checkpoints: BTreeMap<i64, String>,
    head: i64,
    found: Verification,
    /// The last position read.
    last: i64,
    /// Its link, unless a fault has put that in doubt.
    link: Option<String>,
    /// The position of the last checkpoint that held.
    signed: i64,
}

impl Walk<'_> {
    async fn step(&mut self, row: AuditRow) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Stated {
            position: i64,
        }
        let position = row.seq;
        self.found.records += 1;
        if position < 1 {
            self.fault(Fault::Inserted { position });
            return Ok(());
        }
        if position > self.last + 1 {
            self.fault(Fault::Removed { first: self.last + 1, last: position - 1 });
        }
        self.last = position;

        let previous = self.link.replace(row.link.clone());
        let erased = erased_digest(&self.app.keys, &row);
        let own = digest(&row.salt, &row.record);
        let digest = erased.as_deref().unwrap_or(own.as_ref());
        let linked = previous.is_none_or(|previous| link(&previous, digest) == row.link);
        match (serde_json::from_str(&row.record), serde_json::from_str::<Record<'_>>(&row.record)) {
            (Ok(Stated { position: record }), _) if record != position => {
                self.fault(Fault::Moved { record, position });
            }
            _ if linked && erased.is_some() => self.found.erased += 1,
            (Ok(_), Ok(record)) if linked && Listing::of(&record) == row.listing => {
                if record.event == Event::Tampering {
                    self.fault(Fault::Noticed { position });
                }
                match self.app.signed_terms(&record).await? {
                    Some(terms) if terms.holds => self.found.signed_approvals += 1,
                    Some(_) if !self.app.is_being_erased(&record.user).await? => {
                        self.fault(Fault::Terms { position });
                    }
                    _ => {}
                }
            }
            _ => self.fault(Fault::Edited { position }),
        }
        self.check_checkpoint(position, &row.link);
        Ok(())
    }

    fn check_checkpoint(&mut self, position: i64, link: &str) {
        let Some(checkpoint) = self.checkpoints.get(&position) else { return };
        let role = if position == self.head { Role::End } else { Role::Kept };
        if self.app.keys.chain.vouches(checkpoint, role, position, link) {
            self.found.checkpoints += 1;
            self.signed = position;
        } else if self.found.faults.is_empty() {
            self.fault(Fault::Rewritten { first: self.signed + 1, last: position });
        }
    }

    fn fault(&mut self, fault: Fault) {
        self.link = None;
        if self.found.faults.len() < MAX_FAULTS {
            self.found.faults.push(fault);
        }
    }
}
