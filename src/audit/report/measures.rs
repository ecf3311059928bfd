//! The section that plots each link's measures over its load dates.

use std::fmt::Write;

use crate::error::Result;
use crate::model::Model;
use crate::store::Txn;
use crate::store::answers::Sight;
use crate::store::answers::balance::Query;
use crate::store::answers::terms::Terms;
use crate::value::{Ldts, Row, Type};

/// The plot is drawn in these units, and stretched to its box.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;

/// One amount over time.
pub struct Plot {
    pub title: String,
    pub newest: String,
    pub highest: String,
    pub lowest: String,
    pub first_day: String,
    pub last_day: String,
    /// In SVG's notation. An amount holds until the next load, so the line has steps.
    pub path: String,
}

struct Point {
    ldts: Ldts,
    text: String,
    value: f64,
}

pub fn read(txn: &Txn, model: &Model) -> Result<Vec<Plot>> {
    let mut plots = Vec::new();

    for element in model.elements.iter().filter(|element| element.has_facts()) {
        let query = Query::of_measures(&Terms { model, element }, Vec::new())?;
        let query = query.by_summary(model, Sight::plain(txn))?;

        let mut series: Vec<Vec<Point>> = query.names().map(|_| Vec::new()).collect();
        let add_points = |ldts, totals: Row| {
            for (points, total) in series.iter_mut().zip(totals.iter().flatten()) {
                let value = total.parse().ok().filter(|own: &f64| own.is_finite());
                points.extend(value.map(|value| Point {
                    ldts,
                    text: total.into(),
                    value,
                }));
            }
        };

        // `balance` says which measure divides by zero. It must not cost the whole page.
        match txn.isolated(|| query.totals_by_load_date(Sight::plain(txn), add_points)) {
            Err(error) if error.is_division_by_zero() => continue,
            outcome => outcome?,
        }

        // The number of rows comes first, and is of the least interest.
        let mut named: Vec<_> = query.names().zip(series).collect();
        named.rotate_left(1);
        plots.extend(
            named
                .iter()
                .filter_map(|(name, points)| plot(format!("{}: {name}", element.table), points)),
        );
    }

    Ok(plots)
}

fn plot(title: String, points: &[Point]) -> Option<Plot> {
    let first = points.first()?;
    let last = points.last()?;
    let lowest = points.iter().min_by(|a, b| a.value.total_cmp(&b.value))?;
    let highest = points.iter().max_by(|a, b| a.value.total_cmp(&b.value))?;

    // The last amount gets a twentieth of the width, since it holds until now.
    let duration = (last.ldts.0 - first.ldts.0).max(1) as f64;
    let x = |point: &Point| (point.ldts.0 - first.ldts.0) as f64 / duration * WIDTH * 0.95;
    let range = highest.value - lowest.value;
    let y = |point: &Point| {
        if range == 0.0 {
            HEIGHT / 2.0
        } else {
            (highest.value - point.value) / range * HEIGHT
        }
    };

    let mut path = format!("M0 {:.1}", y(first));
    for point in &points[1..] {
        write!(path, "H{:.1}V{:.1}", x(point), y(point)).expect("a string takes any text");
    }

    Some(Plot {
        title,
        newest: last.text.clone(),
        highest: highest.text.clone(),
        lowest: lowest.text.clone(),
        first_day: first.ldts.as_type(Type::Date),
        last_day: last.ldts.as_type(Type::Date),
        path: format!("{path}H{WIDTH}"),
    })
}
