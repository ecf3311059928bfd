//! A dimension's stored rows, against those that its satellites' history gives.

use super::dimension_history::KeyHistory;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Dimension, Scd};
use crate::rules::dimension::{SatelliteRow, Version, resume, versions};
use crate::rules::ghost;
use crate::rules::surrogate_keys::{self, Span};
use crate::store::dimension::{Correction, DimensionRow, NumberedRow};
use crate::value::{Ldts, Row};

/// The rows that are not as they should be.
#[derive(Default)]
pub struct Differences {
    pub missing: Vec<DimensionRow>,
    pub wrong: Vec<Correction>,
    pub surplus: Vec<NumberedRow>,
}

impl Differences {
    /// From all that the vault has of a key.
    pub fn of_history(dimension: &Dimension, key: HashKey, mut history: KeyHistory) -> Differences {
        let wanted = if key == ghost::KEY {
            Vec::from_iter(unknown_member(dimension))
        } else {
            let versions = versions(dimension, &mut history.satellite_rows);
            as_rows(dimension, key, &history.business_key, versions, 1)
        };

        Differences::between(dimension, history.stored, wanted)
    }

    /// From a key's last row in the dimension, the satellites' rows of one load, and their newest rows
    /// from others. Returns `None` if the whole history is needed.
    pub fn after_load(
        dimension: &Dimension,
        key: HashKey,
        recent: KeyHistory,
        load: LoadId,
        ldts: Ldts,
    ) -> Option<Differences> {
        let (mut step, earlier): (Vec<_>, Vec<_>) = recent
            .satellite_rows
            .into_iter()
            .partition(|row| row.load_id == load);

        // Another source may have been loaded up to this date or beyond.
        if earlier.iter().any(|row| row.ldts >= ldts) {
            return None;
        }

        let current = match &recent.stored[..] {
            [] if earlier.is_empty() => None,
            [last] if last.row.is_current => Some(&last.row),
            _ => return None,
        };
        let opened_by = current.map(opening_row);
        let current_version = current
            .zip(opened_by.as_ref())
            .map(|(row, opened_by)| Version {
                opened_by,
                closed_at: None,
                values: row.attributes.iter().collect(),
            });

        let versions = resume(dimension, current_version, &earlier, &mut step)?;
        let first_number = current.map_or(1, |row| row.version);
        let wanted = as_rows(dimension, key, &recent.business_key, versions, first_number);

        Some(Differences::between(dimension, recent.stored, wanted))
    }

    /// Before format 3, a satellite's deletion blanked its type 1 values. The upgrade restores them.
    pub fn pass_over_blanked_values(&mut self, dimension: &Dimension) {
        self.wrong.retain(|Correction { stored, wanted }| {
            let values = stored.row.attributes.iter().zip(wanted.attributes.iter());
            let attributes = dimension.attributes.iter().zip(values);
            let blanked = attributes.map(|(attribute, (stored, wanted))| {
                let was_blanked = attribute.scd == Scd::Type1 && stored.is_none();
                if was_blanked { None } else { wanted }
            });
            let as_written_then = DimensionRow {
                attributes: blanked.collect(),
                ..wanted.clone()
            };
            stored.row != as_written_then
        });
    }

    /// Pairs one key's wanted rows with the stored ones whose surrogate keys they take.
    fn between(
        dimension: &Dimension,
        mut stored: Vec<NumberedRow>,
        wanted: Vec<DimensionRow>,
    ) -> Differences {
        let mut differences = Differences::default();
        if stored.is_empty() {
            differences.missing = wanted;
            return differences;
        }

        stored.sort_by_key(|numbered| (numbered.row.ldts, numbered.sk));
        let partners = surrogate_keys::inherit(
            &spans(dimension, wanted.iter()),
            &spans(dimension, stored.iter().map(|numbered| &numbered.row)),
        );

        let mut unpaired: Vec<Option<NumberedRow>> = stored.into_iter().map(Some).collect();
        for (wanted, partner) in wanted.into_iter().zip(partners) {
            match partner.and_then(|position| unpaired[position].take()) {
                None => differences.missing.push(wanted),
                Some(stored) if stored.row == wanted => {}
                Some(stored) => differences.wrong.push(Correction { stored, wanted }),
            }
        }

        differences.surplus.extend(unpaired.into_iter().flatten());
        differences
    }
}

/// One key's rows, in time order, as versions that each last until the next.
fn spans<'r>(
    dimension: &Dimension,
    rows: impl Iterator<Item = &'r DimensionRow> + Clone,
) -> Vec<Span<Vec<Option<&'r str>>>> {
    let ends = rows
        .clone()
        .skip(1)
        .map(|next| next.ldts)
        .chain([Ldts::OPEN]);

    let span = |(row, end): (&'r DimensionRow, Ldts)| {
        let attributes = dimension.attributes.iter().zip(row.attributes.iter());
        let type_2 = attributes.filter(|(attribute, _)| attribute.scd == Scd::Type2);

        Span {
            start: row.ldts,
            end,
            values: type_2.map(|(_, value)| value).collect(),
        }
    };
    rows.zip(ends).map(span).collect()
}

/// What a stored row tells of the satellite's row that opened its version.
fn opening_row(row: &DimensionRow) -> SatelliteRow {
    SatelliteRow {
        satellite: 0.into(),
        ldts: row.ldts,
        seq: 0,
        is_deleted: false,
        rsrc: row.rsrc.clone(),
        load_id: row.load_id,
        fields: Row::default(),
    }
}

fn as_rows(
    dimension: &Dimension,
    key: HashKey,
    business_key: &Row,
    versions: Vec<Version>,
    first_number: i32,
) -> Vec<DimensionRow> {
    // An orphan has no business key, and gets NULLs.
    let key_parts = || (0..dimension.hub.fields.len()).map(|part| business_key.get(part));

    let row = |(version, number): (Version, i32)| DimensionRow {
        key,
        business_key: key_parts().collect(),
        attributes: version.values.into_iter().collect(),
        version: number,
        valid_from: version.opened_by.ldts.as_type(dimension.validity),
        valid_to: valid_to(dimension, version.closed_at),
        is_current: version.closed_at.is_none(),
        ldts: version.opened_by.ldts,
        rsrc: version.opened_by.rsrc.clone(),
        load_id: version.opened_by.load_id,
    };

    versions.into_iter().zip(first_number..).map(row).collect()
}

fn unknown_member(dimension: &Dimension) -> Option<DimensionRow> {
    if !dimension.unknown_member {
        return None;
    }

    let nulls = |width| Row::from_iter(vec![None::<&str>; width]);
    Some(DimensionRow {
        key: ghost::KEY,
        business_key: nulls(dimension.hub.fields.len()),
        attributes: nulls(dimension.attributes.len()),
        version: 1,
        valid_from: ghost::LDTS.as_type(dimension.validity),
        valid_to: valid_to(dimension, None),
        is_current: true,
        ldts: ghost::LDTS,
        rsrc: ghost::RSRC.into(),
        load_id: ghost::LOAD_ID,
    })
}

fn valid_to(dimension: &Dimension, closed_at: Option<Ldts>) -> Option<String> {
    let end = closed_at.or(dimension.open_end)?;

    Some(end.as_type(dimension.validity))
}
