//! Users: local accounts, and those that a provider keeps.

use super::write::Argument;
use super::{Json, Store, Write};
use crate::protocol::{Language, Limits, random_id};
use crate::server::Error;
use crate::server::accounts::Identity;
use crate::server::rules::Rules;

/// A query for [`User`]s.
macro_rules! users {
    ($rest:literal) => {
        concat!(
            "SELECT users.id, users.name, login, password, link_salt, issuer, subject, email, language,
                    time_zone, budget, rules, rules_revision, needs_passkey, disabled_at, removed_at,
                    (SELECT COUNT(*) FROM passkeys WHERE passkeys.user_id = users.id) AS passkeys ",
            $rest
        )
    };
}
pub(super) use users;

#[derive(Clone, sqlx::FromRow)]
pub(in crate::server) struct User {
    pub id: String,
    pub name: String,
    /// Only a local account has one.
    pub login: Option<String>,
    /// An argon2 hash, or nothing.
    pub password: String,
    pub link_salt: String,
    pub issuer: Option<String>,
    pub subject: Option<String>,
    /// Their verified address.
    pub email: Option<String>,
    language: String,
    pub time_zone: Option<String>,
    /// Across all agents.
    #[sqlx(try_from = "String")]
    pub budget: Json<Limits>,
    #[sqlx(try_from = "String")]
    pub rules: Json<Rules>,
    pub rules_revision: i64,
    needs_passkey: i64,
    /// How many they have.
    pub passkeys: i64,
    /// A removed user is disabled too.
    pub disabled_at: Option<i64>,
    pub removed_at: Option<i64>,
}

impl User {
    /// What starts the owner of a service who is named by id.
    pub const BY_ID: &str = "id:";

    /// The form in which names are compared.
    pub fn login(name: &str) -> String {
        name.trim().to_lowercase()
    }

    /// Whether this is the `owner` of a service.
    pub fn is(&self, owner: &str) -> bool {
        self.login.as_deref() == Some(owner) || owner.strip_prefix(Self::BY_ID) == Some(&self.id)
    }

    /// That of the browser in which they last logged in.
    pub fn language(&self) -> Language {
        Language::of_tag(&self.language).unwrap_or_default()
    }

    /// Whether they have chosen to sign each approval with a passkey.
    pub fn needs_passkey(&self) -> bool {
        self.needs_passkey != 0
    }
}

