use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::{Json, Router};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hallpass::guard::{Builder, Guard};
use hallpass::protocol::Clock;
use hallpass::server::{Admin, AgentProfile, MasterKey, Server, Settings};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::{CALENDAR, PASSWORD, Person, Reply, TestDatabase, client, form, free_port, send};

pub fn claims_of(token: &str) -> Value {
    let payload = token.split('.').nth(1).unwrap();
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).unwrap()).unwrap()
}

/// A server on loopback that knows the calendar, an agent, and alice, who is logged in.
pub struct World {
    pub issuer: String,
    /// The calendar's URL. Nothing is served there until [`World::guard`].
    pub service: String,
    pub secret: String,
    pub clock: Clock,
    pub alice: Person,
    pub settings: Settings,
    port: u16,
    server: Arc<Server>,
    serving: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    pub database: TestDatabase,
}

/// One guarded copy of the calendar.
pub struct Service {
    pub url: String,
    pub guard: Guard,
    calls: Arc<AtomicUsize>,
}

impl World {
    pub async fn new() -> Self {
        Self::with("", |_| {}).await
    }

    /// At `localhost`: browsers make passkeys only for a site that has a name.
    pub async fn named(adjust: impl FnOnce(&mut Settings)) -> Self {
        Self::with("", |settings| {
            settings.issuer =
                settings.issuer.as_str().replace("127.0.0.1", "localhost").parse().unwrap();
            adjust(settings);
        })
        .await
    }

    pub async fn with(issuer_path: &str, adjust: impl FnOnce(&mut Settings)) -> Self {
        let (database, port) = (TestDatabase::new().await, free_port());
        let issuer = format!("http://127.0.0.1:{port}{issuer_path}");
        let keys = MasterKey::Folder(database.dir.path().join("keys"));
        let mut settings = Settings::new(issuer.parse().unwrap(), database.setting(), keys);
        adjust(&mut settings);
        let named = issuer.replace("127.0.0.1", "localhost");
        let issuer = if settings.issuer.as_str() == named { named } else { issuer };
        let server = Arc::new(Server::open(settings.clone()).await.unwrap());

        let (admin, service) = (server.admin(), format!("http://127.0.0.1:{}", free_port()));
        let url = service.parse().unwrap();
        let secret = admin.add_service(&url, false).await.unwrap().expose().to_owned();
        admin.publish(&url, &CALENDAR.parse().unwrap()).await.unwrap();
        admin.add_user("alice", PASSWORD, Some("u-alice")).await.unwrap();
        let profile = AgentProfile {
            name: "Planner".into(),
            operator: Some("Example Ltd".into()),
            ..Default::default()
        };
        let agent = admin.add_agent(profile, false).await.unwrap().client_id;

        let serving = Some(serve(server.clone(), port).await);
        let (alice, clock) =
            (Person::log_in(&issuer, &agent, "alice").await, settings.clock.clone());
        Self { issuer, service, secret, clock, alice, settings, port, server, serving, database }
    }

