//! Narrowing down what a column holds, one value at a time.

use std::collections::BTreeSet;

use super::short_years::ShortYears;
use super::words::Words;
use crate::source::format::{CellKind, POSTGRES_NULL};
use crate::source::typing::is_shortened_key;
use crate::value::number::split_currency;
use crate::value::{Clue, Convention, Spelling, Type};

/// The first that reads every value is taken. A column that none of them reads is text.
const TYPES: [Type; 11] = [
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

/// Among numbers or dates, these mean that there is none.
const PLACEHOLDERS: [&str; 17] = [
    "#N/A",
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "N/A",
    "n/a",
    "NA",
    "n.a.",
    "NULL",
    "null",
    "None",
    "-",
    "--",
    "..",
    ":",
    "0000-00-00",
    "00.00.0000",
];

/// A whole number of this many digits is a card's or an article's number, and no amount.
const DIGITS_OF_A_CODE: usize = 12;

const LONGEST_CODE: usize = 40;

/// What a column is to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It names a thing, and so can be a hub's key.
    Identifier,
    /// It can be added up.
    Amount,
    Other,
}

#[derive(Clone)]
pub struct Column {
    pub header: String,
    /// Such as `column_4`, if its header is empty or repeats another's.
    pub name_by_position: Option<String>,
    words: Words,
    /// What `words` say of each value, worked out once.
    is_named_as_quantity: bool,
    /// A value that has been parsed only to see whether it can be.
    parsed: String,
    short_years: ShortYears,
    /// Some cell has no value that any type could take.
    pub is_broken: bool,
    /// How many of its cells have a value.
    pub filled: u64,
    pub currencies: BTreeSet<String>,
    /// What stands between the day and the month.
    pub date_separator: char,
    /// The convention of its ambiguous values, where none of its own settles that.
    pub borrowed_convention: Option<Convention>,
    declared: Option<Type>,
    /// The types that read every value so far.
    types: Vec<Type>,
    conventions: BTreeSet<Convention>,
    has_ambiguous_value: bool,
    placeholders: BTreeSet<String>,
    /// The placeholders that not even a text column takes.
    unreadable_placeholders: BTreeSet<String>,
    values: ValueTraits,
}

/// What all of a column's values, or any, have been so far.
#[derive(Clone, Default)]
struct ValueTraits {
    /// Some value came with a type, as a JSON number does. That type is believed.
    any_typed: bool,
    any_with_decimals: bool,
    any_with_comma: bool,
    any_negative: bool,
    /// Some value is like `10.200.300`.
    any_with_several_points: bool,
    /// The numbers of digits after a value's only point, and whether such a value ends in a zero.
    scales: BTreeSet<usize>,
    any_with_last_zero: bool,
    any_shortened: bool,
    any_with_space_or_no_digit: bool,
    /// Some value is not spelled as a code, as `K17` and `0400` are.
    any_unlike_code: bool,
    any_long: bool,
}

impl Column {
    pub(super) fn new(header: String, declared: Option<Type>) -> Column {
        let words = Words::of(&header);
        Column {
            is_named_as_quantity: words.name_a_quantity() && !words.name_an_identifier(),
            words,
            parsed: String::new(),
            header,
            name_by_position: None,
            short_years: ShortYears::new(),
            is_broken: false,
            filled: 0,
            currencies: BTreeSet::new(),
            date_separator: '/',
            borrowed_convention: None,
            declared,
            types: TYPES.into(),
            conventions: BTreeSet::new(),
            has_ambiguous_value: false,
            placeholders: BTreeSet::new(),
            unreadable_placeholders: BTreeSet::new(),
            values: ValueTraits::default(),
        }
    }

