//! Testing guarded handlers with no server.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use axum::{Router, body::{Body, to_bytes}, http::Request, routing::get};
//! use hallpass::{Manifest, guard::testing::TestGuard};
//! use tower::ServiceExt;
//!
//! let test = TestGuard::new(Manifest::load("examples/calendar.toml")?)?;
//! let events = async || r#"{"items":[{"start":"09:00","title":"Dentist"}]}"#;
//! let app = Router::new().route("/events", get(events)).layer(test.guard());
//!
//! let token = test.token("alice", &["calendar:read"], &["times"])?;
//! let request = Request::get("/events").header("authorization", format!("Bearer {token}"));
//! let response = app.oneshot(request.body(Body::empty())?).await?;
//!
//! assert_eq!(to_bytes(response.into_body(), 1024).await?, r#"{"items":[{"start":"09:00"}]}"#);
//! assert_eq!(test.records()[0]["fields"], serde_json::json!(["start"]));
//! # Ok(()) }
//! ```

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinSet;

use super::trail::Trail;
use super::trust::Trust;
use super::{Builder, Guard};
use crate::Manifest;
use crate::protocol::feed::{FeedPage, Revoked, Subject};
use crate::protocol::jose::{Algorithm, JoseError, SigningKey, UnverifiedJwt};
use crate::protocol::{ACCESS_TOKEN_TYPE, Access, Audience, Claims, UrlError, random_id};

/// A real [`Guard`] whose keys, revocations and audit records stay in this process.
///
/// It has no server, so no action waits for an approval, counts against a budget or is replayed.
pub struct TestGuard {
    guard: Guard,
    key: SigningKey,
    trust: Arc<Trust>,
    records: Arc<Mutex<Vec<u8>>>,
}

/// A mistake in a test's set-up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TestError {
    /// The manifest has no such scope, or the scopes have no such detail.
    #[error("the manifest does not declare `{0}` for this token")]
    Undeclared(String),
    /// The builder's issuer or service URL is not valid.
    #[error(transparent)]
    Url(#[from] UrlError),
    /// A token cannot be made or read.
    #[error(transparent)]
    Token(#[from] JoseError),
}

impl TestGuard {
    /// A guard with default settings. Call it inside a Tokio runtime.
    pub fn new(manifest: Manifest) -> Result<Self, TestError> {
        Self::from_builder(Guard::builder("https://issuer.test", "https://api.test", "", manifest))
    }

    /// A guard with your settings, apart from the secret and the spool.
    pub fn from_builder(builder: Builder) -> Result<Self, TestError> {
        let pkcs8 = SigningKey::generate(Algorithm::ES256)?;
        let key = SigningKey::new(Algorithm::ES256, &pkcs8, ACCESS_TOKEN_TYPE)?;
        let (trail, trust) = (Trail::new(usize::MAX), Arc::new(Trust::default()));
        let records = Arc::new(Mutex::new(Vec::new()));
        let (queue, sink, mut tasks) = (trail.clone(), records.clone(), JoinSet::new());
        tasks.spawn(async move {
            loop {
                let batch = queue.next_batch().await;
                sink.lock().extend_from_slice(&batch.lines);
                queue.acknowledge(&batch);
            }
        });
        let guard = builder.assemble(trust.clone(), trail, None, tasks)?;
        let test = Self { guard, key, trust, records };
        test.announce(Vec::new());
        Ok(test)
    }

    /// The layer to put around the app.
    pub fn guard(&self) -> Guard {
        self.guard.clone()
    }

    /// A token of a new grant by `user`, with `scopes`, their required details, and `details`.
    pub fn token(
        &self,
        user: &str,
        scopes: &[&str],
        details: &[&str],
    ) -> Result<String, TestError> {
        self.sign(&self.claims(user, scopes, details)?)
    }

    /// The claims of such a token, to change before [`sign`](Self::sign).
    pub fn claims(
        &self,
        user: &str,
        scopes: &[&str],
        details: &[&str],
    ) -> Result<Claims, TestError> {
        let edition = self.guard.0.edition();
        let (manifest, verifier) = (&edition.enforcer.manifest, &self.guard.0.verifier);
        let undeclared = |name: &str| TestError::Undeclared(name.to_owned());
        let mut access = Access::default();
        for name in scopes {
            let (scope, _) =
                manifest.scopes.get_key_value(*name).ok_or_else(|| undeclared(name))?;
            let shared = (manifest.details(scope.resource()))
                .filter(|(name, detail)| detail.required || details.contains(&name.as_str()));
            access.add(scope.clone(), shared.map(|(name, _)| name));
        }
        let is_shared = |name: &str| access.scopes().any(|s| access.has_detail(s.resource(), name));
        if let Some(name) = details.iter().find(|name| !is_shared(name)) {
            return Err(undeclared(name));
        }
        let now = verifier.clock.seconds();
        Ok(Claims {
            iss: verifier.issuer.to_string(),
            sub: user.to_owned(),
            aud: Audience::One(verifier.service.to_string()),
            client_id: "test-agent".into(),
            iat: now,
            exp: now + 60 * 60,
            nbf: None,
            jti: random_id(""),
            scope: access.scope_list(),
            authorization_details: access.authorization_details(),
            grant: Some(random_id("grt_")),
            revision: None,
            manifest: None,
            cnf: None,
            act: None,
            parents: Vec::new(),
        })
    }

    /// A token with these claims, signed by the key that the guard trusts.
    pub fn sign(&self, claims: &Claims) -> Result<String, TestError> {
        Ok(self.key.sign(claims)?)
    }

    /// Revokes a token.
    pub fn revoke(&self, token: &str) -> Result<(), TestError> {
        let keys = std::slice::from_ref(self.key.jwk());
        let claims: Claims =
            UnverifiedJwt::parse(token.as_bytes())?.verify(ACCESS_TOKEN_TYPE, keys)?;
        self.announce(vec![Revoked { kind: Subject::Token, id: claims.jti, until: claims.exp }]);
        Ok(())
    }

    /// The audit records so far, oldest first, as JSON objects.
    pub fn records(&self) -> Vec<Value> {
        let lines = self.records.lock();
        serde_json::Deserializer::from_slice(&lines).into_iter().flatten().collect()
    }

    fn announce(&self, revoked: Vec<Revoked>) {
        let page = FeedPage { keys: vec![self.key.jwk().clone()], revoked, ..FeedPage::default() };
        self.trust.learn(page, self.guard.0.verifier.clock.seconds());
        self.trust.set_current_until(i64::MAX);
    }
}
