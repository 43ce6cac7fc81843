//! Using Chromium as a person does: by the words on the page.

use std::panic::AssertUnwindSafe;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::elements::Element;
use fantoccini::key::Key;
use fantoccini::wd::WebDriverCompatibleCommand;
use fantoccini::{Client, ClientBuilder, Locator};
use futures_util::FutureExt;
use hyper_util::client::legacy::connect::HttpConnector;

use crate::programs::{HERE, node};
use crate::support::{Running, Value, eventually, free_port, json};

pub struct Chromium(Client);

/// A command of Chromium's own protocol.
#[derive(Debug)]
struct DevTools(&'static str, Value);

impl Chromium {
    /// Runs `test` with a new browser, which is closed however the test ends.
    pub async fn run(test: impl AsyncFnOnce(&Self)) {
        Self::with(json!({}), test).await;
    }

    /// The same, with these of Chromium's preferences.
    pub async fn with(prefs: Value, test: impl AsyncFnOnce(&Self)) {
        let port = free_port();
        let _driver = Running::start(Command::new("chromedriver").arg(format!("--port={port}")));
        eventually(async || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()).await;

        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-quic",
            "--no-first-run",
            "--hide-scrollbars",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        ];
        // Chromium's sandbox refuses to start as root.
        let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
        args.extend(is_root.then_some("--no-sandbox"));
        let capabilities =
            [("goog:chromeOptions".to_owned(), json!({ "args": args, "prefs": prefs }))]
                .into_iter()
                .collect();
        let mut builder = ClientBuilder::new(HttpConnector::new());
        let browser = Self(
            builder
                .capabilities(capabilities)
                .connect(&format!("http://127.0.0.1:{port}"))
                .await
                .unwrap(),
        );

        let outcome = AssertUnwindSafe(test(&browser)).catch_unwind().await;
        browser.0.close().await.unwrap();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }

    pub async fn open(&self, url: &str) {
        self.0.goto(url).await.unwrap();
    }

    pub async fn click(&self, words: &str) {
        self.find(&format!(
            "//*[self::a or self::button or self::label or self::summary][not(@hidden)][starts-with(normalize-space(), '{words}')]"
        ))
        .await
        .click()
        .await
        .unwrap();
    }

    pub async fn target_of(&self, link: &str) -> String {
        self.find(&format!("//a[. = '{link}']")).await.attr("href").await.unwrap().unwrap()
    }

    pub async fn log_in(&self, name: &str, password: &str) {
        self.type_into("Name", name).await;
        self.type_into("Password", password).await;
        self.click("Log in").await;
    }

    pub async fn type_into(&self, label: &str, text: &str) {
        self.find(&format!("//label[normalize-space(text()) = '{label}']/input"))
            .await
            .send_keys(text)
            .await
            .unwrap();
    }

    /// The page's text, once it holds `words`.
    pub async fn text_once(&self, words: &str) -> String {
        self.find(&format!("//body[contains(normalize-space(), '{words}')]"))
            .await
            .text()
            .await
            .unwrap()
    }

    /// Checks that the page holds `words`, and that on a light phone and a dark desktop it fits,
    /// has its style, loads nothing from elsewhere, passes axe-core and can be used by keyboard.
    pub async fn shows(&self, words: &str, name: &str) {
        self.text_once(words).await;
        for (width, scheme) in [(1280, "dark"), (360, "light")] {
            let size =
                json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
            self.send("Emulation.setDeviceMetricsOverride", size).await;
            let features =
                json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
            self.send("Emulation.setEmulatedMedia", features).await;
            assert_eq!(self.faults().await, json!([]), "{name} at {width}");
            if let Ok(folder) = std::env::var("SCREENSHOTS") {
                let clip = json!({ "x": 0, "y": 0, "width": width, "height": self.height().await, "scale": 1 });
                let shot = self
                    .send(
                        "Page.captureScreenshot",
                        json!({ "clip": clip, "captureBeyondViewport": true }),
                    )
                    .await;
                let png = BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
                std::fs::write(format!("{folder}/{name}-{width}.png"), png).unwrap();
            }
        }
        self.check_keyboard(name).await;
    }

    pub async fn faults(&self) -> Value {
        node();
        let axe =
            std::fs::read_to_string(format!("{HERE}/node_modules/axe-core/axe.min.js")).unwrap();
        self.script(&format!("if (!window.axe) {{ {axe} }}")).await;
        let check = include_str!("faults.js").trim().trim_end_matches(';');
        self.script(&format!("return ({check})()")).await
    }

    pub async fn height(&self) -> u64 {
        self.script("return document.body.scrollHeight").await.as_u64().unwrap()
    }

    /// Types `keys` wherever the focus is.
    pub async fn press(&self, keys: &str) {
        let stroke = |value| [KeyAction::Down { value }, KeyAction::Up { value }];
        let actions =
            keys.chars().flat_map(stroke).fold(KeyActions::new("keys".into()), KeyActions::then);
        self.0.perform_actions(actions).await.unwrap();
    }

    /// Presses Tab until the control with these words has the focus.
    pub async fn tab_to(&self, words: &str) {
        for _ in 0..40 {
            self.press(&Key::Tab).await;
            let label = self
                .script(
                    "const own = document.activeElement; return (own.labels?.[0] ?? own).innerText",
                )
                .await;
            if label.as_str().unwrap().trim().starts_with(words) {
                return;
            }
        }
        panic!("Tab never reaches {words}");
    }

    /// Gives the browser a fingerprint reader whose user is always there.
    pub async fn add_authenticator(&self) {
        let options = json!({ "protocol": "ctap2", "transport": "internal", "hasResidentKey": true,
                              "hasUserVerification": true, "isUserVerified": true });
        self.send("WebAuthn.enable", json!({})).await;
        self.send("WebAuthn.addVirtualAuthenticator", json!({ "options": options })).await;
    }

    pub async fn script(&self, script: &str) -> Value {
        self.0.execute(script, vec![]).await.unwrap()
    }

    pub async fn send(&self, command: &'static str, params: Value) -> Value {
        self.0.issue_cmd(DevTools(command, params)).await.unwrap()
    }

    /// Tabs once round the page, and checks that each control got the focus and showed it.
    async fn check_keyboard(&self, name: &str) {
        let watch = "const isUsable = (own) => own.checkVisibility() && !own.matches(':disabled, [type=radio]:not(:checked)');
                     window.missed = new Set([...document.querySelectorAll('a, button, input, select, summary, textarea')].filter(isUsable));
                     document.onkeyup = () => {
                       const own = document.activeElement;
                       if (getComputedStyle(own).outlineStyle !== 'none') missed.delete(own);
                     };
                     return missed.size + 3 * document.querySelectorAll('[type=date]').length + 2";
        let stops = self.script(watch).await.as_u64().unwrap();
        self.press(&Key::Tab.repeat(stops as usize)).await;
        assert_eq!(
            self.script("return [...missed].map((own) => own.outerHTML)").await,
            json!([]),
            "{name}"
        );
    }

    async fn find(&self, path: &str) -> Element {
        self.0
            .wait()
            .for_element(Locator::XPath(path))
            .await
            .unwrap_or_else(|error| panic!("{path}: {error}"))
    }
}

impl WebDriverCompatibleCommand for DevTools {
    fn endpoint(
        &self,
        base: &url::Url,
        session: Option<&str>,
    ) -> Result<url::Url, url::ParseError> {
        base.join(&format!("session/{}/goog/cdp/execute", session.unwrap()))
    }

    fn method_and_body(&self, _: &url::Url) -> (http::Method, Option<String>) {
        (http::Method::POST, Some(json!({ "cmd": self.0, "params": self.1 }).to_string()))
    }
}
