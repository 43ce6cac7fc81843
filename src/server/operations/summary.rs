//! Putting a request into words for its user.

use crate::Manifest;
use crate::manifest::Action;
use crate::protocol::operation::Fields;
use crate::protocol::{Language, Terms};
use crate::server::words;

/// A value in a sentence is cut here, so that it cannot crowd the rest out. The page has it whole.
const MAX_VALUE: usize = 80;

/// The manifest's sentence with the request's values, or else the action's name and its terms.
pub(super) fn summary(
    manifest: &Manifest,
    action: &Action,
    fields: &Fields,
    terms: Option<&Terms>,
    language: Language,
) -> String {
    let short = |value: &str| words::short(value, MAX_VALUE);
    let Some(summary) = &action.summary else {
        let payee = terms.and_then(|terms| terms.payee.as_deref());
        let id = match (terms, payee) {
            (None, _) => "summary",
            (_, None) => "summary-spending",
            _ => "summary-paying",
        };
        let amount = terms.map(|terms| terms.currency.show(terms.amount)).unwrap_or_default();
        let phrase = words::say(language, id).with("service", manifest.name.get(language));
        let phrase = phrase.with("action", action.label.get(language)).with("amount", &amount);
        return phrase.with("payee", &short(payee.unwrap_or_default())).plain();
    };
    summary.fill(language, |name| {
        // A term is what was checked: in the currency itself, and whatever the request says.
        let term = terms.and_then(|terms| match name {
            "amount" => terms.currency.show(terms.amount).split(' ').next().map(str::to_owned),
            "currency" => Some(terms.currency.to_string()),
            "payee" => terms.payee.clone(),
            _ => None,
        });
        let field = || fields.iter().find(|(own, _)| own == name).map(|(_, json)| plain(json));
        short(&term.or_else(field).unwrap_or_else(|| words::say(language, "summary-none").plain()))
    })
}

/// A field's value without the quotes of JSON text.
pub(in crate::server) fn plain(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.to_owned())
}
