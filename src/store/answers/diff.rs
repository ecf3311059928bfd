//! One state of a table against another. The statement is `sql/diff.sql`.

use super::columns::{alias, aliased, counter, shown, shown_sum, sortable, stored_columns};
use super::expression::{self, all_hold};
use super::term::{Term, joins_for};
use super::terms::{Amount, Formula};
use crate::error::Result;
use crate::model::{Element, Storage, StoredField};
use crate::store::Bound;
use crate::store::answers::Sight;
use crate::store::sql::Sql;
use crate::value::Row;

#[derive(Clone)]
pub struct Query<'a> {
    pub element: &'a Element,
    /// The fields on which a removed and an added row must agree to be one change.
    pub matched: Vec<StoredField>,
    /// All other fields.
    pub others: Vec<StoredField>,
    /// Whether the matched fields tell rows apart well enough to pair any.
    pub pairs: bool,
    /// Those whose net effect is wanted.
    pub summed: Vec<Amount>,
    pub conditions: Vec<Formula>,
    /// Each row's own amounts are wanted too.
    pub has_amounts: bool,
}

/// The two states that are compared.
#[derive(Clone, Copy)]
pub struct States {
    pub before: Bound,
    pub after: Bound,
}

/// A row that the later state has more or less often than the earlier one.
#[derive(Clone, Default)]
pub struct DifferingRow {
    /// How much more often. It is negative for a row that was removed.
    pub counter: i64,
    /// It is the old or the new side of one change.
    pub is_paired: bool,
    pub matched: Row,
    pub others: Row,
    /// By how much it, or its pair, moves the number of rows and then each sum.
    pub net_effects: Row,
    /// If they are wanted, what it adds to each sum, even if it is only the other side of a moved line.
    pub amounts: Row,
}

impl Query<'_> {
    /// Streams the rows that differ. Of a pair, the old one comes first, and the new one next.
    pub fn read(
        &self,
        sight: Sight,
        states: States,
        mut each: impl FnMut(&DifferingRow) -> Result<()>,
    ) -> Result<()> {
        let mut row = DifferingRow::default();

        sight.stream(&self.statement(sight, states), |received| {
            row.counter = received.take()?;
            row.is_paired = received.take()?;
            received.values_into(self.matched.len(), &mut row.matched)?;
            received.values_into(self.others.len(), &mut row.others)?;
            received.values_into(self.summed.len() + 1, &mut row.net_effects)?;
            received.values_into(self.amounts().len(), &mut row.amounts)?;

            each(&row)
        })?;
        Ok(())
    }

    pub fn amounts(&self) -> &[Amount] {
        if self.has_amounts { &self.summed } else { &[] }
    }

    /// All that its conditions and sums name.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let sums = self.summed.iter().map(|amount| &amount.formula);

        self.conditions
            .iter()
            .chain(sums)
            .flat_map(Formula::columns)
    }

    fn statement(&self, sight: Sight, states: States) -> Sql {
        let fields = || self.matched.iter().chain(&self.others);
        let stored_columns = stored_columns(self.element);

        let field_terms: Vec<Term> = fields().cloned().map(Term::Field).collect();
        let mut terms: Vec<&Term> = field_terms.iter().collect();
        terms.extend(self.terms());

        // The first effect is that on the number of rows.
        let mut amounts = vec![(sql!("1"), 0)];
        amounts.extend(
            self.summed
                .iter()
                .map(|sum| (expression::amount(&sum.formula), sum.formula.scale())),
        );
        let mut effects = Vec::new();
        let mut net_effects = Vec::new();
        for (number, (amount, scale)) in amounts.into_iter().enumerate() {
            effects.push(sql!(
                r#"case when s."is asked" then s."its counter" * {amount} end as e{number}"#,
                amount,
                number
            ));
            let net = sql!(
                "case when is_paired then sum(e{number}) over alike else e{number} end",
                number
            );
            net_effects.push(shown_sum(&net, scale));
        }

        for (number, sum) in self.amounts().iter().enumerate() {
            let amount = expression::amount(&sum.formula);
            effects.push(sql!(
                r#"abs(s."its counter") * {amount} as a{number}"#,
                amount,
                number
            ));
            net_effects.push(shown_sum(&sql!("a{number}", number), sum.formula.scale()));
        }

        let sorted = |field: &StoredField| sortable(value(field), field.ty);
        let mut order: Vec<Sql> = self.matched.iter().map(sorted).collect();
        order.push(sql!("counter"));
        order.extend(self.others.iter().map(sorted));

        sql!(
            file "diff",
            fields = aliased(fields()),
            stored_columns,
            counted_rows = self.counted_rows(sight, states, &stored_columns),
            effects = Sql::leading(effects),
            joins = joins_for(self.element, &terms, states.after, sight.txn.topology),
            conditions = all_hold(&self.conditions),
            may_pair = self.pairs,
            shown_fields = Sql::list(fields().map(|field| shown(value(field), field.ty))),
            net_effects = Sql::list(net_effects),
            matched = Sql::list(self.matched.iter().map(value)),
            order = Sql::list(order),
        )
    }

    /// Rows with counters that add up to the difference.
    fn counted_rows(&self, sight: Sight, states: States, stored_columns: &Sql) -> Sql {
        let Element { table, hk, .. } = self.element;
        let written_between = sql!(
            "{later} and {after} and not {before}",
            later = states.before.narrows_later_rows(),
            after = states.after.holds("s"),
            before = states.before.holds("s")
        );

        let [baseline, is_asked] = if sight.stand_ins.are_since_close {
            [r#"s."its baseline""#, r#"s."is asked""#]
        } else {
            ["0", "true"]
        };

        match self.element.storage() {
            Storage::Keys | Storage::Transactions | Storage::Counters => sql!(
                file "diff_records",
                stored_columns,
                counter = counter(sight, self.element),
                baseline,
                is_asked,
                table,
                written_between,
            ),
            Storage::Versions => sql!(
                file "diff_versions",
                stored_columns,
                table,
                hk,
                written_between,
                earlier = states.before.holds("s"),
                later = states.after.holds("s"),
            ),
        }
    }
}

/// A field in the statement's rows `c`.
fn value(field: &StoredField) -> Sql {
    sql!("c.{alias}", alias = alias(field))
}
