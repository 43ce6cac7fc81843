//! Each way to a session, and asking the user no more than is needed.

use hallpass::protocol::{AgentKey, Bounds};
use hallpass::server::{AgentKeys, AgentProfile};

use super::*;

async fn with_stored_tokens(world: &World, user: &User) -> Session {
    agent(world).await.with_store(store(world)).sign_in(&reading(), user.browser()).await.unwrap()
}

#[tokio::test]
async fn from_a_url_alone_it_registers_signs_in_with_details_and_a_period_calls_and_revokes() {
    let world = World::new().await;
    let manifest = CALENDAR.replace("[resources.calendar]", "[resources.calendar]\ntime = 'start'");
    let _service = world.guard_with(&manifest, |builder| builder).await;
    let agent = Agent::register(&format!("{}/events/ev_1?x=1", world.service), "Mine")
        .await
        .unwrap()
        .with_dpop();
    let period: Bounds =
        serde_json::from_value(json!({ "from": "2020-01-01T00:00:00+01:00" })).unwrap();
    let ask = reading().details("calendar", ["places"]).only("calendar", period.clone());
    let user = User::new(&world, &[&[("allow_detail", "calendar:places")]]);
    let session = agent.sign_in(&ask, user.browser()).await.unwrap();
    assert!(!user.pages()[0].contains("calendar:titles"));
    let events: Value = session.get("/events").await.unwrap().json().await.unwrap();
    assert_eq!(events["items"][1]["location"], "Video call");

    session.refresh().await.unwrap();
    let tokens = session.tokens().await;
    assert_eq!(tokens.authorization_details[0].only, period);
    assert_eq!(
        claims_of(tokens.access_token.expose())["cnf"]["jkt"],
        tokens.key.as_ref().unwrap().thumbprint()
    );
    assert!(
        ["eyJ", "hpr_", "PRIVATE"].iter().all(|secret| !format!("{tokens:?}").contains(secret))
    );
    session.revoke().await.unwrap();
    fails!(session.get("/events").await, Error::Revoked(_));
}

#[tokio::test]
async fn it_signs_in_from_a_device_with_a_key_of_its_own_and_acts_as_itself() {
    let (world, key) = (World::new().await, PrivateKey::generate().unwrap());
    let keys = Some(AgentKeys::Jwks(AgentKey::all_in(&key.jwks()).unwrap()));
    let added = world
        .admin()
        .add_agent(AgentProfile { name: "Keyed".into(), keys, ..Default::default() }, false)
        .await
        .unwrap();
    let (_service, alice) = (world.guard().await, world.alice.clone());
    let key = PrivateKey::from_pem(key.pem().expose()).unwrap();
    let agent = Agent::discover(&world.service, added.client_id)
        .await
        .unwrap()
        .with_key(key)
        .with_dpop()
        .with_store(store(&world));
    let show = move |code: &hallpass::agent::DeviceCode| {
        let (alice, code) = (alice.clone(), code.user_code.clone());
        tokio::spawn(async move { send(alice.decision(&alice.enter(&code).await, &[])).await });
    };
    let session = agent.sign_in_by_device(&reading(), show).await.unwrap();
    let itself = agent.act_as_itself(&Ask::scopes(["holidays:read"])).await.unwrap();
    itself.refresh().await.unwrap();
    session.refresh().await.unwrap();
    assert!(session.get("/events").await.is_ok() && itself.get("/holidays").await.is_ok());
}

