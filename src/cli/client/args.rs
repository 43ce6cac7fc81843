//! The commands for agents. These comments are their `--help`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use http::{HeaderValue, Method};

use crate::protocol::{Limits, Moment, PublicUrl};

const EXIT_CODES: &str = "Exit codes: 3 not signed in, 4 expired, 5 revoked, 6 denied, 7 insufficient scope, \
    8 rate limited, 9 unavailable, 10 another error answer, 11 untrusted, 12 needs approval, 13 outcome unknown; \
    2 for wrong usage, and 1 for the rest.";

#[derive(Subcommand)]
pub(in crate::cli) enum Command {
    /// As an agent: show a service's server, scopes, details and actions
    #[command(after_help = EXIT_CODES)]
    Discover {
        /// The service's URL, or any beneath it
        url: String,
    },
    /// As an agent: ask the user for access to a service, and keep the tokens
    #[command(after_help = EXIT_CODES)]
    Login(Box<Login>),
    /// As an agent: call a service, and print the body of its answer
    #[command(after_help = EXIT_CODES)]
    Call(Box<Call>),
    /// As an agent: print an access token that has over a third of its life left
    #[command(after_help = EXIT_CODES)]
    Token(Box<Token>),
    /// As an agent: give up the access to a service, and forget its tokens
    #[command(after_help = EXIT_CODES)]
    Logout {
        #[command(flatten)]
        place: Place,
        /// Forget the tokens even if the server cannot be told
        #[arg(long)]
        force: bool,
    },
    /// As an agent: print the public JWK set of a private key, first making the key if it is missing
    Key {
        /// The private key, in PEM
        file: PathBuf,
    },
}

#[derive(Args)]
pub(in crate::cli) struct Place {
    /// The service's URL, or any beneath it
    pub url: String,
    /// Keep tokens in files in this folder [default: the system keyring, or else ~/.local/state/hallpass]
    #[arg(long, value_name = "DIR", env = "HALLPASS_TOKENS")]
    pub tokens: Option<PathBuf>,
}

#[derive(Args, PartialEq, Default)]
pub(in crate::cli) struct Wanted {
    /// A scope to ask for; repeat it, or list several with spaces or commas
    #[arg(long)]
    pub scope: Vec<String>,
    /// Ask for only these details, as RESOURCE:DETAIL
    #[arg(long, value_name = "DETAIL")]
    pub detail: Vec<String>,
    /// Ask for only the records from this time on, such as 2027-03-02T00:00:00+01:00
    #[arg(long, value_name = "TIME", requires = "scope", value_parser = moment)]
    pub from: Option<Moment>,
    /// Ask for only the records before this time
    #[arg(long, value_name = "TIME", requires = "scope", value_parser = moment)]
    pub until: Option<Moment>,
    /// Propose limits, such as orders='{"currency":"EUR","budget":{"month":"200"}}'
    #[arg(long, value_name = "RESOURCE=JSON", value_parser = limits)]
    pub limits: Vec<(String, Limits)>,
}

#[derive(Args)]
pub(in crate::cli) struct Login {
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub wanted: Wanted,
    /// Show a code to type on another device, rather than a link for a browser on this one
    #[arg(long)]
    pub device: bool,
    /// Print the link, and open no browser
    #[arg(long)]
    pub no_browser: bool,
    /// After a denial, do not ask for the narrower scopes that it names
    #[arg(long)]
    pub exactly: bool,
    /// Bind the tokens to a key (DPoP). Only `call` can then use them
    #[arg(long)]
    pub dpop: bool,
    /// The agent's client_id [default: it registers itself]
    #[arg(long, value_name = "ID")]
    pub client_id: Option<String>,
    /// The name to register under, which users see
    #[arg(long, default_value = "Hallpass command line", conflicts_with = "client_id")]
    pub name: String,
    /// Read the agent's client_secret from standard input
    #[arg(long, requires_all = ["client_id", "issuer"], group = "credential")]
    pub secret_stdin: bool,
    /// The server that the secret is for, so that a service cannot send it elsewhere
    #[arg(long, value_name = "URL", requires = "secret_stdin")]
    pub issuer: Option<PublicUrl>,
    /// Prove who the agent is with the private key in this file
    #[arg(long, value_name = "FILE", requires = "client_id", group = "credential")]
    pub key: Option<PathBuf>,
    /// Ask no user, and get only scopes that need none
    #[arg(long, requires = "credential", conflicts_with = "device")]
    pub as_itself: bool,
}

#[derive(Args)]
pub(in crate::cli) struct Call {
    /// GET, POST, PUT, PATCH or DELETE
    #[arg(value_parser = |text: &str| text.to_ascii_uppercase().parse::<Method>())]
    pub method: Method,
    #[command(flatten)]
    pub place: Place,
    /// The body, as JSON unless a header says otherwise. @FILE reads a file, and @- standard input
    #[arg(long, short)]
    pub data: Option<String>,
    /// A header, such as "If-Match: 7"
    #[arg(long, short = 'H')]
    pub header: Vec<String>,
    /// If the call needs another scope, ask the user for it and try again
    #[arg(long)]
    pub step_up: bool,
    /// If the action needs the user's approval, print the link, wait, and send it again
    #[arg(long)]
    pub wait: bool,
    /// Running the command again with this key performs the action once [default: a new key]
    #[arg(long, value_name = "KEY")]
    pub idempotency_key: Option<HeaderValue>,
}

#[derive(Args)]
pub(in crate::cli) struct Token {
    #[command(flatten)]
    pub place: Place,
    /// Make a token for the sub-agent of this name, with only what the options below ask for
    #[arg(long, value_name = "NAME")]
    pub sub_agent: Option<String>,
    #[command(flatten)]
    pub wanted: Wanted,
}

fn moment(text: &str) -> Result<Moment, String> {
    text.trim().to_owned().try_into()
}

fn limits(text: &str) -> Result<(String, Limits), String> {
    let (resource, json) = text.split_once('=').ok_or("it is not of the form RESOURCE=JSON")?;
    Ok((resource.trim().to_owned(), serde_json::from_str(json).map_err(|error| error.to_string())?))
}
