//! Authorization requests that wait at the server: pushed ones, and those of devices.

use serde::{Deserialize, Serialize};

use super::write::Argument;
use super::{Store, Write};
use crate::protocol::ErrorBody;
use crate::server::Error;
use crate::server::secret::Hash;

#[derive(sqlx::FromRow)]
pub(in crate::server) struct Waiting {
    pub hash: Hash,
    /// The hash of a device's user code. A pushed request has none.
    pub user_code: Option<Hash>,
    pub agent_id: String,
    /// Encoded as a form.
    pub params: String,
    pub expires_at: i64,
    #[sqlx(try_from = "String")]
    pub decision: super::Json<Option<Decision>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::server) enum Decision {
    Allowed,
    Refused(Box<ErrorBody>),
}

impl Waiting {
    /// How long a user has to decide, in seconds.
    pub const LIFETIME: i64 = 10 * 60;

    pub fn is_open(&self, now: i64) -> bool {
        self.decision.is_none() && now < self.expires_at
    }
}

impl Store {
    /// The request with this `request_uri`, device code or user code. The caller checks which.
    pub async fn waiting(&self, hash: &Hash) -> Result<Option<Waiting>, Error> {
        let sql = "SELECT hash, user_code, agent_id, params, expires_at, COALESCE(decision, 'null') AS decision
                   FROM requests WHERE hash = $1 OR user_code = $1";
        Ok(sqlx::query_as(sql).bind(hash).fetch_optional(&self.pool).await?)
    }
}

impl Write {
    /// Fails its condition if `sender` has `most` waiting, or the user code is taken.
    pub fn add_request(request: Waiting, sender: Option<Hash>, most: i64, now: i64) -> Self {
        let sql = "INSERT INTO requests (hash, user_code, agent_id, params, expires_at, sender)
                   SELECT $1, $2, $3, $4, $5, $6
                   WHERE (SELECT COUNT(*) FROM requests
                          WHERE sender = $6 AND expires_at > $7 AND decision IS NULL) < $8
                   ON CONFLICT DO NOTHING";
        let arguments = [
            request.hash.into(),
            request.user_code.into(),
            (&request.agent_id).into(),
            (&request.params).into(),
            request.expires_at.into(),
            sender.into(),
            now.into(),
            most.into(),
        ];
        Self::default().only_if(sql, arguments)
    }

    /// Fails its condition if the request was polled in the last `pause` seconds.
    pub fn poll(request: Hash, now: i64, pause: i64) -> Self {
        let sql = "UPDATE requests SET polled_at = $2 WHERE hash = $1 AND polled_at <= $3";
        Self::default().only_if(sql, [request.into(), now.into(), (now - pause).into()])
    }

    /// Fails its condition if the request is decided already.
    pub fn refuse_request(request: Hash, refusal: ErrorBody) -> Self {
        Self::default()
            .only_if(DECIDE, [request.into(), Argument::json(&Decision::Refused(refusal.into()))])
    }

    pub(super) fn allowing_request(self, request: Hash) -> Self {
        self.run(DECIDE, [request.into(), Argument::json(&Decision::Allowed)])
    }
}

const DECIDE: &str = "UPDATE requests SET decision = $2 WHERE hash = $1 AND decision IS NULL";
