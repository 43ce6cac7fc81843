//! Adding, disabling, removing and erasing users.

use jiff::Timestamp;
use serde::Serialize;

use super::{Admin, readable};
use crate::protocol::audit::Record;
use crate::protocol::{excerpt, random_id, visible};
use crate::server::agents::AGENT_PREFIX;
use crate::server::grants::DAY;
use crate::server::store::{User, Write};
use crate::server::{Error, notices};

/// Someone who approves.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct UserSummary {
    /// What services call them.
    pub id: String,
    /// What the pages call them. A local user logs in with it.
    pub name: String,
    /// Their verified address.
    pub email: Option<String>,
    /// The issuer of the provider that keeps their account, or `handoff`. A local account has none.
    pub issuer: Option<String>,
    /// What that provider calls them.
    pub subject: Option<String>,
    /// How many passkeys they have.
    pub passkeys: i64,
    /// Whether they can log in.
    pub status: UserStatus,
}

/// Whether a user can log in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UserStatus {
    /// They can.
    Active,
    /// They have yet to choose a password.
    Invited,
    /// Not until they are enabled.
    Disabled,
    /// Never again.
    Removed,
}

/// What lets a local user choose a password, once.
#[derive(Clone, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct PasswordLink {
    /// The user's id.
    pub id: String,
    /// Whoever opens it gets the account.
    pub link: String,
    /// When it stops working.
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    /// Whether it is being sent to their address too.
    pub mailed: bool,
}

impl From<User> for UserSummary {
    fn from(user: User) -> Self {
        let status = match (user.removed_at, user.disabled_at, &user.login) {
            (Some(_), ..) => UserStatus::Removed,
            (_, Some(_), _) => UserStatus::Disabled,
            (_, _, Some(_)) if user.password.is_empty() => UserStatus::Invited,
            _ => UserStatus::Active,
        };
        let User { id, name, email, issuer, subject, passkeys, .. } = user;
        Self { id, name, email, issuer, subject, passkeys, status }
    }
}

