//! What pages and e-mail say, in the reader's language and time zone.

mod locale;
mod phrase;

use http::HeaderMap;
use http::header::ACCEPT_LANGUAGE;

pub(super) use locale::{Locale, When};
pub(super) use phrase::{Phrase, has, say};

use super::{AgentProfile, Voucher};
use crate::protocol::Language;

/// A name is cut here, so that it cannot pass for a sentence of ours.
const MAX_NAME: usize = 60;

pub(super) fn language_of(headers: &HeaderMap) -> Language {
    Language::preferred(
        headers.get(ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok()).unwrap_or_default(),
    )
}

/// An agent's name. One that is its own claim says so, or names the domain that makes it.
pub(super) fn agent(language: Language, profile: &AgentProfile) -> String {
    let id = match profile.vouched_by {
        Voucher::Operator => return name(&profile.name),
        Voucher::Domain => "agent-of-domain",
        Voucher::Itself => "agent-unverified",
    };
    let domain = profile.operator.as_deref().unwrap_or_default();
    say(language, id).with("name", &name(&profile.name)).with("domain", domain).plain()
}

/// A name that someone else chose.
pub(super) fn name(text: &str) -> String {
    short(text, MAX_NAME)
}

/// The first `most` characters of `text`, all visible.
pub(super) fn short(text: &str, most: usize) -> String {
    let cut = text.char_indices().nth(most);
    cut.map_or_else(|| visible(text), |(end, _)| visible(&text[..end]) + "…")
}

/// `text`, with a mark for each character that cannot be seen or that moves others about.
pub(super) fn visible(text: &str) -> String {
    let mark = |c: char| match c {
        '\n' => '↵',
        '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' => '\u{fffd}',
        '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}' => '\u{fffd}',
        // Letters that look like spaces, and so could push the rest of a name out of sight.
        '\u{115f}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}' => '\u{fffd}',
        c if c.is_control() => '\u{fffd}',
        c => c,
    };
    text.chars().map(mark).collect()
}
