mod database;
mod guarded;
mod key;
mod person;
mod process;
mod proxied;
mod reply;
mod shop;
mod site;
mod world;

use std::time::{Duration, Instant};

pub use database::TestDatabase;
pub use guarded::Bench;
pub use key::{Key, merged};
pub use person::{Person, REDIRECT, VERIFIER, changed, form, redeeming};
pub use process::{Install, Running, example, free_port};
pub use proxied::{Proxied, Received, StandIn, raw_upstream};
pub use reply::{Reply, client, encode, send};
pub use serde_json::{Value, json};
pub use shop::{SHOP, Shop, book, till};
pub use site::Site;
pub use world::{World, claims_of};

pub const CALENDAR: &str = include_str!("../../../examples/calendar.toml");
pub const PASSWORD: &str = "correct horse battery";

/// Checks that of fifty uses at once one succeeds, and that the rest are refused in this way.
pub async fn once_of_fifty(
    attempt: impl AsyncFn(usize) -> Reply,
    status: u16,
    error: &str,
) -> Reply {
    let replies = futures_util::future::join_all((0..50).map(|index| attempt(index))).await;
    let (mut won, lost): (Vec<_>, Vec<_>) =
        replies.into_iter().partition(|reply| reply.status == 200);
    assert_eq!(won.len(), 1, "{lost:?}");
    lost.iter().for_each(|reply| reply.refused(status, error, "already used"));
    won.remove(0)
}

/// Waits until `done` holds, and returns how long that took.
pub async fn eventually(mut done: impl AsyncFnMut() -> bool) -> Duration {
    let start = Instant::now();
    while !done().await {
        assert!(start.elapsed() < Duration::from_secs(20), "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    start.elapsed()
}
