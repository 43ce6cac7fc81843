//! One entry of the audit trail.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Refusal, TraceId};

/// The most bytes of records that a guard may send in one request.
pub const MAX_BATCH_BYTES: usize = 8 << 20;

/// Something that happened. A record names fields, never their values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record<'a> {
    /// When it happened.
    pub time: Timestamp,
    /// What kind of thing happened.
    pub event: Event,
    /// How it ended.
    pub outcome: Outcome,
    /// The user concerned.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub user: Text<'a>,
    /// The agent concerned.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub agent: Text<'a>,
    /// The sub-agents that its token was handed on to, from the holder back to the first.
    #[serde(borrow, default, skip_serializing_if = "Vec::is_empty")]
    pub sub_agents: Vec<Text<'a>>,
    /// The grant concerned.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub grant: Text<'a>,
    /// The service concerned.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub service: Text<'a>,
    /// The manifest's action, the grant type, or the operator's command.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub action: Text<'a>,
    /// The operation that reserved, approved or repeated it.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub operation: Text<'a>,
    /// The scopes that were asked for, granted or issued.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub scope: Text<'a>,
    /// The fields that the agent received or, in a consent, may receive.
    #[serde(borrow, default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Text<'a>>,
    /// The HTTP status of a guarded request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Why it was refused or revoked.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub reason: Text<'a>,
    /// The version of the manifest that applied.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub manifest: Text<'a>,
    /// The passkey's signature under an approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Box<Signature>>,
    /// The W3C trace id of the request.
    pub trace_id: TraceId,
}

impl Record<'_> {
    /// A record that concerns nobody yet.
    pub fn new(time: Timestamp, event: Event, outcome: Outcome, trace_id: TraceId) -> Self {
        Self {
            time,
            event,
            outcome,
            user: Text::default(),
            agent: Text::default(),
            sub_agents: Vec::new(),
            grant: Text::default(),
            service: Text::default(),
            action: Text::default(),
            operation: Text::default(),
            scope: Text::default(),
            fields: Vec::new(),
            status: None,
            reason: Text::default(),
            manifest: Text::default(),
            signature: None,
            trace_id,
        }
    }

    /// Gives `refusal` as the reason.
    #[must_use]
    pub fn because(self, refusal: &Refusal) -> Self {
        let reason = format!("{}: {}", refusal.code.as_str(), refusal.for_the_record());
        Self { reason: reason.into(), ..self }
    }

    /// Appends the record to `out` as one JSON object.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        // Writing strings and numbers to memory cannot fail.
        let _ = serde_json::to_writer(out, self);
    }
}

/// A WebAuthn assertion whose challenge is the SHA-256 digest of an approval's terms.
/// Bytes are in base64url.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The passkey's credential id.
    pub passkey: String,
    /// Its public key, as a JWK.
    pub key: serde_json::Value,
    /// What the authenticator stated.
    pub authenticator_data: String,
    /// What the browser stated, with the challenge.
    pub client_data_json: String,
    /// Over the first of those and the SHA-256 digest of the second.
    pub signature: String,
}

/// Text in a [`Record`], borrowed where it can be. Empty when it does not apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Text<'_> {
    /// Whether it does not apply.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a, T: Into<Cow<'a, str>>> From<T> for Text<'a> {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

/// The kinds of [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A user tried to log in.
    Login,
    /// A user decided on the consent page.
    Consent,
    /// An agent asked for a token.
    Token,
    /// An agent handed a token to a sub-agent.
    Delegation,
    /// A user approved or declined an action.
    Approval,
    /// A user changed the limits of a grant, or their own budget.
    Limits,
    /// A user narrowed a grant, by hand or by a standing rule.
    Narrowing,
    /// A user changed their rules, password, passkeys or address.
    Account,
    /// A service or the operator said how an action ended.
    Settlement,
    /// A grant or a token was revoked.
    Revocation,
    /// A call reached a guard.
    Request,
    /// A user, an agent, a service or a manifest was added or removed.
    Admin,
    /// The server found that the end of the audit chain had been altered.
    Tampering,
}

/// How the event in a [`Record`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It was done.
    Allowed,
    /// Hallpass or the user said no.
    Refused,
    /// A change is about to be made. A second record gives its outcome.
    Started,
    /// The service answered with an error, or with something that cannot be filtered.
    Failed,
    /// The caller left before the service answered.
    Interrupted,
}
