//! Telling a header from a first row of data.

use super::column::Column;
use crate::source::format::CellKind;
use crate::value::Type;

/// `repeated` says for each column whether a row has the very text of its header.
pub fn header_is_data(columns: &[Column], repeated: &[bool]) -> bool {
    let typed: Vec<&Column> = columns
        .iter()
        .filter(|column| column.likeliest_type() != Type::Text && !column.header.trim().is_empty())
        .collect();
    let like_their_values = typed
        .iter()
        .filter(|column| has_header_like_values(column))
        .count();

    if !typed.is_empty() {
        return like_their_values * 2 > typed.len() && !are_years(&typed);
    }
    repeated.contains(&true) || columns.iter().any(has_code_for_header)
}

fn seen_alone(column: &Column) -> Column {
    let mut alone = Column::new(String::new(), None);

    alone.see(CellKind::Written, column.header.trim());
    alone
}

fn has_header_like_values(column: &Column) -> bool {
    let header_type = seen_alone(column).likeliest_type();
    let ty = column.likeliest_type();

    header_type == ty
        || (header_type.is_number() && ty.is_number())
        || (header_type.has_date() && ty.has_date())
}

/// As in a table with a column for each year.
fn are_years(columns: &[&Column]) -> bool {
    let years = columns
        .iter()
        .filter_map(|column| column.header.trim().parse().ok());
    let years: Vec<u32> = years.filter(|year| (1900..=2100).contains(year)).collect();

    let are_in_order = years.is_sorted_by(|a, b| a < b) || years.is_sorted_by(|a, b| a > b);
    years.len() > 1 && years.len() * 2 > columns.len() && are_in_order
}

/// As `K1` is, above `K2` and `K3`.
fn has_code_for_header(column: &Column) -> bool {
    column.has_only_codes() && seen_alone(column).has_only_codes()
}
