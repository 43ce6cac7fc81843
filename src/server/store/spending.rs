//! What each user's agents have spent, and what their grants still allow.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::write::Argument;
use super::{Json, Reader, Write};
use crate::protocol::{Amount, Limits, Measure, Period};
use crate::server::Error;

/// In place of an agent's id: all of a user's agents together.
pub(in crate::server) const ALL_AGENTS: &str = "";

/// What is spent or reserved in one currency.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::server) struct Totals(BTreeMap<Period, Tally>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    span: i64,
    amount: Amount,
    /// The budget of which its user was told that it is nearly spent.
    warned: Option<Amount>,
}

/// What an operation needs to know of its grant and its user, as they stand.
#[derive(sqlx::FromRow)]
pub(in crate::server) struct Standing {
    pub revision: i64,
    pub expires_at: Option<i64>,
    #[sqlx(try_from = "String")]
    pub budget: Json<Limits>,
}

impl Totals {
    pub fn spent(&self, period: Period, now: i64) -> Amount {
        // A node whose clock is behind counts in the span that another has begun.
        self.0
            .get(&period)
            .filter(|tally| tally.span >= period.at(now))
            .map(|tally| tally.amount)
            .unwrap_or_default()
    }

    /// These and `amount`, unless that is too much to count.
    pub fn plus(&self, amount: Amount, now: i64) -> Option<Self> {
        let tally = |period: Period| {
            let current = self.0.get(&period).filter(|tally| tally.span >= period.at(now));
            let tally =
                current.cloned().unwrap_or(Tally { span: period.at(now), ..Tally::default() });
            Some((period, Tally { amount: tally.amount.plus(amount)?, ..tally }))
        };
        Period::ALL.into_iter().map(tally).collect::<Option<_>>().map(Self)
    }

    /// Takes back `amount`, which was added at `time`, from the spans that it was added to.
    pub fn release(&mut self, amount: Amount, time: i64) {
        for (_, tally) in self.0.iter_mut().filter(|(period, tally)| tally.span == period.at(time))
        {
            tally.amount = tally.amount.less(amount);
        }
    }

    /// Whether four fifths of `budget` are spent, for the first time in this span.
    pub fn warns(&mut self, period: Period, budget: Amount) -> bool {
        let Some(tally) = self.0.get_mut(&period) else { return false };
        let is_low = budget.less(tally.amount).decimal() * rust_decimal::Decimal::from(5)
            <= budget.decimal();
        is_low && tally.warned.replace(budget) != Some(budget)
    }
}

impl Reader<'_> {
    /// The totals of one agent, and of all of the user's.
    pub async fn totals(
        &mut self,
        user: &str,
        agent: &str,
        currency: &Measure,
    ) -> Result<[Totals; 2], Error> {
        let sql = "SELECT agent_id, totals FROM spending WHERE user_id = $1 AND agent_id IN ($2, '') AND currency = $3";
        let query = sqlx::query_as(sql).bind(user).bind(agent).bind(currency.as_str());
        let mut both = <[Totals; 2]>::default();
        let rows: Vec<(String, String)> = query.fetch_all(&mut *self.0).await?;
        for (whose, totals) in rows {
            both[usize::from(whose == ALL_AGENTS)] = parse(totals)?;
        }
        Ok(both)
    }

    /// The totals of one agent, or of all, in each currency.
    pub async fn all_totals(
        &mut self,
        user: &str,
        agent: &str,
    ) -> Result<BTreeMap<String, Totals>, Error> {
        let sql = "SELECT currency, totals FROM spending WHERE user_id = $1 AND agent_id = $2";
        let rows: Vec<(String, String)> =
            sqlx::query_as(sql).bind(user).bind(agent).fetch_all(&mut *self.0).await?;
        rows.into_iter().map(|(currency, totals)| Ok((currency, parse(totals)?))).collect()
    }

    /// Nothing, if the grant is revoked.
    pub async fn standing(&mut self, grant: &str) -> Result<Option<Standing>, Error> {
        let sql = "SELECT revision, expires_at, budget FROM grants JOIN users ON users.id = user_id
                   WHERE grants.id = $1 AND revoked_at IS NULL";
        Ok(sqlx::query_as(sql).bind(grant).fetch_optional(&mut *self.0).await?)
    }
}

impl Write {
    pub fn put_totals(
        self,
        user: &str,
        agent: &str,
        currency: &Measure,
        [own, all]: &[Totals; 2],
    ) -> Self {
        let sql = "INSERT INTO spending (user_id, agent_id, currency, totals) VALUES ($1, $2, $3, $4), ($1, '', $3, $5)
                   ON CONFLICT (user_id, agent_id, currency) DO UPDATE SET totals = excluded.totals";
        self.run(
            sql,
            [
                user.into(),
                agent.into(),
                currency.as_str().into(),
                Argument::json(own),
                Argument::json(all),
            ],
        )
    }
}

fn parse(totals: String) -> Result<Totals, Error> {
    serde_json::from_str(&totals).map_err(|error| Error::Database(format!("spending: {error}")))
}