impl Admin<'_> {
    /// The next page of users whose ids come after `after`. Start with `""`.
    pub async fn users(&self, after: &str) -> Result<Vec<UserSummary>, Error> {
        Ok(self.app.store.users_after(after).await?.into_iter().map(Into::into).collect())
    }

    /// The user with this name or id. After `id:`, only an id. The other methods find one alike.
    pub async fn user(&self, user: &str) -> Result<UserSummary, Error> {
        self.find(user).await.map(Into::into)
    }

    /// Adds a user and returns their id: what services call them, which is random unless given.
    pub async fn add_user(
        &self,
        name: &str,
        password: &str,
        id: Option<&str>,
    ) -> Result<String, Error> {
        self.add(name, &self.app.passwords.hash(password).await?, id, None).await
    }

    /// Adds a user who chooses their own password, within a week.
    pub async fn invite(
        &self,
        name: &str,
        id: Option<&str>,
        email: Option<&str>,
    ) -> Result<PasswordLink, Error> {
        let email = email.map(address).transpose()?;
        let id = self.add(name, "", id, email.as_deref()).await?;
        self.reset_password(&format!("{}{id}", User::BY_ID)).await
    }

    /// Ends a local user's links and makes a new one, for a day. Their password works until it is used.
    pub async fn reset_password(&self, user: &str) -> Result<PasswordLink, Error> {
        let (user, now) = (self.find(user).await?, self.app.clock.seconds());
        if user.login.is_none() || user.disabled_at.is_some() {
            let why = "only a local user who is not disabled can be given a password";
            return Err(Error::Conflict(why.into()));
        }
        let end = now + if user.password.is_empty() { 7 * DAY } else { DAY };
        let mailed = user.email.is_some() && self.app.post.has_mail();
        self.change(&user, "user reset", Write::default().ending_links(&user.id)).await?;
        let user = self.find(&format!("{}{}", User::BY_ID, user.id)).await?;
        if mailed {
            self.app.store.commit(self.app.mailing_link(&user, end)).await?;
        }
        let (link, expires_at) = (self.app.password_link(&user, end), Timestamp::from_second(end));
        Ok(PasswordLink { id: user.id, link, expires_at: expires_at.unwrap_or_default(), mailed })
    }

    /// Sets the address for a user's notices, which the operator vouches for.
    pub async fn set_email(&self, user: &str, email: &str) -> Result<(), Error> {
        let user = self.find(user).await?;
        self.change(&user, "user email", Write::set_email(&user.id, Some(&address(email)?))).await
    }

    /// Ends a user's logins, grants and tokens, and shuts them out until they are enabled.
    pub async fn disable_user(&self, user: &str) -> Result<(), Error> {
        let user = self.find(user).await?;
        self.change(&user, "user disable", Write::disable_user(&user.id, self.app.clock.seconds()))
            .await
    }

    /// Lets a disabled user log in again. Their grants stay ended.
    pub async fn enable_user(&self, user: &str) -> Result<(), Error> {
        let user = self.find(user).await?;
        self.change(&user, "user enable", Write::enable_user(&user.id)).await
    }

    /// For a user who has lost their passkeys: removes all of them, and ends their logins.
    pub async fn remove_passkeys(&self, user: &str) -> Result<(), Error> {
        let user = self.find(user).await?;
        let write = Write::default().removing_passkeys(&user.id).ending_sessions(&user.id, None);
        self.change(&user, "user remove-passkeys", write).await
    }

    /// Disables a user for good and frees their name. Their id and their history stay.
    pub async fn remove_user(&self, user: &str) -> Result<(), Error> {
        let user = self.find(user).await?;
        self.change(&user, "user remove", Write::remove_user(&user.id, self.app.clock.seconds()))
            .await
    }

    /// Deletes all that is stored about a user, and erases their audit records, telling `progress`
    /// how many are searched, and of how many. If that is cut short, a running server finishes it.
    pub async fn erase_user(
        &self,
        user: &str,
        progress: impl FnMut(u64, u64),
    ) -> Result<(), Error> {
        let erasure = self.app.erase(&self.find(user).await?.id, "by the operator").await?;
        self.app.erase_records(erasure, progress).await
    }

    pub(super) async fn find(&self, user: &str) -> Result<User, Error> {
        let (store, user) = (&self.app.store, user.trim());
        let unknown = || {
            Error::Unknown(match user.strip_prefix(User::BY_ID) {
                Some(id) => format!("no user has the id `{}`", excerpt(id)),
                None => format!(
                    "there is no user named `{}`, or with that id; a removed user or a provider's goes by the id in `hallpass user list`",
                    excerpt(user)
                ),
            })
        };
        let found = match user.strip_prefix(User::BY_ID) {
            _ if user.contains('\0') => (None, None),
            Some(id) => (None, store.user(id).await?),
            None => (store.user_named(user).await?, store.user(user).await?),
        };
        match found {
            (Some(named), Some(other)) if named.id != other.id => Err(Error::Invalid(format!(
                "`{user}` is one user's name and another's id; write id:{} or id:{user}",
                named.id
            ))),
            (named, other) => named.or(other).ok_or_else(unknown),
        }
    }

    async fn add(
        &self,
        name: &str,
        password: &str,
        id: Option<&str>,
        email: Option<&str>,
    ) -> Result<String, Error> {
        let (name, id) = (
            readable("a user's name", name)?,
            id.map_or_else(|| random_id("usr_"), |id| id.trim().into()),
        );
        check_user_id(&id)?;
        if User::login(name).starts_with(User::BY_ID) {
            return Err(Error::Invalid("a user's name must not start with `id:`".into()));
        }
        let taken = match self.app.store.user_named(name).await? {
            Some(_) => format!("there is already a user named `{name}`"),
            None => format!("the id `{id}` belongs, or once belonged, to another user"),
        };
        let record = Record { user: id.as_str().into(), ..self.record("user add") };
        let write = Write::add_user(&id, name, password, email).record(&record);
        self.commit(write, Error::Conflict(taken)).await.map(|()| id)
    }

    async fn change(&self, user: &User, command: &'static str, write: Write) -> Result<(), Error> {
        let removed = || Error::Conflict("the user was removed".into());
        if user.removed_at.is_some() {
            return Err(removed());
        }
        let record = Record { user: user.id.as_str().into(), ..self.record(command) };
        self.commit(write.record(&record), removed()).await
    }
}

pub(in crate::server) fn check_user_id(id: &str) -> Result<(), Error> {
    let why = if !(1..=300).contains(&id.len()) || id.trim() != id || visible(id) != id {
        "a user's id must be 1 to 300 bytes of visible text, with no space around it".into()
    } else if id.starts_with(AGENT_PREFIX) {
        // RFC 9700 §4.15: a token's `sub` must never be mistaken for the other kind.
        format!("only an agent's id may start with `{AGENT_PREFIX}`")
    } else {
        return Ok(());
    };
    Err(Error::Invalid(why))
}

fn address(typed: &str) -> Result<String, Error> {
    let wrong = || Error::Invalid(format!("`{}` is not an e-mail address", excerpt(typed)));
    notices::address(typed).ok_or_else(wrong)
}
