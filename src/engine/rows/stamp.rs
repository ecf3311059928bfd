//! What a table's row takes from its batch.

use crate::index::Origin;
use crate::ledger::LoadId;
use crate::model::{Rsrc, Source};
use crate::store::quarantine::QuarantinedRow;
use crate::value::Ldts;

#[derive(Clone, Copy)]
pub struct Stamp<'a> {
    /// The source, with the rules that the batch is loaded by.
    pub source: &'a Source,
    pub ldts: Ldts,
    pub load_id: LoadId,
    /// The names of the batch's files.
    pub files: &'a [String],
}

impl<'a> Stamp<'a> {
    #[inline]
    pub fn file_name(&self, origin: Origin) -> &'a str {
        self.files.get(origin.file().0).map_or("", String::as_str)
    }

    /// A line for a message: `orders.csv:12`.
    pub fn place(&self, origin: Origin) -> String {
        format!("{}:{}", self.file_name(origin), origin.line())
    }

    /// One of the batch's lines as a row of the table `quarantine`.
    pub fn quarantined(&self, origin: Origin, reason: &'a str, raw: &'a str) -> QuarantinedRow<'a> {
        QuarantinedRow {
            load_id: self.load_id,
            ldts: self.ldts,
            source: &self.source.name,
            input: self.file_name(origin),
            line: origin.line(),
            reason,
            raw,
        }
    }

    /// The record source of what the batch as a whole says, such as that a row is gone.
    pub fn batch_rsrc(&self) -> &'a str {
        match (&self.source.rules.rsrc, self.files) {
            (Rsrc::Constant(text), _) => text,
            (Rsrc::File, [only_file]) => without_folder(only_file),
            (Rsrc::File | Rsrc::Column(_), _) => &self.source.name,
        }
    }

    /// The record source of one row. `column_value` is its value in the source's `rsrc` column.
    #[inline]
    pub fn row_rsrc<'r>(&self, origin: Origin, column_value: &'r str) -> &'r str
    where
        'a: 'r,
    {
        match &self.source.rules.rsrc {
            Rsrc::Constant(text) => text,
            Rsrc::Column(_) => column_value,
            Rsrc::File => without_folder(self.file_name(origin)),
        }
    }
}

#[inline]
fn without_folder(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
