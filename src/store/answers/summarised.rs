//! Putting a question about a link to one of its summaries.

use super::term::Term;
use super::terms::{Formula, formula_of};
use crate::expression::Expression;
use crate::model::{Place, StoredField, Summary, SummaryGroup};

/// The same formula over a summary's table. There is none if that table cannot tell its value.
///
/// The table has the link's names for the hash keys of its roles. So it reaches their hubs, and the
/// satellites of those, as the link does.
pub fn in_summary(summary: &Summary, formula: &Formula) -> Option<Formula> {
    let roles = summary.roles();
    formula.rewritten(&|part| {
        if let Expression::Column(term, _) = part
            && term.follows_from_key()
            && term.role().is_some_and(|role| roles.contains(&role))
        {
            return Some(part.clone());
        }
        summary
            .groups
            .iter()
            .find_map(|group| from_group(group, part))
    })
}

/// Which of the link's measures has this formula.
pub fn measure_of(summary: &Summary, formula: &Formula) -> Option<usize> {
    let mut measures = summary.link.reporting.measures.iter();
    measures.position(|measure| formula_of(&measure.formula) == *formula)
}

/// The formula as the group's column gives it, if that alone does.
fn from_group(group: &SummaryGroup, wanted: &Formula) -> Option<Formula> {
    // A column that several hubs share may be read from any of them.
    if let Some(stored) = group.hub_key() {
        let is_that_key = matches!(wanted, Expression::Column(Term::Field(field), _) if field.name == stored.name);
        return is_that_key.then(|| formula_of(&group.formula));
    }

    let column = formula_of(&Expression::from(StoredField {
        name: group.name.clone(),
        ty: group.stored_type(),
        field: group.formula.columns().first()?.field,
        place: Place::Own,
        column: group.name.clone(),
    }));

    match (&formula_of(&group.formula), wanted) {
        (
            Expression::Period(stored, stored_date, stored_zone),
            Expression::Period(period, date, zone),
        ) => {
            let follows = stored.lies_within(*period) && stored_date == date && stored_zone == zone;
            follows.then(|| Expression::Period(*period, column.into(), None))
        }
        (stored, _) => (stored == wanted).then_some(column),
    }
}
