//! The demo's agent, whose page leads a newcomer from consent to revocation.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{Query, RawQuery, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use serde::Deserialize;

use super::calendar::{Calendar, Event};
use super::setup::{Demo, Login, USER};
use crate::agent::{self, Agent, Ask, Pending, Session};
use crate::protocol::PublicUrl;
use crate::server::PAGE_HEADERS;

pub(super) struct Tour {
    issuer: PublicUrl,
    service: PublicUrl,
    login: Login,
    calendar: Calendar,
    /// By `state`.
    pending: Cache<String, Arc<Pending>>,
    session: Mutex<Option<Session>>,
}

#[derive(Template)]
#[template(path = "tour.html")]
struct TourPage<'a> {
    password: &'a str,
    step: Step,
}

enum Step {
    Start,
    /// Each record as the service holds it and as the agent received it, and what was withheld.
    Compare(Vec<(Event, Event)>, String),
    Revoked(String),
    Refused(String),
}

impl Tour {
    pub fn router(demo: &Demo, calendar: Calendar) -> Router {
        let (issuer, service, login) =
            (demo.issuer.clone(), demo.service.clone(), demo.login.clone());
        let tour = Self {
            issuer,
            service,
            login,
            calendar,
            pending: Cache::new(100),
            session: Mutex::default(),
        };
        Router::new()
            .route("/demo", get(async |State(tour): State<Arc<Self>>| tour.page(tour.call().await)))
            .route("/demo/start", get(start))
            .route("/demo/callback", get(callback))
            .route(
                "/demo/tour.css",
                get(async || ([(CONTENT_TYPE, "text/css")], include_str!("tour.css"))),
            )
            .with_state(Arc::new(tour))
    }

    /// Calls the calendar over HTTP with the agent's token, if it has one.
    async fn call(&self) -> Result<Step, agent::Error> {
        #[derive(Deserialize)]
        struct Listing {
            items: Vec<Event>,
        }
        let Some(session) = self.session.lock().clone() else { return Ok(Step::Start) };
        let response = session.get("/events").await?;
        let withheld =
            response.headers().get("hallpass-withheld").and_then(|names| names.to_str().ok());
        let withheld = withheld.unwrap_or_default().to_owned();
        let received = response.json::<Listing>().await?.items;
        Ok(Step::Compare(self.calendar.events().into_iter().zip(received).collect(), withheld))
    }

    fn page(&self, step: Result<Step, agent::Error>) -> Response {
        let step = step.unwrap_or_else(|error| match error {
            agent::Error::Revoked(why) | agent::Error::Expired(why) => Step::Revoked(why),
            error => Step::Refused(error.to_string()),
        });
        let page = TourPage { password: &self.login.password, step }.render().unwrap_or_default();
        (PAGE_HEADERS, [(CACHE_CONTROL, "no-store")], Html(page)).into_response()
    }
}

async fn start(State(tour): State<Arc<Tour>>) -> Response {
    let agent = Agent::discover(tour.service.as_str(), &tour.login.client_id);
    let (ask, back) = (Ask::scopes(["calendar:read"]), tour.issuer.join("/demo/callback"));
    match async { agent.await?.authorize(&ask, &back).await }.await {
        Ok(pending) => {
            let redirect = Redirect::to(pending.url());
            tour.pending.insert(pending.state().to_owned(), Arc::new(pending));
            redirect.into_response()
        }
        Err(error) => tour.page(Err(error)),
    }
}

#[derive(Deserialize)]
struct Answer {
    state: String,
}

async fn callback(
    State(tour): State<Arc<Tour>>,
    Query(answer): Query<Answer>,
    RawQuery(query): RawQuery,
) -> Response {
    if let Some((_, pending)) = tour.pending.remove(&answer.state) {
        // With one grant at a time, it is clear which to revoke.
        let earlier = tour.session.lock().take();
        if let Some(earlier) = earlier {
            let _ = earlier.revoke().await;
        }
        match pending.finish(&query.unwrap_or_default()).await {
            Ok(session) => *tour.session.lock() = Some(session),
            Err(error) => return tour.page(Err(error)),
        }
    }
    Redirect::to(&tour.issuer.join("/demo")).into_response()
}
