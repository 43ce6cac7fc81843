//! One grant's own page: all that it allows and has done, and narrowing or revoking it.

use askama::Template;
use axum::response::Response;

use super::card::Card;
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
use crate::server::words::{self, Phrase};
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
    story: Story,
}

#[derive(Template)]
#[template(path = "grant_limits.html")]
struct LimitsPage<'a> {
    frame: Frame<'a>,
    grant: &'a Grant,
    manifest: &'a Manifest,
    limits: Vec<(&'a str, LimitsChoice<'a>)>,
}

pub(super) async fn show(visit: Member) -> Page {
    page(&visit, None).await
}

/// They have a page of their own: of two forms on one, saving either would drop the other's changes.
pub(super) async fn show_limits(visit: Member) -> Page {
    let (Member { app, t, params, .. }, grant) = (&visit, named(&visit).await?);
    let manifest = app.registry.manifest(&app.store, &grant.manifest).await?;
    let limits =
        LimitsChoice::all(t, &manifest, &grant.access, visit.is_refused().then_some(params));
    let limits = limits.into_iter().map(|(name, choice)| (name, choice.unfolded())).collect();
    Ok(visit.show(&LimitsPage { frame: visit.frame(), grant: &grant, manifest: &manifest, limits }))
}

pub(super) async fn revoke(visit: Member) -> Page {
    let grant = named(&visit).await?;
    visit.app.revoke(&grant, "revoked by the user", visit.browser.trace).await?;
    Ok(go_to(&visit.app, &link("/account", &[("revoked", &grant.id)])))
}

pub(super) async fn narrow(mut visit: Member) -> Page {
    if Choices::is_redrawn(&visit.params) {
        return page(&visit, Some(&visit.params)).await;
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
    match conclude(&mut visit, &grant, write).await? {
        Some(done) => Ok(done),
        None => page(&visit, Some(&visit.params)).await,
    }
}

pub(super) async fn change_limits(mut visit: Member) -> Page {
    let (Member { app, t, params, browser, .. }, grant) = (&visit, named(&visit).await?);
    let (manifest, mut access) =
        (app.registry.manifest(&app.store, &grant.manifest).await?, grant.access.0.clone());
    let chosen = LimitsChoice::all(t, &manifest, &grant.access, Some(params)).iter().try_for_each(
        |(name, choice)| choice.chosen().map(|limits| access.set_limits(name, limits)),
    );
    let record = grant.named_in(app.record(Event::Limits, Outcome::Allowed, browser.trace));
    let write = chosen.and_then(|()| visit.check_skipping(&grant.access, &access)).map(|()| {
        (access != *grant.access)
            .then(|| Write::change_limits(&grant, &access, t.now).record(&record))
    });
    match conclude(&mut visit, &grant, write).await? {
        Some(done) => Ok(done),
        None => show_limits(visit).await,
    }
}

/// The user's own grant with this id.
pub(super) async fn own(visit: &Member, id: &str) -> Result<Option<Grant>, Error> {
    Ok(visit.app.store.grant(id).await?.filter(|grant| grant.user_id == visit.session.user.id))
}

/// Commits `write` and leads on, or else notes why the form is to be shown again.
async fn conclude(
    visit: &mut Member,
    grant: &Grant,
    write: Result<Option<Write>, Phrase>,
) -> Result<Option<Response>, Error> {
    let why = match write {
        Ok(write) => {
            let (is_live, done) = (
                grant.status(visit.t.now) == GrantStatus::Active,
                if write.is_some() { "saved" } else { "same" },
            );
            if is_live && visit.app.store.commit(write.unwrap_or_default()).await? {
                return Ok(Some(visit.done(&format!("/account/grants/{}", grant.id), done)));
            }
            visit.t.say("fault-meanwhile")
        }
        Err(why) => why,
    };
    visit.refuse_change(&why);
    Ok(None)
}

async fn page(visit: &Member, form: Option<&Params>) -> Page {
    let (Member { app, t, .. }, skip) = (visit, visit.number::<u32>("skip").unwrap_or(0));
    let card = Card::new(app, t, named(visit).await?, skip.into(), ON_A_PAGE).await?;
    let Card { grant, manifest, .. } = &card;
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
        choices: Choices::new(t, manifest, &grant.access, &grant.access, form),
        terms: TERMS.iter().filter(is_sooner).collect(),
        chosen_term: visit.typed("term"),
        story: Story::of(app, t, &sought, ON_A_PAGE).await?,
    }))
}

async fn named(visit: &Member) -> Result<Grant, Problem> {
    Ok(own(visit, &visit.id).await?.ok_or_else(nothing_here)?)
}
