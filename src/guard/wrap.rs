//! The tower plumbing that the three layers share.

use std::task::{Context, Poll};

use axum::BoxError;
use axum::body::Body;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use tower::{Layer, Service};

use super::{FilterLayer, Guard, VerifyLayer};

/// A service wrapped in a [`Guard`], a [`VerifyLayer`] or a [`FilterLayer`].
#[derive(Clone)]
pub struct Guarded<L, S> {
    layer: L,
    inner: S,
}

/// A service that is ready for one call.
pub trait Inner: Send + 'static {
    type Error: Send;

    fn answer(self, request: Request<Body>) -> impl Future<Output = Answer<Self>> + Send;

    /// Makes one more call, beside the one that it is ready for.
    fn aside(&self, request: Request<Body>) -> BoxFuture<'static, Answer<Self>>;
}

pub type Answer<S> = Result<Response<Body>, <S as Inner>::Error>;

/// What a layer does around one call.
pub trait Around: Clone + Send + 'static {
    fn around<S: Inner>(self, request: Request<Body>, inner: S) -> BoxFuture<'static, Answer<S>>;
}

impl<S, B> Inner for S
where
    S: Service<Request<Body>, Response = Response<B>, Error: Send, Future: Send>
        + Clone
        + Send
        + 'static,
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Error = S::Error;

    async fn answer(mut self, request: Request<Body>) -> Answer<Self> {
        Ok(self.call(request).await?.map(Body::new))
    }

    fn aside(&self, request: Request<Body>) -> BoxFuture<'static, Answer<Self>> {
        let mut other = self.clone();
        Box::pin(async move {
            std::future::poll_fn(|context| other.poll_ready(context)).await?;
            other.answer(request).await
        })
    }
}

impl<L, S, B> Service<Request<B>> for Guarded<L, S>
where
    L: Around,
    S: Inner + Service<Request<Body>, Error = <S as Inner>::Error> + Clone,
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = <S as Inner>::Error;
    type Future = BoxFuture<'static, Answer<S>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        // The clone is not the one that was polled ready.
        let unready = self.inner.clone();
        let ready = std::mem::replace(&mut self.inner, unready);
        self.layer.clone().around(request.map(Body::new), ready)
    }
}

macro_rules! layers {
    ($($layer:ty),*) => {$(
        impl<S> Layer<S> for $layer {
            type Service = Guarded<Self, S>;

            fn layer(&self, inner: S) -> Self::Service {
                Guarded { layer: self.clone(), inner }
            }
        }
    )*};
}

layers!(Guard, VerifyLayer, FilterLayer);
