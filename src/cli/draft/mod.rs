//! Drafting a manifest from what a service says about itself.

mod kinds;
mod mcp;
mod openapi;
mod schema;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use crate::manifest::{FieldPath, Route, Step};
use kinds::Kind;
pub(super) use {mcp::from_mcp, openapi::from_openapi};

const PREFACE: &str = "# A draft. Before you serve it:\n\
    # - delete the scopes and actions that agents should not have;\n\
    # - check each detail, since fields are sorted by their names alone;\n\
    # - set `changes` to \"reversible\" where that is true, and put the labels in your users' words.\n";

#[derive(Default)]
pub(super) struct Draft {
    name: String,
    description: String,
    operations: Vec<Operation>,
    /// What could not be drafted, and why.
    pub skipped: Vec<String>,
    names: HashSet<String>,
}

#[derive(Default)]
struct Operation {
    name: String,
    route: Option<Route>,
    tool: Option<String>,
    resource: String,
    /// The right half of its scope.
    verb: String,
    label: String,
    changes: bool,
    params: Vec<String>,
    accepts: Vec<Vec<Step>>,
    /// More lines for its table.
    extra: Vec<String>,
    records: Vec<Step>,
    keep: Vec<Vec<Step>>,
    /// From the top of one record.
    fields: Vec<Vec<Step>>,
}

/// A resource's details, each with its fields and parameters.
type Details = BTreeMap<Kind, (BTreeSet<String>, BTreeSet<String>)>;

impl Draft {
    fn new(name: &str, description: &str) -> Self {
        Self {
            name: sentence(name, "Service"),
            description: sentence(description, ""),
            ..Self::default()
        }
    }

    /// A name for its file and its URL.
    pub fn slug(&self) -> String {
        let words = kinds::words(&self.name.to_lowercase());
        let short = if words.concat().len() > 20 { &words[..1] } else { &words };
        let slug = identifier(&short.join(" ")).replace('_', "-");
        // These would be the configuration's file, or one of the server's own paths.
        let taken = [
            "hallpass",
            "account",
            "admin",
            "approvals",
            "assets",
            "authorize",
            "consent",
            "device",
            "guard",
            "handoff",
            "introspect",
            "jwks",
            "login",
            "logout",
            "operations",
            "par",
            "password",
            "register",
            "revoke",
            "subscribe",
            "token",
        ];
        if taken.contains(&&*slug) { slug + "-api" } else { slug }
    }

    /// `wanted` as a name that no other action or resource of its own has.
    fn unique(&mut self, wanted: &str) -> String {
        let wanted = identifier(wanted);
        let mut names =
            (1..).map(|n| if n == 1 { wanted.clone() } else { format!("{wanted}_{n}") });
        names.find(|name| self.names.insert(name.clone())).unwrap_or_default()
    }

    pub fn to_toml(&self) -> String {
        let mut toml = format!(
            "{PREFACE}name = {}\ndescription = {}\n",
            quoted(&self.name),
            quoted(&self.description)
        );
        let mut resources = IndexMap::<_, Vec<_>>::new();
        self.operations.iter().for_each(|operation| {
            resources.entry(&operation.resource).or_default().push(operation)
        });
        // Writing to a string cannot fail.
        let _ = resources
            .iter()
            .try_for_each(|(name, operations)| write_resource(&mut toml, name, operations));
        toml
    }
}

impl Operation {
    /// Sorts a response's fields into the records and what surrounds them.
    fn returns(&mut self, leaves: Vec<Vec<Step>>) {
        let list = |leaf: &[Step]| match leaf {
            [Step::AnyElement, Step::Name(_), ..] => Some(1),
            [Step::Name(_), Step::AnyElement, Step::Name(_), ..] => Some(2),
            _ => None,
        };
        let lists: IndexSet<_> =
            leaves.iter().filter_map(|leaf| Some(&leaf[..list(leaf)?])).collect();
        if let [only] = Vec::from_iter(lists)[..]
            && leaves.iter().all(|leaf| list(leaf).is_some() || kinds::is_paging(leaf))
        {
            self.records = only.to_vec();
        }
        for leaf in &leaves {
            match leaf.strip_prefix(&*self.records) {
                Some(field) => self.fields.push(field.to_vec()),
                None => self.keep.push(leaf.clone()),
            }
        }
    }

    /// The names by which a call could ask about records, in its query or at the top of its body.
    fn probes(&self) -> impl Iterator<Item = &String> {
        let in_body = self.accepts.iter().filter_map(|path| match path.first() {
            Some(Step::Name(name)) if !self.changes || kinds::is_search(name) => Some(name),
            _ => None,
        });
        self.params
            .iter()
            .chain(in_body.filter(|name| !name.trim().is_empty() && !name.contains('=')))
    }

