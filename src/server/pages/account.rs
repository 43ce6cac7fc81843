//! The account page: what waits for the user, each agent's grants, and what happened lately.

use askama::Template;
use futures_util::future::try_join_all;
use indexmap::IndexMap;

use super::card::Card;
use super::chart::Chart;
use super::spending::Line;
use super::story::Story;
use super::visit::{Frame, Member};
use super::{Page, grant, link, sub_agents};
use crate::server::store::{Sought, State};
use crate::server::words::{self, Phrase};
use crate::server::{Error, GrantStatus, Voucher};

const GRANTS_ON_A_PAGE: usize = 20;
const IN_BRIEF: usize = 5;
const LATELY: usize = 8;

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage<'a> {
    frame: Frame<'a>,
    /// By id.
    agents: IndexMap<String, (Chart, Vec<Card>)>,
    /// The approvals that wait for the user, each with its agent's name.
    waiting: Vec<(String, Line)>,
    story: Story,
    /// How many grants come before the next page of them.
    more: Option<i64>,
}

pub(super) async fn show(visit: Member) -> Page {
    let (Member { app, t, .. }, user) = (&visit, &visit.session.user.id);
    let (skip, page) =
        (i64::from(visit.number::<u32>("skip").unwrap_or(0)), GRANTS_ON_A_PAGE as i64);
    let grants = app.store.grants_of(user, t.now, skip, page + 1).await?;
    let more = (grants.len() > GRANTS_ON_A_PAGE).then_some(skip + page);
    let (mut charts, mut agents) = (Chart::all(app, t, user).await?, IndexMap::new());
    for grant in grants.into_iter().take(GRANTS_ON_A_PAGE) {
        let chart = || (charts.remove(&grant.agent_id).unwrap_or_default(), Vec::new());
        let (_, cards) = agents.entry(grant.agent_id.clone()).or_insert_with(chart);
        cards.push(Card::new(app, t, grant, 0, IN_BRIEF).await?);
    }
    let (unanswered, mut waiting) =
        (app.store.connection().await?.read().unanswered(user, t.now).await?, Vec::new());
    for approval in unanswered.into_iter().filter(|approval| approval.state == State::Waiting) {
        let agent = sub_agents::name(app, t, &approval.agent_id).await?;
        waiting.push((agent, Line::new(t, approval, State::Waiting)));
    }
    let mut frame = visit.frame();
    frame.notice = revoked(&visit).await?.map(Ok).or(frame.notice);
    let story = Story::of(app, t, &Sought::all_of(user), LATELY).await?;
    Ok(visit.show(&AccountPage { frame, agents, waiting, story, more }))
}

pub(super) async fn revoke_all(visit: Member) -> Page {
    let Member { app, session, browser, t, .. } = &visit;
    let grants = app.store.connection().await?.read().live_grants(&session.user.id, t.now).await?;
    try_join_all(
        grants.iter().map(|grant| app.revoke(grant, "revoked by the user", browser.trace)),
    )
    .await?;
    Ok(visit.done("/account", "revoked-all"))
}

impl AccountPage<'_> {
    fn has_active(&self) -> bool {
        self.agents.values().flat_map(|(_, cards)| cards).any(Card::is_active)
    }
}

/// What to say of the grant that was just revoked.
async fn revoked(visit: &Member) -> Result<Option<Phrase>, Error> {
    let Some(id) = visit.params.get("revoked") else { return Ok(None) };
    let grant = grant::own(visit, id).await?.filter(|grant| grant.revoked_at.is_some());
    Ok(grant.map(|grant| visit.t.say("revoked").naming("agent", &words::name(&grant.agent.name))))
}
