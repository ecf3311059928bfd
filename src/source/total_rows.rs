//! Finding the rows that only add up the others, in any language.
//!
//! Such a row *lacks* something that rows of data have: a value in some cell, or a digit in the first.
//! So for each such *mark*, the rows that lack it are added up. They are totals if they come to as much
//! as the other rows, or with several levels of subtotals to a multiple of that.

use super::format::{CellKind, RawRow};

/// A total row differs from the others in its first cells, if anywhere.
const COMPARED_CELLS: usize = 16;

/// A spreadsheet's sum, like these, is exact to about 15 digits of what was added.
const TOLERANCE: f64 = 1e-12;

/// A whole number below this is often the sum of its neighbours by chance.
const SMALLEST_TELLING_SUM: f64 = 100.0;

/// A row with so many values besides its amounts, such as a time, a number and a kind, is like data.
const VALUES_OF_DATA: usize = 3;

const LABELS: [&str; 8] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
];
const COUNT_LABELS: [&str; 3] = ["row", "rows", "rows affected"];

/// What a total row has not, and the others have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    ValueIn(usize),
    DigitInFirstCell,
    /// `Total 2024` has a digit, but not where `1001` has.
    DigitAtStart,
}

#[derive(Debug, PartialEq, Eq)]
pub struct TotalRows {
    pub lacking: Mark,
    pub rows: u64,
    pub last_line: u64,
    /// Which of the amounts they add up.
    pub sums: Vec<usize>,
    /// It is hardly a row of data that equals the sum by chance.
    pub is_certain: bool,
    /// The sum may be chance, or the rows have as many other values as data has, as a payout does.
    pub may_be_data: bool,
}

/// What some of a file's rows add up to.
#[derive(Default)]
pub struct RowSums {
    all: Group,
    /// For each of [`Mark::all`], the rows that lack it.
    lacking: [Group; COMPARED_CELLS + 2],
    /// For each amount, the sum without signs.
    magnitudes: Vec<f64>,
    /// Some amount could not be read, so no row can equal the sum.
    pub is_incomplete: bool,
}

#[derive(Default)]
struct Group {
    rows: u64,
    sums: Vec<f64>,
    first_line: Option<u64>,
    last_line: u64,
    last_amounts: Vec<f64>,
    /// Some row has fewer values besides its amounts than data has.
    has_sparse_row: bool,
}

impl Mark {
    fn all() -> impl Iterator<Item = Mark> {
        (0..COMPARED_CELLS)
            .map(Mark::ValueIn)
            .chain([Mark::DigitInFirstCell, Mark::DigitAtStart])
    }

    pub fn cell(self) -> usize {
        match self {
            Mark::ValueIn(cell) => cell,
            Mark::DigitInFirstCell | Mark::DigitAtStart => 0,
        }
    }

    #[inline]
    pub fn is_in(self, raw: &RawRow) -> bool {
        let mut bytes = raw.bytes_of(self.cell()).iter().copied();

        match self {
            Mark::ValueIn(_) => bytes.any(|byte| byte != b' '),
            Mark::DigitInFirstCell => bytes.any(|byte| byte.is_ascii_digit()),
            Mark::DigitAtStart => bytes
                .find(|&byte| byte != b' ')
                .is_some_and(|byte| byte.is_ascii_digit()),
        }
    }
}

impl RowSums {
    /// The file has `width` columns. An amount that the row lacks is 0. Rows come in their order.
    #[inline]
    pub fn add(&mut self, raw: &RawRow, width: usize, amounts: &[f64]) {
        if amounts.iter().all(|&amount| amount == 0.0) {
            return;
        }

        self.all.add(raw.line, amounts);
        add_each(
            &mut self.magnitudes,
            amounts.iter().map(|amount| amount.abs()),
        );

        let [by_cell @ .., by_digit, by_first_digit] = &mut self.lacking;
        for (cell, group) in by_cell.iter_mut().enumerate().take(width) {
            if !Mark::ValueIn(cell).is_in(raw) {
                group.add_lacking(raw, amounts);
            }
        }
        if !Mark::DigitAtStart.is_in(raw) {
            by_first_digit.add_lacking(raw, amounts);
            if !Mark::DigitInFirstCell.is_in(raw) {
                by_digit.add_lacking(raw, amounts);
            }
        }
    }

    pub fn merge(&mut self, other: RowSums) {
        self.is_incomplete |= other.is_incomplete;
        self.all.merge(other.all);
        add_each(&mut self.magnitudes, other.magnitudes.into_iter());

        for (group, other) in self.lacking.iter_mut().zip(other.lacking) {
            group.merge(other);
        }
    }

