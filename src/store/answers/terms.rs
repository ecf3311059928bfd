//! What a question's names stand for: an element's columns, and the attributes of its hubs.

use std::cell::RefCell;

use jiff::tz::TimeZone;

use super::term::{Attribute, BusinessDate, Term};
use crate::answer::{Heading, Precision};
use crate::error::{Error, Result, quoted, suggest};
use crate::expression::{
    Aggregates, Comparison, Expression, Language, Operator, Period, with_alias,
};
use crate::ledger::Closing;
use crate::model::{Element, Measure, Model, Place, Storage, StoredField};
use crate::value::Type;

pub type Formula = Expression<Term>;

/// A sum, under the name that it is shown by.
#[derive(Clone)]
pub struct Amount {
    pub name: String,
    pub formula: Formula,
    /// It is added up only where these fields agree.
    pub unit: Vec<StoredField>,
}

/// What sums are grouped by, under the name that it is shown by.
#[derive(Clone)]
pub struct Group {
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
    /// The sums that `--sum` asks for. With no texts, they are the element's measures.
    pub fn amounts(&self, texts: &[String]) -> Result<Vec<Amount>> {
        if texts.is_empty() {
            return Ok(self
                .element
                .reporting
                .measures
                .iter()
                .map(Amount::of)
                .collect());
        }

        let amount = |text: &String| {
            let (expression, alias) = with_alias(text);
            let amount = self
                .amount(expression)
                .map_err(|why| bad_option("--sum", text, &why))?;
            Ok(Amount {
                name: alias.unwrap_or(expression).into(),
                ..amount
            })
        };
        texts.iter().map(amount).collect()
    }

    /// The conditions of `--where`, all of which must hold.
    pub fn conditions(&self, texts: &[String]) -> Result<Vec<Formula>> {
        let condition = |text: &String| {
            let formula = self.language(&|name| self.value(name)).condition(text);
            formula.map_err(|why| bad_option("--where", text, &why))
        };

        texts.iter().map(condition).collect()
    }

    /// A hub gives a group for each part of its key. `flag` is for the message.
    pub fn groups(&self, flag: &str, text: &str) -> Result<Vec<Group>> {
        if let Ok(fields) = self.element.fields_named(text) {
            return Ok(fields.iter().map(Group::of).collect());
        }

        let (expression, alias) = with_alias(text);
        let formula = self.language(&|name| self.value(name)).value(expression);
        Ok(vec![Group {
            name: alias.map_or_else(|| expression.to_lowercase(), String::from),
            formula: formula
                .map_err(|why| bad_option(flag, text, &why))?
                .unfolded(),
        }])
    }

    /// The conditions that find the rows for which a NULL makes `conditions` neither true nor false. It returns
    /// `None` if no row can have such a NULL.
    pub fn undecided(&self, conditions: &[Formula]) -> Option<Vec<Formula>> {
        let all = Expression::All(conditions.to_vec());
        let mut causes = all.causes_of_null();
        causes.retain(|cause| !self.is_never_null(cause));

        // `has_cause` adds nothing to the result, but it is quicker to test, and an index can serve it.
        let is_null = |formula: &Formula| Expression::IsNull(formula.clone().into());
        let has_cause = Expression::Any(causes.iter().copied().map(is_null).collect());
        (!causes.is_empty()).then(|| vec![has_cause, is_null(&with_safe_divisions(&all))])
    }

