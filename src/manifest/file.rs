//! A manifest as it is written, with the place of everything that can be wrong.

use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

pub(super) type Text = Spanned<String>;
/// Text for users, or a table of it by language.
pub(super) type Label = Spanned<TextOr<IndexMap<Text, Text>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub name: Label,
    pub description: Option<Label>,
    #[serde(default)]
    pub errors: Vec<Text>,
    #[serde(default)]
    pub request_headers: Vec<Text>,
    #[serde(default)]
    pub response_headers: Vec<Text>,
    #[serde(default)]
    pub closed: Vec<Text>,
    #[serde(default)]
    pub rates: Rates,
    #[serde(default)]
    pub scopes: IndexMap<Text, Scope>,
    #[serde(default)]
    pub resources: IndexMap<Text, Resource>,
    #[serde(default)]
    pub actions: IndexMap<Text, Action>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `per_grant` and `per_agent`")]
pub(super) struct Rates {
    pub per_grant: Option<Text>,
    pub per_agent: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `label` and `changes`")]
pub(super) struct Scope {
    pub label: Label,
    pub changes: Text,
    pub narrower: Option<Text>,
    pub user: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `always` and `details`")]
pub(super) struct Resource {
    pub always: Vec<Text>,
    pub sample: Option<Text>,
    pub time: Option<Spanned<TextOr<Vec<Text>>>>,
    pub id: Option<Text>,
    pub id_params: Vec<Text>,
    pub embeds: IndexMap<Text, Text>,
    pub details: IndexMap<Text, Detail>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `label` and `fields`")]
pub(super) struct Detail {
    pub label: Label,
    pub fields: Vec<Text>,
    #[serde(default)]
    pub params: Vec<Text>,
    #[serde(default)]
    pub required: bool,
    #[serde(default)]
    pub sensitive: bool,
    pub mask: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `route` and `scope`")]
pub(super) struct Action {
    pub label: Option<Label>,
    pub route: Option<Text>,
    pub tool: Option<Text>,
    pub prompt: Option<Text>,
    pub uri: Option<Text>,
    pub scope: Option<Text>,
    pub public: bool,
    pub params: Vec<Text>,
    pub creates: bool,
    pub body: Option<Text>,
    pub accepts: Vec<Text>,
    pub terms: Option<Spanned<TextOr<Terms>>>,
    pub summary: Option<Label>,
    pub approval: Option<Text>,
    pub passkey: bool,
    pub person_uri: Option<Text>,
    pub result: Option<Text>,
    pub passes: Vec<Text>,
    pub records: Option<Spanned<TextOr<Vec<Records>>>>,
    pub keep: Vec<Text>,
    pub paging: Vec<Text>,
    pub events: Vec<Text>,
    pub errors: Vec<Text>,
    pub request_headers: Vec<Text>,
    pub response_headers: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `path`, `resource` and `when`")]
pub(super) struct Records {
    pub path: Text,
    pub resource: Option<Text>,
    #[serde(default)]
    pub when: IndexMap<Text, toml::Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `amount` and `currency`")]
pub(super) struct Terms {
    pub amount: Spanned<TextOr<Constant>>,
    pub currency: Option<Spanned<TextOr<Constant>>>,
    pub counts: Option<Text>,
    pub quote: Option<Text>,
    pub payee: Option<Spanned<TextOr<Constant>>>,
    pub unit: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `value`")]
pub(super) struct Constant {
    pub value: Text,
}

/// A setting that has a short form and a long one. Unlike an untagged enum, it keeps the place and
/// the cause of a mistake inside the long form.
#[doc(hidden)]
#[derive(Clone)]
pub enum TextOr<T> {
    Text(String),
    Other(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Either(PhantomData))
    }
}

struct Either<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Either<T> {
    type Value = TextOr<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text in quotes")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(TextOr::Text(text.to_owned()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        T::deserialize(SeqAccessDeserializer::new(list)).map(TextOr::Other)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table)).map(TextOr::Other)
    }
}
