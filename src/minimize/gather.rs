//! Gathering the rules that a token's details and bounds make for each place in a response.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::place::{Effect, Rule};
use super::record::{Reach, Test};
use super::request::Intake;
use super::spots::{Kind, Spot};
use crate::manifest::{Action, Changes, Detail, FieldPath, Step};
use crate::protocol::Access;

pub(super) struct Gathered<'a> {
    pub intake: Intake,
    pub response: Vec<Rule>,
    pub withheld: IndexSet<Arc<str>>,
    /// Whether nothing is held back, but for the records of the action's own resource.
    pub has_every_detail: bool,
    /// Whether some of the action's records are held back.
    pub partial: bool,
    action: &'a Action,
    access: &'a Access,
}

impl<'a> Gathered<'a> {
    pub fn new(action: &'a Action, access: &'a Access) -> Self {
        let (intake, response, withheld) = (Intake::new(action), Vec::new(), IndexSet::new());
        Self { intake, response, withheld, has_every_detail: true, partial: false, action, access }
    }

    /// Releases what is shared of the records at `spot`.
    pub fn allow(&mut self, spot: &Spot<'_>) {
        if let Some(kind) = spot
            .case
            .filter(|_| spot.kind == Kind::Outermost)
            .and_then(|case| self.action.records.get(case))
        {
            self.add(spot, &[], Effect::Case(Arc::new(Test::When(kind.when.clone()))));
        }
        let resource = spot.manifest.resources.get(spot.resource);
        let Some(resource) = resource.filter(|_| self.may_read(spot) && spot.kind != Kind::TooDeep)
        else {
            return;
        };
        let shared =
            resource.details.iter().filter(|(name, _)| self.access.has_detail(spot.resource, name));
        let shared: Vec<_> = shared.map(|(_, detail)| detail).collect();
        for path in resource.always.iter().chain(shared.iter().flat_map(|detail| &detail.fields)) {
            let name = match spot.kind {
                Kind::Embedded => {
                    FieldPath::from([&spot.inner, path.steps()].concat()).as_str().into()
                }
                _ => self.label(spot, path.as_str()),
            };
            self.add(spot, path.steps(), Effect::Allow(name));
        }
        for path in
            shared.iter().filter(|detail| detail.mask.is_some()).flat_map(|detail| &detail.fields)
        {
            self.add(spot, path.steps(), Effect::Maskable);
        }
        if spot.inner.is_empty() && self.is_own(spot) {
            self.intake
                .searches
                .extend(shared.iter().flat_map(|detail| detail.params.iter().cloned()));
        }
    }

