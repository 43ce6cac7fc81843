//! Users and their login sessions.

use super::write::Argument;
use super::{Json, Store, Write};
use crate::protocol::Limits;
use crate::protocol::feed::Subject;
use crate::server::Error;
use crate::server::secret::Hash;

#[derive(sqlx::FromRow)]
pub(in crate::server) struct User {
    pub id: String,
    pub name: String,
    /// An argon2 hash.
    pub password: String,
}

#[derive(Default, sqlx::FromRow)]
pub(in crate::server) struct Preferences {
    pub email: Option<String>,
    #[sqlx(try_from = "String")]
    pub budget: Json<Limits>,
}

impl User {
    /// The form in which names are compared.
    pub fn login(name: &str) -> String {
        name.trim().to_lowercase()
    }
}

impl Store {
    pub async fn user_named(&self, name: &str) -> Result<Option<User>, Error> {
        let query = sqlx::query_as("SELECT id, name, password FROM users WHERE login = $1");
        Ok(query.bind(User::login(name)).fetch_optional(&self.pool).await?)
    }

    /// A user's verified address, and their budget across all agents.
    pub async fn preferences(&self, user: &str) -> Result<Preferences, Error> {
        let query = sqlx::query_as("SELECT email, budget FROM users WHERE id = $1");
        Ok(query.bind(user).fetch_optional(&self.pool).await?.unwrap_or_default())
    }

    pub async fn session_user(&self, session: Hash, now: i64) -> Result<Option<User>, Error> {
        let sql = "SELECT id, name, password FROM sessions JOIN users ON users.id = user_id
                   WHERE hash = $1 AND expires_at > $2 AND removed_at IS NULL";
        Ok(sqlx::query_as(sql).bind(session).bind(now).fetch_optional(&self.pool).await?)
    }
}

impl Write {
    /// Fails its condition if the name is in use, or the id ever was.
    pub fn add_user(User { id, name, password }: &User) -> Self {
        let sql = "INSERT INTO users (id, name, login, password) VALUES ($1, $2, $3, $4)
                   ON CONFLICT DO NOTHING";
        let login = &User::login(name);
        Self::default().only_if(sql, [id.into(), name.into(), login.into(), password.into()])
    }

    pub fn remove_user(id: &str, now: i64) -> Self {
        let remove = "UPDATE users SET login = NULL, password = '', email = NULL, removed_at = $2 WHERE id = $1";
        let revoke = "UPDATE grants SET revoked_at = $2 WHERE user_id = $1 AND revoked_at IS NULL";
        Self::default()
            .run(remove, [id.into(), now.into()])
            .run(revoke, [id.into(), now.into()])
            .tell_revoked(Subject::User, id, None, now)
    }

    pub fn set_email(user: &str, address: Option<String>) -> Self {
        Self::default().run(
            "UPDATE users SET email = $2 WHERE id = $1",
            [user.into(), Argument::Text(address)],
        )
    }

    pub fn set_budget(user: &str, budget: &Limits) -> Self {
        Self::default().run(
            "UPDATE users SET budget = $2 WHERE id = $1",
            [user.into(), Argument::json(budget)],
        )
    }

    pub fn start_session(session: Hash, user: &str, expires_at: i64) -> Self {
        let sql = "INSERT INTO sessions (hash, user_id, expires_at) VALUES ($1, $2, $3)";
        Self::default().run(sql, [session.into(), user.into(), expires_at.into()])
    }

    pub fn end_session(session: Hash) -> Self {
        Self::default().run("DELETE FROM sessions WHERE hash = $1", [session.into()])
    }
}
