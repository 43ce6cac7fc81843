//! Checking resources and their details.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Checker, quote, short};
use crate::manifest::file::{self, File, Text};
use crate::manifest::{Detail, FieldPath, Manifest, Resource, Step};

impl Checker {
    pub(super) fn resources(&mut self, file: &File, manifest: &mut Manifest) {
        for scope in manifest.scopes.keys() {
            manifest.resources.entry(scope.resource().to_owned()).or_default();
        }
        for (name, written) in &file.resources {
            let (name, resource) =
                (self.resource_name(name, manifest), self.resource(written, manifest));
            manifest.resources.entry(name).and_modify(|slot| *slot = resource);
        }
    }

    fn resource(&mut self, written: &file::Resource, manifest: &Manifest) -> Resource {
        let sample = written.sample.as_ref().and_then(|text| {
            let parsed = serde_json::from_str(text.get_ref());
            let problem = |error| format!("the sample is not JSON: {error}");
            parsed.map_err(|e| self.report(text, problem(e), "write one record as JSON")).ok()
        });
        let time =
            written.time.as_ref().map(|time| short(time).map_or_else(Vec::clone, |one| vec![one]));
        if let (None, Some(param)) = (&written.id, written.id_params.first()) {
            self.report(param, "`id_params` needs `id`", r#"name the field, such as id = "id""#);
        }
        let embed = |(path, name): (&Text, &Text)| {
            Some((self.place(path)?, self.resource_name(name, manifest)))
        };
        let resource = Resource {
            embeds: written.embeds.iter().filter_map(embed).collect(),
            always: self.paths(&written.always),
            details: (written.details.iter())
                .map(|(name, detail)| (self.name(name), self.detail(name, detail)))
                .collect::<IndexMap<_, _>>(),
            sample,
            time: time.iter().flatten().filter_map(|text| self.field(text)).collect(),
            id: written.id.as_ref().and_then(|text| self.field(text)),
            id_params: self
                .params(&written.id_params)
                .into_iter()
                .map(|param| param.name)
                .collect(),
        };
        self.overlaps(written, &resource);
        resource
    }

    fn overlaps(&mut self, written: &file::Resource, resource: &Resource) {
        // A withheld field is never released, so it must not be one that is promised.
        let required = resource.details.values().filter(|d| d.required && d.mask.is_none());
        let fixed: Vec<_> =
            resource.always.iter().chain(required.flat_map(|d| &d.fields)).collect();
        let mut masks = HashMap::new();
        for (name, detail) in written.details.keys().zip(resource.details.values()) {
            let covered = |path: &&&FieldPath| detail.fields.iter().any(|own| own.covers(path));
            if let Some(path) = fixed.iter().filter(|_| !detail.required).find(covered) {
                self.report(
                    name,
                    format!("withholding {} would hide `{}` too", quote(name), path.as_str()),
                    "list a field in `always`, a required detail or an optional one, not in both",
                );
            }
            let Some(mask) = detail.mask else { continue };
            for path in &detail.fields {
                let problem = if path.steps().contains(&Step::Beneath) {
                    "ends in `..*`, which cannot be masked"
                } else if *masks.entry(path.steps()).or_insert(mask) != mask {
                    "has two different masks"
                } else {
                    continue;
                };
                let remedy = "give each masked field its own path and one mask";
                self.report(name, format!("`{}` {problem}", path.as_str()), remedy);
            }
        }
    }

    fn detail(&mut self, name: &Text, written: &file::Detail) -> Detail {
        if written.required && written.sensitive {
            let problem = format!("the detail {} is both required and sensitive", quote(name));
            self.report(name, problem, "remove one: a sensitive detail must be the user's choice");
        }
        if written.fields.is_empty() {
            let problem = format!("the detail {} has no fields", quote(name));
            self.report(name, problem, "list its fields, or remove it");
        }
        Detail {
            label: self.label(&written.label),
            fields: self.paths(&written.fields),
            params: self.params(&written.params),
            required: written.required,
            sensitive: written.sensitive,
            mask: written.mask.as_ref().and_then(|mask| self.choice(mask, "a mask")),
        }
    }
}
