//! How busy each of a user's agents has been, day by day.

use std::collections::HashMap;

use askama::Template;
use jiff::ToSpan;

use crate::server::audit::Kind;
use crate::server::words::Locale;
use crate::server::{App, Error};

const DAYS: usize = 14;
/// Of the tallest bar, in the units of the drawing.
const HEIGHT: i64 = 32;

#[derive(Clone, Default, Template)]
#[template(path = "chart.html")]
pub(super) struct Chart {
    /// For each day up to today, the calls that were not refused, and those that were.
    days: [[i64; 2]; DAYS],
}

impl Chart {
    /// By agent. Days are the user's own.
    pub async fn all(app: &App, t: &Locale, user: &str) -> Result<HashMap<String, Self>, Error> {
        let first = t.local(t.now).date().saturating_sub((DAYS as i64 - 1).days());
        let start = first
            .to_zoned_datetime(t.zone.clone())
            .map_or(t.now, |start| start.timestamp().as_second());
        let mut charts = HashMap::<_, Self>::new();
        for (agent, kind, at, records) in app.store.tallies(user, start).await? {
            let day =
                usize::try_from((t.local(at).date() - first).get_days()).unwrap_or(usize::MAX);
            let is_call = ![Kind::Own, Kind::Started].iter().any(|other| other.as_str() == kind);
            if let Some(day) =
                charts.entry(agent).or_default().days.get_mut(day).filter(|_| is_call)
            {
                day[usize::from(kind == Kind::Refused.as_str())] += records;
            }
        }
        Ok(charts)
    }

    pub fn calls(&self) -> usize {
        self.days.iter().flatten().sum::<i64>() as usize
    }

    pub fn refused(&self) -> usize {
        self.days.iter().map(|[_, refused]| refused).sum::<i64>() as usize
    }

    /// Each bar's class, left edge, top and height. Even one call shows.
    fn bars(&self) -> Vec<(&'static str, usize, i64, i64)> {
        let most = self.days.iter().map(|[done, refused]| done + refused).max().unwrap_or(0).max(1);
        let height = |calls: i64| if calls == 0 { 0 } else { (calls * (HEIGHT - 3) / most).max(3) };
        let bars = self.days.iter().enumerate().flat_map(|(day, calls)| {
            let ([done, refused], x) = (calls.map(height), day * 10);
            [
                ("idle", x, HEIGHT - 1, 1),
                ("done", x, HEIGHT - done, done),
                ("refused", x, HEIGHT - done - refused, refused),
            ]
        });
        bars.filter(|(.., height)| *height > 0).collect()
    }
}

impl askama::filters::HtmlSafe for Chart {}
