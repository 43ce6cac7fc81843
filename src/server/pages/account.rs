//! The account page: each agent's grants, what it did with them, and revoking them.

use std::sync::Arc;

use askama::Template;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::response::Response;
use http::{HeaderMap, StatusCode, Uri};
use indexmap::IndexMap;

use super::card::Card;
use super::spending::Line;
use super::{Frame, Page, Problem, check_form, go_to, login, nothing_here, render};
use crate::protocol::audit::{Event, Outcome};
use crate::protocol::{Scope, TraceId};
use crate::server::accounts::Session;
use crate::server::params::{Form, Params};
use crate::server::store::{self, Grant, Write};
use crate::server::{App, Error, GrantStatus, Voucher};

const GRANTS_ON_A_PAGE: usize = 20;
const ACTIVITY_IN_BRIEF: usize = 5;
const ACTIVITY_ON_A_PAGE: usize = 50;

type GrantId = Result<Path<String>, PathRejection>;

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage<'a> {
    frame: Frame<'a>,
    /// The name of the agent whose grant was just revoked.
    revoked: Option<String>,
    /// Each agent's grants, by its id.
    agents: IndexMap<String, Vec<Card>>,
    /// The approvals that wait for the user.
    waiting: Vec<Line>,
    /// A form of limits that was refused, and why.
    form: Option<&'a Params>,
    problem: Option<String>,
    /// The address of the next page of grants.
    more: Option<String>,
}

pub(super) async fn grants(State(app): State<Arc<App>>, uri: Uri, headers: HeaderMap) -> Page {
    let Some(session) = Session::of(&app, &headers).await? else {
        return Ok(login::first(&app, "/account"));
    };
    let params = Params::of_query(&uri)?;
    let skip = i64::from(params.get("skip").and_then(|n| n.parse::<u32>().ok()).unwrap_or(0));
    let page = GRANTS_ON_A_PAGE as i64;
    let grants = app.store.grants_of(&session.user.id, app.clock.seconds(), skip, page + 1).await?;
    let more = (grants.len() > GRANTS_ON_A_PAGE).then(|| format!("/account?skip={}", skip + page));

    let mut agents = IndexMap::<_, Vec<_>>::new();
    for grant in grants.into_iter().take(GRANTS_ON_A_PAGE) {
        let cards = agents.entry(grant.agent_id.clone()).or_default();
        cards.push(Card::new(&app, grant, i64::MAX, 0, ACTIVITY_IN_BRIEF).await?);
    }
    let revoked = own_grant(&app, &session, params.get("revoked").unwrap_or_default()).await?;
    let revoked =
        revoked.filter(|grant| grant.revoked_at.is_some()).map(|grant| grant.agent.0.name);
    let frame = Frame::new(&app, Some(&session), "/account");
    let waiting = waiting(&app, &session).await?;
    Ok(render(
        StatusCode::OK,
        &AccountPage { frame, revoked, agents, waiting, form: None, problem: None, more },
    ))
}

/// One grant, with all of its activity.
pub(super) async fn grant(
    State(app): State<Arc<App>>,
    id: GrantId,
    uri: Uri,
    headers: HeaderMap,
) -> Page {
    let Some(session) = Session::of(&app, &headers).await? else {
        return Ok(login::first(&app, "/account"));
    };
    let grant = named_grant(&app, &session, id).await?;
    let params = Params::of_query(&uri)?;
    let before = params.get("before").and_then(|n| n.parse().ok()).unwrap_or(i64::MAX);
    let skip = params.get("skip").and_then(|n| n.parse::<u32>().ok()).unwrap_or(0);
    Ok(one_grant(
        &app,
        &session,
        Card::new(&app, grant, before, skip.into(), ACTIVITY_ON_A_PAGE).await?,
        None,
    ))
}

pub(super) async fn revoke(State(app): State<Arc<App>>, id: GrantId, request: Request) -> Page {
    let Form { headers, params } = Form::read(request).await?;
    let Some(session) = Session::of(&app, &headers).await? else {
        return Ok(login::first(&app, "/account"));
    };
    check_form(&session, &params)?;
    let grant = named_grant(&app, &session, id).await?;
    app.revoke(&grant, "revoked by the user", TraceId::of(&headers)).await?;
    Ok(go_to(&app, &format!("/account?revoked={}", grant.id)))
}

pub(super) async fn change_limits(
    State(app): State<Arc<App>>,
    id: GrantId,
    request: Request,
) -> Page {
    let Form { headers, params } = Form::read(request).await?;
    let Some(session) = Session::of(&app, &headers).await? else {
        return Ok(login::first(&app, "/account"));
    };
    check_form(&session, &params)?;
    let card =
        Card::new(&app, named_grant(&app, &session, id).await?, i64::MAX, 0, ACTIVITY_IN_BRIEF)
            .await?;
    let (grant, mut access) = (&card.grant, card.grant.access.0.clone());
    let chosen = card.limits(Some(&params)).iter().try_for_each(|(name, choice)| {
        choice.chosen().map(|limits| access.set_limits(name, limits))
    });
    let record = grant.named_in(app.record(Event::Limits, Outcome::Allowed, TraceId::of(&headers)));
    let write = Write::change_limits(grant, &access, app.clock.seconds()).record(&record);
    let why = match chosen {
        Ok(()) if access == *grant.access || app.store.commit(write).await? => {
            return Ok(go_to(&app, &format!("/account/grants/{}", grant.id)));
        }
        Ok(()) => "the grant was changed or revoked meanwhile".into(),
        Err(why) => why,
    };
    Ok(one_grant(&app, &session, card, Some((&params, format!("Nothing was changed: {why}.")))))
}

fn one_grant(
    app: &App,
    session: &Session,
    card: Card,
    refused: Option<(&Params, String)>,
) -> Response {
    let (agents, (form, problem)) =
        (IndexMap::from([(card.grant.agent_id.clone(), vec![card])]), refused.unzip());
    let (frame, status) = (
        Frame::new(app, Some(session), "/account"),
        form.map_or(StatusCode::OK, |_| StatusCode::BAD_REQUEST),
    );
    render(
        status,
        &AccountPage {
            frame,
            revoked: None,
            agents,
            waiting: Vec::new(),
            form,
            problem,
            more: Some("/account".into()),
        },
    )
}

async fn waiting(app: &App, session: &Session) -> Result<Vec<Line>, Error> {
    let now = app.clock.seconds();
    let unanswered = app.store.connection().await?.read().unanswered(&session.user.id, now).await?;
    let waiting = unanswered.into_iter().filter(|approval| approval.state == store::State::Waiting);
    Ok(waiting.map(|approval| Line::new(approval, store::State::Waiting, now)).collect())
}

async fn named_grant(app: &App, session: &Session, id: GrantId) -> Result<Grant, Problem> {
    let Path(id) = id.map_err(|_| nothing_here())?;
    Ok(own_grant(app, session, &id).await?.ok_or_else(nothing_here)?)
}

async fn own_grant(app: &App, session: &Session, id: &str) -> Result<Option<Grant>, Error> {
    if !Scope::is_name(id) {
        return Ok(None);
    }
    Ok(app.store.grant(id).await?.filter(|grant| grant.user_id == session.user.id))
}
