//! What a question's names stand for: an element's columns, and the attributes of its hubs.

use std::sync::Arc;

use jiff::tz::TimeZone;

use crate::error::{Error, Result, quoted, suggest};
use crate::expression::{Aggregates, Comparison, Expression, Language, Period};
use crate::index::RoleIndex;
use crate::ledger::Closing;
use crate::model::{Element, Model, Place, Storage, StoredField};
use crate::store::Bound;
use crate::store::citus::Topology;
use crate::store::relation::{column, joins, role_hk, state};
use crate::store::sql::Sql;
use crate::value::Type;

pub type Formula = Expression<Term>;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Field(StoredField),
    Attribute(Attribute),
}

/// A column of a satellite, as of the instant that is asked about.
#[derive(Clone, Debug)]
pub struct Attribute {
    satellite: Arc<Element>,
    /// The role whose hub it hangs on. With none, it hangs on the element's own key.
    role: Option<RoleIndex>,
    field: StoredField,
}

/// A sum, under the name that it is shown by.
#[derive(Clone)]
pub struct Amount {
    pub name: String,
    pub formula: Formula,
}

/// What tells whether a row lies in a closed period.
pub struct PeriodTest {
    pub date: StoredField,
    pub condition: Formula,
}

/// Reads the expressions of a question about one element.
pub struct Terms<'a> {
    pub model: &'a Model,
    pub element: &'a Element,
}

