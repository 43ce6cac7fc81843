//! Keeping an authorization request until a user decides on it.

use http::StatusCode;

use super::authorize::MAX_REQUEST_BYTES;
use super::client::Client;
use crate::protocol::ErrorCode::{InvalidRequest, TemporarilyUnavailable};
use crate::server::error::Failure;
use crate::server::rate::Peer;
use crate::server::secret::Hash;
use crate::server::store::{Json, Waiting, Write};
use crate::server::{App, Secret, Voucher};

/// How many undecided requests are kept: for each address or, behind a proxy, in all.
const FROM_ONE_ADDRESS: i64 = 1000;
const FROM_ANYWHERE: i64 = 10_000;

impl App {
    /// Stores `params`, to be found by `secret` or by `user_code`.
    pub(super) async fn keep_waiting(
        &self,
        (client, Peer(address)): (&Client, Peer),
        params: String,
        secret: &Secret,
        user_code: Option<Hash>,
    ) -> Result<(), Failure> {
        if params.len() > MAX_REQUEST_BYTES {
            let refusal = InvalidRequest.because("the request is longer than 16 KiB");
            return Err(refusal.with_status(StatusCode::PAYLOAD_TOO_LARGE).into());
        }
        // Anyone can send the requests of any other agent, and must not be able to fill the database.
        let is_known = client.profile.vouched_by == Voucher::Operator && client.is_confidential();
        let (sender, most) = match &self.rate {
            Some(_) => (format!("{address:?}"), FROM_ONE_ADDRESS),
            None => (String::new(), FROM_ANYWHERE),
        };
        let sender = (!is_known).then(|| Hash::of(self.keys.derive("sender", sender.as_bytes())));
        let now = self.clock.seconds();
        let request = Waiting {
            hash: secret.hash(),
            user_code,
            agent_id: client.id.clone(),
            params,
            expires_at: now + Waiting::LIFETIME,
            decision: Json(None),
        };
        if !self.store.commit(Write::add_request(request, sender, most, now)).await? {
            let refusal = TemporarilyUnavailable
                .because("too many requests are waiting for users; try later");
            return Err(refusal.with_status(StatusCode::TOO_MANY_REQUESTS).into());
        }
        Ok(())
    }
}
