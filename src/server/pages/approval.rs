//! The page on which a user approves or declines one action. Opening it changes nothing.

use askama::Template;

use super::problem::nothing_here;
use super::spending::Outcome;
use super::visit::{Frame, Member};
use super::{Page, Problem, go_to, sub_agents};
use crate::server::accounts::passkeys::Signed;
use crate::server::error::Setback;
use crate::server::operations::plain;
use crate::server::store::{Grant, Operation, Shown, State};
use crate::server::words::{self, When};

#[derive(Template)]
#[template(path = "approval.html")]
struct ApprovalPage<'a> {
    frame: Frame<'a>,
    grant: &'a Grant,
    service: &'a str,
    sub_agent: Option<String>,
    shown: &'a Shown,
    status: State,
    outcome: Outcome,
    until: When,
    needs_passkey: bool,
    /// What asks the browser for a signature, if the user has a passkey.
    options: Option<String>,
    was_signed: bool,
}

pub(super) async fn show(visit: Member) -> Page {
    let (Member { app, t, .. }, (approval, status)) = (&visit, own(&visit).await?);
    let grant = app.store.grant(&approval.grant_id).await?.ok_or_else(nothing_here)?;
    let manifest = app.registry.manifest(&app.store, &grant.manifest).await?;
    Ok(visit.show(&ApprovalPage {
        frame: visit.frame(),
        grant: &grant,
        service: t.label(&manifest.name),
        sub_agent: match &approval.shown.sub_agent {
            Some(id) => Some(sub_agents::name(app, t, id).await?),
            None => None,
        },
        shown: &approval.shown,
        status,
        outcome: Outcome::of(t, &approval, status),
        until: t.when(approval.expires_at.unwrap_or(t.now)),
        needs_passkey: needs_passkey(&visit, &approval),
        options: match app.passkeys() {
            Some(passkeys) => {
                passkeys.to_sign(&visit.session.user, &app.terms_to_sign(&approval)).await?
            }
            None => None,
        },
        was_signed: app.store.signed_terms(&approval.id).await?.is_some(),
    }))
}

/// The terms under an id never change, so the form need not repeat them.
pub(super) async fn decide(mut visit: Member) -> Page {
    if let (approval, State::Waiting | State::Approved) = own(&visit).await? {
        let is_approved = visit.params.require("decision")? == "approve";
        let signed = if is_approved { signature(&visit, &approval).await } else { Ok(None) };
        match signed {
            Ok(signed) => {
                visit.app.answer(&approval, is_approved, signed, visit.browser.trace).await?
            }
            Err(setback) => {
                visit.tell(setback)?;
                return show(visit).await;
            }
        }
    }
    Ok(go_to(&visit.app, &format!("/approvals/{}", visit.id)))
}

async fn signature(visit: &Member, approval: &Operation) -> Result<Option<Signed>, Setback> {
    let Member { app, session, .. } = visit;
    match app.passkeys().zip(visit.params.get("passkey")) {
        Some((passkeys, answer)) => {
            passkeys.signed(&session.user, &app.terms_to_sign(approval), answer).await.map(Some)
        }
        None if needs_passkey(visit, approval) => Err(Setback::Told("needs-passkey")),
        None => Ok(None),
    }
}

fn needs_passkey(visit: &Member, approval: &Operation) -> bool {
    approval.shown.needs_passkey || visit.session.user.needs_passkey()
}

async fn own(visit: &Member) -> Result<(Operation, State), Problem> {
    let found = visit.app.approval(&visit.id).await?;
    Ok(found
        .filter(|(approval, _)| approval.user_id == visit.session.user.id)
        .ok_or_else(nothing_here)?)
}
