//! The tables that a model asks for.

use super::shape::Shape;
use crate::model::{Element, Ident, Model, Scd, Table};

/// A table as the model wants it.
pub struct Wanted<'a> {
    pub table: Table,
    pub shape: Shape,
    /// A derived table has none.
    pub element: Option<&'a Element>,
    /// The element whose hash key it shares.
    pub beside: Option<&'a Element>,
    /// A summary's link.
    pub summed: Option<&'a Element>,
    /// Loads change its rows, and do not only insert.
    pub is_updated: bool,
    /// Before format 3, one satellite's deletion blanked its type 1 values in all versions.
    pub may_have_blanked_values: bool,
    /// Each earlier name that one of its columns may have had, with today's.
    pub renamed_columns: Vec<(Ident, Ident)>,
}

impl<'a> Wanted<'a> {
    /// Whether the table or its views have a column of this name.
    pub fn has_column(&self, name: &Ident) -> bool {
        let is_shown = |element: &Element| {
            let mut roles = element.keyed().roles().iter();
            roles.any(|role| role.hk == *name)
                || element.fields.iter().any(|field| field.name == *name)
        };
        self.shape.column(name).is_some() || self.element.or(self.summed).is_some_and(is_shown)
    }

    fn derived(table: Table, shape: Shape, beside: &'a Element) -> Self {
        Wanted {
            table,
            shape,
            element: None,
            beside: Some(beside),
            summed: None,
            is_updated: false,
            may_have_blanked_values: false,
            renamed_columns: beside.renamed_columns(),
        }
    }
}

/// Parents first.
pub fn wanted_tables(model: &Model) -> Vec<Wanted<'_>> {
    let mut wanted = Vec::new();

    for element in &model.elements {
        wanted.push(Wanted {
            table: element.layout(),
            shape: Shape::of_element(model, element),
            element: Some(element),
            beside: element
                .parent()
                .filter(|_| element.validity().is_none())
                .map(AsRef::as_ref),
            summed: None,
            is_updated: element.has_end_dates(),
            may_have_blanked_values: false,
            renamed_columns: element.renamed_columns(),
        });
    }
    for dimension in &model.dimensions {
        let shape = Shape::of_dimension(dimension);
        let satellites = dimension.satellites.iter();

        wanted.push(Wanted {
            is_updated: true,
            renamed_columns: satellites
                .flat_map(|satellite| satellite.renamed_columns())
                .collect(),
            may_have_blanked_values: dimension.satellites.len() > 1
                && dimension
                    .attributes
                    .iter()
                    .any(|attribute| attribute.scd == Scd::Type1),
            ..Wanted::derived(dimension.layout(), shape, &dimension.hub)
        });
    }
    for pit in &model.pits {
        let mut table = Wanted::derived(pit.layout(), Shape::of_pit(pit), &pit.of);

        for satellite in &pit.satellites {
            for former in &satellite.was {
                let renamed = |suffix| {
                    (
                        former.affixed("sat_", suffix),
                        satellite.table.affixed("", suffix),
                    )
                };
                table
                    .renamed_columns
                    .extend(["_hk", "_ldts", "_seq"].map(renamed));
            }
        }
        wanted.push(table);
    }
    for bridge in &model.bridges {
        let shape = Shape::of_bridge(bridge);
        let steps = bridge.steps.iter();

        wanted.push(Wanted {
            renamed_columns: steps.flat_map(|step| step.link.renamed_columns()).collect(),
            ..Wanted::derived(bridge.layout(), shape, &bridge.start().hub)
        });
    }

    for summary in &model.summaries {
        wanted.push(Wanted {
            table: summary.layout(),
            shape: Shape::of_summary(model, summary),
            element: None,
            beside: None,
            summed: Some(&summary.link),
            is_updated: true,
            may_have_blanked_values: false,
            renamed_columns: summary.renamed_columns(),
        });
    }

    wanted
}
