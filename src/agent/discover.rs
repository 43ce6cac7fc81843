//! From a URL to its service and that service's authorization server (RFC 9728, RFC 8414).

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::Error;
use super::peer::Peer;
use crate::protocol::discovery::{
    RESOURCE_METADATA, ResourceMetadata, SERVER_METADATA, ServerMetadata,
};
use crate::protocol::{PublicUrl, excerpt};

const MAX_SEGMENTS: usize = 24;

/// What a service and its server say about themselves. It can be kept, for [`Agent::new`](super::Agent::new).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Discovery {
    /// The service's URL.
    pub service: PublicUrl,
    /// The server that issues its tokens.
    pub issuer: PublicUrl,
    /// The service's name and scopes.
    pub resource: ResourceMetadata,
    /// The server's endpoints.
    pub server: ServerMetadata,
}

impl Discovery {
    /// Finds the service at `url`, or else the nearest one above it.
    pub async fn of(url: &str) -> Result<Self, Error> {
        let candidates = Self::candidates(url)?;
        let addresses =
            candidates.iter().map(|service| (service, service.well_known(RESOURCE_METADATA)));
        let found = first::<ResourceMetadata>(addresses.collect()).await?;
        let none = || {
            Error::Invalid(format!(
                "no service at or above `{}` has OAuth metadata (RFC 9728)",
                excerpt(url)
            ))
        };
        let (asked, resource) = found.ok_or_else(none)?;
        // RFC 9728 §3.3. One address stands for a URL with and without a slash at its end.
        let stated = resource.resource.parse().ok();
        let service = stated.filter(|stated: &PublicUrl| stated.join("") == asked.join(""));
        let service = service.ok_or_else(|| about_another(asked, &resource.resource))?;

        let named = resource.authorization_servers.first();
        let named = named.ok_or_else(|| Error::Invalid(format!("{service} names no issuer")))?;
        let issuer: PublicUrl = checked(&service, named)?.as_str().parse()?;
        let addresses =
            [issuer.well_known(SERVER_METADATA), issuer.join("/.well-known/openid-configuration")];
        let found =
            first::<ServerMetadata>(addresses.map(|address| (&issuer, address)).into()).await?;
        let (_, server) = found
            .ok_or_else(|| Error::Invalid(format!("{issuer} has no OAuth metadata (RFC 8414)")))?;
        // RFC 8414 §3.3
        if server.issuer != *named {
            return Err(about_another(&issuer, &server.issuer));
        }
        Ok(Self { service, issuer, resource, server })
    }

    /// The URLs that the service of `url` could have, the longest first and with no slash at the end.
    pub fn candidates(url: &str) -> Result<Vec<PublicUrl>, Error> {
        let wrong =
            || Error::Invalid(format!("`{}` is not a URL such as https://api.test", excerpt(url)));
        let url = Url::parse(url).ok().filter(Url::has_host).ok_or_else(wrong)?;
        let origin: PublicUrl = url[..Position::BeforePath].parse()?;
        let path = url.path().trim_end_matches('/').to_owned() + "/";
        let ends = path.match_indices('/').map(|(end, _)| end).take(MAX_SEGMENTS);
        let mut candidates: Vec<_> =
            ends.filter_map(|end| origin.join(&path[..end]).parse().ok()).collect();
        candidates.reverse();
        Ok(candidates)
    }
}

/// The first of `addresses` that holds a document, and what it is about.
async fn first<T: DeserializeOwned>(
    addresses: Vec<(&PublicUrl, String)>,
) -> Result<Option<(&PublicUrl, T)>, Error> {
    let Some((any, _)) = addresses.first() else { return Ok(None) };
    let peer = Peer::new(any)?;
    for (subject, address) in addresses {
        match peer.json(peer.http.get(address)).await {
            Ok(document) => return Ok(Some((subject, document))),
            Err(error @ (Error::Unavailable(_) | Error::RateLimited { .. })) => return Err(error),
            Err(_) => {}
        }
    }
    Ok(None)
}

fn about_another(asked: &PublicUrl, stated: &str) -> Error {
    Error::Untrusted(format!("the metadata of {asked} is about `{}`", excerpt(stated)))
}

/// A URL that `source` names. A party on the network must not send the agent to plain HTTP on the
/// agent's own machine, nor its user to anything but a web page.
pub(super) fn checked(source: &PublicUrl, named: &str) -> Result<Url, Error> {
    let is_safe = |url: &Url| {
        let origin = url[..Position::BeforePath].parse();
        origin.is_ok_and(|origin: PublicUrl| origin.is_https() || !source.is_https())
    };
    let unsafe_url = || {
        Error::Untrusted(format!(
            "{source} points to `{}`, which is not an https URL",
            excerpt(named)
        ))
    };
    Url::parse(named).ok().filter(is_safe).ok_or_else(unsafe_url)
}
