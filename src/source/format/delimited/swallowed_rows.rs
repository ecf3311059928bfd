//! Telling a quoted cell with line breaks from two stray quotes, such as inch marks, that have
//! swallowed the rows between them.

/// Whether each line of a row's text would be a whole row if quotes meant nothing.
pub fn could_be_several_rows(text: &str, delimiter: char, width: usize) -> bool {
    let lines: Vec<&str> = text
        .split(['\n', '\r'])
        .filter(|line| !line.trim().is_empty())
        .collect();
    let rows: Vec<Vec<&str>> = lines
        .iter()
        .map(|line| line.split(delimiter).collect())
        .collect();
    if width < 2 || rows.len() < 2 || rows.iter().any(|row| row.len() != width) {
        return false;
    }
    if delimiter != ',' {
        return true;
    }

    // Addresses and sentences have commas too, mostly with a space after them.
    let is_spaced = |field: &&str| field.starts_with(' ');
    let pads_fields = is_spaced(&rows[0][1]);
    if !pads_fields && rows.iter().any(|row| row[1..].iter().any(is_spaced)) {
        return false;
    }

    // With no whole row inside, the two lines must also be alike.
    let [first, second] = &rows[..] else {
        return true;
    };
    let numbers =
        |row: &[&str]| Vec::from_iter(row.iter().map(|field| field.trim().parse::<f64>().is_ok()));
    numbers(first) == numbers(second) && numbers(first).contains(&true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inch_marks_are_told_from_addresses() {
        assert!(could_be_several_rows(
            "A\t\"Pipe\t1\nD\tHose 12\"\t4",
            '\t',
            3
        ));
        assert!(could_be_several_rows("A,\"Pipe,1\nD,Hose 12\",4", ',', 3));
        assert!(could_be_several_rows(
            "A,\"Pipe\r\nB,Nail\r\nD,Hose 12\"",
            ',',
            2
        ));

        assert!(!could_be_several_rows("A,\"1 High St\nYork\",5", ',', 3));
        assert!(!could_be_several_rows("A,\"1 High St\nYork, UK\"", ',', 2));
        assert!(!could_be_several_rows(
            "A,\"1 High St,Flat 2\nYork,UK\",5",
            ',',
            3
        ));
    }
}
