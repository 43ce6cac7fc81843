//! The boxes with which a user picks part of what is on offer: at consent, or to narrow a grant.

use std::collections::HashSet;

use askama::Template;
use indexmap::IndexMap;

use super::bounds::BoundsChoice;
use super::limits::{self, LimitsChoice};
use super::preview::Preview;
use crate::manifest::{Changes, Detail, Manifest, Mask, ScopeInfo};
use crate::protocol::{Access, Scope};
use crate::server::params::Params;
use crate::server::words::{Locale, Phrase};

/// With more boxes than this, each resource's details are folded away until they are wanted.
const MAX_UNFOLDED: usize = 14;
/// A longer list of labels ends in a count.
const MAX_LISTED: usize = 6;

#[derive(Template)]
#[template(path = "choices.html")]
pub(super) struct Choices<'a> {
    t: &'a Locale,
    manifest: &'a Manifest,
    offered: &'a Access,
    /// The form as it was sent, when it is shown again.
    form: Option<&'a Params>,
    /// By resource.
    groups: IndexMap<&'a str, Group<'a>>,
    /// What the user allowed the last time.
    last: Option<&'a Access>,
}

/// One resource's scopes and details, each with whether it is ticked.
struct Group<'a> {
    scopes: Vec<(&'a Scope, &'a ScopeInfo, bool)>,
    details: Vec<(&'a String, &'a Detail, bool)>,
    bounds: BoundsChoice<'a>,
    limits: Option<LimitsChoice<'a>>,
}

impl<'a> Choices<'a> {
    /// What is `offered`, ticked as in `form` or else as far as it is `proposed`.
    pub fn new(
        t: &'a Locale,
        manifest: &'a Manifest,
        offered: &'a Access,
        proposed: &Access,
        form: Option<&'a Params>,
    ) -> Self {
        let [scopes, details] = ["allow_scope", "allow_detail"]
            .map(|name| form.map(|form| form.all(name).collect::<HashSet<_>>()));
        let only_reads = form.and_then(|form| form.get("decision")) == Some("reading");
        let mut groups = IndexMap::new();
        for (scope, info) in
            manifest.scopes.iter().filter(|(scope, _)| offered.has_scope(scope.as_str()))
        {
            let Some((name, resource)) = manifest.resources.get_key_value(scope.resource()) else {
                continue;
            };
            let detail = |(own, detail): (&'a String, &'a Detail)| {
                let sent =
                    details.as_ref().map(|ticked| ticked.contains(&*format!("{name}:{own}")));
                let ticked = detail.required || sent.unwrap_or(proposed.has_detail(name, own));
                offered.has_detail(name, own).then_some((own, detail, ticked))
            };
            let group = groups.entry(name.as_str()).or_insert_with(|| Group {
                scopes: Vec::new(),
                details: resource.details.iter().filter_map(detail).collect(),
                bounds: BoundsChoice { t, name, resource, asked: offered.bounds(name), form },
                limits: None,
            });
            let is_dropped = only_reads && info.changes != Changes::None;
            let sent = scopes.as_ref().map(|ticked| ticked.contains(scope.as_str()) && !is_dropped);
            group.scopes.push((scope, info, sent.unwrap_or(proposed.has_scope(scope.as_str()))));
        }
        Self { t, manifest, offered, form, groups, last: None }
    }

    /// Whether `form` was sent only to be shown again, and decides nothing.
    pub fn is_redrawn(form: &Params) -> bool {
        matches!(form.get("decision"), Some("preview" | "reading"))
    }

    pub fn with_limits(mut self) -> Self {
        for (name, group) in &mut self.groups {
            group.limits =
                Some(LimitsChoice::new(self.t, self.manifest, self.offered, name, self.form));
        }
        self
    }

