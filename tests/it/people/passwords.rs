//! Invitations, resets, changing a password, and the list of logins.

use super::SECURITY;
use crate::support::*;

async fn choose(world: &World, link: &str, password: &str) -> Reply {
    let query = link.split_once('?').unwrap().1;
    send(
        form(&world.url("/password"), &[])
            .body(format!("{query}&{}", encode(&[("password", password)]))),
    )
    .await
}

#[tokio::test]
async fn a_link_sets_a_password_once_and_opening_it_uses_nothing_up() {
    let world = World::new().await;
    let link = world.admin().invite("Bob", Some("u bob&"), None).await.unwrap().link;
    assert_eq!(world.log_in("bob", "").await.status, 403);
    world.browser("none=1").follow(&link).await.shows("You are invited");
    choose(&world, &link, "short").await.shows("at least 8 characters, and at most");
    choose(&world, &link.replace("u+bob%26", "u-alice"), "a new password")
        .await
        .shows("has expired or was already used");

    let passwords = ["first password", "second password", "third password"];
    let replies =
        futures_util::future::join_all(passwords.map(|password| choose(&world, &link, password)))
            .await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 303).count(), 1);
    for (password, reply) in passwords.iter().zip(replies) {
        assert_eq!(world.log_in("bob", password).await.status == 303, reply.status == 303);
    }
}

#[tokio::test]
async fn a_reset_ends_every_login_and_a_link_ends_with_time_or_a_newer_one() {
    let world = World::new().await;
    let (admin, (_, refresh)) = (world.admin(), world.alice.grant(&[("term", "forever")]).await);
    let reset = async || admin.reset_password("alice").await.unwrap().link;
    let (older, link) = (reset().await, reset().await);
    assert_eq!(choose(&world, &older, "a new password").await.status, 400);
    assert!(world.alice.is_logged_in().await);
    assert!(
        world
            .browser(&choose(&world, &link, "a new password").await.cookies())
            .is_logged_in()
            .await
    );
    assert!(!world.alice.is_logged_in().await);
    assert_eq!(
        (
            world.log_in("alice", PASSWORD).await.status,
            world.alice.refresh(&refresh, &[]).await.status
        ),
        (403, 200)
    );

    let link = reset().await;
    world.advance(24 * 60 * 60);
    assert_eq!(choose(&world, &link, PASSWORD).await.status, 400);
    let link = reset().await;
    admin.disable_user("alice").await.unwrap();
    admin.enable_user("alice").await.unwrap();
    assert_eq!(choose(&world, &link, PASSWORD).await.status, 400);
}

#[tokio::test]
async fn changing_a_password_needs_the_old_one_and_ends_the_other_logins() {
    let world = World::new().await;
    let other = Person::log_in(&world.issuer, &world.alice.agent, "alice").await;
    let change = async |current| {
        world
            .alice
            .save(
                SECURITY,
                &[("change", "password"), ("current", current), ("password", "a new password")],
            )
            .await
    };
    change("a guess").await.shows("The current password is wrong");
    assert_eq!(change(PASSWORD).await.status, 303);
    assert_eq!([world.alice.is_logged_in().await, other.is_logged_in().await], [true, false]);
    assert_eq!(world.log_in("alice", "a new password").await.status, 303);
    for _ in 0..9 {
        change("a guess").await;
    }
    assert_eq!(change("a new password").await.status, 429);
}

#[tokio::test]
async fn each_login_is_listed_and_only_its_user_can_end_it() {
    let world = World::new().await;
    world.admin().add_user("bob", PASSWORD, None).await.unwrap();
    let login = form(&world.url("/login"), &[("username", "alice"), ("password", PASSWORD)]);
    let told = "Mozilla/5.0 (Android 15; Mobile; rv:140.0) Gecko/140.0 Firefox/140.0";
    let phone = world.browser(&send(login.header("user-agent", told)).await.cookies());
    let page = world.alice.open(SECURITY).await;
    page.shows("Firefox · Android With a password, just now · 127.0.0.1");

    let end = [("change", "end-login"), ("id", &page.input("id"))];
    Person::log_in(&world.issuer, &world.alice.agent, "bob").await.save(SECURITY, &end).await;
    assert!(phone.is_logged_in().await);
    world.alice.save(SECURITY, &end).await;
    let third = Person::log_in(&world.issuer, &world.alice.agent, "alice").await;
    third.save(SECURITY, &[("change", "end-logins")]).await;
    assert_eq!(
        [phone.is_logged_in().await, world.alice.is_logged_in().await, third.is_logged_in().await],
        [false, false, true]
    );
}
