//! A balance's lines as rows of an answer, with their totals.

use crate::answer::{Answer, Heading, Precision};
use crate::audit::totals::Totals;
use crate::error::Result;
use crate::store::answers::terms::Amount;
use crate::value::{Row, Type};

/// A column that tells lines apart.
#[derive(Clone)]
pub struct Key {
    pub heading: Heading,
    /// Lines that differ in it are not added up, as with a unit or an instant.
    pub separates_totals: bool,
}

/// The number of rows, or an amount.
#[derive(Clone)]
pub struct Sum {
    pub name: String,
    pub scale: usize,
    pub precision: Precision,
}

/// A line has its keys, and the same figures for each sum.
pub struct Layout {
    pub keys: Vec<Key>,
    pub sums: Vec<Sum>,
    pub figures: Figures,
}

pub enum Figures {
    /// One figure, in a column with its sum's name.
    Total,
    /// Each sum has a row of its own, with a column for each of these figures.
    Stacked(Vec<String>),
    /// Each sum has a column for each of these figures, such as `net_amount`.
    Wide(Vec<String>),
    /// There is one sum, with a column for each of these figures.
    Bare(Vec<String>),
}

pub struct Table<'a> {
    layout: Layout,
    totals: Option<Totals>,
    out: &'a mut dyn Answer,
}

impl Sum {
    /// The number of rows, and then each amount.
    pub fn all_of(amounts: &[Amount]) -> Vec<Sum> {
        let rows = Sum {
            name: "rows".into(),
            scale: 0,
            precision: Precision::Exact,
        };
        let amounts = amounts.iter().map(|amount| Sum {
            name: amount.name.clone(),
            scale: amount.formula.scale(),
            precision: amount.precision(),
        });

        std::iter::once(rows).chain(amounts).collect()
    }
}

impl Layout {
    fn headings(&self) -> Vec<Heading> {
        let mut headings = Vec::from_iter(self.keys.iter().map(|key| key.heading.clone()));
        if let Figures::Stacked(_) = self.figures {
            headings.push(Heading::text("sum"));
        }

        match &self.figures {
            Figures::Total => {
                for sum in &self.sums {
                    headings.push(Heading::amount(&sum.name, sum.precision));
                }
            }
            Figures::Stacked(figures) | Figures::Bare(figures) => {
                // All sums share these columns, so one approximate sum makes them approximate.
                let precisions = self.sums.iter().map(|sum| sum.precision);
                let precision = precisions.fold(Precision::Exact, Ord::max);
                for figure in figures {
                    headings.push(Heading::amount(figure, precision));
                }
            }
            Figures::Wide(figures) => {
                for sum in &self.sums {
                    for figure in figures {
                        let name = format!("{figure}_{}", sum.name);
                        headings.push(Heading::amount(name, sum.precision));
                    }
                }
            }
        }
        headings
    }

    fn figures_per_sum(&self) -> usize {
        match &self.figures {
            Figures::Total => 1,
            Figures::Stacked(figures) | Figures::Wide(figures) | Figures::Bare(figures) => {
                figures.len()
            }
        }
    }

    /// The place of the key column that holds the word `total`. If every key separates totals, each line is a total already.
    fn label_place(&self) -> Option<usize> {
        self.keys.iter().position(|key| !key.separates_totals)
    }

    fn rows(&self, keys: &Row, figures: &Row) -> Vec<Row> {
        let Figures::Stacked(names) = &self.figures else {
            return vec![keys.iter().chain(figures.iter()).collect()];
        };

        let row = |(place, sum): (usize, &Sum)| {
            let figures = figures.iter().skip(place * names.len()).take(names.len());
            keys.iter()
                .chain([Some(sum.name.as_str())])
                .chain(figures)
                .collect()
        };
        self.sums.iter().enumerate().map(row).collect()
    }
}

impl<'a> Table<'a> {
    pub fn begin(layout: Layout, has_totals: bool, out: &'a mut dyn Answer) -> Result<Self> {
        let mut headings = layout.headings();
        let mut totals = None;

        if has_totals && let Some(place) = layout.label_place() {
            let scales = layout
                .sums
                .iter()
                .flat_map(|sum| vec![sum.scale; layout.figures_per_sum()]);
            totals = Some(Totals::new(scales.collect()));

            // JSON and Excel would show the word `total` in a boolean column as true.
            if headings[place].ty == Type::Boolean {
                headings[place].ty = Type::Text;
            }
        }

        out.begin(&headings)?;
        Ok(Table {
            layout,
            totals,
            out,
        })
    }

    pub fn add(&mut self, keys: &Row, figures: &Row) -> Result<()> {
        if let Some(totals) = &mut self.totals {
            let unit = keys
                .iter()
                .zip(&self.layout.keys)
                .map(|(value, key)| if key.separates_totals { value } else { None });
            totals.add(unit, figures);
        }

        for row in self.layout.rows(keys, figures) {
            self.out.row(&row)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let Some((totals, place)) = self.totals.zip(self.layout.label_place()) else {
            return Ok(());
        };

        for (mut keys, figures) in totals.lines() {
            keys.set(place, Some("total"));
            for row in self.layout.rows(&keys, &figures) {
                self.out.total(&row)?;
            }
        }
        Ok(())
    }
}
