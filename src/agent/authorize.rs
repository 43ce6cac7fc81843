//! Sending a user to the consent page, and taking up the answer.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::StatusCode;
use serde::Deserialize;
use url::Url;

use super::error::Fault;
use super::server::Params;
use super::{Agent, Ask, Error, PrivateKey, Session, Tokens};
use crate::protocol::jose::sha256;
use crate::protocol::{Advice, random_bytes};

/// A request that waits for the user's decision.
pub struct Pending {
    agent: Agent,
    ask: Ask,
    url: Url,
    redirect_uri: String,
    state: String,
    verifier: String,
    key: Option<PrivateKey>,
}

#[derive(Deserialize)]
struct Pushed {
    request_uri: String,
}

impl Agent {
    /// Starts a sign-in that ends at `redirect_uri`, for an agent with a web server of its own.
    ///
    /// The request is pushed if the server allows that (RFC 9126), and so cannot be changed on the way.
    pub async fn authorize(&self, ask: &Ask, redirect_uri: &str) -> Result<Pending, Error> {
        let (server, key) = (&self.found.server, self.new_key()?);
        let mut url = self.endpoint(Some(&server.authorization_endpoint), "sign-in by browser")?;
        let [state, verifier] =
            [(); 2].map(|()| BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<32>()));
        let mut params = self.asking_user(ask);
        params.extend([
            ("response_type", "code".into()),
            ("redirect_uri", redirect_uri.into()),
            ("state", state.clone()),
            ("code_challenge", sha256(verifier.as_bytes())),
            ("code_challenge_method", "S256".into()),
        ]);
        params.extend(key.as_ref().map(|key| ("dpop_jkt", key.thumbprint().into())));
        if let Some(endpoint) = &server.pushed_authorization_request_endpoint {
            let endpoint = self.endpoint(Some(endpoint), "pushed requests")?;
            let Pushed { request_uri } = self.post(&endpoint, &params, None).await??;
            params = vec![("request_uri", request_uri)];
        }
        url.query_pairs_mut().append_pair("client_id", &self.client_id).extend_pairs(params);
        Ok(Pending {
            agent: self.clone(),
            ask: ask.clone(),
            url,
            redirect_uri: redirect_uri.into(),
            state,
            verifier,
            key,
        })
    }

    /// An OpenID provider gives a refresh token only when asked in this way.
    pub(super) fn asking_user(&self, ask: &Ask) -> Params {
        const OFFLINE: &str = "offline_access";
        if !self.found.server.scopes_supported.iter().any(|scope| scope == OFFLINE) {
            return ask.params(&self.found.service);
        }
        let mut ask = ask.clone();
        ask.scopes.insert(OFFLINE.into());
        [ask.params(&self.found.service), vec![("prompt", "consent".into())]].concat()
    }
}

impl Pending {
    /// Where to send the user.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// The `state` that the user will come back with. Tie it to their browser, as with a cookie.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// Takes up the answer in `query`, the query string that the user came back with.
    pub async fn finish(&self, query: &str) -> Result<Session, Error> {
        self.check(query)?;
        self.agent.begin(self.redeem(query).await?).await
    }

    /// Refuses what is no answer to this request.
    pub(super) fn check(&self, query: &str) -> Result<(), Error> {
        let (answer, server) = (parse(query), &self.agent.found.server);
        if answer.get("state").map(|state| sha256(state.as_bytes()))
            != Some(sha256(self.state.as_bytes()))
        {
            return Err(Error::Untrusted("the answer is to another request (state)".into()));
        }
        // RFC 9207 §2.4
        let is_required = server.authorization_response_iss_parameter_supported;
        if answer.get("iss").map_or(is_required, |issuer| *issuer != server.issuer) {
            return Err(Error::Untrusted("the answer is from another server (iss)".into()));
        }
        Ok(())
    }

    pub(super) async fn redeem(&self, query: &str) -> Result<Tokens, Error> {
        let (mut answer, agent) = (parse(query), &self.agent);
        if let Some(code) = answer.remove("error") {
            let retry_after = answer.get("retry_after").and_then(|seconds| seconds.parse().ok());
            let advice = Advice {
                narrower_scope: answer.remove("narrower_scope"),
                retry_after,
                ..Advice::default()
            };
            let description = answer.remove("error_description").unwrap_or_default();
            return Err(Fault {
                status: StatusCode::BAD_REQUEST,
                code,
                description,
                advice,
                ..Fault::default()
            }
            .into());
        }
        let params = vec![
            ("grant_type", "authorization_code".into()),
            ("code", answer.remove("code").unwrap_or_default()),
            ("code_verifier", self.verifier.clone()),
            ("redirect_uri", self.redirect_uri.clone()),
            ("resource", agent.found.service.to_string()),
        ];
        agent.tokens(
            agent.ask_for_token(&params, self.key.as_ref()).await??,
            self.key.clone(),
            &self.ask,
        )
    }
}

fn parse(query: &str) -> HashMap<String, String> {
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}
