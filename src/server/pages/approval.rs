//! The page on which a user approves or declines one action. Opening it changes nothing.

use std::sync::Arc;

use askama::Template;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use http::{HeaderMap, StatusCode};

use super::spending::Outcome;
use super::when::When;
use super::{Frame, Page, Problem, check_form, go_to, login, nothing_here, render, sub_agents};
use crate::protocol::{Scope, TraceId};
use crate::server::accounts::Session;
use crate::server::operations::{plain, visible};
use crate::server::params::Form;
use crate::server::store::{self, Grant, Operation, Shown};
use crate::server::{App, Voucher};

type Id = Result<Path<String>, PathRejection>;

#[derive(Template)]
#[template(path = "approval.html")]
struct ApprovalPage<'a> {
    frame: Frame<'a>,
    grant: &'a Grant,
    service: &'a str,
    sub_agent: Option<String>,
    shown: &'a Shown,
    status: store::State,
    outcome: Outcome,
    until: When,
}

pub(super) async fn show(State(app): State<Arc<App>>, id: Id, headers: HeaderMap) -> Page {
    let (id, here) = address(id)?;
    let Some(session) = Session::of(&app, &headers).await? else {
        return Ok(login::first(&app, &here));
    };
    let ((approval, status), now) = (own(&app, &session, &id).await?, app.clock.seconds());
    let grant = app.store.grant(&approval.grant_id).await?.ok_or_else(nothing_here)?;
    let manifest = app.registry.manifest(&app.store, &grant.manifest).await?;
    let page = ApprovalPage {
        frame: Frame::new(&app, Some(&session), &here),
        grant: &grant,
        service: &manifest.name,
        sub_agent: match &approval.shown.sub_agent {
            Some(id) => Some(sub_agents::name(&app, id).await?),
            None => None,
        },
        shown: &approval.shown,
        status,
        outcome: Outcome::of(&approval, status, now),
        until: When::new(approval.expires_at.unwrap_or(now), now),
    };
    Ok(render(StatusCode::OK, &page))
}

/// The terms under an id never change, so the form need not repeat them.
pub(super) async fn decide(State(app): State<Arc<App>>, id: Id, request: Request) -> Page {
    let ((id, here), Form { headers, params }) = (address(id)?, Form::read(request).await?);
    let Some(session) = Session::of(&app, &headers).await? else {
        return Ok(login::first(&app, &here));
    };
    check_form(&session, &params)?;
    if let (approval, store::State::Waiting | store::State::Approved) =
        own(&app, &session, &id).await?
    {
        app.answer(&approval, params.require("decision")? == "approve", TraceId::of(&headers))
            .await?;
    }
    Ok(go_to(&app, &here))
}

fn address(id: Id) -> Result<(String, String), Problem> {
    let Path(id) = id.ok().filter(|Path(id)| Scope::is_name(id)).ok_or_else(nothing_here)?;
    Ok((id.clone(), format!("/approvals/{id}")))
}

async fn own(app: &App, session: &Session, id: &str) -> Result<(Operation, store::State), Problem> {
    let found = app.approval(id).await?.filter(|(approval, _)| approval.user_id == session.user.id);
    Ok(found.ok_or_else(nothing_here)?)
}
