//! Reaching PostgreSQL: the user's, as psql would, or a private cluster.

mod certificate;
mod cluster;
mod conninfo;
mod failure;
mod host;
mod passfile;
mod servers;
mod tls;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use deadpool_postgres::{Connect, Manager, ManagerConfig, Object, Pool, PoolError, RecyclingMethod};
use futures_util::future::BoxFuture;
use tokio_postgres::{CancelToken, Client};

pub use cluster::Cluster;
pub use conninfo::Conninfo;
pub use failure::explain;

use crate::error::{Error, Result};
use crate::spill::lock;
use failure::mistake;
use servers::Servers;

static RUNTIME: LazyLock<std::io::Result<tokio::runtime::Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build());
/// The connections in use, so that a signal can cancel their statements.
static BUSY: Mutex<BTreeMap<u64, (CancelToken, Arc<Servers>)>> = Mutex::new(BTreeMap::new());
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn runtime() -> Result<&'static tokio::runtime::Runtime> {
    RUNTIME.as_ref().map_err(|error| Error::unavailable(format!("cannot start a thread: {error}")))
}

/// Asks the servers to stop what they do for this process.
pub async fn cancel_all() {
    INTERRUPTED.store(true, SeqCst);
    let busy: Vec<_> = lock(&BUSY).values().cloned().collect();
    for (token, servers) in busy {
        let _ = tokio::time::timeout(Duration::from_secs(2), token.cancel_query(servers.tls.clone())).await;
    }
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(SeqCst)
}

/// A pool of connections to one database.
pub struct Database {
    pool: Pool,
    servers: Arc<Servers>,
}

struct Connector(Arc<Servers>);

impl Connect for Connector {
    fn connect(
        &self,
        _: &tokio_postgres::Config,
    ) -> BoxFuture<'_, Result<(Client, tokio::task::JoinHandle<()>), tokio_postgres::Error>> {
        Box::pin(self.0.connect())
    }
}

impl Database {
    /// Connects when it is first used.
    pub fn new(connection: &str) -> Result<Database> {
        let servers = Arc::new(Servers::new(&Conninfo::parse(connection)?)?);
        let config = ManagerConfig { recycling_method: RecyclingMethod::Verified };
        let manager = Manager::from_connect(tokio_postgres::Config::new(), Connector(servers.clone()), config);
        // Threads bound how many connections are taken; a load that waited for a second one could wait forever.
        let pool = Pool::builder(manager).max_size(1024).build().map_err(|error| Error::usage(error.to_string()))?;
        Ok(Database { pool, servers })
    }

    pub fn connection(&self) -> Result<Connection> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let runtime = runtime()?;
        let Servers { description, hint, .. } = &*self.servers;
        let message = |why: &str| format!("cannot connect to {description}: {why}{hint}");
        let failed = |why: String| Error::unavailable(message(&why));
        let object = match runtime.block_on(self.servers.patiently(self.pool.get())) {
            Some(Ok(object)) => object,
            Some(Err(PoolError::Backend(error))) => {
                return Err(mistake(&error).map_or_else(|| failed(explain(&error)), |why| Error::usage(message(&why))));
            }
            Some(Err(error)) => return Err(failed(error.to_string())),
            None => return Err(failed("no answer in time; try again, or raise connect_timeout".into())),
        };

        let id = NEXT.fetch_add(1, SeqCst);
        lock(&BUSY).insert(id, (object.cancel_token(), self.servers.clone()));
        Ok(Connection { object: Some(object), runtime, id, state: Mutex::new(State::InUse) })
    }
}

/// A connection from the pool. Unless it is marked as clean it is closed at the end, which rolls back whatever is open.
pub struct Connection {
    object: Option<Object>,
    runtime: &'static tokio::runtime::Runtime,
    id: u64,
    state: Mutex<State>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    InUse,
    Clean,
    Abandoned,
}

impl Connection {
    pub fn client(&self) -> &Client {
        self.object.as_ref().expect("it is taken only when the connection is dropped")
    }

    pub fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    pub fn mark_clean(&self) {
        let mut state = lock(&self.state);
        *state = State::Clean.max(*state);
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
        lock(&BUSY).remove(&self.id);
        drop(self.object.take().filter(|_| *lock(&self.state) != State::Clean).map(Object::take));
    }
}
