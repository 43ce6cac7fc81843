//! Passkeys (WebAuthn): making one, and checking what one has signed.
//!
//! No challenge is stored. One for an approval is the digest of its terms, and any other is stamped
//! by the server and used up with what it allows.

use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;
use webauthn_rs_core::WebauthnCore;
use webauthn_rs_core::proto::{
    AuthenticationState, COSEAlgorithm, COSEKeyType, CreationChallengeResponse, Credential,
    ParsedAttestation, PublicKeyCredential, RegistrationState, RequestChallengeResponse,
    UserVerificationPolicy,
};

use super::{Browser, Cookies, Method, Session};
use crate::protocol::audit::Signature;
use crate::protocol::{Material, Once, jose, random_id};
use crate::server::error::Setback;
use crate::server::notices::Job;
use crate::server::store::{Json, Passkey, User, Write};
use crate::server::words::Locale;
use crate::server::{App, Error};

/// How long a page's challenge works, in seconds.
const LIFETIME: i64 = 15 * 60;
const FAILED: Setback = Setback::Told("passkey-failed");

/// The passkeys of one server.
pub(in crate::server) struct Passkeys<'a> {
    app: &'a App,
    core: WebauthnCore,
}

/// What a form needs to ask for a passkey.
pub(in crate::server) struct Prompt {
    /// What the browser is given, as JSON.
    pub options: String,
    /// What the form sends back beside the browser's answer.
    pub challenge: String,
}

/// A checked assertion.
pub(in crate::server) struct Signed {
    /// As it is to be stored from now on.
    pub passkey: Passkey,
    pub signature: Signature,
}

impl App {
    /// Browsers make no passkey for a site that is known by an IP address.
    pub(in crate::server) fn passkeys(&self) -> Option<Passkeys<'_>> {
        let (origin, timeout) = (Url::parse(self.issuer.origin()).ok()?, Duration::from_secs(300));
        let (name, id) = (&self.brand.name, origin.domain()?.to_owned());
        let core =
            WebauthnCore::new_unsafe_experts_only(name, &id, vec![origin], timeout, None, None);
        Some(Passkeys { app: self, core })
    }
}