    /// A type that reads the sample, and is likely to read the next file.
    pub fn ty(&self) -> Type {
        if let Some(declared) = self.declared {
            return declared;
        }

        let words = &self.words;
        let has_letters = self
            .currencies
            .iter()
            .any(|currency| currency.contains(char::is_alphabetic));
        let is_lettered_number = has_letters && self.likeliest_type() == Type::Bigint;
        let is_code = self.is_identifier()
            || words.name_another_code()
            || (!words.name_an_amount() && (words.name_an_identifier() || is_lettered_number));
        match self.likeliest_type() {
            _ if self.short_year_format().is_some() => Type::Date,
            _ if self.is_unsettled() || self.has_numbers_as_text() => Type::Text,
            Type::Bigint if self.values.any_typed && !words.name_an_amount() => Type::Bigint,
            ty if ty.is_number() && is_code && !self.values.any_typed => Type::Text,
            // Tomorrow's amount may have decimals.
            Type::Bigint => Type::Numeric(None),
            ty => ty,
        }
    }

    /// Its numbers may be codes, which a number's type would spoil: `0480`, `9.0.1`, or `1.10` beside `1.1`.
    pub fn has_numbers_as_text(&self) -> bool {
        let values = &self.values;
        let is_quantity =
            self.words.name_a_quantity() || !self.currencies.is_empty() || values.any_negative;
        if is_quantity || values.any_typed || self.declared.is_some() || self.is_identifier() {
            return false;
        }

        let are_versions = values.scales.len() > 1 && values.any_with_last_zero;
        match self.likeliest_type() {
            Type::Bigint => true,
            Type::Numeric(_) => {
                !values.any_with_comma && (values.any_with_several_points || are_versions)
            }
            _ => false,
        }
    }

    pub fn has_several_currencies(&self) -> bool {
        self.likeliest_type().is_number() && self.currencies.len() > 1
    }

