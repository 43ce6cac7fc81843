//! The DPoP proofs that this guard has seen, for as long as they would be accepted.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use parking_lot::Mutex;

use crate::protocol::dpop::Proof;

/// Proofs that lapse within the same span of seconds are forgotten together.
const SPAN: i64 = 15;

#[derive(Default)]
pub(super) struct Seen {
    /// Keyed, so that nobody can choose a proof that passes for another.
    hasher: RandomState,
    /// By the last second of their span.
    spans: Mutex<BTreeMap<i64, HashSet<u64>>>,
}

impl Seen {
    /// Remembers `proof`, and says whether it is new.
    pub fn admit(&self, proof: &Proof, now: i64) -> bool {
        let (id, mut spans) = (self.hasher.hash_one(&proof.id), self.spans.lock());
        // A span is spared, for a request that read the clock before this one did.
        spans.retain(|last, _| last + SPAN >= now);
        !spans.values().any(|ids| ids.contains(&id))
            && spans.entry(proof.until / SPAN * SPAN + SPAN).or_default().insert(id)
    }
}
