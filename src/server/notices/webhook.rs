//! Signed webhooks (Standard Webhooks 1.0).

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use secrecy::ExposeSecret;

use super::deliver::Undelivered;
use crate::outbound;
use crate::protocol::{PublicUrl, excerpt};
use crate::server::store::{Subscription, Write};
use crate::server::{App, Error, Webhook};

const PREFIX: &str = "whsec_";

pub(in crate::server) fn encode_secret(key: &[u8]) -> String {
    format!("{PREFIX}{}", BASE64_STANDARD.encode(key))
}

impl Webhook {
    pub(in crate::server) fn fault(&self) -> Option<&'static str> {
        if self.url.split('?').next().unwrap_or_default().parse::<PublicUrl>().is_err() {
            Some("`notices.webhook` must be an https URL, or an http one on loopback")
        } else if self.key().len() < 24 {
            Some(
                "`notices.webhook_secret` must be whsec_ and at least 24 bytes in base64, as from `openssl rand -base64 32`",
            )
        } else {
            None
        }
    }

    fn key(&self) -> Vec<u8> {
        BASE64_STANDARD
            .decode(self.secret.expose_secret().trim().trim_start_matches(PREFIX))
            .unwrap_or_default()
    }
}

impl App {
    pub(in crate::server) fn subscription_key(&self, subscription: &Subscription) -> hmac::Tag {
        self.keys.derive("webhook", subscription.salt.as_bytes())
    }

    /// Posts `body` to the agent of `grant` or, with none, to the operator.
    pub(super) async fn post_webhook(
        &self,
        id: &str,
        grant: Option<&str>,
        body: &str,
    ) -> Result<Result<(), Undelivered>, Error> {
        let sign = |request: reqwest::RequestBuilder, key: &[u8]| {
            let now = self.clock.seconds();
            let signature = hmac::sign(
                &hmac::Key::new(hmac::HMAC_SHA256, key),
                format!("{id}.{now}.{body}").as_bytes(),
            );
            let request = request.header("webhook-id", id).header("webhook-timestamp", now);
            let request = request
                .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
            request.header(CONTENT_TYPE, "application/json").body(body.to_owned())
        };
        let status = match (grant, &self.post.webhook) {
            (Some(grant), _) => {
                let Some(subscription) = self.store.subscription(grant).await? else {
                    return Ok(Ok(()));
                };
                let key = self.subscription_key(&subscription);
                let status = self
                    .post
                    .fetcher
                    .post(&subscription.url, |request| sign(request, key.as_ref()))
                    .await;
                if status.as_ref().is_ok_and(|status| *status == StatusCode::GONE) {
                    self.store.commit(Write::subscribe(grant, None)).await?;
                }
                status.map_err(|error| error.to_string())
            }
            (None, Some(webhook)) => {
                match self.post.to_operator.get_or_init(|| outbound::client(&webhook.url).ok()) {
                    Some(client) => {
                        let sent = sign(client.post(&webhook.url), &webhook.key()).send().await;
                        sent.map(|response| response.status())
                            .map_err(|error| outbound::Error::from(error.without_url()).to_string())
                    }
                    None => Err("TLS cannot be set up".into()),
                }
            }
            (None, None) => return Ok(Ok(())),
        };
        Ok(match status {
            Ok(status) if status.is_success() => Ok(()),
            Ok(StatusCode::GONE) => Err(Undelivered::ForGood("its endpoint is gone".into())),
            Ok(status) => Err(Undelivered::ForNow(format!("its endpoint answered {status}"))),
            Err(why) => Err(Undelivered::ForNow(excerpt(&why))),
        })
    }
}
