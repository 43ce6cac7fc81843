//! The demo's agent, whose page leads a newcomer from consent to revocation.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{Query, RawQuery, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use http::Method;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use serde::Deserialize;
use serde_json::json;

use super::calendar::{Calendar, Event};
use super::setup::{Demo, Login, USER};
use super::shop::ITEMS;
use crate::agent::{self, Agent, Ask, Pending, Session};
use crate::protocol::PublicUrl;
use crate::protocol::operation::IDEMPOTENCY_KEY;
use crate::server::PAGE_HEADERS;

pub(super) struct Tour {
    issuer: PublicUrl,
    login: Login,
    calendar: Calendar,
    to_calendar: Arc<Connection>,
    to_shop: Arc<Connection>,
    /// By `state`.
    pending: Cache<String, (Arc<Pending>, Arc<Connection>)>,
}

/// The agent's dealings with one service.
struct Connection {
    service: PublicUrl,
    ask: Ask,
    /// The page that shows them.
    page: &'static str,
    /// With something that tells it from every earlier one.
    session: Mutex<Option<(Session, String)>>,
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
    /// Each item and its price, and whether it was ordered before or else why it is not.
    Shop(Vec<(&'static str, &'static str, Result<bool, agent::Error>)>),
    Refused(String),
}

impl Tour {
    pub fn router(demo: &Demo, calendar: Calendar) -> serde_json::Result<Router> {
        let limits = json!({ "currency": "EUR", "ask_above": "25", "per_action": "100", "budget": { "month": "200" } });
        let to_order =
            Ask::scopes(["orders:write"]).limits("orders", serde_json::from_value(limits)?);
        let connection = |service: &PublicUrl, ask, page| {
            Arc::new(Connection { service: service.clone(), ask, page, session: Mutex::default() })
        };
        let tour = Self {
            issuer: demo.issuer.clone(),
            login: demo.login.clone(),
            calendar,
            to_calendar: connection(&demo.service, Ask::scopes(["calendar:read"]), "/demo"),
            to_shop: connection(&demo.shop, to_order, "/demo/shop"),
            pending: Cache::new(100),
        };
        let router = Router::new()
            .route("/demo", get(async |State(tour): State<Arc<Self>>| tour.page(tour.call().await)))
            .route(
                "/demo/start",
                get(async |State(tour): State<Arc<Self>>| tour.start(&tour.to_calendar).await),
            )
            .route(
                "/demo/shop",
                get(async |State(tour): State<Arc<Self>>| tour.page(Ok(tour.order().await))),
            )
            .route(
                "/demo/shop/start",
                get(async |State(tour): State<Arc<Self>>| tour.start(&tour.to_shop).await),
            )
            .route("/demo/callback", get(callback))
            .route(
                "/demo/tour.css",
                get(async || ([(CONTENT_TYPE, "text/css")], include_str!("tour.css"))),
            );
        Ok(router.with_state(Arc::new(tour)))
    }

    /// Calls the calendar over HTTP with the agent's token, if it has one.
    async fn call(&self) -> Result<Step, agent::Error> {
        #[derive(Deserialize)]
        struct Listing {
            items: Vec<Event>,
        }
        let Some((session, _)) = self.to_calendar.session.lock().clone() else {
            return Ok(Step::Start);
        };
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

    /// Places each order under a key that stays the same, so that doing it again orders nothing twice.
    async fn order(&self) -> Step {
        let Some((session, run)) = self.to_shop.session.lock().clone() else {
            return Step::Shop(Vec::new());
        };
        let mut orders = Vec::new();
        for (item, price) in ITEMS {
            let request = session
                .request(Method::POST, "/orders")
                .header(IDEMPOTENCY_KEY, format!("{run} {item}"));
            let placed = session.send(request.json(&json!({ "item": item }))).await;
            orders.push((
                item,
                price,
                placed.map(|response| response.headers().contains_key("idempotent-replayed")),
            ));
        }
        Step::Shop(orders)
    }

    async fn start(&self, to: &Arc<Connection>) -> Response {
        let (agent, back) = (
            Agent::discover(to.service.as_str(), &self.login.client_id),
            self.issuer.join("/demo/callback"),
        );
        match async { agent.await?.authorize(&to.ask, &back).await }.await {
            Ok(pending) => {
                let redirect = Redirect::to(pending.url());
                self.pending.insert(pending.state().to_owned(), (Arc::new(pending), to.clone()));
                redirect.into_response()
            }
            Err(error) => self.page(Err(error)),
        }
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
    let Some((state, (pending, to))) = tour.pending.remove(&answer.state) else {
        return Redirect::to(&tour.issuer.join("/demo")).into_response();
    };
    // With one grant at a time, it is clear which to revoke.
    let earlier = to.session.lock().take();
    if let Some((earlier, _)) = earlier {
        let _ = earlier.revoke().await;
    }
    match pending.finish(&query.unwrap_or_default()).await {
        Ok(session) => *to.session.lock() = Some((session, state)),
        Err(error) => return tour.page(Err(error)),
    }
    Redirect::to(&tour.issuer.join(to.page)).into_response()
}
