//! What the vault records of each table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::meaning::{Meaning, find_column};
use crate::error::list;
use crate::hash::HashKey;
use crate::index::FieldIndex;
use crate::model::{Bridge, Dimension, Element, Ident, Instants, Pit, Slot, Storage, Table};
use crate::model::{Model, Summary};
use crate::value::Type;

/// The fact of a dimension's recipe that lists its technical columns.
const TECHNICAL_NAMES: &str = "names";

/// The fact that only a summary's recipe has.
const MEASURES: &str = "measures";

/// The fact that only a satellite with periods has. It says how they end.
pub(super) const VALID: &str = "valid";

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
    /// The first name of each field that has been renamed, by its name.
    #[serde(default)]
    pub first_names: Facts,
    /// How a raw table's keys and values are worked out. It is missing in a table that left the model before format 3.
    #[serde(default)]
    pub meaning: Option<Meaning>,
    /// The loads up to this position in the ledger may have given a hub keys in a way that the model has lost.
    #[serde(default)]
    pub keeps_keys_until: i64,
    /// The vault has changed while the model lacked the table.
    #[serde(default)]
    pub is_left_behind: bool,
    /// The type of each column that the table has lost. Its old rows still have those.
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub lost_types: Facts,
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

/// The pairs of an earlier name and today's that [`Shape::rename_columns`] has applied.
pub struct RenamedColumns<'a> {
    pub of_table: Vec<&'a (Ident, Ident)>,
    pub of_views: Vec<&'a (Ident, Ident)>,
}

impl Column {
    /// There is none only if the record was changed by hand.
    pub fn parsed_type(&self) -> Option<Type> {
        self.ty.parse().ok()
    }
}

impl Shape {
    pub fn of_element(model: &Model, element: &Element) -> Shape {
        let roles = element.roles().iter();
        let hubs = roles.map(|role| format!("{} as {}", role.hub.first_name(), role.first_name()));
        let key = element
            .own_key
            .iter()
            .map(|field| hashed_as(element, field));
        let hash_keys = match element.hash_keys {
            Some(rules) => rules.to_string(),
            None => "rawvault, sha256".into(),
        };

        let mut identity = facts([
            ("kind", element.traits().name.into()),
            (
                "of",
                list(element.parent().map(|parent| parent.first_name())),
            ),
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
                .map(|&field| element.fields[field].first_name());
            identity.insert("driving_key".into(), list(driving_key));
        }
        if let Some(validity) = element.validity() {
            let end = validity.end.map(|end| {
                let key = if end.is_inclusive { "through" } else { "to" };
                format!("{key} {}", element.fields[end.field].first_name())
            });
            identity.insert(VALID.into(), list(end));
        }
        if let Some(set) = element.set_rule() {
            identity.insert("set".into(), format!("{set:?}").to_lowercase());
        }

        let mut first_names = Facts::new();
        for field in &element.fields[element.own_fields().indexes()] {
            if *field.first_name() != field.name {
                first_names.insert(field.name.to_string(), field.first_name().to_string());
            }
        }

        Shape {
            identity,
            first_names,
            meaning: Some(Meaning::of(model, element)),
            columns: columns(&element.layout(), &element.tracked),
            ..Shape::default()
        }
    }

    pub fn has_same_kind(&self, other: &Shape) -> bool {
        let is_same = |fact| self.identity.get(fact) == other.identity.get(fact);

        is_same("kind") && is_same(VALID)
    }

    pub fn of_dimension(dimension: &Dimension) -> Shape {
        let satellites = dimension
            .satellites
            .iter()
            .map(|satellite| &satellite.table);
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
            ("hub", dimension.hub.first_name().to_string()),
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
            let effectivity = list(step.effectivity.iter().map(|satellite| &satellite.table));

            format!("{from} {} {to} {effectivity}", step.link.table)
        });