    /// Marks what `last` did not allow.
    pub fn since(self, last: Option<&'a Access>) -> Self {
        Self { last, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// What is ticked and typed, or why that cannot be granted.
    pub fn chosen(&self) -> Result<Access, Phrase> {
        let mut access = self.ticked();
        for (resource, group) in self.groups.iter().filter(|(_, group)| group.is_ticked()) {
            access.limit(resource, &group.bounds.chosen()?);
            if let Some(limits) = &group.limits {
                access.set_limits(resource, limits.chosen()?);
            }
        }
        Ok(access)
    }

    /// What is on offer and was not allowed the last time, in words.
    pub fn news(&self) -> Vec<String> {
        let Some(last) = self.last else { return Vec::new() };
        let mut news = Vec::new();
        let is_wider = |name: &&str| {
            self.offered.bounds(name).and(last.bounds(name)) != *self.offered.bounds(name)
        };
        let is_looser = |name: &&str| {
            self.offered.limits(name).and(last.limits(name)).as_ref()
                != Ok(self.offered.limits(name))
        };
        news.extend(self.groups.keys().any(is_wider).then(|| self.t.say("news-records").plain()));
        let old = self
            .groups
            .keys()
            .filter(|name| is_looser(name))
            .flat_map(|name| limits::words(self.t, self.manifest, last.limits(name)));
        let old = Vec::from_iter(old).join("; ");
        news.extend((!old.is_empty()).then(|| self.t.say("news-limits").with("old", &old).plain()));
        // A long list is cut short, and these have boxes of their own to carry a mark.
        news.extend(
            beyond(self.t, self.manifest, self.offered, last).into_iter().map(String::from),
        );
        news
    }

    /// The labels of the scopes whose changes cannot be undone.
    pub fn irreversible(&self) -> Vec<&str> {
        self.scopes(Changes::Irreversible).map(|info| self.t.label(&info.label)).collect()
    }

    fn scopes(&self, changes: Changes) -> impl Iterator<Item = &ScopeInfo> {
        let all = self.groups.values().flat_map(|group| &group.scopes);
        all.map(|(_, info, _)| *info).filter(move |info| info.changes == changes)
    }

    fn ticked(&self) -> Access {
        let mut access = Access::default();
        for group in self.groups.values() {
            let shared =
                || group.details.iter().filter(|(.., ticked)| *ticked).map(|(name, ..)| *name);
            for (scope, ..) in group.scopes.iter().filter(|(.., ticked)| *ticked) {
                access.add((*scope).clone(), shared());
            }
        }
        access
    }

    fn previews(&self) -> IndexMap<&str, Preview<'_>> {
        let (ticked, all) = (self.ticked(), self.manifest.access(|_, _| true, |_| true));
        let preview = |name: &&'a str| {
            Some((*name, Preview::new(self.t, self.manifest, name, &ticked, &all)?))
        };
        self.groups.keys().filter_map(preview).collect()
    }

    fn is_folded(&self) -> bool {
        self.groups.values().map(|group| group.scopes.len() + group.details.len()).sum::<usize>()
            > MAX_UNFOLDED
    }

    /// Whether the resource has bounds or limits, or can spend, none of which may be folded away.
    fn has_terms(&self, resource: &str) -> bool {
        !(self.offered.bounds(resource).is_open() && self.offered.limits(resource).is_open())
            || self.manifest.actions_of(resource).any(|action| action.terms.is_some())
            || self.form.is_some_and(|form| form.all("skip_approval").any(|name| name == resource))
    }

    fn can_keep_to_reading(&self) -> bool {
        let mut all = self.groups.values().flat_map(|group| &group.scopes);
        self.scopes(Changes::None).next().is_some()
            && all.any(|(_, info, ticked)| *ticked && info.changes != Changes::None)
    }

    fn is_new_scope(&self, scope: &Scope) -> bool {
        self.last.is_some_and(|last| !last.has_scope(scope.as_str()))
    }

    fn is_new_detail(&self, resource: &str, name: &str) -> bool {
        self.last.is_some_and(|last| !last.has_detail(resource, name))
    }
}

impl Group<'_> {
    fn is_ticked(&self) -> bool {
        self.scopes.iter().any(|(.., ticked)| *ticked)
    }

    /// What stands for its details while they are folded.
    fn digest(&self, t: &Locale) -> Phrase {
        let shared = || self.details.iter().filter(|(.., ticked)| *ticked && self.is_ticked());
        let labels: Vec<_> = shared().map(|(_, detail, _)| t.label(&detail.label)).collect();
        let phrase = t
            .say("details-digest")
            .count(labels.len())
            .with("all", &self.details.len().to_string());
        phrase.naming("labels", &listed_up_to(t, &labels, 3))
    }
}

impl askama::filters::HtmlSafe for Choices<'_> {}

/// The labels of the scopes and details that `access` has and `other` does not.
pub(super) fn beyond<'a>(
    t: &Locale,
    manifest: &'a Manifest,
    access: &Access,
    other: &Access,
) -> Vec<&'a str> {
    let scopes = manifest
        .scopes
        .iter()
        .filter(|(scope, _)| access.has_scope(scope.as_str()) && !other.has_scope(scope.as_str()));
    // A resource that `other` lacks altogether is named by its scopes.
    let shared = manifest
        .resources
        .iter()
        .filter(|(name, _)| other.scopes().any(|scope| scope.resource() == *name));
    let details = shared.flat_map(|(resource, own)| {
        own.details.iter().filter(|(name, _)| {
            access.has_detail(resource, name) && !other.has_detail(resource, name)
        })
    });
    let labels =
        scopes.map(|(_, info)| &info.label).chain(details.map(|(_, detail)| &detail.label));
    labels.map(|label| t.label(label)).collect()
}

/// The first few of `labels`, and how many more there are.
pub(super) fn listed(t: &Locale, labels: &[impl AsRef<str>]) -> String {
    listed_up_to(t, labels, MAX_LISTED)
}

pub(super) fn listed_up_to(t: &Locale, labels: &[impl AsRef<str>], most: usize) -> String {
    let more = (labels.len() > most).then(|| t.say("and-more").count(labels.len() - most).plain());
    Vec::from_iter(labels.iter().take(most).map(AsRef::as_ref).chain(more.as_deref())).join(" · ")
}

fn mask_name(mask: Mask) -> &'static str {
    match mask {
        Mask::Last4 => "last4",
        Mask::Domain => "domain",
        Mask::Day => "day",
    }
}
