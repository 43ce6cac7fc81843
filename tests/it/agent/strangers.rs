//! What the client does with parties that misbehave, or are not Hallpass.

use axum::response::IntoResponse;
use axum::{Json, Router};
use http::StatusCode;

use super::*;

/// A service that is its own server. `changes` go into both documents, and `answer` is for the rest.
async fn stranger(
    changes: Value,
    answer: impl IntoResponse + Clone + Send + Sync + 'static,
) -> (String, Arc<Mutex<Vec<Received>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, seen) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
    let usual = json!({
        "resource": url, "authorization_servers": [url], "issuer": url, "unknown": 1,
        "token_endpoint": format!("{url}/token?tenant=1"), "authorization_endpoint": format!("{url}/authorize?tenant=1"),
        "device_authorization_endpoint": format!("{url}/device"),
    });
    let (document, log) = (merged(usual, changes), seen.clone());
    let app = Router::new().fallback(async move |request: axum::extract::Request| match request.uri().path() {
        "/.well-known/oauth-protected-resource" | "/.well-known/openid-configuration" => Json(document).into_response(),
        "/.well-known/oauth-authorization-server" => StatusCode::NOT_FOUND.into_response(),
        "/device" => {
            let codes = json!({ "device_code": "d", "user_code": "U", "verification_uri": document["issuer"], "expires_in": 9, "interval": 1 });
            Json(codes).into_response()
        }
        _ => {
            let received = Received::of(request).await;
            log.lock().unwrap().push(received);
            answer.into_response()
        }
    });
    tokio::spawn(axum::serve(listener, app).into_future());
    (url, seen)
}

#[tokio::test]
async fn secrets_and_tokens_go_only_where_they_belong() {
    let world = World::new().await;
    let (_service, copy) = (world.guard().await, world.guard().await);
    fails!(Agent::discover(&copy.url, "id").await, Error::Untrusted(_));
    let agent = agent(&world).await;
    fails!(agent.clone().with_secret("https://other.test", "secret"), Error::Untrusted(_));

    let pending = agent.authorize(&Ask::default(), REDIRECT).await.unwrap();
    let page = world.alice.open(&pending.url()[world.issuer.len()..]).await;
    let back = send(world.alice.decision(&page, &[])).await;
    let query = back.header("location").split_once('?').unwrap().1;
    for (right, wrong) in [("iss=http", "iss=https"), ("iss=", "x="), ("state=", "state=stray")] {
        fails!(pending.finish(&query.replace(right, wrong)).await, Error::Untrusted(_));
    }
    let session = pending.finish(query).await.unwrap();
    fails!(session.send(client().get(format!("{}/events", copy.url))).await, Error::Untrusted(_));
    assert_eq!(copy.calls(), 0);
}

#[tokio::test]
async fn metadata_about_another_party_or_with_an_unsafe_endpoint_is_not_used() {
    let (url, _) = stranger(json!({ "issuer": "https://other.test" }), "").await;
    fails!(Agent::discover(&url, "id").await, Error::Untrusted(_));
    for endpoint in ["http://example.test/authorize", "file:///etc/passwd"] {
        let agent = Agent::discover(
            &stranger(json!({ "authorization_endpoint": endpoint }), "").await.0,
            "id",
        )
        .await
        .unwrap();
        fails!(agent.authorize(&reading(), REDIRECT).await, Error::Untrusted(_));
    }
}

#[tokio::test]
async fn a_plain_server_works_and_a_token_of_the_wrong_type_is_dropped() {
    let (url, seen) = stranger(
        json!({}),
        Json(json!({ "access_token": "t", "token_type": "bearer", "expires_in": "3600", "unknown": 1 })),
    )
    .await;
    let agent = Agent::discover(&url, "an id").await.unwrap().with_secret(&url, "a:b").unwrap();
    let pending = agent.authorize(&reading(), REDIRECT).await.unwrap();
    assert!(
        pending.url().contains("?tenant=1&")
            && pending.url().contains("code_challenge_method=S256")
    );
    let session = pending.finish(&format!("code=c&state={}", pending.state())).await.unwrap();
    assert_eq!(session.fresh_tokens().await.unwrap().scopes, ["calendar:read"]);
    assert_eq!(seen.lock().unwrap()[0].headers["authorization"], "Basic YW4raWQ6YSUzQWI=");
    fails!(agent.with_dpop().act_as_itself(&reading()).await, Error::Untrusted(_));
}

#[tokio::test]
async fn a_device_polls_less_often_when_told_to_and_stops_at_a_refusal() {
    let polls = async |status: StatusCode, error: &str| {
        let (url, seen) = stranger(json!({}), (status, Json(json!({ "error": error })))).await;
        let result =
            Agent::discover(&url, "id").await.unwrap().sign_in_by_device(&reading(), |_| {}).await;
        let kind = format!("{:?}", result.err().unwrap());
        let expected = [("server_error", "Unavailable"), ("access_denied", "Denied")]
            .into_iter()
            .find(|(code, _)| *code == error);
        assert!(kind.starts_with(expected.map_or("Expired", |(_, kind)| kind)), "{kind}");
        seen.lock().unwrap().len()
    };
    let (no, down) = (StatusCode::BAD_REQUEST, StatusCode::SERVICE_UNAVAILABLE);
    let counts = tokio::join!(
        polls(no, "slow_down"),
        polls(down, "server_error"),
        polls(no, "access_denied"),
        polls(no, "authorization_pending")
    );
    assert!(
        counts.0 <= 2 && counts.1 <= 3 && counts.2 == 1 && (2..=8).contains(&counts.3),
        "{counts:?}"
    );
}

#[tokio::test]
async fn a_call_is_sent_once_and_fails_unless_the_answer_is_a_success() {
    for (status, challenge) in [(401, r#"Basic realm="x""#), (308, ""), (422, "")] {
        let (url, seen) = stranger(
            json!({}),
            (StatusCode::from_u16(status).unwrap(), [("www-authenticate", challenge)], "the cause"),
        )
        .await;
        let tokens = json!({
            "issuer": url, "service": url, "access_token": "t", "refresh_token": "r", "expires_at": i64::MAX, "renew_at": i64::MAX,
            "scopes": [], "authorization_details": [], "origin": { "asked": Ask::default(), "is_itself": false, "declined": [] },
        });
        let session = Agent::discover(&url, "id")
            .await
            .unwrap()
            .resume(serde_json::from_value(tokens).unwrap())
            .unwrap();
        fails!(write(&session).await, Error::Refused { description, .. } if description == "the cause");
        assert_eq!(seen.lock().unwrap().len(), 1);
    }
    let (url, _) = stranger(json!({}), StatusCode::INTERNAL_SERVER_ERROR).await;
    fails!(
        Agent::discover(&url, "id").await.unwrap().act_as_itself(&reading()).await,
        Error::Unavailable(_)
    );
}