impl Passkeys<'_> {
    pub fn to_register(&self, session: &Session, held: &[Passkey]) -> Option<Prompt> {
        let (challenge, (mut options, _)) =
            (self.challenge("register", Some(session)), self.registration(&session.user, held)?);
        options.public_key.challenge = challenge.clone().into();
        Some(Prompt { options: json!(options.public_key).to_string(), challenge })
    }

    pub async fn register(
        &self,
        session: &Session,
        name: String,
        (challenge, answer): (&str, &str),
        browser: &Browser,
    ) -> Result<(), Setback> {
        let (app, user, now) = (self.app, &session.user, self.app.clock.seconds());
        let once = self.once("register", Some(session), challenge)?;
        let check = || {
            let state = with_challenge(self.registration(user, &[])?.1, challenge.as_bytes())?;
            self.core.register_credential(&serde_json::from_str(answer).ok()?, &state, None).ok()
        };
        let credential =
            Credential { attestation: ParsedAttestation::default(), ..check().ok_or(FAILED)? };
        let (id, user_id) = (BASE64.encode(&credential.cred_id), user.id.clone());
        let mut record = app.account_record(user, "passkey add", browser.trace);
        let key = public_key(&credential).ok_or(FAILED)?.thumbprint();
        record.reason = format!("the passkey {id}, whose key has the thumbprint {key}").into();
        let passkey = Passkey {
            id,
            user_id,
            name,
            credential: Json(credential),
            created_at: now,
            used_at: None,
            paused_at: None,
        };
        let write = Write::use_up(vec![once]).adding_passkey(&passkey);
        let mut write = write.noting_passkey(&session.login.hash, now).record(&record);
        if let Some(to) = user.email.clone().filter(|_| app.post.has_mail()) {
            let [subject, text] = Locale::of_user(user, now).mail("mail-passkey", |phrase| {
                phrase
                    .with("brand", &app.brand.name)
                    .with("link", &app.issuer.join("/account/security"))
            });
            write = write.queuing(Some(&user.id), now, &Job::Mail { to, subject, text });
        }
        app.store.commit(write).await?.then_some(()).ok_or(FAILED)
    }

    /// For logging in or, with a session, for showing that it is still its user's.
    pub fn to_prove(&self, session: Option<&Session>, held: &[Passkey]) -> Option<Prompt> {
        let challenge = self.challenge("prove", session);
        Some(Prompt { options: self.options(held, challenge.as_bytes())?, challenge })
    }

    /// Only a local account logs in so: a provider must be able to shut its own users out.
    pub async fn log_in(
        &self,
        (challenge, answer): (&str, &str),
        browser: &Browser,
    ) -> Result<Cookies, Setback> {
        let (app, once) = (self.app, self.once("prove", None, challenge)?);
        let Signed { passkey, .. } = self.check(None, challenge.as_bytes(), answer).await?;
        let user = app.store.user(&passkey.user_id).await?.ok_or(FAILED)?;
        if user.login.is_none() {
            return Err(Setback::Told("passkey-not-for-login"));
        }
        if passkey.paused_at.is_some() {
            return Err(Setback::Told("passkey-paused"));
        }
        let used = Write::default().using_passkey(&passkey, app.clock.seconds());
        Session::start(app, &user, Method::Passkey, browser, Some(once), used).await
    }

    pub async fn confirm(
        &self,
        session: &Session,
        (challenge, answer): (&str, &str),
    ) -> Result<(), Setback> {
        let (once, now) = (self.once("prove", Some(session), challenge)?, self.app.clock.seconds());
        let Signed { passkey, .. } =
            self.check(Some(&session.user), challenge.as_bytes(), answer).await?;
        let write = Write::use_up(vec![once]).using_passkey(&passkey, now);
        let write = write.noting_passkey(&session.login.hash, now);
        self.app.store.commit(write).await?.then_some(()).ok_or(FAILED)
    }

    pub async fn to_sign(&self, user: &User, terms: &str) -> Result<Option<String>, Error> {
        let held = self.app.store.passkeys_of(&user.id).await?;
        let challenge = digest(&SHA256, terms.as_bytes());
        Ok(self.options(&held, challenge.as_ref()).filter(|_| !held.is_empty()))
    }

    pub async fn signed(&self, user: &User, terms: &str, answer: &str) -> Result<Signed, Setback> {
        self.check(Some(user), digest(&SHA256, terms.as_bytes()).as_ref(), answer).await
    }

    async fn check(
        &self,
        user: Option<&User>,
        challenge: &[u8],
        answer: &str,
    ) -> Result<Signed, Setback> {
        let answer: PublicKeyCredential = serde_json::from_str(answer).map_err(|_| FAILED)?;
        let passkey = self.app.store.passkey(&BASE64.encode(&answer.raw_id)).await?;
        let mut passkey = passkey
            .filter(|passkey| user.is_none_or(|user| user.id == passkey.user_id))
            .ok_or(Setback::Told("passkey-unknown"))?;
        let check = || {
            let (_, state) = self.authentication(std::slice::from_ref(&passkey))?;
            self.core.authenticate_credential(&answer, &with_challenge(state, challenge)?).ok()
        };
        let (result, Json(credential)) = (check().ok_or(FAILED)?, &mut passkey.credential);
        credential.counter = result.counter();
        credential.backup_eligible = result.backup_eligible();
        let signature = Signature {
            passkey: passkey.id.clone(),
            key: json!(public_key(&passkey.credential).ok_or(FAILED)?),
            authenticator_data: BASE64.encode(&answer.response.authenticator_data),
            client_data_json: BASE64.encode(&answer.response.client_data_json),
            signature: BASE64.encode(&answer.response.signature),
        };
        Ok(Signed { passkey, signature })
    }

    fn registration(
        &self,
        user: &User,
        held: &[Passkey],
    ) -> Option<(CreationChallengeResponse, RegistrationState)> {
        // §14.6.1: the handle must not tell who the user is.
        let handle = self.app.keys.derive("passkey user", user.id.as_bytes());
        let builder =
            self.core.new_challenge_register_builder(handle.as_ref(), &user.name, &user.name);
        let builder = (builder.ok()?)
            .user_verification_policy(UserVerificationPolicy::Required)
            .require_resident_key(true)
            .credential_algorithms(vec![COSEAlgorithm::ES256, COSEAlgorithm::RS256])
            .exclude_credentials(Some(
                held.iter().map(|own| own.credential.cred_id.clone()).collect(),
            ));
        self.core.generate_challenge_register(builder).ok()
    }

    fn authentication(
        &self,
        held: &[Passkey],
    ) -> Option<(RequestChallengeResponse, AuthenticationState)> {
        let credentials = held.iter().map(|passkey| passkey.credential.0.clone()).collect();
        let policy = Some(UserVerificationPolicy::Required);
        let builder = self.core.new_challenge_authenticate_builder(credentials, policy).ok()?;
        self.core.generate_challenge_authenticate(builder.allow_backup_eligible_upgrade(true)).ok()
    }

    fn options(&self, held: &[Passkey], challenge: &[u8]) -> Option<String> {
        let (mut options, _) = self.authentication(held)?;
        options.public_key.challenge = challenge.to_vec();
        Some(json!(options.public_key).to_string())
    }

    fn challenge(&self, purpose: &str, session: Option<&Session>) -> String {
        let (random, end) = (random_id(""), self.app.clock.seconds() + LIFETIME);
        let stamp = self.app.keys.stamp("passkey", &[purpose, holder(session), &random], end);
        format!("{random}.{}", stamp.expose())
    }

    fn once(
        &self,
        purpose: &str,
        session: Option<&Session>,
        challenge: &str,
    ) -> Result<Once, Setback> {
        let (random, stamp) = challenge.split_once('.').ok_or(FAILED)?;
        let parts = [purpose, holder(session), random];
        let end = self.app.keys.check_stamp("passkey", &parts, stamp, self.app.clock.seconds());
        Ok(Once::new(&["passkey", challenge], end.ok_or(Setback::Told("passkey-late"))?))
    }
}

