//! Going on with the other sources while a table cannot follow the model.

use super::handle::Engine;
use crate::error::{Error, Result};
use crate::model::{Ident, Source};

/// The tables that a migration would refuse, each with the reason.
pub struct Obstacles(Vec<(Ident, Error)>);

impl Obstacles {
    pub fn find(engine: &Engine) -> Result<Obstacles> {
        engine.store.obstacles().map(Obstacles)
    }

    /// Why a source cannot be loaded, if it feeds one of them.
    pub fn check(&self, engine: &Engine, source: &Source) -> Result<()> {
        let tables = engine.model().tables_fed_by(source);

        match self.0.iter().find(|(table, _)| tables.contains(&table)) {
            Some((_, error)) => Err(error.clone()),
            None => Ok(()),
        }
    }

    pub fn has(&self, table: &Ident) -> bool {
        self.0.iter().any(|(blocked, _)| blocked == table)
    }

    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.0.iter().map(|(_, error)| error)
    }

    /// Does some work with a model that lacks those tables, and all that depends on them.
    pub fn go_around<T>(
        &self,
        engine: &Engine,
        work: impl FnOnce(&Engine) -> Result<T>,
    ) -> Result<T> {
        if self.0.is_empty() {
            return work(engine);
        }

        let tables: Vec<&Ident> = self.0.iter().map(|(table, _)| table).collect();
        work(&engine.with_model(engine.model().without(&tables)))
    }
}
