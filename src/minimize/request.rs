//! Checking what a call sends.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use super::place::Rule;
use super::record::Reach;
use super::scan::{self, elements, members, skip, text, token};
use super::terms;
use super::{Rules, accept};
use crate::manifest::{Action, Param, Step, TermSource};
use crate::protocol::ErrorCode::{InsufficientScope, InvalidRequest};
use crate::protocol::{Refusal, Terms, excerpt};

/// What a call sends, however it was carried.
#[derive(Default)]
pub struct Input<'a> {
    /// The values of the route's parameters.
    pub path: Vec<(&'a str, Cow<'a, str>)>,
    /// The other parameters.
    pub query: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    /// The body as JSON, or nothing.
    pub body: Cow<'a, [u8]>,
}

/// What one token may send to one action.
pub(super) struct Intake {
    /// What any grant may send.
    params: Vec<Param>,
    /// The parameters of the shared details.
    pub searches: Vec<Param>,
    /// The parameters of the other details, each with its detail.
    pub withheld: Vec<(Param, Arc<str>)>,
    pub body: Vec<Rule>,
    /// The bounds on the action's records.
    pub reaches: Vec<Reach>,
}

impl Intake {
    pub fn new(action: &Action) -> Self {
        let (params, body) = (action.params.clone(), Rule::allowing(&action.accepts).collect());
        Self { params, searches: Vec::new(), withheld: Vec::new(), body, reaches: Vec::new() }
    }

    pub fn check(&self, action: &Action, input: &Input<'_>) -> Result<Option<Terms>, Refusal> {
        for (name, value) in &input.path {
            self.check_shared(name, value)?;
            self.check_search(name, value)?;
        }
        let mut seen = HashSet::new();
        for (name, value) in &input.query {
            self.check_param(name, value)?;
            // `tags[]=a&tags[]=b` is a list, which no reader takes for its first or last value.
            if !name.ends_with("[]") && !seen.insert(name) {
                return Err(InvalidRequest
                    .because(format!("the parameter `{}` is repeated", excerpt(name))));
            }
        }
        if !input.body.is_empty() {
            accept::check(&input.body, &self.body)?;
            // A search may be sent in a body.
            for Member { name, value, .. } in top_level(&input.body).unwrap_or_default() {
                let values = if value.starts_with(b"[") {
                    scalars(value)
                } else {
                    text(value).map(|one| vec![one])
                };
                for value in values.unwrap_or_else(|| vec!["".into()]) {
                    self.check_shared(&name, &value)?;
                    if !action.changes {
                        self.check_search(&name, &value)?;
                    }
                }
            }
        }
        for reach in &self.reaches {
            check_bounds(reach, action, input).map_err(|why| InsufficientScope.because(why))?;
        }
        let Some(TermSource::Request(fields)) = &action.terms else { return Ok(None) };
        terms::check_spelling(fields, input)?;
        terms::read_terms(fields, &input.body).map(Some)
    }

    fn check_param(&self, name: &str, value: &str) -> Result<(), Refusal> {
        self.check_shared(name, value)?;
        self.check_search(name, value)?;
        let why = if self.declared().any(|param| param.matches(name, value)) {
            return Ok(());
        } else if self.declared().any(|param| param.name == name) {
            "has a value that is not declared for this action"
        } else {
            "is not declared for this action"
        };
        Err(InvalidRequest.because(format!("the parameter `{}` {why}", excerpt(name))))
    }

    /// Whether another page follows a search would tell what the other records hold.
    fn check_search(&self, name: &str, value: &str) -> Result<(), Refusal> {
        let among = |params: &[Param]| params.iter().any(|param| param.matches(name, value));
        let is_id = |reach: &Reach| reach.id_params.iter().any(|param| param == name);
        if self.reaches.iter().all(is_id) || !among(&self.searches) || among(&self.params) {
            return Ok(());
        }
        let why = "searches all records, and the grant is limited to some";
        Err(InsufficientScope.because(format!("the parameter `{name}` {why}")))
    }

    fn check_shared(&self, name: &str, value: &str) -> Result<(), Refusal> {
        match self.withheld.iter().find(|(param, _)| param.matches(name, value)) {
            Some((_, detail)) => Err(InsufficientScope.because(format!(
                "the parameter `{name}` needs the detail `{detail}`, which is not shared"
            ))),
            None => Ok(()),
        }
    }

    fn declared(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().chain(&self.searches).chain(self.withheld.iter().map(|(param, _)| param))
    }
}

impl Rules {
    /// The parameters that the action has, whether or not the token may send them.
    pub fn params(&self) -> impl Iterator<Item = &Param> {
        self.intake.declared()
    }