    /// Whether it is the whole key of a role that is not optional. A row that lacks such a key is never loaded.
    fn is_never_null(&self, formula: &Formula) -> bool {
        let Expression::Column(term @ Term::Field(_), _) = formula else {
            return false;
        };
        let role = term.role().map(|role| &self.element.keyed().roles()[role]);

        role.is_some_and(|role| !role.is_optional && role.fields.iter().count() == 1)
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
            zone: self.zone_name(),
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
            calendar: self.model.calendar_of(self.element),
            aggregates: Aggregates::Refused,
        }
    }

    fn amount(&self, text: &str) -> Result<Amount, String> {
        let name = text.to_lowercase();
        if let Some(measure) = self.measure(&name) {
            return Ok(Amount::of(measure));
        }
        if self.element.fields_named(&name).is_ok() {
            self.element.amount_named(&name)?;
        }

        // The names that the expression uses decide its unit, so they are noted while it is read.
        let names = RefCell::new(Vec::new());
        let noted_value = |name: &str| {
            names.borrow_mut().push(name.to_string());
            self.value(name)
        };
        let formula = self.language(&noted_value).number(text)?;

        let names = names.take();
        let mut unit = Vec::from_iter(names.iter().flat_map(|name| self.unit_of(name)).cloned());
        unit.retain(|field| !converts(&formula, field));
        Ok(Amount {
            name: text.into(),
            formula,
            unit,
        })
    }

    /// The unit of the measure that has this name, or else of those that sum this column.
    fn unit_of(&self, name: &str) -> Vec<&StoredField> {
        if let Some(measure) = self.measure(name) {
            return measure.unit.iter().collect();
        }

        let sums_it = |measure: &&Measure| {
            measure
                .formula
                .columns()
                .iter()
                .any(|field| *field.name == *name && field.ty.is_number())
        };
        let measures = self.element.reporting.measures.iter().filter(sums_it);
        measures.flat_map(|measure| &measure.unit).collect()
    }

    fn measure(&self, name: &str) -> Option<&Measure> {
        let mut measures = self.element.reporting.measures.iter();
        measures.find(|measure| *measure.name == *name)
    }

    fn value(&self, name: &str) -> Result<Formula, String> {
        if let Some((owner, column)) = name.split_once('.') {
            let attribute = self.attribute(owner, column)?;
            let ty = attribute.field.ty;
            return Ok(Expression::Column(Term::Attribute(attribute), ty));
        }
        if let Some(measure) = self.measure(name) {
            return Ok(formula_of(&measure.formula));
        }

        Ok(formula_of(&self.element.value_named(name)?))
    }

    /// `owner` is a satellite's name or table, or a role.
    fn attribute(&self, owner: &str, column: &str) -> Result<Attribute, String> {
        let roles = self.element.keyed().roles();
        let is_of_role = |attribute: &Attribute| {
            attribute
                .role
                .is_some_and(|role| *roles[role].name == *owner)
        };
        let is_of_satellite = |attribute: &Attribute| {
            *attribute.satellite.name == *owner || *attribute.satellite.table == *owner
        };

        let mut found = self.attributes();
        found.retain(|attribute| {
            *attribute.field.name == *column
                && (is_of_role(attribute) || is_of_satellite(attribute))
        });

        // A role's own name settles which of a hub's roles is meant.
        if found.iter().any(is_of_role) {
            found.retain(is_of_role);
        }

        let name = format!("{owner}.{column}");
        match found.len() {
            1 => self.at_business_date(found.remove(0)),
            0 => {
                let known = self.attributes().into_iter().map(|attribute| {
                    format!("{}.{}", attribute.satellite.name, attribute.field.name)
                });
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

    /// Of a satellite with periods, a row gets the value that is valid at its own `period`.
    fn at_business_date(&self, mut attribute: Attribute) -> Result<Attribute, String> {
        if attribute.satellite.validity().is_none() {
            return Ok(attribute);
        }

        let Some(period) = self.element.reporting.period else {
            return Err(format!(
                "`{}` has periods, and {} has no `period` that says which is valid for a row; ask a link that names its business date by that key",
                attribute.satellite.name, self.element.table
            ));
        };
        attribute.valid_at = Some(BusinessDate {
            field: self.element.locate(period),
            zone: self.zone_name(),
        });
        Ok(attribute)
    }

    /// The time zone in which the element's days begin.
    fn zone_name(&self) -> String {
        let zone = self.model.calendar_of(self.element).zone;
        zone.as_ref()
            .and_then(TimeZone::iana_name)
            .unwrap_or("UTC")
            .into()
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
                .filter(|element| has_one_row_for_a_key(element));

            for satellite in satellites.filter(|satellite| satellite.keyed().table == *parent) {
                for field in satellite.own_fields().iter() {
                    attributes.push(Attribute {
                        satellite: satellite.clone(),
                        role,
                        field: satellite.locate(field),
                        valid_at: None,
                    });
                }
            }
        }

        attributes
    }
}

/// The same, but NULL where it would divide by zero.
fn with_safe_divisions(formula: &Formula) -> Formula {
    let safe = |part: &Formula| match part {
        Expression::Column(..) => Some(part.clone()),
        Expression::Arithmetic(dividend, Operator::Divide, divisor) => {
            let divisor = with_safe_divisions(divisor);
            let zero = Expression::Literal("0".into(), Formula::NUMBER);
            let is_not_zero =
                Expression::Compare(divisor.clone().into(), Comparison::Unequal, zero.into());
            Some(Expression::Arithmetic(
                with_safe_divisions(dividend).into(),
                Operator::Divide,
                divisor.only_if(is_not_zero).into(),
            ))
        }
        _ => None,
    };
    formula.rewritten(&safe).expect("each column has been kept")
}

/// Whether it multiplies or divides by something that only a unit decides, such as an attribute of the unit's hub.
fn converts(formula: &Formula, unit: &StoredField) -> bool {
    let is_of_unit = |term: &&Term| match term {
        Term::Field(field) => field == unit,
        Term::Attribute(attribute) => attribute.role.map(Place::Hub) == Some(unit.place),
    };
    let is_rate = |factor: &Formula| {
        let terms = factor.columns();
        !terms.is_empty() && terms.iter().all(is_of_unit)
    };

    match formula {
        Expression::Arithmetic(left, operator, right)
            if !operator.is_additive() && (is_rate(left) || is_rate(right)) =>
        {
            true
        }
        // A sum is converted only if each of its amounts is.
        Expression::Arithmetic(left, operator, right) if operator.is_additive() => {
            converts(left, unit) && converts(right, unit)
        }
        Expression::Case(branches, otherwise) => {
            let mut results = branches
                .iter()
                .map(|branch| &branch.result)
                .chain([&**otherwise]);
            results.all(|result| result.columns().is_empty() || converts(result, unit))
        }
        _ => {
            formula.ty().is_number() && formula.parts().into_iter().any(|part| converts(part, unit))
        }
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

fn bad_option(flag: &str, text: &str, why: &str) -> Error {
    Error::usage(format!("{flag} {}: {why}", quoted(text.trim())))
}

impl Amount {
    fn of(measure: &Measure) -> Amount {
        Amount {
            name: measure.name.to_string(),
            formula: formula_of(&measure.formula),
            unit: measure.unit.clone(),
        }
    }

    /// The fields that tell the units of some amounts, each once.
    pub fn units(amounts: &[Amount]) -> Vec<&StoredField> {
        let mut fields = Vec::new();
        for field in amounts.iter().flat_map(|amount| &amount.unit) {
            if !fields.contains(&field) {
                fields.push(field);
            }
        }
        fields
    }

    pub fn precision(&self) -> Precision {
        if self.formula.is_approximate() {
            Precision::Approximate
        } else {
            Precision::Exact
        }
    }
}

impl Group {
    pub fn of(field: &StoredField) -> Group {
        Group {
            name: field.name.to_string(),
            formula: formula(field.clone()),
        }
    }

    /// A group for each field that tells the unit of some amount.
    pub fn of_units(amounts: &[Amount]) -> Vec<Group> {
        Amount::units(amounts).into_iter().map(Group::of).collect()
    }

    pub fn heading(&self) -> Heading {
        Heading::new(&self.name, self.formula.ty())
    }
}
