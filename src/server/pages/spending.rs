//! What agents have spent and asked for, in words for their user.

use std::collections::BTreeMap;

use super::when::When;
use crate::protocol::{Limits, Measure, Period};
use crate::server::store::{Operation, State, Totals};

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
    pub label: &'static str,
    /// The class of its tag.
    pub tone: &'static str,
    pub meaning: &'static str,
}

/// How much of one budget is gone, or with none how much was spent.
pub(super) struct Balance {
    pub words: String,
    /// What is spent, and the budget.
    pub meter: Option<(String, String)>,
}

impl Line {
    pub fn new(operation: Operation, status: State, now: i64) -> Self {
        let terms = operation.shown.terms.as_ref();
        Self {
            amount: terms.map(|terms| terms.currency.show(terms.amount)).unwrap_or_default(),
            when: When::new(operation.begun_at.unwrap_or(operation.created_at), now),
            outcome: Outcome::of(&operation, status, now),
            was_asked: operation.expires_at.is_some(),
            summary: operation.shown.0.summary,
            id: operation.id,
        }
    }
}

impl Outcome {
    pub fn of(operation: &Operation, status: State, now: i64) -> Self {
        let (label, tone, meaning) = match status {
            State::Waiting => ("Waiting for you", "warn", "Nothing was done yet."),
            State::Approved => {
                ("Approved", "good", "The agent can now do this, once. You can go back to it.")
            }
            State::Declined => ("Declined", "bad", "Nothing was done."),
            State::Expired => (
                "Blocked",
                "bad",
                "It was not approved and used in time, or the access ended. Nothing was done.",
            ),
            State::Replaced => {
                ("Replaced", "", "Its terms changed, so nothing was done under these.")
            }
            State::Reserved if operation.begun_at.is_some_and(|at| now < at + 60) => {
                ("In progress", "warn", "The amount is reserved.")
            }
            State::Reserved => (
                "Outcome unknown",
                "warn",
                "The service has not said whether it did this. The amount stays reserved until it does.",
            ),
            State::Performed => ("Done", "good", "The service did this."),
            State::Refused | State::NotPerformed => {
                ("Not done", "", "The service did not do this, and nothing was spent.")
            }
        };
        Self { label, tone, meaning }
    }
}

impl Balance {
    /// One for each budget in `limits`, and one for each other currency in `totals`.
    pub fn all<'a>(
        limits: impl IntoIterator<Item = &'a Limits>,
        mut totals: BTreeMap<String, Totals>,
        now: i64,
    ) -> Vec<Self> {
        let (mut all, mut shown) = (Vec::new(), Vec::new());
        for (limits, currency) in
            limits.into_iter().filter_map(|limits| Some((limits, limits.currency.as_ref()?)))
        {
            for (period, budget) in &limits.budget {
                let spent = totals
                    .get(currency.as_str())
                    .map(|totals| totals.spent(*period, now))
                    .unwrap_or_default();
                let [left, whole] =
                    [budget.less(spent), *budget].map(|amount| currency.show(amount));
                let words =
                    format!("{} {}. {left} of {whole} left", currency.show(spent), span(*period));
                all.push(Self { words, meter: Some((spent.to_string(), budget.to_string())) });
                shown.push(currency.as_str());
            }
        }
        totals.retain(|currency, _| !shown.contains(&currency.as_str()));
        let unlimited = totals.into_iter().filter_map(|(currency, totals)| {
            let [month, total] =
                [Period::Month, Period::Total].map(|period| totals.spent(period, now));
            let currency = currency.parse::<Measure>().ok()?;
            Some(Self {
                words: format!(
                    "{} this month, {} in all",
                    currency.show(month),
                    currency.show(total)
                ),
                meter: None,
            })
        });
        all.into_iter().chain(unlimited).collect()
    }
}

fn span(period: Period) -> &'static str {
    match period {
        Period::Day => "today",
        Period::Week => "this week",
        Period::Month => "this month",
        Period::Total => "in all",
    }
}
