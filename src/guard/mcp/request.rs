//! Checking an agent's message, and writing the one that the service gets.

use http::request::Parts;
use http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::headers::{self, LAST_EVENT, SESSION};
use super::once::opens_pages;
use super::relay::{Exchange, Relay};
use super::wire::{
    CAPABILITIES_KEY, CLIENT_KEY, Fault, INVALID_PARAMS, INVALID_REQUEST, LEGACY, METHODS, Message,
    Method, NO_SUCH_METHOD, PARSE_ERROR, VERSION_KEY, object, pick, raw,
};
use crate::guard::call::Call;
use crate::guard::operation::Operation;
use crate::manifest::{Action, Extra, Manifest};
use crate::minimize::Input;
use crate::protocol::jose::sha256;
use crate::protocol::{Terms, excerpt, media_type, random_id};

const MAX_ID_BYTES: usize = 256;
pub(super) const LIST_CHANGES: [&str; 3] =
    ["toolsListChanged", "promptsListChanged", "resourcesListChanged"];

/// What to send the service.
#[derive(Default)]
pub(super) struct Asked {
    /// Its body, unless nothing is to be sent at all.
    pub message: Option<Vec<u8>>,
    pub last_event: Option<String>,
    pub terms: Option<Terms>,
    pub is_change: bool,
    pub operation: Option<Box<Operation>>,
}

/// Every parameter of every method that passes.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<String>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    protocol_version: Option<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    capabilities: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    client_info: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    notifications: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    request_id: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    input_responses: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_state: Option<String>,
    #[serde(rename = "_meta", skip_serializing_if = "Map::is_empty")]
    meta: Map<String, Value>,
}

/// Sets `relay` up for the answer, and `id` as soon as it is known.
pub(super) fn read(
    relay: &mut Relay,
    call: &mut Call,
    parts: &Parts,
    body: &[u8],
    id: &mut Option<Value>,
) -> Result<Asked, Fault> {
    if parts.method != http::Method::POST {
        return without_message(relay, call, parts);
    }
    if !media_type(&parts.headers).eq_ignore_ascii_case("application/json") {
        let why = "the body's Content-Type must be application/json";
        return Err(Fault::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, INVALID_REQUEST, why));
    }
    let why =
        "the body must be one JSON-RPC 2.0 message, with no key repeated; batches are refused";
    let code =
        if body.trim_ascii_start().starts_with(b"[") { INVALID_REQUEST } else { PARSE_ERROR };
    let message: Message<'_> = object(body).ok_or_else(|| Fault::bad(code, why))?;
    let is_id = |id: &Value| id.is_i64() || id.as_str().is_some_and(|id| id.len() <= MAX_ID_BYTES);
    if message.method.is_some() && !message.id.as_ref().is_none_or(is_id) {
        return Err(Fault::bad(
            INVALID_REQUEST,
            "an id must be a whole number, or text of at most 256 bytes",
        ));
    }
    *id = message.id.clone().filter(|_| message.method.is_some());
    let params =
        message.params.map_or(Some(Params::default()), |params| object(params.get().as_bytes()));
    let params = params.ok_or_else(|| {
        Fault::bad(INVALID_PARAMS, "`params` has a repeated key, or one of the wrong type")
    })?;

    let version = params.meta.get(VERSION_KEY).and_then(Value::as_str);
    let modern = headers::is_modern(&parts.headers, version)?;
    relay.exchange.modern = modern;
    let (method, required) = (message.method.as_deref(), modern && id.is_some());
    let name = if method == Some("resources/read") { &params.uri } else { &params.name };
    headers::check_mirrors(&parts.headers, required, method, name.as_deref(), params.arguments)?;
    if required && version.is_none() {
        return Err(Fault::bad(
            INVALID_PARAMS,
            format!("this revision needs {VERSION_KEY} in `_meta`"),
        ));
    }
    // What names one of an agent's requests among everyone's.
    let key = |id: &Value| {
        let session = parts.headers.get(SESSION).and_then(|session| session.to_str().ok());
        sha256(json!([relay.caller.party(), session, id]).to_string().as_bytes())
    };
    let (name, params) = match (method, id.as_ref()) {
        (Some(name), Some(id)) => {
            let key = (!modern).then(|| key(id));
            return request(relay, call, &parts.headers, (name, id.clone()), params, key);
        }
        (None, _) => return response(relay, call, &message),
        (Some(name @ "notifications/initialized"), None) => (name, None),
        (Some(name @ "notifications/cancelled"), None) => {
            match relay.endpoint.recent.get(&key(&params.request_id)) {
                Some(ours) => (name, Some(raw(&json!({ "requestId": ours })))),
                None => ("", None),
            }
        }
        (Some(_), None) => ("", None),
    };
    call.method = "notifications";
    let message =
        (!name.is_empty()).then(|| Message::request(None, name, params.as_deref()).to_vec());
    Ok(Asked { message, ..Asked::default() })
}

