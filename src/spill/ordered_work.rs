//! Working on partitions in parallel, with the results still in key order.

use std::sync::mpsc::{SyncSender, sync_channel};

use super::partitions::Partitions;
use super::threads::join;
use crate::error::{Error, Result};

/// How many messages a worker may be ahead of the consumer.
const QUEUED_MESSAGES: usize = 16;

enum Message {
    Output(Vec<u8>),
    EndOfPartition,
}

/// Has the workers take the partitions in turns, each worker on a thread of its own.
///
/// `work` is given a worker, a partition, and a function to send its output to. `consume` gets that
/// output on the calling thread, in the order of the partitions.
pub fn in_order<W: Send>(
    workers: &mut [W],
    work: impl Fn(&mut W, usize, &mut dyn FnMut(Vec<u8>) -> Result<()>) -> Result<()> + Sync,
    mut consume: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    if let [only_worker] = workers {
        for partition in 0..Partitions::COUNT {
            work(only_worker, partition, &mut consume)?;
        }
        return Ok(());
    }

    let worker_count = workers.len();
    let work = &work;

    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        let mut receivers = Vec::new();

        for (first, worker) in workers.iter_mut().enumerate() {
            let (sender, receiver) = sync_channel(QUEUED_MESSAGES);
            receivers.push(receiver);

            threads.push(scope.spawn(move || {
                for partition in (first..Partitions::COUNT).step_by(worker_count) {
                    let mut output = |bytes| send(&sender, Message::Output(bytes));
                    work(worker, partition, &mut output)?;
                    send(&sender, Message::EndOfPartition)?;
                }
                Ok(())
            }));
        }

        for partition in 0..Partitions::COUNT {
            let turn = partition % worker_count;

            loop {
                match receivers[turn].recv() {
                    Ok(Message::Output(bytes)) => consume(bytes)?,
                    Ok(Message::EndOfPartition) => break,
                    // The worker has stopped early, and its result says why.
                    Err(_) => return join(threads.swap_remove(turn)),
                }
            }
        }
        Ok(())
    })
}

/// It fails once the consumer has given up, which is how the other workers learn to stop.
fn send(sender: &SyncSender<Message>, message: Message) -> Result<()> {
    sender
        .send(message)
        .map_err(|_| Error::unavailable("the load was stopped"))
}
