//! The consent page. It keeps no state: the form carries the request, which is checked again.

use std::collections::HashSet;
use std::sync::Arc;

use askama::Template;
use axum::extract::{RawQuery, Request, State};
use axum::response::Response;
use http::{HeaderMap, StatusCode};
use indexmap::IndexMap;
use url::Url;

use super::bounds::BoundsChoice;
use super::limits::LimitsChoice;
use super::{Frame, Page, Problem, check_form, device, login, problem_page, redirect, render};
use crate::manifest::{Changes, Detail, Manifest, Mask, ScopeInfo};
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::{Access, Scope, TraceId, is_loopback};
use crate::server::accounts::Session;
use crate::server::grants::{TERMS, Term};
use crate::server::oauth::authorize::{Authorization, Channel};
use crate::server::oauth::callback::Refused;
use crate::server::params::{Form, Params};
use crate::server::{AgentProfile, App, Voucher};

/// The checked request and the user who will decide, or else what the browser gets.
pub(super) type Begun = Result<(Authorization, Session), Response>;

#[derive(Template)]
#[template(path = "consent.html")]
struct ConsentPage<'a> {
    frame: Frame<'a>,
    query: &'a str,
    /// What the form carries in place of `query`, for a device.
    user_code: Option<String>,
    notice: Option<&'a str>,
    agent: &'a AgentProfile,
    manifest: &'a Manifest,
    service: &'a str,
    destination: Option<String>,
    is_public: bool,
    /// Whether the code goes to a program on the user's device, which cannot prove what it is.
    is_local: bool,
    /// By resource.
    groups: IndexMap<&'a str, Group<'a>>,
    terms: &'a [Term],
    chosen_term: &'a str,
}

/// One resource's scopes and details, each with whether it is ticked.
struct Group<'a> {
    scopes: Vec<(&'a Scope, &'a ScopeInfo, bool)>,
    details: Vec<(&'a String, &'a Detail, bool)>,
    bounds: BoundsChoice<'a>,
    limits: LimitsChoice<'a>,
}

