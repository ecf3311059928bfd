//! What the vault records of each table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::list;
use crate::hash::HashKey;
use crate::index::FieldIndex;
use crate::model::{Bridge, Dimension, Element, Field, Ident, Instants, Pit, Slot, Storage, Table};
use crate::value::Type;

/// The fact of a dimension's recipe that lists its technical columns.
const TECHNICAL_NAMES: &str = "names";

/// A row of `vault_elements`. Its JSON is part of the vault's format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// What stored keys and rows depend on. None of it can change once there are rows.
    pub identity: Facts,
    /// What a derived table is computed by. A change rebuilds it.
    pub recipe: Facts,
    pub columns: Vec<Column>,
    /// The columns of its views, in order.
    pub shown: Vec<NameAndType>,
    /// A digest of its views' definitions.
    pub views: String,
    /// The descriptions that it has been given, by column.
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub comments: Facts,
}

/// Parts of the model, each under a name and as text.
pub type Facts = BTreeMap<String, String>;

pub type NameAndType = (String, String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    /// It counts in the hashdiff.
    pub tracked: bool,
}

impl Column {
    /// There is none only if the record was changed by hand.
    pub fn parsed_type(&self) -> Option<Type> {
        self.ty.parse().ok()
    }
}

impl Shape {
    pub fn of_element(element: &Element) -> Shape {
        let roles = element.roles().iter();
        let hubs = roles.map(|role| format!("{} as {}", role.hub.name, role.name));
        let key = element.own_key.iter().map(|own| hashed_as(element, own));
        let hash_keys = match element.hash_keys {
            Some(rules) => rules.to_string(),
            None => "rawvault, sha256".into(),
        };

        let mut identity = facts([
            ("kind", element.traits().name.into()),
            ("of", list(element.parent().map(|parent| &parent.name))),
            ("hubs", list(hubs)),
            ("key", list(key)),
            ("columns", list(fixed_payload(element))),
            ("ignore_case", element.ignore_case.to_string()),
            ("hash_keys", hash_keys),
        ]);
        if element.parent().is_some() {
            let driving_key = element
                .driving_key()
                .iter()
                .map(|&own| &element.fields[own].name);
            identity.insert("driving_key".into(), list(driving_key));
        }
        if let Some(set) = element.set_rule() {
            identity.insert("set".into(), format!("{set:?}").to_lowercase());
        }

        Shape {
            identity,
            columns: columns(&element.layout(), &element.tracked),
            ..Shape::default()
        }
    }

    pub fn of_dimension(dimension: &Dimension) -> Shape {
        let satellites = dimension.satellites.iter().map(|own| &own.table);
        let attributes = dimension.attributes.iter().map(|attribute| {
            let satellite = &dimension.satellites[attribute.satellite].table;
            format!("{} {:?} {satellite}", attribute.field.name, attribute.scd)
        });
        let technical_names = [
            &dimension.sk,
            &dimension.version,
            &dimension.valid_from,
            &dimension.valid_to,
            &dimension.is_current,
        ];

        let identity = facts([
            ("hub", dimension.hub.name.to_string()),
            ("hash key", dimension.hub.hk_type().to_string()),
            (
                "hash key bytes",
                HashKey::width(dimension.hub.hash_keys).to_string(),
            ),
        ]);
        let recipe = facts([
            ("from", list(satellites)),
            ("attributes", list(attributes)),
            (TECHNICAL_NAMES, list(technical_names)),
            ("open_end", list(dimension.open_end)),
            ("unknown_member", dimension.unknown_member.to_string()),
        ]);

        Shape {
            identity,
            recipe,
            columns: columns(&dimension.layout(), &[]),
            ..Shape::default()
        }
    }

    pub fn of_pit(pit: &Pit) -> Shape {
        let inputs = pit.inputs().into_iter().map(|input| &input.table);

        Shape::by_instant(&pit.layout(), list(inputs), &pit.instants)
    }

    pub fn of_bridge(bridge: &Bridge) -> Shape {
        let steps = bridge.steps.iter().map(|step| {
            let from = &step.from.name;
            let to = &step.to.name;
            let effectivity = list(step.effectivity.iter().map(|own| &own.table));

            format!("{from} {} {to} {effectivity}", step.link.table)
        });

        Shape::by_instant(&bridge.layout(), list(steps), &bridge.instants)
    }

    fn by_instant(table: &Table, from: String, instants: &Instants) -> Shape {
        Shape {
            recipe: facts([("from", from), ("at", instants.to_string())]),
            columns: columns(table, &[]),
            ..Shape::default()
        }
    }

    /// Whether both store the same columns, with hash keys of the same length.
    pub fn has_same_columns(&self, other: &Shape) -> bool {
        self.columns == other.columns
            && self.identity.get("hash_keys") == other.identity.get("hash_keys")
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn is_derived(&self) -> bool {
        !self.recipe.is_empty()
    }

    /// Those of a dimension, always in the same order. Other tables have none.
    pub fn technical_names(&self) -> Vec<Ident> {
        match self.recipe.get(TECHNICAL_NAMES) {
            Some(names) => names.split(", ").map(Ident::stored).collect(),
            None => Vec::new(),
        }
    }
}

fn facts<const N: usize>(facts: [(&str, String); N]) -> Facts {
    facts.map(|(name, value)| (name.into(), value)).into()
}

fn columns(table: &Table, tracked: &[FieldIndex]) -> Vec<Column> {
    let columns = table.columns.iter().map(|column| Column {
        name: column.name.to_string(),
        ty: column.ty.to_string(),
        tracked: matches!(column.slot, Slot::Field(field) if tracked.contains(&field)),
    });

    columns.collect()
}

/// The payload of a table that can take no new columns, because it has no versions.
fn fixed_payload(element: &Element) -> Vec<String> {
    let fields = element.payload().iter();
    let mut payload: Vec<String> = fields.map(|field| hashed_as(element, field)).collect();

    match element.storage() {
        Storage::Keys | Storage::Versions => payload.clear(),
        // A hashdiff takes the columns by name, so their order may change.
        Storage::Transactions => payload.sort(),
        // The hash key takes them in the model's order.
        Storage::Counters => {}
    }

    payload
}

/// What a field's hash depends on: its name, and under another tool's rules a number's scale.
fn hashed_as(element: &Element, field: FieldIndex) -> String {
    let Field { name, ty } = &element.fields[field];

    match ty {
        Type::Numeric(Some((_, scale @ 1..))) if element.hash_keys.is_some() => {
            format!("{name} with {scale} decimals")
        }
        _ => name.to_string(),
    }
}
