//! The languages that pages are written in.

use serde::{Deserialize, Serialize};

/// A language that people can read pages and manifest labels in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Language {
    /// English.
    #[default]
    #[serde(rename = "en")]
    English,
    /// Simplified Chinese.
    #[serde(rename = "zh-CN")]
    Chinese,
}

impl Language {
    /// The language of a tag such as `en` or `zh-Hans-CN`, in any letter case.
    pub fn of_tag(tag: &str) -> Option<Self> {
        match tag.trim().split(['-', '_']).next()?.to_ascii_lowercase().as_str() {
            "en" => Some(Self::English),
            "zh" => Some(Self::Chinese),
            _ => None,
        }
    }

    /// The one that an `Accept-Language` header likes best (RFC 9110 §12.5.4).
    pub fn preferred(header: &str) -> Self {
        let weighted = header.split(',').filter_map(|range| {
            let (tag, weight) = range.split_once(';').unwrap_or((range, "q=1"));
            let weight: f32 = weight.split_once('=')?.1.trim().parse().ok()?;
            Self::of_tag(tag).filter(|_| weight > 0.0).map(|language| (language, weight))
        });
        let best = weighted.min_by(|(_, one), (_, other)| other.total_cmp(one));
        best.map(|(language, _)| language).unwrap_or_default()
    }

    /// Its BCP 47 tag.
    pub fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Chinese => "zh-CN",
        }
    }
}
