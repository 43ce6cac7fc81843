//! E-mail, in plain text.

use std::time::Duration;

use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::{Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use secrecy::ExposeSecret;
use url::Url;

use super::Post;
use super::deliver::Undelivered;
use crate::protocol::is_loopback;
use crate::server::Mail;

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// An address as it was typed, if it is one.
pub(in crate::server) fn address(typed: &str) -> Option<String> {
    let address = typed.trim().parse::<Address>().ok().map(|address| address.to_string());
    address.filter(|address| address.len() <= 254 && !address.contains(char::is_control))
}

impl Mail {
    pub(in crate::server) fn fault(&self) -> Option<&'static str> {
        if self.secured().is_none() {
            Some("`notices.smtp` must be smtps://USER:PASSWORD@HOST or smtp://HOST:PORT")
        } else if self.from.trim().parse::<Mailbox>().is_err() {
            Some(r#"`notices.from` must be a sender such as "Example <notices@example.com>""#)
        } else {
            None
        }
    }

    /// The URL, made to insist on TLS wherever a password or a notice would cross a network.
    fn secured(&self) -> Option<Url> {
        let mut url = Url::parse(self.url.expose_secret().trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "smtp" | "smtps"))?;
        // Only under a scheme that it knows does `url` read a host as an address.
        let is_local = is_loopback(&format!("http://{}", url.host_str()?).parse().ok()?);
        url.set_query((url.scheme() == "smtp" && !is_local).then_some("tls=required"));
        Some(url)
    }
}

impl Post {
    pub(super) async fn send_mail(
        &self,
        id: &str,
        to: &str,
        subject: &str,
        text: &str,
    ) -> Result<(), Undelivered> {
        let Some((mail, url)) = self.mail.as_ref().and_then(|mail| Some((mail, mail.secured()?)))
        else {
            return Ok(());
        };
        let compose = || {
            let from = mail.from.trim().parse::<Mailbox>().ok()?;
            let message =
                Message::builder().message_id(Some(format!("<{id}@{}>", from.email.domain())));
            message
                .from(from)
                .to(to.parse().ok()?)
                .subject(subject)
                .header(ContentType::TEXT_PLAIN)
                .body(text.to_owned())
                .ok()
        };
        let message =
            compose().ok_or_else(|| Undelivered::ForGood("the address is not valid".into()))?;
        // The server's own words may quote the address, so only their code is logged.
        let failed = |error: lettre::transport::smtp::Error| {
            Undelivered::ForNow(error.status().map_or_else(
                || error.to_string(),
                |code| format!("the SMTP server answered {code}"),
            ))
        };
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str())
            .map_err(failed)?
            .build::<Tokio1Executor>();
        let sent = tokio::time::timeout(TIME_LIMIT, transport.send(message)).await;
        sent.map_err(|_| Undelivered::ForNow("the SMTP server is too slow".into()))?
            .map(drop)
            .map_err(failed)
    }
}
