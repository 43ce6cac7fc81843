//! Limiting how often each grant and each agent calls.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::manifest::{Rate, Rates};
use crate::protocol::{Claims, ErrorCode, Refusal};

/// Idle callers are forgotten after this many calls.
const TIDY_EVERY: u32 = 1 << 16;

pub(super) struct Throttle {
    grants: Option<DefaultKeyedRateLimiter<String>>,
    agents: Option<DefaultKeyedRateLimiter<String>>,
    calls: AtomicU32,
}

impl Throttle {
    pub fn new(rates: Rates) -> Self {
        let limiter = |rate: Rate| {
            Some(RateLimiter::keyed(Quota::with_period(rate.pause())?.allow_burst(rate.calls)))
        };
        Self {
            grants: rates.per_grant.and_then(limiter),
            agents: rates.per_agent.and_then(limiter),
            calls: 0.into(),
        }
    }

    /// The grant comes first, so that one user's flood uses up no more of what all of them share.
    pub fn check(&self, claims: &Claims) -> Result<(), Refusal> {
        let counts = [
            ("grant", &self.grants, claims.grant.as_ref()),
            ("agent", &self.agents, Some(&claims.client_id)),
        ];
        for (whose, limiter, id) in counts {
            let Some((limiter, id)) = limiter.as_ref().zip(id) else { continue };
            if self.calls.fetch_add(1, Relaxed).is_multiple_of(TIDY_EVERY) {
                self.grants.iter().chain(&self.agents).for_each(RateLimiter::retain_recent);
            }
            limiter.check_key(id).map_err(|early| {
                let wait = early.wait_time_from(limiter.clock().now()).as_secs() + 1;
                ErrorCode::RateLimited
                    .because(format!("this {whose} calls too often"))
                    .retry_after(wait)
            })?;
        }
        Ok(())
    }
}
