//! What the guard knows from the server's feed.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard};

use crate::Manifest;
use crate::protocol::feed::{FeedPage, Narrowed, Subject};
use crate::protocol::jose::Jwk;
use crate::protocol::{Claims, Ending, ErrorCode, Refusal};

/// How long the guard goes on without hearing from the server, in seconds.
const PATIENCE: i64 = 60;

#[derive(Default)]
pub(super) struct Trust(RwLock<Known>);

#[derive(Default)]
pub(super) struct Known {
    pub keys: Arc<[Jwk]>,
    pub manifests: HashMap<String, Arc<Manifest>>,
    /// For each kind of [`Subject`], when each revoked id can be forgotten.
    revoked: [HashMap<String, i64>; 4],
    /// By grant.
    narrowed: HashMap<String, Narrowed>,
    current_until: i64,
    swept_at: i64,
}

impl Trust {
    /// What is known, if it is recent enough to act on.
    pub fn current(&self, now: i64) -> Result<RwLockReadGuard<'_, Known>, Refusal> {
        let known = self.0.read();
        if now >= known.current_until {
            let why = "the guard is not in step with the authorization server";
            return Err(ErrorCode::TemporarilyUnavailable.because(why));
        }
        Ok(known)
    }

    /// Takes in a page that arrived at `now`.
    pub fn learn(&self, page: FeedPage, now: i64) {
        let manifests: Vec<Manifest> = (page.manifests.iter())
            .filter_map(|text| {
                let unreadable =
                    |error| tracing::warn!(%error, "a published manifest is unreadable");
                text.parse().map_err(unreadable).ok()
            })
            .collect();
        let mut known = self.0.write();
        known.keys = page.keys.into();
        known.manifests.extend(manifests.into_iter().map(|m| (m.version().to_owned(), m.into())));
        for revoked in page.revoked {
            known.revoked[revoked.kind as usize].insert(revoked.id, revoked.until);
        }
        known.narrowed.extend(page.narrowed.into_iter().map(|left| (left.grant.clone(), left)));
        if now.saturating_sub(known.swept_at) > 60 * 60 {
            known.swept_at = now;
            known.revoked.iter_mut().for_each(|ids| ids.retain(|_, until| *until > now));
            known.narrowed.retain(|_, left| left.until > now);
        }
        if !page.more {
            known.current_until = now.saturating_add(PATIENCE);
        }
    }

    /// Stops the guard acting on what it knows until the next page, or never.
    pub fn set_current_until(&self, until: i64) {
        self.0.write().current_until = until;
    }
}

impl Known {
    /// What is left of the token's grant, if it was narrowed after its first `changes` changes.
    pub fn narrowing(&self, claims: &Claims, changes: i64) -> Option<&Narrowed> {
        self.narrowed.get(claims.grant.as_ref()?).filter(|left| left.changes > changes)
    }

    /// Why the token with these claims is revoked, if it is.
    pub fn revocation(&self, claims: &Claims) -> Option<Refusal> {
        let (kind, id) =
            claims.subjects().find(|(kind, id)| self.revoked[*kind as usize].contains_key(*id))?;
        let why = match kind {
            // Its grant may well give another.
            Subject::Token if id == claims.jti => {
                return Some(ErrorCode::InvalidToken.because("the token was revoked"));
            }
            Subject::Revision => {
                return Some(
                    ErrorCode::InvalidToken
                        .because("the user changed the grant's limits; refresh the token"),
                );
            }
            Subject::Token => "the token that this one came from was revoked",
            Subject::Grant => "the grant was revoked",
            Subject::Agent => "the agent was removed",
        };
        Some(ErrorCode::InvalidToken.because(why).ended(Ending::Revoked))
    }
}
