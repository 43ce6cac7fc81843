use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use reqwest::RequestBuilder;

use super::{Person, Proxied, Received, Reply, StandIn, Value, World, json, send};

pub const SHOP: &str = include_str!("shop.toml");

/// The shop behind a gateway.
pub struct Shop {
    pub front: Proxied,
    pub upstream: StandIn,
}

/// An order of `amount` euros.
pub fn book(amount: &str) -> Value {
    json!({ "item": "a book", "amount": amount, "currency": "EUR", "merchant": "Corner Books" })
}

/// It takes every order but those for two items, and a basket's id is its price in cents.
pub fn till(request: &Received) -> Response {
    let basket = request.uri.path().strip_prefix("/baskets/").filter(|_| request.method == "GET");
    match (request.json()["item"].as_str(), basket) {
        (Some("sold out"), _) => StatusCode::CONFLICT.into_response(),
        (Some("crash"), _) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        (_, Some(cents)) => Json(json!({ "cents": cents })).into_response(),
        _ => {
            Json(json!({ "id": request.header("hallpass-operation"), "address": "1 High Street" }))
                .into_response()
        }
    }
}

impl Shop {
    pub async fn new() -> Self {
        Self::with(SHOP).await
    }

    pub async fn with(manifest: &str) -> Self {
        Self::at(World::new().await, manifest).await
    }

    pub async fn at(world: World, manifest: &str) -> Self {
        let upstream = StandIn::new(till).await;
        let behind = hallpass::gateway::Upstream::new(&upstream.url).unwrap();
        Self { front: Proxied::at(world, manifest, behind, |builder| builder).await, upstream }
    }

    pub fn request(&self, path: &str, token: &str, body: &Value) -> RequestBuilder {
        self.front.request("POST", path, token).json(body)
    }

    pub async fn post(&self, path: &str, token: &str, body: &Value) -> Reply {
        send(self.request(path, token, body)).await
    }

    pub async fn order(&self, token: &str, amount: &str) -> Reply {
        self.post("/orders", token, &book(amount)).await
    }

    pub async fn keyed(&self, token: &str, key: &str, body: &Value) -> Reply {
        send(self.request("/orders", token, body).header("idempotency-key", key)).await
    }
}

impl Person {
    /// An access token for orders, with these inputs of the consent page filled in.
    pub async fn limiting(&self, inputs: &[(&str, &str)]) -> String {
        let inputs = [&[("currency:orders", "EUR")], inputs].concat();
        self.allow("orders:write", &["orders:address"], &[], &inputs).await.text("access_token")
    }

    pub async fn paying(&self) -> String {
        self.allow("payments:send", &[], &[], &[]).await.text("access_token")
    }

    /// Sends a form of a page that needs a login.
    pub async fn save(&self, path: &str, inputs: &[(&str, &str)]) -> Reply {
        let token = self.open("/account").await.input("form_token");
        send(self.submit(path, &[&[("form_token", &*token)], inputs].concat())).await
    }

    /// Presses a button on the page at `link`.
    pub async fn decide(&self, link: &str, decision: &str) -> Reply {
        self.save(&link[self.issuer.len()..], &[("decision", decision)]).await
    }
}

impl Reply {
    /// Where the user approves what this asks about.
    #[track_caller]
    pub fn link(&self) -> String {
        self.refused(403, "confirmation_required", "approve");
        self.json()["confirmation_uri"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn shows(&self, words: &str) {
        assert!(
            self.body.contains(words) || self.words().contains(words),
            "no `{words}` in {}",
            self.body
        );
    }

    /// A page's text, without its tags and with single spaces.
    pub fn words(&self) -> String {
        let text: String = self
            .body
            .split('<')
            .map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text))
            .collect();
        Vec::from_iter(text.split_whitespace()).join(" ")
    }

    /// The cookies that it sets, as a browser sends them back.
    pub fn cookies(&self) -> String {
        let set = self
            .headers
            .get_all("set-cookie")
            .iter()
            .map(|line| line.to_str().unwrap().split(';').next().unwrap());
        Vec::from_iter(set.filter(|cookie| !cookie.ends_with('='))).join("; ")
    }
}
