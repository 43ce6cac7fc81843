//! Starting the Node and Python programs in this folder, each with its packages installed.

use std::process::Command;
use std::sync::Once;

use crate::support::{Running, free_port};

pub const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop");

pub fn succeeds(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

/// Node, with none of our environment: server-everything has a tool that returns all of it.
pub fn node() -> Command {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        succeeds(Command::new("npm").current_dir(HERE).args(["ci", "--silent", "--ignore-scripts"]))
    });
    let mut node = Command::new("node");
    node.current_dir(HERE).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    node
}

/// Python, with the packages of `requirements.txt`.
pub fn python() -> Command {
    const VENV: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/python");
    static INSTALLED: Once = Once::new();
    let mut python = Command::new(format!("{VENV}/bin/python"));
    INSTALLED.call_once(|| {
        succeeds(Command::new("python3").args(["-m", "venv", VENV]));
        let install =
            ["install", "--quiet", "--disable-pip-version-check", "-r", "requirements.txt"];
        succeeds(Command::new(format!("{VENV}/bin/pip")).current_dir(HERE).args(install));
    });
    python.current_dir(HERE).env_clear().env("PYTHONUNBUFFERED", "1");
    python
}

/// A server on loopback, and its URL.
pub fn upstream(args: &[&str]) -> (Running, String) {
    let port = free_port().to_string();
    let mut server =
        Running::start(node().env("PORT", &port).args(["--import", "./loopback.js"]).args(args));
    while server.first_line != "listening" {
        server.first_line = server.line();
    }
    (server, format!("http://127.0.0.1:{port}"))
}
