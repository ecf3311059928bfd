//! A typed row, and what is wrong with it.

use crate::index::{ColumnIndex, Origin};

use super::packing::{Unpacker, put_bytes, put_length};
use super::row::Row;

/// Stands in a line for a value that is "as before". No value has this text, since PostgreSQL cannot
/// store it.
pub const UNCHANGED: &str = "\0";

#[derive(Clone, Default)]
pub struct Line {
    pub origin: Origin,
    /// The canonical value of each of the source's columns.
    pub row: Row,
    pub faults: Vec<Fault>,
    /// It comes from the journal, and was put into quarantine when its batch arrived.
    pub was_quarantined: bool,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub unreadable: Unreadable,
    /// Empty if the fault only follows from another one.
    pub message: String,
}

/// Which of a line's values a fault leaves unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// All values are known, but the row contradicts another.
    Nothing,
    Column(ColumnIndex),
    Row,
}

impl Line {
    #[inline]
    pub fn is_unchanged(&self, column: ColumnIndex) -> bool {
        self.row.get(column) == Some(UNCHANGED)
    }

    /// The columns whose values are "as before".
    pub fn unchanged_columns(&self) -> impl Iterator<Item = ColumnIndex> {
        let columns = (0..self.row.width()).map(ColumnIndex);

        columns.filter(|&column| self.is_unchanged(column))
    }

    /// Whether the values of all these columns are known.
    #[inline]
    pub fn can_read(&self, columns: impl IntoIterator<Item = ColumnIndex>) -> bool {
        if self.faults.is_empty() {
            return true;
        }

        columns.into_iter().all(|column| self.is_known(column))
    }

    fn is_known(&self, column: ColumnIndex) -> bool {
        self.faults.iter().all(|fault| match fault.unreadable {
            Unreadable::Nothing => true,
            Unreadable::Column(unreadable) => unreadable != column,
            Unreadable::Row => false,
        })
    }

    /// The messages of its faults, without those that only follow from another.
    pub fn messages(&self) -> impl Iterator<Item = &str> {
        let messages = self.faults.iter().map(|fault| fault.message.as_str());

        messages.filter(|message| !message.is_empty())
    }

    /// All of its messages in one text.
    pub fn reason(&self) -> String {
        Vec::from_iter(self.messages()).join("; ")
    }

    /// Appends the line and its raw text, for a temporary file.
    pub fn pack(&self, raw: &str, out: &mut Vec<u8>) {
        out.extend(self.origin.0.to_ne_bytes());
        self.row.pack(out);

        put_length(self.faults.len(), out);
        for fault in &self.faults {
            fault.unreadable.pack(out);
            put_bytes(fault.message.as_bytes(), out);
        }

        put_bytes(raw.as_bytes(), out);
    }

    /// Becomes the packed line at the start of `bytes`. Returns its raw text, and what follows it.
    pub fn unpack<'a>(&mut self, bytes: &'a [u8]) -> (String, &'a [u8]) {
        let mut packed = Unpacker::new(bytes);
        self.origin = Origin(u64::from_ne_bytes(packed.array()));
        packed = Unpacker::new(self.row.unpack(packed.rest()));

        self.faults.clear();
        for _ in 0..packed.length() {
            self.faults.push(Fault {
                unreadable: Unreadable::unpack(&mut packed),
                message: packed.text().into(),
            });
        }

        let raw = packed.text().into();
        (raw, packed.rest())
    }
}

impl Unreadable {
    const NOTHING: u8 = 0;
    const COLUMN: u8 = 1;
    const ROW: u8 = 2;

    fn pack(self, out: &mut Vec<u8>) {
        match self {
            Unreadable::Nothing => out.push(Self::NOTHING),
            Unreadable::Column(column) => {
                out.push(Self::COLUMN);
                put_length(column.into(), out);
            }
            Unreadable::Row => out.push(Self::ROW),
        }
    }

    fn unpack(packed: &mut Unpacker) -> Self {
        match packed.byte() {
            Self::NOTHING => Unreadable::Nothing,
            Self::COLUMN => Unreadable::Column(packed.length().into()),
            Self::ROW => Unreadable::Row,
            tag => unreachable!("no fault is packed with the tag {tag}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::FileIndex;

    fn line_with(unreadable: Unreadable) -> Line {
        let fault = Fault {
            unreadable,
            message: "is wrong".into(),
        };

        Line {
            origin: Origin::new(FileIndex(2), 12),
            row: [Some("a"), None].into_iter().collect(),
            faults: vec![fault],
            was_quarantined: false,
        }
    }

    #[test]
    fn a_fault_hides_only_the_values_that_it_names() {
        let first = ColumnIndex(0);
        let second = ColumnIndex(1);

        assert!(line_with(Unreadable::Nothing).can_read([first, second]));
        assert!(line_with(Unreadable::Column(second)).can_read([first]));
        assert!(!line_with(Unreadable::Column(second)).can_read([first, second]));
        assert!(!line_with(Unreadable::Row).can_read([first]));
        assert!(line_with(Unreadable::Row).can_read([]));
    }

    #[test]
    fn a_packed_line_comes_back_whole() {
        let column = Unreadable::Column(ColumnIndex(300));

        for unreadable in [Unreadable::Nothing, column, Unreadable::Row] {
            let line = line_with(unreadable);
            let mut bytes = Vec::new();
            line.pack("a,", &mut bytes);
            bytes.extend(b"next");

            let mut unpacked = Line::default();
            let (raw, rest) = unpacked.unpack(&bytes);

            assert_eq!(raw, "a,");
            assert_eq!(rest, b"next");
            assert_eq!(unpacked.origin, line.origin);
            assert_eq!(unpacked.row, line.row);
            assert_eq!(unpacked.faults[0].unreadable, unreadable);
            assert_eq!(unpacked.messages().collect::<Vec<_>>(), ["is wrong"]);
        }
    }
}