    /// Sorts a tool's arguments into those that the manifest calls parameters, and a body.
    pub fn arguments<'a>(&self, action: &'a Action, json: &'a [u8]) -> Result<Input<'a>, Refusal> {
        let not_object =
            || InvalidRequest.because("the arguments are not an object of at most 100 levels");
        let (mut input, mut body, mut seen) = (Input::default(), Vec::new(), HashSet::new());
        for Member { name, value, whole } in top_level(json).ok_or_else(not_object)? {
            let wrong =
                |why| InvalidRequest.because(format!("the argument `{}` {why}", excerpt(&name)));
            if !seen.insert(name.clone()) {
                return Err(wrong("is repeated"));
            }
            let in_path =
                action.route.iter().flat_map(|route| route.params()).find(|param| *param == name);
            let is_field = action
                .accepts
                .iter()
                .any(|path| matches!(path.steps(), [Step::Name(own), ..] if *own == name));
            let is_listed = |name: &str| self.params().any(|param| param.name == name);
            let list_name = format!("{name}[]");
            let list = is_listed(&list_name);
            if is_field || !(in_path.is_some() || list || is_listed(&name)) {
                body.push(whole);
            } else if list && value.starts_with(b"[") {
                let values =
                    scalars(value).ok_or_else(|| wrong("must be a list of single values"))?;
                input
                    .query
                    .extend(values.into_iter().map(|value| (list_name.clone().into(), value)));
            } else if value != b"null" {
                let value = text(value).ok_or_else(|| wrong("must be a single value"))?;
                match in_path {
                    Some(name) => input.path.push((name, value)),
                    None => input.query.push((name, value)),
                }
            }
        }
        if !body.is_empty() {
            input.body = [b"{", &body.join(&b',')[..], b"}"].concat().into();
        }
        Ok(input)
    }
}

pub(super) struct Member<'a> {
    pub name: Cow<'a, str>,
    pub value: &'a [u8],
    /// The key and the value.
    whole: &'a [u8],
}

pub(super) fn top_level(json: &[u8]) -> Option<Vec<Member<'_>>> {
    let (start, b'{') = token(json, 0) else { return None };
    let mut all = Vec::new();
    let read = members(json, start, 0, |key, _, child| {
        let end = skip(json, child.value, 1)?;
        let (value, whole) = (&json[child.value..end], &json[child.start..end]);
        all.push(Member { name: text(&whole[..key.len()]).unwrap_or_default(), value, whole });
        Ok(end)
    });
    read.ok().map(|_| all)
}

fn scalars(list: &[u8]) -> Option<Vec<Cow<'_, str>>> {
    let mut values = Vec::new();
    let read = elements(list, 0, 0, |child| {
        let end = skip(list, child.value, 1)?;
        values.push(text(&list[child.value..end]));
        Ok(end)
    });
    read.ok().and(values.into_iter().collect())
}

/// A read is checked on its way out. A change, or a result that passes whole, must be checked now.
fn check_bounds(reach: &Reach, action: &Action, input: &Input<'_>) -> Result<(), &'static str> {
    let (needs_proof, id_params) =
        (action.changes || action.unfiltered || reach.is_unseen, &reach.id_params);
    if let Some(ids) = &reach.bounds.ids {
        let in_body = |path: &[Step]| match scan::find(&input.body, 0, path) {
            Ok(None) => None,
            found => Some(found.ok().flatten().and_then(text).is_some_and(|id| ids.contains(&*id))),
        };
        let params = input.path.iter().map(|(name, id)| (*name, id));
        let params = params.chain(input.query.iter().map(|(name, id)| (&**name, id)));
        let named: Vec<_> = (params
            .filter(|(name, _)| id_params.iter().any(|param| param == name)))
        .map(|(_, id)| ids.contains(&**id))
        .chain(id_params.iter().filter_map(|name| in_body(&[Step::Name(name.clone())])))
        .collect();
        if named.contains(&false)
            || reach.id.as_ref().and_then(|id| in_body(id.steps())) == Some(false)
        {
            return Err("the grant is limited to chosen records, and this is not one of them");
        }
        if needs_proof && named.is_empty() {
            return Err("the grant is limited to chosen records, and this call does not name one");
        }
    }
    if !needs_proof || !reach.bounds.has_period() {
        Ok(())
    } else if !action.creates {
        Err("the grant is limited to a period, and this call's record cannot be checked beforehand")
    } else if !reach.contains(&input.body) {
        Err("the grant is limited to a period, and the new record does not lie within it")
    } else {
        Ok(())
    }
}
