//! `export` gives each delivered file back.

use std::collections::BTreeMap;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::DAYS;
use crate::support::World;

/// The cells of one line of delimited text.
fn cells(line: &str, separator: char) -> Vec<String> {
    let mut cells = vec![String::new()];
    let mut quoted = false;

    for (c, next) in line.chars().zip(line.chars().skip(1).chain(['\n'])) {
        match c {
            '"' if quoted && next == '"' => {
                cells.last_mut().unwrap().push('"');
                quoted = false;
            }
            '"' => quoted = !quoted,
            _ if c == separator && !quoted => cells.push(String::new()),
            _ => cells.last_mut().unwrap().push(c),
        }
    }

    cells
}

fn column_name(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "")
}

/// A cell in one spelling of dates, numbers and accents.
fn value(name: &str, cell: &str) -> String {
    let is_date = name.contains("datum") || name == "von" || name == "bis";
    let is_number = name == "preis" || name.starts_with("rabatt");

    match Vec::from_iter(cell.split('.'))[..] {
        [day, month, year] if is_date => format!("{year}-{month}-{day}"),
        _ if is_number && !cell.is_empty() => {
            cell.replace(',', ".").parse::<f64>().unwrap().to_string()
        }
        _ => cell.nfc().collect(),
    }
}

/// A table's rows in order, each with its columns in the order of their names.
fn normalized(text: &str, separator: char) -> Vec<Vec<String>> {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let header = cells(lines.next().unwrap(), separator);
    let names = Vec::from_iter(header.iter().map(|heading| column_name(heading)));

    let row = |line: &str| {
        BTreeMap::from_iter(names.iter().zip(cells(line, separator)))
            .iter()
            .map(|(name, cell)| format!("{name}={}", value(name, cell.trim())))
            .collect()
    };
    let mut rows: Vec<Vec<String>> = lines.map(row).collect();

    rows.sort();
    rows
}

pub fn exports(world: &World, folder: &Path) {
    let mut compared = 0;

    for day in DAYS {
        for entry in folder.join(day).read_dir().unwrap().map(Result::unwrap) {
            let source = entry.file_name().to_str().unwrap().replace(".csv", "");
            if source == "rs_bestellung" {
                continue;
            }

            let export = world.run(&format!("export {source} --as-of {day} --format csv"));
            let exported = normalized(&export.ok(), ',');
            let delivered = normalized(&std::fs::read_to_string(entry.path()).unwrap(), ';');

            let first_difference = exported.iter().zip(&delivered).find(|(a, b)| a != b);
            assert_eq!(first_difference, None, "{source} {day}");
            assert_eq!(exported.len(), delivered.len(), "{source} {day}");
            compared += 1;
        }
    }

    assert_eq!(compared, 33);
}
