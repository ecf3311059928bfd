//! Building a first load's tables beside the vault, so that several server processes work on it.
//!
//! Each large empty table gets a copy, which is filled and indexed on a side connection. The side
//! transactions stay open until all copies are ready, so a load that is killed before then leaves
//! nothing. Then they commit, and the load's own transaction swaps the copies in.
//!
//! A snapshot that begins between those two commits would see the copies' rows without the rest of the
//! load. So the load commits only while there is no such snapshot, and otherwise starts over in place.

use std::collections::{HashSet, VecDeque};
use std::sync::Mutex;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::copy::{Copy, SendRows};
use super::schema::Store;
use super::sql::Sql;
use super::swap::Swap;
use super::txn::Txn;
use crate::connect::is_interrupted;
use crate::error::{Error, Result};
use crate::model::Table;
use crate::spill::{Workspace, lock};
use std::sync::mpsc::sync_channel;

/// More side connections than this would mostly wait for the client.
const MOST_CONNECTIONS: usize = 4;

/// All queues together take at most this part of `--memory`.
const QUEUES_SHARE: usize = 4;

/// How long a load waits for a side connection from a pooler, and for new readers to end.
const PATIENCE: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Builder<'a> {
    store: &'a Store,
    /// How far the rows of one copy may be ahead of its connection.
    queued_messages: usize,
    state: Mutex<State>,
}

enum Message {
    Rows(Vec<u8>),
    End { count: u64 },
}

#[derive(Default)]
struct State {
    /// Each side connection's thread, oldest first. It gives the transaction back once its indexes are built.
    filling: VecDeque<JoinHandle<Result<Txn>>>,
    swaps: Vec<Swap>,
    /// The transactions that had their snapshots before any copy was committed.
    earlier_readers: HashSet<String>,
    /// The server has no connection to spare, or is busy with other work.
    has_given_up: bool,
    has_committed_copies: bool,
    must_start_over: bool,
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
        queued_messages: workspace.memory / QUEUES_SHARE / MOST_CONNECTIONS / Copy::CHUNK,
        state: Mutex::new(State {
            earlier_readers: readers(txn)?,
            ..State::default()
        }),
    };
    let outcome = txn.isolated(|| {
        let result = work(Some(&builder))?;
        builder.wait_for_new_readers(txn)?;
        Ok(result)
    });

    let must_start_over = lock(&builder.state).must_start_over;
    if outcome.is_err() {
        builder.discard();
    }
    if must_start_over && !is_interrupted() {
        return work(None);
    }
    outcome
}

impl Builder<'_> {
    /// Makes an empty copy of a table, and returns the side transaction that has it. With `None`, the
    /// table must be filled in place.
    pub(super) fn begin(&self, txn: &Txn, swap: &Swap) -> Result<Option<Txn>> {
        let mut state = lock(&self.state);
        if state.swaps.is_empty() && !readers(txn)?.is_subset(&state.earlier_readers) {
            state.has_given_up = true;
        }
        if state.has_given_up || !swap.loses_nothing(txn, &self.store.model)? {
            return Ok(None);
        }

        let Some(side) = self.side_connection(&mut state)? else {
            state.has_given_up = true;
            return Ok(None);
        };

        // A wait for the lock could be one for this very load, which no server would see as a deadlock.
        let create = sql!(
            "lock table {table} in access share mode nowait; \
             create table {copy} (like {table} including all excluding indexes)",
            table = swap.table.name,
            copy = swap.copy().name
        );
        if side.attempt(&create)?.is_err() {
            state.filling.push_back(std::thread::spawn(|| Ok(side)));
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
        let (sender, receiver) = sync_channel(self.queued_messages);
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
            side.script(&sql!(file "index_alone"))?;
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
            lock(&self.state).filling.push_back(thread);
            return outcome;
        }
        match join(thread) {
            Err(cause) if has_server_failed => Err(cause),
            _ => outcome,
        }
    }

    /// Puts each copy in its table's place. Until then, the load's transaction sees those tables empty.
    pub fn swap_in(&self, txn: &Txn) -> Result<()> {
        let _span = tracing::info_span!("swap the tables in").entered();
        let mut state = lock(&self.state);
        let mut sides = Vec::new();
        while let Some(thread) = state.filling.pop_front() {
            sides.push(join(thread)?);
        }
        if state.swaps.is_empty() {
            return Ok(());
        }

        state.earlier_readers = readers(txn)?;
        state.has_committed_copies = true;
        for side in sides {
            side.commit()?;
        }

        let outcome = state
            .swaps
            .iter()
            .try_for_each(|swap| swap.carry_out(txn, &self.store.model));
        state.must_start_over = outcome.is_err();
        outcome
    }

    /// Drops all copies.
    pub fn discard(&self) {
        let mut state = lock(&self.state);
        for thread in state.filling.drain(..) {
            drop(join(thread));
        }

        let copies = Sql::list(state.swaps.drain(..).map(|swap| swap.copy().name));
        // If this fails, the next command drops them.
        if std::mem::take(&mut state.has_committed_copies)
            && let Ok(side) = self.store.begin_aside(PATIENCE)
        {
            let _ = side
                .script(&sql!("drop table if exists {copies}", copies))
                .and_then(|()| side.commit());
        }
    }

    /// A new connection, or else the one that has been at work the longest.
    fn side_connection(&self, state: &mut State) -> Result<Option<Txn>> {
        if state.filling.len() < MOST_CONNECTIONS
            && let Ok(side) = self.store.begin_aside(PATIENCE)
        {
            return Ok(Some(side));
        }

        state.filling.pop_front().map(join).transpose()
    }

    fn wait_for_new_readers(&self, txn: &Txn) -> Result<()> {
        let mut state = lock(&self.state);
        let started = Instant::now();

        while state.has_committed_copies && !readers(txn)?.is_subset(&state.earlier_readers) {
            if started.elapsed() > PATIENCE {
                state.must_start_over = true;
                return Err(Error::unavailable(
                    "a reader has begun while the tables were swapped in",
                ));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }
}

fn stopped() -> Error {
    Error::unavailable("the load was stopped")
}

fn readers(txn: &Txn) -> Result<HashSet<String>> {
    // Otherwise the server would give what it first saw in this transaction.
    txn.script(&sql!("select pg_stat_clear_snapshot()"))?;

    Ok(HashSet::from_iter(
        txn.all(&sql!(file "reading_transactions"))?,
    ))
}

fn join(thread: JoinHandle<Result<Txn>>) -> Result<Txn> {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
