//! The file in which a service declares its scopes, details and actions.
//!
//! ```
//! let manifest: hallpass::Manifest = r#"
//!     name = "Notes"
//!
//!     [scopes."notes:read"]
//!     label = "Read your notes"
//!     changes = "none"
//!
//!     [actions.list_notes]
//!     route = "GET /notes"
//!     scope = "notes:read"
//!     keep = ["$[*].title"]
//! "#.parse()?;
//! assert_eq!(manifest.action_at(&http::Method::GET, "/notes").unwrap().name, "list_notes");
//! # Ok::<(), hallpass::manifest::Mistakes>(())
//! ```

mod acting;
mod action;
mod check;
mod documents;
mod file;
mod label;
mod mistake;
mod path;
mod route;

use std::collections::HashMap;
use std::path::Path;
use std::str::FromStr;

use http::Method;
use indexmap::{IndexMap, IndexSet};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::protocol::{Access, Scope};
pub use acting::{Approval, Rate, Rates, Summary, Term, TermFields, TermSource, Unit};
pub use action::{Action, Encoding, Extra, Param, Records};
pub use check::is_reserved_header;
pub use file::TextOr;
pub use label::Label;
pub use mistake::{Mistake, Mistakes};
pub use path::{FieldPath, Step};
pub use route::Route;

/// The largest manifest, in bytes.
pub const MAX_MANIFEST_BYTES: usize = 4 << 20;

/// A manifest with no mistakes.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// The service's name, as users know it.
    pub name: Label,
    /// One line on what the service holds.
    pub description: Label,
    /// The scopes, in the file's order.
    pub scopes: IndexMap<Scope, ScopeInfo>,
    /// The resource of each scope.
    pub resources: IndexMap<String, Resource>,
    actions: Vec<Action>,
    /// How often agents may call.
    pub rates: Rates,
    routes: route::Routes,
    tools: HashMap<String, usize>,
    version: String,
    source: String,
}

/// What a manifest says about a scope.
#[derive(Clone, Debug, Serialize)]
pub struct ScopeInfo {
    /// The scope in plain words.
    pub label: Label,
    /// What it can do to the user's data.
    pub changes: Changes,
    /// What an agent can ask for after a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub narrower: Option<Scope>,
    /// Whether it needs a user's consent.
    pub user: bool,
}

/// What a scope can do to the user's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Changes {
    /// It only reads.
    None,
    /// Its changes can be undone.
    Reversible,
    /// Its changes cannot be undone.
    Irreversible,
}

/// A kind of record: the left half of a scope.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Resource {
    /// Fields that come with any of the resource's scopes.
    pub always: Vec<FieldPath>,
    /// The groups of fields that a user shares or withholds.
    pub details: IndexMap<String, Detail>,
    /// An invented record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample: Option<serde_json::Value>,
    /// The fields that say when a record is, by which a grant can be limited to a period.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub time: Vec<FieldPath>,
    /// The field by which a grant can be limited to chosen records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<FieldPath>,
    /// The parameters that carry that id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub id_params: Vec<String>,
    /// Where records of other resources lie inside this one's.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub embeds: IndexMap<FieldPath, String>,
}

/// A group of fields that a user shares or withholds as one.
#[derive(Clone, Debug, Serialize)]
pub struct Detail {
    /// The detail in plain words.
    pub label: Label,
    /// Its fields, relative to a record.
    pub fields: Vec<FieldPath>,
    /// Parameters that would reveal those fields.
    pub params: Vec<Param>,
    /// Whether it comes with the scope.
    pub required: bool,
    /// Whether it starts unticked.
    pub sensitive: bool,
    /// The part of each field that it releases, unless that is all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mask: Option<Mask>,
}

/// The part of a value that a detail releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mask {
    /// Its last four letters or digits: `****4242`.
    Last4,
    /// The domain of an e-mail address: `****@example.com`.
    Domain,
    /// The day of a time: `2027-03-02`.
    Day,
}

