//! Leaving the relationships that have ended out of a standard link's views.

use crate::model::Element;
use crate::store::relation::Bound;
use crate::store::sql::Sql;

/// The WHERE clause for the link's rows `s`, if the link has effectivity satellites. A relationship has ended if its
/// newest row is a deletion in one of them, and is a row in force in none.
pub fn unless_ended(satellites: &[&Element], bound: Bound) -> Option<Sql> {
    if satellites.is_empty() {
        return None;
    }

    let mut conditions = Vec::new();
    for satellite in satellites {
        let mut has_ended = vec![sql!("e.deleted")];
        for other in satellites
            .iter()
            .filter(|other| other.table != satellite.table)
        {
            has_ended.push(lacks_newest_row(
                other,
                ["o", "e"],
                bound,
                sql!("not o.deleted"),
            ));
        }
        conditions.push(lacks_newest_row(
            satellite,
            ["e", "s"],
            bound,
            Sql::all(has_ended),
        ));
    }
    Some(sql!(
        "\nwhere {conditions}",
        conditions = Sql::all(conditions)
    ))
}

fn lacks_newest_row(
    satellite: &Element,
    [alias, outer]: [&'static str; 2],
    bound: Bound,
    condition: Sql,
) -> Sql {
    sql!(
        file "lacks_newest_row",
        satellite = satellite.table,
        alias,
        outer,
        hk = satellite.hk,
        held = bound.holds(alias),
        newer = bound.holds("n"),
        condition,
    )
}
