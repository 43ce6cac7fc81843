//! Reading what a request or a quote spends, in the one way that its service can read it too.

use super::Input;
use super::record::field;
use super::request::top_level;
use crate::manifest::{Step, Term, TermFields, Unit};
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::{Amount, Measure, Refusal, Terms, excerpt};

/// The terms that `fields` find in the JSON `document`.
pub fn read_terms(fields: &TermFields, document: &[u8]) -> Result<Terms, Refusal> {
    let currency = read(&fields.currency, document, "an ISO 4217 currency code", |text| {
        let is_counted = matches!(fields.currency, Term::Value(_));
        text.parse::<Measure>().ok().filter(|measure| is_counted || measure.currency().is_some())
    })?;
    let amount = match fields.unit {
        Unit::Major => {
            read(&fields.amount, document, "an amount in plain digits, such as 9.50", |text| {
                text.parse().ok()
            })
        }
        Unit::Minor => read(
            &fields.amount,
            document,
            "a whole number of the currency's smallest unit",
            |text| Amount::of_smallest(text, &currency),
        ),
    }?;
    let named = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let payee = fields.payee.as_ref().map(|payee| read(payee, document, "the payee", named));
    let terms = Terms { amount, currency, payee: payee.transpose()? };
    terms.checked().map_err(|error| InvalidRequest.because(error.to_string()))
}

/// Refuses a second place from which a service might take a term: many match names in any letter
/// case, and merge the query into the body.
pub(super) fn check_spelling(fields: &TermFields, input: &Input<'_>) -> Result<(), Refusal> {
    for term in [&fields.amount, &fields.currency].into_iter().chain(&fields.payee) {
        let Term::Field(path) = term else { continue };
        let steps: Vec<_> = path
            .steps()
            .iter()
            .filter_map(|step| if let Step::Name(name) = step { Some(&**name) } else { None })
            .collect();
        let (mut object, mut others) =
            (&*input.body, Vec::from_iter(input.query.iter().map(|(name, _)| name.clone())));
        for (depth, step) in steps.iter().enumerate() {
            for member in top_level(std::mem::take(&mut object)).unwrap_or_default() {
                if member.name == *step {
                    object = member.value;
                } else {
                    others.push(member.name);
                }
            }
            let spellings = [folded(step), folded(&steps[depth..].concat())];
            if let Some(other) = others.drain(..).find(|other| spellings.contains(&folded(other))) {
                let why = format!(
                    "`{}` could be taken for the term `{}`",
                    excerpt(&other),
                    path.as_str()
                );
                return Err(InvalidRequest.because(why));
            }
        }
    }
    Ok(())
}

fn folded(name: &str) -> String {
    let letters =
        name.split('\0').next().unwrap_or_default().chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

fn read<T>(
    term: &Term,
    document: &[u8],
    what: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<T, Refusal> {
    let (value, name) = match term {
        Term::Field(path) => (field(document, 0, path), path.as_str()),
        Term::Value(value) => (Some(value.into()), value.as_str()),
    };
    value
        .and_then(|value| parse(&value))
        .ok_or_else(|| InvalidRequest.because(format!("`{name}` must be {what}")))
}
