//! Hallpass beside its peers: `cargo bench`, or `cargo bench -- WORD` for the rows that hold WORD.
//!
//! It needs Linux, two cores, `wrk`, `nginx`, and Node 22 or later. `docs/performance.md` has the method.

#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/it/support/mod.rs"]
mod support;

mod filter;
mod gateway;
mod guarded;
mod load;
mod orders;
mod row;
mod stage;
mod tokens;

use row::Row;
use stage::Stage;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let word = std::env::args().skip(1).find(|arg| !arg.starts_with("--")).unwrap_or_default();
    if word == guarded::SERVE {
        return guarded::serve().await;
    }
    if word == gateway::SERVE {
        return gateway::serve().await;
    }
    Stage::prepare();
    let stage = Stage::new(None).await;
    println!("{}", Row::HEADINGS);
    show(&word, "Token, client credentials", tokens::client_credentials(&stage)).await;
    show(&word, "Token, refresh with rotation", tokens::refresh(&stage)).await;
    show(&word, "Token, `private_key_jwt` and DPoP", tokens::with_keys(&stage)).await;
    show(&word, "Introspection, 1,000 tokens in turn", tokens::introspection(&stage)).await;
    show(&word, "Guarded read, 1,000 tokens in turn", guarded::read(&stage)).await;
    show(&word, "Guarded read with DPoP", guarded::read_with_proofs(&stage)).await;
    show(&word, "Gateway, guarded read", gateway::read()).await;
    show(&word, "Gateway, MCP tool call", gateway::mcp_call()).await;
    show(&word, "Gateway, an order against a budget", orders::limited()).await;
    for (size, bytes) in [("1 KB", 1_000), ("100 KB", 100_000), ("5 MB", 5_000_000)] {
        show(&word, &format!("Filter, {size}"), filter::of_size(bytes)).await;
    }
}

async fn show(word: &str, name: &str, row: impl Future<Output = Row>) {
    if name.to_lowercase().contains(&word.to_lowercase()) {
        println!("| {name} | {} |", row.await);
    }
}
