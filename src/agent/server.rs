//! Posting a form to the authorization server, as this agent.

use http::header::CONTENT_TYPE;
use serde::de::DeserializeOwned;
use url::Url;

use super::discover::checked;
use super::error::Fault;
use super::{Agent, Credential, Error, PrivateKey};
use crate::protocol::{FORM, names};

pub(super) type Params = Vec<(&'static str, String)>;

impl Agent {
    /// One of the server's endpoints, if it has that one.
    pub(super) fn endpoint(&self, named: Option<&str>, what: &str) -> Result<Url, Error> {
        let issuer = &self.found.issuer;
        let missing = || Error::Invalid(format!("{issuer} does not offer {what}"));
        checked(issuer, named.filter(|named| !named.is_empty()).ok_or_else(missing)?)
    }

    /// Sends `params`, with a proof by `key` if there is one.
    pub(super) async fn post<T: DeserializeOwned>(
        &self,
        url: &Url,
        params: &Params,
        key: Option<&PrivateKey>,
    ) -> Result<Result<T, Fault>, Error> {
        match self.to_issuer.exchange(self.form(url, params, key)?).await? {
            // RFC 9449 §8
            Err(fault) if fault.code == "use_dpop_nonce" => {
                self.to_issuer.exchange(self.form(url, params, key)?).await
            }
            answer => Ok(answer),
        }
    }

    fn form(
        &self,
        url: &Url,
        params: &Params,
        key: Option<&PrivateKey>,
    ) -> Result<reqwest::Request, Error> {
        let (server, now) = (&self.found.server, self.clock.seconds());
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(params).append_pair("client_id", &self.client_id);
        let mut request = self.to_issuer.http.post(url.clone()).header(CONTENT_TYPE, FORM);
        match &self.credential {
            None => {}
            Some(Credential::Key(key)) => {
                form.append_pair("client_assertion_type", names::JWT_ASSERTION);
                form.append_pair(
                    "client_assertion",
                    &key.assertion(&self.client_id, &server.issuer, now)?,
                );
            }
            Some(Credential::Secret(secret)) => {
                let methods = &server.token_endpoint_auth_methods_supported;
                request = crate::outbound::with_secret(
                    request,
                    &mut form,
                    (&self.client_id, secret.expose()),
                    methods,
                );
            }
        }
        let mut request = request.body(form.finish()).build()?;
        key.map_or(Ok(()), |key| self.to_issuer.prove(&mut request, key, None, now))?;
        Ok(request)
    }
}
