//! An order that counts against a budget, beside the same call with no terms.

use crate::gateway::{self, ORDERED};
use crate::load::Load;
use crate::row::Row;
use crate::stage::Stage;
use crate::support::*;

pub async fn limited() -> Row {
    let (_upstream, entry) = gateway::upstream();
    let stage = Stage::serving(SHOP, Some(&entry)).await;
    let choices = [
        ("allow_scope", "orders:write"),
        ("currency:orders", "EUR"),
        ("budget:orders", "100000000"),
    ];
    let tokens = stage
        .tokens_for(
            std::slice::from_ref(&stage.alice),
            "orders:write",
            &choices,
            "access_token",
            &[],
        )
        .await;
    let rate = async |path| {
        stage
            .audited_rate(|| {
                Load::run(&format!("{}{path}", stage.service), "order", ORDERED, &tokens)
            })
            .await
    };
    Row::measure("the same with no limit", "/s", async || {
        [rate("/orders").await, rate("/notes").await]
    })
    .await
}
