//! The entries that guards follow.

use std::sync::Arc;

use tokio::sync::watch;

use super::write::{Argument, Statement};
use super::{Grant, Json, Store, Write};
use crate::protocol::feed::{FeedPage, Narrowed, Revoked, Subject};
use crate::protocol::{CLOCK_SKEW, Claims, MAX_TOKEN_LIFETIME};
use crate::server::Error;

const PAGE_ENTRIES: usize = 5000;
const PAGE_BYTES: usize = 4 << 20;
/// How long a revocation matters, in seconds: until every token that it covers has expired.
const KEPT: i64 = MAX_TOKEN_LIFETIME + CLOCK_SKEW;
const MANIFEST: &str = "manifest";
/// By [`Subject`].
const KINDS: [(Subject, &str); 4] = [
    (Subject::Token, "token"),
    (Subject::Grant, "grant"),
    (Subject::Agent, "agent"),
    (Subject::Revision, "revision"),
];

/// Its number, kind and subject, what is left of a narrowed grant, and when it stops mattering.
type Entry = (i64, String, String, Option<String>, Option<i64>);

impl Store {
    /// Changes whenever the feed grows.
    pub fn watch_feed(&self) -> watch::Receiver<i64> {
        self.feed.subscribe()
    }

    /// What is left of a token: nothing, if anything that it rests on is revoked.
    pub async fn standing_of(&self, mut claims: Arc<Claims>) -> Result<Option<Arc<Claims>>, Error> {
        let issued = claims.clone();
        let subjects: Vec<_> =
            issued.subjects().map(|(kind, id)| (KINDS[kind as usize].1, id)).collect();
        for some in subjects.chunks(5) {
            let query = sqlx::query_as(
                "SELECT kind, subject, narrowed FROM feed WHERE subject IN ($1, $2, $3, $4, $5)",
            );
            let query = some.iter().cycle().take(5).fold(query, |query, (_, id)| query.bind(*id));
            let rows: Vec<(String, String, Option<String>)> = query.fetch_all(&self.pool).await?;
            for (kind, id, narrowed) in rows {
                if some.contains(&(&kind, &id)) {
                    return Ok(None);
                }
                if let Some(json) = narrowed.filter(|_| issued.grant == Some(id)) {
                    Arc::make_mut(&mut claims).narrow(&parse(json)?);
                }
            }
        }
        Ok(Some(claims))
    }

    /// What concerns `service` past the cursor `after`. The caller adds the keys.
    pub async fn feed_page(&self, service: &str, after: i64, now: i64) -> Result<FeedPage, Error> {
        let last = self.head().await?.feed;
        // A cursor from the future means that the database was restored.
        let after = if after > last { 0 } else { after };
        let sql = "SELECT seq, kind, subject, narrowed, expires_at FROM feed
                   WHERE seq > $1 AND seq <= $2 AND (service IS NULL OR service = $3)
                     AND (expires_at IS NULL OR expires_at > $4)
                   ORDER BY seq LIMIT $5";
        let query = sqlx::query_as(sql).bind(after).bind(last).bind(service).bind(now);
        let rows: Vec<Entry> = query.bind(PAGE_ENTRIES as i64).fetch_all(&self.pool).await?;

        let (mut page, mut bytes) = (FeedPage { cursor: last, ..FeedPage::default() }, 0);
        for (index, (seq, kind, id, narrowed, until)) in rows.into_iter().enumerate() {
            if let Some(&(kind, _)) = KINDS.iter().find(|(_, name)| *name == kind) {
                page.revoked.push(Revoked { kind, id, until: until.unwrap_or(i64::MAX) });
            } else if let Some(json) = narrowed {
                bytes += json.len();
                page.narrowed.push(parse(json)?);
            } else {
                let source = self.manifest_source(&id).await?;
                bytes += source.len();
                page.manifests.push(source);
            }
            if index + 1 == PAGE_ENTRIES || bytes > PAGE_BYTES {
                return Ok(FeedPage { cursor: seq, more: seq < last, ..page });
            }
        }
        Ok(page)
    }
}

