//! Logging in through an OpenID Connect provider, by the code flow (Core §3.1).

use std::sync::Arc;

use http::header::CONTENT_TYPE;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Flow, Identity, is_private, with_query};
use crate::outbound;
use crate::protocol::jose::{UnverifiedJwt, sha256};
use crate::protocol::{AgentKey, Audience, CLOCK_SKEW, FORM, excerpt};
use crate::server::App;
use crate::server::params::Params;

const MAX_BYTES: usize = 256 << 10;
/// How long a provider's metadata is kept, in seconds.
const KEPT: i64 = 5 * 60;

/// An OpenID Connect provider. Its redirect URI is `/login/KEY/callback` beneath the issuer.
#[derive(Clone, Debug, Default)]
pub struct Oidc {
    /// Its name in addresses.
    pub key: String,
    /// What the button calls it. By default, `key`.
    pub name: Option<String>,
    /// Its issuer, exactly as its tokens state it.
    pub issuer: String,
    /// What it calls this server.
    pub client_id: String,
    /// Unless this server is a public client there.
    pub client_secret: Option<SecretString>,
    /// The claim with the id that services know a user by. By default, `sub`.
    pub id_claim: Option<String>,
    /// What is put before that id.
    pub id_prefix: String,
    /// Whether an address counts as verified when the provider does not say.
    pub trust_email: bool,
}

pub(super) struct Client {
    pub settings: Oidc,
    known: Mutex<Option<Arc<Known>>>,
}

struct Known {
    http: reqwest::Client,
    metadata: Metadata,
    until: i64,
}

/// Discovery §3
#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
    #[serde(default)]
    authorization_response_iss_parameter_supported: bool,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: String,
}

/// Core §2
#[derive(Deserialize)]
struct IdToken {
    iss: String,
    aud: Audience,
    azp: Option<String>,
    exp: f64,
    iat: f64,
    nonce: String,
    #[serde(flatten)]
    claims: Map<String, Value>,
}

impl Oidc {
    pub(super) fn fault(&self) -> Option<&'static str> {
        if !is_private(&self.issuer) || self.issuer.contains(['?', '#']) {
            Some("needs an `issuer` that is https, or http on loopback")
        } else if self.client_id.is_empty() {
            Some("needs a `client_id`")
        } else if self.id_claim.as_deref() == Some("email") {
            Some("cannot take `email` as its `id_claim`: an address can pass to someone else")
        } else {
            None
        }
    }
}

impl Client {
    pub fn new(settings: Oidc) -> Self {
        Self { settings, known: Mutex::default() }
    }

