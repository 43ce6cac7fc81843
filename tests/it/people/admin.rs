//! The operator's API, commands and settings.

use crate::commands::failed;
use crate::support::*;

const TOKEN: &str = "an-admin-token-of-thirty-two-characters";

async fn call(world: &World, method: &str, path: &str, body: Value) -> Reply {
    let request = client().request(method.parse().unwrap(), world.url(&format!("/admin/{path}")));
    send(request.bearer_auth(TOKEN).json(&body)).await
}

#[tokio::test]
async fn every_described_admin_route_needs_the_token_and_with_none_set_is_closed() {
    let (open, closed) = (
        World::with("", |settings| settings.admin_token = Some(TOKEN.into())).await,
        World::new().await,
    );
    let (description, (token, _)) = (
        serde_json::from_str::<Value>(&hallpass::server::openapi()).unwrap(),
        open.alice.grant(&[]).await,
    );
    let mut routes = 0;
    for (path, methods) in description["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, _)| path.starts_with("/admin"))
    {
        for method in methods.as_object().unwrap().keys() {
            for (world, shown) in [
                (&open, ""),
                (&open, &*token),
                (&open, &*open.secret),
                (&closed, ""),
                (&closed, TOKEN),
            ] {
                let request = client().request(
                    method.to_uppercase().parse().unwrap(),
                    world.url(&path.replace("{id}", "u-alice")),
                );
                send(request.bearer_auth(shown).header("cookie", &world.alice.cookie))
                    .await
                    .refused(401, "invalid_token", "admin.token");
            }
            routes += 1;
        }
    }
    assert_eq!(routes, 15);
}

#[tokio::test]
async fn the_api_manages_users_agents_services_and_grants() {
    let world = World::with("/auth", |settings| settings.admin_token = Some(TOKEN.into())).await;
    let (get, none) =
        (async |path: &str| call(&world, "GET", path, Value::Null).await.json(), Value::Null);
    let invited = call(&world, "POST", "users", json!({ "name": "Bob", "id": "b/1" })).await.json();
    world
        .browser("none=1")
        .follow(invited["link"].as_str().unwrap())
        .await
        .shows("You are invited");
    assert_eq!(
        [&get("users/b%2F1").await["status"], &get("users?after=b%2F1").await[0]["id"]],
        ["invited", "u-alice"]
    );

    let agent = call(&world, "POST", "agents", json!({ "name": "Nightly", "confidential": true }))
        .await
        .json();
    let own = [
        ("grant_type", "client_credentials"),
        ("client_id", agent["client_id"].as_str().unwrap()),
        ("client_secret", agent["client_secret"].as_str().unwrap()),
        ("scope", "holidays:read"),
    ];
    assert_eq!(
        (world.alice.token(&own).await.status, get("agents").await.as_array().unwrap().len()),
        (200, 2)
    );
    call(&world, "DELETE", &format!("agents/{}", own[1].1), none.clone()).await;
    assert_eq!(world.alice.token(&own).await.status, 401);

    assert_eq!(
        call(&world, "POST", "services", json!({ "url": "https://api.test/v1" })).await.status,
        201
    );
    assert_eq!(
        call(&world, "DELETE", "services/https%3A%2F%2Fapi.test%2Fv1", none.clone()).await.status,
        204
    );
    assert_eq!(get("services").await.as_array().unwrap().len(), 1);

    let [(first, _), (second, _)] = [world.alice.grant(&[]).await, world.alice.grant(&[]).await];
    for (filter, count) in
        [("user=u-alice", 2), ("user=b%2F1", 0), (&format!("agent={}", world.alice.agent), 2)]
    {
        assert_eq!(get(&format!("grants?{filter}")).await.as_array().unwrap().len(), count);
    }
    call(
        &world,
        "DELETE",
        &format!("grants/{}", claims_of(&first)["grant"].as_str().unwrap()),
        none.clone(),
    )
    .await;
    assert_eq!(
        [&world.introspect(&first).await["active"], &world.introspect(&second).await["active"]],
        [false, true]
    );
    assert_eq!(
        call(&world, "PATCH", "users/u-alice", json!({ "disabled": true })).await.text("status"),
        "disabled"
    );
    assert_eq!(world.introspect(&second).await["active"], false);

    for (method, path, body, status, cause) in [
        ("POST", "users", json!({ "name": " BOB" }), 409, "already a user named"),
        ("POST", "users", json!({ "nme": "x" }), 400, "unknown field"),
        ("PATCH", "users/u-alice", json!({ "email": "x" }), 400, "not an e-mail address"),
        ("POST", "users/u-alice/reset", none.clone(), 409, "not disabled"),
        ("GET", "users/alice", none.clone(), 404, "no user"),
        ("GET", "users/%00", none.clone(), 400, "not text"),
        ("DELETE", "users/u-alice?erase=yes", none.clone(), 400, "true or false"),
        ("GET", "grants?usr=7", none.clone(), 400, "not a parameter"),
        ("GET", "grants?agent=Planner", none.clone(), 404, "no agent"),
        ("GET", "nothing", none.clone(), 404, "no such path"),
        ("DELETE", "grants/x", none.clone(), 404, "no grant"),
        (
            "POST",
            "agents",
            json!({ "name": "A", "redirect_uris": ["javascript:x"] }),
            400,
            "redirect URI",
        ),
    ] {
        call(&world, method, path, body).await.refused(status, "invalid_request", cause);
    }
    call(&world, "DELETE", "users/b%2F1", none.clone()).await;
    call(&world, "DELETE", "users/u-alice?erase=true", none).await;
    assert_eq!(
        get("users")
            .await
            .as_array()
            .unwrap()
            .iter()
            .map(|user| &user["status"])
            .collect::<Vec<_>>(),
        ["removed"]
    );
}

#[tokio::test]
async fn explain_shows_each_decision_with_its_grant_and_manifest_versions() {
    let (install, upstream) = (Install::new().await, StandIn::new(till).await);
    let (agent, url, trace) = (
        install.register(),
        format!("{}/shop", install.issuer),
        "4bf92f3577b34da6a3ce929d0e0e4736",
    );
    install.write("shop.toml", SHOP);
    install.add_service(
        &url,
        "shop.toml",
        &format!("upstream = '{}'\nusers = 'separate'", upstream.url),
    );
    let (_server, alice) =
        (install.serve(), Person::log_in(&install.issuer, &agent, "alice").await);
    let token = alice.paying().await;
    let pay = async || {
        let request = client()
            .post(format!("{url}/payments"))
            .header("traceparent", format!("00-{trace}-00f067aa0ba902b7-01"));
        send(request.bearer_auth(&token).json(&book("80"))).await
    };
    alice.decide(&pay().await.link(), "approve").await;
    assert_eq!(pay().await.status, 200);
    eventually(async || {
        install.json(&["audit", "explain", trace])["steps"].as_array().unwrap().len() == 3
    })
    .await;

    let text = String::from_utf8(install.run(&["audit", "explain", &trace.to_uppercase()]).stdout)
        .unwrap();
    let claims = claims_of(&token);
    let [grant, version] = ["grant", "manifest"].map(|name| claims[name].as_str().unwrap());
    let mut rest = &*text;
    for words in [
        "request pay: refused",
        "confirmation_required",
        version,
        r#"scope = "payments:send""#,
        "request pay: started",
        "request pay: allowed",
        &format!("The grant {grant}, from alice to Planner"),
        version,
        "consent: allowed",
        "After it:",
        "approval pay: allowed",
    ] {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("no `{words}` in turn in {text}")).1;
    }
    failed(install.run(&["audit", "explain", &"1".repeat(32)]), "no audit record has");
    failed(install.run(&["audit", "explain", "x"]), "32 hexadecimal digits");

    assert!(
        install.json(&["user", "invite", "bob"])["link"]
            .as_str()
            .unwrap()
            .starts_with(&install.issuer)
    );
    install.json(&["user", "disable", "Alice"]);
    assert_eq!(install.json(&["grant", "list", "--user", "u-alice"])[0]["status"], "revoked");
    install.json(&["user", "erase", "u-alice"]);
    for file in ["hallpass.db", "hallpass.db-wal"] {
        let bytes = std::fs::read(install.path(file)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains("Corner Books"), "{file}");
    }
    assert_eq!(
        (
            install.json(&["user", "list"]).as_array().unwrap().len(),
            &install.json(&["audit", "verify"])["ok"]
        ),
        (1, &json!(true))
    );
}

