//! What concerns the whole process, and not one vault.

use crate::connect::{self, Conninfo};
use crate::source::end_all_programs;

/// Whether `PG*` variables say which database to use. If so, [`Vault::open`](crate::Vault::open)
/// can take an empty `connection`.
pub fn environment_names_database() -> bool {
    Conninfo::is_in_environment()
}

/// Cancels the statements that this process has running, on all servers, and ends its sources'
/// programs, as Ctrl-C should.
///
/// From then on nothing commits, in any [`Vault`](crate::Vault), so call it only before the process
/// ends. It blocks until the servers have been asked.
pub fn interrupt() {
    // With no runtime there is no connection, and so nothing to cancel.
    if let Ok(runtime) = connect::runtime() {
        runtime.block_on(connect::cancel_all());
    }
    end_all_programs();
}

/// Whether [`interrupt`] has been called. An error that comes after that may be its effect.
pub fn is_interrupted() -> bool {
    connect::is_interrupted()
}
