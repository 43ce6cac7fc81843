//! Tower layers that enforce tokens inside a service.
//!
//! ```no_run
//! use axum::{Router, routing::get};
//! use hallpass::{Manifest, guard::{Caller, Guard}};
//!
//! async fn list_events(caller: Caller) -> String {
//!     format!(r#"{{"items":[],"owner":{:?}}}"#, caller.user())
//! }
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let manifest = Manifest::load("calendar.toml")?;
//! let secret = std::env::var("SERVICE_SECRET")?;
//! let guard = Guard::builder("https://auth.example.com", "https://api.example.com", secret, manifest)
//!     .start()
//!     .await?;
//! let app: Router = Router::new().route("/events", get(list_events)).layer(guard);
//! # Ok(()) }
//! ```
//!
//! [`Guard`] does everything. [`VerifyLayer`] and [`FilterLayer`] each do one part, and write no
//! audit records. All three wrap any tower service that takes an [`axum::body::Body`].

mod body;
mod builder;
mod call;
mod caller;
mod documents;
mod enforce;
mod filter_layer;
mod link;
mod mcp;
mod openapi;
mod operation;
mod pipeline;
mod rate;
mod reject;
mod release;
mod rest;
mod seal;
mod stream;
pub mod testing;
mod trail;
mod trust;
mod verify;
mod wrap;

use std::sync::Arc;

#[cfg(feature = "cli")]
pub(crate) use builder::check_for_gateway;
pub use builder::{Builder, StartError};
pub use caller::Caller;
pub use filter_layer::FilterLayer;
pub use operation::{Checkout, Stopped};
pub use verify::VerifyLayer;
pub use wrap::Guarded;

#[cfg(feature = "cli")]
pub(crate) use {mcp::wire as mcp_wire, stream::Events, stream::Piece};
#[cfg(feature = "gateway")]
pub(crate) use {operation::NotSent, reject::make_inert, stream::Format};

use crate::protocol::operation::{Settled, Settlement};
use crate::{Manifest, outbound};
use pipeline::Edition;

/// An extension of each permitted request that changes nothing, and so can be sent again.
#[derive(Clone, Copy, Debug)]
pub struct Repeatable;

/// The layer that verifies, matches, filters and audits every call from an agent.
///
/// Apply it last, to the outermost router, so that it also serves the `/.well-known` documents.
#[derive(Clone)]
pub struct Guard(Arc<pipeline::Pipeline>);

impl Guard {
    /// Describes a guard for the service at `service_url`.
    ///
    /// `secret` comes from `hallpass service add`.
    pub fn builder(
        issuer: impl Into<String>,
        service_url: impl Into<String>,
        secret: impl Into<String>,
        manifest: Manifest,
    ) -> Builder {
        Builder::new(issuer.into(), service_url.into(), secret.into(), manifest)
    }

    /// A layer that only verifies tokens, sharing this guard's link to the server.
    pub fn verify_layer(&self) -> VerifyLayer {
        VerifyLayer(self.clone())
    }

    /// Publishes `manifest`, and enforces it from the next request on. Requests in progress keep
    /// the version that they began with, and so does the guard if this fails.
    pub async fn reload(&self, manifest: Manifest) -> Result<(), StartError> {
        if self.0.edition().documents.site.key.is_some() {
            builder::check_for_gateway(&manifest)?;
        }
        if let Some(link) = &self.0.link {
            // Until then, the first manifest may still be on its way to the server.
            if !self.is_ready() {
                return Err(StartError::NotReady);
            }
            link.publish(&manifest).await?;
        }
        let Edition { enforcer, documents, .. } = &*self.0.edition();
        *self.0.edition.write() = Edition::new(enforcer.with(manifest), documents.site.clone());
        Ok(())
    }

    /// Says how an action ended whose outcome was unknown, such as after a 5xx or a crash.
    ///
    /// `operation` is the `Hallpass-Operation` header that the handler was given.
    pub async fn settle(
        &self,
        operation: &str,
        was_performed: bool,
    ) -> Result<(), outbound::Error> {
        let Some(link) = &self.0.link else { return Ok(()) };
        let outcome = if was_performed { Settled::Performed } else { Settled::NotPerformed };
        link.settle(&Settlement { operation: operation.to_owned(), outcome, answer: None }).await
    }

    /// Whether the guard has current keys and revocations. It answers 503 when it has not.
    pub fn is_ready(&self) -> bool {
        self.0.verifier.is_ready()
    }

    /// Waits until the server has stored every audit record. Call it, with a time-out, on exit.
    pub async fn flush(&self) {
        self.0.trail.flush().await;
    }
}