    pub fn admin(&self) -> Admin<'_> {
        self.server.admin()
    }

    pub fn router(&self) -> Router {
        self.server.router()
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.issuer)
    }

    pub fn advance(&self, seconds: u64) {
        self.clock.advance(std::time::Duration::from_secs(seconds));
    }

    pub async fn stop(&mut self) {
        if let Some((stop, serving)) = self.serving.take() {
            drop(stop);
            serving.await.unwrap();
        }
    }

    /// Serves again, with nothing but the database carried over.
    pub async fn restart(&mut self) {
        self.stop().await;
        self.server = Arc::new(Server::open(self.settings.clone()).await.unwrap());
        self.serving = Some(serve(self.server.clone(), self.port).await);
    }

    /// A second server on the same database, and where it listens.
    pub async fn other_node(&self) -> (Server, String) {
        let (port, other) = (free_port(), Server::open(self.settings.clone()).await.unwrap());
        let listener = TcpListener::bind(("127.0.0.1", port)).await.unwrap();
        tokio::spawn(hallpass::server::serve(listener, other.router(), std::future::pending()));
        (other, format!("http://127.0.0.1:{port}"))
    }

    pub async fn publish(&self, manifest: &str) {
        self.admin()
            .publish(&self.service.parse().unwrap(), &manifest.parse().unwrap())
            .await
            .unwrap();
    }

    /// Registers a confidential agent, and gives its id and secret.
    pub async fn confidential(&self, scopes: &[&str]) -> (String, String) {
        let profile = AgentProfile {
            name: "Backend".into(),
            redirect_uris: vec!["http://127.0.0.1/callback".into()],
            scopes: scopes.iter().map(|scope| scope.parse().unwrap()).collect(),
            ..Default::default()
        };
        let agent = self.admin().add_agent(profile, true).await.unwrap();
        (agent.client_id, agent.client_secret.unwrap().expose().to_owned())
    }

    /// Alice, asked by another public agent.
    pub async fn asked_by(&self, name: &str, redirect_uris: &[&str]) -> Person {
        let redirect_uris = redirect_uris.iter().map(|uri| uri.to_string()).collect();
        let profile = AgentProfile {
            name: name.into(),
            operator: Some(name.into()),
            redirect_uris,
            ..Default::default()
        };
        Person {
            agent: self.admin().add_agent(profile, false).await.unwrap().client_id,
            ..self.alice.clone()
        }
    }

    pub async fn revoke(&self, token: &str) -> Reply {
        send(form(&self.url("/revoke"), &[("client_id", &self.alice.agent), ("token", token)]))
            .await
    }

    /// What the calendar is told about `token`.
    pub async fn introspect(&self, token: &str) -> Value {
        let request = form(&self.url("/introspect"), &[("token", token)]);
        let reply = send(request.basic_auth(&self.service, Some(&self.secret))).await;
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.json()
    }

    /// The audit records of one kind of event.
    pub async fn records(&self, event: &str) -> Vec<Value> {
        let records = self.admin().audit_records(0).await.unwrap();
        let records = records.iter().map(|(_, json)| serde_json::from_str::<Value>(json).unwrap());
        records.filter(|record| record["event"] == event).collect()
    }

    pub async fn guard(&self) -> Service {
        self.guard_with(CALENDAR, |builder| builder).await
    }

    /// The first copy is served at the service's URL, and later ones on ports of their own.
    pub async fn guard_with(
        &self,
        manifest: &str,
        set_up: impl FnOnce(Builder) -> Builder,
    ) -> Service {
        self.guard_as(&self.secret, manifest, set_up).await
    }

    pub async fn guard_as(
        &self,
        secret: &str,
        manifest: &str,
        set_up: impl FnOnce(Builder) -> Builder,
    ) -> Service {
        let builder =
            Guard::builder(&self.issuer, &self.service, secret, manifest.parse().unwrap());
        let guard = set_up(builder).start().await.unwrap();
        let calls = Arc::new(AtomicUsize::new(0));
        let events: Value =
            serde_json::from_str(include_str!("../../../examples/events.json")).unwrap();
        let count = calls.clone();
        let app = Router::new().fallback(async move |uri: http::Uri| {
            count.fetch_add(1, Ordering::Relaxed);
            Json(match uri.path() {
                "/holidays" => {
                    json!([{ "date": "2027-03-26", "name": "Good Friday", "internal": 7 }])
                }
                _ => json!({ "items": events }),
            })
        });
        let listener = match TcpListener::bind(&self.service["http://".len()..]).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind("127.0.0.1:0").await.unwrap(),
        };
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app.layer(guard.clone())).into_future());
        Service { url, guard, calls }
    }
}

async fn serve(server: Arc<Server>, port: u16) -> (oneshot::Sender<()>, JoinHandle<()>) {
    let (listener, (stop, stopped)) =
        (TcpListener::bind(("127.0.0.1", port)).await.unwrap(), oneshot::channel());
    let serving =
        async move { server.serve(listener, server.router(), async { drop(stopped.await) }).await };
    (stop, tokio::spawn(serving))
}

impl Service {
    pub async fn get(&self, path: &str, token: &str) -> Reply {
        send(client().get(format!("{}{path}", self.url)).bearer_auth(token)).await
    }

    /// A call with a bound token and `proof`.
    pub async fn prove(&self, method: &str, path: &str, token: &str, proof: &str) -> Reply {
        let request = client().request(method.parse().unwrap(), format!("{}{path}", self.url));
        send(request.header("authorization", format!("DPoP {token}")).header("dpop", proof)).await
    }

    /// The fields of the first event that `token` receives.
    pub async fn fields(&self, token: &str) -> Vec<String> {
        let reply = self.get("/events", token).await;
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.json()["items"][0].as_object().unwrap().keys().cloned().collect()
    }

    /// How many calls reached the handler.
    pub fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }
}
