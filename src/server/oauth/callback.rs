//! Sending an answer to an agent through the user's browser (RFC 6749 §4.1.2).

use serde_json::{Value, json};
use url::Url;

use crate::protocol::{Refusal, is_loopback};
use crate::server::error::Failure;
use crate::server::store::Agent;
use crate::server::{App, Voucher};

/// Where the agent waits for the answer.
pub(in crate::server) struct Callback {
    pub uri: String,
    pub(super) state: Option<String>,
}

/// A refused authorization request (§4.1.2.1).
pub(in crate::server) enum Refused {
    /// The agent or its redirect URI is in doubt, or it has none, so only the user is told.
    Here(Failure),
    /// The URL that tells the agent.
    At(String),
    /// The same, but on a site that a stranger chose, to which no link of ours may lead unasked
    /// (RFC 9700 §4.11.2).
    Offered(Refusal, String),
}

impl<F: Into<Failure>> From<F> for Refused {
    fn from(failure: F) -> Self {
        Self::Here(failure.into())
    }
}

impl Callback {
    /// Tells `agent` of a refusal that the user had no say in.
    pub(super) fn unasked(&self, app: &App, agent: &Agent, refusal: Refusal) -> Refused {
        let url = self.refusal(app, &refusal);
        let is_on_this_device =
            Url::parse(&self.uri).is_ok_and(|uri| uri.scheme() == "http" && is_loopback(&uri));
        if agent.profile.vouched_by == Voucher::Operator || is_on_this_device {
            Refused::At(url)
        } else {
            Refused::Offered(refusal, url)
        }
    }

    pub(super) fn refusal(&self, app: &App, refusal: &Refusal) -> String {
        self.url(app, &json!(refusal.body()))
    }

    /// §3.1.2 keeps the URI's own query, and RFC 9207 §2 puts `iss` on every answer.
    pub(super) fn url(&self, app: &App, answer: &Value) -> String {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let answer =
            answer.as_object().into_iter().flatten().map(|(name, value)| (name, text(value)));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(answer)
            .extend_pairs(self.state.iter().map(|state| ("state", state)))
            .append_pair("iss", app.issuer.as_str())
            .finish();
        format!("{}{}{query}", self.uri, if self.uri.contains('?') { '&' } else { '?' })
    }
}