    /// §3.1.2.1
    pub async fn address(&self, app: &App, flow: &Flow, anew: bool) -> Result<String, String> {
        let (known, nonce) = (self.known(app).await?, flow.derive(app, "nonce"));
        let challenge = sha256(flow.derive(app, "verifier").expose().as_bytes());
        let pairs = [
            ("response_type", "code"),
            ("scope", "openid email profile"),
            ("client_id", &self.settings.client_id),
            ("redirect_uri", &self.redirect_uri(app)),
            ("state", &flow.state),
            ("nonce", nonce.expose()),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let prompt = anew.then_some(("prompt", "login"));
        with_query(&known.metadata.authorization_endpoint, pairs.into_iter().chain(prompt))
    }

    pub async fn identify(
        &self,
        app: &App,
        flow: &Flow,
        params: &Params,
    ) -> Result<Identity, String> {
        let (known, Oidc { issuer, id_prefix, trust_email, .. }) =
            (self.known(app).await?, &self.settings);
        // RFC 9207 §2.4
        let is_promised = known.metadata.authorization_response_iss_parameter_supported;
        if params.get("iss").map_or(is_promised, |named| named != issuer) {
            return Err("its answer names another issuer, or none".into());
        }
        let said = |name| excerpt(params.get(name).unwrap_or_default());
        let refused = || format!("it answered {} {}", said("error"), said("error_description"));
        let code = params.get("code").ok_or_else(refused)?;
        let tokens: Tokens = fetch(self.token_request(app, &known, flow, code)).await?;
        let mut claims = self.verify(app, &known, flow, &tokens.id_token).await?;

        let id_claim = self.settings.id_claim.as_deref().unwrap_or("sub");
        if let Some(url) = &known.metadata.userinfo_endpoint
            && !(claims.contains_key("email") && claims.contains_key(id_claim))
        {
            match fetch::<Map<_, _>>(known.http.get(url).bearer_auth(&tokens.access_token)).await {
                // §5.3.2
                Ok(more) if more.get("sub") != claims.get("sub") => {
                    return Err("its user info is about someone else".into());
                }
                Ok(more) => {
                    // An address is verified only by the document that it came in.
                    claims.retain(|name, _| {
                        !(more.contains_key("email") && name.starts_with("email"))
                    });
                    claims = more.into_iter().chain(claims).collect();
                }
                Err(why) => {
                    tracing::warn!("cannot read the user info of {}: {why}", self.settings.key)
                }
            }
        }
        let text = |name: &str| claims.get(name).and_then(Value::as_str);
        let id = claims.get(id_claim).and_then(|id| id.as_u64().map(|id| id.to_string()));
        let id = id.as_deref().or(text(id_claim)).filter(|id| !id.is_empty());
        let id = id.ok_or_else(|| format!("it gave no claim `{id_claim}`"))?;
        let is_verified =
            claims.get("email_verified").map_or(*trust_email, |is| is == true || is == "true");
        let (name, email) =
            (text("name").or(text("preferred_username")), text("email").filter(|_| is_verified));
        Identity::new(
            issuer,
            text("sub").unwrap_or_default(),
            format!("{id_prefix}{id}"),
            name,
            email,
        )
        .map_err(|error| error.to_string())
    }

    /// §3.1.3.1
    fn token_request(
        &self,
        app: &App,
        known: &Known,
        flow: &Flow,
        code: &str,
    ) -> reqwest::RequestBuilder {
        let (Oidc { client_id, client_secret, .. }, metadata) = (&self.settings, &known.metadata);
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([
            ("grant_type", "authorization_code"),
            ("code", code),
            ("client_id", client_id),
            ("redirect_uri", &self.redirect_uri(app)),
            ("code_verifier", flow.derive(app, "verifier").expose()),
        ]);
        let mut request = known.http.post(&metadata.token_endpoint).header(CONTENT_TYPE, FORM);
        if let Some(secret) = client_secret {
            let methods = &metadata.token_endpoint_auth_methods_supported;
            request = outbound::with_secret(
                request,
                &mut form,
                (client_id, secret.expose_secret().trim()),
                methods,
            );
        }
        request.body(form.finish())
    }

    /// §3.1.3.7. The keys are fetched each time, so a new or a withdrawn one counts at once.
    async fn verify(
        &self,
        app: &App,
        known: &Known,
        flow: &Flow,
        token: &str,
    ) -> Result<Map<String, Value>, String> {
        let wrong = |why: &dyn std::fmt::Display| format!("its ID token is refused: {why}");
        let jwt = UnverifiedJwt::parse(token.as_bytes()).map_err(|why| wrong(&why))?;
        let mut set: Value = fetch(known.http.get(&known.metadata.jwks_uri)).await?;
        if let Some(keys) = set.get_mut("keys").and_then(Value::as_array_mut) {
            keys.retain(|key| {
                jwt.key_id().is_empty() || key.get("kid").is_none_or(|kid| kid == jwt.key_id())
            });
        }
        let keys =
            AgentKey::all_in(&set).map_err(|_| wrong(&"the provider does not publish its key"))?;
        let token: IdToken = jwt.verify_agents(&["", "jwt"], &keys).map_err(|why| wrong(&why))?;

        let (own, now) = (&self.settings.client_id, app.clock.seconds());
        let party = token.azp.as_ref().or(token
            .aud
            .services()
            .first()
            .filter(|_| token.aud.services().len() == 1));
        let why = if token.iss != self.settings.issuer {
            "it is from another issuer"
        } else if !token.aud.services().contains(own) || party != Some(own) {
            "it is for another client"
        } else if token.exp as i64 <= now - CLOCK_SKEW || token.iat as i64 > now + CLOCK_SKEW {
            "it has expired, or is not valid yet"
        } else if token.nonce != flow.derive(app, "nonce").expose() {
            "it is for another login"
        } else {
            return Ok(token.claims);
        };
        Err(wrong(&why))
    }

    async fn known(&self, app: &App) -> Result<Arc<Known>, String> {
        let (issuer, now) = (&self.settings.issuer, app.clock.seconds());
        if let Some(known) = self.known.lock().clone().filter(|known| now < known.until) {
            return Ok(known);
        }
        let http = outbound::client(issuer).map_err(|error| error.to_string())?;
        let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let metadata: Metadata = fetch(http.get(url)).await?;
        // Discovery §4.3
        if metadata.issuer != *issuer {
            return Err(format!(
                "it calls itself `{}`; write that as `issuer`",
                excerpt(&metadata.issuer)
            ));
        }
        let endpoints =
            [&metadata.authorization_endpoint, &metadata.token_endpoint, &metadata.jwks_uri];
        let is_sound = |url: &String| {
            is_private(url) && (url.starts_with("https:") || issuer.starts_with("http:"))
        };
        if !endpoints.into_iter().chain(&metadata.userinfo_endpoint).all(is_sound) {
            return Err("one of its endpoints is not https".into());
        }
        let known = Arc::new(Known { http, metadata, until: now + KEPT });
        Ok(self.known.lock().insert(known).clone())
    }

    /// Each provider has its own, so that none can pass off another's answer (RFC 9700 §4.4.2.2).
    fn redirect_uri(&self, app: &App) -> String {
        app.issuer.join(&format!("/login/{}/callback", self.settings.key))
    }
}

async fn fetch<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T, String> {
    outbound::json(request, MAX_BYTES).await.map_err(|error| error.to_string())
}
