//! Which of a user's limits an action would break.

use serde::{Deserialize, Serialize};

use crate::protocol::{Amount, Language, Limits, Period, Terms};
use crate::server::store::Totals;
use crate::server::words::say;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::server) enum Breach {
    /// The action does not say what it spends, although it did when the user set the limits.
    NoTerms,
    Currency,
    PerAction,
    Payee,
    Budget(Period),
    /// The user's own budget, across all agents.
    Overall(Period),
}

impl Breach {
    /// All that `terms` break, of a grant's `limits` and the user's `overall` ones.
    pub(super) fn all(
        terms: &Terms,
        limits: &Limits,
        overall: &Limits,
        totals: &[Totals; 2],
        now: i64,
    ) -> Vec<Self> {
        let Terms { amount, currency, payee, .. } = terms;
        let over = |limits: &Limits, totals: &Totals| -> Vec<Period> {
            let is_over =
                |period: &Period, most: &Amount| *amount > most.less(totals.spent(*period, now));
            limits
                .budget
                .iter()
                .filter(|(period, most)| is_over(period, most))
                .map(|(period, _)| *period)
                .collect()
        };
        let mut all = Vec::new();
        if limits.currency.as_ref() == Some(currency) {
            all.extend(limits.per_action.filter(|most| amount > most).map(|_| Self::PerAction));
            all.extend(over(limits, &totals[0]).into_iter().map(Self::Budget));
        } else if limits.has_ceiling() {
            all.push(Self::Currency);
        }
        if limits
            .payees
            .as_ref()
            .is_some_and(|payees| payee.as_ref().is_none_or(|payee| !payees.contains(payee)))
        {
            all.push(Self::Payee);
        }
        if overall.currency.as_ref() == Some(currency) {
            all.extend(over(overall, &totals[1]).into_iter().map(Self::Overall));
        } else if overall.has_ceiling()
            && currency.currency().is_some()
            && !all.contains(&Self::Currency)
        {
            all.push(Self::Currency);
        }
        all
    }

    /// What the action is or does, in words that name no value.
    pub fn words(self, language: Language) -> String {
        let (id, period) = match self {
            Self::NoTerms => ("breach-no-terms", ""),
            Self::Currency => ("breach-currency", ""),
            Self::PerAction => ("breach-action", ""),
            Self::Payee => ("breach-payee", ""),
            Self::Budget(period) => ("breach-budget", period.as_str()),
            Self::Overall(period) => ("breach-overall", period.as_str()),
        };
        say(language, id).with("period", period).plain()
    }
}
