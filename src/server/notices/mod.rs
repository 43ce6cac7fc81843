//! Notices: queued in the write that causes them, and delivered at least once.

mod deliver;
mod mail;
mod message;
mod webhook;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub(super) use mail::address;
pub(super) use webhook::encode_secret;

use super::grants::DAY;
use super::{Mail, Settings, Webhook};
use crate::outbound::Fetcher;
use crate::protocol::{Amount, Measure, Period};

/// How many seconds before a grant ends its user is told.
const WARNING: i64 = 3 * DAY;

/// Something to tell at the time `at`, if it still holds then.
#[derive(Serialize, Deserialize)]
pub(super) struct Notice {
    pub at: i64,
    pub grant: String,
    pub kind: Kind,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Waiting { operation: String, is_reminder: bool },
    Answered { operation: String, is_approved: bool },
    BudgetLow { period: Period, currency: Measure, budget: Amount, spent: Amount, is_overall: bool },
    Ending,
}

/// An entry of the outbox.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Job {
    /// It becomes a delivery for each who wants it by then.
    Notice(Notice),
    /// To the agent of `grant` or, with none, to the operator.
    Webhook {
        grant: Option<String>,
        body: String,
    },
    Mail {
        to: String,
        subject: String,
        text: String,
    },
    /// A link that sets a password. It is made when it is sent, so that none is stored.
    Link {
        user: String,
        salt: String,
        end: i64,
    },
}

/// The ways out.
pub(super) struct Post {
    webhook: Option<Webhook>,
    mail: Option<Mail>,
    fetcher: Fetcher,
    to_operator: OnceLock<Option<reqwest::Client>>,
}

impl Notice {
    /// The warning three days before a grant ends, if it lasts longer than that.
    pub fn of_ending(grant: &str, now: i64, end: i64) -> Option<Self> {
        let at = end - WARNING;
        (at > now).then(|| Self { at, grant: grant.to_owned(), kind: Kind::Ending })
    }
}

impl Post {
    pub fn new(settings: &Settings) -> Self {
        let (webhook, mail) = (settings.webhook.clone(), settings.mail.clone());
        Self {
            webhook,
            mail,
            fetcher: Fetcher::new(settings.outbound.clone()),
            to_operator: OnceLock::new(),
        }
    }

    /// Why no webhook could go to an agent's `url`, if the URL alone shows that.
    pub fn refuses(&self, url: &str) -> Option<String> {
        self.fetcher.aim(url).err().map(|error| error.to_string())
    }

    pub fn has_mail(&self) -> bool {
        self.mail.is_some()
    }
}