/// Ask a user for a grant (RFC 6749 §4.1.1)
///
/// Open it in the user's browser.
#[utoipa::path(
    get, path = "/authorize", tag = "oauth",
    params(
        ("request_uri" = Option<String>, Query, description = "From `/par`, in place of all but `client_id`"),
        ("response_type" = String, Query, description = "Always `code`"),
        ("client_id" = String, Query, description = "The agent"),
        ("code_challenge" = String, Query, description = "RFC 7636 §4.2"),
        ("code_challenge_method" = String, Query, description = "Always `S256`"),
        ("redirect_uri" = Option<String>, Query, description = "Needed if the agent has several"),
        ("dpop_jkt" = Option<String>, Query, description = "The DPoP key that alone can use the code (RFC 9449 §10)"),
        ("state" = Option<String>, Query, description = "Returned unchanged"),
        ("scope" = Option<String>, Query, description = "Scopes, separated by spaces"),
        ("resource" = Option<String>, Query, description = "The service's URL (RFC 8707)"),
        ("authorization_details" = Option<String>, Query, description = "A JSON list of scopes and details (RFC 9396)"),
    ),
    responses(
        (status = 200, description = "The consent page", content_type = "text/html"),
        (status = 303, description = "To the login page, or to the agent with `error`, `state` and `iss`"),
        (status = 400, description = "The agent or its redirect URI is not known", content_type = "text/html"),
    ),
)]
pub(in crate::server) async fn ask(
    State(app): State<Arc<App>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Page {
    let query = query.unwrap_or_default();
    match begin(&app, &query, &headers, TraceId::of(&headers)).await? {
        Ok((request, session)) => Ok(show(&app, &request, &session, &query, None, None)),
        Err(elsewhere) => Ok(elsewhere),
    }
}

pub(super) async fn decide(State(app): State<Arc<App>>, request: Request) -> Page {
    let Form { headers, params: form } = Form::read(request).await?;
    let (query, trace) = (form.get("request").unwrap_or_default(), TraceId::of(&headers));
    let begun = match form.get("user_code") {
        Some(_) => device::begin(&app, &form, &headers, trace).await?,
        None => begin(&app, form.require("request")?, &headers, trace).await?,
    };
    let (request, session) = match begun {
        Ok(begun) => begun,
        Err(elsewhere) => return Ok(elsewhere),
    };
    check_form(&session, &form)?;
    if form.require("decision")? != "allow" || form.get("allow_scope").is_none() {
        return Ok(redirect(&request.deny(&app, &session.user, trace).await?));
    }
    // The user must have seen the words that the grant is given under.
    if form.require("manifest")? != request.asked.service.manifest.version() {
        let notice =
            "The service changed what it offers while this page was open. Please choose again.";
        return Ok(show(&app, &request, &session, query, Some(notice), None));
    }
    let access = match chosen(&request, &form) {
        Ok(access) if access.is_empty() => {
            return Ok(redirect(&request.deny(&app, &session.user, trace).await?));
        }
        Ok(access) => access,
        Err(fault) => {
            let notice = format!("Nothing was shared yet: {fault}.");
            return Ok(show(&app, &request, &session, query, Some(&notice), Some(&form)));
        }
    };
    let term = TERMS.iter().find(|term| Some(term.name) == form.get("term"));
    let term = term.ok_or_else(|| InvalidRequest.because("the form does not say for how long"))?;
    Ok(redirect(&request.allow(&app, &session.user, &access, term, trace).await?))
}

async fn begin(
    app: &App,
    query: &str,
    headers: &HeaderMap,
    trace: TraceId,
) -> Result<Begun, Problem> {
    let request = match Authorization::read(app, query, trace).await {
        Ok(request) => request,
        Err(refused) => return leave(app, refused).map(Err),
    };
    let Some(session) = Session::of(app, headers).await? else {
        return Ok(Err(login::first(app, &address(query))));
    };
    screened(app, request, session, trace).await
}

pub(super) async fn screened(
    app: &App,
    request: Authorization,
    session: Session,
    trace: TraceId,
) -> Result<Begun, Problem> {
    match request.screen(app, &session.user, trace).await {
        Ok(()) => Ok(Ok((request, session))),
        Err(refused) => leave(app, refused).map(Err),
    }
}

fn leave(app: &App, refused: Refused) -> Page {
    match refused {
        Refused::Here(failure) => Err(failure.into()),
        Refused::At(url) => Ok(redirect(&url)),
        Refused::Offered(refusal, url) => {
            let back = (url.as_str(), &*destination(&url));
            Ok(problem_page(app, &refusal.with_status(StatusCode::BAD_REQUEST), Some(back)))
        }
    }
}

/// What was both asked for and ticked, with the required details.
fn chosen(request: &Authorization, form: &Params) -> Result<Access, String> {
    let mut access = Access::default();
    for (resource, group) in groups(request, Some(form)) {
        let shared =
            || group.details.iter().filter(|(_, _, ticked)| *ticked).map(|(name, ..)| *name);
        for (scope, ..) in group.scopes.iter().filter(|(_, _, ticked)| *ticked) {
            access.add((*scope).clone(), shared());
            access.limit(resource, &group.bounds.chosen()?);
        }
        if group.scopes.iter().any(|(_, _, ticked)| *ticked) {
            access.set_limits(resource, group.limits.chosen()?);
        }
    }
    Ok(access)
}

/// What was asked for, ticked as in `form` or else as it starts.
fn groups<'a>(
    request: &'a Authorization,
    form: Option<&'a Params>,
) -> IndexMap<&'a str, Group<'a>> {
    let (manifest, asked, mut groups) =
        (&*request.asked.service.manifest, &request.asked.access, IndexMap::new());
    let [scopes, details] = ["allow_scope", "allow_detail"]
        .map(|name| form.map(|form| form.all(name).collect::<HashSet<_>>()));
    for (scope, info) in manifest.scopes.iter().filter(|(scope, _)| asked.has_scope(scope.as_str()))
    {
        let Some((name, resource)) = manifest.resources.get_key_value(scope.resource()) else {
            continue;
        };
        let detail = |(own, detail): (&'a String, &'a Detail)| {
            let ticked = details
                .as_ref()
                .map_or(!detail.sensitive, |ticked| ticked.contains(&*format!("{name}:{own}")));
            asked.has_detail(name, own).then_some((own, detail, detail.required || ticked))
        };
        let group = groups.entry(name.as_str()).or_insert_with(|| Group {
            scopes: Vec::new(),
            details: resource.details.iter().filter_map(detail).collect(),
            bounds: BoundsChoice { name, resource, asked: asked.bounds(name), form },
            limits: LimitsChoice::new(manifest, asked, name, form),
        });
        let ticked = scopes
            .as_ref()
            .map_or(request.asked.proposes(scope), |ticked| ticked.contains(scope.as_str()));
        group.scopes.push((scope, info, ticked));
    }
    groups
}

pub(super) fn show(
    app: &App,
    request: &Authorization,
    session: &Session,
    query: &str,
    notice: Option<&str>,
    form: Option<&Params>,
) -> Response {
    let (uri, user_code) = match &request.channel {
        Channel::Browser { callback, .. } => (Some(&*callback.uri), None),
        Channel::Device { user_code, .. } => (None, Some(user_code.to_string())),
    };
    let here = user_code.as_deref().map_or_else(|| address(query), device::address);
    let page = ConsentPage {
        frame: Frame::new(app, Some(session), &here),
        query,
        user_code,
        notice,
        agent: &request.agent.profile,
        is_public: !request.agent.is_confidential(),
        manifest: &request.asked.service.manifest,
        service: request.asked.service.url.as_str(),
        destination: uri.map(destination),
        is_local: uri
            .and_then(|uri| Url::parse(uri).ok())
            .is_some_and(|uri| is_loopback(&uri) || uri.scheme() != "https"),
        groups: groups(request, form),
        terms: &TERMS,
        chosen_term: form.and_then(|form| form.get("term")).unwrap_or(TERMS[0].name),
    };
    render(StatusCode::OK, &page)
}

fn address(query: &str) -> String {
    format!("/authorize?{query}")
}

/// Where the user will be sent, in words.
fn destination(uri: &str) -> String {
    let Ok(url) = Url::parse(uri) else { return uri.to_owned() };
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    match url.scheme() {
        "http" | "https" if is_loopback(&url) => format!("A program on this device ({host})"),
        "https" => host.to_owned(),
        scheme => format!("The app on this device that opens {scheme}: links"),
    }
}
