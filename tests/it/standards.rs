//! The requirements that no feature's own tests cover. `tests/requirements.md` lists them all.

use std::path::Path;

use hallpass::protocol::PublicUrl;
use hallpass::protocol::jose::{Algorithm, SigningKey, UnverifiedJwt};
use http::Request;

use crate::support::*;

#[test]
fn every_test_that_the_list_of_requirements_names_exists() {
    fn sources(folder: &Path) -> String {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let read = |path: std::path::PathBuf| match path.extension() {
            None if path.is_dir() && !path.ends_with("node_modules") => sources(&path),
            Some(extension) if extension == "rs" => std::fs::read_to_string(path).unwrap(),
            _ => String::new(),
        };
        paths.map(read).collect()
    }
    let (list, tests) = (include_str!("../requirements.md"), sources(Path::new("tests")));
    let cells = list.lines().filter_map(|row| row.rsplit('|').nth(1));
    let names: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let missing: Vec<_> =
        names.iter().filter(|name| !tests.contains(&format!("fn {name}"))).collect();
    assert!(names.len() > 100 && missing.is_empty(), "{missing:?}");
}

#[tokio::test]
async fn unknown_parameters_are_ignored_and_empty_ones_count_as_absent() {
    let world = World::new().await;
    let (alice, odd) = (&world.alice, [("unknown", "1"), ("resource", ""), ("state", "")]);
    let answer = send(alice.decision(&alice.asked(&odd).await, &[])).await.redirected();
    assert_eq!((answer.get("state"), &answer["iss"]), (None, &world.issuer));
    assert_eq!(alice.exchange(&answer["code"], &odd).await.status, 200);
    assert_eq!(
        alice.asked(&[("response_type", "")]).await.redirected()["error"],
        "invalid_request"
    );
}

#[tokio::test]
async fn a_token_response_has_every_required_member_and_claim_and_is_not_cached() {
    let world = World::new().await;
    let code = world.alice.code(&[]).await;
    let reply = world.alice.exchange(&code, &[]).await;
    let headers = ["content-type", "cache-control", "pragma"].map(|name| reply.header(name));
    assert_eq!(
        (headers, &*reply.text("token_type")),
        (["application/json", "no-store", "no-cache"], "Bearer")
    );
    let claims = claims_of(&reply.text("access_token"));
    assert!(
        ["iss", "exp", "aud", "sub", "client_id", "iat", "jti"]
            .iter()
            .all(|name| !claims[name].is_null())
    );
    assert_eq!(
        (&claims["aud"], &claims["authorization_details"]),
        (&json!(world.service), &reply.json()["authorization_details"])
    );

    let renewed = world.alice.refresh(&reply.text("refresh_token"), &[]).await;
    assert_eq!(
        (renewed.text("scope"), &claims_of(&renewed.text("access_token"))["aud"]),
        (reply.text("scope"), &claims["aud"])
    );
    let device = send(world.alice.post("/device_authorization", &[])).await.text("device_code");
    // A prefix of four characters, and 256 bits.
    assert!(
        [code, device, renewed.text("refresh_token"), world.confidential(&[]).await.1]
            .iter()
            .all(|secret| secret.len() >= 47)
    );
}

#[tokio::test]
async fn a_description_keeps_to_the_characters_that_oauth_allows() {
    let (world, bench) = (World::new().await, Bench::new("{}"));
    let odd = "é\"\\\u{7f}";
    let challenged =
        bench.get(&format!("/events?{}", encode(&[(odd, "1")])), &bench.token(&[])).await;
    let descriptions = [
        world.alice.asked(&[("scope", odd)]).await.redirected()["error_description"].clone(),
        send(world.alice.post("/device_authorization", &[("scope", odd)])).await.json()["error_description"].as_str().unwrap().into(),
        challenged.json()["error_description"].as_str().unwrap().into(),
    ];
    assert!(
        descriptions
            .concat()
            .bytes()
            .all(|byte| matches!(byte, 0x20..=0x21 | 0x23..=0x5b | 0x5d..=0x7e))
    );
    let challenge =
        http_auth::parse_challenges(challenged.header("www-authenticate")).unwrap().remove(0);
    let names: Vec<_> = challenge.params.iter().map(|(name, _)| *name).collect();
    assert_eq!(names, ["error", "scope", "resource_metadata", "error_description"]);
}

#[tokio::test]
async fn no_secret_and_no_token_is_taken_from_a_url() {
    let (world, bench) = (World::new().await, Bench::new("{}"));
    let (id, secret) = world.confidential(&[]).await;
    let pairs = [("grant_type", "client_credentials"), ("client_id", &id)];
    send(form(&world.url(&format!("/token?client_secret={secret}")), &pairs)).await.refused(
        401,
        "invalid_client",
        "must send",
    );
    assert_eq!(
        bench.get(&format!("/events?access_token={}", bench.token(&[])), "").await.status,
        401
    );
    let other_scheme =
        bench.send(Request::get("/events").header("authorization", "Basic YTpi"), "", "").await;
    assert!(
        other_scheme.status == 401 && !other_scheme.header("www-authenticate").contains("error")
    );
}

