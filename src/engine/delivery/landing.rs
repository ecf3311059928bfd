//! The files that lie ready for a source, and how much of the ledger it takes to judge them.

use std::collections::BTreeMap;

use typed_index_collections::TiVec;

use super::files::Opener;
use crate::engine::batch::RunOptions;
use crate::error::Result;
use crate::index::InputIndex;
use crate::ledger::Ledger;
use crate::model::{Model, Source};
use crate::rules::file_name::Naming;
use crate::source::pattern::{self, Found};
use crate::value::Ldts;

/// The files that a source's patterns find.
pub struct Landing<'a> {
    pub(super) model: &'a Model,
    pub(super) source: &'a Source,
    pub(super) options: &'a RunOptions,
    pub(super) opener: Opener<'a>,
    pub(super) namings: BTreeMap<String, Naming>,
    pub(super) found: TiVec<InputIndex, Vec<Found>>,
}

impl<'a> Landing<'a> {
    pub fn find(model: &'a Model, source: &'a Source, options: &'a RunOptions) -> Result<Self> {
        let mut landing = Landing {
            model,
            source,
            options,
            opener: Opener::new(model, source, &options.variables),
            namings: BTreeMap::new(),
            found: TiVec::new(),
        };

        if landing.can_be_run() {
            landing.namings = pattern::namings(source)?;
            landing.found = source
                .inputs
                .keys()
                .map(|input| landing.opener.find(input))
                .collect::<Result<_>>()?;
        }
        Ok(landing)
    }

    /// The earliest load date whose entries decide what becomes of its files.
    pub fn needs_ledger_since(&self) -> Ldts {
        let files = self.found.iter().flatten();

        if self.is_dated() {
            files
                .filter_map(|file| file.date.as_ref())
                .map(|&(ldts, _)| ldts)
                .fold(Ldts::OPEN, Ldts::min)
        } else if self.source.ldts.is_none() && files.count() > 0 {
            // A file with no date may repeat any earlier one.
            Ldts::GHOST
        } else {
            self.options.ldts.unwrap_or(Ldts::OPEN)
        }
    }

    /// Whether today's patterns would give a loaded file another date than it has. Then any earlier load may have
    /// read one of the files, and an excerpt of the ledger is not enough.
    pub fn dates_differently(&self, ledger: &Ledger) -> bool {
        let Some(load) = ledger.loads().next_back().filter(|_| self.is_dated()) else {
            return false;
        };

        self.source.inputs.iter_enumerated().any(|(index, input)| {
            let record = load
                .inputs
                .iter()
                .find(|record| record.input == *input.name);
            let path = record.and_then(|record| record.file.as_ref());
            let date = path.and_then(|path| self.opener.date_in(index, path.as_ref()));
            date.is_some_and(|date| date != load.ldts)
        })
    }

    /// Only `load` can bring an input that has no files, query or program.
    pub(super) fn can_be_run(&self) -> bool {
        let mut inputs = self.source.inputs.iter();
        inputs.all(|input| input.files.is_some() || input.is_extracted())
    }

    pub(super) fn is_dated(&self) -> bool {
        self.source.ldts.is_none() && self.namings.values().any(|naming| naming.is_dated)
    }
}
