//! Logging in with an account that the provider already has.

use axum::extract::{Form, Query};
use axum::response::{Html, Redirect};
use axum::routing::get;
use hallpass::server::Handoff;

use crate::chromium::Chromium;
use crate::programs::upstream;
use crate::support::*;
use crate::{callback, token_shown};

#[tokio::test(flavor = "multi_thread")]
async fn a_person_logs_in_through_oidc_provider_and_the_service_gets_its_own_id_for_them() {
    let (mut install, service, callback) =
        (Install::new().await, StandIn::new(till).await, callback().await);
    // The provider is then another site, as it is in use.
    install.issuer = install.issuer.replace("127.0.0.1", "localhost");
    let (issuer, url) = (&install.issuer, format!("{}/calendar", install.issuer));
    let (_provider, provider) = upstream(&["login.js", &format!("{issuer}/login/acme/callback")]);
    let config = format!(
        "issuer = '{issuer}'
         [login.oidc.acme]
         name = 'Acme'
         issuer = '{provider}'
         client_id = 'hallpass'
         client_secret_file = 'secret'"
    );
    for (name, text) in [
        ("hallpass.toml", &*config),
        ("secret", "a secret: 100%+\r\n"),
        ("calendar.toml", CALENDAR),
    ] {
        install.write(name, text);
    }
    install.add_service(
        &url,
        "calendar.toml",
        &format!("upstream = '{}'\nusers = 'separate'", service.url),
    );
    let agent = install.json(&["agent", "add", "Planner"])["client_id"].as_str().unwrap().into();
    let (_server, agent) =
        (install.serve(), Person { issuer: issuer.clone(), agent, cookie: String::new() });

    Chromium::run(async |browser| {
        browser.open(&format!("{issuer}{}", agent.request(&[("redirect_uri", &callback)]))).await;
        browser.type_into("Customer number", "C-1042").await;
        browser.click("Sign in").await;
        browser.text_once("Dana Example").await;
        browser.click("Allow").await;
        let token = token_shown(browser, &agent, &callback).await;
        assert_eq!(
            send(client().get(format!("{url}/events/1")).bearer_auth(token)).await.status,
            200
        );
        assert_eq!(service.received.lock().unwrap()[0].header("hallpass-user"), "C-1042");
        let user = install.json(&["user", "list"])[0].take();
        assert_eq!([&user["issuer"], &user["email"]], [&*provider, "dana@example.test"]);

        browser.open(&format!("{issuer}/account")).await;
        browser.click("Log out").await;
        browser.shows("You are logged out", "login-provider").await;
        browser.click("Continue with Acme").await;
        browser.text_once("Customer number").await;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_is_handed_off_to_the_providers_page_and_back_and_no_passkey_replaces_that() {
    type Fields = std::collections::HashMap<String, String>;
    const SECRET: &str = "a-secret-of-at-least-thirty-two-characters";
    let (listener, callback) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), callback().await);
    let url = format!("http://{}/signin", listener.local_addr().unwrap());
    let handoff =
        Handoff { url, secret: SECRET.into(), name: Some("Acme".into()), ..Default::default() };
    let world = World::named(|settings| settings.handoff = Some(handoff)).await;
    let endpoint = world.url("/handoff");
    let confirm = async move |Query(query): Query<Fields>, Form(form): Form<Fields>| {
        let who = json!({ "challenge": query["challenge"], "id": form["id"], "email": "erin@example.test" });
        Redirect::to(
            &send(client().post(endpoint).bearer_auth(SECRET).json(&who)).await.text("redirect_to"),
        )
    };
    let page = Html(
        "<form method=post><label>Customer number <input name=id></label><button>Sign in</button></form>",
    );
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/signin", get(page).post(confirm)))
            .into_future(),
    );

    Chromium::run(async |browser| {
        browser.add_authenticator().await;
        browser.open(&world.url(&world.alice.request(&[("redirect_uri", &callback)]))).await;
        browser.click("Continue with Acme").await;
        browser.type_into("Customer number", "E-7").await;
        browser.click("Sign in").await;
        browser.text_once("erin@example.test").await;
        browser.click("Allow").await;
        assert_eq!(claims_of(&token_shown(browser, &world.alice, &callback).await)["sub"], "E-7");

        browser.open(&world.url("/account/security")).await;
        browser.click("Add a passkey").await;
        browser.text_once("The passkey is added").await;
        browser.click("Log out").await;
        browser.click("Use a passkey").await;
        browser.text_once("only for approvals").await;
    })
    .await;
}
