//! Cancelling the running statements when a signal arrives.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use tokio_postgres::CancelToken;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::spill::lock;

const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

static IN_USE: Mutex<BTreeMap<u64, Canceller>> = Mutex::new(BTreeMap::new());
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// A request to cancel goes over a connection of its own, and so needs the TLS settings too.
#[derive(Clone)]
struct Canceller {
    token: CancelToken,
    tls: MakeRustlsConnect,
}

/// While it lives, [`cancel_all`] reaches its connection.
pub struct Registration(u64);

impl Registration {
    pub fn new(token: CancelToken, tls: MakeRustlsConnect) -> Registration {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        let id = NEXT_ID.fetch_add(1, SeqCst);
        lock(&IN_USE).insert(id, Canceller { token, tls });

        Registration(id)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&IN_USE).remove(&self.0);
    }
}

/// Asks the servers to stop what they do for this process.
pub async fn cancel_all() {
    INTERRUPTED.store(true, SeqCst);

    let cancellers: Vec<Canceller> = lock(&IN_USE).values().cloned().collect();
    for Canceller { token, tls } in cancellers {
        // A server that misses this still rolls back when the process has ended.
        let _ = tokio::time::timeout(CANCEL_TIMEOUT, token.cancel_query(tls)).await;
    }
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(SeqCst)
}