    /// The rows that are totals, if any. The sums must be those of a whole file.
    pub fn total_rows(&self) -> Option<TotalRows> {
        let mut candidates = Mark::all().zip(&self.lacking);

        candidates.find_map(|(lacking, group)| {
            let sums = (0..group.sums.len()).filter(|&column| self.adds_up(lacking, group, column));

            self.unless_chance(lacking, group, sums.collect())
        })
    }

    /// Where arithmetic cannot tell: whether the last row alone lacks the first cell of a row of data.
    pub fn may_end_in_a_total(&self) -> bool {
        let is_last_row_alone =
            |group: &Group| group.rows == 1 && group.last_line == self.all.last_line;
        let mut groups = Mark::all().zip(&self.lacking);

        self.is_incomplete
            && self.all.rows > 2
            && groups.any(|(mark, group)| mark.cell() == 0 && is_last_row_alone(group))
    }

    /// Whether the rows that lack a mark are totals in one column. Under the rows 10 and 20, a total is 30. With
    /// a subtotal for each as well, the totals come to 60, which is two *levels*.
    fn adds_up(&self, lacking: Mark, totals: &Group, column: usize) -> bool {
        let are_equal =
            |one: f64, other: f64| (one - other).abs() <= TOLERANCE * self.magnitudes[column];
        let data = self.all.sums[column] - totals.sums[column];
        let data_rows = self.all.rows - totals.rows;

        let levels = (totals.sums[column] / data).round();
        if are_equal(data, 0.0)
            || !(1.0..=totals.rows as f64).contains(&levels)
            || !are_equal(totals.sums[column], levels * data)
        {
            return false;
        }

        let ends_file = totals.last_line == self.all.last_line;
        if ends_file && are_equal(totals.last_amounts[column], data) {
            return true;
        }

        // With no grand total at the end, the rows must differ from data in their first cell. The two
        // sides of a ledger have equal sums too, but their first cells are alike.
        let is_on_top = totals.rows == 1 && totals.first_line == self.all.first_line;
        lacking.cell() == 0 && data_rows > totals.rows && (ends_file || is_on_top)
    }

    /// Takes rows that add up the amounts in `sums` for totals, unless that is likely to be chance.
    fn unless_chance(&self, lacking: Mark, totals: &Group, sums: Vec<usize>) -> Option<TotalRows> {
        if sums.is_empty() {
            return None;
        }

        let is_telling = |&column: &usize| {
            let sum = totals.last_amounts[column];
            sum.abs() >= SMALLEST_TELLING_SUM || sum.fract() != 0.0
        };
        let given_amounts = totals
            .last_amounts
            .iter()
            .filter(|&&amount| amount != 0.0)
            .count();
        let is_lacked = |(mark, group): &(Mark, &Group)| {
            *mark != Mark::DigitAtStart
                && group.last_line == totals.last_line
                && group.rows == totals.rows
        };
        let lacked_marks = Mark::all().zip(&self.lacking).filter(is_lacked).count();

        // Under a single row of data, any row with the same amount would look like its total.
        let has_enough_data = self.all.rows - totals.rows > 1 || lacked_marks > 1;
        let is_no_chance = lacked_marks > 1 || sums.iter().any(is_telling);
        // A column of codes may add up by chance, while the row's real amounts do not.
        let stands_apart = lacking.cell() == 0 || (lacked_marks > 1 && totals.rows == 1);
        let are_like_data = !totals.has_sparse_row;
        let sums_enough = sums.len() >= given_amounts
            || (is_no_chance && !are_like_data && (stands_apart || sums.len() * 2 > given_amounts));
        let is_likely = has_enough_data && sums_enough;

        // A row of data may well leave one of its later cells empty.
        let is_certain = is_no_chance && (lacked_marks > 1 || lacking.cell() == 0);

        is_likely.then_some(TotalRows {
            lacking,
            rows: totals.rows,
            last_line: totals.last_line,
            sums,
            is_certain,
            may_be_data: are_like_data || !is_no_chance,
        })
    }
}

impl Group {
    #[inline]
    fn add_lacking(&mut self, raw: &RawRow, amounts: &[f64]) {
        self.add(raw.line, amounts);
        self.has_sparse_row = self.has_sparse_row || is_sparse(raw, amounts);
    }

    #[inline]
    fn add(&mut self, line: u64, amounts: &[f64]) {
        self.rows += 1;
        add_each(&mut self.sums, amounts.iter().copied());

        self.first_line.get_or_insert(line);
        self.last_line = line;
        amounts.clone_into(&mut self.last_amounts);
    }

