//! What an agent says about itself (RFC 7591 §2), in a registration or a metadata document.

use serde::Deserialize;
use serde_json::Value;

use crate::protocol::ErrorCode::{InvalidClientMetadata, InvalidRedirectUri};
use crate::protocol::names::DEVICE_CODE;
use crate::protocol::{AgentKey, Refusal, excerpt};
use crate::server::admin::readable;
use crate::server::oauth::redirect;
use crate::server::{AgentKeys, AgentProfile, Voucher};

const KEY: &str = "private_key_jwt";
const NONE: &str = "none";
pub(in crate::server) const AUTH_METHODS: [&str; 4] =
    ["client_secret_basic", "client_secret_post", KEY, NONE];
const MAX_REDIRECT_URIS: usize = 20;

/// An agent's metadata. Other members are ignored.
#[derive(Default, Deserialize, utoipa::ToSchema)]
#[serde(default)]
pub(in crate::server) struct Description {
    /// Only in a metadata document.
    client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Option<Vec<String>>,
    grant_types: Option<Vec<String>>,
    response_types: Option<Vec<String>>,
    token_endpoint_auth_method: Option<String>,
    /// Only in a metadata document.
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    jwks: Option<Value>,
    jwks_uri: Option<String>,
    /// RFC 9449 §5.2
    dpop_bound_access_tokens: Option<bool>,
    /// RFC 9126 §6
    require_pushed_authorization_requests: Option<bool>,
    #[schema(ignore)]
    client_secret: Option<Value>,
    #[schema(ignore)]
    client_secret_expires_at: Option<Value>,
}

impl Description {
    /// The profile in a registration request, and how its agent will authenticate.
    pub fn registered(json: &[u8]) -> Result<(AgentProfile, &'static str), Refusal> {
        let given = Self::parse(json)?;
        let uris = given.redirect_uris.as_deref().unwrap_or_default();
        // An app that names no method could keep no secret, whatever the default is.
        let is_app = uris.iter().any(|uri| redirect::check(uri, true).is_err());
        let method = given.token_endpoint_auth_method.as_deref().unwrap_or(if is_app {
            NONE
        } else {
            AUTH_METHODS[0]
        });
        let method = AUTH_METHODS.into_iter().find(|known| *known == method);
        let method = method.ok_or_else(|| {
            wrong(format!("token_endpoint_auth_method must be one of {}", AUTH_METHODS.join(", ")))
        })?;
        Ok((given.profile(method, Voucher::Itself)?, method))
    }

    /// The profile in the metadata document at `id`.
    pub(super) fn published(json: &[u8], id: &str, host: &str) -> Result<AgentProfile, Refusal> {
        let mut given = Self::parse(json)?;
        if given.client_id.as_deref() != Some(id) {
            return Err(wrong("its client_id is not its own URL"));
        }
        if given.client_secret.is_some() || given.client_secret_expires_at.is_some() {
            return Err(wrong("it is public, and so cannot hold a secret"));
        }
        let one = given.token_endpoint_auth_method.take();
        let offered = given.token_endpoint_auth_methods_supported.take();
        let offered = offered.unwrap_or_else(|| vec![one.clone().unwrap_or(NONE.into())]);
        let is_sound = one.as_ref().is_none_or(|one| offered.contains(one))
            && !offered.iter().any(|m| m.starts_with("client_secret"));
        // §5: an agent that can prove itself must.
        let method = [KEY, NONE]
            .into_iter()
            .find(|known| is_sound && offered.iter().any(|method| method == known));
        let method = method.ok_or_else(|| {
            wrong("it must authenticate by private_key_jwt or none, and never by a secret")
        })?;
        given.client_name.get_or_insert_with(|| host.to_owned());
        Ok(AgentProfile {
            operator: Some(host.to_owned()),
            ..given.profile(method, Voucher::Domain)?
        })
    }

    fn parse(json: &[u8]) -> Result<Self, Refusal> {
        let object: serde_json::Map<_, _> =
            serde_json::from_slice(json).map_err(|_| wrong("it is not a JSON object"))?;
        Self::deserialize(object)
            .map_err(|_| wrong("a member that RFC 7591 defines has a value of the wrong type"))
    }

    fn profile(self, method: &str, vouched_by: Voucher) -> Result<AgentProfile, Refusal> {
        let lacks = |given: &Option<Vec<String>>, needed| {
            given.as_ref().is_some_and(|given| !given.iter().any(|own| own == needed))
        };
        let takes_codes =
            !lacks(&self.grant_types, "authorization_code") && !lacks(&self.response_types, "code");
        let device = self.grant_types.is_some() && !lacks(&self.grant_types, DEVICE_CODE);
        if !takes_codes && !device {
            return Err(wrong(
                "grant_types must include authorization_code, and response_types code, or the device grant",
            ));
        }
        let keys = match (self.jwks, self.jwks_uri) {
            (Some(_), Some(_)) => return Err(wrong("it has both jwks and jwks_uri")),
            (Some(set), None) => Some(AgentKeys::Jwks(
                AgentKey::all_in(&set).map_err(|why| wrong(format!("jwks {why}")))?,
            )),
            (None, Some(url)) if url.starts_with("https://") => Some(AgentKeys::JwksUri(url)),
            (None, _) if method == KEY => {
                return Err(wrong("private_key_jwt needs jwks, or an https jwks_uri"));
            }
            (None, _) => None,
        };
        // Clients list every URI that they use anywhere, so those that are refused are left out.
        let (mut redirect_uris, mut fault) =
            (self.redirect_uris.filter(|_| takes_codes).unwrap_or_default(), None);
        redirect_uris.retain(|uri| {
            let checked = redirect::check(uri, method.starts_with("client_secret"));
            checked
                .map_err(|why| fault = Some(format!("the redirect URI `{}` {why}", excerpt(uri))))
                .is_ok()
        });
        redirect_uris.shrink_to_fit();
        if !(usize::from(!device)..=MAX_REDIRECT_URIS).contains(&redirect_uris.len()) {
            return Err(InvalidRedirectUri
                .because(fault.unwrap_or("redirect_uris must hold 1 to 20 URIs".into())));
        }
        let name = self
            .client_name
            .filter(|name| !name.trim().is_empty())
            .unwrap_or("An unnamed agent".into());
        let name =
            readable("client_name", &name).map_err(|error| wrong(error.to_string()))?.to_owned();
        Ok(AgentProfile {
            name,
            redirect_uris,
            keys: keys.filter(|_| method == KEY),
            device,
            needs_dpop: self.dpop_bound_access_tokens.unwrap_or_default(),
            needs_pushing: self.require_pushed_authorization_requests.unwrap_or_default(),
            vouched_by,
            ..AgentProfile::default()
        })
    }
}

fn wrong(why: impl Into<String>) -> Refusal {
    InvalidClientMetadata.because(why.into())
}
