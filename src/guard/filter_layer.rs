//! The manifest's rules as a layer of their own.

use std::sync::Arc;

use axum::body::Body;
use futures_util::future::BoxFuture;
use http::Request;

use super::body::Limits;
use super::enforce::{Enforcer, Permit};
use super::reject::Rejection;
use super::release::Release;
use super::wrap::{Answer, Around, Inner};
use super::{Caller, rest};
use crate::Manifest;
use crate::protocol::{Access, ErrorCode};

/// A layer that refuses what a manifest does not declare and filters what it does.
///
/// It needs no server. What a call was granted comes from the request's extensions: a [`Caller`]
/// from a [`VerifyLayer`](super::VerifyLayer), or an [`Access`] from your own authentication.
///
/// ```no_run
/// # fn wrap(app: axum::Router) -> Result<axum::Router, Box<dyn std::error::Error>> {
/// use hallpass::{Manifest, guard::FilterLayer, protocol::Access};
///
/// let mut access = Access::default();
/// access.add("calendar:read".parse()?, ["times"]);
/// let filter = FilterLayer::new(Manifest::load("calendar.toml")?, "/");
/// Ok(app.layer(filter).layer(axum::Extension(access)))
/// # }
/// ```
#[derive(Clone)]
pub struct FilterLayer(Arc<Enforcer>);

impl FilterLayer {
    /// Enforces `manifest`, whose routes are relative to the path `base`.
    pub fn new(manifest: Manifest, base: &str) -> Self {
        Self(Arc::new(Enforcer::new(manifest, base, Limits::default())))
    }
}

impl Around for FilterLayer {
    fn around<S: Inner>(self, request: Request<Body>, inner: S) -> BoxFuture<'static, Answer<S>> {
        Box::pin(async move {
            let (mut parts, body) = request.into_parts();
            let caller = parts.extensions.get::<Caller>().cloned();
            let given =
                parts.extensions.get::<Access>().map(|a| Permit::new(a.clone(), true, None));
            let permit = caller.as_ref().map(|caller| &caller.0.permit).or(given.as_ref());

            let action = match self.0.action(&parts.method, &parts) {
                Ok(action) => action,
                Err(refusal) => return Ok(Rejection::from(refusal).into_response(None)),
            };
            let reject = |refusal| {
                Rejection {
                    scope: action.scope.as_ref().map(|scope| scope.as_str().into()),
                    ..Rejection::from(refusal)
                }
                .into_response(None)
            };
            let admitted = async {
                let plan = self.0.plan(action, permit)?;
                if caller.is_some() && action.may_ask() {
                    return Err(ErrorCode::AccessDenied.because("this action has limits or needs approval, which only the whole guard checks"));
                }
                rest::admit(&self.0, action, &plan, &mut parts, body, None)
                    .await
                    .map(|body| (plan, body.into()))
            };
            let (plan, body) = match admitted.await {
                Ok(admitted) => admitted,
                Err(refusal) => return Ok(reject(refusal)),
            };
            let response = inner.answer(Request::from_parts(parts, body)).await?;
            Ok(match rest::release(action, &plan, response, self.0.limits).await {
                Ok(Release { response, flow: Some(flow), .. }) => {
                    response.map(|_| flow.into_body(None))
                }
                Ok(release) => release.response,
                Err(refusal) => reject(refusal),
            })
        })
    }
}
