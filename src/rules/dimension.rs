//! A dimension's versions of one key, as a function of its satellites' history.
//!
//! A key is live while any of its satellites is. The columns of the others are then NULL.

use typed_index_collections::TiVec;

use crate::index::SatelliteIndex;
use crate::ledger::LoadId;
use crate::model::{Attribute, Dimension, Scd};
use crate::value::{Ldts, Row, nfc};

/// A row of one of the dimension's satellites.
#[derive(Clone, Debug)]
pub struct SatelliteRow {
    pub satellite: SatelliteIndex,
    pub ldts: Ldts,
    pub seq: i32,
    pub is_deleted: bool,
    pub rsrc: String,
    pub load_id: LoadId,
    pub fields: Row,
}

#[derive(Debug)]
pub struct Version<'a> {
    /// It starts at this row's load date, and has its record source and its load.
    pub opened_by: &'a SatelliteRow,
    pub closed_at: Option<Ldts>,
    pub values: Values<'a>,
}

/// One for each of the dimension's attributes.
type Values<'a> = Vec<Option<&'a str>>;

/// Each satellite's newest row so far.
type NewestRows<'a> = TiVec<SatelliteIndex, Option<&'a SatelliteRow>>;

/// The versions, in time order.
pub fn versions<'a>(dimension: &Dimension, rows: &'a mut [SatelliteRow]) -> Vec<Version<'a>> {
    let no_rows = dimension.satellites.iter().map(|_| None).collect();

    add_steps(dimension, Vec::new(), no_rows, rows)
}

/// What becomes of a key's current version, and the versions after it. `newest` has each satellite's
/// newest row before `rows`. Returns `None` if older versions change too.
pub fn resume<'a>(
    dimension: &Dimension,
    current: Option<Version<'a>>,
    newest: &'a [SatelliteRow],
    rows: &'a mut [SatelliteRow],
) -> Option<Vec<Version<'a>>> {
    if revives_type_1_values(dimension, newest, rows) {
        return None;
    }

    let values_before = current.as_ref().map(|version| version.values.clone());
    let newest_of = |satellite| newest.iter().find(|row| row.satellite == satellite);
    let newest = dimension.satellites.keys().map(newest_of).collect();

    let versions = add_steps(dimension, Vec::from_iter(current), newest, rows);

    let mut attributes = dimension.attributes.iter().enumerate();
    let changes_all_versions = values_before.is_some_and(|before| {
        attributes.any(|(position, attribute)| {
            attribute.scd == Scd::Type1 && versions[0].values[position] != before[position]
        })
    });
    (!changes_all_versions).then_some(versions)
}

fn add_steps<'a>(
    dimension: &Dimension,
    mut versions: Vec<Version<'a>>,
    mut newest: NewestRows<'a>,
    rows: &'a mut [SatelliteRow],
) -> Vec<Version<'a>> {
    rows.sort_by_key(|row| (row.ldts, row.satellite, row.seq));

    // What happens at one instant is one step: no query could see a state in between.
    for step in rows.chunk_by(|a, b| a.ldts == b.ldts) {
        let before = newest.clone();
        for row in step {
            newest[row.satellite] = Some(row);
        }

        let last_row = &step[step.len() - 1];
        if newest.iter().flatten().all(|row| row.is_deleted) {
            close_open_version(&mut versions, last_row.ldts);
        } else {
            let values = live_values(&dimension.attributes, &newest);
            overwrite_type_1(&dimension.attributes, &newest, &values, &mut versions);
            apply(
                &dimension.attributes,
                values,
                &before,
                last_row,
                &mut versions,
            );
        }
    }

    versions
}

fn live_values<'a>(attributes: &[Attribute], newest: &NewestRows<'a>) -> Values<'a> {
    let value = |attribute: &Attribute| {
        let row = newest[attribute.satellite].filter(|row| !row.is_deleted)?;
        row.fields.get(attribute.satellite_field)
    };

    attributes.iter().map(value).collect()
}

/// Whether a satellite with type 1 values returns from a deletion. The current version then does not
/// show what the earlier ones have, so the whole history is needed.
fn revives_type_1_values(
    dimension: &Dimension,
    newest: &[SatelliteRow],
    rows: &[SatelliteRow],
) -> bool {
    let attributes = dimension.attributes.iter();
    let mut type_1 = attributes.filter(|attribute| attribute.scd == Scd::Type1);
    type_1.any(|attribute| {
        let is_its = |row: &&SatelliteRow| row.satellite == attribute.satellite;
        let was_deleted = newest
            .iter()
            .chain(rows)
            .filter(is_its)
            .any(|row| row.is_deleted);
        was_deleted && rows.iter().filter(is_its).any(|row| !row.is_deleted)
    })
}

