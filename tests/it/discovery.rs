//! The documents that lead an agent from a service's URL to a token.

use hallpass::guard::Guard;
use http::{Method, Request};

use crate::support::*;

#[tokio::test]
async fn the_server_describes_itself() {
    let world = World::new().await;
    let reply = send(client().get(world.url("/.well-known/oauth-authorization-server"))).await;
    let metadata: Value =
        serde_json::from_str(&reply.body.replace(&world.issuer, "ISSUER")).unwrap();
    insta::assert_json_snapshot!(metadata);
}

#[tokio::test]
async fn a_service_describes_itself_from_its_manifest() {
    let bench = Bench::new("");
    insta::assert_json_snapshot!(
        "resource",
        bench.get("/.well-known/oauth-protected-resource", "").await.json()
    );
    insta::assert_json_snapshot!(
        "capabilities",
        bench.get("/.well-known/hallpass-capabilities", "").await.json()
    );
}

#[tokio::test]
async fn a_call_with_no_token_is_told_where_to_start() {
    let reply = Bench::new("").get("/events", "").await;
    let challenge = r#"Bearer realm="hallpass", scope="calendar:read", resource_metadata="https://api.test/.well-known/oauth-protected-resource""#;
    assert_eq!((reply.status, reply.header("www-authenticate")), (401, challenge));
}

#[tokio::test]
async fn an_issuer_with_a_path_serves_everything_beneath_it() {
    let world = World::with("/auth/v1", |_| {}).await;
    let metadata =
        world.issuer.replace("/auth/v1", "/.well-known/oauth-authorization-server/auth/v1");
    assert_eq!(send(client().get(metadata)).await.text("token_endpoint"), world.url("/token"));
    assert!(world.alice.asked(&[]).await.body.contains(r#"action="/auth/v1/consent""#));
    let (token, _) = world.alice.grant(&[]).await;
    assert_eq!(world.guard().await.get("/events", &token).await.status, 200);
}

#[tokio::test]
async fn a_browser_client_gets_cors_headers_on_preflights_and_errors() {
    let (world, bench) = (World::new().await, Bench::new(""));
    let origin = "https://agent.test";
    let preflight = Request::options("/events")
        .header("origin", origin)
        .header("access-control-request-method", "GET");
    for (reply, status) in [
        (bench.send(preflight, "", "").await, 200),
        (bench.send(Request::get("/events").header("origin", origin), "", "").await, 401),
        (
            send(client().request(Method::OPTIONS, world.url("/token")).header("origin", origin))
                .await,
            200,
        ),
        (send(form(&world.url("/token"), &[]).header("origin", origin)).await, 401),
    ] {
        assert_eq!((reply.status, reply.header("access-control-allow-origin")), (status, "*"));
        assert_eq!(
            reply.header("access-control-expose-headers").contains("www-authenticate,dpop-nonce"),
            status == 401
        );
    }
    for path in ["/login", "/authorize", "/device"] {
        let page = send(client().get(world.url(path)).header("origin", origin)).await;
        assert_eq!(page.header("access-control-allow-origin"), "");
    }
}

#[tokio::test]
async fn a_resource_name_belongs_to_one_manifest() {
    let world = World::new().await;
    let secret =
        world.admin().add_service(&"https://other.test".parse().unwrap(), false).await.unwrap();
    let manifest = CALENDAR.replace(r#""Calendar""#, r#""Other""#).parse().unwrap();
    let started = Guard::builder(&world.issuer, "https://other.test", secret.expose(), manifest)
        .start()
        .await;
    assert!(
        started
            .err()
            .unwrap()
            .to_string()
            .contains(&format!("'calendar' belongs to {}", world.service))
    );
}

#[test]
fn the_openapi_file_is_current() {
    let (path, generated) = ("openapi/hallpass.json", hallpass::server::openapi());
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &generated).unwrap();
    }
    let kept = std::fs::read_to_string(path).unwrap();
    assert!(kept.lines().eq(generated.lines()), "run `UPDATE_OPENAPI=1 cargo test openapi`");
}
