//! The consent page. It keeps no state: the form carries the request, which is checked again.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Request, State};
use axum::response::Response;
use http::StatusCode;
use url::Url;

use super::choices::Choices;
use super::visit::{Frame, Member, Visit};
use super::{Page, Problem, device, problem, redirect};
use crate::Manifest;
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::{Access, is_loopback};
use crate::server::grants::{TERMS, Term};
use crate::server::oauth::authorize::{Authorization, Channel};
use crate::server::oauth::callback::Refused;
use crate::server::words::{self, Locale, When};
use crate::server::{AgentProfile, App, Voucher};

/// The checked request and the user who will decide, or else what the browser gets.
pub(super) type Begun = Result<(Authorization, Member), Response>;

#[derive(Template)]
#[template(path = "consent.html")]
struct ConsentPage<'a> {
    frame: Frame<'a>,
    query: &'a str,
    /// What the form carries in place of `query`, for a device.
    user_code: Option<String>,
    agent: &'a AgentProfile,
    manifest: &'a Manifest,
    service: &'a str,
    destination: Option<String>,
    is_public: bool,
    /// Whether the code goes to a program on the user's device, which cannot prove what it is.
    is_local: bool,
    /// When the user last allowed this agent this service, and whether that was revoked.
    last: Option<(When, bool)>,
    /// The labels of what was asked for and the user's rules leave out.
    ruled_out: Vec<&'a str>,
    choices: Choices<'a>,
    terms: Vec<&'a Term>,
    chosen_term: &'a str,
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
pub(in crate::server) async fn ask(State(app): State<Arc<App>>, request: Request) -> Page {
    match begin(Visit::read(request, &app).await?).await? {
        Ok((request, visit)) => show(&visit, &request, false).await,
        Err(elsewhere) => Ok(elsewhere),
    }
}

pub(super) async fn decide(mut visit: Visit) -> Page {
    let begun = match visit.params.get("user_code") {
        Some(_) => device::begin(visit).await?,
        None => {
            visit.here = format!("/authorize?{}", visit.params.require("request")?);
            begin(visit).await?
        }
    };
    let (request, mut visit) = match begun {
        Ok(begun) => begun,
        Err(elsewhere) => return Ok(elsewhere),
    };
    visit.check_form()?;
    let Member { app, session, browser, params, t, .. } = &visit;
    let deny = async || Ok(redirect(&request.deny(app, &session.user, browser.trace).await?));
    match params.require("decision")? {
        _ if Choices::is_redrawn(params) => return show(&visit, &request, true).await,
        "allow" if params.get("allow_scope").is_some() => {}
        _ => return deny().await,
    }
    let manifest = &request.asked.service.manifest;
    // The user must have seen the words that the grant is given under.
    if params.require("manifest")? != manifest.version() {
        visit.refuse(StatusCode::OK, visit.t.say("consent-changed"));
        return show(&visit, &request, false).await;
    }
    let term = Term::named(visit.typed("term"));
    let term = term.ok_or_else(|| InvalidRequest.because("the form does not say for how long"))?;
    let offered = session.user.rules.leave(&request.asked.access, manifest);
    let chosen = Choices::new(t, manifest, &offered, &offered, Some(params)).with_limits().chosen();
    let why = match chosen
        .and_then(|access| visit.check_skipping(&Access::default(), &access).map(|()| access))
    {
        Ok(access) if access.is_empty() => return deny().await,
        Ok(_) if !session.user.rules.allow(term) => t.say("consent-too-long"),
        Ok(access) => {
            return Ok(redirect(
                &request.allow(app, &session.user, &access, term, browser.trace).await?,
            ));
        }
        Err(why) => why,
    };
    visit.refuse(StatusCode::OK, visit.t.say("consent-refused").with("why", &why.plain()));
    show(&visit, &request, true).await
}

/// The request that is the query of `here`.
async fn begin(visit: Visit) -> Result<Begun, Problem> {
    let request =
        match Authorization::read(&visit.app, query_of(&visit.here), visit.browser.trace).await {
            Ok(request) => request,
            Err(refused) => return leave(&visit.app, &visit.t, refused).map(Err),
        };
    match visit.member() {
        Ok(member) => screened(request, member).await,
        Err(elsewhere) => Ok(Err(*elsewhere)),
    }
}

pub(super) async fn screened(request: Authorization, visit: Member) -> Result<Begun, Problem> {
    match request.screen(&visit.app, &visit.session.user, visit.browser.trace).await {
        Ok(()) => Ok(Ok((request, visit))),
        Err(refused) => leave(&visit.app, &visit.t, refused).map(Err),
    }
}

fn leave(app: &App, t: &Locale, refused: Refused) -> Page {
    match refused {
        Refused::Here(failure) => Err(failure.into()),
        Refused::At(url) => Ok(redirect(&url)),
        Refused::Offered(refusal, url) => {
            let back = (url.as_str(), &*destination(t, &url));
            Ok(problem::page(
                app,
                t.language,
                &refusal.with_status(StatusCode::BAD_REQUEST),
                Some(back),
            ))
        }
    }
}

/// With `as_sent`, the boxes are ticked as in the form that was posted.
pub(super) async fn show(visit: &Member, request: &Authorization, as_sent: bool) -> Page {
    let (Member { app, t, .. }, user, service) =
        (visit, &visit.session.user, &request.asked.service);
    let (uri, user_code) = match &request.channel {
        Channel::Browser { callback, .. } => (Some(&*callback.uri), None),
        Channel::Device { user_code, .. } => (None, Some(user_code.to_string())),
    };
    let last = app.store.last_grant(&user.id, &request.agent.id, service.url.as_str()).await?;
    let offered = user.rules.leave(&request.asked.access, &service.manifest);
    let (before, form) =
        (last.as_ref().map(|grant| &*grant.access), as_sent.then_some(&visit.params));
    let proposed = request.asked.proposed(before);
    let terms: Vec<_> = TERMS.iter().filter(|term| user.rules.allow(term)).collect();
    let sent = terms.iter().find(|term| as_sent && term.name == visit.typed("term"));
    Ok(visit.show(&ConsentPage {
        frame: visit.frame(),
        query: query_of(&visit.here),
        user_code,
        agent: &request.agent.profile,
        is_public: !request.agent.is_confidential(),
        manifest: &service.manifest,
        service: service.url.as_str(),
        destination: uri.map(|uri| destination(t, uri)),
        is_local: uri
            .and_then(|uri| Url::parse(uri).ok())
            .is_some_and(|uri| is_loopback(&uri) || uri.scheme() != "https"),
        last: last.as_ref().map(|grant| (t.when(grant.created_at), grant.revoked_at.is_some())),
        ruled_out: super::choices::beyond(t, &service.manifest, &request.asked.access, &offered),
        choices: Choices::new(t, &service.manifest, &offered, &proposed, form)
            .with_limits()
            .since(before),
        chosen_term: sent.map_or(TERMS[0].name, |term| term.name),
        terms,
    }))
}

fn query_of(address: &str) -> &str {
    address.split_once('?').map_or("", |(_, query)| query)
}

/// Where the user will be sent, in words.
fn destination(t: &Locale, uri: &str) -> String {
    let Ok(url) = Url::parse(uri) else { return uri.to_owned() };
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    match url.scheme() {
        "http" | "https" if is_loopback(&url) => {
            t.say("destination-program").with("host", host).plain()
        }
        "https" => host.to_owned(),
        scheme => t.say("destination-app").with("scheme", &words::name(scheme)).plain(),
    }
}