    fn merge(&mut self, other: Group) {
        self.rows += other.rows;
        self.has_sparse_row |= other.has_sparse_row;
        add_each(&mut self.sums, other.sums.into_iter());

        self.first_line = self.first_line.into_iter().chain(other.first_line).min();
        if other.last_line > self.last_line {
            self.last_line = other.last_line;
            self.last_amounts = other.last_amounts;
        }
    }
}

/// Whether a row has few values besides its amounts. An amount of 0 is no value either.
fn is_sparse(raw: &RawRow, amounts: &[f64]) -> bool {
    let is_value = |text: &&str| match text.as_bytes() {
        [b'1'..=b'9' | b'A'..=b'Z' | b'a'..=b'z', ..] => true,
        _ => text.contains(|character: char| character.is_alphanumeric() && character != '0'),
    };
    let given_amounts = amounts.iter().filter(|&&amount| amount != 0.0).count();
    raw.texts()
        .filter(is_value)
        .nth(given_amounts + VALUES_OF_DATA - 1)
        .is_none()
}

#[inline]
fn add_each(sums: &mut Vec<f64>, amounts: impl ExactSizeIterator<Item = f64>) {
    if sums.len() < amounts.len() {
        sums.resize(amounts.len(), 0.0);
    }

    for (sum, amount) in sums.iter_mut().zip(amounts) {
        *sum += amount;
    }
}

/// The row's first filled cell, if that is just such as `Total:`, `Sum 2024` or `(12 rows)`.
#[inline]
pub fn total_label(raw: &RawRow) -> Option<usize> {
    let cell = raw
        .spans
        .iter()
        .position(|span| span.kind != CellKind::Null)?;
    let (kind, text) = raw.cell(cell);

    // Every row is tested, and its first byte rules out nearly all.
    let labels = match text.bytes().next()?.to_ascii_lowercase() {
        b't' | b'g' | b's' => &LABELS[..],
        b'(' => &COUNT_LABELS,
        _ => return None,
    };

    // A number is a word of its own. `SUM24` is a code.
    let words = text.trim_matches(|character: char| !character.is_alphabetic());
    let (_, after) = text.split_once(words)?;
    let is_label = labels.iter().any(|label| words.eq_ignore_ascii_case(label))
        && (after.starts_with([' ', ':']) || !after.contains(char::is_numeric));

    (kind == CellKind::Written && is_label).then_some(cell)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::format::CellBuffer;

    /// Rows are parted by ` / `, and their last cell is the amount.
    fn total_rows(rows: &str) -> Option<u64> {
        let mut sums = RowSums::default();

        for (row, line) in rows.split(" / ").zip(2..) {
            let mut cells = CellBuffer::default();
            for cell in row.split(',') {
                cells.push(CellKind::Written, cell);
            }

            let amount = row.rsplit(',').next().unwrap().parse().unwrap_or(0.0);
            sums.add(&cells.row(line), 3, &[amount]);
        }

        sums.total_rows().map(|found| found.rows)
    }

    #[test]
    fn totals_are_found_below_above_and_between_the_rows() {
        for (rows, totals) in [
            (
                "J1,a,10.5 / J2,b,0.1 / J3,b,0.2 / 合计,,10.8 / Printed today,,",
                1,
            ),
            ("J1,a,1 / J2,b,2 / Insgesamt,alle,3", 1),
            ("Rent,a,5 / Bank,b,-1 / Yhteensä,,4", 1),
            ("J1,a,7 / Razem,,7", 1),
            (",,30 / J1,a,10 / J2,b,20", 1),
            ("J1,a,1 / J2,a,2 / ,a,3 / J3,b,4 / ,b,4", 2),
            ("J1,a,1 / ,a,1 / J2,b,4 / ,b,4 / ,x,5 / ,,5", 4),
        ] {
            assert_eq!(total_rows(rows), Some(totals), "{rows}");
        }
    }

    #[test]
    fn a_row_that_is_like_the_others_or_no_sum_is_data() {
        for rows in [
            "J1,a,1 / J2,a,1 / J3,a,1 / J4,a,3",
            "J1,a,1 / J2,a,2 / J3,,4",
            "J1,a,5 / J2,,5",
            "J1,a,5 / J2,a,-5 / End,,0",
            "J1,a,1 / J2,,3 / J3,a,2",
            "J1,cost,7 / J1,cost,3 / J1,,10 / J2,cost,4 / J2,,4",
        ] {
            assert_eq!(total_rows(rows), None, "{rows}");
        }
    }
}
