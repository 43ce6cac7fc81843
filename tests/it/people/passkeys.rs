//! Passkeys, with an authenticator in software that can also misbehave.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hallpass::protocol::jose::sha256;
use hallpass::server::Fault;

use super::SECURITY;
use crate::support::*;

const PRESENT: u8 = 1;
const VERIFIED: u8 = 4;

struct Authenticator {
    pair: EcdsaKeyPair,
    id: [u8; 16],
    origin: String,
    flags: u8,
}

impl Authenticator {
    fn new(world: &World) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).unwrap();
        Self { pair, id: rand::random(), origin: world.issuer.clone(), flags: PRESENT | VERIFIED }
    }

    /// The answer to the page's first prompt of this kind, `create` or `get`.
    fn answer(&self, page: &Reply, kind: &str) -> String {
        let (_, rest) = page.body.split_once(&format!("data-passkey-{kind}=\"")).unwrap();
        let options: Value =
            serde_json::from_str(&rest[..rest.find('"').unwrap()].replace("&#34;", "\"")).unwrap();
        let client = json!({ "type": format!("webauthn.{kind}"), "challenge": options["challenge"], "origin": self.origin }).to_string();
        let stated =
            |flags| [digest(&SHA256, b"localhost").as_ref(), &[flags, 0, 0, 0, 0]].concat();
        let mut response = if kind == "create" {
            let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
            let key = [b"\xa5\x01\x02\x03\x26\x20\x01\x21\x58\x20", x, b"\x22\x58\x20", y].concat();
            let data =
                [&stated(self.flags | 0x40)[..], &[0; 16], &[0, 16], &self.id, &key].concat();
            let object =
                [&b"\xa3cfmtdnonegattStmt\xa0hauthData\x58"[..], &[data.len() as u8], &data]
                    .concat();
            json!({ "attestationObject": BASE64.encode(object) })
        } else {
            let message =
                [&stated(self.flags), digest(&SHA256, client.as_bytes()).as_ref()].concat();
            let signature =
                self.pair.sign(&aws_lc_rs::rand::SystemRandom::new(), &message).unwrap();
            json!({ "authenticatorData": BASE64.encode(stated(self.flags)), "signature": BASE64.encode(signature) })
        };
        response["clientDataJSON"] = BASE64.encode(client).into();
        json!({ "id": BASE64.encode(self.id), "rawId": BASE64.encode(self.id), "type": "public-key", "response": response }).to_string()
    }

    async fn register(&self, person: &Person) -> Reply {
        let page = person.open(SECURITY).await;
        let (_, form) = page.body.split_once("<fieldset").unwrap();
        let form = Reply { body: form.into(), ..page };
        let (challenge, answer) = (form.input("challenge"), self.answer(&form, "create"));
        person
            .save(
                SECURITY,
                &[("change", "add-passkey"), ("challenge", &challenge), ("passkey", &answer)],
            )
            .await
    }

    async fn login(&self, world: &World) -> reqwest::RequestBuilder {
        let page = world.browser("none=1").open("/login").await;
        form(
            &world.url("/login"),
            &[("challenge", &page.input("challenge")), ("passkey", &self.answer(&page, "get"))],
        )
    }

    async fn confirm(&self, person: &Person) -> Reply {
        let page = person.open(SECURITY).await;
        person
            .save(
                SECURITY,
                &[
                    ("change", "confirm"),
                    ("challenge", &page.input("challenge")),
                    ("passkey", &self.answer(&page, "get")),
                ],
            )
            .await
    }
}

async fn approve(person: &Person, link: &str, answer: &str) -> Reply {
    person.save(&link[person.issuer.len()..], &[("decision", "approve"), ("passkey", answer)]).await
}

#[tokio::test]
async fn a_passkey_logs_in_once_for_each_challenge_and_only_here_with_its_user_verified() {
    let world = World::named(|_| {}).await;
    let mut key = Authenticator::new(&world);
    send(key.login(&world).await).await.shows("not known here");
    assert_eq!(key.register(&world.alice).await.status, 303);
    key.register(&world.alice).await.shows("was not accepted");

    let (login, late) = (key.login(&world).await, key.login(&world).await);
    let replies =
        futures_util::future::join_all((0..10).map(|_| send(login.try_clone().unwrap()))).await;
    let [won] = &Vec::from_iter(replies.iter().filter(|reply| reply.status == 303))[..] else {
        panic!("{replies:?}")
    };
    world.browser(&won.cookies()).open(SECURITY).await.shows("With a passkey");
    world.advance(15 * 60);
    send(late).await.shows("open for too long");

    let thief = Authenticator { id: key.id, ..Authenticator::new(&world) };
    send(thief.login(&world).await).await.shows("was not accepted");
    for (flags, origin) in [(PRESENT, &*world.issuer), (key.flags, "http://localhost:1")] {
        (key.flags, key.origin) = (flags, origin.into());
        send(key.login(&world).await).await.shows("was not accepted");
    }
    (key.flags, key.origin) = (PRESENT | VERIFIED, world.issuer.clone());
    world.admin().disable_user("alice").await.unwrap();
    send(key.login(&world).await).await.shows("This account is disabled");
}

