//! The service's public documents.

use std::sync::{Arc, OnceLock};

use axum::body::Body;
use bytes::Bytes;
use http::{Request, Response};
use serde_json::{Value, json};

use super::enforce::whole_uri;
use super::openapi;
use super::pipeline::Edition;
use super::reject::json;
use crate::Manifest;
use crate::protocol::PublicUrl;
use crate::protocol::discovery::{CAPABILITIES, GATEWAY_KEYS, OPENAPI, RESOURCE_METADATA};
use crate::protocol::jose::Jwk;

pub(super) struct Documents {
    pub site: Site,
    /// Each one's name and path. It is written when it is first asked for.
    served: Vec<(&'static str, String, OnceLock<Bytes>)>,
}

/// What the documents say besides the manifest.
#[derive(Clone)]
pub(super) struct Site {
    pub service: PublicUrl,
    pub issuer: PublicUrl,
    /// The key with which a gateway signs its assertions.
    pub key: Option<Jwk>,
}

impl Documents {
    pub fn new(site: Site) -> Self {
        let names = [RESOURCE_METADATA, CAPABILITIES, OPENAPI]
            .into_iter()
            .chain(site.key.as_ref().map(|_| GATEWAY_KEYS));
        Self {
            served: names
                .map(|name| (name, site.service.well_known_path(name), OnceLock::new()))
                .collect(),
            site,
        }
    }

    /// Which of the documents the request is for.
    pub fn find(&self, request: &Request<Body>) -> Option<usize> {
        let path = whole_uri(request.uri(), request.extensions()).path().trim_end_matches('/');
        self.served.iter().position(|(_, at, _)| at == path).filter(|_| request.method().is_safe())
    }

    fn write(&self, name: &str, manifest: &Manifest) -> Value {
        let Site { service, issuer, key } = &self.site;
        match name {
            RESOURCE_METADATA => {
                let mut metadata = manifest.resource_metadata(service, issuer);
                metadata.jwks_uri = key.as_ref().map(|_| service.well_known(GATEWAY_KEYS));
                json!(metadata)
            }
            CAPABILITIES => manifest.capabilities(service),
            OPENAPI => openapi::describe(manifest, service, issuer),
            _ => json!({ "keys": [key] }),
        }
    }
}

impl Edition {
    /// The same for a layer that only verifies, and so performs a repeated change again.
    pub async fn document_of_verifier(self: Arc<Self>, index: usize) -> Response<Body> {
        if self.documents.served[index].0 != RESOURCE_METADATA {
            return self.document(index).await;
        }
        let mut metadata = self.documents.write(RESOURCE_METADATA, &self.enforcer.manifest);
        metadata["idempotency_key_supported"] = false.into();
        json(metadata.to_string())
    }

    /// The document that [`Documents::find`] found.
    pub async fn document(self: Arc<Self>, index: usize) -> Response<Body> {
        if let Some(text) = self.documents.served[index].2.get() {
            return json(text.clone());
        }
        // A large manifest's takes a moment, which other requests must not wait for.
        let written = tokio::task::spawn_blocking(move || {
            let (name, _, text) = &self.documents.served[index];
            text.get_or_init(|| {
                self.documents.write(name, &self.enforcer.manifest).to_string().into()
            })
            .clone()
        });
        json(written.await.unwrap_or_default())
    }
}
