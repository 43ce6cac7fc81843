//! `hallpass login`

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};

use anyhow::Context;
use serde_json::{Value, json};

use super::args::{Login, Wanted};
use super::kept::Kept;
use crate::agent::{Agent, Ask, Prompt};
use crate::cli::Output;
use crate::protocol::{Bounds, excerpt};

pub(super) async fn run(options: Login, output: Output) -> anyhow::Result<()> {
    let (store, url) = (options.place.store()?, &options.place.url);
    let found = match &options.client_id {
        Some(id) => Agent::discover(url, id.trim()).await?,
        None => Agent::register(url, &options.name).await?,
    };
    let mut ask = options.wanted.ask(&found).await?;
    if options.exactly {
        ask = ask.exactly();
    }
    let secret = options.secret_stdin.then(|| io::read_to_string(io::stdin())).transpose()?;
    if let Some(issuer) = &options.issuer {
        found.clone().with_secret(issuer.as_str(), "")?;
    }
    let kept = Kept {
        discovery: found.discovery().clone(),
        client_id: found.client_id().to_owned(),
        secret: secret.map(|secret| secret.trim().to_owned().into()),
        key: options.key.map(std::path::absolute).transpose()?,
        dpop: options.dpop || found.discovery().resource.dpop_bound_access_tokens_required,
        device: options.device,
        as_itself: options.as_itself.then(|| ask.clone()),
    };
    let (agent, service) = (kept.agent(store.clone())?, &kept.discovery.service);
    let earlier = Kept::load(&store, service)?;
    let session = if options.as_itself {
        // What the store holds may be from another credential, or bound when this should not be.
        agent.forget(Some(&ask)).await?;
        agent.act_as_itself(&ask).await?
    } else {
        agent.sign_in_anew(&ask, &prompt(options.device, !options.no_browser, output)).await?
    };
    // The agent has itself given up an earlier grant that had the same place in the store.
    let place = |kept: &Kept| json!([kept.client_id, kept.discovery.issuer, kept.as_itself]);
    if let Some(earlier) = earlier.filter(|earlier| place(earlier) != place(&kept)) {
        earlier.end(&store, true).await?;
    }
    kept.save(&store)?;

    let tokens = session.tokens().await;
    let scope = tokens.scopes.join(" ");
    let value = json!({ "service": service, "client_id": kept.client_id, "scope": scope, "authorization_details": tokens.authorization_details });
    Ok(output.say(format!("Signed in to {service} with {scope}"), value)?)
}

/// Writes to standard error, so that standard output holds only the result.
pub(super) fn tell(output: Output, text: String, value: Value) {
    let _ = writeln!(io::stderr(), "{}", if output.json { value.to_string() } else { text });
}

pub(super) fn prompt(device: bool, may_open: bool, output: Output) -> Prompt {
    let tell = move |text, value| tell(output, text, value);
    if device {
        return Prompt::device(move |code| {
            tell(
                format!(
                    "On any device, open {} and type the code {}",
                    code.verification_uri, code.user_code
                ),
                json!(code),
            );
        });
    }
    Prompt::browser(move |url| {
        tell(
            format!("Open this link to choose what the agent gets:\n{url}"),
            json!({ "authorization_url": url }),
        );
        if may_open && !output.json && io::stderr().is_terminal() {
            let _ = open::that_detached(url);
        }
    })
}

impl Wanted {
    pub(super) async fn ask(&self, agent: &Agent) -> anyhow::Result<Ask> {
        let mut ask = Ask::scopes(listed(&self.scope));
        for given in listed(&self.detail) {
            let wrong =
                || format!("--detail `{}` is not of the form RESOURCE:DETAIL", excerpt(given));
            let (resource, detail) = given.split_once(':').with_context(wrong)?;
            ask = ask.details(resource, [detail]);
        }
        for (resource, limits) in &self.limits {
            ask = ask.limits(resource, limits.clone());
        }
        let period = Bounds { from: self.from, until: self.until, ids: None };
        if !period.has_period() {
            return Ok(ask);
        }
        let about = agent.capabilities().await?["resources"].take();
        let resources = listed(&self.scope).filter_map(|scope| scope.split(':').next());
        let timed: BTreeSet<_> =
            resources.filter(|resource| about[resource].get("time").is_some()).collect();
        anyhow::ensure!(!timed.is_empty(), "the service cannot limit these scopes to a period");
        Ok(timed.into_iter().fold(ask, |ask, resource| ask.only(resource, period.clone())))
    }
}

fn listed(lists: &[String]) -> impl Iterator<Item = &str> {
    let words = lists.iter().flat_map(|list| list.split(|c: char| c == ',' || c.is_whitespace()));
    words.filter(|word| !word.is_empty())
}
