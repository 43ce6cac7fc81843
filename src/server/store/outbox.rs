//! Notices that have yet to be delivered, and the agents that want them.

use super::write::Argument;
use super::{Json, Store, Write};
use crate::protocol::random_id;
use crate::server::Error;
use crate::server::notices::{Job, Notice};

#[derive(sqlx::FromRow)]
pub(in crate::server) struct Due {
    pub id: String,
    #[sqlx(try_from = "String")]
    pub job: Json<Job>,
    pub attempts: i64,
}

#[derive(sqlx::FromRow)]
pub(in crate::server) struct Subscription {
    pub url: String,
    pub salt: String,
}

impl Store {
    pub async fn due(&self, now: i64, limit: i64) -> Result<Vec<Due>, Error> {
        let sql =
            "SELECT id, job, attempts FROM outbox WHERE due_at <= $1 ORDER BY due_at LIMIT $2";
        Ok(sqlx::query_as(sql).bind(now).bind(limit).fetch_all(&self.pool).await?)
    }

    pub async fn subscription(&self, grant: &str) -> Result<Option<Subscription>, Error> {
        let query = sqlx::query_as("SELECT url, salt FROM subscriptions WHERE grant_id = $1");
        Ok(query.bind(grant).fetch_optional(&self.pool).await?)
    }
}

impl Write {
    /// Has each of `notices` sent when its time comes.
    pub fn telling(self, notices: impl IntoIterator<Item = Notice>) -> Self {
        notices
            .into_iter()
            .fold(self, |write, notice| write.queuing(None, notice.at, &Job::Notice(notice)))
    }

    /// A job that is about `user` is erased with them.
    pub fn queuing(self, user: Option<&str>, due_at: i64, job: &Job) -> Self {
        let sql = "INSERT INTO outbox (id, job, due_at, user_id) VALUES ($1, $2, $3, $4)";
        self.run(
            sql,
            [(&random_id("msg_")).into(), Argument::json(job), due_at.into(), user.into()],
        )
    }

    /// Takes a job until `until`. Fails its condition if another process has taken it.
    pub fn take_job(due: &Due, until: i64) -> Self {
        let sql =
            "UPDATE outbox SET attempts = $2 + 1, due_at = $3 WHERE id = $1 AND attempts = $2";
        Self::default().only_if(sql, [(&due.id).into(), due.attempts.into(), until.into()])
    }

    pub fn retry_job(id: &str, due_at: i64) -> Self {
        Self::default()
            .run("UPDATE outbox SET due_at = $2 WHERE id = $1", [id.into(), due_at.into()])
    }

    /// Fails its condition if the job has ended already.
    pub fn end_job(id: &str) -> Self {
        Self::default().only_if("DELETE FROM outbox WHERE id = $1", [id.into()])
    }

    pub fn subscribe(grant: &str, subscription: Option<&Subscription>) -> Self {
        let write =
            Self::default().run("DELETE FROM subscriptions WHERE grant_id = $1", [grant.into()]);
        let Some(Subscription { url, salt }) = subscription else { return write };
        write.run(
            "INSERT INTO subscriptions (grant_id, url, salt) VALUES ($1, $2, $3)",
            [grant.into(), url.into(), salt.into()],
        )
    }
}
