//! A pool of connections to one database.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use deadpool_postgres::{
    Connect, Manager, ManagerConfig, Object, Pool, PoolError, RecyclingMethod,
};
use futures_util::future::BoxFuture;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_postgres::{Client, Config};

use super::conninfo::Conninfo;
use super::failure::{explain, mistake};
use super::interrupt::Registration;
use super::runtime::runtime;
use super::servers::Servers;
use crate::error::{Error, Result};
use crate::spill::lock;

/// The pool has in effect no limit, because a load that had to wait for its second connection could wait
/// forever. The number of threads bounds how many are taken.
const MAX_CONNECTIONS: usize = 1024;

#[derive(Clone)]
pub struct Database {
    pool: Pool,
    servers: Arc<Servers>,
}

/// Has the pool connect through [`Servers`], and not by the driver's own rules.
struct Connector(Arc<Servers>);

impl Connect for Connector {
    fn connect(
        &self,
        _: &Config,
    ) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        Box::pin(self.0.connect())
    }
}

impl Database {
    /// Connects when it is first used.
    pub fn new(connection: &str) -> Result<Database> {
        let info = Conninfo::parse(connection)?;
        let servers = Arc::new(Servers::new(&info)?);

        let recycling = ManagerConfig {
            recycling_method: RecyclingMethod::Verified,
        };
        let manager = Manager::from_connect(Config::new(), Connector(servers.clone()), recycling);
        let pool = Pool::builder(manager)
            .max_size(MAX_CONNECTIONS)
            .build()
            .map_err(|error| Error::usage(error.to_string()).caused_by(error))?;

        Ok(Database { pool, servers })
    }

    pub fn connection(&self) -> Result<Connection> {
        let runtime = runtime()?;

        let Some(answer) = runtime.block_on(self.servers.within_timeouts(self.pool.get())) else {
            let why = "no answer in time; try again, or raise connect_timeout";
            return Err(Error::unavailable(self.servers.cannot_connect(why)));
        };
        let pooled = answer.map_err(|error| self.classify(error))?;

        Ok(Connection {
            _registration: Registration::new(pooled.cancel_token(), self.servers.tls.clone()),
            pooled: Some(pooled),
            runtime,
            state: Mutex::new(State::InUse),
        })
    }

    fn classify(&self, error: PoolError) -> Error {
        let message = |why: String| self.servers.cannot_connect(&why);

        let PoolError::Backend(error) = error else {
            return Error::unavailable(message(error.to_string())).caused_by(error);
        };

        match mistake(&error) {
            Some(why) => Error::usage(message(why)).caused_by(error),
            None => Error::unavailable(message(explain(&error))).caused_by(error),
        }
    }
}

/// A connection from the pool. Unless it is marked as clean, it is closed at the end, which rolls
/// back whatever is open.
pub struct Connection {
    /// It stands first so that it is dropped first, before anyone else can get the connection.
    _registration: Registration,
    pooled: Option<Object>,
    runtime: &'static Runtime,
    state: Mutex<State>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    InUse,
    /// It has no open transaction, and may go back to the pool.
    Clean,
    Abandoned,
}

impl Connection {
    pub fn client(&self) -> &Client {
        self.pooled
            .as_ref()
            .expect("it is taken only when the connection is dropped")
    }

    pub fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// Returns `None` if the future has not ended in time.
    pub fn wait_at_most<T>(&self, limit: Duration, future: impl Future<Output = T>) -> Option<T> {
        self.wait(async { tokio::time::timeout(limit, future).await.ok() })
    }

    pub fn mark_clean(&self) {
        let mut state = lock(&self.state);

        if *state == State::InUse {
            *state = State::Clean;
        }
    }

    /// It will be closed, whatever else happens on it.
    pub fn abandon(&self) {
        *lock(&self.state) = State::Abandoned;
    }

    pub fn is_in_use(&self) -> bool {
        *lock(&self.state) == State::InUse
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let is_clean = *lock(&self.state) == State::Clean;

        if !is_clean && let Some(pooled) = self.pooled.take() {
            // Once it is out of the pool, dropping it closes it.
            drop(Object::take(pooled));
        }
    }
}
