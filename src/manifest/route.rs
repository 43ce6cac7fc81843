//! Routes, and finding the one that serves a request.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use http::Method;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::protocol::Scope;

const MAX_SEGMENTS: usize = 24;
const METHODS: [Method; 6] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
/// Clients encode what is not ASCII, so a route must too.
const NOT_ASCII: &AsciiSet = CONTROLS;

/// A method and a path, such as `GET /events/{id}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// The HTTP method.
    pub method: Method,
    /// The path, relative to the service's URL.
    pub path: String,
}

impl Route {
    /// The names of the path's parameters.
    pub fn params(&self) -> impl Iterator<Item = &str> {
        self.path.split('/').filter_map(param)
    }

    /// Each parameter's name and decoded value in `path`, which the route matches.
    pub fn arguments<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
        let pairs = self.path.split('/').zip(path.splitn(self.path.split('/').count(), '/'));
        pairs.filter_map(|(segment, value)| {
            Some((param(segment)?, percent_decode_str(value).decode_utf8_lossy()))
        })
    }

    /// This route's path, with the parameters that `other` finds in `path`, as they are written there.
    pub fn with_arguments_of(&self, other: &Self, path: &str) -> String {
        let given = || other.path.split('/').zip(path.splitn(other.path.split('/').count(), '/'));
        let value = |name| {
            given().find(|(segment, _)| param(segment) == Some(name)).map(|(_, value)| value)
        };
        Vec::from_iter(
            self.path.split('/').map(|segment| param(segment).and_then(value).unwrap_or(segment)),
        )
        .join("/")
    }

    /// The path without its parameters' names.
    pub fn shape(&self) -> impl Iterator<Item = &str> {
        self.path.split('/').map(|segment| match param(segment) {
            Some(_) if segment.starts_with("{*") => "{*}",
            Some(_) => "{}",
            None => segment,
        })
    }
}

fn param(segment: &str) -> Option<&str> {
    let name = segment.strip_prefix('{')?.strip_suffix('}')?;
    Some(name.strip_prefix('*').unwrap_or(name))
}

impl FromStr for Route {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let [method, path] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("it is not a method and a path");
        };
        let method = METHODS.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(method));
        let method = method.ok_or("the method is not GET, HEAD, POST, PUT, PATCH or DELETE")?;
        let relative = path.strip_prefix('/').ok_or("the path does not start with a slash")?;
        let segments: Vec<_> = relative.split('/').collect();
        if segments.len() > MAX_SEGMENTS {
            return Err("the path has more than 24 segments");
        }
        for (index, segment) in segments.iter().enumerate() {
            let last = index + 1 == segments.len();
            match param(segment) {
                Some(_) if segment.starts_with("{*") && !last => {
                    return Err("`{*rest}` may only end the path");
                }
                Some(name) if Scope::is_name(name) => {}
                _ if segment.contains(['{', '}']) || segment.starts_with([':', '<', '*']) => {
                    return Err("a parameter must be a whole segment, written `{name}`");
                }
                _ if segment.contains(['?', '#', ';']) => {
                    return Err("query parameters belong in `params`");
                }
                _ if matches!(*segment, "." | "..") || (segment.is_empty() && !last) => {
                    return Err("the path has an empty or dot segment");
                }
                _ => {}
            }
        }
        Ok(Self { method, path: utf8_percent_encode(path, NOT_ASCII).to_string() })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

/// The index of the action behind each route.
#[derive(Clone, Debug, Default)]
pub(super) struct Routes([OfMethod; METHODS.len()]);

#[derive(Clone, Debug, Default)]
struct OfMethod {
    /// Each route's action, if it is not closed, and its loose form.
    exact: matchit::Router<(Option<usize>, String)>,
    loose: matchit::Router<String>,
}

impl Routes {
    /// Fails with the path that `route` cannot be told apart from.
    pub fn insert(&mut self, route: &Route, action: Option<usize>) -> Result<(), String> {
        let mut routers = self.0.iter_mut().zip(&METHODS);
        let Some((routes, _)) = routers.find(|(_, method)| **method == route.method) else {
            return Ok(());
        };
        let shape = route.shape().collect::<Vec<_>>().join("/");
        let loose = loosen(&shape).replace("{}", "{p}").replace("{*}", "{*p}");
        // Routes that differ only loosely share an entry.
        let _ = routes.loose.insert(&loose, loose.clone());
        routes.exact.insert(&route.path, (action, loose)).map_err(|error| match error {
            matchit::InsertError::Conflict { with } => with,
            _ => route.path.clone(),
        })
    }

    /// Finds nothing if a service might take `path` for another route than the one that it matches.
    pub fn find(&self, method: &Method, path: &str) -> Option<usize> {
        let (routes, _) = self.0.iter().zip(&METHODS).find(|(_, known)| *known == method)?;
        let found = routes.exact.at(path).ok()?;
        let (action, own) = found.value;
        let is_another =
            |loose: String| routes.loose.at(&loose).is_ok_and(|other| other.value != own);
        action.filter(|_| found.params.is_empty() || !is_another(loosen(path)))
    }
}

/// Leaves out what some frameworks ignore: encoding, letter case, an extension, a last slash.
fn loosen(path: &str) -> String {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let segments = decoded.trim_end_matches('/').split('/');
    let segments: Vec<_> = segments.map(|s| s.split(';').next().unwrap_or(s).trim()).collect();
    let mut loose = segments.join("/");
    let last = loose.rfind('/').unwrap_or(0);
    loose.truncate(loose[last..].find('.').map_or(loose.len(), |dot| last + dot));
    if loose.is_empty() { "/".into() } else { loose }
}
