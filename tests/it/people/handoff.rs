//! Logging in on a provider's own page.

use hallpass::server::Handoff;

use crate::support::*;

const SECRET: &str = "a-secret-of-at-least-thirty-two-characters";

async fn world() -> World {
    let url = "http://127.0.0.1:9/login?site=1".into();
    World::with("/auth", |settings| {
        settings.handoff = Some(Handoff { url, secret: SECRET.into(), ..Default::default() })
    })
    .await
}

/// A browser that has set out, and the challenge that it brings to the provider.
async fn set_out(world: &World, next: &str) -> (Person, String) {
    let reply = world
        .browser("none=1")
        .open(&format!("/login/handoff?{}", encode(&[("next", next)])))
        .await;
    assert_eq!(reply.redirected()["site"], "1");
    (world.browser(&reply.cookies()), reply.redirected()["challenge"].clone())
}

async fn confirm(world: &World, challenge: &str, changes: Value) -> Reply {
    let usual = json!({ "challenge": challenge, "id": "Cust-7", "name": "Carol", "email": "carol@example.test" });
    send(client().post(world.url("/handoff")).bearer_auth(SECRET).json(&merged(usual, changes)))
        .await
}

async fn log_in(world: &World, changes: Value) -> Reply {
    let (browser, challenge) = set_out(world, "/account").await;
    browser.follow(&confirm(world, &challenge, changes).await.text("redirect_to")).await
}

#[tokio::test]
async fn a_confirmed_login_works_once_and_only_in_the_browser_that_began_it() {
    let (world, next) = (world().await, format!("/authorize?state={}", "x".repeat(6000)));
    let ((carol, challenge), (other, _)) =
        (set_out(&world, &next).await, set_out(&world, "/account").await);
    let back = confirm(&world, &challenge, json!({})).await.text("redirect_to");
    confirm(&world, &challenge, json!({ "id": "mallory" })).await.refused(
        409,
        "invalid_request",
        "confirmed before",
    );

    other.follow(&back).await.shows("started in another browser");
    // Whoever began it and lent the challenge to someone else never sees the code.
    for code in ["", "hph_guess"] {
        carol
            .open(&format!("/login/handoff/callback?state={challenge}&code={code}"))
            .await
            .shows("Please log in again");
    }
    let replies = futures_util::future::join_all((0..20).map(|_| carol.follow(&back))).await;
    let [won] = &Vec::from_iter(replies.iter().filter(|reply| reply.status == 303))[..] else {
        panic!("{replies:?}")
    };
    assert_eq!(won.header("location"), world.url(&next));

    let (token, _) = world.browser(&won.cookies()).grant(&[]).await;
    assert_eq!(claims_of(&token)["sub"], "Cust-7");
    let user = world.admin().user("Cust-7").await.unwrap();
    assert_eq!((&*user.name, user.email.as_deref()), ("Carol", Some("carol@example.test")));
}

#[tokio::test]
async fn only_the_back_end_confirms_and_only_what_makes_sense() {
    let world = world().await;
    let (browser, challenge) = set_out(&world, "/account").await;
    let body = json!({ "challenge": challenge, "id": "7" });
    for secret in ["", "wrong", &world.secret] {
        send(client().post(world.url("/handoff")).bearer_auth(secret).json(&body)).await.refused(
            401,
            "invalid_token",
            "handoff.secret",
        );
    }
    for (changes, cause) in [
        (json!({ "challenge": challenge.clone() + "x" }), "not this server's"),
        (json!({ "id": null }), "missing field"),
        (json!({ "id": "" }), "1 to 300 bytes"),
        (json!({ "id": " 7" }), "no space around it"),
        (json!({ "id": "agt_7" }), "only an agent's id"),
        (json!({ "email": "carol" }), "not an e-mail address"),
        (json!({ "admin": true }), "unknown field"),
    ] {
        confirm(&world, &challenge, changes).await.refused(400, "invalid_request", cause);
    }
    browser
        .open(&format!("/login/handoff?next=/{}", "x".repeat(7000)))
        .await
        .shows("too long to keep");
    let back = confirm(&world, &challenge, json!({})).await.text("redirect_to");
    world.advance(15 * 60);
    browser.follow(&back).await.shows("That login has expired");
}

#[tokio::test]
async fn a_providers_user_never_becomes_a_local_one_or_its_services_owner() {
    let world = world().await;
    world.admin().set_email("alice", "carol@example.test").await.unwrap();
    log_in(&world, json!({ "id": "u-alice" })).await.shows("already has your id");

    let namesake =
        world.browser(&log_in(&world, json!({ "id": "alice", "name": "alice" })).await.cookies());
    let service = world.service.parse().unwrap();
    for (owner, status) in [("alice", 303), ("id:alice", 200)] {
        world.admin().set_owner(&service, Some(owner)).await.unwrap();
        assert_eq!(namesake.asked(&[]).await.status, status);
    }
    assert!(
        world
            .admin()
            .disable_user("alice")
            .await
            .unwrap_err()
            .to_string()
            .contains("id:u-alice or id:alice")
    );
}

#[tokio::test]
async fn disabling_ends_every_grant_and_login_and_enabling_brings_none_back() {
    let world = world().await;
    let (service, carol) =
        (world.guard().await, world.browser(&log_in(&world, json!({})).await.cookies()));
    let (token, refresh) = carol.grant(&[]).await;
    world.admin().disable_user("Cust-7").await.unwrap();
    eventually(async || service.get("/events", &token).await.status == 401).await;
    log_in(&world, json!({})).await.shows("This account is disabled");

    world.admin().enable_user("Cust-7").await.unwrap();
    assert!(!carol.is_logged_in().await);
    carol.refresh(&refresh, &[]).await.refused(400, "invalid_grant", "revoked");
    let (anew, _) = world.browser(&log_in(&world, json!({})).await.cookies()).grant(&[]).await;
    assert_eq!(
        [service.get("/events", &token).await.status, service.get("/events", &anew).await.status],
        [401, 200]
    );
}

#[tokio::test]
async fn with_no_local_user_the_login_page_is_skipped_except_after_logging_out() {
    let world = world().await;
    let stranger = world.browser("none=1");
    stranger.open("/login").await.shows("Continue with Hallpass");
    world.admin().remove_user("alice").await.unwrap();
    assert!(
        stranger
            .open("/login?next=/device")
            .await
            .header("location")
            .ends_with("/auth/login/handoff?next=%2Fdevice")
    );

    let carol = world.browser(&log_in(&world, json!({})).await.cookies());
    let page = stranger.follow(carol.save("/logout", &[]).await.header("location")).await;
    page.shows("You are logged out");
    assert!(!page.body.contains("password") && page.body.contains("anew=yes"));
}
