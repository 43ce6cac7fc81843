//! Logged-in browsers, and logins that a provider has confirmed.

use super::users::users;
use super::write::Argument;
use super::{Json, Store, User, Write};
use crate::protocol::{Language, Once};
use crate::server::Error;
use crate::server::accounts::Identity;
use crate::server::secret::Hash;

/// One logged-in browser.
#[derive(sqlx::FromRow)]
pub(in crate::server) struct Login {
    pub hash: Hash,
    /// `password`, `passkey`, or `provider:` and the provider's name.
    pub method: String,
    /// Its kind and its system, such as `Firefox · Linux`.
    pub browser: String,
    pub address: String,
    pub created_at: i64,
    /// When it last showed a passkey.
    pub passkey_at: Option<i64>,
    pub expires_at: i64,
}

impl Store {
    pub async fn session(&self, hash: &Hash, now: i64) -> Result<Option<(User, Login)>, Error> {
        #[derive(sqlx::FromRow)]
        struct Both {
            #[sqlx(flatten)]
            user: User,
            #[sqlx(flatten)]
            login: Login,
        }
        let query = sqlx::query_as(users!(
            ", hash, method, browser, address, created_at, passkey_at, expires_at
             FROM sessions JOIN users ON users.id = user_id WHERE hash = $1 AND expires_at > $2"
        ));
        let both: Option<Both> = query.bind(hash).bind(now).fetch_optional(&self.pool).await?;
        Ok(both.map(|both| (both.user, both.login)))
    }

    /// The newest first.
    pub async fn logins(&self, user: &str, now: i64) -> Result<Vec<Login>, Error> {
        let sql = "SELECT hash, method, browser, address, created_at, passkey_at, expires_at FROM sessions
                   WHERE user_id = $1 AND expires_at > $2 ORDER BY created_at DESC, hash LIMIT 100";
        Ok(sqlx::query_as(sql).bind(user).bind(now).fetch_all(&self.pool).await?)
    }

    /// Whom the provider confirmed for `challenge`, if `code` is the one that it was given.
    pub async fn handed_off(&self, challenge: &str, code: Hash) -> Result<Option<Identity>, Error> {
        let sql = "SELECT identity FROM handoffs WHERE challenge = $1 AND code_hash = $2";
        let query = sqlx::query_scalar(sql).bind(challenge).bind(code);
        let found: Option<Option<String>> = query.fetch_optional(&self.pool).await?;
        Ok(found
            .flatten()
            .and_then(|json| Json::try_from(json).ok())
            .map(|Json(identity)| identity))
    }
}

impl Write {
    /// Fails its condition if `once` is used, or the user was disabled or has another password by now.
    pub fn start_session(
        user: &User,
        login: Login,
        language: Language,
        once: Option<Once>,
    ) -> Self {
        let sql = "INSERT INTO sessions (hash, user_id, method, browser, address, created_at, passkey_at, expires_at)
                   SELECT $1, id, $3, $4, $5, $6, $7, $8 FROM users
                   WHERE id = $2 AND password = $9 AND disabled_at IS NULL";
        let arguments = [
            login.hash.into(),
            (&user.id).into(),
            (&login.method).into(),
            (&login.browser).into(),
            (&login.address).into(),
            login.created_at.into(),
            Argument::Number(login.passkey_at),
            login.expires_at.into(),
            (&user.password).into(),
        ];
        let note = "UPDATE users SET language = $2 WHERE id = $1";
        Self::use_up(Vec::from_iter(once))
            .only_if(sql, arguments)
            .run(note, [(&user.id).into(), language.tag().into()])
    }

    pub fn noting_passkey(self, session: &Hash, now: i64) -> Self {
        let sql = "UPDATE sessions SET passkey_at = $2 WHERE hash = $1";
        self.run(sql, [session.clone().into(), now.into()])
    }

    pub fn end_session(user: &str, session: &str) -> Self {
        let sql = "DELETE FROM sessions WHERE user_id = $1 AND hash = $2";
        Self::default().run(sql, [user.into(), session.into()])
    }

    pub fn ending_sessions(self, user: &str, except: Option<&Hash>) -> Self {
        let sql = "DELETE FROM sessions WHERE user_id = $1 AND hash <> COALESCE($2, '')";
        self.run(sql, [user.into(), except.cloned().into()])
    }

    /// Fails its condition if `challenge` was confirmed before.
    pub fn hand_off(challenge: &str, code: Hash, identity: &Identity, expires_at: i64) -> Self {
        let sql = "INSERT INTO handoffs (challenge, code_hash, identity, expires_at) VALUES ($1, $2, $3, $4)
                   ON CONFLICT DO NOTHING";
        Self::default().only_if(
            sql,
            [challenge.into(), code.into(), Argument::json(identity), expires_at.into()],
        )
    }

    pub fn forget_handoff(challenge: &str) -> Self {
        Self::default()
            .run("UPDATE handoffs SET identity = NULL WHERE challenge = $1", [challenge.into()])
    }
}
