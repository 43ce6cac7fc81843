//! What a notice says, to programs and to its user.

use serde_json::{Value, json};

use super::{Job, Kind, Notice};
use crate::server::operations::timestamp;
use crate::server::store::{Grant, State};
use crate::server::{App, Error, GrantStatus, Voucher};

struct Message {
    kind: &'static str,
    data: Value,
    /// A subject and a text, if the user is told.
    mail: Option<(String, String)>,
}

impl App {
    /// One delivery for each who is told of `notice`. None, if it no longer holds.
    pub(super) async fn deliveries(&self, notice: &Notice) -> Result<Vec<Job>, Error> {
        let grant = self.store.grant(&notice.grant).await?;
        let Some(grant) =
            grant.filter(|grant| grant.status(self.clock.seconds()) == GrantStatus::Active)
        else {
            return Ok(Vec::new());
        };
        let Some(Message { kind, mut data, mail }) = self.message(&notice.kind, &grant).await?
        else {
            return Ok(Vec::new());
        };
        for (name, id) in [
            ("user", &grant.user_id),
            ("agent", &grant.agent_id),
            ("grant", &grant.id),
            ("service", &grant.service),
        ] {
            data[name] = id.as_str().into();
        }
        let body =
            json!({ "type": kind, "timestamp": timestamp(notice.at), "data": data }).to_string();
        let mut jobs = Vec::from_iter(
            self.post.webhook.as_ref().map(|_| Job::Webhook { grant: None, body: body.clone() }),
        );
        // What the user's other agents spend is none of this one's business.
        let is_private = matches!(notice.kind, Kind::BudgetLow { is_overall: true, .. });
        if !is_private && self.store.subscription(&grant.id).await?.is_some() {
            jobs.push(Job::Webhook { grant: Some(grant.id.clone()), body });
        }
        if let Some((subject, text)) = mail.filter(|_| self.post.has_mail()) {
            jobs.extend(self.store.preferences(&grant.user_id).await?.email.map(|to| Job::Mail {
                to,
                subject,
                text,
            }));
        }
        Ok(jobs)
    }

    async fn message(&self, kind: &Kind, grant: &Grant) -> Result<Option<Message>, Error> {
        let unverified =
            if grant.agent.vouched_by == Voucher::Itself { " (not verified)" } else { "" };
        let (agent, account) =
            (format!("{}{unverified}", grant.agent.name), self.issuer.join("/account"));
        Ok(Some(match kind {
            Kind::Waiting { operation, is_reminder } => {
                let Some((approval, State::Waiting)) = self.approval(operation).await? else {
                    return Ok(None);
                };
                let waiting = approval.confirmation(self);
                let subject = format!(
                    "{agent} {} for your approval",
                    if *is_reminder { "still waits" } else { "asks" }
                );
                // The link comes first, since the agent chose some of the words after it.
                let text = format!(
                    "Nothing was done yet. To see the terms, and approve or decline, open\n{}\n\n{agent} wants to do this:\n{}\n\nIf you do nothing, it is blocked at {}.\n",
                    waiting.confirmation_uri, waiting.summary, waiting.expires_at
                );
                Message {
                    kind: if *is_reminder { "approval.reminder" } else { "approval.waiting" },
                    data: json!(waiting),
                    mail: Some((subject, text)),
                }
            }
            Kind::Answered { operation, is_approved } => {
                let kind = if *is_approved { "approval.approved" } else { "approval.declined" };
                Message { kind, data: json!({ "operation": operation }), mail: None }
            }
            Kind::BudgetLow { period, currency, budget, spent, is_overall } => {
                let subject = if *is_overall {
                    "Your agents' budget is nearly spent".into()
                } else {
                    format!("The budget of {agent} is nearly spent")
                };
                let text = format!(
                    "{} of {} {} is spent or reserved. To see on what, open\n{account}\n",
                    currency.show(*spent),
                    currency.show(*budget),
                    period.words()
                );
                let data = json!({ "period": period, "currency": currency, "budget": budget, "spent": spent, "all_agents": is_overall });
                Message { kind: "budget.low", data, mail: Some((subject, text)) }
            }
            Kind::Ending => {
                let end = timestamp(grant.expires_at.unwrap_or_default());
                let text = format!(
                    "Its access to {} ends at {end}. After that it has to ask you again. To end it now, open\n{account}\n",
                    grant.service
                );
                Message {
                    kind: "grant.ending",
                    data: json!({ "expires_at": end }),
                    mail: Some((format!("The access of {agent} ends in three days"), text)),
                }
            }
        }))
    }
}
