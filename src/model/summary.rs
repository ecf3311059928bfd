//! A summary: the totals of a link's measures by some groups, kept up load by load.

use std::sync::Arc;

use super::element::Element;
use super::ident::Ident;
use super::stored_field::{Place, StoredField};
use crate::expression::Expression;
use crate::index::RoleIndex;
use crate::value::Type;

#[derive(Clone, Debug)]
pub struct Summary {
    pub table: Ident,
    pub link: Arc<Element>,
    pub groups: Vec<SummaryGroup>,
}

/// One column of a summary's `by`.
#[derive(Clone, Debug)]
pub struct SummaryGroup {
    pub name: Ident,
    /// As the model has it.
    pub text: String,
    /// The names that it has had under its columns' earlier names.
    pub was: Vec<Ident>,
    /// A part of a hub's key, or an expression of the link's own columns.
    pub formula: Expression<StoredField>,
}

impl Summary {
    pub const VIEW_SUFFIXES: &[&str] = &["_current", "_as_of"];

    /// The roles whose hash keys its table has.
    pub fn roles(&self) -> Vec<RoleIndex> {
        let mut roles = Vec::new();
        for field in self.groups.iter().filter_map(SummaryGroup::hub_key) {
            if let Place::Hub(role) = field.place
                && !roles.contains(&role)
            {
                roles.push(role);
            }
        }
        roles
    }

    /// The columns of those hash keys.
    pub fn role_keys(&self) -> Vec<Ident> {
        let roles = self.roles().into_iter();
        roles
            .map(|role| self.link.roles()[role].hk.clone())
            .collect()
    }

    /// The groups whose values its table has.
    pub fn value_groups(&self) -> impl Iterator<Item = &SummaryGroup> {
        self.groups.iter().filter(|group| group.hub_key().is_none())
    }

    /// The column that counts the rows in which a measure is NULL. `measure` is its place among the link's.
    pub fn null_rows_column(measure: usize) -> Ident {
        Ident::built_in("null_rows").affixed("", &format!("_{}", measure + 1))
    }

    /// Each earlier name that a column of its table or views may have had, with today's.
    pub fn renamed_columns(&self) -> Vec<(Ident, Ident)> {
        let mut renamed = self.link.renamed_columns();
        for group in &self.groups {
            for former in &group.was {
                renamed.push((former.clone(), group.name.clone()));
            }
        }
        renamed
    }
}

impl SummaryGroup {
    /// The part of a hub's key that it is, if it is one.
    pub fn hub_key(&self) -> Option<&StoredField> {
        match &self.formula {
            Expression::Column(field, _) if field.place != Place::Own => Some(field),
            _ => None,
        }
    }

    /// A period is stored as its first day, from which any longer period follows too.
    pub fn stored_type(&self) -> Type {
        match self.formula {
            Expression::Period(..) => Type::Date,
            _ => self.formula.ty(),
        }
    }
}
