//! Building a first load's tables beside the vault, so that several server processes work on it.
//!
//! Each large empty table gets a copy, which is filled and indexed on a side connection. The side
//! transactions stay open until all copies are ready, so a load that is killed before then leaves
//! nothing. Then they commit, and the load's own transaction swaps the copies in.
//!
//! A swap is not safe for a snapshot that outlives it. One that begins after the copies' commit would see their
//! rows without the rest of the load, and an older one would miss the ghost rows. So the load goes on to its commit
//! only at a moment when no other session has a snapshot, and otherwise starts over in place.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::mpsc::sync_channel;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::copy::{Copy, SendRows};
use super::schema::Store;
use super::sql::Sql;
use super::swap::{self, Swap};
use super::txn::Txn;
use crate::connect::is_interrupted;
use crate::error::{Error, Result};
use crate::model::Table;
use crate::spill::{Workspace, lock};

/// More side connections than this would mostly wait for the client.
const MOST_CONNECTIONS: usize = 4;

/// The rows of a copy may be this part of `--memory` ahead of its connection, if so much is free.
const QUEUE_SHARE: usize = 16;

/// How long a load waits for a side connection from a pooler, and at least for readers to end.
const PATIENCE: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Builder<'a> {
    store: &'a Store,
    workspace: &'a Workspace,
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The one that has been at work the longest stands first.
    sides: VecDeque<Side>,
    swaps: Vec<Swap>,
    phase: Phase,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Building,
    /// The server has no connection to spare, or has other readers. All tables are filled in place.
    Declined,
    /// The load's transaction has the copies in their tables' places.
    Swapped,
    /// The copies could not be swapped in, so the load must start over.
    Thwarted,
}

/// A side connection's transaction.
enum Side {
    Idle(Box<Txn>),
    /// The thread gives it back once its copy is filled and indexed.
    Busy(JoinHandle<Result<Txn>>),
}

enum Message {
    Rows(Vec<u8>),
    End { count: u64 },
}

/// Does some work that may build tables beside the vault. If those cannot be swapped in, it is taken
/// back, and done again with no builder. The caller must commit at once.
pub fn with_builder<T>(
    store: &Store,
    txn: &Txn,
    workspace: &Workspace,
    work: impl Fn(Option<&Builder>) -> Result<T>,
) -> Result<T> {
    if workspace.threads == 1 || !txn.topology.has_local_tables() {
        return work(None);
    }

    let builder = Builder {
        store,
        workspace,
        started: Instant::now(),
        state: Mutex::default(),
    };
    let outcome = txn.isolated(|| {
        let result = work(Some(&builder))?;
        builder.check_has_no_readers(txn)?;
        Ok(result)
    });
    if outcome.is_ok() {
        return outcome;
    }

    builder.discard();
    let phase = lock(&builder.state).phase;
    if matches!(phase, Phase::Swapped | Phase::Thwarted) {
        // If this fails, the next command drops them.
        let _ = builder.drop_committed_copies();
    }
    if phase == Phase::Thwarted && !is_interrupted() {
        return work(None);
    }
    outcome
}

