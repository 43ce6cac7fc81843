//! A change that depends on what is stored, and is worked out while no other write can run.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection};

use super::{Store, Write};
use crate::server::Error;

pub(in crate::server) trait Case: Send + Sync + 'static {
    type Verdict: Send;

    /// It may be run again, if another write in the same commit fails.
    fn judge(
        &self,
        db: &mut Reader<'_>,
    ) -> impl Future<Output = Result<(Write, Self::Verdict), Error>> + Send;
}

/// The reads that a [`Case`] can make.
pub(in crate::server) struct Reader<'a>(pub(super) &'a mut AnyConnection);

/// A connection for the same reads, outside any write.
pub(in crate::server) struct Connection(PoolConnection<Any>);

pub(super) type Step =
    Box<dyn for<'a> Fn(&'a mut AnyConnection) -> BoxFuture<'a, Result<Write, Error>> + Send + Sync>;

impl Store {
    /// Judges `case` and makes the result durable, in one atomic step across all processes.
    pub async fn decide<C: Case>(&self, case: C) -> Result<C::Verdict, Error> {
        let shared = Arc::new((case, Mutex::new(None)));
        let own = shared.clone();
        let step: Step = Box::new(move |db| {
            let own = own.clone();
            Box::pin(async move {
                let (write, verdict) = own.0.judge(&mut Reader(db)).await?;
                *own.1.lock() = Some(verdict);
                Ok(write)
            })
        });
        self.commit(Write { step: Some(step), ..Write::default() }).await?;
        shared.1.lock().take().ok_or_else(|| Error::Database("a case was not judged".into()))
    }

    pub async fn connection(&self) -> Result<Connection, Error> {
        Ok(Connection(self.pool.acquire().await?))
    }
}

impl Connection {
    pub fn read(&mut self) -> Reader<'_> {
        Reader(&mut self.0)
    }
}