fn parse(json: String) -> Result<Narrowed, Error> {
    Json::try_from(json).map(|Json(left)| left).map_err(|e| Error::Database(format!("feed: {e}")))
}

/// An insert of an entry for each grant that the rest of a `SELECT` finds.
macro_rules! grants_revoked {
    ($rest:literal) => {
        concat!(
            "INSERT INTO feed (seq, kind, subject, expires_at, service)
             SELECT $1 - 1 + ROW_NUMBER() OVER (ORDER BY id), 'grant', id, $3, ",
            $rest
        )
    };
}

impl Write {
    /// Revokes one access token, unless it is revoked already.
    pub fn revoke_token(id: &str, service: Option<&str>, now: i64) -> Self {
        let sql = "UPDATE head SET feed = feed
                   WHERE NOT EXISTS (SELECT 1 FROM feed WHERE subject = $1 AND kind = 'token')";
        Self::default().only_if(sql, [id.into()]).tell_revoked(Subject::Token, id, service, now)
    }

    /// Tells the guards of `service`, or of every service, that tokens of `id` no longer work.
    pub(super) fn tell_revoked(
        self,
        kind: Subject,
        id: &str,
        service: Option<&str>,
        now: i64,
    ) -> Self {
        self.tell(KINDS[kind as usize].1, id, service, Some(now + KEPT))
    }

    /// Tells the guards of `service` of every grant of it that was revoked at `now`.
    pub(super) fn tell_grants_revoked(self, service: &str, now: i64) -> Self {
        let sql = grants_revoked!("service FROM grants WHERE service = $4 AND revoked_at = $2");
        self.telling_each(sql, now, Some(service))
    }

    /// The same for every grant of `user`.
    pub(super) fn tell_users_grants_revoked(self, user: &str, now: i64) -> Self {
        let sql = grants_revoked!("service FROM grants WHERE user_id = $4 AND revoked_at = $2");
        self.telling_each(sql, now, Some(user))
    }

    pub(super) fn tell_grants_erased(self, now: i64) -> Self {
        self.telling_each(
            grants_revoked!("NULL FROM erased_grants WHERE erased_at = $2"),
            now,
            None,
        )
    }

    fn telling_each(mut self, sql: &'static str, now: i64, whose: Option<&str>) -> Self {
        let arguments = [now.into(), (now + KEPT).into()].into_iter().chain(whose.map(Into::into));
        self.feed.push(Statement { sql, arguments: arguments.collect() });
        self
    }

    /// Tells the guards of its service that tokens of `grant` allow no more than it does now.
    pub(super) fn tell_narrowed(mut self, grant: &Grant, now: i64) -> Self {
        let sql = "INSERT INTO feed (seq, kind, subject, service, narrowed, expires_at)
                   VALUES ($1, 'narrowed', $2, $3, $4, $5)";
        let left = Narrowed {
            grant: grant.id.clone(),
            changes: grant.changes,
            authorization_details: grant.access.authorization_details(),
            ends_at: grant.expires_at,
            until: now + KEPT,
        };
        let arguments = vec![
            (&grant.id).into(),
            (&grant.service).into(),
            Argument::json(&left),
            left.until.into(),
        ];
        self.feed.push(Statement { sql, arguments });
        self
    }

    pub(super) fn tell_manifest(self, version: &str, service: &str) -> Self {
        self.tell(MANIFEST, version, Some(service), None)
    }

    fn tell(
        mut self,
        kind: &str,
        subject: &str,
        service: Option<&str>,
        until: Option<i64>,
    ) -> Self {
        let sql = "INSERT INTO feed (seq, kind, subject, service, expires_at)
                   SELECT $1, $2, $3, $4, $5 WHERE NOT EXISTS
                     (SELECT 1 FROM feed WHERE subject = $3 AND kind = $2 AND service = $4)";
        let arguments = vec![kind.into(), subject.into(), service.into(), Argument::Number(until)];
        self.feed.push(Statement { sql, arguments });
        self
    }
}
