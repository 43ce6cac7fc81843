use hallpass::protocol::jose::sha256;
use reqwest::RequestBuilder;

use super::{Key, PASSWORD, Reply, client, encode, send};

pub const REDIRECT: &str = "http://127.0.0.1:49999/callback";
pub const VERIFIER: &str = "a-verifier-of-at-least-forty-three-characters.~_";

pub fn form(url: &str, pairs: &[(&str, &str)]) -> RequestBuilder {
    client()
        .post(url)
        .header("content-type", "application/x-www-form-urlencoded")
        .body(encode(pairs))
}

/// `defaults`, except those that `changes` names, and then `changes`.
pub fn changed<'a>(
    defaults: &[(&'a str, &'a str)],
    changes: &[(&'a str, &'a str)],
) -> Vec<(&'a str, &'a str)> {
    let kept = defaults.iter().filter(|(name, _)| changes.iter().all(|(other, _)| name != other));
    kept.chain(changes).copied().collect()
}

pub fn redeeming(code: &str) -> [(&str, &str); 4] {
    [
        ("grant_type", "authorization_code"),
        ("code", code),
        ("redirect_uri", REDIRECT),
        ("code_verifier", VERIFIER),
    ]
}

/// Someone who fills in the server's forms, for one agent.
#[derive(Clone)]
pub struct Person {
    pub issuer: String,
    pub agent: String,
    pub cookie: String,
}

impl Person {
    pub async fn log_in(issuer: &str, agent: &str, name: &str) -> Self {
        let reply =
            send(form(&format!("{issuer}/login"), &[("username", name), ("password", PASSWORD)]))
                .await;
        assert_eq!(reply.status, 303, "{reply:?}");
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        Self { issuer: issuer.into(), agent: agent.into(), cookie }
    }

    pub async fn open(&self, path: &str) -> Reply {
        send(client().get(format!("{}{path}", self.issuer)).header("cookie", &self.cookie)).await
    }

    pub fn submit(&self, path: &str, pairs: &[(&str, &str)]) -> RequestBuilder {
        form(&format!("{}{path}", self.issuer), pairs).header("cookie", &self.cookie)
    }

    /// Opens the agent's usual request for `calendar:read`, with `changes`.
    pub async fn asked(&self, changes: &[(&str, &str)]) -> Reply {
        self.open(&self.request(changes)).await
    }

    /// The path of that request.
    pub fn request(&self, changes: &[(&str, &str)]) -> String {
        let challenge = sha256(VERIFIER.as_bytes());
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.agent),
            ("redirect_uri", REDIRECT),
            ("scope", "calendar:read"),
            ("state", "the state"),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        format!("/authorize?{}", encode(&changed(&usual, changes)))
    }

    /// The consent form of `page`, allowing `calendar:read` for a day, with `changes`.
    pub fn decision(&self, page: &Reply, changes: &[(&str, &str)]) -> RequestBuilder {
        let carrier =
            if page.body.contains(r#"name="user_code""#) { "user_code" } else { "request" };
        let [token, request, manifest] =
            ["form_token", carrier, "manifest"].map(|name| page.input(name));
        let usual = [
            ("form_token", &*token),
            (carrier, &request),
            ("manifest", &manifest),
            ("decision", "allow"),
            ("term", "day"),
            ("allow_scope", "calendar:read"),
        ];
        self.submit("/consent", &changed(&usual, changes))
    }

    /// Types a device's code, which leads to the consent page if it is right.
    pub async fn enter(&self, user_code: &str) -> Reply {
        let token = self.open("/device").await.input("form_token");
        send(self.submit("/device", &[("form_token", &token), ("user_code", user_code)])).await
    }

    /// Decides on the request at `url`, and follows the answer to an agent that listens on loopback.
    pub async fn visit(&self, url: &str, choices: &[(&str, &str)]) -> Reply {
        self.answer(self.open(url.strip_prefix(&self.issuer).unwrap()).await, choices).await
    }

    pub async fn answer(&self, mut page: Reply, choices: &[(&str, &str)]) -> Reply {
        if page.status == 200 {
            page = send(self.decision(&page, choices)).await;
        }
        send(client().get(page.header("location"))).await
    }

    /// A form that the agent posts to `path`.
    pub fn post(&self, path: &str, pairs: &[(&str, &str)]) -> RequestBuilder {
        form(&format!("{}{path}", self.issuer), &changed(&[("client_id", &self.agent)], pairs))
    }

    /// A token request with a DPoP proof by `key`.
    pub async fn token_by(&self, key: &Key, pairs: &[(&str, &str)]) -> Reply {
        let proof = key.proof("POST", &format!("{}/token", self.issuer), "");
        send(self.post("/token", pairs).header("dpop", proof)).await
    }

    /// Consents, and gives the response with tokens that are bound to `key`.
    pub async fn bound(&self, key: &Key, scopes: &str) -> Reply {
        let ticked: Vec<_> = scopes.split(' ').map(|scope| ("allow_scope", scope)).collect();
        let answer = send(self.decision(&self.asked(&[("scope", scopes)]).await, &ticked))
            .await
            .redirected();
        self.token_by(key, &redeeming(&answer["code"])).await
    }

    pub async fn code(&self, choices: &[(&str, &str)]) -> String {
        send(self.decision(&self.asked(&[]).await, choices)).await.redirected()["code"].clone()
    }

    /// A token request by the agent.
    pub async fn token(&self, pairs: &[(&str, &str)]) -> Reply {
        send(self.post("/token", pairs)).await
    }

    pub async fn exchange(&self, code: &str, changes: &[(&str, &str)]) -> Reply {
        self.token(&changed(&redeeming(code), changes)).await
    }

    pub async fn refresh(&self, token: &str, more: &[(&str, &str)]) -> Reply {
        self.token(&[&[("grant_type", "refresh_token"), ("refresh_token", token)], more].concat())
            .await
    }

    /// Asks with `asked`, ticks `scopes` and `details`, and gives the token response.
    pub async fn allow(
        &self,
        scopes: &str,
        details: &[&str],
        asked: &[(&str, &str)],
        choices: &[(&str, &str)],
    ) -> Reply {
        let page = self.asked(&changed(&[("scope", scopes)], asked)).await;
        let ticked = scopes.split(' ').map(|scope| ("allow_scope", scope));
        let ticked: Vec<_> = ticked
            .chain(details.iter().map(|detail| ("allow_detail", *detail)))
            .chain(choices.iter().copied())
            .collect();
        self.exchange(&send(self.decision(&page, &ticked)).await.redirected()["code"], &[]).await
    }

    /// Consents, and gives the agent's access token and refresh token.
    pub async fn grant(&self, choices: &[(&str, &str)]) -> (String, String) {
        let reply = self.exchange(&self.code(choices).await, &[]).await;
        (reply.text("access_token"), reply.text("refresh_token"))
    }
}
