//! The `hallpass` command.

mod args;
mod audit;
mod check;
mod client;
mod config;
mod demo;
mod draft;
mod explain;
mod grants;
mod init;
mod operations;
mod output;
mod register;
mod response;
mod serve;
mod users;
mod watch;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use args::{Args, Command};
use config::Config;
use output::Output;

/// Runs the command that the process's arguments name.
pub async fn main() -> ExitCode {
    let args = Args::parse();
    let output = Output { json: args.json };
    let log = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal());
    let exchanges = if args.verbose { LevelFilter::DEBUG } else { LevelFilter::INFO };
    let ours = Targets::new()
        .with_target("hallpass", LevelFilter::INFO)
        .with_target("hallpass::agent", exchanges)
        .with_default(LevelFilter::ERROR);
    tracing_subscriber::registry().with(log).with(ours).init();
    run(args, output).await.unwrap_or_else(|error| output.fail(&error))
}

async fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let file = args.config.as_deref();
    match args.command {
        Command::Demo { port, dir } => demo::run(port, dir, output).await?,
        Command::Init(options) => init::run(file, *options, output).await?,
        Command::Check { manifests, response: Some(response), action: Some(action) } => {
            response::run(file, manifests, &response, &action, output)?;
        }
        Command::Check { manifests, .. } => return check::run(file, &manifests, output),
        Command::Serve => serve::server(Config::load(file)?, output).await?,
        Command::Gateway => serve::gateway(Config::load(file)?, output).await?,
        Command::User(command) => users::run(command, Config::load(file)?, output).await?,
        Command::Agent(command) => register::agent(command, Config::load(file)?, output).await?,
        Command::Service(command) => {
            register::service(command, Config::load(file)?, output).await?
        }
        Command::Grant(command) => grants::run(command, Config::load(file)?, output).await?,
        Command::Operation(command) => {
            operations::run(command, Config::load(file)?, output).await?
        }
        Command::Client(command) => return client::run(command, output).await,
        Command::Audit(command) => return audit::run(command, Config::load(file)?, output).await,
    }
    Ok(ExitCode::SUCCESS)
}
