//! What a manifest says about an action.

use http::HeaderName;
use serde::{Deserialize, Serialize};

use super::{Approval, FieldPath, Label, Route, Summary, TermSource};
use crate::protocol::Scope;

/// A route or tool, and what may pass through it.
#[derive(Clone, Debug, Default)]
pub struct Action {
    /// The action's name in audit records.
    pub name: String,
    /// The action in plain words: by default its name, with spaces.
    pub label: Label,
    /// Its place among the manifest's actions.
    pub index: usize,
    /// Where it is served over HTTP.
    pub route: Option<Route>,
    /// Its name as an MCP tool.
    pub tool: Option<String>,
    /// Its name as an MCP prompt.
    pub prompt: Option<String>,
    /// The MCP resources that it reads: one URI, or all that start with the text before a final `*`.
    pub uri: Option<String>,
    /// The scope that it needs. A public action has none.
    pub scope: Option<Scope>,
    /// Whether it may change something.
    pub changes: bool,
    /// Whether all that it changes is to make a new record from its body.
    pub creates: bool,
    /// Parameters that any grant may send.
    pub params: Vec<Param>,
    /// How its body is encoded.
    pub body: Encoding,
    /// Body fields that an agent may send.
    pub accepts: Vec<FieldPath>,
    /// Where to find what it spends.
    pub terms: Option<TermSource>,
    /// When its user is asked first.
    pub approval: Approval,
    /// Whether an approval of it must be signed with a passkey.
    pub needs_passkey: bool,
    /// Whether its scope's changes cannot be undone.
    pub is_irreversible: bool,
    /// What it does, in words for its user.
    pub summary: Option<Summary>,
    /// Where a person can perform it.
    pub person_uri: Option<String>,
    /// Whether its result passes whole.
    pub unfiltered: bool,
    /// What else passes whole over MCP.
    pub passes: Vec<Extra>,
    /// Where the records are in the response. A public action has none.
    pub records: Vec<Records>,
    /// Response fields outside the records.
    pub keep: Vec<FieldPath>,
    /// Response fields and headers that lead to the next page, and count nothing.
    pub paging: Vec<FieldPath>,
    /// The types of server-sent events that pass, besides the default one.
    pub events: Vec<String>,
    /// The fields of an error response that pass.
    pub errors: Vec<FieldPath>,
    /// Request headers that reach the service, beyond the usual ones.
    pub request_headers: Vec<HeaderName>,
    /// Response headers that reach the agent.
    pub response_headers: Vec<HeaderName>,
}

/// One kind of record in a response.
#[derive(Clone, Debug, Serialize)]
pub struct Records {
    /// Where they are.
    pub path: FieldPath,
    /// Whose details apply to them.
    pub resource: String,
    /// The fields that tell them from other kinds, each with its value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<(FieldPath, String)>,
}

/// A query parameter or tool argument, with any value or with one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// The parameter's name.
    pub name: String,
    /// The one value that this entry is about.
    pub value: Option<String>,
}

/// How a request's body is encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// `application/json`
    #[default]
    Json,
    /// `application/x-www-form-urlencoded`, with keys such as `a[0][b]`.
    Form,
}

/// Something that an MCP server may send, and no filter can look into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Extra {
    /// Images and audio in a result.
    Images,
    /// Resources, and links to them, in a result.
    Resources,
    /// The text of an error.
    ErrorText,
    /// Progress notifications.
    Progress,
    /// Requests to the agent's language model.
    Sampling,
    /// Questions to the user.
    Elicitation,
}

impl Action {
    /// Whether its user might have to be asked, so that the server decides on each call.
    pub fn may_ask(&self) -> bool {
        self.scope.is_some()
            && (self.terms.is_some() || self.is_irreversible || self.approval == Approval::Always)
    }

    /// The resource of its scope.
    pub fn resource(&self) -> Option<&str> {
        self.scope.as_ref().map(Scope::resource)
    }

    /// Whether `other`, of another version of the manifest, is this action.
    pub fn is_same(&self, other: &Self) -> bool {
        let routes = self.route.as_ref().zip(other.route.as_ref());
        self.name == other.name
            || routes.is_some_and(|(ours, theirs)| {
                ours.method == theirs.method && ours.shape().eq(theirs.shape())
            })
            || (self.tool.is_some() && self.tool == other.tool)
    }

    /// Whether it lets anything through that is not filtered.
    pub fn has_unfiltered(&self) -> bool {
        self.unfiltered || !self.passes.is_empty()
    }
}

impl Param {
    /// Whether this entry is about `name=value`.
    pub fn matches(&self, name: &str, value: &str) -> bool {
        self.name == name && self.value.as_ref().is_none_or(|only| only == value)
    }
}

impl Serialize for Param {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Some(value) => serializer.collect_str(&format_args!("{}={value}", self.name)),
            None => serializer.serialize_str(&self.name),
        }
    }
}
