//! Checking actions.

use std::collections::HashSet;

use http::Method;
use serde::Deserialize;

use super::{Checker, quote, short};
use crate::manifest::file::{self, File, Text};
use crate::manifest::{Action, Changes, FieldPath, Manifest, Records, Route};
use crate::protocol::Scope;

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Treatment {
    Filtered,
    Unfiltered,
}

impl Checker {
    pub(super) fn actions(&mut self, file: &File, manifest: &mut Manifest) {
        if file.actions.is_empty() {
            let remedy = "add [actions.NAME] with a `route` and a `scope`";
            self.report(&file.name, "the manifest declares no actions", remedy);
        }
        let errors = self.paths(&file.errors);
        let request_headers = self.headers(&file.request_headers);
        let response_headers = self.headers(&file.response_headers);
        let mut taken = HashSet::new();
        for (name, written) in &file.actions {
            let kinds =
                [("tool", &written.tool), ("prompt", &written.prompt), ("uri", &written.uri)];
            for (kind, text) in
                kinds.into_iter().filter_map(|(kind, text)| Some((kind, text.as_ref()?)))
            {
                if !taken.insert((kind, text.get_ref().trim())) {
                    let problem = format!("two actions are the {kind} {}", quote(text));
                    self.report(text, problem, "rename or remove one of them");
                }
            }
            let mut action = self.action(name, written, file, manifest);
            action.errors.splice(..0, errors.iter().cloned());
            action.request_headers.splice(..0, request_headers.iter().cloned());
            action.response_headers.splice(..0, response_headers.iter().cloned());
            self.consistent(name, written, &action, manifest);
            self.acting(name, written, &action);
            manifest.tools.extend(action.tool.clone().map(|tool| (tool, action.index)));
            manifest.actions.push(action);
        }
        manifest.rates = self.rates(&file.rates);
        for route in &file.closed {
            self.route(route, None, manifest);
        }
    }

    fn action(
        &mut self,
        name: &Text,
        written: &file::Action,
        file: &File,
        manifest: &mut Manifest,
    ) -> Action {
        let index = manifest.actions.len();
        let route = written.route.as_ref().and_then(|text| self.route(text, Some(index), manifest));
        let scope = written.scope.as_ref().and_then(|scope| self.declared_scope(file, scope));
        let info = scope.as_ref().and_then(|scope| manifest.scopes.get(scope));
        // A search may be a POST, but the other unsafe methods never only read.
        let writes = |route: &Route| {
            !route.method.is_safe() && (info.is_none() || route.method != Method::POST)
        };
        let accepts = self.paths(&written.accepts);
        let terms = written
            .terms
            .as_ref()
            .and_then(|terms| self.term_source(terms, &accepts, route.as_ref()));
        let result = written.result.as_ref().and_then(|text| self.choice(text, "a kind of result"));
        let [tool, prompt, uri] = [&written.tool, &written.prompt, &written.uri]
            .map(|text| text.as_ref().map(|text| self.words(text)));
        Action {
            name: self.name(name),
            label: match &written.label {
                Some(label) => self.label(label),
                None => in_words(name.get_ref()).into(),
            },
            index,
            needs_passkey: written.passkey,
            changes: info.is_some_and(|info| info.changes != Changes::None)
                || route.as_ref().is_some_and(writes),
            route,
            tool,
            prompt,
            uri,
            creates: written.creates,
            params: self.params(&written.params),
            body: written
                .body
                .as_ref()
                .and_then(|text| self.choice(text, "a kind of body"))
                .unwrap_or_default(),
            terms,
            approval: written
                .approval
                .as_ref()
                .and_then(|text| self.choice(text, "a kind of approval"))
                .unwrap_or_default(),
            is_irreversible: info.is_some_and(|info| info.changes == Changes::Irreversible),
            summary: written.summary.as_ref().and_then(|text| self.summary(text)),
            person_uri: written.person_uri.as_ref().map(|text| self.page(text)),
            accepts,
            unfiltered: result == Some(Treatment::Unfiltered),
            passes: written
                .passes
                .iter()
                .filter_map(|text| self.choice(text, "something that can pass"))
                .collect(),
            records: self.records(name, written, scope.as_ref(), manifest),
            scope,
            keep: self.paths(&written.keep),
            paging: self.paths(&written.paging),
            events: written.events.iter().map(|event| self.words(event)).collect(),
            errors: self.paths(&written.errors),
            request_headers: self.headers(&written.request_headers),
            response_headers: self.headers(&written.response_headers),
        }
    }

