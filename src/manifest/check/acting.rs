//! Checking terms, approvals and rates.

use toml::Spanned;

use super::{Checker, quote, short};
use crate::manifest::file::{self, Constant, Text, TextOr};
use crate::manifest::{
    Action, Approval, FieldPath, Rates, Route, Step, Summary, Term, TermFields, TermSource, Unit,
};
use crate::protocol::{Amount, Measure, is_loopback};

impl Checker {
    pub(super) fn term_source(
        &mut self,
        written: &Spanned<TextOr<file::Terms>>,
        accepts: &[FieldPath],
        route: Option<&Route>,
    ) -> Option<TermSource> {
        let terms = match short(written) {
            Ok(word) if word.get_ref().trim().eq_ignore_ascii_case("handler") => {
                return Some(TermSource::Handler);
            }
            Ok(word) => {
                let remedy = r#"write "handler", or a table with `amount` and `currency`"#;
                self.report(&word, format!("{} is not a source of terms", quote(&word)), remedy);
                return None;
            }
            Err(terms) => terms,
        };
        let Some(text) = &terms.quote else {
            return self.terms(terms, Some(accepts)).map(TermSource::Request);
        };
        let is_known =
            |name: &str| route.is_some_and(|route| route.params().any(|own| own == name));
        let quoted = text
            .get_ref()
            .parse::<Route>()
            .ok()
            .filter(|quoted| Some(quoted) != route && quoted.params().all(is_known));
        if quoted.is_none() {
            let remedy = r#"write another route, such as "POST /quotes", with only the action's own parameters"#;
            self.report(text, format!("{} cannot give a quote", quote(text)), remedy);
        }
        let fields = self.terms(terms, None);
        Some(TermSource::Quote(quoted?, fields?))
    }

    /// With `accepts`, each field must be one that the request may hold.
    fn terms(
        &mut self,
        written: &file::Terms,
        accepts: Option<&[FieldPath]>,
    ) -> Option<TermFields> {
        let is_money =
            |text: &str| text.parse::<Measure>().ok().map(|measure| measure.currency().is_some());
        let amount = self.term(&written.amount, accepts, |text| text.parse::<Amount>().is_ok());
        let unit =
            written.unit.as_ref().and_then(|unit| self.choice(unit, "a unit")).unwrap_or_default();
        let currency = match (&written.currency, &written.counts) {
            (Some(currency), None) => {
                self.term(currency, accepts, |text| is_money(text) == Some(true))
            }
            (None, Some(name))
                if is_money(name.get_ref().trim()) == Some(false) && unit == Unit::Major =>
            {
                Some(Term::Value(name.get_ref().trim().to_ascii_lowercase()))
            }
            _ => {
                let remedy = r#"give either `currency`, or `counts` with a name such as "messages" and no `unit`"#;
                self.report(
                    &Text::new(written.amount.span(), String::new()),
                    "the terms do not say what the amount is in",
                    remedy,
                );
                None
            }
        };
        let payee = written.payee.as_ref().and_then(|payee| self.term(payee, accepts, |_| true));
        Some(TermFields { amount: amount?, currency: currency?, payee, unit })
    }

    fn term(
        &mut self,
        written: &Spanned<TextOr<Constant>>,
        accepts: Option<&[FieldPath]>,
        is_valid: impl Fn(&str) -> bool,
    ) -> Option<Term> {
        match short(written) {
            Ok(text) => {
                let path = self.field(&text)?;
                if accepts
                    .is_some_and(|accepts| !accepts.iter().any(|accepted| accepted.covers(&path)))
                {
                    let remedy = r#"add it to `accepts`, or write a constant as { value = "…" }"#;
                    self.report(
                        &text,
                        format!("the term {} is not an accepted field", quote(&text)),
                        remedy,
                    );
                }
                Some(Term::Field(path))
            }
            Err(Constant { value }) => {
                let text = self.words(value);
                if !is_valid(&text) {
                    let remedy = r#"write an amount as "9.50", and a currency as "EUR""#;
                    self.report(
                        value,
                        format!("{} is not valid for this term", quote(value)),
                        remedy,
                    );
                }
                Some(Term::Value(text))
            }
        }
    }

    pub(super) fn summary(&mut self, text: &file::Label) -> Option<Summary> {
        let remedy = r#"write a sentence such as "Buy {sku} from {merchant}""#;
        let parsed = Summary::try_from(self.label(text));
        parsed
            .map_err(|why| self.report(text, format!("the summary is not valid: {why}"), remedy))
            .ok()
    }

    pub(super) fn page(&mut self, text: &Text) -> String {
        let is_page = |url: &url::Url| {
            url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
        };
        let url = text.get_ref().parse().ok().filter(is_page);
        if url.is_none() {
            self.report(text, format!("{} is not a web page", quote(text)), "write an https URL");
        }
        url.map(String::from).unwrap_or_default()
    }

    /// Reports keys about acting that make no sense together.
    pub(super) fn acting(&mut self, name: &Text, written: &file::Action, action: &Action) {
        let is_value = |name: &str| {
            let is_field =
                |path: &FieldPath| matches!(path.steps(), [Step::Name(own), ..] if own == name);
            action.accepts.iter().any(is_field)
                || action.params.iter().any(|param| param.name == name)
                || action.route.iter().flat_map(Route::params).any(|param| param == name)
                || (written.terms.is_some() && matches!(name, "amount" | "currency" | "payee"))
        };
        if let Some((text, summary)) = written.summary.as_ref().zip(action.summary.as_ref())
            && let Some(unknown) = summary.names().find(|name| !is_value(name))
        {
            let remedy = "name a parameter, a top-level field in `accepts`, or a term: amount, currency or payee";
            self.report(
                text,
                format!("the summary names `{unknown}`, which no request has"),
                remedy,
            );
        }
        let is_asked = matches!(action.approval, Approval::OverLimit | Approval::Always);
        let (problem, remedy) = if (action.approval == Approval::PersonOnly)
            != action.person_uri.is_some()
        {
            (
                r#"needs both or neither of approval = "person-only" and `person_uri`"#,
                "say in `person_uri` where a person can do it",
            )
        } else if written.public && (is_asked || written.terms.is_some()) {
            ("is public, so it has no user to limit or to ask", "give it a `scope`")
        } else if action.needs_passkey && !action.may_ask() {
            ("is never approved, so no passkey would sign it", r#"write approval = "always""#)
        } else if action.approval == Approval::OverLimit && written.terms.is_none() {
            (
                "has no `terms`, so it is never over a limit",
                r#"add `terms`, or write approval = "always""#,
            )
        } else if matches!(action.terms, Some(TermSource::Quote(..))) && action.tool.is_some() {
            (
                "is a tool, for which no quote can be asked",
                "take the terms from the request or the handler",
            )
        } else if matches!(&action.terms, Some(TermSource::Quote(route, _)) if route.method.is_safe())
            && !action.accepts.is_empty()
        {
            ("has a body, which its quote would not see", "give the quote a POST route")
        } else {
            return;
        };
        self.report(name, format!("the action {} {problem}", quote(name)), remedy);
    }

    pub(super) fn rates(&mut self, written: &file::Rates) -> Rates {
        let [per_grant, per_agent] = [&written.per_grant, &written.per_agent].map(|text| {
            let (text, remedy) = (
                text.as_ref()?,
                r#"write one such as "60/minute", by the second, minute, hour or day"#,
            );
            text.get_ref()
                .parse()
                .map_err(|()| self.report(text, format!("{} is not a rate", quote(text)), remedy))
                .ok()
        });
        Rates { per_grant, per_agent }
    }
}
