//! The part of the consent and account pages that limits what an agent spends and does.

use std::collections::BTreeSet;

use askama::Template;

use crate::Manifest;
use crate::manifest::{Action, Approval, TermSource};
use crate::protocol::{Access, Amount, Limits, Measure, Period, Scope};
use crate::server::params::Params;
use crate::server::words::{Locale, Phrase, visible};

#[derive(Template)]
#[template(path = "limits.html")]
pub(super) struct LimitsChoice<'a> {
    t: &'a Locale,
    manifest: &'a Manifest,
    name: &'a str,
    /// Those that the scopes allow, and that change or spend something.
    actions: Vec<&'a Action>,
    /// What the agent proposed or the grant has, which the user can only tighten.
    current: &'a Limits,
    /// The form as it was sent, when it is shown again.
    form: Option<&'a Params>,
    is_unfolded: bool,
}

impl<'a> LimitsChoice<'a> {
    pub fn new(
        t: &'a Locale,
        manifest: &'a Manifest,
        access: &'a Access,
        name: &'a str,
        form: Option<&'a Params>,
    ) -> Self {
        let is_allowed = |action: &&Action| {
            action.scope.as_ref().is_some_and(|scope| access.has_scope(scope.as_str()))
        };
        let acts = |action: &&Action| {
            (action.changes || action.may_ask()) && action.approval != Approval::PersonOnly
        };
        let actions = manifest.actions_of(name).filter(is_allowed).filter(acts).collect();
        Self {
            t,
            manifest,
            name,
            actions,
            current: access.limits(name),
            form,
            is_unfolded: form.is_some(),
        }
    }

    /// For each resource of `access` that has anything to choose.
    pub fn all(
        t: &'a Locale,
        manifest: &'a Manifest,
        access: &'a Access,
        form: Option<&'a Params>,
    ) -> Vec<(&'a str, Self)> {
        let names: BTreeSet<_> = access.scopes().map(Scope::resource).collect();
        let all = names.into_iter().map(|name| (name, Self::new(t, manifest, access, name, form)));
        all.filter(|(_, choice)| choice.is_offered()).collect()
    }

    /// Has its form start unfolded.
    pub fn unfolded(self) -> Self {
        Self { is_unfolded: true, ..self }
    }

    /// Whether there is anything to choose.
    fn is_offered(&self) -> bool {
        !self.actions.is_empty()
    }

    /// What the user chose in `form`, or why that cannot be granted.
    pub fn chosen(&self) -> Result<Limits, Phrase> {
        let named = Some(self.typed("currency"))
            .filter(|text| !text.is_empty() && self.spends())
            .map(|text| currency(self.t, text))
            .transpose()?;
        let measure = self.measure().or(named);
        let amount = |key| {
            Some(self.typed(key))
                .filter(|text| !text.is_empty() && self.spends())
                .map(|text| amount(self.t, text, measure.as_ref()))
                .transpose()
        };
        let payees: BTreeSet<_> = self
            .typed("payees")
            .lines()
            .map(str::trim)
            .filter(|payee| !payee.is_empty())
            .map(str::to_owned)
            .collect();
        let mut typed = Limits {
            per_action: amount("most")?,
            budget: amount("budget")?.map(|most| (self.period(), most)).into_iter().collect(),
            payees: Some(payees).filter(|payees| !payees.is_empty() && self.spends()),
            ask_above: amount("ask")?,
            off_limits: self
                .actions
                .iter()
                .filter(|action| self.is_off(action))
                .map(|action| action.name.clone())
                .collect(),
            ..Limits::default()
        };
        typed.currency = measure.filter(|_| typed.has_ceiling() || typed.ask_above.is_some());
        let mut both = self
            .current
            .and(&typed)
            .map_err(|cause| self.t.say("fault-limits").with("cause", cause))?;
        let is_tighter = typed.per_action.is_none_or(|most| both.per_action == Some(most))
            && typed.ask_above.is_none_or(|most| both.ask_above == Some(most))
            && typed.budget.iter().all(|(period, most)| both.budget.get(period) == Some(most))
            && (typed.payees.is_none() || typed.payees == both.payees);
        if !is_tighter {
            return Err(self.t.say("fault-looser"));
        }
        both.skip_approval = self.can_skip() && self.skips();
        if both.skip_approval && self.spends() && !both.has_ceiling() {
            return Err(self.t.say("fault-skip"));
        }
        Ok(both)
    }

    fn spends(&self) -> bool {
        self.actions.iter().any(|action| action.terms.is_some())
    }

