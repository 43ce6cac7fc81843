//! Deciding what passes of each message that the service sends in answer to one request.

use std::sync::Arc;

use http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Endpoint;
use super::request::LIST_CHANGES;
use super::wire::{Fault, INTERNAL_ERROR, Message, Method, SUBSCRIPTION_KEY, object, pick, raw};
use crate::guard::Caller;
use crate::guard::body::{Unread, unfilterable};
use crate::guard::call::Call;
use crate::guard::enforce::Plan;
use crate::guard::operation::Ticket;
use crate::guard::pipeline::Edition;
use crate::guard::release::UNFILTERED;
use crate::guard::stream::{Event, Events, KEEP_ALIVE, Out, Piece, Sieve};
use crate::manifest::{Action, Extra};
use crate::protocol::Refusal;

pub(super) struct Relay {
    pub endpoint: Arc<Endpoint>,
    pub edition: Arc<Edition>,
    pub caller: Caller,
    pub exchange: Exchange,
    pub plan: Option<Arc<Plan>>,
    /// What to settle by the answer.
    pub ticket: Option<Ticket>,
    action: Option<usize>,
}

/// What was asked. Sealed, it is the event id with which an agent resumes the answer.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Exchange {
    pub method: Option<Method>,
    pub action: Option<String>,
    /// The agent's id for its request, if it made one.
    pub id: Option<Value>,
    /// The id and the progress token that the service was given.
    pub ours: String,
    /// The agent's progress token, if progress passes.
    pub progress: Option<Value>,
    pub modern: bool,
    /// Whether the client can send its user to a page, and has not just done so.
    pub opens_pages: bool,
    /// The service's id of the last event.
    pub last_event: Option<String>,
}

/// A relay for a stream of events.
struct Streaming {
    relay: Relay,
    events: Events,
    retry: Option<u32>,
}

impl Relay {
    pub fn new(endpoint: Arc<Endpoint>, edition: Arc<Edition>, caller: Caller) -> Self {
        Self {
            endpoint,
            edition,
            caller,
            exchange: Exchange::default(),
            plan: None,
            ticket: None,
            action: None,
        }
    }

    /// Makes this a call of `action`, if the token has its scope.
    pub fn begin(&mut self, call: &mut Call, action: &Action) -> Result<&Plan, Refusal> {
        (call.action, self.action) = (Some(action.index), Some(action.index));
        self.exchange.action = Some(action.name.clone());
        Ok(self.plan.insert(self.edition.enforcer.plan(action, call.permit())?))
    }

    pub fn action(&self) -> Option<&Action> {
        self.edition.enforcer.manifest.actions().get(self.action?)
    }

    /// No filter can look into these, so they need every detail of every record.
    pub fn passes(&self, extra: Extra) -> bool {
        self.action().is_some_and(|action| action.passes.contains(&extra))
            && self.plan.as_ref().is_some_and(|plan| plan.rules.trusts_unfiltered())
    }

    /// Whether a record that is out of bounds must look like one that does not exist.
    pub fn hides_absence(&self) -> bool {
        self.exchange.method == Some(Method::CallTool)
            && self.action().is_some_and(|action| !action.changes)
            && self.plan.as_ref().is_some_and(|plan| plan.rules.is_partial())
    }

    /// Whether the stream waits for news, rather than for an answer.
    pub fn is_listening(&self) -> bool {
        matches!(self.exchange.method, None | Some(Method::Listen))
    }

    /// What the answer could release.
    pub fn possible_fields(&self) -> Vec<String> {
        let filtered = self.plan.iter().flat_map(|plan| plan.rules.response.fields());
        let whole = self.action().is_some_and(Action::has_unfiltered).then_some(UNFILTERED);
        filtered.chain(whole).map(str::to_owned).collect()
    }

    pub fn close(&self, purpose: &str, value: &impl Serialize) -> String {
        self.endpoint.seal.close(&[purpose, &self.caller.party()].join("\0"), value)
    }

    pub fn open<T: DeserializeOwned>(&self, purpose: &str, sealed: &[u8]) -> Option<T> {
        self.endpoint.seal.open(&[purpose, &self.caller.party()].join("\0"), sealed)
    }

    /// One action's `requestState` opens for no other.
    pub fn state_purpose(&self) -> String {
        format!("state {}", self.exchange.action.as_deref().unwrap_or_default())
    }

    pub fn into_sieve(self) -> impl Sieve {
        Streaming {
            events: Events::new(self.edition.enforcer.limits.response),
            relay: self,
            retry: None,
        }
    }

