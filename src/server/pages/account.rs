//! The account page: each agent's grants, what it did with them, and revoking them.

use std::sync::Arc;

use askama::Template;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use http::{HeaderMap, StatusCode, Uri};
use indexmap::{IndexMap, IndexSet};

use super::activity::Activity;
use super::bounds::period;
use super::sub_agents::SubAgent;
use super::when::When;
use super::{Frame, Page, Problem, check_form, go_to, login, nothing_here, render};
use crate::Manifest;
use crate::protocol::{Scope, TraceId};
use crate::server::accounts::Session;
use crate::server::params::{Form, Params};
use crate::server::store::Grant;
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
    /// The address of the next page of grants.
    more: Option<String>,
}

/// One grant, in the words of the manifest that it was given under.
struct Card {
    grant: Grant,
    manifest: Arc<Manifest>,
    status: GrantStatus,
    since: When,
    until: Option<When>,
    sub_agents: Vec<SubAgent>,
    activity: Activity,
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
        cards.push(Card::new(&app, grant, i64::MAX, ACTIVITY_IN_BRIEF).await?);
    }
    let revoked = own_grant(&app, &session, params.get("revoked").unwrap_or_default()).await?;
    let revoked =
        revoked.filter(|grant| grant.revoked_at.is_some()).map(|grant| grant.agent.0.name);
    let frame = Frame::new(&app, Some(&session), "/account");
    Ok(render(StatusCode::OK, &AccountPage { frame, revoked, agents, more }))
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
    let before = Params::of_query(&uri)?.get("before").and_then(|n| n.parse().ok());
    let card = Card::new(&app, grant, before.unwrap_or(i64::MAX), ACTIVITY_ON_A_PAGE).await?;
    let agents = IndexMap::from([(card.grant.agent_id.clone(), vec![card])]);
    let frame = Frame::new(&app, Some(&session), "/account");
    Ok(render(
        StatusCode::OK,
        &AccountPage { frame, revoked: None, agents, more: Some("/account".into()) },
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

impl Card {
    async fn new(app: &App, grant: Grant, before: i64, most: usize) -> Result<Self, Error> {
        let now = app.clock.seconds();
        let status = grant.status(now);
        let end = if status == GrantStatus::Active {
            grant.expires_at
        } else {
            grant.revoked_at.or(grant.end())
        };
        let manifest = app.registry.manifest(&app.store, &grant.manifest).await?;
        Ok(Self {
            sub_agents: SubAgent::all(app, &grant, &manifest).await?,
            manifest,
            activity: Activity::of(app, &grant, before, most).await?,
            since: When::new(grant.created_at, now),
            until: end.map(|end| When::new(end, now)),
            status,
            grant,
        })
    }

    fn scopes(&self) -> Vec<&str> {
        let granted =
            self.manifest.scopes.iter().filter(|(s, _)| self.grant.access.has_scope(s.as_str()));
        granted.map(|(_, info)| info.label.as_str()).collect()
    }

    /// Its bounds, the labels of the details that are shared, and of those that are not.
    fn details(&self) -> [(&str, Vec<String>); 3] {
        let (access, mut shared, mut withheld) = (&self.grant.access, Vec::new(), Vec::new());
        let mut only = Vec::new();
        for resource in access.scopes().map(Scope::resource).collect::<IndexSet<_>>() {
            let bounds = access.bounds(resource);
            only.extend(period(bounds));
            only.extend(bounds.ids.iter().map(|ids| {
                format!("{resource} {}", Vec::from_iter(ids.iter().cloned()).join(", "))
            }));
            for (name, detail) in self.manifest.details(resource) {
                let list =
                    if access.has_detail(resource, name) { &mut shared } else { &mut withheld };
                list.push(detail.label.clone());
            }
        }
        [("Only", only), ("Shared", shared), ("Withheld", withheld)]
    }
}
