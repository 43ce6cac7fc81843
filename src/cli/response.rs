//! `hallpass check --response FILE --action NAME`

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::{Config, Output};
use crate::Manifest;
use crate::manifest::{Action, Mistakes};
use crate::minimize::{Fields, Rules, fields};
use crate::protocol::{Access, excerpt};

const MAX_BYTES: usize = 64 << 20;

pub(super) fn run(
    file: Option<&Path>,
    mut paths: Vec<PathBuf>,
    response: &Path,
    name: &str,
    output: Output,
) -> anyhow::Result<()> {
    if paths.is_empty() {
        paths.extend(Config::load(file)?.services.into_iter().map(|service| service.manifest));
    }
    let manifests = paths.iter().map(Manifest::load).collect::<Result<Vec<_>, _>>()?;
    let mut named = manifests.iter().filter_map(|manifest| {
        Some((manifest, manifest.actions().iter().find(|a| a.name == name)?))
    });
    let (manifest, action) = named.next().with_context(|| {
        let known = manifests.iter().flat_map(Manifest::actions).map(|action| &*action.name);
        let (near, far): (Vec<_>, Vec<_>) = known.partition(|known| known.contains(name));
        format!(
            "no manifest has the action `{}`; try one of: {}",
            excerpt(name),
            excerpt(&[near, far].concat().join(", "))
        )
    })?;
    ensure!(
        named.next().is_none(),
        "several manifests have the action `{name}`; name the one to check"
    );
    ensure!(
        !action.unfiltered,
        "`{name}` is unfiltered: its whole result passes, to a grant that has every detail"
    );

    let text = Mistakes::read(response, MAX_BYTES)?;
    let json = text.trim_start_matches('\u{feff}');
    let whole = fields(
        &serde_json::from_str(json)
            .with_context(|| format!("{} is not JSON", response.display()))?,
    );
    let seen = |access: &Access| {
        let rules = Rules::new(manifest, action, access, None);
        let filtered = rules
            .response
            .apply(json.as_bytes())
            .map_err(|why| anyhow!("the guard would refuse this response: {why}"))?;
        anyhow::Ok(fields(&serde_json::from_slice(&filtered.json)?))
    };
    let (all, always) =
        (seen(&without(manifest, |_, _| false))?, seen(&without(manifest, |_, _| true))?);
    let mut details = IndexMap::new();
    for (resource, detail) in relevant(manifest, action) {
        // A masked detail shows only while no other gives the whole field.
        let is_plain = |own: &str, name: &str| {
            manifest.detail(own, name).is_some_and(|detail| detail.mask.is_none())
        };
        let is_masked = !is_plain(resource, detail);
        let mut with = if is_masked { seen(&without(manifest, is_plain))? } else { all.clone() };
        let lacking = seen(&without(manifest, |own, name| {
            (own, name) == (resource, detail) || (is_masked && is_plain(own, name))
        }))?;
        with.retain(|path, value| lacking.get(path) != Some(value));
        details.insert(format!("{resource}:{detail}"), with);
    }
    let unnamed: Vec<_> = whole.keys().filter(|path| !all.contains_key(*path)).collect();

    let section = |heading: &str, fields: &Fields| {
        let lines = fields.iter().map(|(path, value)| {
            format!("\n  {} = {}", excerpt(path), excerpt(&value.to_string()))
        });
        format!(
            "{heading}{}\n",
            if fields.is_empty() { " nothing".into() } else { lines.collect::<String>() }
        )
    };
    let mut text = section("With the scope alone:", &always);
    text.extend(
        details.iter().map(|(name, fields)| section(&format!("With the detail {name}:"), fields)),
    );
    text += if unnamed.is_empty() {
        "Every field is named."
    } else {
        "No detail names these, so no agent gets them:"
    };
    text.extend(unnamed.iter().map(|path| format!("\n  {}", excerpt(path))));
    Ok(output.say(text, json!({ "always": always, "details": details, "unnamed": unnamed }))?)
}

/// Every scope, and every detail but those that `lacks` picks by resource and name.
fn without(manifest: &Manifest, lacks: impl Fn(&str, &str) -> bool) -> Access {
    let mut access = Access::default();
    for scope in manifest.scopes.keys() {
        let names = manifest.details(scope.resource()).map(|(name, _)| name);
        access.add(scope.clone(), names.filter(|name| !lacks(scope.resource(), name)));
    }
    access
}

/// The details of the action's records, and of those inside them.
fn relevant<'a>(manifest: &'a Manifest, action: &Action) -> IndexSet<(&'a str, &'a str)> {
    let own = action.scope.as_ref().map_or("", |scope| scope.resource());
    let rules = Rules::new(manifest, action, &without(manifest, |_, _| true), None);
    let detail = |name: &str| {
        let (resource, name) = name.split_once(':').unwrap_or((own, name));
        let (resource, declared) = manifest.resources.get_key_value(resource)?;
        Some((&**resource, &**declared.details.get_key_value(name)?.0))
    };
    rules.withheld().filter_map(detail).collect()
}
