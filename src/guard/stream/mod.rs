//! Responses that are filtered as they flow.

mod documents;
mod frames;

use std::pin::pin;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::stream;
use http::HeaderMap;
use http_body_util::BodyExt;
use indexmap::IndexSet;
use tokio::time::timeout;

use super::body::Unread;
use super::call::Call;
use crate::protocol::{Refusal, media_type};
pub(super) use documents::{Download, EventDocuments, LineDocuments};
pub(crate) use frames::{Event, Events, Piece};

/// How often a quiet stream checks that its token still stands.
const WATCH: Duration = Duration::from_millis(200);
/// A comment with nothing of the service's in it.
pub(super) const KEEP_ALIVE: &[u8] = b":\n\n";

/// A kind of stream of documents.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Lines,
    Events,
}

/// Turns the service's bytes into those that may leave.
pub(super) trait Sieve: Send + 'static {
    fn feed(&mut self, chunk: &[u8], out: &mut Out) -> Result<(), Refusal>;

    fn end(&mut self, _: &mut Out) -> Result<(), Refusal> {
        Ok(())
    }

    /// Tells the agent why the stream stops. Unless that is beyond mistaking, it is broken off.
    fn farewell(&self, _: &Refusal, _: &mut Vec<u8>) -> bool {
        false
    }
}

/// What a [`Sieve`] has let through.
#[derive(Default)]
pub(super) struct Out {
    pub bytes: Vec<u8>,
    /// A document that follows the bytes as the stream's last event.
    pub answer: Option<Vec<u8>>,
    pub fields: IndexSet<String>,
    /// Whether it reports a failure.
    pub failed: bool,
    /// Resolves once the server has been told how the operation ended.
    pub settling: Option<tokio::sync::oneshot::Receiver<()>>,
}

pub(super) struct Flow {
    pub out: Out,
    body: Body,
    sieve: Box<dyn Sieve>,
    /// How long the service may be silent.
    patience: Option<Duration>,
    /// Set once nothing more will be read.
    pub ending: Option<Result<(), Refusal>>,
}

enum Stage {
    Flowing(Box<Flow>, Option<Box<Call>>),
    Breaking,
    Over,
}

impl Format {
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        const LINES: [&str; 5] = ["x-ndjson", "ndjson", "jsonl", "jsonlines", "x-jsonlines"];
        let (_, subtype) = media_type(headers).split_once('/')?;
        let is_lines = || LINES.iter().any(|known| subtype.eq_ignore_ascii_case(known));
        if subtype.eq_ignore_ascii_case("event-stream") {
            Some(Self::Events)
        } else {
            is_lines().then_some(Self::Lines)
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Lines => "application/x-ndjson",
            Self::Events => "text/event-stream",
        }
    }
}

impl Out {
    pub fn note<'a>(&mut self, fields: impl IntoIterator<Item = &'a str>) {
        for field in fields {
            if !self.fields.contains(field) {
                self.fields.insert(field.to_owned());
            }
        }
    }
}

impl Flow {
    pub fn new(body: Body, sieve: impl Sieve, patience: Option<Duration>) -> Self {
        Self { out: Out::default(), body, sieve: Box::new(sieve), patience, ending: None }
    }

    /// Reads until there is something to send, or the stream has ended. It ends with its token.
    pub async fn advance(&mut self, call: Option<&Call>) {
        while self.ending.is_none() && self.out.bytes.is_empty() {
            self.ending = match self.read(call).await {
                Ok(Some(chunk)) => self.sieve.feed(&chunk, &mut self.out).err().map(Err),
                Ok(None) => Some(self.sieve.end(&mut self.out)),
                Err(refusal) => Some(Err(refusal)),
            };
            // With a Content-Length, nothing asks for more after the last byte.
            if self.ending.is_none() && self.out.answer.is_none() && self.body.is_end_stream() {
                self.ending = Some(self.sieve.end(&mut self.out));
            }
            if self.out.answer.is_some() {
                self.ending = Some(Ok(()));
                // A connection can be used again only once its response has been read to the end.
                let mut rest = std::mem::take(&mut self.body);
                tokio::spawn(timeout(WATCH, async move {
                    while let Some(Ok(_)) = rest.frame().await {}
                }));
            }
        }
    }

    /// The body for the agent. `call` gets its last record when that ends.
    pub fn into_body(self: Box<Self>, call: Option<Call>) -> Body {
        Body::from_stream(stream::unfold(Stage::Flowing(self, call.map(Box::new)), async |stage| {
            match stage {
                Stage::Flowing(flow, call) => {
                    let (bytes, next) = flow.next(call).await;
                    Some((Ok(bytes), next))
                }
                Stage::Breaking => {
                    // What came before the break is sent first.
                    tokio::task::yield_now().await;
                    Some((Err(Unread::CutOff), Stage::Over))
                }
                Stage::Over => None,
            }
        }))
    }

    async fn next(mut self: Box<Self>, mut call: Option<Box<Call>>) -> (Bytes, Stage) {
        self.advance(call.as_deref()).await;
        let mut bytes = std::mem::take(&mut self.out.bytes);
        if let Some(answer) = self.out.answer.take() {
            Event::of(answer).write(&mut bytes);
        }
        if let Some(call) = &mut call {
            call.sent(&self.out, self.ending.as_ref());
        }
        let next = match &self.ending {
            None => Stage::Flowing(self, call),
            Some(Err(refusal)) if !self.sieve.farewell(refusal, &mut bytes) => Stage::Breaking,
            Some(_) => Stage::Over,
        };
        (bytes.into(), next)
    }

    async fn read(&mut self, call: Option<&Call>) -> Result<Option<Bytes>, Refusal> {
        let (mut frame, mut silence) = (pin!(self.body.frame()), Duration::ZERO);
        loop {
            let arrived = timeout(WATCH, &mut frame).await;
            call.map_or(Ok(()), Call::check_standing)?;
            match arrived {
                Ok(Some(Ok(frame))) => return Ok(Some(frame.into_data().unwrap_or_default())),
                Ok(Some(Err(_))) => return Err(Unread::CutOff.into()),
                Ok(None) => return Ok(None),
                Err(_) => silence += WATCH,
            }
            if let Some(patience) = self.patience.filter(|patience| silence >= *patience) {
                return Err(Unread::Slow(patience).into());
            }
        }
    }
}
