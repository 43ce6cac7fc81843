//! Using Chromium as a person does: by the words on the page.

use std::panic::AssertUnwindSafe;
use std::process::Command;

use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use futures_util::FutureExt;
use hyper_util::client::legacy::connect::HttpConnector;

use crate::support::{Running, eventually, free_port, json};

pub struct Chromium(Client);

impl Chromium {
    /// Runs `test` with a new browser, which is closed however the test ends.
    pub async fn run(test: impl AsyncFnOnce(&Self)) {
        let port = free_port();
        let _driver = Running::start(Command::new("chromedriver").arg(format!("--port={port}")));
        eventually(async || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()).await;

        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        ];
        // Chromium's sandbox refuses to start as root.
        let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
        args.extend(is_root.then_some("--no-sandbox"));
        let capabilities =
            [("goog:chromeOptions".to_owned(), json!({ "args": args }))].into_iter().collect();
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
            "//*[self::a or self::button or self::label or self::summary][starts-with(normalize-space(), '{words}')]"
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
        self.find(&format!("//label[normalize-space() = '{label}']/input"))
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

    /// Checks that the page holds `words`, has its style, and fits a phone and a desktop.
    pub async fn shows(&self, words: &str, name: &str) {
        self.text_once(words).await;
        for width in [390, 1280] {
            self.0.set_window_size(width, 1200).await.unwrap();
            let script = "const page = document.documentElement;
                          return [innerWidth, page.scrollWidth <= page.clientWidth, document.styleSheets[0].cssRules.length > 0]";
            assert_eq!(
                self.0.execute(script, vec![]).await.unwrap(),
                json!([width, true, true]),
                "{name}"
            );
            if let Ok(folder) = std::env::var("SCREENSHOTS") {
                std::fs::write(
                    format!("{folder}/{name}-{width}.png"),
                    self.0.screenshot().await.unwrap(),
                )
                .unwrap();
            }
        }
    }

    async fn find(&self, path: &str) -> Element {
        self.0
            .wait()
            .for_element(Locator::XPath(path))
            .await
            .unwrap_or_else(|error| panic!("{path}: {error}"))
    }
}
