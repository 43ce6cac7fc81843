//! Signing in where there is no browser (RFC 8628).

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::discover::checked;
use super::{Agent, Ask, Error, Secret, Tokens};
use crate::protocol::{excerpt, names};

/// §3.2 and §3.5: the default pause between polls, and what `slow_down` adds to it.
const PAUSE: Duration = Duration::from_secs(5);

/// What to show the user, who goes on in a browser on any device.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceCode {
    /// The code to type. Show it even beside the complete address, for the user to compare.
    pub user_code: String,
    /// Where to type it.
    pub verification_uri: String,
    /// An address that fills the code in, as for a QR code.
    pub verification_uri_complete: Option<String>,
}

#[derive(Deserialize)]
struct Started {
    device_code: Secret,
    expires_in: u32,
    interval: Option<u32>,
    #[serde(flatten)]
    shown: DeviceCode,
}

impl Agent {
    pub(super) async fn by_device(
        &self,
        ask: &Ask,
        show: &(dyn Fn(&DeviceCode) + Sync),
    ) -> Result<Tokens, Error> {
        let endpoint = self.found.server.device_authorization_endpoint.as_deref();
        let endpoint = self.endpoint(endpoint, "sign-in from a device")?;
        let Started { device_code, expires_in, interval, shown } =
            self.post(&endpoint, &self.asking_user(ask), None).await??;
        let page = |uri: &str| checked(&self.found.issuer, uri).map(String::from);
        show(&DeviceCode {
            user_code: excerpt(&shown.user_code),
            verification_uri: page(&shown.verification_uri)?,
            verification_uri_complete: shown
                .verification_uri_complete
                .as_deref()
                .map(page)
                .transpose()?,
        });

        let params = vec![
            ("grant_type", names::DEVICE_CODE.into()),
            ("device_code", device_code.expose().into()),
            ("resource", self.found.service.to_string()),
        ];
        let (key, end) = (self.new_key()?, Instant::now() + Duration::from_secs(expires_in.into()));
        let mut pause =
            interval.map_or(PAUSE, |seconds| Duration::from_secs(seconds.max(1).into()));
        let mut outage = None;
        while Instant::now() + pause < end {
            tokio::time::sleep(pause).await;
            outage = None;
            let error = match self.ask_for_token(&params, key.as_ref()).await {
                Ok(Ok(answer)) => return self.tokens(answer, key, ask),
                Ok(Err(fault)) if fault.code == "authorization_pending" => continue,
                Ok(Err(fault)) => fault.into(),
                Err(error) => error,
            };
            match error {
                Error::RateLimited { .. } => pause += PAUSE,
                Error::Unavailable(_) => (pause, outage) = (pause * 2, Some(error)),
                error => return Err(error),
            }
        }
        Err(outage
            .unwrap_or(Error::Expired("the device code expired before the user decided".into())))
    }
}
