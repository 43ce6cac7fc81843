//! The commands for agents in any language.

mod args;
mod call;
mod discover;
mod kept;
mod login;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::Output;
use crate::agent::{Error, PrivateKey};
pub(super) use args::Command;
use args::{Place, Token, Wanted};
use kept::Kept;

pub(super) async fn run(command: Command, output: Output) -> anyhow::Result<ExitCode> {
    let done = match command {
        Command::Discover { url } => discover::run(&url, output).await,
        Command::Login(options) => login::run(*options, output).await,
        Command::Call(options) => call::run(*options, output).await,
        Command::Token(options) => token(*options, output).await,
        Command::Logout { place, force } => logout(&place, force, output).await,
        Command::Key { file } => key(&file),
    };
    match done.map_err(anyhow::Error::downcast::<Error>) {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(Ok(error)) => Ok(explain(&error, output)),
        Err(Err(other)) if other.is::<io::Error>() && other.chain().len() == 1 => Err(other),
        Err(Err(other)) => Ok(explain(&Error::Invalid(format!("{other:#}")), output)),
    }
}

async fn token(Token { place, sub_agent, wanted }: Token, output: Output) -> anyhow::Result<()> {
    if sub_agent.is_none() && wanted != Wanted::default() {
        bail!("only a sub-agent's token can be narrower; name one with --sub-agent");
    }
    let (store, kept) = Kept::find(&place)?;
    if kept.dpop {
        bail!(
            "the token is bound to a key, so only `hallpass call` can use it; log in without --dpop"
        );
    }
    let session = kept.session(store.clone()).await?;
    let tokens = match sub_agent {
        Some(name) => session.delegate(&wanted.ask(&kept.agent(store)?).await?, &name).await?,
        None => session.fresh_tokens().await?,
    };
    let token = tokens.access_token.expose();
    Ok(output.say(token, json!({ "access_token": token, "expires_at": tokens.expires_at, "scope": tokens.scopes.join(" ") }))?)
}

async fn logout(place: &Place, force: bool, output: Output) -> anyhow::Result<()> {
    let (store, kept) = Kept::find(place)?;
    kept.end(&store, force).await?;
    let service = &kept.discovery.service;
    Ok(output.say(format!("Signed out of {service}"), json!({ "signed_out": service }))?)
}

fn key(file: &Path) -> anyhow::Result<()> {
    if !file.exists() {
        // A temporary file is its owner's alone, and appears whole or not at all.
        let folder = std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default();
        let mut draft =
            tempfile::NamedTempFile::new_in(folder).with_context(|| file.display().to_string())?;
        draft.write_all(PrivateKey::generate()?.pem().expose().as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(file)?;
    }
    Ok(writeln!(io::stdout(), "{}", kept::read_key(file)?.jwks())?)
}

/// Says what went wrong and what to do next, and gives that kind of failure's exit code.
fn explain(error: &Error, output: Output) -> ExitCode {
    let (login, nothing) = ("run `hallpass login`".to_owned(), (String::new(), json!({})));
    let (code, kind, (advice, mut more)) = match error {
        Error::NotSignedIn(_) => (3, "not_signed_in", (login, json!({}))),
        Error::Expired(_) => (4, "expired", (login, json!({}))),
        Error::Revoked(_) => (5, "revoked", nothing),
        Error::Denied { narrower, .. } => {
            (6, "denied", (String::new(), json!({ "narrower": narrower })))
        }
        Error::InsufficientScope { scopes, .. } => {
            let advice = "to ask the user for more, use `call --step-up`, or `login` again".into();
            (7, "insufficient_scope", (advice, json!({ "scopes": scopes })))
        }
        Error::RateLimited { retry_after, .. } => {
            let seconds = retry_after.map(|wait| wait.as_secs());
            let advice = seconds.map(|seconds| format!("try again in {seconds} seconds"));
            (8, "rate_limited", (advice.unwrap_or_default(), json!({ "retry_after": seconds })))
        }
        Error::Unavailable(_) => (9, "unavailable", nothing),
        Error::Refused { status, body, .. } => {
            let body = serde_json::from_str(body).unwrap_or(Value::from(&**body));
            (10, "refused", (String::new(), json!({ "status": status.as_u16(), "body": body })))
        }
        Error::Untrusted(_) => (11, "untrusted", nothing),
        Error::ConfirmationRequired(asked) => (
            12,
            "confirmation_required",
            ("then run this again, or run it with --wait".into(), json!(asked)),
        ),
        Error::OutcomeUnknown { key, .. } => (
            13,
            "outcome_unknown",
            (
                format!("to try again and not do it twice, add --idempotency-key={key}"),
                json!({ "idempotency_key": key }),
            ),
        ),
        Error::Invalid(_) | Error::Store(_) => (1, "other", nothing),
    };
    (more["error"], more["kind"]) = (error.to_string().into(), kind.into());
    let separator = if advice.is_empty() { "" } else { "\n" };
    let line =
        if output.json { more.to_string() } else { format!("error: {error}{separator}{advice}") };
    let _ = writeln!(io::stderr(), "{line}");
    ExitCode::from(code)
}
