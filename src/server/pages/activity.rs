//! The page of all that has happened in an account, and its filters.

use askama::Template;
use indexmap::IndexMap;
use jiff::civil::Date;

use super::story::Story;
use super::visit::{Frame, Member};
use super::{Page, link, sub_agents};
use crate::server::audit::Kind;
use crate::server::store::Sought;
use crate::server::words::Phrase;

const ON_A_PAGE: usize = 50;
const FILTERS: [&str; 6] = ["agent", "service", "outcome", "from", "to", "grant"];
const KINDS: [Kind; 5] = [Kind::Done, Kind::Refused, Kind::Asked, Kind::Failed, Kind::Own];

#[derive(Template)]
#[template(path = "activity.html")]
struct ActivityPage<'a> {
    frame: Frame<'a>,
    visit: &'a Member,
    /// For each list to choose from, its parameter, and each choice's value and name.
    lists: [(&'static str, IndexMap<String, String>); 3],
    story: Story,
}

pub(super) async fn show(mut visit: Member) -> Page {
    let story = match sought(&visit) {
        Ok(sought) => Story::of(&visit.app, &visit.t, &sought, ON_A_PAGE).await?,
        Err(why) => {
            visit.refuse(http::StatusCode::BAD_REQUEST, why);
            Story { lines: Vec::new(), older: None }
        }
    };
    let (Member { app, t, .. }, mut agents, mut services) =
        (&visit, IndexMap::new(), IndexMap::new());
    let registry = app.registry.snapshot();
    for (agent, service) in app.store.pairs_granted(&visit.session.user.id).await? {
        agents.insert(agent.clone(), sub_agents::name(app, t, &agent).await?);
        let name = registry
            .service(&service)
            .map_or(&*service, |own| t.label(&own.manifest.name))
            .to_owned();
        services.insert(service, name);
    }
    [&mut agents, &mut services]
        .into_iter()
        .for_each(|names| names.sort_by(|_, one, _, other| one.cmp(other)));
    let kinds =
        KINDS.map(|kind| (kind.as_str().into(), t.pick("kind", kind.as_str()).plain())).into();
    let lists = [("agent", agents), ("service", services), ("outcome", kinds)];
    Ok(visit.show(&ActivityPage { frame: visit.frame(), visit: &visit, lists, story }))
}

/// The records that the filters in the query ask for. Days are the user's own.
pub(super) fn sought(visit: &Member) -> Result<Sought, Phrase> {
    let (t, all) = (&visit.t, Sought::all_of(&visit.session.user.id));
    let start = |name, day: fn(Date) -> Option<Date>| {
        let Some(typed) = visit.params.get(name) else { return Ok(None) };
        let start = typed
            .trim()
            .parse()
            .ok()
            .and_then(day)
            .and_then(|day| day.to_zoned_datetime(t.zone.clone()).ok());
        start
            .map(|start| Some(start.timestamp().as_second()))
            .ok_or_else(|| t.say("filter-bad-day"))
    };
    let (from, end) = (start("from", Some)?, start("to", |day| day.tomorrow().ok())?);
    if from.zip(end).is_some_and(|(from, end)| from >= end) {
        return Err(t.say("filter-backwards"));
    }
    let kind = match visit.params.get("outcome") {
        Some(typed) => {
            let kind = KINDS
                .map(Kind::as_str)
                .into_iter()
                .find(|kind| kind.eq_ignore_ascii_case(typed.trim()));
            kind.ok_or_else(|| t.say("filter-bad-outcome"))?
        }
        None => all.kind,
    };
    let page = visit.number("at").zip(visit.number("before"));
    let before = page.into_iter().chain(end.map(|end| (end, 0))).fold(all.before, Ord::min);
    let [agent, service, grant] =
        ["agent", "service", "grant"].map(|name| visit.typed(name).to_owned());
    Ok(Sought { agent, service, grant, kind, from: from.unwrap_or(all.from), before, ..all })
}

impl ActivityPage<'_> {
    fn is_filtered(&self) -> bool {
        FILTERS.iter().any(|name| self.visit.params.get(name).is_some())
    }

    /// Those that are set, in words.
    fn filters(&self) -> Vec<String> {
        let chosen = self
            .lists
            .iter()
            .filter_map(|(name, choices)| choices.get(self.visit.typed(name)).cloned());
        let days = ["from", "to"].into_iter().filter_map(|name| {
            let day: Date = self.visit.typed(name).trim().parse().ok()?;
            Some(
                self.frame
                    .t
                    .pick("filter", name)
                    .with("day", &self.frame.t.day(day.into()))
                    .plain(),
            )
        });
        let grant =
            self.visit.params.get("grant").map(|_| self.frame.t.say("filter-grant").plain());
        chosen.chain(days).chain(grant).collect()
    }

    /// `path` with the same filters, and perhaps a later page.
    fn filtered(&self, path: &str, before: Option<(i64, i64)>) -> String {
        let [at, before] =
            before.map(|(at, seq)| [at.to_string(), seq.to_string()]).unwrap_or_default();
        let filters = FILTERS.map(|name| (name, self.visit.typed(name)));
        link(path, &[&filters[..], &[("at", &at), ("before", &before)]].concat())
    }
}