impl Manifest {
    /// Reads and checks a manifest file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Mistakes> {
        let path = path.as_ref();
        Mistakes::read(path, MAX_MANIFEST_BYTES)?.parse().map_err(|e: Mistakes| e.in_file(path))
    }

    /// A digest of the contents, which comments and spacing do not change.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The text that was parsed.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The actions, in the file's order.
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// The action that serves `path`, which is relative to the service's URL.
    pub fn action_at(&self, method: &Method, path: &str) -> Option<&Action> {
        self.actions.get(self.routes.find(method, path)?)
    }

    /// The action that is the MCP tool `name`.
    pub fn tool(&self, name: &str) -> Option<&Action> {
        self.actions.get(*self.tools.get(name)?)
    }

    /// The action that reads the MCP resource at `uri`: the one that names it most exactly.
    /// There is none if a server might take `uri` for one that another action reads.
    pub fn reader(&self, uri: &str) -> Option<&Action> {
        let best = |spelling: fn(&str) -> String| {
            let (uri, own) =
                (spelling(uri), self.actions.iter().filter_map(|a| Some((a, a.uri.as_ref()?))));
            let readers = own.filter(|(_, own)| match own.strip_suffix('*') {
                Some(start) => uri.starts_with(&spelling(start)),
                None => spelling(own) == uri,
            });
            readers.max_by_key(|(_, own)| (!own.ends_with('*'), own.len()))
        };
        let ((action, own), (loosely, _)) = best(str::to_owned).zip(best(loosen_uri))?;
        let rest = percent_decode_str(
            own.strip_suffix('*').and_then(|start| uri.strip_prefix(start)).unwrap_or_default(),
        );
        let rest = rest.decode_utf8_lossy();
        let leads_out =
            rest.contains("..") || rest.contains(|c: char| "%\\".contains(c) || c.is_control());
        (own == uri || (action.index == loosely.index && !leads_out)).then_some(action)
    }

    /// Whether an action of `scope` lets anything through that is not filtered.
    pub fn has_unfiltered(&self, scope: &Scope) -> bool {
        self.actions.iter().any(|a| a.has_unfiltered() && a.scope.as_ref() == Some(scope))
    }

    /// The details of `resource`, in the file's order.
    pub fn details(&self, resource: &str) -> impl Iterator<Item = (&String, &Detail)> + use<'_> {
        self.resources.get(resource).into_iter().flat_map(|resource| &resource.details)
    }

    /// One detail of `resource`.
    pub fn detail(&self, resource: &str, name: &str) -> Option<&Detail> {
        self.resources.get(resource)?.details.get(name)
    }

    /// A resource name that `other` has too. Manifests with one name are copies, such as a
    /// service's regions, and may share theirs.
    pub fn resource_claimed_by(&self, other: &Self) -> Option<&str> {
        let mut names = self.resources.keys().map(String::as_str);
        names.find(|name| *self.name != *other.name && other.resources.contains_key(*name))
    }

    /// The scopes that `takes_scope` picks, each with the details that `takes_detail` picks.
    pub fn access(
        &self,
        takes_scope: impl Fn(&Scope, &ScopeInfo) -> bool,
        takes_detail: impl Fn(&Detail) -> bool,
    ) -> Access {
        let mut access = Access::default();
        for (scope, _) in self.scopes.iter().filter(|(scope, info)| takes_scope(scope, info)) {
            let details = self.details(scope.resource()).filter(|(_, detail)| takes_detail(detail));
            access.add(scope.clone(), details.map(|(name, _)| name));
        }
        access
    }

    /// Whether `access` sees the whole of `field` in the records of `resource`.
    pub fn shares(&self, access: &Access, resource: &str, field: &FieldPath) -> bool {
        let lists = |paths: &[FieldPath]| paths.iter().any(|path| path.covers(field));
        let (masked, plain): (Vec<_>, Vec<_>) = self
            .details(resource)
            .filter(|(_, d)| lists(&d.fields))
            .partition(|(_, d)| d.mask.is_some());
        // Only a detail with the very same path lifts a mask.
        let is_lifted = |path: &FieldPath| {
            plain.iter().flat_map(|(_, d)| &d.fields).any(|own| own.steps() == path.steps())
        };
        masked.iter().flat_map(|(_, d)| &d.fields).filter(|path| path.covers(field)).all(is_lifted)
            && plain.iter().all(|(name, _)| access.has_detail(resource, name))
            && (!plain.is_empty()
                || self.resources.get(resource).is_some_and(|own| lists(&own.always)))
    }

    /// The fields of records that `access` may see.
    pub fn shared_fields(&self, access: &Access) -> IndexSet<&str> {
        let names: IndexSet<_> = access.scopes().map(Scope::resource).collect();
        let mut fields = IndexSet::new();
        for (name, resource) in
            self.resources.iter().filter(|(name, _)| names.contains(name.as_str()))
        {
            let shared =
                resource.details.iter().filter(|(detail, _)| access.has_detail(name, detail));
            let paths = resource.always.iter().chain(shared.flat_map(|(_, detail)| &detail.fields));
            fields.extend(paths.map(FieldPath::as_str));
        }
        fields
    }
}

/// Leaves out what some servers ignore in a URI: encoding, letter case, a query, empty segments.
fn loosen_uri(uri: &str) -> String {
    let decoded = percent_decode_str(uri).decode_utf8_lossy().to_lowercase();
    let segments = decoded.split(['?', '#']).next().unwrap_or_default().split('/').map(str::trim);
    segments.filter(|segment| !matches!(*segment, "" | ".")).collect::<Vec<_>>().join("/")
}

impl FromStr for Manifest {
    type Err = Mistakes;

    fn from_str(source: &str) -> Result<Self, Mistakes> {
        check::manifest(source)
    }
}
