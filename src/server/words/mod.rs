//! What pages and e-mail say, in the reader's language and time zone.

mod locale;
mod phrase;

use http::HeaderMap;
use http::header::ACCEPT_LANGUAGE;

pub(super) use locale::{Locale, When};
pub(super) use phrase::{Phrase, has, say};

use super::{AgentProfile, Voucher};
use crate::protocol::Language;
pub(super) use crate::protocol::visible;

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
