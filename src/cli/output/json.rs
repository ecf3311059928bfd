//! One JSON array, with an object on a line of its own for each row.

use rawvault::Heading;

/// A row, with what stands before it in the array.
pub fn item(headings: &[Heading], values: &[Option<&str>], is_first: bool) -> String {
    let cells = headings.iter().zip(values);
    let members: Vec<String> = cells
        .map(|(heading, &value)| heading.json_member(value))
        .collect();

    let before = if is_first { "[" } else { "," };
    format!("{before}\n  {{{}}}", members.join(", "))
}

pub fn end(has_rows: bool) -> &'static str {
    if has_rows { "\n]\n" } else { "[]\n" }
}
