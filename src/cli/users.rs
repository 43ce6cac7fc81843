//! `hallpass user`

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::Context;
use serde_json::json;

use super::args::{User, Who};
use super::output::Progress;
use super::{Config, Output};
use crate::server::{Admin, PasswordLink};

pub(super) async fn run(command: User, config: Config, output: Output) -> anyhow::Result<()> {
    let server = match command {
        User::Add { .. } | User::Invite { .. } => config.open().await?,
        _ => config.open_existing().await?,
    };
    let admin = server.admin();
    let (text, value) = match command {
        User::Add { name, id, .. } => {
            let password = password().context("cannot read the password from standard input")?;
            let (id, name) = (admin.add_user(&name, &password, id.as_deref()).await?, name.trim());
            (format!("Added {name}, whom services know as {id}"), json!({ "name": name, "id": id }))
        }
        User::Invite { name, id, email } => {
            let link = admin.invite(&name, id.as_deref(), email.as_deref()).await?;
            let added = format!("Added {}, whom services know as {}", name.trim(), link.id);
            (format!("{added}\n{}", offer(&link)), json!(link))
        }
        User::List => return list(admin, output).await,
        User::Reset(Who { user }) => {
            admin.reset_password(&user).await.map(|link| (offer(&link), json!(link)))?
        }
        User::Email { who: Who { user }, address } => {
            admin.set_email(&user, &address).await?;
            ("Set the address".into(), json!({ "name": user, "email": address.trim() }))
        }
        User::Disable(Who { user }) => {
            admin.disable_user(&user).await?;
            ("Disabled the user and ended their grants".into(), json!({ "disabled": user }))
        }
        User::Enable(Who { user }) => {
            admin.enable_user(&user).await?;
            ("Enabled the user".into(), json!({ "enabled": user }))
        }
        User::RemovePasskeys(Who { user }) => {
            admin.remove_passkeys(&user).await?;
            (
                "Removed the user's passkeys and ended their logins".into(),
                json!({ "passkeys_removed": user }),
            )
        }
        User::Remove(Who { user }) => {
            admin.remove_user(&user).await?;
            ("Removed the user and ended their grants".into(), json!({ "removed": user }))
        }
        User::Erase(Who { user }) => {
            admin.erase_user(&user, Progress("Searched").shown()).await?;
            (
                "Erased the user, their grants and their audit records".into(),
                json!({ "erased": user }),
            )
        }
    };
    Ok(output.say(text, value)?)
}

async fn list(admin: Admin<'_>, output: Output) -> anyhow::Result<()> {
    let mut list = output.list(&["ID", "NAME", "STATUS", "ACCOUNT", "EMAIL", "PASSKEYS"])?;
    let mut page = admin.users("").await?;
    while let Some(last) = page.last() {
        for user in &page {
            let (status, passkeys) =
                (format!("{:?}", user.status).to_lowercase(), user.passkeys.to_string());
            let (account, email) =
                (user.issuer.as_deref().unwrap_or("local"), user.email.as_deref().unwrap_or("-"));
            list.row(&[&user.id, &user.name, &status, account, email, &passkeys], user)?;
        }
        page = admin.users(&last.id).await?;
    }
    Ok(list.end()?)
}

fn offer(PasswordLink { link, expires_at, mailed, .. }: &PasswordLink) -> String {
    let how =
        if *mailed { "The running server mails them this link" } else { "Give them this link" };
    format!("{how}. It sets their password, once, until {expires_at}:\n{link}")
}

/// A line from a terminal, or a whole file without the marks that editors put around its text.
fn password() -> io::Result<String> {
    let (mut input, mut text) = (io::stdin().lock().take(64 << 10), String::new());
    if io::stdin().is_terminal() {
        input.read_line(&mut text)
    } else {
        input.read_to_string(&mut text)
    }?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
