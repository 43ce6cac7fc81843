//! What an action spends.

use std::fmt;
use std::str::FromStr;

use iso_currency::Currency;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Scope, excerpt};

/// Small enough that sums stay exact in a decimal's 28 digits.
const MAX_WHOLE_DIGITS: usize = 15;
const MAX_DECIMALS: u32 = 6;
const MAX_PAYEE_BYTES: usize = 200;

/// What a request spends.
///
/// The guard puts it in the extensions of each request whose terms it knows beforehand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Terms {
    /// In the currency itself, whichever unit the request used.
    pub amount: Amount,
    /// The currency, or what is counted.
    pub currency: Measure,
    /// Who is paid, if the service says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payee: Option<String>,
}

/// An exact decimal that is never negative. In JSON it is text, such as `"9.50"`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(value_type = String))]
#[serde(try_from = "String", into = "String")]
pub struct Amount(Decimal);

/// An ISO 4217 currency in capitals, or the name of a counted unit in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(try_from = "String")]
pub struct Measure(String);

/// Text that is no amount, currency or payee.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TermsError(String);

impl Terms {
    /// `amount` is in plain digits, such as `9.50`.
    pub fn new(amount: &str, currency: &str, payee: Option<&str>) -> Result<Self, TermsError> {
        Self {
            amount: amount.parse()?,
            currency: currency.parse()?,
            payee: payee.map(str::to_owned),
        }
        .checked()
    }

    /// Refuses what a service would have to round, and a payee that no page could show.
    pub fn checked(mut self) -> Result<Self, TermsError> {
        let (written, most) = (self.amount.0.scale(), self.currency.decimals());
        // To some services, 1.000 is a thousand.
        if self.amount.0.normalize().scale() > most || (written == 3 && most < 3) {
            return Err(TermsError(format!(
                "the amount has more decimals than {} has",
                self.currency
            )));
        }
        if self.payee.as_ref().is_some_and(|payee| {
            !(1..=MAX_PAYEE_BYTES).contains(&payee.len()) || payee.contains(char::is_control)
        }) {
            return Err(TermsError(
                "the payee must be 1 to 200 bytes, with no control character".into(),
            ));
        }
        self.amount.0.rescale(written.min(most));
        Ok(self)
    }
}

impl Amount {
    /// The amount that is `text` of the smallest part of `measure`, such as cents.
    pub(crate) fn of_smallest(text: &str, measure: &Measure) -> Option<Self> {
        let mut amount = text.parse::<Self>().ok().filter(|amount| amount.0.scale() == 0)?;
        amount.0.set_scale(measure.currency()?.exponent()?.into()).ok().map(|()| amount)
    }

    /// The number itself.
    pub fn decimal(self) -> Decimal {
        self.0
    }

    /// The sum, unless it is too large to be an amount.
    pub fn plus(self, other: Self) -> Option<Self> {
        self.0.checked_add(other.0)?.to_string().parse().ok()
    }

    /// What is left of this after `other`, which is never less than nothing.
    #[must_use]
    pub fn less(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0).max(Decimal::ZERO))
    }
}

impl Measure {
    /// The currency, unless it is a counted unit.
    pub fn currency(&self) -> Option<Currency> {
        Currency::from_code(&self.0)
    }

    /// How many decimals an amount of it can have.
    pub fn decimals(&self) -> u32 {
        self.currency().map_or(0, |currency| currency.exponent().map_or(MAX_DECIMALS, u32::from))
    }

    /// Its code or name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `amount` of it, for people: `9.50 EUR`.
    pub fn show(&self, amount: Amount) -> String {
        let mut number = amount.0.normalize();
        number.rescale(number.scale().max(self.decimals().min(3)));
        format!("{number} {self}")
    }
}

impl FromStr for Amount {
    type Err = TermsError;

    /// Reads digits with at most one point among them: no sign, exponent or separator.
    fn from_str(text: &str) -> Result<Self, TermsError> {
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let is_plain = text.splitn(2, '.').all(is_digits)
            && text.find('.').unwrap_or(text.len()) <= MAX_WHOLE_DIGITS;
        let number = Decimal::from_str_exact(text)
            .ok()
            .filter(|number| is_plain && number.normalize().scale() <= MAX_DECIMALS);
        let wrong = || {
            TermsError(format!(
                "`{}` is not an amount in at most 15 plain digits, such as 9.50",
                excerpt(text)
            ))
        };
        number.map(Self).ok_or_else(wrong)
    }
}

impl FromStr for Measure {
    type Err = TermsError;

    fn from_str(text: &str) -> Result<Self, TermsError> {
        match Currency::from_code(&text.to_ascii_uppercase()) {
            Some(currency) => Ok(Self(currency.code().into())),
            None if Scope::is_name(text) => Ok(Self(text.to_ascii_lowercase())),
            None => {
                Err(TermsError(format!("`{}` is not a currency code such as EUR", excerpt(text))))
            }
        }
    }
}

impl TryFrom<String> for Amount {
    type Error = TermsError;

    fn try_from(text: String) -> Result<Self, TermsError> {
        text.parse()
    }
}

impl TryFrom<String> for Measure {
    type Error = TermsError;

    fn try_from(text: String) -> Result<Self, TermsError> {
        text.parse()
    }
}

impl From<Amount> for String {
    fn from(amount: Amount) -> Self {
        amount.to_string()
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
