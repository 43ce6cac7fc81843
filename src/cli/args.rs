//! The command line. These comments are its `--help`.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::protocol::{PublicUrl, Scope, TraceId};

/// An OAuth authorization server for AI agents
#[derive(Parser)]
#[command(name = "hallpass", version, after_help = "New here? Run `hallpass demo`.")]
pub(super) struct Args {
    /// The configuration file [default: hallpass.toml]
    #[arg(long, global = true, value_name = "FILE", env = "HALLPASS_CONFIG")]
    pub config: Option<PathBuf>,
    /// Print JSON, for programs
    #[arg(long, global = true)]
    pub json: bool,
    /// Show each exchange of an agent's command, with its secrets hidden
    #[arg(long, short, global = true)]
    pub verbose: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Try Hallpass in a browser, with a sample calendar and agent
    Demo {
        /// The port to listen on [default: 8700, or a free one]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
        /// Keep the demo's data in this folder [default: a temporary one]
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Write a configuration file, and a manifest: a sample, or a draft of your own service's
    Init(Box<Init>),
    /// Report mistakes in manifests, or in the configuration and the manifests that it names
    Check {
        /// Check these manifests, and not the configuration
        #[arg(value_name = "MANIFEST")]
        manifests: Vec<PathBuf>,
        /// Show what each detail releases of this JSON response, and which fields none names
        #[arg(long, value_name = "FILE", requires = "action")]
        response: Option<PathBuf>,
        /// The action that gave the response
        #[arg(long, value_name = "NAME", requires = "response")]
        action: Option<String>,
    },
    /// Run the server and its gateways. The first start creates the database and the master key
    Serve,
    /// Run only the gateways, on a host of their own
    Gateway,
    /// Add, disable and remove the people who approve
    #[command(subcommand)]
    User(User),
    /// Register and remove agents
    #[command(subcommand)]
    Agent(Agent),
    /// Give guards their secret, and remove services
    #[command(subcommand)]
    Service(Service),
    /// List and revoke what users have granted
    #[command(subcommand)]
    Grant(Grant),
    /// List and settle the actions whose outcome is not known
    #[command(subcommand)]
    Operation(Operation),
    /// Check, export and explain the audit trail
    #[command(subcommand)]
    Audit(Audit),
    #[command(flatten)]
    Client(super::client::Command),
}

#[derive(clap::Args)]
#[command(
    after_help = "Example: hallpass init --openapi openapi.json --upstream http://127.0.0.1:8000 --owner alice"
)]
pub(super) struct Init {
    /// The server's public URL
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8700")]
    pub issuer: PublicUrl,
    /// Draft the manifest from this OpenAPI description, in JSON or YAML
    #[arg(long, value_name = "FILE", group = "source")]
    pub openapi: Option<PathBuf>,
    /// Draft the manifest from the tools of the MCP server at this URL
    #[arg(long, value_name = "URL", group = "source")]
    pub mcp: Option<String>,
    /// A header for the MCP server, such as "Authorization: Bearer …". It is not saved
    #[arg(long, value_name = "HEADER", requires = "mcp")]
    pub header: Vec<String>,
    /// Where the service runs [default with --mcp: that URL]
    #[arg(long, value_name = "URL", requires_all = ["source", "whose"])]
    pub upstream: Option<String>,
    /// The service holds one person's data: only this user may grant it
    #[arg(long, value_name = "NAME", group = "whose", requires = "source")]
    pub owner: Option<String>,
    /// The service reads the Hallpass-User header, and keeps its users' data apart
    #[arg(long, group = "whose", requires = "source")]
    pub separate_users: bool,
}

