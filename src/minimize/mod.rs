//! The field filter: bytes and a grant in, bytes out. No I/O.
//!
//! ```
//! use hallpass::minimize::Filter;
//!
//! let filter = Filter::new(&["items[*].start".parse()?], &[]);
//! let filtered = filter.apply(br#"{"items":[{"start":"09:00","title":"Dentist"}]}"#)?;
//! assert_eq!(filtered.json, br#"{"items":[{"start":"09:00"}]}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod accept;
mod copy;
mod filter;
mod form;
mod gather;
mod mask;
mod place;
mod record;
mod request;
mod rules;
mod sample;
mod scan;
mod schema;
mod spots;
mod terms;

pub use filter::{Filter, Filtered};
pub use form::Form;
pub use request::Input;
pub use rules::Rules;
pub use sample::{Fields, fields, sample};
pub use scan::FilterError;
pub use terms::read_terms;

/// How deeply a request or a response may nest.
pub const MAX_DEPTH: usize = 100;

/// Whether `text`, from outside the records, might say how many there are.
pub fn is_count(text: &str) -> bool {
    // Such as 42, "1,024" or "0-24/319". Words around a number, too: a cursor has no spaces.
    let is_numeric = text.chars().all(|c| c.is_ascii_digit() || "+-.,/eE".contains(c));
    text.contains(|c: char| c.is_ascii_digit()) && (is_numeric || text.contains(' '))
}
