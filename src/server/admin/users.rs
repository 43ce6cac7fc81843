//! Adding and removing users.

use super::{Admin, readable};
use crate::protocol::audit::Record;
use crate::protocol::{excerpt, random_id};
use crate::server::agents::AGENT_PREFIX;
use crate::server::store::{User, Write};
use crate::server::{Error, notices};

impl Admin<'_> {
    /// Adds a user and returns their id: what services call them, which is random unless given.
    pub async fn add_user(
        &self,
        name: &str,
        password: &str,
        id: Option<&str>,
    ) -> Result<String, Error> {
        let name = readable("a user's name", name)?.to_owned();
        let id = match id {
            Some(id) => readable("a user's id", id)?.to_owned(),
            None => random_id("usr_"),
        };
        // RFC 9700 §4.15: a token's `sub` must never be mistaken for the other kind.
        if id.starts_with(AGENT_PREFIX) {
            return Err(Error::Invalid(format!(
                "only an agent's id may start with `{AGENT_PREFIX}`"
            )));
        }
        let taken = match self.app.store.user_named(&name).await? {
            Some(_) => format!("there is already a user named `{name}`"),
            None => format!("the id `{id}` belongs, or once belonged, to another user"),
        };
        let user = User { id, name, password: self.app.passwords.hash(password).await? };
        let record = Record { user: user.id.as_str().into(), ..self.record("user add") };
        self.commit(Write::add_user(&user).record(&record), taken).await?;
        Ok(user.id)
    }

    /// Sets the address for a user's notices, which the operator vouches for.
    pub async fn set_email(&self, name: &str, address: &str) -> Result<(), Error> {
        let user = self.app.store.user_named(name).await?;
        let user = user
            .ok_or_else(|| Error::Invalid(format!("there is no user named `{}`", excerpt(name))))?;
        let wrong = || Error::Invalid(format!("`{}` is not an e-mail address", excerpt(address)));
        let write = Write::set_email(&user.id, Some(notices::address(address).ok_or_else(wrong)?));
        let record = Record { user: user.id.as_str().into(), ..self.record("user email") };
        self.app.store.commit(write.record(&record)).await.map(drop)
    }

    /// Removes a user, which ends their sessions, grants and tokens.
    pub async fn remove_user(&self, name: &str) -> Result<(), Error> {
        let unknown = format!("there is no user named `{}`", excerpt(name));
        let Some(user) = self.app.store.user_named(name).await? else {
            return Err(Error::Invalid(unknown));
        };
        let record = Record { user: user.id.as_str().into(), ..self.record("user remove") };
        let write = Write::remove_user(&user.id, self.app.clock.seconds());
        self.commit(write.record(&record), unknown).await
    }
}
