//! The audit chain: how records are linked and signed, and how that is checked.

mod chain;
mod explain;
mod listing;
mod verify;

pub(super) use chain::{Chain, Entry, Role, erased};
pub use explain::{Explanation, Grounds, SignedTerms, Step};
pub(super) use listing::{Kind, Listing};
pub(super) use verify::verify;
pub use verify::{Fault, Verification};
