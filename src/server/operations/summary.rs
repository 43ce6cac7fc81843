//! Putting a request into words for its user.

use crate::Manifest;
use crate::manifest::Action;
use crate::protocol::Terms;
use crate::protocol::operation::Fields;

/// A value in a sentence is cut here, so that it cannot crowd the rest out. The page has it whole.
const MAX_VALUE: usize = 80;

/// The manifest's sentence with the request's values, or else the action's name and its terms.
pub(super) fn summary(
    manifest: &Manifest,
    action: &Action,
    fields: &Fields,
    terms: Option<&Terms>,
) -> String {
    let Some(summary) = &action.summary else {
        let spent = terms.map(|terms| format!(" for {}", terms.currency.show(terms.amount)));
        let payee = terms
            .and_then(|terms| terms.payee.as_ref())
            .map(|payee| format!(", paid to {}", short(payee)));
        let name = action.name.replace(['_', '-'], " ");
        return format!(
            "{}: {name}{}{}",
            manifest.name,
            spent.unwrap_or_default(),
            payee.unwrap_or_default()
        );
    };
    summary.fill(|name| {
        // A term is what was checked: in the currency itself, and whatever the request says.
        let term = terms.and_then(|terms| match name {
            "amount" => terms.currency.show(terms.amount).split(' ').next().map(str::to_owned),
            "currency" => Some(terms.currency.to_string()),
            "payee" => terms.payee.clone(),
            _ => None,
        });
        let field = || fields.iter().find(|(own, _)| own == name).map(|(_, json)| plain(json));
        short(&term.or_else(field).unwrap_or("(none)".into()))
    })
}

/// A field's value without the quotes of JSON text.
pub(in crate::server) fn plain(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.to_owned())
}

/// `text`, with a mark for each character that cannot be seen or that moves others about.
pub(in crate::server) fn visible(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
    };
    text.chars()
        .map(|c| {
            if c == '\n' {
                '↵'
            } else if is_hidden(c) {
                '\u{fffd}'
            } else {
                c
            }
        })
        .collect()
}

fn short(value: &str) -> String {
    let cut = value.char_indices().nth(MAX_VALUE);
    cut.map_or_else(|| visible(value), |(end, _)| visible(&value[..end]) + "…")
}
