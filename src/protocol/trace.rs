//! The trace id that ties an audit record to a caller's own logs.

use http::HeaderMap;

use super::random_bytes;

/// A W3C Trace Context trace id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceId(u128);

impl TraceId {
    /// A new trace.
    pub fn random() -> Self {
        Self(u128::from_be_bytes(random_bytes()))
    }

    /// The trace that a valid `traceparent` header names, or else a new one.
    pub fn of(headers: &HeaderMap) -> Self {
        let header = headers.get("traceparent").and_then(|value| value.to_str().ok());
        header.and_then(Self::parse).unwrap_or_else(Self::random)
    }

    /// W3C Trace Context §3.2.
    fn parse(header: &str) -> Option<Self> {
        let mut parts = header.split('-');
        let mut hex = |digits: usize| {
            let part = parts.next().filter(|part| part.len() == digits)?;
            let lowercase = part.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
            u128::from_str_radix(part, 16).ok().filter(|_| lowercase)
        };
        let (version, trace, parent, _flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        let complete = version > 0 || parts.next().is_none();
        (version != 0xff && trace != 0 && parent != 0 && complete).then_some(Self(trace))
    }
}

impl std::str::FromStr for TraceId {
    type Err = &'static str;

    /// Reads the id in either letter case, alone or in a whole `traceparent`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let alone = || Self::parse(&format!("00-{text}-{:016x}-00", 1));
        Self::parse(&text).or_else(alone).ok_or("a trace id is 32 hexadecimal digits")
    }
}

impl serde::Serialize for TraceId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for TraceId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&str>::deserialize(deserializer)?;
        u128::from_str_radix(text, 16).map(Self).map_err(serde::de::Error::custom)
    }
}

impl std::fmt::Display for TraceId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::TraceId;

    #[test]
    fn only_a_valid_traceparent_names_the_trace() {
        let id = "4bf92f3577b34da6a3ce929d0e0e4736";
        let parse = |header: String| TraceId::parse(&header).map(|trace| trace.to_string());
        assert_eq!(parse(format!("00-{id}-00f067aa0ba902b7-01")).unwrap(), id);
        assert_eq!(parse(format!("01-{id}-00f067aa0ba902b7-01-later")).unwrap(), id);
        assert_eq!(parse(format!("00-{id}-00f067aa0ba902b7-01-later")), None);
        assert_eq!(parse(format!("ff-{id}-00f067aa0ba902b7-01")), None);
        assert_eq!(parse(format!("00-{id}-0000000000000000-01")), None);
        assert_eq!(parse(format!("00-{}-00f067aa0ba902b7-01", id.to_uppercase())), None);
    }
}