    fn can_skip(&self) -> bool {
        self.actions.iter().any(|action| {
            action.is_irreversible && action.approval != Approval::Always && !action.needs_passkey
        })
    }

    fn asks_when_over(&self) -> bool {
        self.actions.iter().any(|action| action.approval == Approval::OverLimit)
    }

    /// What amounts are in, unless the user has yet to say.
    fn measure(&self) -> Option<Measure> {
        let mut fixed =
            self.actions.iter().filter_map(|action| action.terms.as_ref()).map(TermSource::measure);
        let first = fixed.next().flatten();
        self.current
            .currency
            .clone()
            .or(first.clone().filter(|_| fixed.all(|other| other == first)))
    }

    fn typed(&self, key: &str) -> &str {
        self.form
            .and_then(|form| form.get(&format!("{key}:{}", self.name)))
            .unwrap_or_default()
            .trim()
    }

    fn period(&self) -> Period {
        period(self.typed("per"))
            .or(self.current.budget.keys().next().copied())
            .unwrap_or(Period::Month)
    }

    fn skips(&self) -> bool {
        self.form.map_or(self.current.skip_approval, |form| {
            form.all("skip_approval").any(|name| name == self.name)
        })
    }

    fn is_off(&self, action: &Action) -> bool {
        self.current.off_limits.contains(&action.name)
            || self.form.is_some_and(|form| form.all("off_limits").any(|name| name == action.name))
    }
}

/// Each of `limits` in words.
pub(super) fn words(t: &Locale, manifest: &Manifest, limits: &Limits) -> Vec<String> {
    let most = |id, amount: &Amount| {
        t.say(id).with(
            "amount",
            &limits.currency.as_ref().map(|own| own.show(*amount)).unwrap_or_default(),
        )
    };
    let names = |id, names: Vec<String>| {
        (!names.is_empty()).then(|| t.say(id).with("names", &names.join(", ")))
    };
    let forbidden =
        manifest.actions().iter().filter(|action| limits.off_limits.contains(&action.name));
    (limits.per_action.iter().map(|amount| most("limit-action", amount)))
        .chain(
            limits.budget.iter().map(|(period, amount)| {
                most("limit-budget", amount).with("period", period.as_str())
            }),
        )
        .chain(limits.ask_above.iter().map(|amount| most("limit-ask", amount)))
        .chain(names(
            "limit-payees",
            limits.payees.iter().flatten().map(|name| visible(name)).collect(),
        ))
        .chain(names(
            "limit-never",
            forbidden.map(|action| t.label(&action.label).into()).collect(),
        ))
        .map(|phrase| phrase.plain())
        .collect()
}

pub(super) fn period(name: &str) -> Option<Period> {
    Period::ALL.into_iter().find(|period| period.as_str() == name)
}

pub(super) fn currency(t: &Locale, typed: &str) -> Result<Measure, Phrase> {
    let measure = if typed == "€" { "EUR" } else { typed }
        .parse::<Measure>()
        .ok()
        .filter(|measure| measure.currency().is_some());
    measure.ok_or_else(|| t.say("fault-currency"))
}

/// An amount with a point or a comma before its decimals, and perhaps its currency or spaces.
pub(super) fn amount(t: &Locale, typed: &str, measure: Option<&Measure>) -> Result<Amount, Phrase> {
    let measure = measure.ok_or_else(|| t.say("fault-no-currency"))?;
    let symbol =
        measure.currency().map(|currency| currency.symbol().to_string()).unwrap_or_default();
    // A Chinese input method types digits and marks at full width.
    let narrow =
        |c| if ('！'..='～').contains(&c) { char::from((c as u32 - 0xfee0) as u8) } else { c };
    let typed: String = typed.chars().map(narrow).collect();
    let text = typed
        .to_lowercase()
        .replace(&measure.as_str().to_lowercase(), "")
        .replace(&symbol.to_lowercase(), "");
    let text = text.replace(char::is_whitespace, "").replace(',', ".");
    // 1,000 is a thousand to some and one to others.
    let decimals = text.rsplit_once('.').map_or(0, |(_, decimals)| decimals.len());
    let is_clear =
        decimals <= measure.decimals() as usize && !(decimals == 3 && typed.contains(','));
    let example = if measure.decimals() == 0 { "1200" } else { "1200.50" };
    let wrong =
        || t.say("fault-amount").with("currency", measure.as_str()).with("example", example);
    text.parse().ok().filter(|_| is_clear).ok_or_else(wrong)
}
