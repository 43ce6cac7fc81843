//! Registering and removing agents.

use super::{Admin, readable};
use crate::protocol::audit::Record;
use crate::protocol::{LOOPBACK_REDIRECT, excerpt, is_loopback, random_id};
use crate::server::agents::{AGENT_PREFIX, host_of};
use crate::server::oauth::redirect;
use crate::server::store::{Agent, Write};
use crate::server::{AgentKeys, AgentProfile, Error, Secret, Voucher};

/// The credentials of an agent that was just registered.
#[derive(Debug)]
pub struct NewAgent {
    /// Its id.
    pub client_id: String,
    /// Its secret, if it is confidential. It cannot be shown again.
    pub client_secret: Option<Secret>,
    /// Where users may be sent back to.
    pub redirect_uris: Vec<String>,
}

/// An agent that the server knows.
#[derive(Clone, Debug, serde::Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct AgentSummary {
    /// Its id.
    pub client_id: String,
    /// What is known of it.
    #[serde(flatten)]
    pub profile: AgentProfile,
}

impl Admin<'_> {
    /// Registers an agent. A public one with no redirect URI gets [`LOOPBACK_REDIRECT`].
    pub async fn add_agent(
        &self,
        mut profile: AgentProfile,
        confidential: bool,
    ) -> Result<NewAgent, Error> {
        profile.name = readable("an agent's name", &profile.name)?.to_owned();
        if let Some(operator) = &mut profile.operator {
            *operator = readable("an operator's name", operator)?.to_owned();
        }
        if confidential && profile.keys.is_some() {
            return Err(Error::Invalid("an agent has a secret or keys, not both".into()));
        }
        if matches!(&profile.keys, Some(AgentKeys::JwksUri(url)) if !url.starts_with("https://")) {
            return Err(Error::Invalid(
                "the URL of an agent's keys must start with https://".into(),
            ));
        }
        if profile.redirect_uris.is_empty() && !confidential && profile.keys.is_none() {
            profile.redirect_uris.push(LOOPBACK_REDIRECT.into());
        }
        for uri in &profile.redirect_uris {
            let wrong = |why| Error::Invalid(format!("the redirect URI `{}` {why}", excerpt(uri)));
            redirect::check(uri, confidential).map_err(wrong)?;
        }
        // A public agent on the web has only its redirect URI to show who it is, and a device has none.
        let is_local = |uri: &String| uri.parse().is_ok_and(|uri| is_loopback(&uri));
        profile.device |=
            confidential || profile.keys.is_some() || profile.redirect_uris.iter().any(is_local);
        let client_id = random_id(AGENT_PREFIX);
        let client_secret = confidential.then(|| Secret::generate("hpa_"));
        let write =
            Write::put_agent(&client_id, &profile, client_secret.as_ref().map(Secret::hash), None);
        let record = Record { agent: client_id.as_str().into(), ..self.record("agent add") };
        self.app.store.commit(write.record(&record)).await?;
        Ok(NewAgent { client_id, client_secret, redirect_uris: profile.redirect_uris })
    }

    /// The next page of the agents that the operator added or a user allowed, by id. Start with `""`.
    pub async fn agents(&self, after: &str) -> Result<Vec<AgentSummary>, Error> {
        let summary = |agent: Agent| AgentSummary { client_id: agent.id, profile: agent.profile.0 };
        Ok(self.app.store.agents_after(after).await?.into_iter().map(summary).collect())
    }

    /// Removes an agent, which ends its grants and tokens, and blocks its id for good.
    ///
    /// An id that is a URL can be blocked before it was ever seen.
    pub async fn remove_agent(&self, id: &str) -> Result<(), Error> {
        if let Ok(host) = host_of(id)
            && self.app.store.agent(id).await?.is_none()
        {
            let profile =
                AgentProfile { name: host, vouched_by: Voucher::Domain, ..Default::default() };
            self.app.store.commit(Write::put_agent(id, &profile, None, None)).await?;
        }
        let record = Record { agent: id.into(), ..self.record("agent remove") };
        let write = Write::remove_agent(id, self.app.clock.seconds()).record(&record);
        self.commit(
            write,
            Error::Unknown(format!("there is no agent with the id `{}`", excerpt(id))),
        )
        .await
    }
}
