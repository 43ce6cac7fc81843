//! One grant's own page: all that it allows and has done, and narrowing or revoking it.

use askama::Template;

use super::card::{Card, resources};
use super::choices::Choices;
use super::limits::LimitsChoice;
use super::problem::nothing_here;
use super::story::Story;
use super::visit::{Frame, Member};
use super::{Page, Problem, go_to, link};
use crate::Manifest;
use crate::protocol::audit::{Event, Outcome};
use crate::server::grants::{TERMS, Term};
use crate::server::params::Params;
use crate::server::store::{Grant, Sought, Write};
use crate::server::words::{self, Locale, Phrase};
use crate::server::{Error, GrantStatus};

const ON_A_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "grant.html")]
struct GrantPage<'a> {
    frame: Frame<'a>,
    card: &'a Card,
    choices: Choices<'a>,
    /// Those that would end it sooner, counted from now.
    terms: Vec<&'a Term>,
    chosen_term: &'a str,
    limits: Vec<(&'a str, LimitsChoice<'a>)>,
    story: Story,
}

/// The form that is shown again as it was sent.
#[derive(Clone, Copy, PartialEq)]
enum Sent {
    Neither,
    Narrowing,
    Limits,
}

pub(super) async fn show(visit: Member) -> Page {
    page(&visit, Sent::Neither).await
}

pub(super) async fn revoke(visit: Member) -> Page {
    let grant = named(&visit).await?;
    visit.app.revoke(&grant, "revoked by the user", visit.browser.trace).await?;
    Ok(go_to(&visit.app, &link("/account", &[("revoked", &grant.id)])))
}

pub(super) async fn narrow(mut visit: Member) -> Page {
    if Choices::is_redrawn(&visit.params) {
        return page(&visit, Sent::Narrowing).await;
    }
    let (Member { app, t, params, browser, .. }, grant) = (&visit, named(&visit).await?);
    let manifest = app.registry.manifest(&app.store, &grant.manifest).await?;
    let end = Term::named(visit.typed("term"))
        .and_then(|term| term.seconds)
        .map(|seconds| t.now + seconds);
    let write = Choices::new(t, &manifest, &grant.access, &grant.access, Some(params))
        .chosen()
        .and_then(|left| {
            if left.is_empty() {
                return Err(t.say("fault-nothing-left"));
            }
            Ok(app.narrowing(&grant, &manifest, &left, end, "the user", browser.trace))
        });
    conclude(&mut visit, &grant, write, Sent::Narrowing).await
}

pub(super) async fn change_limits(mut visit: Member) -> Page {
    let (Member { app, t, params, browser, .. }, grant) = (&visit, named(&visit).await?);
    let (manifest, mut access) =
        (app.registry.manifest(&app.store, &grant.manifest).await?, grant.access.0.clone());
    let chosen =
        limits(t, &manifest, &grant, Some(params)).iter().try_for_each(|(name, choice)| {
            choice.chosen().map(|limits| access.set_limits(name, limits))
        });
    let record = grant.named_in(app.record(Event::Limits, Outcome::Allowed, browser.trace));
    let write = chosen.map(|()| {
        (access != *grant.access)
            .then(|| Write::change_limits(&grant, &access, t.now).record(&record))
    });
    conclude(&mut visit, &grant, write, Sent::Limits).await
}

/// The user's own grant with this id.
pub(super) async fn own(visit: &Member, id: &str) -> Result<Option<Grant>, Error> {
    Ok(visit.app.store.grant(id).await?.filter(|grant| grant.user_id == visit.session.user.id))
}

async fn conclude(
    visit: &mut Member,
    grant: &Grant,
    write: Result<Option<Write>, Phrase>,
    sent: Sent,
) -> Page {
    let why = match write {
        Ok(write) => {
            let is_live = grant.status(visit.t.now) == GrantStatus::Active;
            if is_live && visit.app.store.commit(write.unwrap_or_default()).await? {
                return Ok(visit.done(&format!("/account/grants/{}", grant.id), "saved"));
            }
            visit.t.say("fault-meanwhile")
        }
        Err(why) => why,
    };
    visit.refuse_change(&why);
    page(visit, sent).await
}

async fn page(visit: &Member, sent: Sent) -> Page {
    let (Member { app, t, .. }, skip) = (visit, visit.number::<u32>("skip").unwrap_or(0));
    let card = Card::new(app, t, named(visit).await?, skip.into(), ON_A_PAGE).await?;
    let Card { grant, manifest, .. } = &card;
    let form = |own| (sent == own).then_some(&visit.params);
    let is_sooner = |term: &&Term| {
        term.seconds.is_some_and(|seconds| grant.expires_at.is_none_or(|end| t.now + seconds < end))
    };
    let sought = Sought {
        grant: grant.id.clone(),
        from: grant.created_at - 60,
        ..Sought::all_of(&grant.user_id)
    };
    Ok(visit.show(&GrantPage {
        frame: visit.frame(),
        card: &card,
        choices: Choices::new(t, manifest, &grant.access, &grant.access, form(Sent::Narrowing)),
        terms: TERMS.iter().filter(is_sooner).collect(),
        chosen_term: visit.typed("term"),
        limits: limits(t, manifest, grant, form(Sent::Limits)),
        story: Story::of(app, t, &sought, ON_A_PAGE).await?,
    }))
}

fn limits<'a>(
    t: &'a Locale,
    manifest: &'a Manifest,
    grant: &'a Grant,
    form: Option<&'a Params>,
) -> Vec<(&'a str, LimitsChoice<'a>)> {
    let choice = |name| (name, LimitsChoice::new(t, manifest, &grant.access, name, form));
    resources(grant).into_iter().map(choice).filter(|(_, choice)| choice.is_offered()).collect()
}

async fn named(visit: &Member) -> Result<Grant, Problem> {
    Ok(own(visit, &visit.id).await?.ok_or_else(nothing_here)?)
}
