//! Finding the action that a request calls, and the rules that a token has for it.

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::{MatchedPath, OriginalUri};
use http::header::HeaderName;
use http::request::Parts;
use http::{Extensions, HeaderMap, HeaderValue, Method, StatusCode, Uri};
use percent_encoding::percent_decode;
use quick_cache::sync::Cache;

use super::body::Limits;
use super::verify::no_token;
use crate::manifest::{Action, Approval, Manifest};
use crate::minimize::Rules;
use crate::protocol::ErrorCode::{
    AccessDenied, InsufficientScope, InvalidRequest, LimitExceeded, PersonOnly,
};
use crate::protocol::{Access, Advice, PublicUrl, Refusal, jose};

const MAX_URI_BYTES: usize = 16 << 10;

/// Names the details that a response leaves out.
pub(super) const WITHHELD: HeaderName = HeaderName::from_static("hallpass-withheld");

/// One action's [`Rules`] for one kind of token.
pub(super) struct Plan {
    pub rules: Rules,
    withheld: Option<HeaderValue>,
}

impl Plan {
    pub fn name_withheld(&self, headers: &mut HeaderMap) {
        headers.extend(self.withheld.clone().map(|names| (WITHHELD, names)));
    }
}

/// Everything about a token that decides its [`Rules`].
pub(super) struct Permit {
    pub access: Access,
    has_user: bool,
    consented: Option<Arc<Manifest>>,
    /// Which actions of that version are off limits.
    forbidden: Vec<usize>,
    /// Equal for permits with the same rules, which then share them.
    digest: Arc<str>,
}

impl Permit {
    pub fn new(access: Access, has_user: bool, consented: Option<Arc<Manifest>>) -> Self {
        let identity = (&access, consented.as_ref().map(|manifest| manifest.version()));
        let digest = jose::sha256(&serde_json::to_vec(&identity).unwrap_or_default()).into();
        let seen = consented.iter().filter(|_| access.has_limits()).flat_map(|seen| seen.actions());
        let forbidden =
            seen.filter(|old| is_off_limits(&access, old)).map(|old| old.index).collect();
        Self { access, has_user, consented, forbidden, digest }
    }

    /// Whether the user decided on `action` under another manifest, in which it spent or had another resource.
    pub fn may_have_limited(&self, action: &Action, current: &Manifest) -> bool {
        let differs = |old: &Action| {
            old.is_same(action) && (old.terms.is_some() || old.resource() != action.resource())
        };
        self.consented.as_ref().is_some_and(|earlier| {
            earlier.version() != current.version() && earlier.actions().iter().any(differs)
        })
    }

    /// An action that is off limits stays so under another name or resource.
    fn forbids(&self, action: &Action) -> bool {
        let mut forbidden = self
            .forbidden
            .iter()
            .filter_map(|index| self.consented.as_ref()?.actions().get(*index));
        is_off_limits(&self.access, action) || forbidden.any(|old| old.is_same(action))
    }
}

fn is_off_limits(access: &Access, action: &Action) -> bool {
    action
        .resource()
        .is_some_and(|resource| access.limits(resource).off_limits.contains(&action.name))
}

pub(super) struct Enforcer {
    pub manifest: Manifest,
    pub limits: Limits,
    base: String,
    anonymous: Permit,
    plans: Cache<(usize, Arc<str>), Arc<Plan>>,
}

impl Enforcer {
    pub fn new(manifest: Manifest, base: &str, limits: Limits) -> Self {
        let base = base.split('/').filter(|s| !s.is_empty()).flat_map(|s| ["/", s]).collect();
        let anonymous = Permit::new(Access::default(), false, None);
        Self { manifest, limits, base, anonymous, plans: Cache::new(4096) }
    }

    /// The same settings, with another manifest.
    pub fn with(&self, manifest: Manifest) -> Self {
        Self::new(manifest, &self.base, self.limits)
    }

    /// The action that `method` calls at the request's path.
    pub fn action(&self, method: &Method, request: &Parts) -> Result<&Action, Refusal> {
        let uri = whole_uri(&request.uri, &request.extensions);
        if uri.path_and_query().is_some_and(|target| target.as_str().len() > MAX_URI_BYTES) {
            let refusal = InvalidRequest.because("the path and query are longer than 16 KiB");
            return Err(refusal.with_status(StatusCode::URI_TOO_LONG));
        }
        if is_ambiguous(uri.path()) {
            let why = "the path holds a dot segment, an empty segment, an encoded slash, a semicolon, \
                       or text that is encoded twice or wrongly";
            return Err(InvalidRequest.because(why));
        }
        let path = self.relative(uri.path());
        let action = path.and_then(|path| self.manifest.action_at(method, path));
        let action = action.filter(|action| !self.is_routed_elsewhere(action, request));
        action.ok_or_else(|| AccessDenied.because("no action is declared for this method and path"))
    }

