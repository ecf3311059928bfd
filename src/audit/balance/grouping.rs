//! What a balance's lines and columns stand for.

use super::question::Balance;
use super::table::Key;
use crate::error::{Error, Result, quoted};
use crate::store::answers::terms::{Amount, Formula, Group, Terms};

/// The name of a series' instant.
pub const AS_OF: &str = "as_of";

pub struct Grouping {
    /// The groups of `--by`, then the group of `--across`, and then each unit that is no group yet.
    groups: Vec<Group>,
    units: Vec<Group>,
    pub across: Option<Across>,
}

/// What a pivot has a column for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Across {
    Instants,
    /// The values of the group in this place.
    Group(usize),
}

impl Grouping {
    pub fn of(terms: &Terms, question: &Balance, amounts: &[Amount]) -> Result<Grouping> {
        let mut grouping = Grouping {
            groups: Vec::new(),
            units: Group::of_units(amounts),
            across: None,
        };

        for text in &question.groups {
            grouping.groups.extend(terms.groups("--by", text)?);
        }
        if let Some(text) = &question.across {
            grouping.across = Some(grouping.add_across(terms, text, question.every.is_some())?);
        }
        for unit in grouping.units.clone() {
            grouping.place_of(unit);
        }
        Ok(grouping)
    }

    fn add_across(&mut self, terms: &Terms, text: &str, has_steps: bool) -> Result<Across> {
        let is_column = terms.element.fields_named(text).is_ok();
        if text.trim().eq_ignore_ascii_case(AS_OF) && (has_steps || !is_column) {
            return Ok(Across::Instants);
        }

        match <[Group; 1]>::try_from(terms.groups("--across", text)?) {
            Ok([group]) => Ok(Across::Group(self.place_of(group))),
            Err(parts) => Err(Error::usage(format!(
                "--across {}: that key has several parts; name one, such as `{}`",
                quoted(text),
                parts[0].name
            ))),
        }
    }

    /// Adds a group, unless it is there already.
    fn place_of(&mut self, group: Group) -> usize {
        let known = self
            .groups
            .iter()
            .position(|known| known.formula == group.formula);

        known.unwrap_or_else(|| {
            self.groups.push(group);
            self.groups.len() - 1
        })
    }

    pub fn formulas(&self) -> Vec<Formula> {
        self.groups
            .iter()
            .map(|group| group.formula.clone())
            .collect()
    }

    pub fn keys(&self) -> Vec<Key> {
        let key = |group: &Group| Key {
            heading: group.heading(),
            separates_totals: self.units.iter().any(|unit| unit.formula == group.formula),
        };
        self.groups.iter().map(key).collect()
    }
}
