//! An agent that signs in to a service and reads one path. `docs/agents.md` shows how to run it.

use std::error::Error;

use hallpass::agent::{Agent, Ask};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let url = args.next().ok_or("usage: agent SERVICE_URL [PATH]")?;
    let agent = Agent::register(&url, "Example agent").await?.with_dpop();
    // With no scopes named, the user chooses among all of the service's.
    let session = agent.sign_in(&Ask::default(), |url| println!("Open {url}")).await?;

    let response = session.get(args.next().as_deref().unwrap_or("/events")).await?;
    println!("{}, withheld: {:?}", response.status(), response.headers().get("hallpass-withheld"));
    println!("{}", response.text().await?);
    Ok(())
}
