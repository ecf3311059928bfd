//! A result, as the page shows it.

use crate::answer::{Answer, Heading, printable};
use crate::error::Result;
use crate::value::Row;

#[derive(Default)]
pub struct Grid {
    pub headings: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone)]
pub struct Cell {
    pub text: String,
    pub is_number: bool,
}

impl Grid {
    pub fn cells(&self, row: &Row) -> Vec<Cell> {
        let columns = self.headings.iter().enumerate();
        let cells = columns.map(|(position, heading)| Cell {
            text: printable(row.text(position)).into(),
            is_number: heading.is_number,
        });

        cells.collect()
    }
}

impl Answer for Grid {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        let cells = headings.iter().map(|heading| Cell {
            text: heading.name.clone(),
            is_number: heading.is_number(),
        });

        self.headings = cells.collect();
        Ok(())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        self.rows.push(self.cells(row));
        Ok(())
    }
}
