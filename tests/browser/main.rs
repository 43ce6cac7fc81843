//! The whole path in Chromium, with the `oauth2` crate as the agent. The server and the guarded
//! service are processes of their own. `chromedriver`, and Node 22 with npm, must be on the `PATH`.
//!
//! With `SCREENSHOTS=DIR`, each page is saved at a phone's width and a desktop's.

#[expect(dead_code, unused_imports, reason = "the other test binary uses the rest")]
#[path = "../it/support/mod.rs"]
mod support;

#[expect(dead_code, reason = "the other test binary uses the rest")]
#[path = "../interop/programs.rs"]
mod programs;

mod bounds;
mod chromium;
mod consent;
mod demo;
mod device;
mod logins;
mod passkeys;
mod shop;
mod stranger;
mod tour;

use std::time::Duration;

use axum::extract::RawQuery;
use axum::response::Redirect;
use axum::routing::get;
use chromium::Chromium;
use oauth2::basic::BasicClient;
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, CsrfToken, HttpRequest, HttpResponse, PkceCodeChallenge,
    RedirectUrl, Scope, TokenResponse, TokenUrl,
};
use support::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_person_logs_in_withholds_a_detail_sees_the_call_and_revokes() {
    let install = Install::new().await;
    let (client_id, _server) = (install.register(), install.serve());
    let (service, mut command) = install.service("service");
    let _service = Running::start(command.env("SPOOL", install.path("spool")));

    let resource =
        send(client().get(format!("{service}/.well-known/oauth-protected-resource"))).await.json();
    let issuer = resource["authorization_servers"][0].as_str().unwrap();
    let metadata =
        send(client().get(format!("{issuer}/.well-known/oauth-authorization-server"))).await;
    let agent = BasicClient::new(ClientId::new(client_id))
        .set_auth_uri(AuthUrl::new(metadata.text("authorization_endpoint")).unwrap())
        .set_token_uri(TokenUrl::new(metadata.text("token_endpoint")).unwrap())
        .set_redirect_uri(RedirectUrl::new(callback().await).unwrap());
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let request = agent.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge);
    let (url, state) = request.add_scope(Scope::new("calendar:read".into())).url();

    Chromium::run(async move |browser| {
        browser.open(url.as_str()).await;
        browser.shows("An agent is asking for access", "login").await;
        browser.log_in("Alice", PASSWORD).await;

        browser.shows("Planner wants to use Calendar", "consent").await;
        browser.click("Titles and notes").await;
        browser.click("30 days").await;
        browser.click("Allow").await;

        let answer = browser.text_once("code=").await;
        let answer: std::collections::HashMap<_, _> = form_urlencoded::parse(answer.as_bytes()).into_owned().collect();
        assert_eq!([&answer["state"], &answer["iss"]], [state.secret(), &install.issuer]);
        let exchange = agent.exchange_code(AuthorizationCode::new(answer["code"].clone())).set_pkce_verifier(verifier);
        let tokens = exchange.request_async(&http).await.unwrap();
        let tokens = agent.exchange_refresh_token(tokens.refresh_token().unwrap()).request_async(&http).await.unwrap();
        let call = async || send(client().get(format!("{service}/events")).bearer_auth(tokens.access_token().secret())).await;

        let reply = call().await;
        let event = json!({ "id": "ev_2", "start": "2027-03-02T14:00:00Z", "end": "2027-03-02T15:00:00Z", "location": "Video call" });
        assert_eq!((&reply.json()["items"][1], reply.header("hallpass-withheld")), (&event, "titles, guests"));

        eventually(async || {
            browser.open(&format!("{}/account", install.issuer)).await;
            browser.text_once("Planner").await.contains("List events")
        })
        .await;
        browser.shows("Received: When you are busy · Where you will be id start end location", "account").await;

        let second = tokio::time::sleep(Duration::from_secs(1));
        browser.click("Revoke").await;
        second.await;
        call().await.refused(401, "invalid_token", "the grant was revoked");
        browser.shows("Planner can no longer use that grant", "revoked").await;
        assert!(agent.exchange_refresh_token(tokens.refresh_token().unwrap()).request_async(&http).await.is_err());

        browser.open(&url.as_str().replace("callback", "elsewhere")).await;
        browser.shows("not registered for the agent", "problem").await;
    })
    .await;
}

/// The agent's redirect URI. As real ones do, it sends the browser on to another origin.
async fn callback() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let onward = async move |RawQuery(query)| {
        Redirect::to(&format!("http://localhost:{port}/done?{}", query.unwrap()))
    };
    let app = axum::Router::new()
        .route("/callback", get(onward))
        .route("/done", get(async |RawQuery(query)| query.unwrap()));
    tokio::spawn(axum::serve(listener, app).into_future());
    format!("http://127.0.0.1:{port}/callback")
}

async fn http(request: HttpRequest) -> Result<HttpResponse, reqwest::Error> {
    let reply = send(reqwest::RequestBuilder::from_parts(client(), request.try_into()?)).await;
    let mut response = HttpResponse::new(reply.body.into());
    (*response.status_mut(), *response.headers_mut()) =
        (reply.status.try_into().unwrap(), reply.headers);
    Ok(response)
}

/// The access token for the code that the agent's page shows.
async fn token_shown(browser: &Chromium, agent: &Person, callback: &str) -> String {
    let answer = browser.text_once("code=").await;
    let (_, code) =
        form_urlencoded::parse(answer.as_bytes()).find(|(name, _)| name == "code").unwrap();
    agent.exchange(&code, &[("redirect_uri", callback)]).await.text("access_token")
}
