//! Printing for people, or for programs.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::json;

#[derive(Clone, Copy)]
pub(super) struct Output {
    pub json: bool,
}

/// A list that is printed as it is read: lines with tabs between columns, or a JSON list.
pub(super) struct List {
    out: BufWriter<Stdout>,
    json: bool,
    empty: bool,
}

/// A line on a terminal that says how far a long command has come, with what it does to each record.
pub(super) struct Progress(pub &'static str);

impl Output {
    pub fn say(self, text: impl Display, value: impl Serialize) -> io::Result<()> {
        if self.json {
            writeln!(io::stdout(), "{}", serde_json::to_string(&value)?)
        } else {
            writeln!(io::stdout(), "{text}")
        }
    }

    pub fn list(self, headings: &[&str]) -> io::Result<List> {
        let mut out = BufWriter::new(io::stdout());
        if self.json { write!(out, "[") } else { writeln!(out, "{}", headings.join("\t")) }?;
        Ok(List { out, json: self.json, empty: true })
    }

    pub fn fail(self, error: &anyhow::Error) -> ExitCode {
        // Whoever reads the output, such as `head`, has had enough.
        if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::FAILURE;
        }
        let message = format!("{error:#}");
        let line = if self.json {
            json!({ "error": message }).to_string()
        } else {
            format!("error: {message}")
        };
        let _ = writeln!(io::stderr(), "{line}");
        ExitCode::FAILURE
    }
}

impl List {
    pub fn row(&mut self, columns: &[&str], value: impl Serialize) -> io::Result<()> {
        if !self.json {
            return writeln!(self.out, "{}", columns.join("\t"));
        }
        let separator = if std::mem::take(&mut self.empty) { "" } else { ",\n" };
        write!(self.out, "{separator}{}", serde_json::to_string(&value)?)
    }

    pub fn end(mut self) -> io::Result<()> {
        if self.json {
            writeln!(self.out, "]")?;
        }
        self.out.flush()
    }
}

impl Progress {
    /// What to call with how many records are done, and of how many. The line goes with it.
    pub fn shown(self) -> impl FnMut(u64, u64) {
        move |done, all| self.show(&format!("{} {done} of {all} records", self.0))
    }

    fn show(&self, line: &str) {
        if io::stderr().is_terminal() {
            let _ = write!(io::stderr(), "\r{line:<50}\r");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show("");
    }
}
