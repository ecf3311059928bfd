//! One row of the journal, in postcard's encoding (<https://postcard.jamesmunns.com/wire-format>).
//!
//! It is a [`Fate`] and then a list of optional texts: each column's canonical value.

use serde::{Deserialize, Serialize, Serializer};

use crate::value::packing::put_serialized;
use crate::value::{Line, Row, Unreadable};

/// What became of a line when its batch arrived.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    Accepted,
    /// It still shows that its key exists, unless that is among the unreadable columns.
    Quarantined {
        unreadable_columns: Vec<usize>,
    },
}

struct Cells<'a>(&'a Row);

impl Serialize for Cells<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter())
    }
}

impl Fate {
    /// A line with faults is one that is quarantined.
    #[inline]
    pub fn of(line: &Line) -> Fate {
        if line.faults.is_empty() {
            return Fate::Accepted;
        }

        let mut unreadable_columns = Vec::new();
        for fault in &line.faults {
            match fault.unreadable {
                Unreadable::Nothing => {}
                Unreadable::Column(column) => unreadable_columns.push(column.0),
                Unreadable::Row => unreadable_columns.extend(0..line.row.width()),
            }
        }
        Fate::Quarantined { unreadable_columns }
    }
}

#[inline]
pub fn encode(fate: &Fate, row: &Row, out: &mut Vec<u8>) {
    put_serialized(&(fate, Cells(row)), out);
}

/// Gives each cell to `each`, with its position.
#[inline]
pub fn decode<'a>(
    bytes: &'a [u8],
    mut each: impl FnMut(usize, Option<&'a str>),
) -> postcard::Result<Fate> {
    let mut reader = postcard::Deserializer::from_bytes(bytes);
    let fate = Fate::deserialize(&mut reader)?;

    // Reading the list by hand spares a vector for each row.
    for position in 0..usize::deserialize(&mut reader)? {
        each(position, Deserialize::deserialize(&mut reader)?);
    }

    Ok(fate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_has_the_documented_bytes() {
        let mut bytes = Vec::new();

        encode(
            &Fate::Accepted,
            &Row::from_iter([Some("é"), None, Some("")]),
            &mut bytes,
        );

        assert_eq!(bytes, [0, 3, 1, 2, 0xC3, 0xA9, 0, 1, 0]);
    }

    #[test]
    fn a_row_that_is_cut_short_is_an_error() {
        assert!(decode(&[0, 3, 1, 2, 0xC3], |_, _| ()).is_err());
    }
}
