//! How much an agent may spend, with whom, and when its user is asked first.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Amount, Measure};

/// The most that payees and actions may take up, so that they fit in a token.
const MAX_NAME_BYTES: usize = 4 << 10;

/// The limits on the actions of one resource. The default is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// What the amounts are in: a currency, or a counted unit.
    #[serde(alias = "unit", skip_serializing_if = "Option::is_none")]
    pub currency: Option<Measure>,
    /// The most for one action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_action: Option<Amount>,
    /// The most in each period, counting all that the agent spends for this user.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub budget: BTreeMap<Period, Amount>,
    /// The only ones who may be paid, spelt as the service does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payees: Option<BTreeSet<String>>,
    /// Above this, the user is asked first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ask_above: Option<Amount>,
    /// The names of actions that may not be called.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub off_limits: BTreeSet<String>,
    /// Whether the user chose not to be asked about irreversible actions within the limits.
    /// In a request it is ignored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip_approval: bool,
}

/// A span of the calendar in UTC, whose weeks start on Monday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Period {
    Day,
    Week,
    Month,
    Total,
}

impl Limits {
    /// Whether there are none.
    pub fn is_open(&self) -> bool {
        *self == Self::default()
    }

    /// Whether there is a most that can be spent.
    pub fn has_ceiling(&self) -> bool {
        self.per_action.is_some() || !self.budget.is_empty()
    }

    /// Whether any of them depends on an action's terms.
    pub fn needs_terms(&self) -> bool {
        self.has_ceiling() || self.ask_above.is_some() || self.payees.is_some()
    }

    /// These, tightened by `other`, whose `skip_approval` counts for nothing.
    pub fn and(&self, other: &Self) -> Result<Self, &'static str> {
        if self
            .currency
            .as_ref()
            .zip(other.currency.as_ref())
            .is_some_and(|(ours, theirs)| ours != theirs)
        {
            return Err("the limits are in another currency already");
        }
        let least = |ours: Option<Amount>, theirs| ours.into_iter().chain(theirs).min();
        let mut budget = self.budget.clone();
        for (period, amount) in &other.budget {
            budget
                .entry(*period)
                .and_modify(|ours| *ours = (*ours).min(*amount))
                .or_insert(*amount);
        }
        let both = Self {
            currency: self.currency.clone().or_else(|| other.currency.clone()),
            per_action: least(self.per_action, other.per_action),
            budget,
            payees: match (&self.payees, &other.payees) {
                (Some(ours), Some(theirs)) => Some(ours & theirs),
                (ours, theirs) => ours.as_ref().or(theirs.as_ref()).cloned(),
            },
            ask_above: least(self.ask_above, other.ask_above),
            off_limits: &self.off_limits | &other.off_limits,
            skip_approval: self.skip_approval,
        };
        both.fault().map_or(Ok(both), Err)
    }

    fn fault(&self) -> Option<&'static str> {
        let names = || self.payees.iter().flatten().chain(&self.off_limits);
        if self.currency.is_none() && (self.has_ceiling() || self.ask_above.is_some()) {
            Some("an amount needs a currency")
        } else if self.payees.as_ref().is_some_and(BTreeSet::is_empty) {
            Some("no payee is left")
        } else if names().any(|name| name.is_empty() || name.contains(char::is_control)) {
            Some("a payee or an action is empty or holds a control character")
        } else if names().map(|name| name.len() + 3).sum::<usize>() > MAX_NAME_BYTES {
            Some("the payees and actions take up more than 4 KiB")
        } else {
            None
        }
    }
}

impl Period {
    /// Every period, the shortest first.
    pub const ALL: [Self; 4] = [Self::Day, Self::Week, Self::Month, Self::Total];

    /// A number for the span in which `time`, in Unix seconds, lies. A later span has a greater one.
    pub fn at(self, time: i64) -> i64 {
        let day = time.div_euclid(24 * 60 * 60);
        match self {
            Self::Day => day,
            // Day 0 was a Thursday.
            Self::Week => (day + 3).div_euclid(7),
            Self::Month => {
                let date = jiff::tz::Offset::UTC
                    .to_datetime(jiff::Timestamp::from_second(time).unwrap_or_default());
                i64::from(date.year()) * 12 + i64::from(date.month())
            }
            Self::Total => 0,
        }
    }

    /// Its name in a token.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Total => "total",
        }
    }
}
