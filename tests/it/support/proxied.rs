use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use hallpass::gateway::{self, Gateway, Upstream};
use hallpass::guard::{Builder, Guard};
use http::request::Parts;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::{Reply, Value, World, client, eventually, free_port, send};

/// A request that reached a service.
pub struct Received {
    parts: Parts,
    pub body: String,
}

/// An upstream on loopback.
pub struct StandIn {
    pub url: String,
    pub received: Arc<Mutex<Vec<Received>>>,
}

/// A gateway at a path of its own, with a real server and a real upstream.
pub struct Proxied {
    pub world: World,
    pub url: String,
    pub secret: String,
    pub guard: Guard,
}

impl Received {
    pub async fn of(request: Request) -> Self {
        let (parts, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        Self { parts, body: String::from_utf8_lossy(&body).into() }
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

impl std::ops::Deref for Received {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl StandIn {
    pub async fn new(
        answer: impl Fn(&Received) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let (listener, received) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let (url, seen) = (format!("http://{}", listener.local_addr().unwrap()), received.clone());
        let app = Router::new().fallback(async move |request| {
            let received = Received::of(request).await;
            let response = answer(&received);
            seen.lock().unwrap().push(received);
            response
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { url, received }
    }

    pub fn calls(&self) -> usize {
        self.received.lock().unwrap().len()
    }

    pub fn last(&self) -> Received {
        self.received.lock().unwrap().pop().unwrap()
    }
}

/// The URL of an upstream that writes `answer` to each connection, and then closes it or hangs.
pub async fn raw_upstream(answer: impl Into<Vec<u8>>, hangs: bool) -> String {
    let (listener, answer) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(answer.into()));
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let answer = answer.clone();
            tokio::spawn(async move {
                let _ = (stream.read(&mut [0; 8192]).await, stream.write_all(&answer).await);
                tokio::time::sleep(Duration::from_secs(if hangs { 600 } else { 0 })).await;
            });
        }
    });
    url
}

impl Proxied {
    pub async fn new(manifest: &str, upstream: &str) -> Self {
        Self::with(manifest, Upstream::new(upstream).unwrap()).await
    }

    pub async fn with(manifest: &str, upstream: Upstream) -> Self {
        Self::at(World::new().await, manifest, upstream, |builder| builder).await
    }

    pub async fn at(
        world: World,
        manifest: &str,
        upstream: Upstream,
        set_up: impl FnOnce(Builder) -> Builder,
    ) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let url = format!("http://{address}/api");
        world.admin().remove_service(&world.service.parse().unwrap()).await.unwrap();
        let secret = world.admin().add_service(&url.parse().unwrap(), false).await.unwrap();
        let guard = Guard::builder(&world.issuer, &url, secret.expose(), manifest.parse().unwrap());
        let gateway =
            Gateway::start(set_up(guard.clock(world.clock.clone())), upstream).await.unwrap();
        let guard = gateway.guard().clone();
        let router = gateway::router(vec![gateway], Router::new(), None);
        let listener = TcpListener::bind(address).await.unwrap();
        tokio::spawn(hallpass::server::serve(listener, router, std::future::pending()));
        Self { world, url, secret: secret.expose().to_owned(), guard }
    }

    /// Lets time pass, after which the guard has to hear from the server again.
    pub async fn advance(&self, seconds: u64) {
        self.world.advance(seconds);
        eventually(async || self.guard.is_ready()).await;
    }

    pub async fn token(&self, scopes: &str, details: &[&str]) -> String {
        self.world.alice.allow(scopes, details, &[], &[]).await.text("access_token")
    }

    pub fn request(&self, method: &str, path: &str, token: &str) -> reqwest::RequestBuilder {
        client().request(method.parse().unwrap(), format!("{}{path}", self.url)).bearer_auth(token)
    }

    pub async fn get(&self, path: &str, token: &str) -> Reply {
        send(self.request("GET", path, token)).await
    }

    /// The status for a path that is sent exactly as it is written, which no HTTP client would do.
    pub async fn raw_get(&self, path: &str, token: &str) -> u16 {
        let mut stream = TcpStream::connect(self.url.split('/').nth(2).unwrap()).await.unwrap();
        let request = format!("GET /api{path} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n");
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        answer[9..12].parse().unwrap()
    }
}
