//! The contents of an access token.

use serde::{Deserialize, Serialize};

use super::feed::{Narrowed, Subject};
use super::{Access, AuthorizationDetail};

/// The `typ` header of an access token (RFC 9068 §2.1).
pub const ACCESS_TOKEN_TYPE: &str = "at+jwt";

/// The longest an access token may last, in seconds.
pub const MAX_TOKEN_LIFETIME: i64 = 24 * 60 * 60;

/// How far another machine's clock may run ahead of ours, in seconds.
pub const CLOCK_SKEW: i64 = 60;

/// The claims of an access token (RFC 9068 §2.2).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claims {
    /// The issuer.
    pub iss: String,
    /// The user or, with no `grant`, the agent.
    pub sub: String,
    /// The service.
    pub aud: Audience,
    /// The agent.
    pub client_id: String,
    /// When the token was issued, in Unix seconds.
    pub iat: i64,
    /// When the token stops working, in Unix seconds.
    pub exp: i64,
    /// When the token starts working. Hallpass does not set it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nbf: Option<i64>,
    /// The token's own id.
    pub jti: String,
    /// The scopes, separated by spaces.
    pub scope: String,
    /// The scopes again, with the shared details.
    pub authorization_details: Vec<AuthorizationDetail>,
    /// The grant that the token copies. An agent that acts as itself has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    /// That grant as it stood then. The token ends when the user changes its limits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The version of the manifest that the user saw when deciding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    /// The key whose holder alone can use the token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cnf: Option<KeyBinding>,
    /// The sub-agent that the token was handed to, and within it each earlier holder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub act: Option<Actor>,
    /// The ids of the tokens that it came from, and ends with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<String>,
}

/// A `cnf` claim (RFC 9449 §6.1).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct KeyBinding {
    /// The key's RFC 7638 thumbprint.
    pub jkt: String,
}

/// An `act` claim (RFC 8693 §4.1).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Actor {
    /// A `client_id`, or [`NAMED`](Self::NAMED) and the name that a sub-agent's parent gave it.
    pub sub: String,
    /// Who handed it the token. The agent of the grant has nobody.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub act: Option<Box<Actor>>,
}

impl Actor {
    /// What starts the id of a sub-agent that has only its parent's word for who it is.
    pub const NAMED: &str = "named:";
}

impl Claims {
    /// The user on whose behalf the agent acts, if any.
    pub fn user(&self) -> Option<&str> {
        self.grant.is_some().then_some(&self.sub)
    }

    /// The thumbprint of the key that the token is bound to, if any.
    pub fn key(&self) -> Option<&str> {
        self.cnf.as_ref().map(|cnf| &*cnf.jkt)
    }

    /// The sub-agents that the token was handed on to, from its holder back to the first.
    pub fn sub_agents(&self) -> impl Iterator<Item = &str> {
        let actors = std::iter::successors(self.act.as_ref(), |actor| actor.act.as_deref());
        actors.filter(|actor| actor.act.is_some()).map(|actor| &*actor.sub)
    }

    /// Makes them state no more than is `left` of their grant.
    pub fn narrow(&mut self, left: &Narrowed) {
        let [own, most] = [&self.authorization_details, &left.authorization_details]
            .map(|entries| Access::from_authorization_details(entries).unwrap_or_default());
        let access = own.within(&most);
        self.scope = access.scope_list();
        self.authorization_details = access.authorization_details();
        self.exp = self.exp.min(left.ends_at.unwrap_or(i64::MAX));
    }

    /// Everything whose revocation ends the token.
    pub fn subjects(&self) -> impl Iterator<Item = (Subject, &str)> {
        let tokens = [&self.jti].into_iter().chain(&self.parents).map(|id| (Subject::Token, &**id));
        let agents = [&*self.client_id].into_iter().chain(self.sub_agents());
        (self.grant.as_deref().map(|id| (Subject::Grant, id)).into_iter())
            .chain(agents.map(|id| (Subject::Agent, id)))
            .chain(self.revision.as_deref().map(|id| (Subject::Revision, id)))
            .chain(tokens)
    }
}

/// An `aud` claim, which may be a string or a list (RFC 7519 §4.1.3).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Audience {
    /// One service.
    One(String),
    /// A list of services.
    Many(Vec<String>),
}

impl Audience {
    /// Every service named.
    pub fn services(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}
