//! Agents whose id is the URL of their metadata, and the fetcher behind them.

use futures_util::future::join_all;
use hallpass::outbound::is_public;

use super::*;

#[test]
fn only_ordinary_internet_addresses_are_public() {
    let special = "0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 169.254.1.1 172.16.0.0 172.31.255.255 192.0.0.8 \
                   192.168.1.1 198.19.0.1 203.0.113.7 224.0.0.1 255.255.255.255 :: ::1 ::ffff:8.8.8.8 64:ff9b::a00:1 2001::1 \
                   2001:db8::1 2002:a00:1::1 3fff::1 fc00::1 fe80::1 ff02::1";
    let ordinary = "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2001:200::1 2a00::1";
    for (addresses, expected) in [(special, false), (ordinary, true)] {
        addresses.split(' ').for_each(|address| {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}")
        });
    }
}

#[tokio::test]
async fn by_default_nothing_is_fetched_from_a_private_address_by_name_or_by_number() {
    let site = Site::new().await;
    let (world, id) = (
        world_with(&site, |settings| settings.outbound.allow_private = false).await,
        publish(&site, "200 OK", json!({})),
    );
    for host in ["localhost", "127.0.0.1", "2130706433"] {
        let reply = asked_by(&world, &id.replace("localhost", host)).refresh("x", &[]).await;
        assert!(reply.body.contains("no public address"), "{reply:?}");
    }
    assert_eq!(site.connections(), 0);
}

#[tokio::test]
async fn an_agent_signs_in_with_only_a_url_and_the_page_names_its_domain() {
    let site = Site::new().await;
    let (world, id) = (
        world_with(&site, |_| {}).await,
        publish(&site, "200 OK", json!({ "grant_types": ["authorization_code", "other"] })),
    );
    let (service, alice) = (world.guard().await, asked_by(&world, &id));
    let page = alice.asked(&[]).await.body;
    assert!(
        page.contains(&format!(
            "<bdi>{}</bdi><small>This domain is proven",
            &site.url["https://".len()..]
        )),
        "{page}"
    );
    assert_eq!(
        (
            alice.asked(&[("redirect_uri", "https://elsewhere.test")]).await.status,
            world.admin().agents("").await.unwrap().len()
        ),
        (400, 1)
    );
    let (token, refresh) = alice.grant(&[]).await;
    assert_eq!(
        (&claims_of(&token)["client_id"], service.get("/events", &token).await.status),
        (&json!(id), 200)
    );

    for blocked in [id.clone(), format!("{id}/never-seen")] {
        world.admin().remove_agent(&blocked).await.unwrap();
        asked_by(&world, &blocked).refresh(&refresh, &[]).await.refused(
            401,
            "invalid_client",
            "blocked",
        );
    }
    eventually(async || service.get("/events", &token).await.status == 401).await;
}

#[tokio::test]
async fn a_document_is_fetched_once_at_a_time_and_kept_as_its_headers_allow() {
    let dated =
        "200 OK\nDate: Tue, 02 Mar 2027 14:00:00 GMT\nExpires: Tue, 02 Mar 2027 14:10:00 GMT";
    for (head, life) in [
        ("200 OK", 300),
        ("200 OK\nCache-Control: max-age=100\nAge: 40", 60),
        (dated, 600),
        ("200 OK\nCache-Control: max-age=9999999", 86_400),
    ] {
        let site = Site::new().await;
        let world = world_with(&site, |_| {}).await;
        let alice = asked_by(&world, &publish(&site, head, json!({})));
        for (seconds, fetches) in [(0, 1), (life - 30, 1), (30, 2)] {
            world.advance(seconds);
            let replies = join_all((0..10).map(|_| alice.refresh("x", &[]))).await;
            assert!(
                replies.iter().all(|reply| reply.status == 400) && site.connections() == fetches,
                "{head}"
            );
        }
    }
    let site = Site::new().await;
    let world = world_with(&site, |_| {}).await;
    for name in ["First", "Second"] {
        let id = publish(&site, "200 OK\nCache-Control: no-store", json!({ "client_name": name }));
        assert!(asked_by(&world, &id).asked(&[]).await.body.contains(name));
    }
}

#[tokio::test]
async fn a_bad_id_or_document_is_refused_with_its_cause_and_never_by_a_redirect() {
    let site = Site::new().await;
    let world = world_with(&site, |_| {}).await;
    let check = async |id: &str, cause: &str| {
        asked_by(&world, id).refresh("x", &[]).await.refused(401, "invalid_client", cause);
        assert_eq!(asked_by(&world, id).asked(&[]).await.status, 400);
    };
    for (path, cause) in [
        ("", "a path"),
        ("/a#b", "fragment"),
        ("/a/../agent", "dot segment"),
        ("/a/%2e%2E/agent", "dot segment"),
    ] {
        check(&format!("{}{path}", site.url), cause).await;
    }
    check(&format!("{}/agent", site.url.replace("//", "//bank.test@")), "user name").await;
    assert_eq!(site.connections(), 0);
    for (head, changes, cause) in [
        ("302 Found\nLocation: /elsewhere", json!({}), "answered 302"),
        ("200 OK", json!({ "client_id": "https://bank.test/agent" }), "not its own URL"),
        ("200 OK", json!({ "client_secret": "s" }), "cannot hold a secret"),
        (
            "200 OK",
            json!({ "token_endpoint_auth_method": "client_secret_post" }),
            "never by a secret",
        ),
        (
            "200 OK",
            json!({ "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"] }),
            "needs jwks",
        ),
        ("200 OK", json!({ "jwks": { "keys": [{ "kty": "OKP", "d": "x" }] } }), "private key"),
        ("200 OK", json!({ "response_types": ["token"] }), "response_types"),
        ("200 OK", json!({ "padding": "x".repeat(70_000) }), "larger than 64 KiB"),
    ] {
        check(&publish(&site, head, changes), cause).await;
    }
    assert_eq!(asked_by(&world, &publish(&site, "200 OK", json!({}))).asked(&[]).await.status, 200);
}