impl Builder<'_> {
    /// Makes an empty copy of a table, and returns the side transaction that has it. With `None`, the
    /// table must be filled in place.
    pub(super) fn begin(&self, txn: &Txn, swap: &Swap) -> Result<Option<Txn>> {
        let mut state = lock(&self.state);
        if state.swaps.is_empty() && may_have_readers(txn)? {
            state.phase = Phase::Declined;
        }
        if state.phase == Phase::Declined || !swap.loses_nothing(txn, &self.store.model)? {
            return Ok(None);
        }

        let Some(side) = self.side_connection(&mut state)? else {
            state.phase = Phase::Declined;
            return Ok(None);
        };

        swap.claim_copy(txn)?;
        // The side connection must not wait for the lock. It could be waiting for this very load, and the
        // server would not see that as a deadlock.
        let create = sql!(
            "lock table {table} in access share mode nowait; \
             create table {copy} (like {table} including all excluding indexes)",
            table = swap.table.name,
            copy = swap.copy().name
        );
        if side.attempt(&create)?.is_err() {
            state.sides.push_front(Side::Idle(Box::new(side)));
            return Ok(None);
        }

        state.swaps.push(swap.clone());
        Ok(Some(side))
    }

    /// Has a thread copy the rows, and then run the `completion`. The producer may get ahead of the server, and the load
    /// goes on as soon as it has ended.
    pub(super) fn fill(
        &self,
        side: Txn,
        table: Table,
        completion: Sql,
        produce: impl FnOnce(&Table, SendRows) -> Result<u64>,
    ) -> Result<()> {
        let queue_bytes = self.workspace.memory / QUEUE_SHARE;
        let memory = self.workspace.reserve(queue_bytes);
        let (sender, receiver) =
            sync_channel(memory.as_ref().map_or(1, |_| queue_bytes / Copy::CHUNK));

        let sent = table.clone();
        let thread = std::thread::spawn(move || {
            Copy::all(&side, &table, |_, send| {
                loop {
                    match receiver.recv().map_err(|_| stopped())? {
                        Message::Rows(rows) => send(rows)?,
                        Message::End { count } => return Ok(count),
                    }
                }
            })?;
            drop(memory);

            side.script(&completion)?;
            Ok(side)
        });

        let mut has_server_failed = false;
        let mut send = |message| {
            sender.send(message).map_err(|_| {
                has_server_failed = true;
                stopped()
            })
        };
        let outcome = produce(&sent, &mut |rows| send(Message::Rows(rows)))
            .and_then(|count| send(Message::End { count }));
        drop(sender);

        if outcome.is_ok() {
            lock(&self.state).sides.push_back(Side::Busy(thread));
            return outcome;
        }
        match Side::Busy(thread).wait() {
            Err(cause) if has_server_failed => Err(cause),
            _ => outcome,
        }
    }

    /// Puts each copy in its table's place. Until then, the load's transaction sees those tables empty.
    pub fn swap_in(&self, txn: &Txn) -> Result<()> {
        let _span = tracing::info_span!("swap the tables in").entered();
        let mut state = lock(&self.state);
        let mut sides = Vec::new();
        while let Some(side) = state.sides.pop_front() {
            sides.push(side.wait()?);
        }
        if state.swaps.is_empty() {
            return Ok(());
        }

        // Whatever fails from here on, the load can still be done in place.
        state.phase = Phase::Thwarted;
        // Waiting for up to half of the load's time so far is cheaper than starting over.
        wait_for_readers(txn, PATIENCE.max(self.started.elapsed() / 2))?;
        for side in sides {
            side.commit()?;
        }
        for swap in &state.swaps {
            swap.carry_out(txn, &self.store.model)?;
        }

        state.phase = Phase::Swapped;
        Ok(())
    }

    /// Takes back the copies that have not been committed.
    pub fn discard(&self) {
        let mut state = lock(&self.state);

        state.swaps.clear();
        for side in state.sides.drain(..) {
            drop(side.wait());
        }
    }

    fn drop_committed_copies(&self) -> Result<()> {
        let side = self.store.begin_aside(PATIENCE)?;

        swap::drop_leftovers(&side)?;
        side.commit()
    }

    /// A new connection, or else the one that has been at work the longest.
    fn side_connection(&self, state: &mut State) -> Result<Option<Txn>> {
        if state.sides.len() < MOST_CONNECTIONS
            && let Ok(side) = self.store.begin_aside(PATIENCE)
        {
            return Ok(Some(side));
        }

        state.sides.pop_front().map(Side::wait).transpose()
    }

    /// The wait is short, since a reader of the swapped tables is blocked until the load ends.
    fn check_has_no_readers(&self, txn: &Txn) -> Result<()> {
        let mut state = lock(&self.state);
        if state.phase != Phase::Swapped {
            return Ok(());
        }

        wait_for_readers(txn, PATIENCE).inspect_err(|_| state.phase = Phase::Thwarted)
    }
}

impl Side {
    fn wait(self) -> Result<Txn> {
        match self {
            Side::Idle(txn) => Ok(*txn),
            Side::Busy(thread) => thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        }
    }
}

/// Returns at a moment when no other session has a snapshot.
fn wait_for_readers(txn: &Txn, limit: Duration) -> Result<()> {
    let started = Instant::now();

    while may_have_readers(txn)? {
        if started.elapsed() > limit || is_interrupted() {
            return Err(Error::unavailable(
                "the tables cannot be swapped while others read",
            ));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

fn may_have_readers(txn: &Txn) -> Result<bool> {
    // The server keeps `pg_stat_activity` as this transaction first saw it, until that is cleared.
    txn.script(&sql!("select pg_stat_clear_snapshot()"))?;

    txn.one(&sql!(file "may_have_readers"))
}

fn stopped() -> Error {
    Error::unavailable("the load was stopped")
}
