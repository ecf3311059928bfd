//! Going on with the other sources while a table cannot follow the model.

use super::handle::Engine;
use crate::error::{Error, Result};
use crate::model::{Ident, Source};

/// The tables that a migration would refuse, each with the reason.
pub struct Obstacles {
    tables: Vec<(Ident, Error)>,
    /// The sources that feed or read one of them, with its reason.
    sources: Vec<(Ident, Error)>,
}

impl Obstacles {
    pub fn find(engine: &Engine) -> Result<Obstacles> {
        let model = engine.model();
        let tables = engine.store.obstacles()?;
        let mut sources = Vec::new();

        for source in model.sources.iter().filter(|_| !tables.is_empty()) {
            let mut needed = model.tables_fed_by(source);
            needed.extend(model.tables_behind_reads(source));
            if let Some((_, error)) = tables.iter().find(|(table, _)| needed.contains(&table)) {
                sources.push((source.name.clone(), error.clone()));
            }
        }
        Ok(Obstacles { tables, sources })
    }

    /// Why a source cannot be loaded, if it needs one of them.
    pub fn check(&self, source: &Source) -> Result<()> {
        match self.sources.iter().find(|(name, _)| *name == source.name) {
            Some((_, error)) => Err(error.clone()),
            None => Ok(()),
        }
    }

    pub fn has(&self, table: &Ident) -> bool {
        self.tables.iter().any(|(blocked, _)| blocked == table)
    }

    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.tables.iter().map(|(_, error)| error)
    }

    /// Does some work with a model that lacks those tables, and all that depends on them.
    pub fn go_around<T>(
        &self,
        engine: &Engine,
        work: impl FnOnce(&Engine) -> Result<T>,
    ) -> Result<T> {
        if self.tables.is_empty() {
            return work(engine);
        }

        let tables: Vec<&Ident> = self.tables.iter().map(|(table, _)| table).collect();
        work(&engine.with_model(engine.model().without(&tables)))
    }
}
