//! Passkeys, and the terms that they have signed.

use webauthn_rs_core::proto::Credential;

use super::write::Argument;
use super::{Json, Store, Write};
use crate::server::Error;

#[derive(sqlx::FromRow)]
pub(in crate::server) struct Passkey {
    /// Its credential id, in base64url.
    pub id: String,
    pub user_id: String,
    pub name: String,
    #[sqlx(try_from = "String")]
    pub credential: Json<Credential>,
    pub created_at: i64,
    pub used_at: Option<i64>,
    /// Since when it logs nobody in.
    pub paused_at: Option<i64>,
}

impl Passkey {
    /// How many one user may have.
    pub const MOST: i64 = 20;
}

impl Store {
    pub async fn passkey(&self, id: &str) -> Result<Option<Passkey>, Error> {
        let sql = "SELECT id, user_id, name, credential, created_at, used_at, paused_at FROM passkeys WHERE id = $1";
        Ok(sqlx::query_as(sql).bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn passkeys_of(&self, user: &str) -> Result<Vec<Passkey>, Error> {
        let sql =
            "SELECT id, user_id, name, credential, created_at, used_at, paused_at FROM passkeys
                   WHERE user_id = $1 ORDER BY created_at, id";
        Ok(sqlx::query_as(sql).bind(user).fetch_all(&self.pool).await?)
    }

    pub async fn signed_terms(&self, operation: &str) -> Result<Option<String>, Error> {
        let query = sqlx::query_scalar("SELECT terms FROM signed_terms WHERE operation = $1");
        Ok(query.bind(operation).fetch_optional(&self.pool).await?)
    }
}

impl Write {
    /// Fails its condition if anyone has that passkey, or its user has too many.
    pub fn adding_passkey(self, passkey: &Passkey) -> Self {
        let sql = "INSERT INTO passkeys (id, user_id, name, credential, created_at) SELECT $1, $2, $3, $4, $5
                   WHERE (SELECT COUNT(*) FROM passkeys WHERE user_id = $2) < $6 ON CONFLICT DO NOTHING";
        let Passkey { id, user_id, name, credential, created_at, .. } = passkey;
        let (credential, at) = (Argument::json(&**credential), (*created_at).into());
        self.only_if(
            sql,
            [id.into(), user_id.into(), name.into(), credential, at, Passkey::MOST.into()],
        )
    }

    /// Keeps the passkey's new counter.
    pub fn using_passkey(self, passkey: &Passkey, now: i64) -> Self {
        let sql =
            "UPDATE passkeys SET credential = $2, used_at = $3, paused_at = NULL WHERE id = $1";
        self.run(sql, [(&passkey.id).into(), Argument::json(&*passkey.credential), now.into()])
    }

    /// Fails its condition if there is no such passkey, or it is the last and the user needs one.
    pub fn remove_passkey(user: &str, id: &str) -> Self {
        let sql = "DELETE FROM passkeys WHERE user_id = $1 AND id = $2
                   AND (SELECT COUNT(*) FROM passkeys WHERE user_id = $1) > (SELECT needs_passkey FROM users WHERE id = $1)";
        Self::default().only_if(sql, [user.into(), id.into()])
    }

    pub fn pausing_passkeys(self, user: &str, now: i64) -> Self {
        self.run("UPDATE passkeys SET paused_at = $2 WHERE user_id = $1", [user.into(), now.into()])
    }

    pub fn removing_passkeys(self, user: &str) -> Self {
        self.run("DELETE FROM passkeys WHERE user_id = $1", [user.into()])
            .run("UPDATE users SET needs_passkey = 0 WHERE id = $1", [user.into()])
    }

    /// Fails its condition if the user would need a passkey and has none.
    pub fn require_passkey(user: &str, is_required: bool) -> Self {
        let sql = "UPDATE users SET needs_passkey = $2
                   WHERE id = $1 AND (SELECT COUNT(*) FROM passkeys WHERE user_id = $1) >= $2";
        Self::default().only_if(sql, [user.into(), i64::from(is_required).into()])
    }

    pub fn keeping_terms(self, operation: &str, user: &str, terms: &str) -> Self {
        let sql = "INSERT INTO signed_terms (operation, user_id, terms) VALUES ($1, $2, $3)";
        self.run(sql, [operation.into(), user.into(), terms.into()])
    }
}
