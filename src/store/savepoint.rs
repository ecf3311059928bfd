//! Work that may fail without ending its transaction.

use super::Txn;
use crate::error::Result;

impl Txn {
    /// If the work fails, the transaction goes on as if it had not begun.
    pub fn isolated<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.script(&sql!("savepoint isolated"))?;

        match work() {
            Ok(result) => {
                self.script(&sql!("release isolated"))?;
                Ok(result)
            }
            Err(error) => {
                // If the connection is gone too, the work's own error says more.
                let _ = self.script(&sql!("rollback to isolated; release isolated"));
                Err(error)
            }
        }
    }
}
