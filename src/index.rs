//! Positions in the model's lists. Each has a type of its own, so that the compiler notices when a
//! source's column is used where an element's field is meant.

use std::ops::Range;

macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub usize);

        impl From<usize> for $name {
            #[inline]
            fn from(position: usize) -> Self {
                Self(position)
            }
        }

        impl From<$name> for usize {
            #[inline]
            fn from(index: $name) -> Self {
                index.0
            }
        }
    };
}

index_type! {
    /// One of a source's columns.
    ColumnIndex
}

index_type! {
    /// One of an element's fields.
    FieldIndex
}

index_type! {
    /// One of a source's inputs.
    InputIndex
}

index_type! {
    /// One of a link's roles.
    RoleIndex
}

index_type! {
    /// One of the satellites that a dimension is computed from.
    SatelliteIndex
}

index_type! {
    /// One of a batch's files.
    FileIndex
}

index_type! {
    /// One of the tables that a batch is compared with.
    TargetIndex
}

/// What can name a cell of a [`Row`](crate::value::Row).
pub trait CellIndex: Copy + Into<usize> {}

/// In a row that holds a source's columns.
impl CellIndex for ColumnIndex {}

/// In a row that holds an element's fields.
impl CellIndex for FieldIndex {}

/// In any other row, such as a line of an answer.
impl CellIndex for usize {}

/// Some consecutive fields of an element, such as its business key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FieldRange {
    start: usize,
    end: usize,
}

impl FieldRange {
    pub fn new(positions: Range<usize>) -> Self {
        FieldRange {
            start: positions.start,
            end: positions.end,
        }
    }

    pub fn start(self) -> FieldIndex {
        FieldIndex(self.start)
    }

    /// The first field after it.
    pub fn end(self) -> FieldIndex {
        FieldIndex(self.end)
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline]
    pub fn contains(self, field: FieldIndex) -> bool {
        self.positions().contains(&field.0)
    }

    #[inline]
    pub fn positions(self) -> Range<usize> {
        self.start..self.end
    }

    /// For slicing a list of fields.
    #[inline]
    pub fn indexes(self) -> Range<FieldIndex> {
        self.start()..self.end()
    }

    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = FieldIndex> + ExactSizeIterator + Clone {
        self.positions().map(FieldIndex)
    }
}

/// Where a row came from: which of the batch's files, and which line of it. Earlier rows sort first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(pub u64);

impl Origin {
    const LINE_BITS: u32 = 40;

    pub fn new(file: FileIndex, line: u64) -> Origin {
        Origin((file.0 as u64) << Self::LINE_BITS | line)
    }

    pub fn file(self) -> FileIndex {
        FileIndex((self.0 >> Self::LINE_BITS) as usize)
    }

    pub fn line(self) -> u64 {
        self.0 & ((1 << Self::LINE_BITS) - 1)
    }
}

/// A batch's place among those that a history is made of.
pub type BatchIndex = usize;
