//! A manifest's sample record, as an agent would receive it. The guard's own filter makes it.

use askama::Template;
use serde_json::Value;

use crate::Manifest;
use crate::minimize::sample;
use crate::protocol::Access;
use crate::server::words::{self, Locale};

const MAX_VALUE: usize = 120;

#[derive(Template)]
#[template(path = "preview.html")]
pub(super) struct Preview<'a> {
    t: &'a Locale,
    resource: &'a str,
    /// Each field that any grant could receive, with its value if this one would.
    rows: Vec<(String, Option<String>)>,
}

impl<'a> Preview<'a> {
    /// Nothing, if the resource has no sample. `all` is everything that the manifest offers.
    pub fn new(
        t: &'a Locale,
        manifest: &Manifest,
        resource: &'a str,
        access: &Access,
        all: &Access,
    ) -> Option<Self> {
        let mut whole = sample(manifest, resource, all).filter(|whole| !whole.is_empty())?;
        let (own, received) = (
            manifest.resources.get(resource)?,
            sample(manifest, resource, access).unwrap_or_default(),
        );
        let declared: Vec<_> = own
            .always
            .iter()
            .chain(own.details.values().flat_map(|detail| &detail.fields))
            .collect();
        let place = |field: &str| {
            let starts = declared
                .iter()
                .map(|path| path.as_str().trim_start_matches("$.").trim_end_matches(['.', '*']));
            starts
                .enumerate()
                .filter(|(_, start)| field.starts_with(start))
                .max_by_key(|(_, start)| start.len())
                .map(|(index, _)| index)
        };
        whole.sort_by_cached_key(|field, _| place(field).unwrap_or(usize::MAX));
        let text = |value: &Value| {
            words::short(&value.as_str().map_or_else(|| value.to_string(), String::from), MAX_VALUE)
        };
        let rows = whole.keys().map(|field| {
            (field.replace("[*]", "").replace('.', " › "), received.get(field).map(text))
        });
        Some(Self { t, resource, rows: rows.collect() })
    }
}

impl askama::filters::HtmlSafe for Preview<'_> {}
