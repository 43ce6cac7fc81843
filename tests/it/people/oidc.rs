//! Logging in through OpenID Connect, against a provider that says whatever the test wants.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::response::IntoResponse;
use hallpass::protocol::jose::sha256;
use hallpass::server::Oidc;

use crate::support::*;

/// The providers `a` and `b`, on one host.
struct Providers {
    world: World,
    host: StandIn,
    key: Key,
    /// The next ID token and user info.
    next: Arc<Mutex<(String, Value)>>,
}

impl Providers {
    async fn new(adjust: impl FnOnce(&mut Oidc)) -> Self {
        let (key, next) =
            (Key::new(jsonwebtoken::Algorithm::RS256), Arc::<Mutex<(String, Value)>>::default());
        let (public, answers) = (key.public.clone(), next.clone());
        let host = StandIn::new(move |request| {
            let (name, rest) = request.uri.path()[1..].split_once('/').unwrap();
            let (issuer, (id_token, info)) = (format!("http://{}/{name}/", request.header("host")), answers.lock().unwrap().clone());
            let at = |path| format!("{issuer}{path}");
            Json(match rest {
                "token" => json!({ "id_token": id_token, "access_token": "opaque" }),
                "jwks" => json!({ "keys": [public] }),
                "me" => info,
                _ => json!({ "issuer": issuer, "authorization_endpoint": at("auth"), "token_endpoint": at("token"),
                             "jwks_uri": at("jwks"), "userinfo_endpoint": at("me") }),
            })
            .into_response()
        })
        .await;
        let provider = |key: &str, id_prefix: &str| Oidc {
            key: key.into(),
            issuer: format!("{}/{key}/", host.url),
            client_id: "hallpass".into(),
            client_secret: Some("a secret".into()),
            id_prefix: id_prefix.into(),
            ..Default::default()
        };
        let mut all = vec![provider("a", ""), provider("b", "b:")];
        adjust(&mut all[0]);
        Self { world: World::with("", |settings| settings.oidc = all).await, host, key, next }
    }

    async fn log_in(&self, name: &str, changes: Value) -> Reply {
        self.trip(name, changes, json!({ "sub": "7" }), &self.key, |back| back).await
    }

    async fn trip(
        &self,
        name: &str,
        changes: Value,
        info: Value,
        key: &Key,
        alter: impl FnOnce(String) -> String,
    ) -> Reply {
        let left = self.world.browser("none=1").open(&format!("/login/{name}")).await;
        let (asked, now) = (left.redirected(), self.world.clock.seconds());
        let usual = json!({ "iss": format!("{}/{name}/", self.host.url), "aud": "hallpass", "sub": "7", "iat": now,
                            "exp": now + 60, "nonce": asked["nonce"], "email": "x@example.test", "email_verified": true });
        *self.next.lock().unwrap() =
            (key.jwt(&json!({ "alg": "RS256" }), &merged(usual, changes)), info);
        let back = alter(format!("{}?code=c&state={}", asked["redirect_uri"], asked["state"]));
        let reply = self.world.browser(&left.cookies()).follow(&back).await;
        if reply.status == 303 {
            let received = self.host.received.lock().unwrap();
            let sent =
                received.iter().rfind(|request| request.uri.path().ends_with("/token")).unwrap();
            let (_, verifier) = form_urlencoded::parse(sent.body.as_bytes())
                .find(|(name, _)| name == "code_verifier")
                .unwrap();
            assert_eq!(sha256(verifier.as_bytes()), asked["code_challenge"]);
        }
        reply
    }

    async fn id_of(&self, login: Reply) -> Value {
        assert_eq!(login.status, 303, "{login:?}");
        claims_of(&self.world.browser(&login.cookies()).grant(&[]).await.0)["sub"].take()
    }

    async fn email_of(&self, user: &str) -> String {
        self.world.admin().user(user).await.unwrap().email.unwrap_or_default()
    }
}

#[tokio::test]
async fn a_user_is_known_by_issuer_and_subject_and_never_by_address() {
    let all = Providers::new(|_| {}).await;
    all.world.admin().set_email("alice", "x@example.test").await.unwrap();
    for (provider, changes, id) in [
        ("a", json!({}), "7"),
        ("b", json!({}), "b:7"),
        ("a", json!({ "sub": "8" }), "8"),
        ("a", json!({ "email": "new@example.test" }), "7"),
    ] {
        assert_eq!(all.id_of(all.log_in(provider, changes).await).await, id);
    }
    assert_eq!(
        [all.email_of("7").await, all.email_of("b:7").await],
        ["new@example.test", "x@example.test"]
    );
    all.log_in("a", json!({ "sub": "b:9" })).await.shows("already has your id");
    assert_eq!(all.world.admin().users("").await.unwrap().len(), 4);
}

#[tokio::test]
async fn an_answer_that_is_not_for_this_login_lets_nobody_in() {
    let all = Providers::new(|_| {}).await;
    let (now, info) = (all.world.clock.seconds(), || json!({ "sub": "7" }));
    for changes in [
        json!({ "iss": format!("{}/b/", all.host.url) }),
        json!({ "aud": "another" }),
        json!({ "aud": ["hallpass", "another"] }),
        json!({ "azp": "another" }),
        json!({ "exp": now - 100 }),
        json!({ "iat": now + 600 }),
        json!({ "nonce": "another" }),
        json!({ "nonce": null }),
        json!({ "sub": null }),
        json!({ "sub": "8", "email": null }),
    ] {
        assert_eq!(all.log_in("a", changes.clone()).await.status, 502, "{changes}");
    }
    assert_eq!(
        all.trip("a", json!({}), info(), &Key::new(jsonwebtoken::Algorithm::RS256), |back| back)
            .await
            .status,
        502
    );
    for (from, to, said) in [
        ("/login/a/", "/login/b/", "Please log in again"),
        ("state=", "state=x", "Please log in again"),
        ("code=c", "code=c&iss=https://elsewhere.test", "did not go through"),
        ("code=c", "error=access_denied", "was cancelled"),
    ] {
        all.trip("a", json!({}), info(), &all.key, |back| back.replace(from, to)).await.shows(said);
    }
    assert_eq!(all.world.admin().users("").await.unwrap().len(), 1);
    assert_eq!(
        all.log_in("a", json!({ "aud": ["hallpass", "another"], "azp": "hallpass" })).await.status,
        303
    );
}

#[tokio::test]
async fn the_id_may_be_another_claim_and_an_address_counts_only_if_verified() {
    let all = Providers::new(|oidc| oidc.id_claim = Some("customer".into())).await;
    assert_eq!(all.log_in("a", json!({})).await.status, 502);
    let info = json!({ "sub": "7", "customer": 4711, "email": "other@example.test" });
    assert_eq!(
        all.id_of(all.trip("a", json!({}), info, &all.key, |back| back).await).await,
        "4711"
    );
    assert_eq!(all.email_of("4711").await, "");
    for (verified, kept) in
        [(json!(false), ""), (json!(null), ""), (json!("true"), "x@example.test")]
    {
        all.log_in("a", json!({ "customer": "4711", "email_verified": verified })).await;
        assert_eq!(all.email_of("4711").await, kept);
    }
}
