//! The part of a form that limits a grant to a period or to chosen records.

use std::collections::BTreeSet;

use askama::Template;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use crate::manifest::Resource;
use crate::protocol::{Bounds, Moment};
use crate::server::params::Params;
use crate::server::words::{Locale, Phrase};

/// The offsets in use that are not whole hours, in minutes.
const ODD_ZONES: [i32; 13] = [-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825];

#[derive(Template)]
#[template(path = "bounds.html")]
pub(super) struct BoundsChoice<'a> {
    pub t: &'a Locale,
    pub name: &'a str,
    pub resource: &'a Resource,
    /// What the agent asked for, which the user can only narrow.
    pub asked: &'a Bounds,
    /// The form as it was sent, when it is shown again.
    pub form: Option<&'a Params>,
}

impl BoundsChoice<'_> {
    /// What the user chose in `form`, or why that cannot be granted.
    pub fn chosen(&self) -> Result<Bounds, Phrase> {
        let start_of = |key, days_later| {
            let text = Some(self.typed(key))
                .filter(|text| !text.is_empty() && !self.resource.time.is_empty());
            let moment = |text: &str| {
                let day = text
                    .parse::<Date>()
                    .ok()
                    // A browser sends a year of two digits as it was typed.
                    .filter(|day| day.year() >= 1000)?
                    .checked_add(jiff::Span::new().days(days_later))
                    .ok()?;
                Some(Moment { at: self.zone().to_timestamp(day.into()).ok()?, offset: self.zone() })
            };
            text.map(|text| moment(text).ok_or_else(|| self.t.say("fault-day"))).transpose()
        };
        let ids: Option<BTreeSet<_>> = match &self.asked.ids {
            Some(asked) => Some(asked.iter().filter(|id| self.is_ticked(id)).cloned().collect()),
            None if self.resource.id.is_none() || self.typed("ids").is_empty() => None,
            None => {
                let ids = self.typed("ids").split([',', '，', '\n']).map(str::trim);
                Some(ids.filter(|id| !id.is_empty()).map(str::to_owned).collect())
            }
        };
        let typed = Bounds { from: start_of("from", 0)?, until: start_of("to", 1)?, ids };
        let bounds = typed.and(self.asked);
        if typed.fault().is_none() && bounds.fault().is_some() {
            return Err(self.t.say("fault-outside"));
        }
        bounds
            .fault()
            .map_or(Ok(bounds), |cause| Err(self.t.say("fault-bounds").with("cause", cause)))
    }

    fn typed(&self, key: &str) -> &str {
        self.form
            .and_then(|form| form.get(&format!("{key}:{}", self.name)))
            .unwrap_or_default()
            .trim()
    }

    fn is_ticked(&self, id: &str) -> bool {
        let value = format!("{}:{id}", self.name);
        self.form.is_none_or(|form| form.all("allow_record").any(|ticked| ticked == value))
    }

    fn zone(&self) -> Offset {
        let chosen =
            self.typed("zone").parse().ok().and_then(|seconds| Offset::from_seconds(seconds).ok());
        let own = || self.t.local(self.t.now).offset();
        chosen.unwrap_or_else(|| if self.asked.has_period() { self.asked.offset() } else { own() })
    }

    /// Each offset in seconds, with its name.
    fn zones(&self) -> Vec<(i32, String)> {
        let minutes = (-12..=14).map(|hours| hours * 60).chain(ODD_ZONES);
        let seconds: BTreeSet<_> =
            minutes.map(|minutes| minutes * 60).chain([self.zone().seconds()]).collect();
        seconds.into_iter().map(|seconds| (seconds, zone_name(seconds))).collect()
    }
}

/// The period of `bounds` in words, if they have one.
pub(super) fn period(t: &Locale, bounds: &Bounds) -> Option<String> {
    let offset = bounds.offset();
    let [from, until] = [bounds.from, bounds.until]
        .map(|moment| moment.map(|moment| offset.to_datetime(moment.at)));
    let is_days = [from, until].iter().flatten().all(|time| time.time() == Time::midnight());
    // People name the last day, not the first one after it.
    let until = until.map(|until| if is_days { until.yesterday().unwrap_or(until) } else { until });
    let write = |time: DateTime| if is_days { t.day(time) } else { t.minute(time) };
    let words = match (from.map(write), until.map(write)) {
        (Some(from), Some(until)) if from == until => t.say("period-on").with("from", &from),
        (Some(from), Some(until)) => {
            t.say("period-between").with("from", &from).with("until", &until)
        }
        (Some(from), None) => t.say("period-from").with("from", &from),
        (None, until) => t.say("period-until").with("until", &until?),
    };
    Some(words.with("zone", &zone_name(offset.seconds())).plain())
}

fn zone_name(seconds: i32) -> String {
    let (sign, minutes) = (if seconds < 0 { '−' } else { '+' }, seconds.abs() / 60);
    if seconds == 0 {
        "UTC".into()
    } else {
        format!("UTC{sign}{}:{:02}", minutes / 60, minutes % 60)
    }
}