/// Whether `signature` is one by its own key over the digest of `terms`.
pub(in crate::server) fn is_over(signature: &Signature, terms: &str) -> bool {
    let check = || {
        let Signature { authenticator_data, client_data_json, signature: proof, key, .. } =
            signature;
        let [stated, client, proof] = [authenticator_data, client_data_json, proof]
            .map(|text| BASE64.decode(text).unwrap_or_default());
        let message = [&stated, digest(&SHA256, &client).as_ref()].concat();
        let key: Material = serde_json::from_value(key.clone()).ok()?;
        let client: Value = serde_json::from_slice(&client).ok()?;
        Some(
            client["challenge"] == jose::sha256(terms.as_bytes())
                && key.verifies_passkey(&message, &proof),
        )
    };
    check().unwrap_or(false)
}

fn holder(session: Option<&Session>) -> &str {
    session.map_or("", |session| session.login.hash.as_stored())
}

/// The library draws its own challenge, and lets it be replaced only in the stored form of its state.
fn with_challenge<T: Serialize + DeserializeOwned>(state: T, challenge: &[u8]) -> Option<T> {
    let mut state = serde_json::to_value(state).ok()?;
    *state.get_mut("challenge")? = BASE64.encode(challenge).into();
    serde_json::from_value(state).ok()
}

fn public_key(credential: &Credential) -> Option<Material> {
    match &credential.cred.key {
        COSEKeyType::EC_EC2(key) => Some(Material::Ec {
            crv: "P-256".into(),
            x: BASE64.encode(&key.x),
            y: BASE64.encode(&key.y),
        }),
        COSEKeyType::RSA(key) => {
            Some(Material::Rsa { n: BASE64.encode(&key.n), e: BASE64.encode(key.e) })
        }
        _ => None,
    }
}