    /// The format of a column that is named as a date, and whose years have two digits.
    pub fn short_year_format(&self) -> Option<&'static str> {
        let is_candidate = self.is_named_as_time()
            && self.declared.is_none()
            && self.likeliest_type() == Type::Text;
        self.short_years.format().filter(|_| is_candidate)
    }

    pub fn meaning(&self) -> Meaning {
        let words = &self.words;
        let looks_like_money = self.values.any_with_decimals || !self.currencies.is_empty();

        if self.is_identifier() {
            Meaning::Identifier
        } else if self.ty().is_number()
            && !words.name_no_sum()
            && (words.name_an_amount() || looks_like_money)
        {
            Meaning::Amount
        } else {
            Meaning::Other
        }
    }

    /// Its values could be read in two ways.
    pub fn is_unsettled(&self) -> bool {
        let ty = self.likeliest_type();
        let has_two_readings = self.convention().is_none()
            && (self.has_ambiguous_value || !self.conventions.is_empty());

        (ty.is_number() || ty.has_date()) && (has_two_readings || self.currencies.len() > 1)
    }

    pub fn convention(&self) -> Option<Convention> {
        match self.conventions.len() {
            0 if self.has_ambiguous_value => self.borrowed_convention,
            1 => self.conventions.first().copied(),
            _ => None,
        }
    }

    /// Whether a value of its own shows its convention.
    pub fn shows_convention(&self) -> bool {
        !self.conventions.is_empty()
    }

    /// The cells that must be declared as NULL.
    pub fn null_values(&self) -> &BTreeSet<String> {
        if self.ty() == Type::Text {
            &self.unreadable_placeholders
        } else {
            &self.placeholders
        }
    }

    pub fn is_named_as_time(&self) -> bool {
        self.words.name_a_time()
    }

    pub(super) fn has_only_codes(&self) -> bool {
        self.filled > 0 && !self.values.any_unlike_code
    }

    pub(super) fn has_comma(&self) -> bool {
        self.values.any_with_comma
    }

    pub(super) fn likeliest_type(&self) -> Type {
        // `20240131` is a number too.
        let is_date = self.types.contains(&Type::Date) && self.words.name_a_time();

        match self.types.first() {
            _ if self.filled == 0 => Type::Text,
            _ if is_date && !self.values.any_typed => Type::Date,
            Some(&first) => first,
            None => Type::Text,
        }
    }

    /// Whether the header and the spelling suggest an identifier. Unique values are no sign of one,
    /// since dates, names and amounts are often unique in a sample.
    fn is_identifier(&self) -> bool {
        let words = &self.words;
        let values = &self.values;

        let ty = self.declared.unwrap_or(self.likeliest_type());
        let could_be_key = matches!(ty, Type::Text | Type::Integer | Type::Bigint | Type::Uuid)
            && self.filled > 0
            && self.short_year_format().is_none()
            && !(self.is_broken || values.any_shortened || values.any_long);
        let is_named_otherwise =
            words.name_a_time() || words.name_an_amount() || words.name_another_code();
        let has_codes = ty == Type::Uuid || !values.any_unlike_code;

        could_be_key
            && (words.name_an_identifier()
                || (words.name_a_thing() && !values.any_with_space_or_no_digit)
                || (has_codes && !is_named_otherwise))
    }

    /// Takes in a cell that is trimmed and not empty.
    pub(super) fn see(&mut self, kind: CellKind, text: &str) {
        if kind == CellKind::SpreadsheetError
            || (kind == CellKind::Written && text == POSTGRES_NULL)
        {
            self.unreadable_placeholders.insert(text.into());
            self.placeholders.insert(text.into());
            return;
        }
        if kind.is_text() && PLACEHOLDERS.contains(&text) {
            self.placeholders.insert(text.into());
            return;
        }

        self.filled += 1;
        self.is_broken |= kind == CellKind::Broken;
        self.values.see(kind, text);
        self.short_years.see(text);

        let mut types = std::mem::take(&mut self.types);
        types.retain(|&ty| self.try_type(ty, kind, text));
        self.types = types;
    }

    /// Whether the column can still have this type. Notes what the value shows of its spelling.
    fn try_type(&mut self, ty: Type, kind: CellKind, text: &str) -> bool {
        let mut text = text;

        let amount = (kind.is_text() && ty.is_number())
            .then(|| split_currency(text))
            .flatten();
        if let Some((amount, currency)) = &amount {
            self.currencies.insert((*currency).into());
            text = amount;
        }

        let clue = if kind.is_text() {
            ty.clue(text)
        } else {
            Clue::Nothing
        };
        let convention = match clue {
            Clue::Nothing => None,
            Clue::Shows(convention) => Some(convention),
            // Either reading shows whether the type fits. A number takes this one for a decimal point.
            Clue::Ambiguous => Some(Convention::DayFirst),
        };
        let spelling = Spelling {
            convention,
            ..Spelling::default()
        };
        let is_amount = amount.is_some() || self.is_named_as_quantity;
        self.parsed.clear();
        if !is_likely(ty, kind, text, is_amount)
            || ty.parse(text, spelling, &mut self.parsed).is_err()
        {
            return false;
        }

        match clue {
            Clue::Nothing => return true,
            Clue::Shows(convention) => _ = self.conventions.insert(convention),
            Clue::Ambiguous => self.has_ambiguous_value = true,
        }
        if ty.has_date() && !text.contains('/') {
            self.date_separator = '-';
        }
        true
    }
}

impl ValueTraits {
    fn see(&mut self, kind: CellKind, text: &str) {
        if !self.any_with_space_or_no_digit {
            self.see_whether_code(text);
        }

        match text.split_once('.') {
            Some((_, rest)) if rest.contains('.') => self.any_with_several_points = true,
            Some((_, fraction)) => {
                self.scales.insert(fraction.len());
                self.any_with_last_zero |= fraction.len() > 1 && fraction.ends_with('0');
            }
            None => {}
        }
        self.any_negative |= text.starts_with(['-', '(']) || text.ends_with('-');

        self.any_typed |= kind == CellKind::Value;
        self.any_with_decimals |= text.contains(['.', ',']);
        self.any_with_comma |= text.contains(',');
        self.any_shortened |= is_shortened_key(Type::Text, text);
        self.any_long |= text.len() > LONGEST_CODE;
    }

