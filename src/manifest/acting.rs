//! What a manifest says about spending, approval and how often an agent may call.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Action, FieldPath, Label, Manifest, Route};
use crate::protocol::{Language, Limits, Measure};

/// When a user is asked before an action, besides above their own amount and before what cannot be undone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approval {
    /// Never. A call that is beyond a limit is refused.
    #[default]
    None,
    /// When a call is beyond a limit.
    OverLimit,
    /// Each time. A call that is beyond a limit is refused.
    Always,
    /// No agent can perform it.
    PersonOnly,
}

/// Who says what an action spends.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TermSource {
    /// The request's body.
    Request(TermFields),
    /// The answer of this route to the same request.
    Quote(#[serde(skip)] Route, TermFields),
    /// The handler, through the guard.
    Handler,
}

/// Where a document states what is spent.
#[derive(Clone, Debug, Serialize)]
pub struct TermFields {
    /// How much.
    pub amount: Term,
    /// An ISO 4217 code or, as a constant, what is counted.
    pub currency: Term,
    /// Who is paid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payee: Option<Term>,
    /// What the amount counts.
    pub unit: Unit,
}

/// Where one term comes from.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Term {
    /// A field of the document.
    Field(FieldPath),
    /// The manifest.
    Value(String),
}

/// What an amount counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// The currency itself, such as euros.
    #[default]
    Major,
    /// Its smallest part, such as cents.
    Minor,
}

/// A sentence with `{name}` where a value of the request goes.
#[derive(Clone, Debug, Serialize)]
pub struct Summary(Label);

/// How often agents may call. Each guard counts for itself.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Rates {
    /// With the tokens of one grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_grant: Option<Rate>,
    /// As one agent, for all of its users.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_agent: Option<Rate>,
}

/// So many calls in so many seconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rate {
    /// How many, which may all come at once.
    pub calls: NonZeroU32,
    /// In how long.
    pub seconds: u32,
}

impl Manifest {
    /// The actions that need a scope of `resource`.
    pub fn actions_of(&self, resource: &str) -> impl Iterator<Item = &Action> {
        self.actions().iter().filter(move |action| action.resource() == Some(resource))
    }

    /// Refuses limits on `resource` that would look like protection and give none.
    pub fn check_limits(&self, resource: &str, limits: &Limits) -> Result<(), &'static str> {
        let names: HashSet<_> = self.actions_of(resource).map(|action| &action.name).collect();
        let counts = |unit: &Measure| {
            let mut sources = self.actions_of(resource).filter_map(|action| action.terms.as_ref());
            sources.any(|source| {
                matches!(source, TermSource::Handler) || source.measure().as_ref() == Some(unit)
            })
        };
        if limits.currency.as_ref().is_some_and(|unit| unit.currency().is_none() && !counts(unit)) {
            Err("`currency` is neither a code such as EUR nor something that its actions count")
        } else if limits.needs_terms()
            && self.actions_of(resource).all(|action| action.terms.is_none())
        {
            Err("none of its actions says what it spends")
        } else if !limits.off_limits.iter().all(|name| names.contains(name)) {
            Err("`off_limits` names something that is not one of its actions")
        } else {
            Ok(())
        }
    }
}

impl TermSource {
    /// The currency or the counted unit, if the manifest fixes it.
    pub fn measure(&self) -> Option<Measure> {
        match self {
            Self::Request(TermFields { currency: Term::Value(text), .. })
            | Self::Quote(_, TermFields { currency: Term::Value(text), .. }) => text.parse().ok(),
            _ => None,
        }
    }
}

impl Summary {
    /// The names in braces.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.wordings().flat_map(|text| text.split(['{', '}']).skip(1).step_by(2))
    }

    /// The sentence, with what `value` gives for each name.
    pub fn fill(&self, language: Language, value: impl Fn(&str) -> String) -> String {
        let pieces = self.0.get(language).split(['{', '}']).enumerate();
        pieces
            .map(|(index, piece)| if index % 2 == 0 { piece.to_owned() } else { value(piece) })
            .collect()
    }
}

impl TryFrom<Label> for Summary {
    type Error = &'static str;

    fn try_from(label: Label) -> Result<Self, Self::Error> {
        let pairs_up = |text: &str| {
            let braces = text.matches(['{', '}']).collect::<String>();
            braces == "{}".repeat(braces.len() / 2)
        };
        if !label.wordings().all(pairs_up) {
            return Err("its braces do not pair up");
        }
        Ok(Self(label))
    }
}

impl Rate {
    /// How long it takes to earn one more call.
    pub fn pause(self) -> Duration {
        Duration::from_secs(self.seconds.into()) / self.calls.get()
    }
}

impl FromStr for Rate {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let text = text.to_ascii_lowercase().replace(" per ", "/");
        let (calls, unit) = text.split_once('/').ok_or(())?;
        let units = [("second", 1), ("minute", 60), ("hour", 3600), ("day", 86_400)];
        let (_, seconds) = units.into_iter().find(|(name, _)| *name == unit.trim()).ok_or(())?;
        let calls =
            calls.trim().parse::<NonZeroU32>().ok().filter(|calls| calls.get() <= 1_000_000_000);
        Ok(Self { calls: calls.ok_or(())?, seconds })
    }
}
