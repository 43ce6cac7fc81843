//! Steps across services that should all happen, or none.

use std::fmt;

use reqwest::RequestBuilder;
use serde_json::Value;

use super::{Error, Session};

/// The steps that are done so far, each with its undo.
///
/// ```no_run
/// # use hallpass::agent::{Sequence, Session, Unfinished};
/// # use reqwest::Method;
/// # async fn trip(airline: Session, hotel: Session) -> Result<(), Unfinished> {
/// let mut trip = Sequence::default();
/// let seat = airline.request(Method::POST, "/seats");
/// let cancel = |seat: &serde_json::Value| {
///     Some(airline.request(Method::DELETE, &format!("/seats/{}", seat["id"].as_str()?)))
/// };
/// trip.step("book a seat", &airline, seat, cancel).await?;
/// trip.step("book a room", &hotel, hotel.request(Method::POST, "/rooms"), |_| None).await?;
/// # Ok(()) }
/// ```
///
/// It lives in memory: if the process dies, nothing is undone.
#[derive(Default)]
pub struct Sequence(Vec<Done>);

struct Done {
    name: String,
    answer: Value,
    undo: Option<(Session, RequestBuilder)>,
}

/// A step that failed, and what became of those before it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub struct Unfinished {
    /// The step's name.
    pub step: String,
    /// Why it failed.
    pub error: Box<Error>,
    /// What a person has to look at, the latest step first. Every other step was undone.
    pub left: Vec<Leftover>,
}

/// A step that was done, or may have been, and is not undone.
#[derive(Debug)]
#[non_exhaustive]
pub struct Leftover {
    /// Its name.
    pub step: String,
    /// What the service answered, by which a person can find it.
    pub answer: Value,
    /// Why it is not undone.
    pub why: String,
}

impl Sequence {
    /// Sends `request`, and gives its answer as JSON, from which `undo` makes the opposite request.
    ///
    /// If it fails, the earlier steps are undone, the latest first.
    pub async fn step(
        &mut self,
        name: &str,
        session: &Session,
        request: RequestBuilder,
        undo: impl FnOnce(&Value) -> Option<RequestBuilder>,
    ) -> Result<Value, Unfinished> {
        let error = match session.send(request).await {
            Ok(response) => {
                let answer: Value = response.json().await.unwrap_or_default();
                let undo = undo(&answer).map(|undo| (session.clone(), undo));
                self.0.push(Done { name: name.to_owned(), answer: answer.clone(), undo });
                return Ok(answer);
            }
            Err(error) => error,
        };
        let is_in_doubt = error.is_unclear() || error.hides_answer();
        let doubt = || Leftover {
            step: name.to_owned(),
            answer: Value::Null,
            why: "it may have been done".into(),
        };
        let left = is_in_doubt.then(doubt).into_iter().chain(self.undo().await).collect();
        Err(Unfinished { step: name.to_owned(), error: error.into(), left })
    }

    /// Undoes every step, the latest first, and gives those that it could not.
    #[must_use = "a person has to hear of these"]
    pub async fn undo(&mut self) -> Vec<Leftover> {
        let mut left = Vec::new();
        while let Some(Done { name, answer, undo }) = self.0.pop() {
            let why = match undo {
                Some((session, request)) => session
                    .send(request)
                    .await
                    .err()
                    .map(|error| format!("its undo failed: {error}")),
                None => Some("it has no undo".into()),
            };
            left.extend(why.map(|why| Leftover { step: name, answer, why }));
        }
        left
    }
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "could not {}: {}", self.step, self.error)?;
        self.left
            .iter()
            .try_for_each(|left| write!(f, "\nnot undone: {}, since {}", left.step, left.why))
    }
}
