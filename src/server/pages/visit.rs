//! One request for a page: who makes it, in which language, and with what.

use std::sync::Arc;

use askama::Template;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::response::{IntoResponse, Response};
use http::{Method, StatusCode};

use super::problem::forged;
use super::{Problem, go_to, link, login, render};
use crate::protocol::{Access, Refusal, Scope, TraceId};
use crate::server::App;
use crate::server::accounts::{Browser, Session, cookies};
use crate::server::error::Setback;
use crate::server::params::{Form, Params};
use crate::server::rate::Peer;
use crate::server::secret::Hash;
use crate::server::words::{self, Locale, Phrase};

/// The script puts the browser's time zone in it.
const ZONE_COOKIE: &str = "hallpass-zone";

pub(in crate::server) struct Visit<S = Option<Session>> {
    pub app: Arc<App>,
    pub session: S,
    pub browser: Browser,
    pub t: Locale,
    /// Its query or, if it posts one, its form.
    pub params: Params,
    /// The id in its path, if that could be one.
    pub id: String,
    /// The path and query that lead back to it.
    pub here: String,
    /// Why its form is shown again.
    refused: Option<(StatusCode, Phrase)>,
}

/// The visit of a user who is logged in. A form that it posts is from their own page.
pub(super) type Member = Visit<Session>;

/// What surrounds every page.
pub(super) struct Frame<'a> {
    pub app: &'a App,
    pub t: &'a Locale,
    pub session: Option<&'a Session>,
    /// Where to go on to after logging in, or out and in again.
    pub here: &'a str,
    /// What was just done or, as an error, why it was not.
    pub notice: Option<Result<Phrase, Phrase>>,
}

impl Visit {
    /// Its parameters are not checked yet.
    pub async fn read(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        let (mut parts, body) = request.into_parts();
        let Ok(peer) = Peer::from_request_parts(&mut parts, &()).await;
        let id = Path::<String>::from_request_parts(&mut parts, &()).await.ok();
        let id = id.map(|Path(id)| id).filter(|id| Scope::is_name(id)).unwrap_or_default();
        let here = parts.uri.path_and_query().map(ToString::to_string).unwrap_or_default();
        let Form { headers, params } = if parts.method == Method::POST {
            Form::read(Request::from_parts(parts, body)).await?
        } else {
            let params = Params::parse(parts.uri.query().unwrap_or_default().as_bytes());
            Form { headers: parts.headers, params }
        };
        let session = Session::of(app, &headers).await?;
        let zone = session.as_ref().and_then(|session| session.user.time_zone.clone());
        let zone = zone.or_else(|| cookies::get(app, &headers, ZONE_COOKIE));
        let t = Locale::new(words::language_of(&headers), zone.as_deref(), app.clock.seconds());
        let browser = Browser { trace: TraceId::of(&headers), headers, peer };
        Ok(Self { app: app.clone(), session, browser, t, params, id, here, refused: None })
    }

    /// Or else what sends the browser to log in, and from there back.
    pub(super) fn member(self) -> Result<Member, Box<Response>> {
        let Self { app, session, browser, t, params, id, here, refused } = self;
        match session {
            Some(session) => Ok(Visit { app, session, browser, t, params, id, here, refused }),
            None => Err(login::first(&app, &here).into()),
        }
    }
}

impl FromRequest<Arc<App>> for Visit {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        let visit = Self::read(request, app).await?;
        visit.params.check(|_| true)?;
        Ok(visit)
    }
}

impl FromRequest<Arc<App>> for Member {
    type Rejection = Response;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Response> {
        let is_form = request.method() == Method::POST;
        let visit =
            <Visit>::from_request(request, app).await.map_err(IntoResponse::into_response)?;
        let member = visit.member().map_err(|elsewhere| *elsewhere)?;
        if is_form {
            member.check_form().map_err(|refusal| Problem::from(refusal).into_response())?;
        }
        Ok(member)
    }
}

impl Member {
    /// Refuses a form that this session's own page did not make.
    pub(super) fn check_form(&self) -> Result<(), Refusal> {
        let sent = Hash::of(self.typed("form_token"));
        if sent == self.session.form_token.hash() { Ok(()) } else { Err(forged()) }
    }