impl Terms<'_> {
    /// With no texts, they are the element's measures.
    pub fn amounts(&self, texts: &[String]) -> Result<Vec<Amount>> {
        let measures = self
            .element
            .reporting
            .measures
            .iter()
            .map(|own| own.name.to_string());
        let texts = if texts.is_empty() {
            measures.collect()
        } else {
            texts.to_vec()
        };

        let amount = |text: String| {
            let formula = self.language(&|name| self.amount(name)).number(&text);
            Ok(Amount {
                formula: formula.map_err(|why| slip("--sum", &text, &why))?,
                name: text.trim().into(),
            })
        };
        texts.into_iter().map(amount).collect()
    }

    /// All must hold.
    pub fn conditions(&self, texts: &[String]) -> Result<Vec<Formula>> {
        let condition = |text: &String| {
            let formula = self.language(&|name| self.compared(name)).condition(text);
            formula.map_err(|why| slip("--where", text, &why))
        };

        texts.iter().map(condition).collect()
    }

    /// Each with its heading. A hub gives a group for each part of its key.
    pub fn groups(&self, text: &str) -> Result<Vec<(String, Formula)>> {
        if let Ok(fields) = self.element.fields_named(text) {
            return Ok(fields
                .into_iter()
                .map(|field| (field.name.to_string(), formula(field)))
                .collect());
        }

        let group = self.language(&|name| self.value(name)).value(text);
        let group = group.map_err(|why| slip("--by", text, &why))?;
        Ok(vec![(text.trim().to_lowercase(), group)])
    }

    /// A link's period up to this canonical date, by today's model. It has no totals yet.
    pub fn period_through(&self, through: &str) -> Result<Closing> {
        let Some(period) = self.element.reporting.period else {
            return Err(Error::usage(format!(
                "{} has no `period`; in the model, name its business date by that key",
                self.element.table
            )));
        };

        Ok(Closing {
            table: self.element.table.to_string(),
            column: self.element.fields[period].name.to_string(),
            zone: self
                .model
                .zone_of(self.element)
                .and_then(TimeZone::iana_name)
                .unwrap_or("UTC")
                .into(),
            through: through.into(),
            totals: Vec::new(),
            accepts: false,
        })
    }

    pub fn period_test(&self, period: &Closing) -> Result<PeriodTest> {
        let fields = self.element.distinct_fields();
        let is_date = |field: &StoredField| {
            let mut names = self.element.fields[field.field]
                .was
                .iter()
                .chain([&field.name]);
            names.any(|name| **name == period.column) && field.ty.has_date()
        };
        let Some(date) = fields.into_iter().find(is_date) else {
            return Err(Error::usage(format!(
                "{} was closed by the date `{}`, which it no longer has; close it by its `period` with \
                 `rawvault close {} --accept --reason TEXT`",
                period.table, period.column, self.element.name
            )));
        };

        let zone = TimeZone::get(&period.zone).ok();
        let day = Expression::Period(Period::Day, formula(date.clone()).into(), zone);
        let last_day = Expression::Literal(period.through.clone(), Type::Text);
        Ok(PeriodTest {
            date,
            condition: Expression::Compare(day.into(), Comparison::AtMost, last_day.into()),
        })
    }

    fn language<'l>(
        &'l self,
        name: &'l dyn Fn(&str) -> Result<Formula, String>,
    ) -> Language<'l, Term> {
        Language {
            name,
            zone: self.model.zone_of(self.element),
            aggregates: Aggregates::Refused,
        }
    }

    fn amount(&self, name: &str) -> Result<Formula, String> {
        if name.contains('.') || self.measure(name).is_some() {
            return self.value(name);
        }
        self.element.amount_named(name).map(formula)
    }

    fn measure(&self, name: &str) -> Option<Formula> {
        let mut measures = self.element.reporting.measures.iter();
        let measure = measures.find(|measure| *measure.name == *name)?;
        Some(formula_of(&measure.formula))
    }

    fn value(&self, name: &str) -> Result<Formula, String> {
        if let Some((owner, column)) = name.split_once('.') {
            let attribute = self.attribute(owner, column)?;
            let ty = attribute.field.ty;
            return Ok(Expression::Column(Term::Attribute(attribute), ty));
        }
        if let Some(measure) = self.measure(name) {
            return Ok(measure);
        }

        match <[StoredField; 1]>::try_from(self.element.fields_named(name)?) {
            Ok([field]) => Ok(formula(field)),
            Err(parts) => Err(format!(
                "the key of `{name}` has several parts; name one, such as `{}`",
                parts[0].name
            )),
        }
    }

    /// A key that ignores letter case is compared so too.
    fn compared(&self, name: &str) -> Result<Formula, String> {
        let value = self.value(name)?;

        let is_folded = match &value {
            Expression::Column(Term::Field(own), Type::Text) => {
                self.element.ignores_case(own.field)
            }
            _ => false,
        };
        Ok(if is_folded {
            Expression::Folded(value.into())
        } else {
            value
        })
    }

    /// `owner` is a satellite's name or table, or a role.
    fn attribute(&self, owner: &str, column: &str) -> Result<Attribute, String> {
        let roles = self.element.keyed().roles();
        let is_of_role = |own: &Attribute| own.role.is_some_and(|role| *roles[role].name == *owner);
        let is_of_satellite =
            |own: &Attribute| *own.satellite.name == *owner || *own.satellite.table == *owner;

        let mut found = self.attributes();
        found.retain(|own| *own.field.name == *column && (is_of_role(own) || is_of_satellite(own)));

        // A role's own name settles which of a hub's roles is meant.
        if found.iter().any(is_of_role) {
            found.retain(is_of_role);
        }

        let name = format!("{owner}.{column}");
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => {
                let known = self
                    .attributes()
                    .into_iter()
                    .map(|own| format!("{}.{}", own.satellite.name, own.field.name));
                Err(format!(
                    "no satellite of its hubs has `{name}`; {}",
                    suggest(&name, known)
                ))
            }
            _ => Err(format!(
                "`{name}` fits several; write a role's name, or a satellite's table, before the point"
            )),
        }
    }

    /// The columns of all satellites that hang on the element's key, or on the hub of a role.
    fn attributes(&self) -> Vec<Attribute> {
        let keyed = self.element.keyed();
        let hubs = keyed
            .roles()
            .iter_enumerated()
            .map(|(index, role)| (Some(index), &role.hub.table));
        let mut attributes = Vec::new();

        for (role, parent) in hubs.chain([(None, &keyed.table)]) {
            let satellites = self
                .model
                .elements
                .iter()
                .filter(|own| has_one_row_for_a_key(own));

            for satellite in satellites.filter(|own| own.keyed().table == *parent) {
                for field in satellite.payload().iter() {
                    attributes.push(Attribute {
                        satellite: satellite.clone(),
                        role,
                        field: satellite.locate(field),
                    });
                }
            }
        }

        attributes
    }
}

