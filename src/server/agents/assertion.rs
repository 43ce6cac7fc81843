//! An agent proves who it is with a JWT that it signs (RFC 7523 §2.2, §3).

use serde::Deserialize;

use super::unfetched;
use crate::protocol::ErrorCode::InvalidClient;
use crate::protocol::jose::{JoseError, UnverifiedJwt};
use crate::protocol::{AGENT_ALGORITHMS, AgentKey, Audience, CLOCK_SKEW, Once};
use crate::server::error::Failure;
use crate::server::store::Agent;
use crate::server::{AgentKeys, App};

/// Most clients give no `typ`, or the general one. A JWT made for another use has its own.
const TYPES: [&str; 3] = ["", "jwt", "client-authentication+jwt"];
/// Each is remembered until it expires, so that must be soon.
const MAX_LIFETIME: i64 = 60 * 60;

#[derive(Deserialize)]
struct Assertion {
    iss: String,
    sub: String,
    aud: Audience,
    jti: String,
    exp: f64,
    nbf: Option<f64>,
}

impl App {
    /// Refuses `assertion` unless one of the `keys` of `agent` signed it for this server.
    /// The caller uses it up.
    pub(in crate::server) async fn check_assertion(
        &self,
        agent: &Agent,
        keys: &AgentKeys,
        assertion: &str,
    ) -> Result<Once, Failure> {
        let (id, is_stranger) = (&*agent.id, agent.expires_at.is_some());
        let wrong = |why: &str| InvalidClient.because(format!("the client_assertion {why}"));
        let jwt = UnverifiedJwt::parse(assertion.as_bytes())
            .map_err(|_| wrong("is not one JWT of at most 16 KiB"))?;
        let verified = match keys {
            AgentKeys::Jwks(keys) => jwt.verify_agents(&TYPES, keys),
            AgentKeys::JwksUri(url) => {
                let has_key =
                    |keys: &Vec<AgentKey>| keys.iter().any(|key| key.may_be(jwt.key_id()));
                let parse = |json: &[u8]| {
                    AgentKey::all_in(&serde_json::from_slice(json).unwrap_or_default())
                        .map_err(|why| format!("it {why}"))
                };
                let keys = self.strangers.key_sets.get(url, is_stranger, has_key, parse).await;
                jwt.verify_agents(&TYPES, &keys.map_err(|error| unfetched("jwks_uri", &error))?)
            }
        };
        let Assertion { iss, sub, aud, jti, exp, nbf } = verified.map_err(|error| match error {
            JoseError::WrongType => wrong("has the type (typ) of another kind of JWT"),
            JoseError::BadClaims => wrong("must have iss, sub, aud, jti and exp"),
            _ => wrong(&format!(
                "is not signed by a key of this agent, with one of {}",
                AGENT_ALGORITHMS.join(", ")
            )),
        })?;
        let (now, exp) = (self.clock.seconds(), exp as i64);
        let why = if iss != id || sub != id {
            "must have the client_id as iss and sub"
        } else if aud.services() != [self.issuer.as_str()] {
            // Another server could name our token endpoint as its own, and pass the assertion on.
            "must have the issuer as its only audience (aud), not the token endpoint"
        } else if exp <= now - CLOCK_SKEW {
            "has expired"
        } else if exp > now + MAX_LIFETIME + CLOCK_SKEW {
            "must expire within an hour"
        } else if nbf.is_some_and(|nbf| nbf as i64 > now + CLOCK_SKEW) {
            "is not valid yet"
        } else {
            return Ok(Once::new(&["assertion", id, &jti], exp + CLOCK_SKEW));
        };
        Err(wrong(why).into())
    }
}
