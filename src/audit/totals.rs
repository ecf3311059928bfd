//! Adding up the lines of an answer.

use std::collections::BTreeMap;

use bigdecimal::BigDecimal;

use crate::expression::number_text;
use crate::value::Row;

/// A sum of figures that the server has given as text.
#[derive(Clone, Default)]
pub struct Total {
    /// There is none until a figure that is not NULL has come.
    finite: Option<BigDecimal>,
    /// The sum of the infinities and NaNs, or else 0.
    endless: f64,
}

/// The totals of some figures, apart for each unit.
pub struct Totals {
    /// The decimals that each figure always shows.
    scales: Vec<usize>,
    by_unit: BTreeMap<Vec<Option<String>>, Vec<Total>>,
}

impl Total {
    pub fn of<'a>(figures: impl IntoIterator<Item = Option<&'a str>>) -> Total {
        let mut total = Total::default();
        for figure in figures {
            total.add(figure);
        }
        total
    }

    fn add(&mut self, figure: Option<&str>) {
        let Some(figure) = figure else { return };
        let finite = self.finite.get_or_insert_default();

        match figure.parse::<BigDecimal>() {
            Ok(number) => *finite += number,
            Err(_) => self.endless += figure.parse().unwrap_or(f64::NAN),
        }
    }

    /// How far it is from zero, to sort by.
    pub fn size(&self) -> impl Ord + use<> {
        let is_endless = !self.endless.is_finite();
        let magnitude = self.finite.as_ref().map(BigDecimal::abs);

        (is_endless, magnitude.unwrap_or_default())
    }

    fn text(&self, scale: usize) -> Option<String> {
        let finite = self.finite.as_ref()?;

        Some(match self.endless {
            f64::INFINITY => "Infinity".into(),
            f64::NEG_INFINITY => "-Infinity".into(),
            endless if endless.is_nan() => "NaN".into(),
            _ => number_text(finite, scale),
        })
    }
}

impl Totals {
    pub fn new(scales: Vec<usize>) -> Totals {
        Totals {
            scales,
            by_unit: BTreeMap::new(),
        }
    }

    /// Lines are added up if they agree in `unit`.
    pub fn add<'a>(&mut self, unit: impl Iterator<Item = Option<&'a str>>, figures: &Row) {
        let unit = unit.map(|value| value.map(String::from)).collect();
        let totals = self
            .by_unit
            .entry(unit)
            .or_insert_with(|| vec![Total::default(); self.scales.len()]);

        for (total, figure) in totals.iter_mut().zip(figures.iter()) {
            total.add(figure);
        }
    }

    /// Each unit, with its figures.
    pub fn lines(&self) -> impl Iterator<Item = (Row, Row)> {
        self.by_unit.iter().map(|(unit, totals)| {
            let figures = totals
                .iter()
                .zip(&self.scales)
                .map(|(total, &scale)| total.text(scale));
            (unit.iter().cloned().collect(), figures.collect())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_total_is_exact_and_takes_any_figure() {
        let total = |figures: &[Option<&str>]| Total::of(figures.iter().copied()).text(2);

        assert_eq!(total(&[Some("0.10"), None, Some("0.20")]).unwrap(), "0.30");
        assert_eq!(total(&[Some("-1.005"), Some("1.005")]).unwrap(), "0.00");
        assert_eq!(total(&[Some("1"), Some("-Infinity")]).unwrap(), "-Infinity");
        assert_eq!(
            total(&[Some("Infinity"), Some("-Infinity")]).unwrap(),
            "NaN"
        );
        assert_eq!(total(&[None]), None);
    }
}
