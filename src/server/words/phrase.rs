//! One message of the translations, with its values.

use std::fmt;
use std::sync::LazyLock;

use askama::filters::{Html, HtmlSafe, escape};
use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};

use super::{When, visible};
use crate::protocol::Language;

const SOURCES: [(Language, &str); 2] =
    [(Language::English, include_str!("en.ftl")), (Language::Chinese, include_str!("zh-CN.ftl"))];

/// By [`Language`].
static BUNDLES: LazyLock<[FluentBundle<FluentResource>; 2]> = LazyLock::new(|| {
    SOURCES.map(|(language, source)| {
        let mut bundle = FluentBundle::new_concurrent(Vec::from_iter(language.tag().parse()));
        // Pages isolate names with `<bdi>`, which leaves nothing hidden in copied text.
        bundle.set_use_isolating(false);
        let resource = FluentResource::try_new(source.into()).unwrap_or_else(|(partly, _)| partly);
        bundle.add_resource_overriding(resource);
        bundle
    })
});

/// It displays as HTML, with every value escaped. The messages themselves hold no markup.
#[derive(Clone)]
#[must_use]
pub(in crate::server) struct Phrase {
    language: Language,
    id: String,
    values: Vec<(&'static str, Value)>,
}

#[derive(Clone)]
enum Value {
    Text(String),
    /// Someone else's text, whose direction must not reach ours.
    Isolated(String),
    Count(usize),
    Time(Box<When>),
}

pub(in crate::server) fn say(language: Language, id: &str) -> Phrase {
    Phrase { language, id: id.into(), values: Vec::new() }
}

/// Whether there is a message with this id.
pub(in crate::server) fn has(id: &str) -> bool {
    BUNDLES[0].has_message(id)
}

impl Phrase {
    pub fn with(self, name: &'static str, text: &str) -> Self {
        self.and(name, Value::Text(visible(text)))
    }

    /// Like [`with`](Self::with), for text that an agent, a service or a user wrote.
    pub fn naming(self, name: &'static str, text: &str) -> Self {
        self.and(name, Value::Isolated(visible(text)))
    }

    /// Sets `$count`.
    pub fn count(self, count: usize) -> Self {
        self.and("count", Value::Count(count))
    }

    /// Sets `$when`.
    pub fn at(self, when: When) -> Self {
        self.and("when", Value::Time(when.into()))
    }

    /// As text, for a title, an attribute or a mail.
    pub fn plain(&self) -> String {
        self.write(|value| match value {
            Value::Text(text) | Value::Isolated(text) => text.clone(),
            Value::Count(count) => count.to_string(),
            Value::Time(when) => when.words.clone(),
        })
    }

    fn and(mut self, name: &'static str, value: Value) -> Self {
        self.values.push((name, value));
        self
    }

    fn write(&self, spell: impl Fn(&Value) -> String) -> String {
        let (bundle, mut values) = (&BUNDLES[self.language as usize], FluentArgs::new());
        for (name, value) in &self.values {
            match value {
                Value::Count(count) => values.set(*name, count),
                value => values.set(*name, spell(value)),
            }
        }
        let (pattern, mut faults) =
            (bundle.get_message(&self.id).and_then(|own| own.value()), Vec::new());
        let text =
            pattern.map(|own| bundle.format_pattern(own, Some(&values), &mut faults).into_owned());
        debug_assert!(text.is_some() && faults.is_empty(), "the message {}: {faults:?}", self.id);
        text.unwrap_or_else(|| self.id.clone())
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escaped =
            |text: &str| escape(text, Html).map(|safe| safe.to_string()).unwrap_or_default();
        f.write_str(&self.write(|value| match value {
            Value::Text(text) => escaped(text),
            Value::Isolated(text) => format!("<bdi>{}</bdi>", escaped(text)),
            Value::Count(count) => count.to_string(),
            Value::Time(when) => when.to_string(),
        }))
    }
}

impl HtmlSafe for Phrase {}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{FluentResource, SOURCES};

    #[test]
    fn each_language_has_every_message_and_none_holds_markup() {
        let [english, chinese] = SOURCES.map(|(_, source)| {
            FluentResource::try_new(source.into()).map_err(|(_, faults)| faults).unwrap();
            assert!(!source.contains(['<', '&']));
            let starts = source.lines().filter(|line| line.starts_with(char::is_lowercase));
            let ids: Vec<_> = starts.map(|line| line.split(" =").next().unwrap()).collect();
            let unique = BTreeSet::from_iter(ids.clone());
            assert_eq!(unique.len(), ids.len());
            unique
        });
        assert_eq!(Vec::from_iter(english.symmetric_difference(&chinese)), Vec::<&&str>::new());
    }
}
