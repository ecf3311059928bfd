//! Statements in which some lines are repeated, such as once for each satellite.
//!
//! The repeated lines stand between the comments `-- for each …` and `-- end`.

use crate::store::sql::{Fragment, Sql};

const BLOCK_START: &str = "-- for each ";
const BLOCK_END: &str = "-- end\n";

/// The values of some of a template's `{slots}`.
#[derive(Default)]
pub struct Slots(Vec<(&'static str, Sql)>);

impl Slots {
    pub fn with(mut self, name: &'static str, value: impl Fragment) -> Slots {
        self.0.push((name, sql!("{value}", value)));
        self
    }
}

/// Fills each block once for each of the `items`, whose slots go before the `common` ones.
pub fn fill(template: &'static str, common: &Slots, items: &[Slots]) -> Sql {
    let mut parts = Vec::new();
    let mut rest = template;

    while let Some((before, heading_and_after)) = rest.split_once(BLOCK_START)
        && let Some((_heading, block_and_after)) = heading_and_after.split_once('\n')
        && let Some((block, after)) = block_and_after.split_once(BLOCK_END)
    {
        parts.push(fill_part(before, &[common]));
        for item in items {
            parts.push(fill_part(block, &[item, common]));
        }
        rest = after;
    }
    parts.push(fill_part(rest, &[common]));

    Sql::join(parts, "\n")
}

fn fill_part(part: &'static str, slots: &[&Slots]) -> Sql {
    let mut values: Vec<(&str, &dyn Fragment)> = Vec::new();

    for (name, value) in slots.iter().flat_map(|slots| &slots.0) {
        values.push((name, value));
    }

    Sql::fill(part.trim_end(), &values)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUM: &str = "\
select {n}
  -- for each term
  -- A comment.
  + {n} * {factor}
  -- end
from t
";

    fn sum_of(terms: &[i64]) -> String {
        let common = Slots::default().with("n", 0_i64).with("factor", 10_i64);
        let terms = terms.iter().map(|term| Slots::default().with("n", term));

        fill(SUM, &common, &terms.collect::<Vec<_>>()).numbered()
    }

    #[test]
    fn a_block_is_filled_for_each_item_with_its_own_slots_first() {
        assert_eq!(sum_of(&[1, 2]), "select 0\n  + 1 * 10\n  + 2 * 10\nfrom t");
    }

    #[test]
    fn a_block_with_no_items_is_left_out() {
        assert_eq!(sum_of(&[]), "select 0\nfrom t");
    }
}
