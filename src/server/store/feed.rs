//! The entries that guards follow.

use tokio::sync::watch;

use super::write::{Argument, Statement};
use super::{Store, Write};
use crate::protocol::feed::{FeedPage, Revoked, Subject};
use crate::protocol::{CLOCK_SKEW, Claims, MAX_TOKEN_LIFETIME};
use crate::server::Error;

const PAGE_ENTRIES: usize = 5000;
const PAGE_MANIFEST_BYTES: usize = 4 << 20;
/// How long a revocation matters, in seconds: until every token that it covers has expired.
const KEPT: i64 = MAX_TOKEN_LIFETIME + CLOCK_SKEW;
const MANIFEST: &str = "manifest";
/// By [`Subject`].
const KINDS: [(Subject, &str); 5] = [
    (Subject::Token, "token"),
    (Subject::Grant, "grant"),
    (Subject::Agent, "agent"),
    (Subject::User, "user"),
    (Subject::Revision, "revision"),
];

impl Store {
    /// Changes whenever the feed grows.
    pub fn watch_feed(&self) -> watch::Receiver<i64> {
        self.feed.subscribe()
    }

    /// Whether anything that the token rests on is revoked.
    pub async fn is_revoked(&self, claims: &Claims) -> Result<bool, Error> {
        let subjects: Vec<_> =
            claims.subjects().map(|(kind, id)| (KINDS[kind as usize].1, id)).collect();
        for some in subjects.chunks(5) {
            let query = sqlx::query_as(
                "SELECT kind, subject FROM feed WHERE subject IN ($1, $2, $3, $4, $5)",
            );
            let query = some.iter().cycle().take(5).fold(query, |query, (_, id)| query.bind(*id));
            let rows: Vec<(String, String)> = query.fetch_all(&self.pool).await?;
            if rows.iter().any(|(kind, id)| some.contains(&(kind, id))) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What concerns `service` past the cursor `after`. The caller adds the keys.
    pub async fn feed_page(&self, service: &str, after: i64, now: i64) -> Result<FeedPage, Error> {
        let last = self.head().await?.feed;
        // A cursor from the future means that the database was restored.
        let after = if after > last { 0 } else { after };
        let sql = "SELECT seq, kind, subject, expires_at FROM feed
                   WHERE seq > $1 AND seq <= $2 AND (service IS NULL OR service = $3)
                     AND (expires_at IS NULL OR expires_at > $4)
                   ORDER BY seq LIMIT $5";
        let query = sqlx::query_as(sql).bind(after).bind(last).bind(service).bind(now);
        let rows: Vec<(i64, String, String, Option<i64>)> =
            query.bind(PAGE_ENTRIES as i64).fetch_all(&self.pool).await?;

        let (mut page, mut bytes) = (FeedPage { cursor: last, ..FeedPage::default() }, 0);
        for (index, (seq, kind, id, until)) in rows.into_iter().enumerate() {
            if let Some(&(kind, _)) = KINDS.iter().find(|(_, name)| *name == kind) {
                page.revoked.push(Revoked { kind, id, until: until.unwrap_or(i64::MAX) });
            } else {
                let source = self.manifest_source(&id).await?;
                bytes += source.len();
                page.manifests.push(source);
            }
            if index + 1 == PAGE_ENTRIES || bytes > PAGE_MANIFEST_BYTES {
                return Ok(FeedPage { cursor: seq, more: seq < last, ..page });
            }
        }
        Ok(page)
    }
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
    pub(super) fn tell_grants_revoked(mut self, service: &str, now: i64) -> Self {
        let sql = "INSERT INTO feed (seq, kind, subject, service, expires_at)
                   SELECT $1 - 1 + ROW_NUMBER() OVER (ORDER BY id), 'grant', id, service, $4
                   FROM grants WHERE service = $2 AND revoked_at = $3";
        let arguments = vec![service.into(), now.into(), (now + KEPT).into()];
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
        let service = Argument::Text(service.map(str::to_owned));
        let arguments = vec![kind.into(), subject.into(), service, Argument::Number(until)];
        self.feed.push(Statement { sql, arguments });
        self
    }
}
