//! What the vault records of each table, and which changes to that it can follow.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::list;
use crate::model::{Bridge, Dimension, Element, Kind, Pit, Slot, Table};
use crate::value::Type;

/// A row of `vault_elements`. Its JSON is part of the vault's format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// What stored keys and rows depend on. None of it can change once there are rows.
    pub identity: BTreeMap<String, String>,
    /// What a derived table is computed by. A change rebuilds it.
    pub recipe: BTreeMap<String, String>,
    pub columns: Vec<Column>,
    /// The columns of its views, in order, and a digest of their definitions.
    pub shown: Vec<(String, String)>,
    pub views: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    /// It counts in the hashdiff.
    pub tracked: bool,
}

fn facts<const N: usize>(facts: [(&str, String); N]) -> BTreeMap<String, String> {
    facts.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn columns(table: &Table, tracked: &[usize]) -> Vec<Column> {
    let is_tracked = |slot| matches!(slot, Slot::Field(field) if tracked.contains(&field));
    table
        .columns
        .iter()
        .map(|c| Column { name: c.name.to_string(), ty: c.ty.to_string(), tracked: is_tracked(c.slot) })
        .collect()
}

impl Shape {
    pub fn of_element(element: &Element) -> Shape {
        // The other tools hash a number with its scale.
        let part = |field: usize| match element.fields[field].ty {
            Type::Numeric(Some((_, scale @ 1..))) if element.hash_keys.is_some() => {
                format!("{} with {scale} decimals", element.fields[field].name)
            }
            _ => element.fields[field].name.to_string(),
        };
        let mut payload: Vec<_> = element.payload().filter(|_| element.kind.is_link()).map(part).collect();
        if element.kind == Kind::Transactional {
            payload.sort();
        }
        let identity = facts([
            ("kind", element.kind.name().into()),
            ("of", list(element.parent.iter().map(|parent| &parent.name))),
            ("hubs", list(element.roles.iter().map(|role| format!("{} as {}", role.hub.name, role.name)))),
            ("key", list(element.key.clone().map(part))),
            ("columns", list(payload)),
            ("ignore_case", element.ignore_case.to_string()),
            ("hash_keys", element.hash_keys.map_or("rawvault, sha256".into(), |keys| keys.to_string())),
        ]);
        Shape { identity, columns: columns(&element.layout(), &element.tracked), ..Shape::default() }
    }

    pub fn of_dimension(dimension: &Dimension) -> Shape {
        let attributes = dimension
            .attributes
            .iter()
            .map(|a| format!("{} {:?} {}", a.field.name, a.scd, dimension.satellites[a.from.0].table));
        let Dimension { sk, version, valid_from, valid_to, is_current, .. } = dimension;
        let recipe = facts([
            ("from", list(dimension.satellites.iter().map(|satellite| &satellite.table))),
            ("attributes", list(attributes)),
            ("names", list([sk, version, valid_from, valid_to, is_current])),
            ("open_end", list(dimension.open_end)),
            ("unknown_member", dimension.unknown_member.to_string()),
        ]);
        let hub = &dimension.hub;
        let identity = facts([("hub", hub.name.to_string()), ("hash key", hub.hk_type().to_string())]);
        Shape { identity, recipe, columns: columns(&dimension.layout(), &[]), ..Shape::default() }
    }

    pub fn of_pit(pit: &Pit) -> Shape {
        Shape::of_helper(&pit.layout(), list(pit.inputs().iter().map(|input| &input.table)), pit.instants.to_string())
    }

    pub fn of_bridge(bridge: &Bridge) -> Shape {
        let steps = bridge.steps.iter().map(|step| {
            format!(
                "{} {} {} {}",
                step.from.name,
                step.link.table,
                step.to.name,
                list(step.effectivity.iter().map(|e| &e.table))
            )
        });
        Shape::of_helper(&bridge.layout(), list(steps), bridge.instants.to_string())
    }

    fn of_helper(table: &Table, from: String, at: String) -> Shape {
        Shape { recipe: facts([("from", from), ("at", at)]), columns: columns(table, &[]), ..Shape::default() }
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn is_derived(&self) -> bool {
        !self.recipe.is_empty()
    }

    /// Why a table that has rows cannot take this shape after `old`.
    pub fn obstacle(&self, old: &Shape) -> Option<String> {
        if let Some((name, value)) = self.identity.iter().find(|(name, value)| old.identity.get(*name) != Some(value)) {
            let was = old.identity.get(name).map_or("", |was| was);
            return Some(format!(
                "it was built with `{name}: [{was}]`, and `[{value}]` would change what its stored keys and rows mean"
            ));
        }
        old.columns.iter().filter(|was| !self.is_derived() && was.name != "ledts").find_map(|was| {
            let widens = |now: &Column| was.ty.parse::<Type>().ok().zip(now.ty.parse().ok()).is_some_and(|(was, now)| was.widens_to(now));
            match self.column(&was.name) {
                None => Some(format!("the model lacks its column `{}`, which its stored versions depend on (if only the input has lost it, write `optional: true`)", was.name)),
                Some(now) if now.tracked != was.tracked => Some(format!("moving `{}` into or out of `untracked` would give every key a false version", was.name)),
                Some(now) if !widens(now) => Some(format!("`{}` is stored as {}, and {} is not a wider type with the same hashes", was.name, was.ty, now.ty)),
                Some(_) => None,
            }
        })
    }
}