    fn see_whether_code(&mut self, text: &str) {
        let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
        let is_one_word = has_digit
            && !text.contains(|character: char| character.is_whitespace() || character == '@');
        self.any_with_space_or_no_digit |= !is_one_word;
        self.any_unlike_code = self.any_unlike_code || !(is_one_word && is_spelled_as_code(text));
    }
}

/// Whether a word with a digit is like `K17` or `0400`.
fn is_spelled_as_code(text: &str) -> bool {
    let has_leading_zero =
        text.starts_with('0') && text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_digit());

    // An amount may end in a currency's three letters, and a code has more of a mix.
    let is_capital = |character: char| character.is_ascii_uppercase();
    let has_inner_capital = || {
        text.trim_end_matches(is_capital).contains(is_capital)
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let has_capitals = text.starts_with(is_capital) || has_inner_capital();

    has_leading_zero || (has_capitals && !text.contains(char::is_lowercase))
}

/// A type reads more spellings than suggest it: `NO` is a boolean, but more likely a country.
fn is_likely(ty: Type, kind: CellKind, text: &str, is_amount: bool) -> bool {
    // JSON has numbers and booleans of its own, so its strings are none. But money often comes as one.
    let could_be_typed = kind != CellKind::JsonString;
    let is_code = kind.is_text() && looks_like_code(text, is_amount);
    let is_number = (could_be_typed || is_amount) && !is_code;

    match ty {
        Type::Integer | Type::Bigint => is_number && !text.contains(['.', ',']),
        Type::Numeric(_) => is_number,
        Type::Double => !kind.is_text(),
        Type::Boolean => {
            could_be_typed
                && ["true", "false"]
                    .iter()
                    .any(|word| text.eq_ignore_ascii_case(word))
        }
        Type::Bytea => text.starts_with('\\'),
        Type::Uuid => text.contains('-'),
        Type::Jsonb => could_be_typed && text.starts_with(['{', '[']),
        Type::Date | Type::Timestamp | Type::Timestamptz => {
            could_be_typed || text.contains(['-', '/', '.'])
        }
        Type::Text | Type::Time | Type::Lsn => true,
    }
}

/// `007`, `+49 30 1`, `12E3` and `4.00638E+12` are codes, which a number would spoil.
fn looks_like_code(text: &str, is_amount: bool) -> bool {
    if text.contains(['.', ',']) {
        return is_shortened_key(Type::Text, text);
    }

    let has_leading_zero = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let may_be_an_amount =
        text.starts_with(['+', '(']) || text.contains(' ') || text.len() >= DIGITS_OF_A_CODE;
    has_leading_zero || text.contains(['e', 'E']) || (may_be_an_amount && !is_amount)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_stay_text_and_only_codes_are_identifiers() {
        for (header, values, ty, meaning) in [
            ("Account No", "4000 1200", "text", Meaning::Identifier),
            ("Kunde", "K1 K2", "text", Meaning::Identifier),
            ("Customer", "Ann Bob", "text", Meaning::Other),
            ("Zip code", "10115 20095", "text", Meaning::Other),
            ("Country", "NO NO", "text", Meaning::Other),
            ("Invoice date", "20240131", "date", Meaning::Other),
            ("Paid", "03/04/2024", "text", Meaning::Other),
            ("Qty", "1 2", "numeric", Meaning::Amount),
            ("Anything", "$1.50 #N/A", "numeric", Meaning::Amount),
            ("FX rate", "1.08", "numeric", Meaning::Other),
            ("EAN", "4.00638E+12", "text", Meaning::Other),
        ] {
            let mut column = Column::new(header.into(), None);
            for value in values.split(' ') {
                column.see(CellKind::Written, value);
            }

            assert_eq!(
                (&*column.ty().to_string(), column.meaning()),
                (ty, meaning),
                "{header}"
            );
        }
    }
}