    /// Refuses a token that lacks the action's scope, and an action that it may never call.
    pub fn plan(&self, action: &Action, permit: Option<&Permit>) -> Result<Arc<Plan>, Refusal> {
        if action.approval == Approval::PersonOnly {
            let refusal = PersonOnly.because("no agent can do this; the user can");
            return Err(refusal
                .advising(Advice { person_uri: action.person_uri.clone(), ..Advice::default() }));
        }
        if let Some(scope) = &action.scope {
            let permit = permit.ok_or_else(no_token)?;
            if permit.forbids(action) {
                return Err(LimitExceeded.because("the user has put this action off limits"));
            }
            if !permit.access.has_scope(scope.as_str()) {
                return Err(InsufficientScope.because(format!("this needs the scope `{scope}`")));
            }
            if !permit.has_user && self.manifest.scopes.get(scope).is_none_or(|info| info.user) {
                return Err(InsufficientScope.because(format!("`{scope}` needs a user's consent")));
            }
        }
        let permit = permit.unwrap_or(&self.anonymous);
        self.plans.get_or_insert_with(&(action.index, permit.digest.clone()), || {
            let rules =
                Rules::new(&self.manifest, action, &permit.access, permit.consented.as_deref());
            let names = rules.withheld().collect::<Vec<_>>().join(", ");
            let withheld = HeaderValue::try_from(names).ok().filter(|names| !names.is_empty());
            Ok(Arc::new(Plan { rules, withheld }))
        })
    }

    /// The request's path, relative to the service's URL.
    pub fn path<'a>(&self, request: &'a Parts) -> Option<&'a str> {
        self.relative(whole_uri(&request.uri, &request.extensions).path())
    }

    /// The URL that the agent called, whatever a proxy or a router has made of it.
    pub fn public_url(&self, service: &PublicUrl, request: &Parts) -> String {
        let whole = whole_uri(&request.uri, &request.extensions).path();
        match self.relative(whole) {
            // A proxy that takes the service's path off has to leave a slash.
            Some("/") if self.base.is_empty() => service.to_string(),
            Some(_) => service.join(&whole[self.base.len()..]),
            None => format!("{}{whole}", service.origin()),
        }
    }

    fn relative<'a>(&self, path: &'a str) -> Option<&'a str> {
        match path.strip_prefix(&self.base)? {
            "" => Some("/"),
            rest => rest.starts_with('/').then_some(rest),
        }
    }

    /// `/events/{id}` must not open an undeclared `/events/export`, which axum would prefer.
    fn is_routed_elsewhere(&self, action: &Action, request: &Parts) -> bool {
        let matched = request.extensions.get::<MatchedPath>();
        let matched = matched.and_then(|matched| self.relative(matched.as_str()));
        action.route.as_ref().zip(matched).is_some_and(|(route, matched)| {
            let mut pairs = route.shape().zip(matched.split('/'));
            pairs.any(|(declared, routed)| declared == "{}" && !routed.starts_with('{'))
        })
    }
}

/// The URI before any nested router took its prefix off.
pub(super) fn whole_uri<'a>(uri: &'a Uri, extensions: &'a Extensions) -> &'a Uri {
    extensions.get::<OriginalUri>().map_or(uri, |original| &original.0)
}

/// Whether something behind the guard might read `path` as another path.
fn is_ambiguous(path: &str) -> bool {
    path.contains("//")
        || path.contains(';')
        || path.split('/').any(|segment| {
            let once: Cow<'_, [u8]> = percent_decode(segment.as_bytes()).into();
            let name = once.split(|byte| *byte == b';').next().unwrap_or_default();
            matches!(name.trim_ascii(), b"." | b"..")
                || once.iter().any(|byte| b"/\\".contains(byte) || byte.is_ascii_control())
                || str::from_utf8(&once).is_err()
                || matches!(percent_decode(&once).into(), Cow::Owned(_))
        })
}

/// Removes every header that is neither usual nor `declared`.
pub(super) fn strip_headers(headers: &mut HeaderMap, declared: impl Fn(&HeaderName) -> bool) {
    let is_usual = |name: &HeaderName| {
        matches!(
            name.as_str(),
            "host"
                | "user-agent"
                | "accept-language"
                | "traceparent"
                | "tracestate"
                | "x-request-id"
                | "forwarded"
                | "x-forwarded-for"
                | "x-forwarded-host"
                | "x-forwarded-proto"
        )
    };
    let stripped: Vec<_> =
        headers.keys().filter(|name| !is_usual(name) && !declared(name)).cloned().collect();
    for name in stripped {
        headers.remove(name);
    }
}