#[derive(Subcommand)]
pub(super) enum User {
    /// Add a user
    #[command(after_help = "Example: hallpass user add alice --password-stdin < password.txt")]
    Add {
        /// The name to log in with, in any letter case
        name: String,
        /// Read the password, of at least 8 characters, from standard input
        #[arg(long, required = true)]
        password_stdin: bool,
        /// What services call this user: the `sub` of tokens [default: a random id]
        #[arg(long)]
        id: Option<String>,
    },
    /// Add a user, and print a link with which they choose their password
    Invite {
        /// The name to log in with, in any letter case
        name: String,
        /// What services call this user: the `sub` of tokens [default: a random id]
        #[arg(long)]
        id: Option<String>,
        /// Their verified address. With SMTP set up, the link is sent there too
        #[arg(long, value_name = "ADDRESS")]
        email: Option<String>,
    },
    /// List the users
    List,
    /// Print a link with which a user chooses a new password
    Reset(Who),
    /// Set the address for a user's notices, and count it as verified
    Email {
        #[command(flatten)]
        who: Who,
        /// Their e-mail address
        address: String,
    },
    /// Shut a user out, which ends their logins, grants and tokens
    Disable(Who),
    /// Let a disabled user log in again
    Enable(Who),
    /// Remove the passkeys of a user who has lost them, and end their logins
    RemovePasskeys(Who),
    /// Disable a user for good, and free their name. Their history stays
    Remove(Who),
    /// Delete all that is stored about a user, and erase their audit records
    Erase(Who),
}

#[derive(clap::Args)]
pub(super) struct Who {
    /// Their name or their id. After "id:", only an id
    pub user: String,
}

#[derive(Subcommand)]
pub(super) enum Agent {
    /// Register an agent, and print its client_id and any client_secret
    Add {
        /// The name that users see on the consent page
        name: String,
        /// Who answers for the agent, as users will see it
        #[arg(long, value_name = "NAME")]
        operator: Option<String>,
        /// Where users may be sent back to; repeat it for several
        /// [default for a public agent: http://127.0.0.1/callback, on any port]
        #[arg(long, value_name = "URI")]
        redirect_uri: Vec<String>,
        /// Give it a secret, with which it can also act as itself
        #[arg(long)]
        confidential: bool,
        /// In place of a secret, its public keys: a JWK set in this file, or at this https URL
        #[arg(long, value_name = "FILE_OR_URL", conflicts_with = "confidential")]
        jwks: Option<String>,
        /// Let it sign in from a device although it is public and has no loopback redirect URI
        #[arg(long)]
        device: bool,
        /// A scope that it may ask for; repeat it for several [default: any]
        #[arg(long, value_delimiter = ' ')]
        scope: Vec<Scope>,
    },
    /// List the agents that you registered, or a user has allowed
    List,
    /// Remove an agent, which ends its grants and tokens, and block its client_id for good
    #[command(visible_alias = "block")]
    Remove {
        /// Its client_id
        id: String,
    },
}

#[derive(Subcommand)]
pub(super) enum Service {
    /// Print the secret with which a service's guard talks to the server
    Add {
        /// The service's public URL: the audience of its tokens
        url: PublicUrl,
        /// Replace the secret that it has, which stops working
        #[arg(long)]
        new_secret: bool,
    },
    /// List the services
    List,
    /// Print a version of a manifest
    Manifest {
        /// The version, as `service list` or an audit record names it
        #[arg(allow_hyphen_values = true)]
        version: String,
    },
    /// Remove a service, which ends its secret and its grants
    Remove {
        /// The service's public URL
        url: PublicUrl,
    },
}

#[derive(Subcommand)]
pub(super) enum Grant {
    /// List every grant, with its user, agent, scopes and status
    List {
        /// Only those of the user with this name or id
        #[arg(long)]
        user: Option<String>,
        /// Only those of the agent with this client_id
        #[arg(long, value_name = "ID")]
        agent: Option<String>,
    },
    /// Revoke a grant. Guards refuse its tokens within a second
    Revoke {
        /// The id that `grant list` shows
        id: String,
    },
}

#[derive(Subcommand)]
pub(super) enum Operation {
    /// List the actions that are in progress, or whose outcome is not known
    List,
    /// Say how one ended, having asked the service
    Settle {
        /// The id that `operation list` shows
        id: String,
        /// The service performed it: count it as spent
        #[arg(long, required_unless_present = "not_performed", conflicts_with = "not_performed")]
        performed: bool,
        /// The service did not: release it, and let a retry perform it
        #[arg(long)]
        not_performed: bool,
    },
}

#[derive(Subcommand)]
pub(super) enum Audit {
    /// Name any record that was edited, removed or reordered, and then exit with 1
    Verify,
    /// Write every record to standard output as JSON Lines, oldest first
    Export,
    /// Show each decision on a request, and the grant and manifest version behind it
    Explain {
        /// The request's W3C trace id, or its whole traceparent header
        trace_id: TraceId,
    },
}
