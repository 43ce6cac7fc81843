//! Where an agent waits for its user's approval.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use http::{StatusCode, Uri};
use serde::Serialize;
use tokio::time::{Instant, timeout};

use super::timestamp;
use crate::protocol::ErrorCode::InvalidRequest;
use crate::protocol::{ErrorBody, Scope};
use crate::server::error::Failure;
use crate::server::params::Params;
use crate::server::store::{self, Operation};
use crate::server::{App, Error};

const LONGEST_WAIT: u64 = 25;
/// How soon an answer that another node took is noticed.
const POLL: Duration = Duration::from_secs(1);

/// It holds nothing of the request, so its address is all that it takes.
#[derive(Serialize, utoipa::ToSchema)]
pub(in crate::server) struct Status {
    /// `waiting`, `approved`, `declined`, `expired` or `replaced`; later `reserved`, `performed` or `refused`.
    #[schema(value_type = String)]
    status: store::State,
    expires_at: String,
}

/// Find out whether the user has approved an action
#[utoipa::path(
    get, path = "/operations/{id}", tag = "approvals",
    params(
        ("id" = String, Path, description = "The operation, as in `status_uri`"),
        ("wait" = Option<u64>, Query, description = "Hold the answer for up to this many seconds, at most 25, while it is `waiting`"),
    ),
    responses(
        (status = 200, description = "Where it stands", body = Status),
        (status = "default", description = "Refused", body = ErrorBody),
    ),
)]
pub(in crate::server) async fn status(
    State(app): State<Arc<App>>,
    id: Result<Path<String>, PathRejection>,
    uri: Uri,
) -> Result<Json<Status>, Failure> {
    let wait = Params::of_query(&uri)?
        .get("wait")
        .map_or(0, |seconds| seconds.parse().unwrap_or(LONGEST_WAIT));
    let (end, id) = (
        Instant::now() + Duration::from_secs(wait.min(LONGEST_WAIT)),
        id.map(|Path(id)| id).unwrap_or_default(),
    );
    let mut answered = app.answered.subscribe();
    loop {
        let unknown =
            || InvalidRequest.because("no approval has this id").with_status(StatusCode::NOT_FOUND);
        let (approval, status) = app.approval(&id).await?.ok_or_else(unknown)?;
        if status != store::State::Waiting || Instant::now() >= end || *app.stopping.borrow() {
            return Ok(Json(Status {
                status,
                expires_at: timestamp(approval.expires_at.unwrap_or_default()),
            }));
        }
        let _ = timeout(POLL, answered.changed()).await;
    }
}

impl App {
    /// The approval with this id, and where it stands. An unused one ends with its grant.
    pub(in crate::server) async fn approval(
        &self,
        id: &str,
    ) -> Result<Option<(Operation, store::State)>, Error> {
        if !Scope::is_name(id) {
            return Ok(None);
        }
        let mut db = self.store.connection().await?;
        let found = db
            .read()
            .operation(id)
            .await?
            .filter(|found| found.id == id && found.expires_at.is_some());
        let Some(approval) = found else { return Ok(None) };
        let status = match approval.status(self.clock.seconds()) {
            store::State::Waiting | store::State::Approved
                if db.read().standing(&approval.grant_id).await?.is_none_or(|grant| {
                    grant.expires_at.is_some_and(|end| self.clock.seconds() >= end)
                }) =>
            {
                store::State::Expired
            }
            status => status,
        };
        Ok(Some((approval, status)))
    }
}
