//! A source's rows, put together again from the tables that it feeds. The statement is
//! `sql/export.sql`.

use super::columns::{alias, aliased, counter, shown, sortable, upper_case};
use crate::error::Result;
use crate::index::ColumnIndex;
use crate::model::{Column, Element, Source, StoredField};
use crate::rules::cdc::deletes_from;
use crate::store::Bound;
use crate::store::answers::Sight;
use crate::store::relation::{joins, state};
use crate::store::sql::Sql;
use crate::value::{Row, Type};

pub struct Query<'a> {
    pub source: &'a Source,
    /// The first has a row for each row of the source. Each later one is looked up by columns of
    /// those before it.
    pub tables: Vec<&'a Element>,
    pub columns: Vec<ColumnIndex>,
    pub bound: Bound,
}

pub struct ExportedRow<'a> {
    /// How often the source had it.
    pub times: i64,
    pub values: &'a Row,
}

/// One of the query's tables, as the statement names it.
struct Part<'a> {
    /// Such as `e0`.
    name: Sql,
    element: &'a Element,
    fields: Vec<StoredField>,
}

/// A source's column, as some part holds it.
struct Value {
    sql: Sql,
    ty: Type,
}

/// How many rows of an element are in force.
pub fn count_rows(sight: Sight, element: &Element, bound: Bound) -> Result<u64> {
    let rows = state(element, bound);

    sight.count(&sql!("select count(*) from {rows} s", rows))
}

impl Query<'_> {
    pub fn read(
        &self,
        sight: Sight,
        mut each: impl FnMut(ExportedRow) -> Result<()>,
    ) -> Result<()> {
        let mut values = Row::default();

        sight.stream(&self.statement(sight), |received| {
            let times = received.take()?;
            received.values_into(self.columns.len(), &mut values)?;

            each(ExportedRow {
                times,
                values: &values,
            })
        })?;
        Ok(())
    }

    fn statement(&self, sight: Sight) -> Sql {
        let mut parts = Vec::new();
        for (number, &element) in self.tables.iter().enumerate() {
            parts.push(Part {
                name: sql!("e{number}", number),
                element,
                fields: element.distinct_fields(),
            });
        }

        let states = parts.iter().map(|part| part.state(sight, self.bound));
        let lookups = parts.iter().skip(1).map(|part| self.lookup(part, &parts));
        let values = || {
            let columns = self.columns.iter();
            columns.filter_map(|&column| first_value(&parts, &self.source.columns[column]))
        };

        sql!(
            file "export",
            states = Sql::list(states),
            columns = Sql::list(values().map(|value| shown(value.sql, value.ty))),
            lookups = Sql::join(lookups, "\n"),
            order = Sql::list(values().map(|value| sortable(value.sql, value.ty))),
        )
    }

    /// Joins a part by its business key. A constant in that key need not be compared.
    fn lookup(&self, part: &Part, parts: &[Part]) -> Sql {
        let columns = self.source.columns_of(part.element);
        let key_fields = part.element.business_key().iter();

        let mut part_key = Vec::new();
        let mut knpart_key = Vec::new();
        for index in key_fields.filter_map(|field| columns[field]) {
            if self.source.constant(index).is_some() {
                continue;
            }

            let column = &self.source.columns[index];
            let comparable = |value: Value| value.as_key(column);
            part_key.extend(part.value(column).map(comparable));
            knpart_key.extend(first_value(parts, column).map(comparable));
        }

        // A key that a CDC deletion has removed takes the source's row with it.
        let kind = if deletes_from(self.source, part.element) {
            "inner"
        } else {
            "left"
        };
        sql!(
            "{kind} join {name} on array[{part_key}]::text[] = array[{knpart_key}]::text[]",
            kind,
            name = part.name,
            part_key = Sql::list(part_key),
            knpart_key = Sql::list(knpart_key)
        )
    }
}

/// The column in the first part that has it.
fn first_value(parts: &[Part], column: &Column) -> Option<Value> {
    parts.iter().find_map(|part| part.value(column))
}

impl Part<'_> {
    /// Its rows in force, with their business keys.
    fn state(&self, sight: Sight, bound: Bound) -> Sql {
        sql!(
            "{name} as materialized \
             (select {counter}::bigint as times, {fields} from {rows} s{joins})",
            name = self.name,
            counter = counter(sight, self.element),
            fields = aliased(&self.fields),
            rows = state(self.element, bound),
            joins = joins(self.element, &self.fields, false, sight.txn.topology)
        )
    }

    fn value(&self, column: &Column) -> Option<Value> {
        let field = self.fields.iter().find(|field| field.name == column.name)?;

        Some(Value {
            sql: sql!("{name}.{alias}", name = self.name, alias = alias(field)),
            ty: field.ty,
        })
    }
}

impl Value {
    /// As text that is equal for two values just if their hash keys are.
    fn as_key(&self, column: &Column) -> Sql {
        let value = &self.sql;

        match self.ty {
            Type::Numeric(_) => sql!("trim_scale({value})::text", value),
            _ if column.ignores_case => upper_case(sql!("{value}::text", value)),
            _ => sql!("{value}::text", value),
        }
    }
}