/// Opening or resuming a stream, or ending a session.
fn without_message(relay: &mut Relay, call: &mut Call, parts: &Parts) -> Result<Asked, Fault> {
    let is_get = parts.method == http::Method::GET;
    if headers::is_modern(&parts.headers, None)?
        || !(is_get || parts.method == http::Method::DELETE)
    {
        return Err(Fault::new(
            StatusCode::METHOD_NOT_ALLOWED,
            INVALID_REQUEST,
            "send each message as a POST",
        ));
    }
    call.method = if is_get { "session/listen" } else { "session/end" };
    if let Some(ticket) = parts.headers.get(LAST_EVENT).filter(|_| is_get) {
        let unknown =
            || Fault::bad(INVALID_REQUEST, "this user and agent were given no such Last-Event-ID");
        relay.exchange = relay.open("event", ticket.as_bytes()).ok_or_else(unknown)?;
        if let Some(name) = &relay.exchange.action {
            let edition = relay.edition.clone();
            let action =
                edition.enforcer.manifest.actions().iter().find(|action| action.name == *name);
            let action = action.ok_or_else(unknown)?;
            relay.begin(call, action)?;
            // The token may be narrower than the one that made the call.
            if action.unfiltered
                && !relay.plan.as_ref().is_some_and(|plan| plan.rules.trusts_unfiltered())
            {
                return Err(unknown());
            }
        }
    }
    Ok(Asked {
        message: Some(Vec::new()),
        last_event: relay.exchange.last_event.clone(),
        ..Asked::default()
    })
}

/// The agent's answer to something that the service was allowed to ask.
fn response(relay: &Relay, call: &mut Call, message: &Message<'_>) -> Result<Asked, Fault> {
    call.method = "response";
    let sealed = message.id.as_ref().and_then(Value::as_str).unwrap_or_default();
    let opened = relay.open::<(Value, bool)>("question", sealed.as_bytes());
    let (id, is_ping) = opened
        .ok_or_else(|| Fault::bad(INVALID_REQUEST, "no request to this agent has this id"))?;
    let empty = raw(&json!({}));
    let outcome =
        if is_ping { Ok(&*empty) } else { message.result.ok_or(message.error.unwrap_or(&empty)) };
    Ok(Asked {
        message: Some(Message::response(Some(id), outcome).to_vec()),
        is_change: !is_ping,
        ..Asked::default()
    })
}