#[tokio::test]
async fn a_mistake_in_the_login_or_the_brand_is_named_and_the_brand_is_on_every_page() {
    let install = Install::new().await;
    let usual = std::fs::read_to_string(install.path("hallpass.toml")).unwrap();
    let oidc = |name| format!("[login.oidc.{name}]\nissuer = 'https://id.test'\nclient_id = 'c'\n");
    for (rest, cause) in [
        ("[login.oidc]\nissuer = 'https://id.test'".into(), "such as [login.oidc.acme]"),
        (oidc("a").replace("https", "http"), "`login.oidc.a` needs an `issuer` that is https"),
        (oidc("a") + &oidc("b"), "`login.oidc.b` needs an `id_prefix`"),
        (oidc("a") + "id_claim = 'email'", "an address can pass"),
        (oidc("handoff"), "needs another name"),
        ("[login.handoff]\nurl = 'https://a.test'\nsecret = 'short'".into(), "at least 32 random"),
        ("admin.token = 'short'".into(), "`admin.token` must be"),
        ("brand.color = 'red'".into(), "`brand.color`: not a colour"),
        ("brand.logo = 'gone.png'".into(), "`brand.logo` cannot be read"),
        ("brand.name = ' '".into(), "`brand.name` must be"),
    ] {
        install.write("hallpass.toml", &format!("{usual}{rest}"));
        failed(install.run(&["check"]), cause);
    }
    install.write("Logo.SVG", "<svg/>");
    install.write(
        "hallpass.toml",
        &format!("{usual}[brand]\nname = 'Acme <Pay>'\nlogo = 'Logo.SVG'\ncolour = ' #FD0 '"),
    );
    let (_server, get) = (install.serve(), async |path| {
        send(client().get(format!("{}{path}", install.issuer))).await
    });
    for path in ["/login", "/password", "/nowhere"] {
        get(path).await.shows("· Acme &#60;Pay&#62;</title>");
    }
    let logo = get("/assets/logo").await;
    assert_eq!((&*logo.body, logo.header("content-type")), ("<svg/>", "image/svg+xml"));
    assert!(logo.header("content-security-policy").starts_with("sandbox"));
    get("/assets/hallpass.css").await.shows(":root { --accent: #ffdd00; } }");
}
