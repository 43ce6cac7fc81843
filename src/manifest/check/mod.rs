//! Turns a written manifest into a checked one, collecting every mistake on the way.

mod acting;
mod actions;
mod resources;

use std::collections::HashMap;

use http::HeaderName;
use indexmap::IndexMap;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use toml::Spanned;

use super::file::{self, File, Text, TextOr};
use super::route::Routes;
use super::{
    Changes, FieldPath, Label, MAX_MANIFEST_BYTES, Manifest, Mistake, Mistakes, Param, ScopeInfo,
};
use crate::protocol::{Language, Scope, excerpt, jose, visible};

const MAX_REPORTED: usize = 50;

/// Whether a header carries credentials, describes or probes an unfiltered body, changes where a
/// request goes, or would let a service steer a browser on the issuer's origin.
pub fn is_reserved_header(name: &HeaderName) -> bool {
    const NAMES: &str = "accept-encoding accept-ranges alt-svc authorization clear-site-data \
        connection content-digest content-encoding content-length content-md5 content-range \
        content-type cookie digest dpop dpop-nonce expect forwarded host if-range keep-alive proxy-authorization \
        range refresh repr-digest service-worker-allowed set-cookie strict-transport-security te \
        trailer transfer-encoding upgrade x-content-type-options x-method-override x-original-url \
        x-rewrite-url";
    const STARTS: &str = "access-control- content-security-policy hallpass- mcp- x-accel- \
        x-forwarded- x-http-method";
    // CGI and its heirs read both alike.
    let name = name.as_str().replace('_', "-");
    NAMES.split(' ').any(|reserved| reserved == name)
        || STARTS.split(' ').any(|start| name.starts_with(start))
}

pub(super) fn manifest(source: &str) -> Result<Manifest, Mistakes> {
    if source.len() > MAX_MANIFEST_BYTES {
        return Err(Mistakes::too_large(MAX_MANIFEST_BYTES));
    }
    let syntax = |error| Mistake::from_toml(source, &error);
    let file: File = toml::from_str(source).map_err(syntax)?;
    // A string of several lines would keep the file's own line ends.
    let contents: toml::Table = toml::from_str(&source.replace("\r\n", "\n")).map_err(syntax)?;
    let digest = jose::sha256(&serde_json::to_vec(&contents).unwrap_or_default());

    let mut checker = Checker::default();
    let mut manifest = Manifest {
        name: checker.label(&file.name),
        description: (file.description.as_ref())
            .map(|text| checker.wordings(text, |_, text| text.get_ref().trim().to_owned()))
            .unwrap_or_default(),
        scopes: checker.scopes(&file),
        resources: IndexMap::new(),
        actions: Vec::new(),
        rates: Default::default(),
        routes: Routes::default(),
        tools: HashMap::new(),
        version: digest.chars().take(16).collect(),
        source: source.to_owned(),
    };
    checker.resources(&file, &mut manifest);
    checker.actions(&file, &mut manifest);
    checker.finish(source).map(|()| manifest)
}

#[derive(Default)]
struct Checker {
    found: Vec<(usize, String, String)>,
}

impl Checker {
    fn report<T>(
        &mut self,
        at: &Spanned<T>,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.found.push((at.span().start, problem.into(), remedy.into()));
    }

    fn finish(mut self, source: &str) -> Result<(), Mistakes> {
        if self.found.is_empty() {
            return Ok(());
        }
        self.found.sort();
        let first = self.found.into_iter().take(MAX_REPORTED);
        let mistakes = first.map(|(at, problem, remedy)| Mistake::at(source, at, problem, remedy));
        Err(Mistakes { file: None, mistakes: mistakes.collect() })
    }

    fn scopes(&mut self, file: &File) -> IndexMap<Scope, ScopeInfo> {
        let mut scopes = IndexMap::new();
        for (name, written) in &file.scopes {
            let info = ScopeInfo {
                label: self.label(&written.label),
                changes: self
                    .choice(&written.changes, "a kind of change")
                    .unwrap_or(Changes::Irreversible),
                narrower: written.narrower.as_ref().and_then(|n| self.declared_scope(file, n)),
                user: written.user.unwrap_or(true),
            };
            scopes.extend(self.scope(name).map(|scope| (scope, info)));
        }
        scopes
    }

    fn scope(&mut self, text: &Text) -> Option<Scope> {
        let remedy = r#"write two names joined by a colon, such as "calendar:read""#;
        let parsed = text.get_ref().trim().parse::<Scope>();
        parsed.map_err(|error| self.report(text, error.to_string(), remedy)).ok()
    }

    fn declared_scope(&mut self, file: &File, text: &Text) -> Option<Scope> {
        let scope = self.scope(text)?;
        if !file.scopes.contains_key(scope.as_str()) {
            let remedy = format!("correct the name, or add [scopes.\"{scope}\"]");
            self.report(text, format!("the scope `{scope}` is not declared"), remedy);
        }
        Some(scope)
    }

    fn name(&mut self, text: &Text) -> String {
        if !Scope::is_name(text.get_ref()) {
            let remedy = "use 1 to 64 ASCII letters, digits, `_`, `-` and `.`";
            self.report(text, format!("{} is not a valid name", quote(text)), remedy);
        }
        text.get_ref().clone()
    }

