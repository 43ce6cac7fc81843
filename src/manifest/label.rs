//! Text that users read, in each language that the manifest gives it in.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::protocol::Language;

/// Words for people. As a string, and for agents, it is the English, if there is any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Label {
    pub(super) text: String,
    pub(super) chinese: Option<String>,
}

impl Label {
    /// The words in `language`, or else in the one that there is.
    pub fn get(&self, language: Language) -> &str {
        self.chinese.as_ref().filter(|_| language == Language::Chinese).unwrap_or(&self.text)
    }

    /// Each of its wordings.
    pub fn wordings(&self) -> impl Iterator<Item = &str> {
        [&self.text].into_iter().chain(&self.chinese).map(String::as_str)
    }
}

impl From<String> for Label {
    fn from(text: String) -> Self {
        Self { text, chinese: None }
    }
}

impl std::ops::Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Serialize for Label {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}
