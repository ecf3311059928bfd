//! What the names in an expression stand for, in an element or in a source.

use super::element::Element;
use super::reporting::Check;
use super::source::Source;
use super::stored_field::{Place, StoredField};
use crate::error::suggest;
use crate::expression::{Aggregates, Expression, Language};
use crate::index::ColumnIndex;
use crate::value::Type;

impl Element {
    /// The fields that a name stands for: a column, or else the business key of a link's role.
    pub fn fields_named(&self, name: &str) -> Result<Vec<StoredField>, String> {
        let name = name.trim().to_lowercase();
        let fields = self.distinct_fields();
        let find = |name: &str| fields.iter().find(|field| *field.name == *name).cloned();

        if let Some(field) = find(&name) {
            return Ok(vec![field]);
        }

        let roles = self.keyed().roles();
        if let Some(role) = roles.iter().find(|role| *role.name == name) {
            let key = role.fields.iter().map(|part| &self.fields[part]);
            return Ok(key.filter_map(|part| find(&part.name)).collect());
        }

        let field_names = fields.iter().map(|field| &field.name);
        let role_names = roles.iter().map(|role| &role.name);
        let measure_names = self.reporting.measures.iter().map(|measure| &measure.name);
        let advice = suggest(&name, field_names.chain(role_names).chain(measure_names));
        Err(format!("{} has no column `{name}`; {advice}", self.table))
    }

    /// The value that a name stands for in an expression. A key that ignores letter case is compared so too.
    pub fn value_named(&self, name: &str) -> Result<Expression<StoredField>, String> {
        if name == "counter" {
            return Err("each sum is multiplied by `counter` anyway; leave it out".into());
        }

        let field = match <[StoredField; 1]>::try_from(self.fields_named(name)?) {
            Ok([field]) => field,
            Err(parts) => {
                return Err(format!(
                    "the key of `{name}` has several parts; name one, such as `{}`",
                    parts[0].name
                ));
            }
        };
        let is_folded = field.ty == Type::Text && self.ignores_case(field.field);
        let value = Expression::from(field);

        Ok(if is_folded {
            Expression::Folded(value.into())
        } else {
            value
        })
    }

    /// The column of this name, if it can be summed.
    pub fn amount_named(&self, name: &str) -> Result<StoredField, String> {
        match self.fields_named(name)?.pop() {
            Some(field) if field.ty.is_number() && field.place == Place::Own => Ok(field),
            _ => Err(format!(
                "`{name}` is no numeric column of {}; group by it with --by instead",
                self.table
            )),
        }
    }
}

impl Source {
    /// Reads a condition on one of its rows, or with aggregates on a whole batch.
    pub fn condition(
        &self,
        text: &str,
        aggregates: Aggregates,
    ) -> Result<Expression<ColumnIndex>, String> {
        let name = |name: &str| {
            let Some(index) = self.column(name) else {
                let advice = suggest(name, self.columns.iter().map(|column| &column.name));
                return Err(format!(
                    "source `{}` has no column `{name}`; {advice}",
                    self.name
                ));
            };

            let column = &self.columns[index];
            let value = Expression::Column(index, column.ty);
            let is_folded = column.ignores_case && column.ty == Type::Text;
            Ok(if is_folded {
                Expression::Folded(value.into())
            } else {
                value
            })
        };

        let language = Language {
            name: &name,
            calendar: self.calendar(),
            aggregates,
        };
        language.condition(text)
    }

    pub fn check(&self, text: &str) -> Result<Check, String> {
        Ok(Check {
            text: text.trim().into(),
            condition: self.condition(text, Aggregates::Required)?,
        })
    }
}