        Shape::by_instant(&bridge.layout(), list(steps), &bridge.instants)
    }

    pub fn of_summary(model: &Model, summary: &Summary) -> Shape {
        let link = &summary.link;
        let measures = link.reporting.measures.iter().map(|measure| &measure.text);
        let types = link.fields.iter().map(|field| field.ty);
        let calendar = model.calendar_of(link);
        let zone = calendar.zone.as_ref().and_then(|zone| zone.iana_name());

        Shape {
            recipe: facts([
                ("from", link.table.to_string()),
                ("by", list(summary.groups.iter().map(|group| &group.text))),
                (MEASURES, list(measures)),
                ("types", list(types)),
                ("timezone", list(zone)),
                (
                    "fiscal_year_starts",
                    (calendar.fiscal_lag.0 + 1).to_string(),
                ),
            ]),
            columns: columns(&summary.layout(), &[]),
            ..Shape::default()
        }
    }

    fn by_instant(table: &Table, from: String, instants: &Instants) -> Shape {
        Shape {
            recipe: facts([("from", from), ("at", instants.to_string())]),
            columns: columns(table, &[]),
            ..Shape::default()
        }
    }

    pub fn has_periods(&self) -> bool {
        self.identity.contains_key(VALID)
    }

    /// Whether both store the same columns, with hash keys of the same length.
    pub fn has_same_columns(&self, other: &Shape) -> bool {
        self.columns == other.columns
            && self.identity.get("hash_keys") == other.identity.get("hash_keys")
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn first_name_of<'a>(&'a self, column: &'a str) -> &'a str {
        self.first_names.get(column).map_or(column, String::as_str)
    }

    /// The names of its columns that another shape lacks.
    pub fn columns_missing_in(&self, other: &Shape) -> Vec<String> {
        let missing = self
            .columns
            .iter()
            .filter(|column| other.column(&column.name).is_none());
        missing.map(|column| column.name.clone()).collect()
    }

    /// The types of its columns, and of those that it has lost, that have another type in another shape.
    pub fn types_that_differ_in(&self, other: &Shape) -> BTreeMap<String, Type> {
        let differs = |(name, ty): &(&String, &String)| {
            let namesake = other.column(name);
            namesake.is_some_and(|namesake| namesake.ty != **ty)
        };
        let parsed = |(name, ty): (&String, &String)| Some((name.clone(), ty.parse().ok()?));

        self.types_ever()
            .filter(differs)
            .filter_map(parsed)
            .collect()
    }

    fn types_ever(&self) -> impl Iterator<Item = (&String, &String)> {
        let types = self.columns.iter().map(|column| (&column.name, &column.ty));
        types.chain(&self.lost_types)
    }

    /// Takes over what the vault must go on knowing of the table's past.
    pub fn carry_over(&mut self, earlier: &Shape, model: &Model) {
        self.keeps_keys_until = earlier.keeps_keys_until;

        if !self.is_derived() {
            let lost = earlier
                .types_ever()
                .filter(|(name, _)| self.column(name).is_none());
            self.lost_types = lost.map(|(name, ty)| (name.clone(), ty.clone())).collect();
        }

        if let (Some(meaning), Some(earlier)) = (&mut self.meaning, &earlier.meaning) {
            meaning.carry_over(earlier, model);
        }
    }

    /// Renames the columns of the table and of its views. Each pair is an earlier name and today's. A pair is
    /// passed over if today's table still `keeps` a column of the earlier name.
    pub fn rename_columns<'a>(
        &mut self,
        pairs: &'a [(Ident, Ident)],
        keeps: impl Fn(&Ident) -> bool,
    ) -> RenamedColumns<'a> {
        let mut of_table = Vec::new();
        let mut of_views = Vec::new();

        for pair @ (from, to) in pairs.iter().filter(|(from, _)| !keeps(from)) {
            let stored_names = self.columns.iter_mut().map(|column| &mut column.name);
            if rename(stored_names, from, to) {
                let first_name = self
                    .first_names
                    .remove(&from[..])
                    .unwrap_or_else(|| from.to_string());
                self.first_names.insert(to.to_string(), first_name);
                of_table.push(pair);
            }
            if rename(self.shown.iter_mut().map(|(name, _)| name), from, to) {
                of_views.push(pair);
            }
        }
        RenamedColumns { of_table, of_views }
    }

    /// Whether it is a satellite or a dimension of this hub or link.
    pub fn shares_hash_key_of(&self, parent: &Element) -> bool {
        let recorded = self.identity.get("of").or(self.identity.get("hub"));
        recorded.is_some_and(|name| **name == **parent.first_name())
    }

    /// The first names of a link's hubs.
    pub fn hub_names(&self) -> impl Iterator<Item = &str> {
        let roles = self
            .identity
            .get("hubs")
            .into_iter()
            .flat_map(|roles| roles.split(", "));
        roles.filter_map(|role| Some(role.split_once(" as ")?.0))
    }

    /// Whether a raw table may hold personal values. One with no recorded meaning may hold any.
    pub fn may_have_personal_values(&self, model: &Model) -> bool {
        let is_personal = |name: &String| {
            find_column(model, name).is_none_or(|(source, column)| source.is_personal(column))
        };
        self.meaning
            .as_ref()
            .is_none_or(|meaning| meaning.types.keys().any(is_personal))
    }

    /// A dimension's personal attributes, and those that keep their previous values.
    pub fn personal_attributes(&self, is_personal: impl Fn(&str) -> bool) -> Vec<Ident> {
        let attributes = self
            .recipe
            .get("attributes")
            .into_iter()
            .flat_map(|attributes| attributes.split(", "));
        let mut personal = Vec::new();
        let mut follows_personal = false;

        for (name, rest) in attributes.filter_map(|attribute| attribute.split_once(' ')) {
            follows_personal =
                is_personal(name) || (follows_personal && rest.starts_with("Previous"));
            if follows_personal && self.column(name).is_some() {
                personal.push(Ident::stored(name));
            }
        }
        personal
    }

    /// Whether the table can be made anew with nothing lost, as a PIT, bridge or summary can. Those record no key.
    pub fn is_disposable(&self) -> bool {
        self.identity.is_empty()
    }

    pub fn is_summary(&self) -> bool {
        self.recipe.contains_key(MEASURES)
    }

    pub fn is_derived(&self) -> bool {
        !self.recipe.is_empty()
    }

    /// The names of a dimension's technical columns, with the surrogate key first. Other tables have none.
    pub fn technical_names(&self) -> Vec<Ident> {
        match self.recipe.get(TECHNICAL_NAMES) {
            Some(names) => names.split(", ").map(Ident::stored).collect(),
            None => Vec::new(),
        }
    }
}

/// Returns whether the names had `from`, and not `to` yet.
fn rename<'a>(names: impl Iterator<Item = &'a mut String>, from: &str, to: &str) -> bool {
    let mut found = Vec::from_iter(names.filter(|name| *name == from || *name == to));

    match &mut found[..] {
        [name] if *name == from => {
            to.clone_into(name);
            true
        }
        _ => false,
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

/// What a field's hash depends on: its first name, and under another tool's rules a number's scale.
fn hashed_as(element: &Element, field: FieldIndex) -> String {
    let field = &element.fields[field];
    let name = field.first_name();

    match field.ty {
        Type::Numeric(Some((_, scale @ 1..))) if element.hash_keys.is_some() => {
            format!("{name} with {scale} decimals")
        }
        _ => name.to_string(),
    }
}