#[tokio::test]
async fn after_a_denial_it_asks_once_for_the_narrower_scopes_unless_told_not_to() {
    let world = World::new().await;
    let (_service, ask) = (world.guard().await, Ask::scopes(["calendar:write"]));
    let (agent, user) = (agent(&world).await, User::new(&world, &[DENY, ALLOW, DENY, DENY, DENY]));
    let session = agent.sign_in(&ask, user.browser()).await.unwrap();
    assert_eq!(session.tokens().await.scopes, ["calendar:read"]);
    fails!(write(&session).await, Error::InsufficientScope { scopes, .. } if scopes.len() == 2);
    fails!(agent.sign_in(&ask, user.browser()).await, Error::Denied { narrower, .. } if narrower.is_empty());
    fails!(agent.sign_in(&ask.exactly(), user.browser()).await, Error::Denied { narrower, .. } if *narrower == ["calendar:read"]);

    let user = User::new(&world, &[DENY; 3]);
    for _ in 0..2 {
        fails!(agent.sign_in(&reading(), user.browser()).await, Error::Denied { .. });
    }
    fails!(
        agent.sign_in(&reading(), user.browser()).await,
        Error::RateLimited { retry_after: Some(_), .. }
    );
}

#[tokio::test]
async fn many_refused_calls_step_up_once_offering_no_withheld_detail_and_the_old_grant_ends() {
    let world = World::new().await;
    let both: Choices = &[("allow_scope", "calendar:read"), ("allow_scope", "calendar:write")];
    let (service, user) = (world.guard().await, User::new(&world, &[ALLOW, both]));
    let run = || with_stored_tokens(&world, &user);
    let (session, other) = (run().await, run().await);
    let replies =
        futures_util::future::join_all([&session, &other].into_iter().cycle().take(5).map(write))
            .await;
    assert!(replies.iter().all(Result::is_ok) && service.calls() == 5, "{replies:?}");
    assert_eq!(
        user.pages().iter().map(|page| page.contains("calendar:titles")).collect::<Vec<_>>(),
        [true, false]
    );
    let grants = world.admin().grants("", None, None).await.unwrap();
    let active =
        grants.iter().filter(|grant| grant.status == hallpass::server::GrantStatus::Active);
    assert_eq!(
        active.map(|grant| &*grant.scope).collect::<Vec<_>>(),
        ["calendar:read calendar:write"]
    );
    fails!(session.get("/events?q=secret").await, Error::InsufficientScope { .. });
}

#[tokio::test]
async fn a_later_run_asks_for_nothing_that_the_user_has_decided_until_the_grant_ends() {
    let world = World::new().await;
    let (_service, user) =
        (world.guard().await, User::new(&world, &[&[("term", "task")], DENY, ALLOW]));
    let run = || with_stored_tokens(&world, &user);
    for _ in 0..3 {
        let session = run().await;
        fails!(write(&session).await, Error::InsufficientScope { .. });
        assert!(session.get("/events").await.is_ok());
    }
    assert_eq!(user.pages().len(), 2);
    world.advance(3600);
    run().await;
    assert_eq!(user.pages().len(), 3);
}

#[tokio::test]
async fn a_sub_agent_resumes_what_it_is_handed_under_a_key_of_its_own() {
    let world = World::new().await;
    let (_service, agent) = (world.guard().await, agent(&world).await.with_dpop());
    let session = sign_in(&world, &agent).await;
    let handed = session.delegate(&reading(), "Helper").await.unwrap();
    assert_ne!(
        handed.key.as_ref().unwrap().thumbprint(),
        session.tokens().await.key.unwrap().thumbprint()
    );
    let helper = agent.resume(serde_json::from_value(json!(handed)).unwrap()).unwrap();
    assert!(helper.get("/events").await.is_ok());
    session.revoke().await.unwrap();
    eventually(async || matches!(helper.get("/events").await, Err(Error::Revoked(_)))).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_example_agent_runs() {
    let world = World::new().await;
    let _service = world.guard().await;
    let mut agent = Running::start(example("agent").arg(&world.service));
    let back = world.alice.visit(agent.first_line.strip_prefix("Open ").unwrap(), &[]).await;
    assert!(back.body.contains("signed in"));
    assert!(agent.line().contains("titles, places, guests"));
    assert!(agent.line().starts_with(r#"{"items":[{"#));
}
