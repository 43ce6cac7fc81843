//! The authorization code grant (RFC 6749 §4.1.3), always with PKCE.

use super::issue::{Basis, Tokens, issue};
use super::refresh_token::RefreshToken;
use super::token::Exchange;
use super::wanted::Wanted;
use crate::protocol::ErrorCode::{InvalidGrant, InvalidRequest};
use crate::protocol::{Refusal, jose};
use crate::server::error::Failure;
use crate::server::secret::Hash;
use crate::server::store::{Grant, Write};

pub(super) async fn exchange(request: &mut Exchange<'_>) -> Result<Option<Tokens>, Failure> {
    let Exchange { app, params, .. } = *request;
    let (code, verifier) = (params.require("code")?, params.require("code_verifier")?);
    let grant = request.own(app.store.grant_by_code(Hash::of(code)).await?, "code")?;
    check_verifier(&grant, verifier)?;
    if params.get("redirect_uri").is_some_and(|uri| uri != grant.redirect_uri) {
        return Err(InvalidGrant
            .because("redirect_uri is not the one that the code was sent to")
            .into());
    }
    // §4.1.2. This comes after the verifier, so that seeing a code is not enough to end a grant.
    if grant.generation > 0 {
        app.revoke(&grant, "revoked because its code was used twice", request.record.trace_id)
            .await?;
        return Err(InvalidGrant
            .because("the code was already used, so its grant is revoked")
            .into());
    }

    request.client.check_key(&grant)?;
    take_up(request, &grant).await
}

/// Gives a grant's first tokens.
pub(super) async fn take_up(
    request: &Exchange<'_>,
    grant: &Grant,
) -> Result<Option<Tokens>, Failure> {
    // `scope` is no parameter here, and some clients repeat what the user unticked.
    let wanted = Wanted::read(request.params, None)?;
    let refresh = RefreshToken::first(&request.app.keys, &grant.id).secret;
    let (refresh_hash, bound_key) = (refresh.hash(), request.client.key_to_keep());
    let write =
        Write::next_generation(&Grant { generation: 1, refresh_hash, bound_key, ..grant.clone() });
    issue(request, &wanted, Basis::Grant(grant, refresh), write).await
}

/// RFC 7636 §4.1 and §4.6.
fn check_verifier(grant: &Grant, verifier: &str) -> Result<(), Refusal> {
    let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    if !(43..=128).contains(&verifier.len()) || !verifier.bytes().all(is_unreserved) {
        let why = "code_verifier must be 43 to 128 letters, digits, `-`, `.`, `_` and `~`";
        return Err(InvalidRequest.because(why));
    }
    if jose::sha256(verifier.as_bytes()) != grant.code_challenge {
        return Err(InvalidGrant.because("code_verifier does not match the code_challenge"));
    }
    Ok(())
}