#[tokio::test]
async fn a_host_that_is_down_slow_or_not_trusted_costs_its_agent_no_tokens() {
    let (site, untrusted) = (Site::new().await, Site::new().await);
    let world = world_with(&site, |_| {}).await;
    let alice = asked_by(&world, &publish(&site, "200 OK", json!({})));
    let (_, refresh) = alice.grant(&[]).await;
    publish(&site, "503 Busy", json!({}));
    world.advance(600);
    let refresh = alice.refresh(&refresh, &[]).await.text("refresh_token");
    world.advance(3600);
    alice.refresh(&refresh, &[]).await.refused(503, "temporarily_unavailable", "failing");
    publish(&site, "200 OK", json!({}));
    assert_eq!(alice.refresh(&refresh, &[]).await.status, 200);
    for id in [format!("{}/silent", site.url), publish(&untrusted, "200 OK", json!({}))] {
        asked_by(&world, &id).refresh("x", &[]).await.refused(
            503,
            "temporarily_unavailable",
            "trusted TLS within 5 seconds",
        );
    }
}

#[tokio::test]
async fn with_an_allow_list_only_those_agents_and_the_operators_own_are_admitted() {
    let site = Site::new().await;
    let id = publish(&site, "200 OK", json!({}));
    let mut world = world_with(&site, |_| {}).await;
    let earlier = register(&world, json!({})).await.json()["client_id"].take();
    for (entry, status) in [
        ("agent.test", 400),
        (&format!("{id}/other"), 400),
        (&id, 200),
        (&site.url["https://".len()..], 200),
    ] {
        world.settings.allowed_agents = Some(vec![entry.into()]);
        world.restart().await;
        assert_eq!(asked_by(&world, &id).asked(&[]).await.status, status, "{entry}");
    }
    assert_eq!((site.connections(), world.alice.asked(&[]).await.status), (2, 200));
    asked_by(&world, earlier.as_str().unwrap()).refresh("x", &[]).await.refused(
        401,
        "invalid_client",
        "does not admit",
    );
    register(&world, json!({})).await.refused(403, "access_denied", "cannot register");
    assert!(
        !send(client().get(world.url("/.well-known/oauth-authorization-server")))
            .await
            .body
            .contains("registration_endpoint")
    );
}

#[tokio::test]
async fn strangers_with_silent_hosts_do_not_keep_a_known_agent_waiting() {
    let site = Site::new().await;
    let world = world_with(&site, |_| {}).await;
    let alice = asked_by(&world, &publish(&site, "200 OK\nCache-Control: no-store", json!({})));
    let ((_, refresh), before) = (alice.grant(&[]).await, site.connections());
    for stranger in (0..64).map(|n| asked_by(&world, &format!("{}/silent/{n}", site.url))) {
        tokio::spawn(async move { stranger.refresh("x", &[]).await });
    }
    eventually(async || site.connections() == before + 64).await;
    assert_eq!(alice.refresh(&refresh, &[]).await.status, 200);
}

#[tokio::test]
async fn no_spelling_of_the_issuers_own_origin_is_an_agent() {
    let site = Site::new().await;
    let world = world_with(&site, |settings| settings.issuer = site.url.parse().unwrap()).await;
    for host in ["localhost", "LOCALHOST"] {
        let id = format!("{}/agent", site.url.replace("localhost", host));
        asked_by(&world, &id).refresh("x", &[]).await.refused(
            401,
            "invalid_client",
            "does not admit",
        );
    }
}

#[tokio::test]
async fn a_document_with_no_method_is_public_and_its_url_has_one_spelling() {
    let site = Site::new().await;
    let world = world_with(&site, |_| {}).await;
    let id = publish(&site, "200 OK", json!({ "token_endpoint_auth_method": null }));
    let alice = asked_by(&world, &id);
    let (_, token) = alice.grant(&[]).await;
    alice.refresh(&token, &[("client_secret", "s")]).await.refused(401, "invalid_client", "public");
    assert_eq!(alice.asked(&[("redirect_uri", "http://127.0.0.1/other")]).await.status, 400);
    asked_by(&world, &id.replace("localhost", "LOCALHOST")).refresh(&token, &[]).await.refused(
        401,
        "invalid_client",
        "own URL",
    );
}
