//! What agents have spent and asked for, in words for their user.

use std::collections::BTreeMap;

use crate::protocol::{Limits, Measure, Period};
use crate::server::store::{Operation, State, Totals};
use crate::server::words::{Locale, Phrase, When};

/// One operation.
pub(super) struct Line {
    pub id: String,
    pub summary: String,
    pub amount: String,
    pub when: When,
    pub outcome: Outcome,
    /// Whether it has an approval's page.
    pub was_asked: bool,
}

pub(super) struct Outcome {
    pub label: Phrase,
    /// The class of its tag.
    pub tone: &'static str,
    pub meaning: Phrase,
}

/// How much of one budget is gone, or with none how much was spent.
pub(super) struct Balance {
    pub words: Phrase,
    /// What is spent, and the budget.
    pub meter: Option<(String, String)>,
}

impl Line {
    pub fn new(t: &Locale, operation: Operation, status: State) -> Self {
        let terms = operation.shown.terms.as_ref();
        Self {
            amount: terms.map(|terms| terms.currency.show(terms.amount)).unwrap_or_default(),
            when: t.when(operation.begun_at.unwrap_or(operation.created_at)),
            outcome: Outcome::of(t, &operation, status),
            was_asked: operation.expires_at.is_some(),
            summary: operation.shown.summary(t.language).into(),
            id: operation.id,
        }
    }
}

impl Outcome {
    pub fn of(t: &Locale, operation: &Operation, status: State) -> Self {
        let (name, tone) = match status {
            State::Waiting => ("waiting", "warn"),
            State::Approved => ("approved", "good"),
            State::Declined => ("declined", "bad"),
            State::Expired => ("blocked", "bad"),
            State::Replaced => ("replaced", ""),
            State::Reserved if operation.begun_at.is_some_and(|at| t.now < at + 60) => {
                ("running", "warn")
            }
            State::Reserved => ("unknown", "warn"),
            State::Performed => ("done", "good"),
            State::Refused | State::NotPerformed => ("not-done", ""),
        };
        Self { label: t.pick("state", name), tone, meaning: t.pick("meaning", name) }
    }
}

impl Balance {
    /// One for each budget in `limits`, and one for each other currency in `totals`.
    pub fn all<'a>(
        t: &Locale,
        limits: impl IntoIterator<Item = &'a Limits>,
        mut totals: BTreeMap<String, Totals>,
    ) -> Vec<Self> {
        let (mut all, mut shown) = (Vec::new(), Vec::new());
        for (limits, currency) in
            limits.into_iter().filter_map(|limits| Some((limits, limits.currency.as_ref()?)))
        {
            for (period, budget) in &limits.budget {
                let spent = totals
                    .get(currency.as_str())
                    .map(|totals| totals.spent(*period, t.now))
                    .unwrap_or_default();
                let [gone, left, whole] =
                    [spent, budget.less(spent), *budget].map(|amount| currency.show(amount));
                let words = t.say("balance").with("spent", &gone).with("period", period.as_str());
                let words = words.with("left", &left).with("budget", &whole);
                all.push(Self { words, meter: Some((spent.to_string(), budget.to_string())) });
                shown.push(currency.as_str());
            }
        }
        totals.retain(|currency, _| !shown.contains(&currency.as_str()));
        let unlimited = totals.into_iter().filter_map(|(currency, totals)| {
            let currency = currency.parse::<Measure>().ok()?;
            let [month, total] = [Period::Month, Period::Total]
                .map(|period| currency.show(totals.spent(period, t.now)));
            Some(Self {
                words: t.say("balance-open").with("month", &month).with("total", &total),
                meter: None,
            })
        });
        all.into_iter().chain(unlimited).collect()
    }
}
