//! Narrowing down a column's type, one value at a time.

use crate::source::format::CellKind;
use crate::value::time::UTC;
use crate::value::{Clue, Convention, Spelling, Type};

/// From the narrowest. A column that none of them reads is text.
const TYPES: [Type; 12] = [
    Type::Integer,
    Type::Bigint,
    Type::Numeric(None),
    Type::Double,
    Type::Boolean,
    Type::Date,
    Type::Timestamp,
    Type::Timestamptz,
    Type::Time,
    Type::Uuid,
    Type::Bytea,
    Type::Jsonb,
];

pub struct Column {
    pub header: String,
    /// Some cell has no value that any type could take.
    pub is_broken: bool,
    /// How many of its cells are not blank.
    pub filled: u64,
    /// The types that read every value so far.
    types: Vec<Type>,
    /// The conventions that its values have shown.
    conventions: Vec<Convention>,
    has_ambiguous_value: bool,
}

impl Column {
    pub(super) fn new(header: String) -> Column {
        Column {
            header,
            is_broken: false,
            filled: 0,
            types: TYPES.into(),
            conventions: Vec::new(),
            has_ambiguous_value: false,
        }
    }

    /// The narrowest type that surely reads it.
    pub fn ty(&self) -> Type {
        match self.types.first() {
            Some(&narrowest) if self.filled > 0 && !self.is_unsettled() => narrowest,
            _ => Type::Text,
        }
    }

    /// Its values could be read in two ways.
    pub fn is_unsettled(&self) -> bool {
        let has_two_readings = match self.conventions.len() {
            0 => self.has_ambiguous_value,
            1 => false,
            _ => true,
        };

        has_two_readings && !self.types.is_empty()
    }

    pub(super) fn can_be_key(&self) -> bool {
        let has_key_type = matches!(
            self.ty(),
            Type::Text | Type::Integer | Type::Bigint | Type::Uuid | Type::Date
        );

        has_key_type && !self.is_broken && !self.header.trim().is_empty()
    }

    /// Takes in a cell that is trimmed and not empty.
    pub(super) fn see(&mut self, kind: CellKind, text: &str, point_is_decimal: bool) {
        self.filled += 1;
        self.is_broken |= kind == CellKind::Broken;

        let mut types = std::mem::take(&mut self.types);
        types.retain(|&ty| self.try_type(ty, kind, text, point_is_decimal));
        self.types = types;
    }

    /// Takes in the same column of another file.
    pub(super) fn absorb(&mut self, other: Column) {
        if other.is_unsettled() {
            self.types.clear();
        }
        self.types.retain(|ty| other.types.contains(ty));

        self.is_broken |= other.is_broken;
        self.filled += other.filled;
    }

    /// Whether the column can still have this type. Notes what the value shows of its convention.
    fn try_type(&mut self, ty: Type, kind: CellKind, text: &str, point_is_decimal: bool) -> bool {
        let mut spelling = Spelling::default();
        if kind == CellKind::UtcTimestamp {
            spelling.zone = Some(&UTC);
        }

        if kind.is_text() {
            match ty.clue(text, point_is_decimal) {
                Clue::Nothing => {}
                Clue::Shows(convention) => {
                    if !self.conventions.contains(&convention) {
                        self.conventions.push(convention);
                    }
                    spelling.convention = Some(convention);
                }
                Clue::Ambiguous => {
                    // Of the number types, only numeric is right for both readings of `1,250`.
                    self.has_ambiguous_value = true;
                    return !matches!(ty, Type::Integer | Type::Bigint | Type::Double);
                }
            }
        }

        is_likely(ty, kind, text) && ty.parse(text, spelling, &mut String::new()).is_ok()
    }
}

/// A type reads more spellings than suggest it: `y` is a boolean, but more likely a code.
fn is_likely(ty: Type, kind: CellKind, text: &str) -> bool {
    let is_code = || kind.is_text() && looks_like_code(text);

    match ty {
        Type::Integer | Type::Bigint => !is_code() && !text.contains(['.', ',']),
        Type::Numeric(_) => !is_code(),
        Type::Double => !kind.is_text(),
        Type::Boolean => text.len() > 1,
        Type::Bytea => text.starts_with('\\'),
        Type::Uuid => text.contains('-'),
        Type::Jsonb => kind != CellKind::JsonString && text.starts_with(['{', '[']),
        Type::Date | Type::Timestamp => kind != CellKind::UtcTimestamp,
        Type::Text | Type::Time | Type::Timestamptz | Type::Lsn => true,
    }
}

/// `007` and `+49 30 1` are codes, which a number would spoil.
fn looks_like_code(text: &str) -> bool {
    let has_leading_zero = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);

    has_leading_zero || text.starts_with(['+', '(']) || text.contains(' ')
}
