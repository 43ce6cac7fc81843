//! What makes two requests the same one, and what a user is shown of it.

use std::collections::BTreeMap;

use http::HeaderMap;
use serde_json::json;
use serde_json::value::RawValue;

use super::Operation;
use crate::manifest::Action;
use crate::minimize::Input;
use crate::protocol::jose::sha256;
use crate::protocol::operation::{Fields, IDEMPOTENCY_KEY, MAX_SHOWN_BYTES};

impl Operation {
    /// Takes in all that the service will be sent. Spaces and the order of keys make no difference.
    pub fn describe(&mut self, action: &Action, input: &Input<'_>, headers: &HeaderMap) {
        let text = |(name, value): (&str, &str)| (name.to_owned(), json!(value).to_string());
        let path: Fields = input.path.iter().map(|(name, value)| text((name, value))).collect();
        let mut query: Fields =
            input.query.iter().map(|(name, value)| text((name, value))).collect();
        query.sort_by(|(one, _), (other, _)| one.cmp(other));
        let body = str::from_utf8(&input.body).unwrap_or_default().trim();
        let body: Fields = match members(body) {
            Some(members) => {
                members.into_iter().map(|(name, value)| (name, canonical(value.get()))).collect()
            }
            None => {
                (!body.is_empty()).then(|| ("body".into(), canonical(body))).into_iter().collect()
            }
        };
        let declared = action.request_headers.iter().filter(|name| **name != IDEMPOTENCY_KEY);
        let sent =
            declared.flat_map(|name| headers.get_all(name).iter().map(move |value| (name, value)));
        let headers: Fields = sent
            .map(|(name, value)| {
                text((name.as_str(), &value.as_bytes().escape_ascii().to_string()))
            })
            .collect();

        let parts = [path, body, query, headers];
        let whole = json!([&action.name, &parts]).to_string();
        self.begin.request = sha256(whole.as_bytes());
        self.begin.fields =
            (self.may_ask && whole.len() <= MAX_SHOWN_BYTES).then(|| parts.concat());
    }
}

fn members(json: &str) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(json).ok()
}

/// Numbers stay as they are written, since a service may read more digits than a float has.
fn canonical(json: &str) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    if let Some(members) = members(json) {
        let members = members
            .into_iter()
            .map(|(name, value)| format!("{}: {}", json!(name), canonical(value.get())));
        format!("{{{}}}", joined(members.collect()))
    } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
        format!("[{}]", joined(items.into_iter().map(|item| canonical(item.get())).collect()))
    } else {
        serde_json::from_str::<String>(json)
            .map_or_else(|_| json.to_owned(), |text| json!(text).to_string())
    }
}