/// A type 1 value holds for all of a key's versions. A deletion is no new value, and blanks none.
fn overwrite_type_1<'a>(
    attributes: &[Attribute],
    newest: &NewestRows,
    values: &Values<'a>,
    versions: &mut [Version<'a>],
) {
    for (position, attribute) in attributes.iter().enumerate() {
        let is_live = newest[attribute.satellite].is_some_and(|row| !row.is_deleted);
        if attribute.scd == Scd::Type1 && is_live {
            for version in versions.iter_mut() {
                version.values[position] = values[position];
            }
        }
    }
}

/// Gives a live key the values that its satellites now have, each by its attribute's SCD type.
fn apply<'a>(
    attributes: &[Attribute],
    mut values: Values<'a>,
    before: &NewestRows,
    cause: &'a SatelliteRow,
    versions: &mut Vec<Version<'a>>,
) {
    let last_values = versions.last().map_or(&values, |last| &last.values).clone();
    let has_changed = |position: usize, values: &Values| {
        values[position].map(nfc) != last_values[position].map(nfc)
    };

    let is_open = versions.last().is_some_and(|last| last.closed_at.is_none());
    let mut positions = 0..attributes.len();
    let opens_version = !is_open
        || positions.any(|position| {
            attributes[position].scd == Scd::Type2 && has_changed(position, &values)
        });

    for (position, attribute) in attributes.iter().enumerate() {
        match attribute.scd {
            // A satellite's first row is no change, even if another satellite opened the version.
            Scd::Type0 if !opens_version && before[attribute.satellite].is_some() => {
                values[position] = last_values[position];
            }
            Scd::Previous if versions.is_empty() => values[position] = None,
            Scd::Previous if has_changed(position - 1, &values) => {
                values[position] = last_values[position - 1];
            }
            Scd::Previous => values[position] = last_values[position],
            Scd::Type0 | Scd::Type1 | Scd::Type1Current | Scd::Type2 | Scd::Type3 => {}
        }
    }

    if opens_version {
        close_open_version(versions, cause.ldts);
        versions.push(Version {
            opened_by: cause,
            closed_at: None,
            values,
        });
    } else if let Some(current) = versions.last_mut() {
        current.values = values;
    }
}

fn close_open_version(versions: &mut [Version], at: Ldts) {
    if let Some(last) = versions.last_mut() {
        last.closed_at.get_or_insert(at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    /// Each version as `start..end values`, from rows of `city,name` on successive days. An empty
    /// row is a deletion.
    fn shown(dimension: &str, days: &[&str]) -> Vec<String> {
        let model = Model::from_yaml(&format!(
            "{{ sources: {{ s: {{ delivery: snapshot, columns: {{ k: text, city: text, name: text }} }} }},
                hubs: {{ k: {{ key: k }} }},
                satellites: {{ a: {{ of: k, from: s, columns: [city, name] }} }},
                dimensions: {{ k: {dimension} }} }}"
        ))
        .unwrap();

        let row = |(values, day): (&&str, i64)| SatelliteRow {
            satellite: SatelliteIndex(0),
            ldts: Ldts(day),
            seq: 0,
            is_deleted: values.is_empty(),
            rsrc: "s".into(),
            load_id: LoadId(day),
            fields: format!("A,{values}").split(',').map(Some).collect(),
        };
        let mut rows: Vec<_> = days.iter().zip(1..).map(row).collect();

        let show = |version: &Version| {
            let end = version
                .closed_at
                .map_or(String::new(), |end| end.0.to_string());
            let values: Vec<_> = version
                .values
                .iter()
                .map(|value| value.unwrap_or("-"))
                .collect();
            format!("{}..{end} {}", version.opened_by.ldts.0, values.join(","))
        };
        versions(&model.dimensions[0], &mut rows)
            .iter()
            .map(show)
            .collect()
    }

    #[test]
    fn type_2_opens_a_version_and_type_1_rewrites_all() {
        let versions = shown(
            "{ from: a, type2: [city], type1: [name] }",
            &["York,Ann", "Hull,Ann", "Hull,Anne"],
        );

        assert_eq!(versions, ["1..2 York,Anne", "2.. Hull,Anne"]);
    }

    #[test]
    fn a_key_that_returns_gets_a_new_version() {
        let versions = shown("{ from: a }", &["York,Ann", "", "York,Ann"]);

        assert_eq!(versions, ["1..2 York,Ann", "3.. York,Ann"]);
    }
}