impl Store {
    pub async fn user(&self, id: &str) -> Result<Option<User>, Error> {
        let query = sqlx::query_as(users!("FROM users WHERE id = $1"));
        Ok(query.bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn user_named(&self, name: &str) -> Result<Option<User>, Error> {
        let query = sqlx::query_as(users!("FROM users WHERE login = $1"));
        Ok(query.bind(User::login(name)).fetch_optional(&self.pool).await?)
    }

    pub async fn user_known_as(&self, identity: &Identity) -> Result<Option<User>, Error> {
        let query = sqlx::query_as(users!("FROM users WHERE issuer = $1 AND subject = $2"));
        Ok(query.bind(&identity.issuer).bind(&identity.subject).fetch_optional(&self.pool).await?)
    }

    /// The next page of users, by id.
    pub async fn users_after(&self, id: &str) -> Result<Vec<User>, Error> {
        let query = sqlx::query_as(users!("FROM users WHERE id > $1 ORDER BY id LIMIT 1000"));
        Ok(query.bind(id).fetch_all(&self.pool).await?)
    }

    pub async fn has_local_users(&self) -> Result<bool, Error> {
        let sql = "SELECT id FROM users WHERE login IS NOT NULL AND disabled_at IS NULL LIMIT 1";
        Ok(sqlx::query(sql).fetch_optional(&self.pool).await?.is_some())
    }
}

impl Write {
    /// Fails its condition if the name or the id is taken.
    pub fn add_user(id: &str, name: &str, password: &str, email: Option<&str>) -> Self {
        let sql = "INSERT INTO users (id, name, login, password, email, link_salt)
                   SELECT $1, $2, $3, $4, $5, $6
                   WHERE NOT EXISTS (SELECT 1 FROM erasures WHERE user_id = $1) ON CONFLICT DO NOTHING";
        let (login, salt) = (&User::login(name), &random_id(""));
        Self::default().only_if(
            sql,
            [id.into(), name.into(), login.into(), password.into(), email.into(), salt.into()],
        )
    }

    /// Fails its condition if the id or the identity is taken.
    pub fn add_identity(identity: &Identity) -> Self {
        let sql = "INSERT INTO users (id, name, issuer, subject) SELECT $1, $2, $3, $4
                   WHERE NOT EXISTS (SELECT 1 FROM erasures WHERE user_id = $1) ON CONFLICT DO NOTHING";
        let Identity { id, name, issuer, subject, .. } = identity;
        Self::default().only_if(sql, [id.into(), name.into(), issuer.into(), subject.into()])
    }

    /// Takes the provider's name for them, and its address if that is a new one.
    pub fn updating_identity(self, user: &str, identity: &Identity) -> Self {
        let sql = "UPDATE users SET name = $2, given_email = COALESCE($3, given_email),
                     email = CASE WHEN $3 IS NULL OR given_email = $3 THEN email ELSE $3 END
                   WHERE id = $1";
        self.run(sql, [user.into(), (&identity.name).into(), identity.email.as_deref().into()])
    }

    /// Ends their logins, links, grants and tokens.
    pub fn disable_user(id: &str, now: i64) -> Self {
        let sql = "UPDATE users SET disabled_at = COALESCE(disabled_at, $2) WHERE id = $1";
        Self::default()
            .run(sql, [id.into(), now.into()])
            .ending_links(id)
            .ending_sessions(id, None)
            .revoking_grants_of(id, now)
    }

    /// Fails its condition if the user was removed.
    pub fn enable_user(id: &str) -> Self {
        let sql = "UPDATE users SET disabled_at = NULL WHERE id = $1 AND removed_at IS NULL";
        Self::default().only_if(sql, [id.into()])
    }

    pub fn remove_user(id: &str, now: i64) -> Self {
        let sql = "UPDATE users SET login = NULL, password = '', email = NULL, given_email = NULL, removed_at = $2
                   WHERE id = $1";
        Self::disable_user(id, now).run(sql, [id.into(), now.into()]).removing_passkeys(id)
    }

    /// Fails its condition if the password, or the links that set it, changed since `user` was read.
    pub fn set_password(user: &User, hash: &str) -> Self {
        let sql = "UPDATE users SET password = $2 WHERE id = $1 AND link_salt = $3";
        Self::default()
            .only_if(sql, [(&user.id).into(), hash.into(), (&user.link_salt).into()])
            .ending_links(&user.id)
    }

    pub fn ending_links(self, user: &str) -> Self {
        let sql = "UPDATE users SET link_salt = $2 WHERE id = $1";
        self.run(sql, [user.into(), (&random_id("")).into()])
    }

    pub fn set_email(user: &str, address: Option<&str>) -> Self {
        // A link that went to the old address must not open the account.
        let sql = "UPDATE users SET email = $2, link_salt = CASE WHEN email IS NULL THEN link_salt ELSE $3 END
                   WHERE id = $1";
        Self::default().run(sql, [user.into(), address.into(), (&random_id("")).into()])
    }

    pub fn set_time_zone(user: &str, zone: Option<&str>) -> Self {
        Self::default()
            .run("UPDATE users SET time_zone = $2 WHERE id = $1", [user.into(), zone.into()])
    }

    pub fn set_budget(user: &str, budget: &Limits) -> Self {
        let sql = "UPDATE users SET budget = $2 WHERE id = $1";
        Self::default().run(sql, [user.into(), Argument::json(budget)])
    }

    /// Fails its condition if the rules changed since `user` was read.
    pub fn set_rules(user: &User, rules: &Rules) -> Self {
        let sql = "UPDATE users SET rules = $2, rules_revision = $3 + 1 WHERE id = $1 AND rules_revision = $3";
        Self::default()
            .only_if(sql, [(&user.id).into(), Argument::json(rules), user.rules_revision.into()])
    }
}
