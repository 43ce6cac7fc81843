//! The agent client.

mod renewal;
mod sign_in;
mod strangers;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use hallpass::agent::{Agent, Ask, Error, FileStore, PrivateKey, Session};
use http::Method;

use crate::support::*;

type Choices = &'static [(&'static str, &'static str)];
const ALLOW: Choices = &[];
const DENY: Choices = &[("decision", "deny")];

/// Alice at a browser, who makes these decisions in turn, and the pages that she was shown.
struct User {
    alice: Person,
    decisions: Arc<Mutex<VecDeque<Choices>>>,
    pages: Arc<Mutex<Vec<String>>>,
}

impl User {
    fn new(world: &World, decisions: &[Choices]) -> Self {
        let decisions = Arc::new(Mutex::new(decisions.iter().copied().collect()));
        Self { alice: world.alice.clone(), decisions, pages: Arc::default() }
    }

    fn browser(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let (alice, decisions, pages) =
            (self.alice.clone(), self.decisions.clone(), self.pages.clone());
        move |url| {
            let (alice, url, pages) = (alice.clone(), url.to_owned(), pages.clone());
            let choices =
                decisions.lock().unwrap().pop_front().expect("the user was asked once too often");
            tokio::spawn(async move {
                let page = alice.open(&url[alice.issuer.len()..]).await;
                pages.lock().unwrap().push(page.body.clone());
                alice.answer(page, choices).await
            });
        }
    }

    fn pages(&self) -> Vec<String> {
        self.pages.lock().unwrap().clone()
    }
}

async fn agent(world: &World) -> Agent {
    Agent::discover(&world.service, &world.alice.agent)
        .await
        .unwrap()
        .with_clock(world.clock.clone())
}

fn store(world: &World) -> FileStore {
    FileStore::new(world.database.dir.path().join("tokens"))
}

fn reading() -> Ask {
    Ask::scopes(["calendar:read"])
}

async fn sign_in(world: &World, agent: &Agent) -> Session {
    agent.sign_in(&reading(), User::new(world, &[ALLOW]).browser()).await.unwrap()
}

async fn write(session: &Session) -> Result<reqwest::Response, Error> {
    session.send(session.request(Method::POST, "/events").json(&json!({}))).await
}

macro_rules! fails {
    ($result:expr, $error:pat $(if $guard:expr)?) => {
        let error = $result.err();
        assert!(matches!(&error, Some($error) $(if $guard)?), "{error:?}");
    };
}
use fails;
