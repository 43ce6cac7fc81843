//! The page of what a user rules out for every agent.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use askama::Template;

use super::visit::{Frame, Member};
use super::{Page, go_to, link};
use crate::Manifest;
use crate::server::grants::{TERMS, Term};
use crate::server::rules::Rules;

const HERE: &str = "/account/rules";
/// With more boxes than this, each resource is folded away until it is wanted.
const MAX_UNFOLDED: usize = 24;

#[derive(Template)]
#[template(path = "rules.html")]
struct RulesPage<'a> {
    frame: Frame<'a>,
    rules: &'a Rules,
    revision: i64,
    /// Each service's name, and its resources.
    services: Vec<(&'a str, Vec<Offer<'a>>)>,
    is_folded: bool,
}

/// Each rule, with its label.
type Boxes<'a> = Vec<(String, &'a str)>;

/// What can be ruled out of one resource.
struct Offer<'a> {
    scopes: Boxes<'a>,
    details: Boxes<'a>,
}

pub(super) async fn show(visit: Member) -> Page {
    let (manifests, user) = (manifests(&visit), &visit.session.user);
    let services = offers(&visit, &manifests);
    let boxes = services
        .iter()
        .flat_map(|(_, offers)| offers)
        .map(|offer| offer.scopes.len() + offer.details.len());
    let is_folded = boxes.sum::<usize>() > MAX_UNFOLDED;
    Ok(visit.show(&RulesPage {
        frame: visit.frame(),
        rules: &user.rules,
        revision: user.rules_revision,
        services,
        is_folded,
    }))
}

pub(super) async fn change(mut visit: Member) -> Page {
    let (manifests, user) = (manifests(&visit), &visit.session.user);
    let offers: Vec<_> =
        offers(&visit, &manifests).into_iter().flat_map(|(_, offers)| offers).collect();
    // A rule about what no service offers now has no box, and stays.
    let chosen = |name,
                  old: &BTreeSet<String>,
                  boxes: for<'a> fn(&'a Offer<'a>) -> &'a Boxes<'a>| {
        let offered: HashSet<_> = offers.iter().flat_map(boxes).map(|(rule, _)| &**rule).collect();
        let kept = old.iter().map(String::as_str).filter(|rule| !offered.contains(rule));
        kept.chain(visit.params.all(name).filter(|rule| offered.contains(rule)))
            .map(String::from)
            .collect()
    };
    let rules = Rules {
        scopes: chosen("never_scope", &user.rules.scopes, |offer| &offer.scopes),
        details: chosen("never_detail", &user.rules.details, |offer| &offer.details),
        longest: Term::named(visit.typed("longest"))
            .map_or(user.rules.longest, |term| term.seconds),
    };
    // A form from before another change would undo that one.
    if visit.number("revision") == Some(user.rules_revision)
        && let Some(narrowed) = visit.app.set_rules(user, rules, visit.browser.trace).await?
    {
        return Ok(go_to(
            &visit.app,
            &link(HERE, &[("done", "rules"), ("count", &narrowed.to_string())]),
        ));
    }
    visit.refuse_change(&visit.t.say("fault-rules-meanwhile"));
    show(visit).await
}

/// Those of the services that the user can grant.
fn manifests(visit: &Member) -> Vec<Arc<Manifest>> {
    let registry = visit.app.registry.snapshot();
    let open = registry
        .services
        .iter()
        .filter(|own| own.owner.as_ref().is_none_or(|owner| visit.session.user.is(owner)));
    open.map(|service| service.manifest.clone()).collect()
}

fn offers<'a>(
    Member { t, session, .. }: &Member,
    manifests: &'a [Arc<Manifest>],
) -> Vec<(&'a str, Vec<Offer<'a>>)> {
    // Copies of one service share their resources. A scope and a detail may have one name.
    let (mut scopes_seen, mut details_seen, mut services) =
        (HashSet::new(), HashSet::new(), Vec::new());
    for manifest in manifests {
        let offers = manifest.resources.iter().map(|(resource, own)| {
            let scopes = manifest.scopes.iter().filter(|(scope, _)| scope.resource() == resource);
            let scopes = scopes.map(|(scope, info)| (scope.to_string(), t.label(&info.label)));
            let details = own.details.iter().filter(|(name, detail)| {
                !detail.required || session.user.rules.withholds(resource, name)
            });
            let details = details
                .map(|(name, detail)| (format!("{resource}:{name}"), t.label(&detail.label)));
            Offer {
                scopes: scopes.filter(|(rule, _)| scopes_seen.insert(rule.clone())).collect(),
                details: details.filter(|(rule, _)| details_seen.insert(rule.clone())).collect(),
            }
        });
        let offers: Vec<_> =
            offers.filter(|offer| !(offer.scopes.is_empty() && offer.details.is_empty())).collect();
        services.extend((!offers.is_empty()).then(|| (t.label(&manifest.name), offers)));
    }
    services
}

impl Offer<'_> {
    fn title(&self) -> String {
        Vec::from_iter(
            self.scopes
                .iter()
                .chain(&self.details)
                .map(|(_, label)| *label)
                .take(self.scopes.len().clamp(1, 2)),
        )
        .join(" · ")
    }

    /// Its scopes and its details, each with those of their kind that are ruled out.
    fn lists<'a>(
        &'a self,
        rules: &'a Rules,
    ) -> [(&'static str, &'a Boxes<'a>, &'a BTreeSet<String>); 2] {
        [("scope", &self.scopes, &rules.scopes), ("detail", &self.details, &rules.details)]
    }

    fn count(&self, rules: &Rules) -> usize {
        let count = |(_, boxes, set): (_, &Boxes<'_>, &BTreeSet<_>)| {
            boxes.iter().filter(|(rule, _)| set.contains(rule)).count()
        };
        self.lists(rules).map(count).iter().sum()
    }
}
