//! The client credentials grant (RFC 6749 §4.4): an agent acts as itself.

use super::issue::{Basis, Tokens, issue};
use super::token::Exchange;
use super::wanted::Wanted;
use crate::protocol::ErrorCode::UnauthorizedClient;
use crate::server::Voucher;
use crate::server::error::Failure;
use crate::server::store::Write;

pub(super) async fn exchange(request: &mut Exchange<'_>) -> Result<Option<Tokens>, Failure> {
    let (agent, profile) = (&request.client, &request.client.profile);
    // Anyone can register, or publish a key: with no user, only the operator's word is left.
    if profile.vouched_by != Voucher::Operator || !agent.is_confidential() {
        let why = "only an agent with a secret or a key, which the operator registered, may act as itself";
        return Err(UnauthorizedClient.because(why).into());
    }
    let wanted = Wanted::read(request.params, request.params.get("scope"))?;
    issue(request, &wanted, Basis::Itself, Write::default()).await
}