fn has_one_row_for_a_key(element: &Element) -> bool {
    element.parent().is_some()
        && element.storage() == Storage::Versions
        && !element.traits().has_members
}

fn formula(field: StoredField) -> Formula {
    let ty = field.ty;

    Expression::Column(Term::Field(field), ty)
}

/// An expression of the model, for a question.
pub fn formula_of(expression: &Expression<StoredField>) -> Formula {
    let as_term = |part: &Expression<StoredField>| match part {
        Expression::Column(field, _) => Some(formula(field.clone())),
        _ => None,
    };
    expression
        .rewritten(&as_term)
        .expect("each column has been replaced")
}

fn slip(flag: &str, text: &str, why: &str) -> Error {
    Error::usage(format!("{flag} {}: {why}", quoted(text.trim())))
}

impl Term {
    /// Whether the element's own table has it.
    pub fn is_own(&self) -> bool {
        matches!(self, Term::Field(field) if field.place == Place::Own)
    }

    /// Its name, if a change of its value alone writes no new version. `element` is the one that is asked about.
    pub fn untracked_name(&self, element: &Element) -> Option<String> {
        let (owner, field) = match self {
            Term::Field(field) => (element, field),
            Term::Attribute(attribute) => (attribute.satellite(), &attribute.field),
        };
        let is_versioned =
            owner.storage() == Storage::Versions && owner.payload().contains(field.field);

        (is_versioned && !owner.tracked.contains(&field.field)).then(|| field.name.to_string())
    }

    /// The role whose hub, or whose hub's satellite, has it.
    pub(super) fn role(&self) -> Option<RoleIndex> {
        match self {
            Term::Field(StoredField {
                place: Place::Hub(role),
                ..
            }) => Some(*role),
            Term::Field(_) => None,
            Term::Attribute(attribute) => attribute.role,
        }
    }

    /// [`joins_for`] reaches its table.
    pub(super) fn column(&self) -> Sql {
        match self {
            Term::Field(field) => column(field),
            Term::Attribute(own) => sql!(
                "{alias}.{name}",
                alias = own.alias(),
                name = own.field.column
            ),
        }
    }
}

impl PartialEq for Attribute {
    fn eq(&self, other: &Self) -> bool {
        self.satellite.table == other.satellite.table
            && self.role == other.role
            && self.field == other.field
    }
}

impl Attribute {
    pub fn satellite(&self) -> &Element {
        &self.satellite
    }

    /// A digest stands for the table's name, which may leave no room for the role.
    fn alias(&self) -> Sql {
        let table = xxhash_rust::xxh3::xxh3_64(self.satellite.table.as_bytes()) as u32;

        sql!(
            "a{table}_{role}",
            table = table as usize,
            role = self.role.map_or(0, |role| role.0 + 1)
        )
    }
}

/// What follows `from … s` to reach these terms. Attributes are as of `bound`.
pub(super) fn joins_for(
    element: &Element,
    terms: &[&Term],
    bound: Bound,
    topology: Topology,
) -> Sql {
    let mut fields = Vec::new();
    let mut attributes: Vec<&Attribute> = Vec::new();

    for term in terms {
        match term {
            Term::Field(field) => fields.push(field),
            Term::Attribute(own)
                if attributes
                    .iter()
                    .all(|other| other.alias().shown() != own.alias().shown()) =>
            {
                attributes.push(own)
            }
            Term::Attribute(_) => {}
        }
    }

    let needs_roles = attributes.iter().any(|own| own.role.is_some());
    let mut all = vec![joins(element, fields, needs_roles, topology)];
    for attribute in attributes {
        let key = match attribute.role {
            Some(role) => role_hk(element, &element.keyed().roles()[role]),
            None => sql!("s.{hk}", hk = element.hk),
        };

        all.push(sql!(
            "\nleft join {rows} {alias} on {alias}.{hk} = {key}",
            rows = topology.apart(state(&attribute.satellite, bound)),
            alias = attribute.alias(),
            hk = attribute.satellite.hk,
            key
        ));
    }

    Sql::join(all, "")
}