    /// One of the words that `T` has, in any letter case.
    fn choice<T: DeserializeOwned>(&mut self, text: &Text, what: &str) -> Option<T> {
        let word = text.get_ref().trim().to_ascii_lowercase();
        let wrong = |error: value::Error| {
            let message = error.to_string().replace('`', "\"");
            let known = message.rsplit_once("expected ").map_or("", |(_, known)| known);
            self.report(text, format!("{} is not {what}", quote(text)), format!("write {known}"));
        };
        T::deserialize(word.into_deserializer()).map_err(wrong).ok()
    }

    /// The name of a resource that a scope has.
    fn resource_name(&mut self, text: &Text, manifest: &Manifest) -> String {
        let name = text.get_ref().trim();
        if !manifest.resources.contains_key(name) {
            let example = format!("[scopes.\"{}:read\"]", excerpt(name));
            let remedy = format!("use the left half of a scope, or declare one such as {example}");
            self.report(text, format!("no scope has the resource {}", quote(text)), remedy);
        }
        name.to_owned()
    }

    fn label(&mut self, written: &file::Label) -> Label {
        self.wordings(written, |checker, text| visible(&checker.words(text)))
    }

    /// What `read` makes of the text in each language.
    fn wordings(&mut self, written: &file::Label, read: fn(&mut Self, &Text) -> String) -> Label {
        let table = match short(written) {
            Ok(text) => return read(self, &text).into(),
            Err(table) => table,
        };
        let remedy = r#"write a table such as { en = "Calendar", zh = "日历" }"#;
        let (mut english, mut chinese) = (None, None);
        for (tag, text) in table {
            let (problem, slot) = match Language::of_tag(tag.get_ref()) {
                Some(Language::English) => ("is English again", Some(&mut english)),
                Some(Language::Chinese) => ("is Chinese again", Some(&mut chinese)),
                None => ("is not a language that the pages have", None),
            };
            if slot.is_none_or(|slot| slot.replace(read(self, text)).is_some()) {
                self.report(tag, format!("{} {problem}", quote(tag)), remedy);
            }
        }
        if table.is_empty() {
            self.report(written, "this table has no text", remedy);
        }
        Label { text: english.or_else(|| chinese.take()).unwrap_or_default(), chinese }
    }

    /// Text that users read.
    fn words(&mut self, text: &Text) -> String {
        let words = text.get_ref().trim();
        if !(1..=200).contains(&words.chars().count()) {
            let problem = "this text is empty or longer than 200 characters";
            self.report(text, problem, "write a few plain words: users will read them");
        }
        words.to_owned()
    }

    fn path(&mut self, text: &Text) -> Option<FieldPath> {
        let remedy = "use names, ['odd name'], [*] for a list, .* for a map, and a final ..*";
        let problem = |why| format!("{} is not a field path: {why}", quote(text));
        text.get_ref().parse().map_err(|why| self.report(text, problem(why), remedy)).ok()
    }

    /// The path of exactly one field.
    fn field(&mut self, text: &Text) -> Option<FieldPath> {
        let path = self.path(text)?;
        if !path.is_singular() {
            self.report(text, format!("{} is not one field", quote(text)), "use no wildcard here");
        }
        Some(path)
    }

    /// The path of whole records.
    fn place(&mut self, text: &Text) -> Option<FieldPath> {
        let path = self.path(text)?;
        if path.steps().contains(&super::Step::Beneath) {
            let remedy = r#"name the records themselves, such as "items[*]""#;
            self.report(text, "a path to records cannot end in `..*`", remedy);
        }
        Some(path)
    }

    fn paths(&mut self, texts: &[Text]) -> Vec<FieldPath> {
        texts.iter().filter_map(|text| self.path(text)).collect()
    }

    fn params(&mut self, texts: &[Text]) -> Vec<Param> {
        let param = |text: &Text| {
            let (name, value) = match text.get_ref().split_once('=') {
                Some((name, value)) => (name, Some(value.trim().to_owned())),
                None => (text.get_ref().as_str(), None),
            };
            if name.trim().is_empty() {
                self.report(text, "a parameter has no name", r#"write "name" or "name=value""#);
            }
            Param { name: name.trim().to_owned(), value }
        };
        texts.iter().map(param).collect()
    }

    fn headers(&mut self, texts: &[Text]) -> Vec<HeaderName> {
        let header = |text: &Text| {
            let problem = match text.get_ref().trim().parse::<HeaderName>() {
                Ok(name) if !is_reserved_header(&name) => return Some(name),
                Ok(_) => "is a header that the guard never passes on",
                Err(_) => "is not a header name",
            };
            self.report(text, format!("{} {problem}", quote(text)), "remove it");
            None
        };
        texts.iter().filter_map(header).collect()
    }
}

/// The short form of a setting, with its place, or else the long form.
fn short<T>(written: &Spanned<TextOr<T>>) -> Result<Text, &T> {
    match written.get_ref() {
        TextOr::Text(text) => Ok(Spanned::new(written.span(), text.clone())),
        TextOr::Other(long) => Err(long),
    }
}

fn quote(text: &Text) -> String {
    format!("`{}`", excerpt(text.get_ref()))
}