    /// Adds what passes of one message to `out`.
    pub fn take(&self, json: &[u8], out: &mut Out) -> Result<(), Refusal> {
        let message: Message<'_> =
            object(json).ok_or_else(|| unfilterable("it is not a JSON-RPC message"))?;
        let passed = match (&message.method, &message.id) {
            (Some(method), Some(id)) => self.question(method, id, message.params, out)?,
            (Some(method), None) => self.notification(method, message.params, out),
            (None, id)
                if self.exchange.id.is_some()
                    && id.as_ref().is_none_or(|id| *id == *self.exchange.ours) =>
            {
                self.settle(&message, out)?;
                let outcome = match (message.result.filter(|_| id.is_some()), message.error) {
                    (Some(result), None) => Ok(self.result(result, out)?),
                    (None, Some(_)) if self.hides_absence() => {
                        Ok(self.result(&raw(&json!({ "isError": true })), out)?)
                    }
                    (None, Some(error)) => Err(self.error(error, out)),
                    _ => return Err(unfilterable("it has neither a result nor an error")),
                };
                let outcome = outcome.as_deref().map_err(|error| &**error);
                out.answer = Some(Message::response(self.exchange.id.clone(), outcome).to_vec());
                None
            }
            // The answer to another request, which this one's rules say nothing about.
            (None, _) => None,
        };
        passed.into_iter().for_each(|message| Event::of(message).write(&mut out.bytes));
        Ok(())
    }

    /// The body that goes with the service's error `status`.
    pub fn refusal(&self, status: StatusCode, body: &[u8]) -> Vec<u8> {
        let error = match object::<Message<'_>>(body).and_then(|message| message.error) {
            Some(error) => self.error(error, &mut Out::default()),
            None => raw(
                &json!({ "code": INTERNAL_ERROR, "message": format!("the service answered {status}") }),
            ),
        };
        Message::response(self.exchange.id.clone(), Err(&error)).to_vec()
    }

    /// Refuses a request of the service's that the manifest does not let through.
    pub fn check_question(&self, method: &str, out: &mut Out) -> Result<(), Refusal> {
        let (extra, what) = match method {
            "sampling/createMessage" => (Some(Extra::Sampling), "sampling"),
            "elicitation/create" => (Some(Extra::Elicitation), "elicitation"),
            _ => (None, "something else"),
        };
        if !extra.is_some_and(|extra| self.passes(extra)) {
            return Err(unfilterable(format_args!(
                "it asks the client for {what}, which does not pass for this grant"
            )));
        }
        out.note([UNFILTERED]);
        Ok(())
    }

    fn question(
        &self,
        method: &str,
        id: &Value,
        params: Option<&RawValue>,
        out: &mut Out,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        let is_ping = method == "ping";
        if !is_ping {
            // A call would wait for the answer for ever, but a stream of news goes on.
            if self.is_listening() {
                return Ok(None);
            }
            self.check_question(method, out)?;
        }
        let id = self.close("question", &(id, is_ping)).into();
        Ok(Some(Message::request(Some(id), method, params.filter(|_| !is_ping)).to_vec()))
    }

    fn notification(
        &self,
        method: &str,
        params: Option<&RawValue>,
        out: &mut Out,
    ) -> Option<Vec<u8>> {
        let given = || {
            params.and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or(Value::Null)
        };
        let mut params = match method.strip_prefix("notifications/")? {
            "tools/list_changed" | "prompts/list_changed" | "resources/list_changed" => json!({}),
            "subscriptions/acknowledged" if self.is_listening() => {
                let given = given();
                let honoured =
                    LIST_CHANGES.into_iter().filter(|name| given["notifications"][name] == true);
                json!({ "notifications": honoured.map(|name| (name, true)).collect::<Value>() })
            }
            "progress" => {
                let (token, given) = (self.exchange.progress.as_ref()?, given());
                if given["progressToken"] != *self.exchange.ours || !self.passes(Extra::Progress) {
                    return None;
                }
                out.note([UNFILTERED]);
                let mut params = Value::from(pick(&given, &["progress", "total", "message"]));
                params["progressToken"] = token.clone();
                params
            }
            _ => return None,
        };
        if self.exchange.method == Some(Method::Listen) {
            params["_meta"] = json!({ SUBSCRIPTION_KEY: self.exchange.id });
        }
        Some(Message::request(None, method, Some(&raw(&params))).to_vec())
    }
}

impl Sieve for Streaming {
    fn feed(&mut self, chunk: &[u8], out: &mut Out) -> Result<(), Refusal> {
        self.events.feed(chunk, |piece| {
            match piece {
                _ if out.answer.is_some() => {}
                Piece::Comment => out.bytes.extend(KEEP_ALIVE),
                Piece::Event(event) => {
                    if event.is_message() && !event.data.is_empty() {
                        self.relay.take(&event.data, out)?;
                    }
                    self.retry = event.retry.or(self.retry);
                    self.relay.exchange.last_event =
                        event.id.or(self.relay.exchange.last_event.take());
                }
            }
            Ok(())
        })
    }

    /// A service may close a stream before its answer, for the client to resume it later.
    fn end(&mut self, out: &mut Out) -> Result<(), Refusal> {
        let Exchange { last_event, modern, .. } = &self.relay.exchange;
        if self.relay.is_listening() {
            return Ok(());
        }
        if last_event.is_none() || *modern {
            return Err(Unread::CutOff.into());
        }
        let id = Some(self.relay.close("event", &self.relay.exchange));
        Event { id, retry: self.retry, ..Event::default() }.write(&mut out.bytes);
        Ok(())
    }

    fn farewell(&self, refusal: &Refusal, out: &mut Vec<u8>) -> bool {
        if let Some(id) = &self.relay.exchange.id {
            Event::of(Fault::from(refusal.clone()).message(Some(id.clone()))).write(out);
        }
        true
    }
}