    /// Reports keys that make no sense together.
    fn consistent(
        &mut self,
        name: &Text,
        written: &file::Action,
        action: &Action,
        manifest: &Manifest,
    ) {
        let is_prose = action.prompt.is_some() || action.uri.is_some();
        let details = || action.scope.iter().flat_map(|scope| manifest.details(scope.resource()));
        let is_only_masked = |path: &FieldPath| {
            !details().any(|(_, d)| {
                d.mask.is_none() && d.fields.iter().any(|own| own.steps() == path.steps())
            })
        };
        let hides_for_good =
            || details().any(|(_, d)| d.mask.is_some() && d.fields.iter().any(is_only_masked));
        let (problem, remedy) = if written.route.is_none() && action.tool.is_none() && !is_prose {
            ("has no route", r#"add one, such as route = "GET /events", or a `tool`"#)
        } else if written.public == written.scope.is_some() {
            ("must say who may call it", "give it either a `scope` or `public = true`")
        } else if is_prose && !action.unfiltered {
            ("is a prompt or a resource, which cannot be filtered", r#"add result = "unfiltered""#)
        } else if !action.passes.is_empty() && action.tool.is_none() && !is_prose {
            ("has `passes`, which applies only over MCP", "add a `tool`, or remove `passes`")
        } else if action.has_unfiltered() && hides_for_good() {
            (
                "is unfiltered, but a field of its resource is only ever shared masked",
                "list that field in a detail with no mask too, or give the action another resource",
            )
        } else {
            return;
        };
        self.report(name, format!("the action {} {problem}", quote(name)), remedy);
    }

    fn route(
        &mut self,
        text: &Text,
        action: Option<usize>,
        manifest: &mut Manifest,
    ) -> Option<Route> {
        let remedy = r#"write a route such as "GET /events/{id}""#;
        let problem = |why| format!("{} is not a route: {why}", quote(text));
        let parsed = text.get_ref().parse::<Route>();
        let route = parsed.map_err(|why| self.report(text, problem(why), remedy)).ok()?;
        if let Err(path) = manifest.routes.insert(&route, action) {
            let taken = Route { path, ..route };
            let other = manifest.actions.iter().find(|a| a.route.as_ref() == Some(&taken));
            let other = other.map_or("closed", |action| &action.name);
            let problem = format!("two actions are on one route: `{other}` has `{taken}`");
            self.report(text, problem, "change one of the routes, or merge the two actions");
            return None;
        }
        Some(route)
    }

    fn records(
        &mut self,
        name: &Text,
        written: &file::Action,
        scope: Option<&Scope>,
        manifest: &Manifest,
    ) -> Vec<Records> {
        let Some(own) = scope.map(Scope::resource) else {
            if written.records.is_some() && written.public {
                let remedy = "list the fields of a public action in `keep`";
                self.report(name, "a public action has no resource, so no records", remedy);
            }
            return Vec::new();
        };
        let only = |path| vec![Records { path, resource: own.to_owned(), when: Vec::new() }];
        let kinds = match written.records.as_ref().map(short) {
            None => return only(FieldPath::root()),
            Some(Ok(path)) => return self.place(&path).map(only).unwrap_or_default(),
            Some(Err(kinds)) => kinds,
        };
        let kind = |kind: &file::Records| {
            let resource = kind.resource.as_ref().map(|name| self.resource_name(name, manifest));
            let when = kind.when.iter().filter_map(|(field, value)| self.condition(field, value));
            let (when, resource) = (when.collect(), resource.unwrap_or_else(|| own.to_owned()));
            Some(Records { path: self.place(&kind.path)?, resource, when })
        };
        kinds.iter().filter_map(kind).collect()
    }

    fn condition(&mut self, field: &Text, value: &toml::Value) -> Option<(FieldPath, String)> {
        let value = match value {
            toml::Value::String(text) => text.clone(),
            toml::Value::Integer(_) | toml::Value::Boolean(_) => value.to_string(),
            _ => {
                let remedy =
                    r#"write text, a whole number, true or false; quote a dotted path: "a.b""#;
                self.report(field, format!("{} has no single value", quote(field)), remedy);
                return None;
            }
        };
        Some((self.field(field)?, value))
    }
}

/// `list_events` as "List events".
fn in_words(name: &str) -> String {
    let mut words = name.replace(['_', '-'], " ");
    words.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    words
}
