//! Our agent client, signing in to oidc-provider.

use std::collections::HashMap;

use hallpass::agent::{Agent, Ask, Error, PrivateKey, Session};
use reqwest::RequestBuilder;

use super::*;

/// Follows redirects with cookies, as a browser does.
#[derive(Default)]
struct Browser(HashMap<String, String>);

impl Browser {
    async fn go(&mut self, mut request: RequestBuilder) -> Reply {
        loop {
            let url = request.try_clone().unwrap().build().unwrap().url().clone();
            let cookies: Vec<_> =
                self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let reply = send(request.header("cookie", cookies.join("; "))).await;
            for line in reply.headers.get_all("set-cookie") {
                let (name, value) =
                    line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
                self.0.insert(name.into(), value.into());
            }
            if reply.header("location").is_empty() {
                assert_eq!(reply.status, 200, "{reply:?}");
                return reply;
            }
            request = client().get(url.join(reply.header("location")).unwrap());
        }
    }
}

async fn claims(session: &Session, method: &str) -> Value {
    session
        .send(session.request(method.parse().unwrap(), "/notes"))
        .await
        .unwrap()
        .json()
        .await
        .unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn our_client_signs_in_to_oidc_provider_in_every_way() {
    let (key, ask) = (PrivateKey::generate().unwrap(), Ask::scopes(["notes:read"]));
    let (_provider, issuer) = upstream(&["provider.js", &key.jwks().to_string()]);
    let api = format!("{issuer}/api");
    let agent = Agent::register(&api, "Ours").await.unwrap();

    let open = |url: &str| {
        let request = client().get(url);
        tokio::spawn(async { Browser::default().go(request).await });
    };
    let session = agent.clone().with_dpop().sign_in(&ask, open).await.unwrap();
    session.refresh().await.unwrap();
    assert_eq!(
        claims(&session, "GET").await["cnf"]["jkt"],
        session.tokens().await.key.unwrap().thumbprint()
    );
    assert_eq!(claims(&session, "POST").await["scope"], "notes:read notes:write");
    session.revoke().await.unwrap();
    assert!(matches!(session.refresh().await, Err(Error::Expired(_))));

    let show = |code: &hallpass::agent::DeviceCode| {
        let (page, code, mut browser) =
            (code.verification_uri.clone(), code.user_code.clone(), Browser::default());
        tokio::spawn(async move {
            let token = browser.go(client().get(&page)).await.input("xsrf");
            browser
                .go(form(&page, &[("xsrf", &token), ("user_code", &code), ("confirm", "yes")]))
                .await
        });
    };
    let session = agent.sign_in_by_device(&ask, show).await.unwrap();
    session.refresh().await.unwrap();
    assert_eq!(claims(&session, "GET").await["sub"], "alice");

    let keyed = Agent::discover(&api, "keyed").await.unwrap().with_key(key).with_dpop();
    let secret = Agent::discover(&api, "an id")
        .await
        .unwrap()
        .with_secret(&issuer, "a secret: 100%+")
        .unwrap();
    for agent in [keyed, secret] {
        assert_eq!(
            claims(&agent.act_as_itself(&ask).await.unwrap(), "GET").await["client_id"],
            agent.client_id()
        );
    }
}
