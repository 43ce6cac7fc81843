//! What works only once, and remembering it for as long as it would otherwise work.

use std::collections::{BTreeMap, HashSet};

use aws_lc_rs::digest::{SHA256, digest};

/// An assertion or a proof.
#[derive(Clone, Copy, Debug)]
pub struct Once {
    /// The start of a digest of what identifies it. Two that share one can only cause a refusal.
    pub id: u64,
    /// The last second in which it is accepted.
    pub until: i64,
}

/// What has been used.
#[derive(Default)]
pub struct Seen {
    ids: HashSet<u64>,
    /// The same, by when they lapse.
    lapsing: BTreeMap<i64, Vec<u64>>,
}

impl Once {
    /// What `parts` identify.
    pub fn new(parts: &[&str], until: i64) -> Self {
        let digest = digest(&SHA256, parts.join("\0").as_bytes());
        Self { id: digest.as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes), until }
    }
}

impl Seen {
    /// Whether `once` is remembered.
    pub fn contains(&self, once: Once) -> bool {
        self.ids.contains(&once.id)
    }

    /// Remembers `once`, and says whether it is new.
    pub fn insert(&mut self, once: Once) -> bool {
        let is_new = self.ids.insert(once.id);
        if is_new {
            self.lapsing.entry(once.until).or_default().push(once.id);
        }
        is_new
    }

    /// Forgets what lapsed before `time`.
    pub fn forget(&mut self, time: i64) {
        while let Some(lapsed) = self.lapsing.first_entry().filter(|entry| *entry.key() < time) {
            for id in lapsed.remove() {
                self.ids.remove(&id);
            }
        }
    }
}
