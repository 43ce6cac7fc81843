//! What a notice says, to programs and to its user.

use serde_json::{Value, json};

use super::{Job, Kind, Notice, WARNING};
use crate::server::operations::timestamp;
use crate::server::store::{Grant, State, User, Write};
use crate::server::words::{self, Locale, Phrase};
use crate::server::{App, Error, GrantStatus};

struct Message {
    kind: &'static str,
    data: Value,
    /// A subject and a text, if the user is told.
    mail: Option<[String; 2]>,
}

impl App {
    /// One delivery for each who is told of `notice`. None, if it no longer holds.
    pub(super) async fn deliveries(&self, notice: &Notice) -> Result<Write, Error> {
        let grant = self.store.grant(&notice.grant).await?;
        let Some(grant) =
            grant.filter(|grant| grant.status(self.clock.seconds()) == GrantStatus::Active)
        else {
            return Ok(Write::default());
        };
        let Some(user) = self.store.user(&grant.user_id).await? else {
            return Ok(Write::default());
        };
        let Some(Message { kind, mut data, mail }) = self.message(notice, &grant, &user).await?
        else {
            return Ok(Write::default());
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
        if let Some(([subject, text], to)) = mail.zip(user.email).filter(|_| self.post.has_mail()) {
            jobs.push(Job::Mail { to, subject, text });
        }
        Ok(jobs
            .iter()
            .fold(Write::default(), |write, job| write.queuing(Some(&user.id), notice.at, job)))
    }

    /// The address, subject and text of the mail with a link that sets a password, if one can go.
    pub(super) async fn link_mail(
        &self,
        user: &str,
        salt: &str,
        end: i64,
    ) -> Result<Option<[String; 3]>, Error> {
        let user = self.store.user(user).await?;
        let user = user.filter(|user| user.link_salt == salt && self.clock.seconds() < end);
        Ok(user.and_then(|user| {
            let t = Locale::of_user(&user, self.clock.seconds());
            let id = if user.password.is_empty() { "mail-invitation" } else { "mail-reset" };
            let [subject, text] = t.mail(id, |phrase| {
                let phrase = phrase.with("brand", &self.brand.name).with("name", &user.name);
                phrase.with("link", &self.password_link(&user, end)).with("end", &t.exact(end))
            });
            Some([user.email?, subject, text])
        }))
    }

    async fn message(
        &self,
        notice: &Notice,
        grant: &Grant,
        user: &User,
    ) -> Result<Option<Message>, Error> {
        let (t, account) =
            (Locale::of_user(user, self.clock.seconds()), self.issuer.join("/account"));
        let agent = words::agent(t.language, &grant.agent);
        let mail = |id, fill: &dyn Fn(Phrase) -> Phrase| {
            Some(t.mail(id, |phrase| fill(phrase.with("agent", &agent).with("account", &account))))
        };
        Ok(Some(match &notice.kind {
            Kind::Waiting { operation, is_reminder } => {
                let Some((approval, State::Waiting)) = self.approval(operation).await? else {
                    return Ok(None);
                };
                let (waiting, end) =
                    (approval.confirmation(self), approval.expires_at.unwrap_or_default());
                // The link comes first, since the agent chose some of the words after it.
                let mail = mail("mail-waiting", &|phrase| {
                    let phrase = phrase
                        .with("link", &waiting.confirmation_uri)
                        .count(usize::from(*is_reminder));
                    phrase
                        .with("summary", approval.shown.summary(t.language))
                        .with("end", &t.exact(end))
                });
                let kind = if *is_reminder { "approval.reminder" } else { "approval.waiting" };
                Message { kind, data: json!(waiting), mail }
            }
            Kind::Answered { operation, is_approved } => {
                let kind = if *is_approved { "approval.approved" } else { "approval.declined" };
                Message { kind, data: json!({ "operation": operation }), mail: None }
            }
            Kind::BudgetLow { period, currency, budget, spent, is_overall } => {
                let mail = mail("mail-budget", &|phrase| {
                    let phrase = phrase.with("whose", if *is_overall { "all" } else { "own" });
                    let phrase = phrase.with("spent", &currency.show(*spent));
                    phrase.with("budget", &currency.show(*budget)).with("period", period.as_str())
                });
                let data = json!({ "period": period, "currency": currency, "budget": budget, "spent": spent, "all_agents": is_overall });
                Message { kind: "budget.low", data, mail }
            }
            // A grant that was shortened has a notice of its own.
            Kind::Ending if grant.expires_at != Some(notice.at + WARNING) => return Ok(None),
            Kind::Ending => {
                let end = notice.at + WARNING;
                let mail = mail("mail-ending", &|phrase| {
                    phrase.with("service", &grant.service).with("end", &t.exact(end))
                });
                Message {
                    kind: "grant.ending",
                    data: json!({ "expires_at": timestamp(end) }),
                    mail,
                }
            }
        }))
    }
}