#[tokio::test]
async fn a_signature_covers_one_approvals_terms_and_can_be_checked_from_its_record() {
    let shop = Shop::at(
        World::named(|_| {}).await,
        &SHOP.replace("[actions.pay]", "[actions.pay]\npasskey = true"),
    )
    .await;
    let (world, alice) = (&shop.front.world, &shop.front.world.alice);
    let (token, key, bobs) =
        (alice.paying().await, Authenticator::new(world), Authenticator::new(world));
    let [small, large] = [
        shop.post("/payments", &token, &book("8")).await.link(),
        shop.post("/payments", &token, &book("800")).await.link(),
    ];
    alice.follow(&small).await.shows("you have none yet");
    key.register(alice).await;
    world.admin().add_user("bob", PASSWORD, None).await.unwrap();
    bobs.register(&Person::log_in(&world.issuer, &alice.agent, "bob").await).await;

    let page = alice.follow(&small).await;
    alice.decide(&small, "approve").await.shows("this needs a passkey");
    approve(alice, &small, &bobs.answer(&page, "get")).await.shows("not known here");
    approve(alice, &large, &key.answer(&page, "get")).await.shows("was not accepted");
    assert!(world.records("approval").await.is_empty());
    approve(alice, &small, &key.answer(&page, "get")).await;
    assert_eq!(
        [
            shop.post("/payments", &token, &book("8")).await.status,
            shop.post("/payments", &token, &book("800")).await.status
        ],
        [200, 403]
    );

    let record = world.records("approval").await.remove(0);
    let found = world
        .admin()
        .explain(record["trace_id"].as_str().unwrap().parse().unwrap(), |_, _| {})
        .await
        .unwrap();
    let signed = found.steps[0].signed.as_ref().unwrap();
    let client = BASE64.decode(record["signature"]["client_data_json"].as_str().unwrap()).unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&client).unwrap()["challenge"],
        sha256(signed.terms.as_bytes())
    );
    assert!(
        signed.holds
            && signed.terms.contains("Pay 8.00 EUR to Corner Books")
            && !record.to_string().contains("Corner")
    );
    assert_eq!(world.admin().verify_audit(|_, _| {}).await.unwrap().signed_approvals, 1);

    world.database.execute("UPDATE signed_terms SET terms = REPLACE(terms, '8.00', '80.00')").await;
    let position = record["position"].as_i64().unwrap();
    assert_eq!(
        world.admin().verify_audit(|_, _| {}).await.unwrap().faults,
        [Fault::Terms { position }]
    );
}

#[tokio::test]
async fn a_stolen_password_gets_round_no_passkey_that_its_user_requires() {
    let shop = Shop::at(World::named(|_| {}).await, SHOP).await;
    let (world, alice) = (&shop.front.world, &shop.front.world.alice);
    let (key, link) = (
        Authenticator::new(world),
        shop.post("/payments", &alice.paying().await, &book("8")).await.link(),
    );
    alice.save(SECURITY, &[("change", "require")]).await.shows("add a passkey first");
    key.register(alice).await;
    alice.save(SECURITY, &[("change", "require")]).await;
    let remove = [("change", "remove-passkey"), ("id", &BASE64.encode(key.id))];
    alice.save(SECURITY, &remove).await.shows("your last one stays");

    let thief = Person::log_in(&world.issuer, &alice.agent, "alice").await;
    assert_eq!(thief.decide(&link, "approve").await.status, 403);
    assert_eq!(Authenticator::new(world).register(&thief).await.status, 403);
    for inputs in [&[("change", "waive")][..], &remove, &[("change", "erase"), ("sure", "yes")]] {
        thief.save(SECURITY, inputs).await.shows("first confirm that it is you");
    }
    let skipping = [
        ("allow_scope", "payments:send"),
        ("skip_approval", "payments"),
        ("most:payments", "9999"),
    ];
    send(thief.decision(&thief.asked(&[("scope", "payments:send")]).await, &skipping))
        .await
        .shows("to skip them first confirm");
    thief
        .save(&format!("{}/limits", super::page_of(&thief.paying().await)), &skipping)
        .await
        .shows("to skip them first confirm");
    assert_eq!(key.confirm(&thief).await.status, 303);
    assert_eq!(thief.save(SECURITY, &[("change", "waive")]).await.status, 303);
    assert_eq!(thief.decide(&link, "approve").await.status, 303);

    world.admin().remove_passkeys("alice").await.unwrap();
    assert!(!alice.is_logged_in().await);
    send(key.login(world).await).await.shows("not known here");
}

#[tokio::test]
async fn a_new_password_keeps_a_passkey_from_logging_in_until_it_is_used_while_logged_in() {
    let world = World::named(|_| {}).await;
    let (key, alice) = (Authenticator::new(&world), &world.alice);
    key.register(alice).await;
    alice
        .save(
            SECURITY,
            &[("change", "password"), ("current", PASSWORD), ("password", "a new password")],
        )
        .await;
    send(key.login(&world).await).await.shows("was paused");
    key.confirm(alice).await;
    assert_eq!(send(key.login(&world).await).await.status, 303);
}

#[tokio::test]
async fn an_action_that_needs_a_passkey_is_never_skipped() {
    let signed = "[actions.wire]\nroute = 'POST /wires'\nscope = 'payments:send'\npasskey = true";
    let shop = Shop::with(&format!("{SHOP}{signed}")).await;
    let skipping = [("skip_approval", "payments"), ("most:payments", "100")];
    let token = shop
        .front
        .world
        .alice
        .allow("payments:send", &[], &[], &skipping)
        .await
        .text("access_token");
    assert_eq!(shop.post("/payments", &token, &book("8")).await.status, 200);
    send(shop.front.request("POST", "/wires", &token)).await.link();
}