fn request(
    relay: &mut Relay,
    call: &mut Call,
    headers: &HeaderMap,
    (name, id): (&str, Value),
    given: Params<'_>,
    key: Option<String>,
) -> Result<Asked, Fault> {
    let (edition, modern) = (relay.edition.clone(), relay.exchange.modern);
    let manifest = &edition.enforcer.manifest;
    let known = METHODS
        .into_iter()
        .find(|(known, method)| *known == name && is_offered(*method, manifest, modern));
    let (name, method) = known.ok_or_else(|| {
        let status = if modern { StatusCode::NOT_FOUND } else { StatusCode::OK };
        Fault::new(status, NO_SUCH_METHOD, format!("the method `{}` is not offered", excerpt(name)))
    })?;
    call.method = name;
    relay.exchange = Exchange {
        method: Some(method),
        id: Some(id),
        ours: random_id(""),
        modern,
        ..Exchange::default()
    };

    let (mut params, mut asked) = (Params::default(), Asked::default());
    let mut may_ask = Vec::new();
    match method {
        Method::Initialize => {
            let wanted =
                LEGACY.into_iter().find(|known| Some(*known) == given.protocol_version.as_deref());
            relay.exchange.opens_pages = opens_pages(&given.capabilities);
            params.protocol_version = Some(wanted.unwrap_or(LEGACY[0]).to_owned());
            let extras: Vec<_> =
                manifest.actions().iter().flat_map(|action| &action.passes).copied().collect();
            params.capabilities = capabilities(&given.capabilities, &extras);
            params.client_info = pick(&given.client_info, &["name", "version"]).into();
        }
        Method::Listen => params.notifications = pick(&given.notifications, &LIST_CHANGES).into(),
        Method::Discover | Method::Ping => {}
        Method::ListTools | Method::ListResources | Method::ListTemplates | Method::ListPrompts => {
            params.cursor = given.cursor;
        }
        Method::CallTool | Method::ReadResource | Method::GetPrompt => {
            let (target, arguments) = match method {
                Method::ReadResource => (params.uri.insert(given.uri.unwrap_or_default()), None),
                _ => (params.name.insert(given.name.unwrap_or_default()), given.arguments),
            };
            let action = action(manifest, method, target)?;
            let rules = &relay.begin(call, action)?.rules;
            let input = arguments.map_or(Ok(Input::default()), |json| {
                rules.arguments(action, json.get().as_bytes())
            });
            let mut input = input.map_err(Fault::of_arguments)?;
            asked.terms = rules.check(action, &input).map_err(Fault::of_arguments)?;
            asked.operation = Operation::of(call, action, headers)?;
            if let Some(operation) = &mut asked.operation {
                input.path.extend(params.uri.clone().map(|uri| ("uri", uri.into())));
                operation.is_tool = true;
                operation.describe(action, &input, headers);
            }
            // A client that is back from the page and still has no approval would go round for ever.
            relay.exchange.opens_pages = modern
                && given.input_responses.is_null()
                && given.meta.get(CAPABILITIES_KEY).is_some_and(opens_pages);
            (params.arguments, asked.is_change) = (arguments, action.changes);

            may_ask.extend(
                [Extra::Sampling, Extra::Elicitation]
                    .into_iter()
                    .filter(|extra| relay.passes(*extra)),
            );
            params.input_responses =
                if may_ask.is_empty() { Value::Null } else { given.input_responses };
            if let Some(sealed) = given.request_state {
                let forged =
                    || Fault::bad(INVALID_PARAMS, "this call was given no such requestState");
                params.request_state =
                    Some(relay.open(&relay.state_purpose(), sealed.as_bytes()).ok_or_else(forged)?);
            }
            if let Some(token) =
                given.meta.get("progressToken").filter(|_| relay.passes(Extra::Progress))
            {
                relay.exchange.progress = Some(token.clone());
                params.meta.insert("progressToken".into(), relay.exchange.ours.clone().into());
            }
            key.into_iter()
                .for_each(|key| relay.endpoint.recent.insert(key, relay.exchange.ours.clone()));
        }
    }
    if modern {
        let meta = Value::Object(given.meta);
        params.meta.extend(pick(&meta, &[VERSION_KEY]));
        params
            .meta
            .insert(CAPABILITIES_KEY.into(), capabilities(&meta[CAPABILITIES_KEY], &may_ask));
        params.meta.extend(
            meta.get(CLIENT_KEY)
                .map(|info| (CLIENT_KEY.into(), pick(info, &["name", "version"]).into())),
        );
    }
    let message =
        Message::request(Some(relay.exchange.ours.clone().into()), name, Some(&raw(&params)))
            .to_vec();
    Ok(Asked { message: Some(message), ..asked })
}

fn is_offered(method: Method, manifest: &Manifest, modern: bool) -> bool {
    let any = |test: fn(&Action) -> bool| manifest.actions().iter().any(test);
    match method {
        Method::Initialize | Method::Ping => !modern,
        Method::Discover | Method::Listen => modern,
        Method::ListTools | Method::CallTool => true,
        Method::ListResources | Method::ListTemplates | Method::ReadResource => {
            any(|action| action.uri.is_some())
        }
        Method::ListPrompts | Method::GetPrompt => any(|action| action.prompt.is_some()),
    }
}

fn action<'a>(manifest: &'a Manifest, method: Method, target: &str) -> Result<&'a Action, Fault> {
    let (kind, found) = match method {
        Method::CallTool => ("tool", manifest.tool(target)),
        Method::GetPrompt => (
            "prompt",
            manifest.actions().iter().find(|action| action.prompt.as_deref() == Some(target)),
        ),
        _ => ("resource", manifest.reader(target)),
    };
    found.ok_or_else(|| {
        Fault::new(
            StatusCode::OK,
            INVALID_PARAMS,
            format!("the {kind} `{}` is not declared", excerpt(target)),
        )
    })
}

/// The client's capabilities, without those whose requests would not pass.
fn capabilities(given: &Value, extras: &[Extra]) -> Value {
    let all = [("sampling", Extra::Sampling), ("elicitation", Extra::Elicitation)];
    let names: Vec<_> =
        all.into_iter().filter(|(_, extra)| extras.contains(extra)).map(|(name, _)| name).collect();
    pick(given, &names).into()
}
