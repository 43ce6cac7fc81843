//! A shop that works out each price, and has the guard check it before it commits.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::routing::{delete, post};
use axum::{Json, Router};
use http::StatusCode;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::guard::Checkout;
use crate::protocol::{Terms, random_id};

pub(super) const MANIFEST: &str = include_str!("../../../examples/shop.toml");
/// Each item, and its price in euros.
pub(super) const ITEMS: [(&str, &str); 3] =
    [("coffee beans", "12.50"), ("a kettle", "59.00"), ("an espresso machine", "649.00")];

/// The ids of the orders that are not cancelled.
type Open = Arc<Mutex<Vec<String>>>;

#[derive(Deserialize)]
struct Order {
    item: String,
}

pub(super) fn router() -> Router {
    Router::new()
        .route("/orders", post(place))
        .route("/orders/{id}", delete(cancel))
        .with_state(Open::default())
}

async fn place(
    State(open): State<Open>,
    checkout: Checkout,
    Json(order): Json<Order>,
) -> Result<Json<Value>, StatusCode> {
    let (item, price) =
        ITEMS.into_iter().find(|(item, _)| *item == order.item).ok_or(StatusCode::NOT_FOUND)?;
    let terms = Terms::new(price, "EUR", Some("Corner Shop")).map_err(|_| StatusCode::NOT_FOUND)?;
    checkout.confirm(terms).await.map_err(|_| StatusCode::FORBIDDEN)?;
    let id = random_id("ord_");
    open.lock().push(id.clone());
    Ok(Json(json!({ "id": id, "item": item, "total": price, "status": "placed" })))
}

async fn cancel(
    State(open): State<Open>,
    Path(id): Path<String>,
) -> Result<Json<Value>, StatusCode> {
    let cancelled =
        open.lock().extract_if(.., |own| *own == id).next().ok_or(StatusCode::NOT_FOUND)?;
    Ok(Json(json!({ "id": cancelled, "status": "cancelled" })))
}