#[tokio::test]
async fn revoking_what_is_no_token_succeeds_but_needs_an_agent() {
    let world = World::new().await;
    assert_eq!(world.revoke("nonsense").await.status, 200);
    send(form(&world.url("/revoke"), &[("token", "nonsense")])).await.refused(
        401,
        "invalid_client",
        "client_id",
    );
}

#[test]
fn either_spelling_of_the_access_token_type_is_accepted() {
    let pkcs8 = SigningKey::generate(Algorithm::ES256).unwrap();
    for kind in ["at+jwt", "application/at+jwt", "at+JWT"] {
        let key = SigningKey::new(Algorithm::ES256, &pkcs8, kind).unwrap();
        let jwt = key.sign(&json!({})).unwrap();
        assert!(
            UnverifiedJwt::parse(jwt.as_bytes())
                .unwrap()
                .verify::<Value>("at+jwt", &[key.jwk().clone()])
                .is_ok()
        );
    }
}

#[tokio::test]
async fn authorization_details_add_to_scope_and_are_checked_at_each_endpoint() {
    let world = World::new().await;
    let (alice, (_, token)) = (&world.alice, world.alice.grant(&[]).await);
    let page = alice
        .asked(&[("authorization_details", r#"[{"type":"holidays","actions":["read"]}]"#)])
        .await;
    assert!(
        ["calendar:read", "holidays:read"]
            .iter()
            .all(|scope| page.body.contains(&format!(r#"value="{scope}""#)))
    );
    for entry in [
        r#"{"type":"mail"}"#,
        r#"{"type":"calendar","x":1}"#,
        r#"{"type":"calendar","actions":"read"}"#,
        r#"{"type":"calendar","actions":["fly"]}"#,
        "{}",
    ] {
        let details = [("authorization_details", &*format!("[{entry}]"))];
        assert_eq!(
            alice.asked(&details).await.redirected()["error"],
            "invalid_authorization_details",
            "{entry}"
        );
        alice.refresh(&token, &details).await.refused(400, "invalid_authorization_details", "");
    }
}

#[tokio::test]
async fn a_slash_after_the_host_changes_nothing_and_one_after_a_path_does() {
    let world = World::new().await;
    let slashed = [("resource", &*format!("{}/", world.service))];
    assert_eq!(world.alice.asked(&slashed).await.status, 200);
    let token =
        world.alice.exchange(&world.alice.code(&[]).await, &slashed).await.text("access_token");
    assert_eq!(
        (&claims_of(&token)["aud"], &claims_of(&token)["iss"]),
        (&json!(world.service), &json!(world.issuer))
    );
    assert_ne!(
        "https://api.test/mcp".parse::<PublicUrl>().unwrap(),
        "https://api.test/mcp/".parse().unwrap()
    );
    assert_eq!(
        world.alice.asked(&[("resource", &format!("{}#part", world.service))]).await.redirected()["error"],
        "invalid_target"
    );
}

#[tokio::test]
async fn both_loopback_addresses_take_any_port() {
    let world = World::new().await;
    let agent = world.asked_by("Native", &["http://127.0.0.1/cb", "http://[::1]:80/cb"]).await;
    for uri in ["http://127.0.0.1:61023/cb", "http://[::1]:61023/cb"] {
        assert_eq!(agent.asked(&[("redirect_uri", uri)]).await.status, 200);
    }
}

#[tokio::test]
async fn metadata_is_json_with_no_empty_member_and_each_registration_has_its_own_secret() {
    let world = World::new().await;
    world.admin().remove_service(&world.service.parse().unwrap()).await.unwrap();
    let register = async || {
        send(client().post(world.url("/register")).json(&json!({ "redirect_uris": [REDIRECT] })))
            .await
    };
    let [first, second] = [register().await, register().await];
    assert!(
        ["client_id", "client_secret"].iter().all(|name| first.json()[name] != second.json()[name])
    );
    let server = send(client().get(world.url("/.well-known/oauth-authorization-server"))).await;
    for reply in
        [server, first, Bench::new("").get("/.well-known/oauth-protected-resource", "").await]
    {
        assert_eq!(reply.header("content-type"), "application/json");
        assert!(
            reply.json().as_object().unwrap().values().all(|value| ![
                json!(null),
                json!([]),
                json!("")
            ]
            .contains(value))
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn guessing_at_a_secret_or_a_token_is_slowed() {
    let (world, client) = (World::new().await, client());
    for path in ["/token", "/revoke", "/introspect"] {
        let guess = || client.post(world.url(path)).basic_auth("agt_any", Some("guess")).send();
        let is_slowed = async || {
            futures_util::future::join_all((0..50).map(|_| guess()))
                .await
                .into_iter()
                .any(|reply| reply.unwrap().status() == 429)
        };
        eventually(is_slowed).await;
    }
}
