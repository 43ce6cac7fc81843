//! What a user sets for all of their agents: one budget, a time zone, and an address for notices.

use askama::Template;
use jiff::tz::TimeZone;

use super::limits::{amount, currency, period};
use super::spending::Balance;
use super::visit::{Frame, Member};
use super::{Page, link};
use crate::protocol::audit::{Event, Record};
use crate::protocol::{Limits, Period};
use crate::server::grants::DAY;
use crate::server::notices::{Job, address};
use crate::server::secret::Hash;
use crate::server::store::{ALL_AGENTS, User, Write};
use crate::server::words::Phrase;

const HERE: &str = "/account/preferences";
/// How many messages a user can have sent in an hour, to addresses that may not be theirs.
const MAX_MAILS: i64 = 5;

#[derive(Template)]
#[template(path = "preferences.html")]
struct PreferencesPage<'a> {
    frame: Frame<'a>,
    user: &'a User,
    /// The currency and the amount, as they are set or were typed.
    typed: [String; 2],
    period: Period,
    balances: Vec<Balance>,
    zones: Vec<String>,
    /// An address, and the proof from the link that was sent to it.
    to_confirm: Option<(&'a str, &'a str)>,
}

/// The link in a message leads here too, and only offers a button.
pub(super) async fn show(visit: Member) -> Page {
    let (Member { app, params, t, .. }, user) = (&visit, &visit.session.user);
    let totals = app.store.connection().await?.read().all_totals(&user.id, ALL_AGENTS).await?;
    let (limits, first) = (&*user.budget, user.budget.budget.first_key_value());
    let typed = if visit.typed("change") == "budget" {
        ["currency", "budget"].map(|name| visit.typed(name).to_owned())
    } else {
        [limits.currency.as_ref().map(ToString::to_string), first.map(|(_, most)| most.to_string())]
            .map(Option::unwrap_or_default)
    };
    Ok(visit.show(&PreferencesPage {
        frame: visit.frame(),
        user,
        typed,
        period: period(visit.typed("per"))
            .or(first.map(|(period, _)| *period))
            .unwrap_or(Period::Month),
        balances: Balance::all(t, [limits], totals),
        zones: zones(),
        to_confirm: params.get("email").zip(params.get("proof")).filter(|_| !visit.is_refused()),
    }))
}

pub(super) async fn change(mut visit: Member) -> Page {
    let change = match visit.params.require("change")? {
        "budget" => set_budget(&visit),
        "zone" => set_zone(&visit),
        "confirm" => confirm_email(&visit),
        _ => set_email(&visit),
    };
    let why = match change {
        Ok((write, done)) => {
            if visit.app.store.commit(write).await? {
                return Ok(visit.done(HERE, done));
            }
            visit.t.say("fault-mails")
        }
        Err(why) => why,
    };
    visit.refuse_change(&why);
    show(visit).await
}

/// What to commit and what to say then, or why nothing is changed.
type Change = Result<(Write, &'static str), Phrase>;

fn set_budget(visit: &Member) -> Change {
    let (Member { app, t, browser, .. }, user, mut limits) =
        (visit, &visit.session.user, Limits::default());
    if let Some(typed) = Some(visit.typed("budget").trim()).filter(|typed| !typed.is_empty()) {
        let measure = currency(t, visit.typed("currency").trim())?;
        let per = period(visit.typed("per")).ok_or_else(|| t.say("fault-period"))?;
        limits.budget.insert(per, amount(t, typed, Some(&measure))?);
        limits.currency = Some(measure);
    }
    let record =
        Record { event: Event::Limits, ..app.account_record(user, "budget", browser.trace) };
    Ok((Write::set_budget(&user.id, &limits).record(&record), "saved"))
}

fn set_zone(visit: &Member) -> Change {
    let zone = visit.params.get("zone").map(|name| {
        TimeZone::get(name.trim())
            .ok()
            .filter(|zone| !zone.is_unknown())
            .ok_or_else(|| visit.t.say("fault-zone"))
    });
    let zone = zone.transpose()?;
    Ok((
        Write::set_time_zone(&visit.session.user.id, zone.as_ref().and_then(TimeZone::iana_name)),
        "saved",
    ))
}

fn set_email(visit: &Member) -> Change {
    let (Member { app, t, session, .. }, user) = (visit, &visit.session.user);
    // The address gets the warnings, and can reset a local account's password.
    if !session.is_fresh(t.now) {
        return Err(t.say("fault-not-fresh"));
    }
    let Some(typed) = visit.params.get("email") else { return Ok(use_address(visit, None)) };
    let to = address(typed).ok_or_else(|| t.say("fault-address"))?;
    let proof = app.keys.stamp("email", &[&user.id, &to], t.now + DAY);
    let url = app.issuer.join(&link(HERE, &[("email", &to), ("proof", proof.expose())]));
    let [subject, text] = t.mail("mail-confirm", |phrase| phrase.with("link", &url));
    let write = Write::attempt(&Hash::of(format!("mail\0{}", user.id)), MAX_MAILS, t.now, 60 * 60);
    Ok((write.queuing(Some(&user.id), t.now, &Job::Mail { to, subject, text }), "sent"))
}

fn confirm_email(visit: &Member) -> Change {
    let (Member { app, t, session, .. }, to) = (visit, visit.typed("email"));
    let end = app.keys.check_stamp("email", &[&session.user.id, to], visit.typed("proof"), t.now);
    end.map(|_| use_address(visit, Some(to))).ok_or_else(|| t.say("fault-link"))
}

fn use_address(
    Member { app, session, browser, .. }: &Member,
    to: Option<&str>,
) -> (Write, &'static str) {
    let record = app.account_record(&session.user, "email", browser.trace);
    (Write::set_email(&session.user.id, to).record(&record), "saved")
}

/// Those that are named for a place.
fn zones() -> Vec<String> {
    const AREAS: [&str; 10] = [
        "Africa/",
        "America/",
        "Antarctica/",
        "Asia/",
        "Atlantic/",
        "Australia/",
        "Europe/",
        "Indian/",
        "Pacific/",
        "UTC",
    ];
    let names = jiff::tz::db().available().map(|name| name.as_str().to_owned());
    let mut names: Vec<_> =
        names.filter(|name| AREAS.iter().any(|area| name.starts_with(area))).collect();
    names.sort();
    names
}
