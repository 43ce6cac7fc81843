//! Accounts, passkeys, rules and the account's pages.

mod activity;
mod admin;
mod erasure;
mod handoff;
mod narrowing;
mod oidc;
mod pages;
mod passkeys;
mod passwords;

use crate::support::*;

const SECURITY: &str = "/account/security";

impl World {
    /// A browser with these cookies, asked by the usual agent.
    fn browser(&self, cookie: &str) -> Person {
        Person { cookie: cookie.into(), ..self.alice.clone() }
    }

    async fn log_in(&self, name: &str, password: &str) -> Reply {
        send(form(&self.url("/login"), &[("username", name), ("password", password)])).await
    }
}

impl Person {
    async fn follow(&self, url: &str) -> Reply {
        self.open(url.strip_prefix(&self.issuer).unwrap()).await
    }

    async fn is_logged_in(&self) -> bool {
        self.open("/account").await.status == 200
    }

    /// Saves the rules page with these boxes ticked.
    async fn rule(&self, inputs: &[(&str, &str)]) -> Reply {
        let revision = self.open("/account/rules").await.input("revision");
        self.save("/account/rules", &[&[("revision", &*revision)], inputs].concat()).await
    }
}

fn page_of(token: &str) -> String {
    format!("/account/grants/{}", claims_of(token)["grant"].as_str().unwrap())
}
