//! What a user sets for all of their agents: one budget, and an address for notices.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Request, State};
use http::{HeaderMap, StatusCode, Uri};

use super::limits::{amount, currency, period, period_name};
use super::spending::Balance;
use super::{Frame, Page, check_form, go_to, login, render};
use crate::protocol::audit::{Event, Outcome, Record};
use crate::protocol::{Limits, Period, TraceId};
use crate::server::accounts::Session;
use crate::server::grants::DAY;
use crate::server::notices::{Job, address};
use crate::server::params::{Form, Params};
use crate::server::secret::Hash;
use crate::server::store::{ALL_AGENTS, Write};
use crate::server::{App, Secret};

const HERE: &str = "/account/preferences";
/// How many messages a user can have sent in an hour, to addresses that may not be theirs.
const MAX_MAILS: i64 = 5;

#[derive(Template)]
#[template(path = "preferences.html")]
struct PreferencesPage<'a> {
    frame: Frame<'a>,
    notice: Option<Result<&'a str, &'a str>>,
    /// The currency and the amount, as they are set or were typed.
    typed: [String; 2],
    period: Period,
    balances: Vec<Balance>,
    has_mail: bool,
    email: Option<String>,
    /// An address, and the proof from the link that was sent to it.
    to_confirm: Option<(&'a str, &'a str)>,
}

/// The link in a message leads here too, and only offers a button.
pub(super) async fn show(State(app): State<Arc<App>>, uri: Uri, headers: HeaderMap) -> Page {
    let Some(session) = Session::of(&app, &headers).await? else {
        return Ok(login::first(&app, &format!("{HERE}?{}", uri.query().unwrap_or_default())));
    };
    let params = Params::of_query(&uri)?;
    let notice = match params.get("done") {
        Some("sent") => Some(Ok("A link is on its way to that address. Open it within a day.")),
        Some(_) => Some(Ok("Saved.")),
        None => None,
    };
    page(&app, &session, &params, notice).await
}

pub(super) async fn change(State(app): State<Arc<App>>, request: Request) -> Page {
    let Form { headers, params } = Form::read(request).await?;
    let Some(session) = Session::of(&app, &headers).await? else {
        return Ok(login::first(&app, HERE));
    };
    check_form(&session, &params)?;
    let (user, now) = (&session.user.id, app.clock.seconds());
    let record = |event, reason: &'static str| Record {
        user: user.into(),
        reason: reason.into(),
        ..app.record(event, Outcome::Allowed, TraceId::of(&headers))
    };
    let set_email = |to| {
        Write::set_email(user, to)
            .record(&record(Event::Admin, "the user changed their e-mail address"))
    };
    let typed =
        params.get("email").map(|typed| address(typed).ok_or("that is not an e-mail address"));
    let change = match (params.require("change")?, typed) {
        ("budget", _) => budget(&params).map(|limits| {
            (
                Write::set_budget(user, &limits)
                    .record(&record(Event::Limits, "the user changed their own budget")),
                "saved",
            )
        }),
        (_, None) => Ok((set_email(None), "saved")),
        (_, Some(Err(why))) => Err(why.into()),
        ("confirm", Some(Ok(to))) => {
            let given = params.get("proof").unwrap_or_default();
            let end = given.split('.').next().and_then(|end| end.parse().ok()).unwrap_or(0);
            let is_valid = now < end && proof(&app, user, &to, end).hash() == Hash::of(given);
            is_valid
                .then(|| (set_email(Some(to)), "saved"))
                .ok_or("the link has expired, or was sent for another user".into())
        }
        (_, Some(Ok(to))) => {
            let query = form_urlencoded::Serializer::new(String::new())
                .extend_pairs([
                    ("email", &*to),
                    ("proof", proof(&app, user, &to, now + DAY).expose()),
                ])
                .finish();
            let text = format!(
                "To get notices about your agents at this address, open\n{}?{query}\n\nIf you did not ask for that, do nothing.\n",
                app.issuer.join(HERE)
            );
            let write = Write::attempt(&Hash::of(format!("mail\0{user}")), MAX_MAILS, now, 60 * 60);
            Ok((
                write.queuing(
                    now,
                    &Job::Mail { to, subject: "Confirm your e-mail address".into(), text },
                ),
                "sent",
            ))
        }
    };
    let why = match change {
        Ok((write, done)) => {
            if app.store.commit(write).await? {
                return Ok(go_to(&app, &format!("{HERE}?done={done}")));
            }
            "five links were sent in the last hour; try again later".into()
        }
        Err(why) => why,
    };
    page(&app, &session, &params, Some(Err(&format!("Nothing was changed: {why}.")))).await
}

async fn page(
    app: &App,
    session: &Session,
    params: &Params,
    notice: Option<Result<&str, &str>>,
) -> Page {
    let preferences = app.store.preferences(&session.user.id).await?;
    let totals =
        app.store.connection().await?.read().all_totals(&session.user.id, ALL_AGENTS).await?;
    let (limits, first) = (&*preferences.budget, preferences.budget.budget.first_key_value());
    let set = [
        limits.currency.as_ref().map(ToString::to_string),
        first.map(|(_, most)| most.to_string()),
    ];
    let is_retyped = params.get("change") == Some("budget");
    let page = PreferencesPage {
        frame: Frame::new(app, Some(session), HERE),
        notice,
        typed: if is_retyped {
            ["currency", "budget"].map(|name| params.get(name).unwrap_or_default().to_owned())
        } else {
            set.map(Option::unwrap_or_default)
        },
        period: params
            .get("per")
            .and_then(period)
            .or(first.map(|(period, _)| *period))
            .unwrap_or(Period::Month),
        balances: Balance::all([limits], totals, app.clock.seconds()),
        has_mail: app.post.has_mail(),
        email: preferences.email.clone(),
        to_confirm: params.get("email").zip(params.get("proof")).filter(|_| notice.is_none()),
    };
    Ok(render(
        if matches!(notice, Some(Err(_))) { StatusCode::BAD_REQUEST } else { StatusCode::OK },
        &page,
    ))
}

fn budget(form: &Params) -> Result<Limits, String> {
    let Some(typed) = form.get("budget").map(str::trim).filter(|typed| !typed.is_empty()) else {
        return Ok(Limits::default());
    };
    let (measure, per) = (
        currency(form.get("currency").unwrap_or_default().trim())?,
        form.get("per").and_then(period),
    );
    let budget =
        [(per.ok_or("say which period the budget is for")?, amount(typed, Some(&measure))?)].into();
    Ok(Limits { currency: Some(measure), budget, ..Limits::default() })
}

/// What only someone who reads the mail at `address` has, until `end`.
fn proof(app: &App, user: &str, address: &str, end: i64) -> Secret {
    Secret::encode(
        &format!("{end}."),
        app.keys.derive("email", format!("{user}\0{address}\0{end}").as_bytes()).as_ref(),
    )
}