    /// Holds back what is not shared of the records at `spots`.
    pub fn restrict(&mut self, spots: &[Spot<'_>]) {
        let mut bounded = HashSet::new();
        for spot in spots.iter().filter(|spot| spot.kind != Kind::TooDeep) {
            self.withhold_details(spot);
            if !self.may_read(spot) {
                self.has_every_detail = false;
                match spot.kind {
                    Kind::Embedded => {
                        self.add(spot, &[Step::Beneath], Effect::Withhold(spot.resource.into()))
                    }
                    _ => self.only(spot, Test::Never),
                }
            } else if bounded.insert((spot.steps(), spot.resource, spot.case)) {
                self.bound(spot);
            }
        }
        let is_whole = self.has_every_detail && !self.partial;
        for spot in spots.iter().filter(|spot| spot.kind == Kind::TooDeep && !is_whole) {
            self.add(spot, &[Step::Beneath], Effect::Withhold(spot.resource.into()));
        }
    }

    fn withhold_details(&mut self, spot: &Spot<'_>) {
        let may_read = self.may_read(spot);
        let (shared, unshared): (Vec<_>, Vec<_>) = (spot.manifest.details(spot.resource))
            .partition(|(name, _)| may_read && self.access.has_detail(spot.resource, name));
        let in_full = &plain_fields(&shared) - &plain_fields(&unshared);
        let masked =
            shared.iter().filter_map(|(name, detail)| Some((*name, detail.mask?, &detail.fields)));
        let masks: HashMap<_, _> = masked
            .flat_map(|(name, mask, fields)| {
                fields.iter().map(move |path| (path.steps(), (mask, name)))
            })
            .collect();

        for (name, detail) in &unshared {
            // Whoever shares the whole of a field shares its masked part too.
            let hidden: Vec<_> = detail
                .fields
                .iter()
                .map(FieldPath::steps)
                .filter(|path| !in_full.contains(path))
                .collect();
            if hidden.is_empty() {
                continue;
            }
            let label = self.label(spot, name);
            self.withheld.insert(label.clone());
            let params = detail.params.iter().filter(|_| spot.inner.is_empty());
            self.intake.withheld.extend(params.map(|param| (param.clone(), label.clone())));
            for path in hidden {
                // The masked part of a withheld field is a detail of its own.
                let mask = masks.get(path).filter(|_| detail.mask.is_none());
                let effect = mask.map_or(Effect::Withhold(label.clone()), |(mask, _)| {
                    Effect::Mask(*mask, label.clone())
                });
                self.hide(spot, path, effect);
            }
        }
        for (path, (mask, name)) in masks.into_iter().filter(|(path, _)| !in_full.contains(path)) {
            self.hide(spot, path, Effect::Mask(mask, self.label(spot, name)));
        }
    }

    fn bound(&mut self, spot: &Spot<'_>) {
        let bounds = self.access.bounds(spot.resource);
        if bounds.is_open() {
            return;
        }
        let reach = Reach::new(
            bounds,
            spot.manifest.resources.get(spot.resource),
            spot.kind == Kind::Absent,
        );
        // An id in the call can vouch for the action's own record, but for no other.
        self.has_every_detail &= spot.inner.is_empty() && self.is_own(spot);
        self.intake.reaches.extend(spot.inner.is_empty().then(|| reach.clone()));
        self.only(spot, Test::Within(reach));
    }

    /// Drops the records at `spot` that fail `test`.
    fn only(&mut self, spot: &Spot<'_>, test: Test) {
        self.partial |= spot.inner.is_empty();
        self.add(spot, &[], Effect::Only(Arc::new(test)));
        // What is left of `edges[*]` around a dropped `edges[*].node` would count it.
        let wrapper = spot
            .record
            .iter()
            .rposition(|step| !matches!(step, Step::Name(_)))
            .map_or(0, |last| last + 1);
        if spot.kind == Kind::Outermost
            && wrapper < spot.record.len()
            && (wrapper > 0 || self.is_own(spot))
        {
            self.add(spot, &[], Effect::Wrapped);
            self.response.push(Rule::new(&spot.record[..wrapper], &[], Effect::Wraps));
        }
    }

    /// Another resource's records need a scope of their own that reads.
    fn may_read(&self, spot: &Spot<'_>) -> bool {
        let scopes =
            || spot.manifest.scopes.iter().filter(|(scope, _)| scope.resource() == spot.resource);
        let has_reader = || scopes().any(|(_, info)| info.changes == Changes::None);
        self.is_own(spot)
            || scopes().any(|(scope, info)| {
                self.access.has_scope(scope.as_str())
                    && (info.changes == Changes::None || !has_reader())
            })
    }

    fn is_own(&self, spot: &Spot<'_>) -> bool {
        self.action.resource() == Some(spot.resource)
    }

    fn label(&self, spot: &Spot<'_>, name: &str) -> Arc<str> {
        if self.is_own(spot) { name.into() } else { format!("{}:{name}", spot.resource).into() }
    }

    fn add(&mut self, spot: &Spot<'_>, path: &[Step], effect: Effect) {
        if spot.kind != Kind::Absent {
            self.response.push(Rule { case: spot.case, ..Rule::new(&spot.steps(), path, effect) });
        }
    }

    fn hide(&mut self, spot: &Spot<'_>, path: &[Step], effect: Effect) {
        self.has_every_detail = false;
        // A body is one record, a list of them, or shaped like the response.
        let in_record = [&spot.inner, path].concat();
        let places = [&[], &[Step::AnyElement][..], spot.record];
        self.intake.body.extend(places.map(|place| Rule::new(place, &in_record, effect.clone())));
        self.add(spot, path, effect);
    }
}

fn plain_fields<'a>(details: &[(&String, &'a Detail)]) -> HashSet<&'a [Step]> {
    let plain = details.iter().filter(|(_, detail)| detail.mask.is_none());
    plain.flat_map(|(_, detail)| detail.fields.iter().map(FieldPath::steps)).collect()
}