    /// Not being asked any more would be a way round the passkey that the user requires.
    pub(super) fn check_skipping(&self, before: &Access, after: &Access) -> Result<(), Phrase> {
        let is_new = |name| after.limits(name).skip_approval && !before.limits(name).skip_approval;
        let needs_proof =
            self.session.user.needs_passkey() && after.scopes().map(Scope::resource).any(is_new);
        if needs_proof && !self.session.is_fresh(self.t.now) {
            return Err(self.t.say("fault-skip-passkey"));
        }
        Ok(())
    }
}

impl<S> Visit<S> {
    pub(super) fn frame<'a>(&'a self) -> Frame<'a>
    where
        &'a S: Into<Option<&'a Session>>,
    {
        let done =
            self.params.get("done").map(|id| format!("done-{id}")).filter(|id| words::has(id));
        let done = done.map(|id| Ok(self.t.say(&id).count(self.number("count").unwrap_or(0))));
        let notice = self.refused.clone().map(|(_, why)| Err(why)).or(done);
        Frame {
            app: &self.app,
            t: &self.t,
            session: (&self.session).into(),
            here: &self.here,
            notice,
        }
    }

    pub(super) fn show(&self, page: &impl Template) -> Response {
        render(self.refused.as_ref().map_or(StatusCode::OK, |(status, _)| *status), page)
    }

    /// Goes to the page at `path`, which says what was `done`.
    pub(super) fn done(&self, path: &str, done: &str) -> Response {
        go_to(&self.app, &link(path, &[("done", done)]))
    }

    /// Has the page that is shown next say `why`, and keep what was typed.
    pub(super) fn refuse(&mut self, status: StatusCode, why: Phrase) {
        self.refused = Some((status, why));
    }

    /// The same for a change that was not made.
    pub(super) fn refuse_change(&mut self, why: &Phrase) {
        self.refuse(StatusCode::BAD_REQUEST, self.t.say("unchanged").with("why", &why.plain()));
    }

    pub(super) fn tell(&mut self, setback: Setback) -> Result<(), Problem> {
        let id = match setback {
            Setback::Told(id) => id,
            Setback::Failed(error) => return Err(error.into()),
        };
        let status = match id {
            "login-throttled" | "device-throttled" => StatusCode::TOO_MANY_REQUESTS,
            "login-wrong" | "login-disabled" | "needs-fresh" | "needs-passkey" => {
                StatusCode::FORBIDDEN
            }
            "login-provider-failed" => StatusCode::BAD_GATEWAY,
            _ => StatusCode::BAD_REQUEST,
        };
        self.refuse(status, self.t.say(id));
        Ok(())
    }

    pub(super) fn is_refused(&self) -> bool {
        self.refused.is_some()
    }

    pub(super) fn typed(&self, name: &str) -> &str {
        self.params.get(name).unwrap_or_default()
    }

    pub(super) fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.params.get(name)?.parse().ok()
    }

    /// The challenge of a form that asks for a passkey, and the browser's answer.
    pub(super) fn passkey(&self) -> (&str, &str) {
        (self.typed("challenge"), self.typed("passkey"))
    }
}

impl Frame<'_> {
    /// The issuer's path, which every link starts with.
    pub fn base(&self) -> &str {
        self.app.issuer.path()
    }

    pub fn form_token(&self) -> &str {
        self.session.map_or("", |session| session.form_token.expose())
    }

    /// The account's pages, each with its path and whether this is it.
    pub fn tabs(&self) -> Vec<(&'static str, String, bool)> {
        let mut segments = self.here.split(['/', '?']).skip(1);
        if self.session.is_none() || segments.next() != Some("account") {
            return Vec::new();
        }
        let others = ["activity", "rules", "preferences", "security"];
        let own = segments.next().filter(|own| others.contains(own));
        let others = others.map(|name| (name, format!("/account/{name}"), own == Some(name)));
        [("agents", "/account".into(), own.is_none())].into_iter().chain(others).collect()
    }
}
