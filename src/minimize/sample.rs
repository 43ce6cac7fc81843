//! Showing a person what the filter lets through.

use indexmap::IndexMap;
use serde_json::Value;

use super::Rules;
use crate::manifest::{Action, FieldPath, Manifest, Records, Step};
use crate::protocol::Access;

/// Each field's path, with its first value.
pub type Fields = IndexMap<String, Value>;

/// The fields of the sample record of `resource` that a token with `access` would receive.
pub fn sample(manifest: &Manifest, resource: &str, access: &Access) -> Option<Fields> {
    let whole = manifest.resources.get(resource)?.sample.as_ref()?.to_string();
    let records = Records { path: FieldPath::root(), resource: resource.into(), when: Vec::new() };
    let scope = access.scopes().find(|scope| scope.resource() == resource)?.clone();
    let action = Action { scope: Some(scope), records: vec![records], ..Action::default() };
    let rules = Rules::new(manifest, &action, access, None);
    let filtered = rules.response.apply(whole.as_bytes()).ok()?;
    Some(fields(&serde_json::from_slice(&filtered.json).ok()?))
}

/// Every field of `document` that holds a scalar.
pub fn fields(document: &Value) -> Fields {
    fn walk(value: &Value, steps: &mut Vec<Step>, found: &mut Fields) {
        let mut enter = |step, value| {
            steps.push(step);
            walk(value, steps, found);
            steps.pop();
        };
        match value {
            Value::Object(members) => {
                members.iter().for_each(|(name, value)| enter(Step::Name(name.clone()), value))
            }
            Value::Array(items) => items.iter().for_each(|item| enter(Step::AnyElement, item)),
            scalar => {
                let first =
                    found.entry(FieldPath::from(steps.clone()).as_str().to_owned()).or_default();
                if first.is_null() {
                    first.clone_from(scalar);
                }
            }
        }
    }
    let mut found = Fields::new();
    walk(document, &mut Vec::new(), &mut found);
    found
}
