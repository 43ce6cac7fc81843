//! The server under test, as shipped, and the peers that it runs beside.

use std::process::Command;

use futures_util::{StreamExt, stream};

use crate::load::Load;
use crate::support::*;

pub const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers");
pub const GRANTS: usize = 1000;
/// How many single-use values are signed for a run of Hallpass, and of its peer.
pub const SIGNED: [usize; 2] = [80_000, 20_000];

pub struct Stage {
    _server: Running,
    pub install: Install,
    /// The calendar's URL.
    pub service: String,
    /// Logged in, and asked by a confidential agent with this secret.
    pub alice: Person,
    pub secret: String,
}

const HANDOFF_SECRET: &str = "a-secret-of-at-least-thirty-two-characters";

impl Stage {
    /// Installs the peers, and pins this process.
    pub fn prepare() {
        let node = "process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)";
        run(Command::new("node").args(["-e", node]), "Node 22 or later is needed");
        run(
            Command::new("npm").args(["ci", "--silent", "--omit=dev", "--ignore-scripts"]),
            "cannot install the peers",
        );
        run(
            Command::new(env!("CARGO")).args([
                "build",
                "--quiet",
                "--release",
                "--target-dir",
                "target",
            ]),
            "cannot build the peers",
        );
        // Every process that is started from here on inherits core 0. Only wrk is moved off it.
        run(
            Command::new("taskset").args(["-acp", "0", &std::process::id().to_string()]),
            "cannot pin to a core",
        );
    }

    /// With `gateway`, which is the rest of its `[[services]]` entry, the server serves the calendar.
    pub async fn new(gateway: Option<&str>) -> Self {
        let as_tool = "[actions.list_events]\ntool = 'list_events'";
        Self::serving(&CALENDAR.replace("[actions.list_events]", as_tool), gateway).await
    }

    pub async fn serving(manifest: &str, gateway: Option<&str>) -> Self {
        let install = Install::new().await;
        let service = match gateway {
            Some(_) => format!("{}/calendar", install.issuer),
            None => format!("http://127.0.0.1:{}", free_port()),
        };
        install.register();
        install.write("manifest.toml", manifest);
        let added =
            install.json(&["agent", "add", "Bench", "--confidential", "--redirect-uri", REDIRECT]);
        let [agent, secret] =
            ["client_id", "client_secret"].map(|key| added[key].as_str().unwrap().to_owned());
        install.add_service(&service, "manifest.toml", gateway.unwrap_or_default());
        let _server = Running::start(install.command(&["serve"]).envs([
            ("HALLPASS_LIMITS_RATE_LIMITING", "false"),
            ("HALLPASS_LOGIN_HANDOFF_URL", "http://127.0.0.1/unused"),
            ("HALLPASS_LOGIN_HANDOFF_SECRET", HANDOFF_SECRET),
        ]));
        let alice = Person::log_in(&install.issuer, &agent, "alice").await;
        Self { _server, install, service, alice, secret }
    }

    /// Runs `load`, which is over when the server has every audit record from the spool.
    pub async fn audited_rate(&self, load: impl FnOnce() -> Load) -> f64 {
        let stored = async || {
            self.install.database.texts("SELECT CAST(audit AS TEXT) FROM head").await[0]
                .parse::<f64>()
                .unwrap()
        };
        let (before, mut load) = (stored().await, load());
        // Only the spool's lock is then left.
        let is_empty = async || self.install.path("spool").read_dir().unwrap().count() == 1;
        load.seconds += eventually(is_empty).await.as_secs_f64();
        assert!(stored().await - before >= load.responses);
        load.rate()
    }

    /// This member of the token response of each of many users' new grants, which share five of nine fields.
    pub async fn new_tokens(&self, member: &str) -> Vec<String> {
        self.new_bound_tokens(member, &[]).await
    }

    /// The same, each bound to the key at its place in `keys`, if there is one.
    pub async fn new_bound_tokens(&self, member: &str, keys: &[Key]) -> Vec<String> {
        let users: Vec<_> =
            stream::iter(0..GRANTS).map(|_| self.new_user()).buffered(16).collect().await;
        self.tokens_for(
            &users,
            "calendar:read",
            &[("allow_detail", "calendar:titles")],
            member,
            keys,
        )
        .await
    }

    /// The same, from `users` in turn.
    pub async fn tokens_for(
        &self,
        users: &[Person],
        scope: &str,
        choices: &[(&str, &str)],
        member: &str,
        keys: &[Key],
    ) -> Vec<String> {
        let grant = async |index: usize| {
            let user = &users[index % users.len()];
            let page = user.asked(&[("scope", scope)]).await;
            let code = send(user.decision(&page, choices)).await.redirected()["code"].clone();
            let form = changed(&redeeming(&code), &[("client_secret", &self.secret)]);
            match keys.get(index) {
                Some(key) => self.alice.token_by(key, &form).await.text(member),
                None => self.alice.token(&form).await.text(member),
            }
        };
        stream::iter(0..GRANTS).map(grant).buffered(16).collect().await
    }

    /// By hand-off, since hashing as many passwords would take minutes.
    async fn new_user(&self) -> Person {
        let left = self.alice.open("/login/handoff").await;
        let who = json!({ "challenge": left.redirected()["challenge"], "id": hallpass::protocol::random_id("usr_") });
        let confirm =
            client().post(format!("{}/handoff", self.install.issuer)).bearer_auth(HANDOFF_SECRET);
        let back = client().get(send(confirm.json(&who)).await.text("redirect_to"));
        Person {
            cookie: send(back.header("cookie", left.cookies())).await.cookies(),
            ..self.alice.clone()
        }
    }
}

fn run(command: &mut Command, problem: &str) {
    let output = command.current_dir(PEERS).output();
    assert!(output.as_ref().is_ok_and(|output| output.status.success()), "{problem}: {output:?}");
}
