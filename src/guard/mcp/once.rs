//! An operation over MCP: asking for the user's approval, and settling by the tool's answer.

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::Response;
use http::request::Parts;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::relay::Relay;
use super::wire::{
    Fault, INVALID_PARAMS, INVALID_REQUEST, Message, Method, NO_SUCH_METHOD, object, raw,
};
use super::{refuse, release};
use crate::guard::call::Call;
use crate::guard::operation::{Kept, Operation, Performed, outcome_of};
use crate::guard::reject::json;
use crate::guard::stream::{Format, Out};
use crate::guard::wrap::{Answer, Inner};
use crate::protocol::audit::Outcome;
use crate::protocol::operation::Settled;
use crate::protocol::{ErrorCode, Refusal};

/// Revision 2025-11-25's way to send the user to a page.
const URL_ELICITATION_REQUIRED: i64 = -32042;

/// What a result or an error says became of the call.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ending {
    is_error: Option<bool>,
    result_type: Option<String>,
    code: Option<i64>,
}

pub(super) async fn handle<S: Inner>(
    mut call: Call,
    mut relay: Relay,
    operation: Box<Operation>,
    request: (Parts, Bytes),
    inner: S,
) -> Answer<S> {
    let response = match operation.perform(&mut call, request, inner).await? {
        Ok(Performed::Now(response, ticket)) => {
            match outcome_of(&response) {
                // A 200 says nothing yet: the answer in it does.
                Some(Settled::Performed) => relay.ticket = Some(ticket),
                // The transport turned it away, as when a session has ended.
                Some(_) => drop(
                    async { ticket.settle(Settled::NotPerformed, None).ok()?.await.ok() }.await,
                ),
                None => {}
            }
            response
        }
        Ok(Performed::Before(kept)) => {
            let message = object::<Message<'_>>(kept.body.as_bytes()).unwrap_or_default();
            json(
                Message::response(
                    Some(relay.exchange.ours.clone().into()),
                    message.result.ok_or(message.error.unwrap_or(RawValue::NULL)),
                )
                .to_vec(),
            )
        }
        Err(refusal) => return Ok(stop(call, &relay, refusal).await),
    };
    let release = release(relay, &call, response, false).await;
    let response = call.finish(release).await;
    Ok(if Format::of(response.headers()).is_some() { response.map(drained) } else { response })
}

/// `body`, read to its end even if the agent leaves, since the answer that settles comes last.
fn drained(body: Body) -> Body {
    let (mut chunks, (sender, mut receiver)) =
        (body.into_data_stream(), tokio::sync::mpsc::channel(1));
    tokio::spawn(async move {
        while let Some(chunk) = chunks.next().await {
            let is_last = chunk.is_err();
            let _ = sender.send(chunk).await;
            if is_last {
                break;
            }
        }
    });
    Body::from_stream(stream::poll_fn(move |context| receiver.poll_recv(context)))
}

/// Answers a call that a limit or the lack of an approval stops, so that the model can tell its user.
pub(super) async fn stop(mut call: Call, relay: &Relay, refusal: Refusal) -> Response<Body> {
    let (exchange, body) = (&relay.exchange, refusal.body());
    if refusal.code == ErrorCode::InvalidToken {
        return refuse(call, refusal.into(), exchange.id.clone()).await;
    }
    call.refused(Outcome::Refused, &refusal).await;
    let text = match (&body.advice.confirmation, &body.advice.person_uri) {
        (Some(waiting), _) => format!(
            "Not done yet: the user must approve this first. {}\nGive them this link, and call again with the same arguments once they have: {}",
            waiting.summary, waiting.confirmation_uri
        ),
        (_, Some(page)) => format!("Not done: only the user can do this, at {page}"),
        _ => format!("{}: {}", body.error, body.error_description),
    };
    let page = body.advice.confirmation.as_ref().filter(|_| exchange.opens_pages);
    let page = page.map(|waiting| {
        (
            &waiting.operation,
            json!({ "mode": "url", "message": waiting.summary, "url": waiting.confirmation_uri }),
        )
    });
    let mut result = match page {
        Some((_, page)) if exchange.modern => {
            json!({ "resultType": "input_required", "inputRequests": { "approval": { "method": "elicitation/create", "params": page } } })
        }
        Some((id, mut page)) => {
            page["elicitationId"] = id.as_str().into();
            let error = json!({ "code": URL_ELICITATION_REQUIRED, "message": text, "data": { "elicitations": [page] } });
            return json(Message::response(exchange.id.clone(), Err(&raw(&error))).to_vec());
        }
        None if exchange.method != Some(Method::CallTool) => {
            return Fault { data: Some(json!(body)), ..Fault::of_arguments(refusal) }
                .into_response(exchange.id.clone());
        }
        None => {
            json!({ "isError": true, "content": [{ "type": "text", "text": text }], "_meta": { "hallpass/refusal": body } })
        }
    };
    if exchange.modern && result["resultType"].is_null() {
        result["resultType"] = "complete".into();
    }
    json(Message::response(exchange.id.clone(), Ok(&raw(&result))).to_vec())
}

/// Whether a client with these capabilities can send its user to a page.
pub(super) fn opens_pages(capabilities: &Value) -> bool {
    capabilities["elicitation"]["url"].is_object()
}

impl Relay {
    /// Settles the operation, if there is one, by `message`, which answers it.
    pub fn settle(&self, message: &Message<'_>, out: &mut Out) -> Result<(), Refusal> {
        let Some(ticket) = &self.ticket else { return Ok(()) };
        let ending = message
            .result
            .or(message.error)
            .and_then(|json| object::<Ending>(json.get().as_bytes()));
        let outcome = match (message.result, ending) {
            (Some(_), Some(Ending { result_type: Some(kind), .. })) if kind == "input_required" => {
                Settled::NotPerformed
            }
            (Some(_), Some(Ending { is_error: Some(true), .. })) => Settled::Refused,
            (Some(_), Some(_)) => Settled::Performed,
            (
                None,
                Some(Ending {
                    code: Some(INVALID_REQUEST | NO_SUCH_METHOD | INVALID_PARAMS), ..
                }),
            ) => Settled::Refused,
            _ => return Ok(()),
        };
        let body =
            ticket.keeps_answer().then(|| String::from_utf8(message.to_vec()).unwrap_or_default());
        out.settling =
            Some(ticket.settle(
                outcome,
                body.map(|body| Kept { status: 200, headers: Vec::new(), body }),
            )?);
        Ok(())
    }
}