    /// Whether it has fields with no names, which would open or close those of every other action.
    fn is_shapeless(&self) -> bool {
        self.fields.iter().any(|field| !matches!(field.first(), Some(Step::Name(_))))
    }
}

fn write_resource(toml: &mut String, name: &str, operations: &[&Operation]) -> std::fmt::Result {
    let mut verbs = HashSet::new();
    for Operation { verb, label, changes, .. } in
        operations.iter().filter(|operation| verbs.insert(&operation.verb))
    {
        let changes = if *changes { "irreversible" } else { "none" };
        writeln!(
            toml,
            "\n[scopes.\"{name}:{verb}\"]\nlabel = {}\nchanges = \"{changes}\"",
            quoted(label)
        )?;
    }
    let mut details = Details::new();
    let fields = || operations.iter().flat_map(|operation| &operation.fields);
    let parent = |field: &[Step]| text(&field[..field.len().saturating_sub(1)]);
    // Whatever has an e-mail address or a birth date is a person, whose name is personal too.
    let is_personal =
        |field: &&Vec<Step>| matches!(Kind::of(name, field), Kind::Contact | Kind::Identity);
    let people: HashSet<_> = fields().filter(is_personal).map(|field| parent(field)).collect();
    for field in fields() {
        let kind = Kind::of(if people.contains(&parent(field)) { "people" } else { name }, field);
        details.entry(kind).or_default().0.insert(text(field));
    }
    let in_paths: HashSet<_> =
        operations.iter().flat_map(|operation| &operation.route).flat_map(Route::params).collect();
    let mut searches = HashSet::new();
    for param in operations.iter().flat_map(|operation| operation.probes()) {
        for (kind, (_, params)) in &mut details {
            // As a detail's parameter it would close every route that has it in its path.
            if kind.is_revealed_by(name, param) {
                params.extend((!in_paths.contains(&**param)).then(|| param.clone()));
                searches.insert(param);
            }
        }
    }
    for (kind, (fields, params)) in &details {
        let (detail, label, sensitive) = kind.detail();
        writeln!(toml, "\n[resources.{name}.details.{detail}]\nlabel = {}", quoted(label))?;
        write!(
            toml,
            "{}{}{}",
            if sensitive { "sensitive = true\n" } else { "" },
            list("fields", fields),
            list("params", params)
        )?;
    }
    for operation in operations {
        writeln!(toml, "\n[actions.{}]", operation.name)?;
        let (route, records) =
            (operation.route.as_ref().map(Route::to_string), Some(text(&operation.records)));
        let scope = Some(format!("{name}:{}", operation.verb));
        for (key, value) in [
            ("route", route),
            ("tool", operation.tool.clone()),
            ("scope", scope),
            ("records", records),
        ] {
            toml.extend(
                value
                    .filter(|value| value != "$")
                    .map(|value| format!("{key} = {}\n", quoted(&value))),
            );
        }
        toml.push_str(&list(
            "params",
            operation.params.iter().filter(|param| !searches.contains(param)),
        ));
        toml.push_str(&list("accepts", operation.accepts.iter().map(|steps| text(steps))));
        toml.push_str(&list("keep", operation.keep.iter().map(|steps| text(steps))));
        operation.extra.iter().try_for_each(|line| writeln!(toml, "{}", line.trim_end()))?;
    }
    Ok(())
}

/// `key = [...]` in lines of ordinary length, or nothing if there are no items.
fn list(key: &str, items: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut lines = vec![String::new()];
    for item in items.into_iter().map(|item| quoted(item.as_ref())) {
        match lines.last_mut().filter(|line| line.is_empty() || line.len() + item.len() < 90) {
            Some(line) if line.is_empty() => *line = item,
            Some(line) => *line += &format!(", {item}"),
            None => lines.push(item),
        }
    }
    match &lines[..] {
        [only] if only.is_empty() => String::new(),
        [only] => format!("{key} = [{only}]\n"),
        _ => format!("{key} = [\n  {},\n]\n", lines.join(",\n  ")),
    }
}

fn text(steps: &[Step]) -> String {
    FieldPath::from(steps.to_vec()).as_str().to_owned()
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// The first sentence or line of `text`, short enough for a label.
fn sentence(text: &str, otherwise: &str) -> String {
    let line = text.trim().lines().next().unwrap_or(otherwise);
    line.split(". ").next().unwrap_or(line).trim_end_matches('.').chars().take(150).collect()
}

/// `text` in snake case, as a manifest's names must be.
fn identifier(text: &str) -> String {
    let name: String = kinds::words(text).join("_").chars().take(56).collect();
    if name.is_empty() { "service".into() } else { name }
}
