//! A reader's language and time zone, and times in their words.

use askama::Template;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::{Phrase, say};
use crate::manifest::Label;
use crate::protocol::Language;
use crate::server::store::User;

#[derive(Clone)]
pub(in crate::server) struct Locale {
    pub language: Language,
    pub zone: TimeZone,
    pub now: i64,
}

/// A time, as "5 minutes ago" if it is near.
#[derive(Clone, Template)]
#[template(
    ext = "html",
    source = r#"<time datetime="{{ at }}" title="{{ exact }}">{{ words }}</time>"#
)]
pub(in crate::server) struct When {
    at: Timestamp,
    exact: String,
    pub(super) words: String,
}

impl Locale {
    /// In UTC, unless `zone` is the IANA name of another.
    pub fn new(language: Language, zone: Option<&str>, now: i64) -> Self {
        let zone = zone.and_then(|name| TimeZone::get(name).ok()).filter(|zone| !zone.is_unknown());
        Self { language, zone: zone.unwrap_or(TimeZone::UTC), now }
    }

    /// For a user who is not at a page.
    pub fn of_user(user: &User, now: i64) -> Self {
        Self::new(user.language(), user.time_zone.as_deref(), now)
    }

    pub fn say(&self, id: &str) -> Phrase {
        say(self.language, id)
    }

    /// The message of `family` that is about `member`.
    pub fn pick(&self, family: &str, member: &str) -> Phrase {
        self.say(&format!("{family}-{member}"))
    }

    /// A subject and a text.
    pub fn mail(&self, id: &str, fill: impl Fn(Phrase) -> Phrase) -> [String; 2] {
        let [subject, text] = ["subject", "text"].map(|part| fill(self.pick(id, part)).plain());
        [subject, text + "\n"]
    }

    pub fn label<'a>(&self, label: &'a Label) -> &'a str {
        label.get(self.language)
    }

    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    pub fn local(&self, at: i64) -> ZonedDateTime {
        Timestamp::from_second(at).unwrap_or_default().to_zoned_datetime(self.zone.clone())
    }

    /// The day of `time`.
    pub fn day(&self, time: DateTime) -> String {
        time.strftime(&self.say("format-day").plain()).to_string()
    }

    /// The day and the minute of `time`.
    pub fn minute(&self, time: DateTime) -> String {
        time.strftime(&self.say("format-minute").plain()).to_string()
    }

    /// With the zone's name.
    pub fn exact(&self, at: i64) -> String {
        format!("{} {}", self.minute(self.local(at).datetime()), self.zone_name())
    }

    pub fn when(&self, at: i64) -> When {
        let way = if at > self.now { "ahead" } else { "ago" };
        let words = match (at.abs_diff(self.now) as usize).saturating_add(30) / 60 {
            0 => self.pick("moment", way),
            minutes @ ..60 => self.pick("minutes", way).count(minutes),
            minutes @ ..=1440 => self.pick("hours", way).count((minutes + 30) / 60),
            _ => self.say("on-day").with("day", &self.minute(self.local(at).datetime())),
        };
        self.time(at, words.plain())
    }

    /// Only the time of day.
    pub fn clock(&self, at: i64) -> When {
        self.time(at, self.local(at).strftime("%H:%M").to_string())
    }

    fn time(&self, at: i64, words: String) -> When {
        When { at: self.local(at).timestamp(), exact: self.exact(at), words }
    }
}

impl askama::filters::HtmlSafe for When {}
