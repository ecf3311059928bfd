//! A summary's view `_current`, and its function `_as_of`.

use super::views::{ViewColumn, Views};
use crate::model::{Ident, Measure, Summary, SummaryGroup};
use crate::store::answers::columns::scaled_sum;
use crate::store::answers::expression::in_own_type;
use crate::store::answers::summarised::in_summary;
use crate::store::answers::terms::formula_of;
use crate::store::citus::Topology;
use crate::store::relation::{Bound, joins};
use crate::store::sql::Sql;
use crate::store::summary;
use crate::value::Type;

pub fn views_of(summary: &Summary, topology: Topology) -> Views {
    let link = &summary.link;
    let shown = summary_columns(summary);
    let hub_keys = || summary.groups.iter().filter_map(SummaryGroup::hub_key);
    let in_force = |bound: Bound| {
        sql!(
            file "summary_current",
            columns = Sql::list(&shown),
            records = summary::standing(summary, bound),
            joins = joins(link, hub_keys(), false, topology),
            held = bound.holds("s"),
            groups = Sql::list(1..=summary.groups.len()),
        )
    };

    let mut tables = vec![summary.table.clone()];
    tables.extend(hub_keys().map(|field| link.holder(field.place).table.clone()));
    Views {
        tables,
        ..Views::new(
            &summary.table,
            &Vec::from_iter(&shown),
            in_force,
            None,
            topology,
        )
    }
}

/// Its groups, its rows and its measures.
fn summary_columns(summary: &Summary) -> Vec<ViewColumn> {
    let mut columns = Vec::new();
    for group in &summary.groups {
        let formula = in_summary(summary, &formula_of(&group.formula));
        columns.push(ViewColumn {
            name: group.name.clone(),
            ty: group.formula.ty(),
            value: in_own_type(&formula.expect("a summary has its own groups")),
        });
    }

    columns.push(ViewColumn {
        name: Ident::built_in("rows"),
        ty: Type::Bigint,
        value: sql!("sum(s.rows)::bigint"),
    });
    for Measure { name, formula, .. } in &summary.link.reporting.measures {
        columns.push(ViewColumn {
            name: name.clone(),
            ty: Type::Numeric(None),
            value: scaled_sum(&sql!("sum(s.{name})", name), formula.scale()),
        });
    }
    columns
}
