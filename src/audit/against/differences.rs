//! Where one table's stored rows and the file's rows disagree.

use std::collections::{HashMap, HashSet};

use super::listing::{Listing, Subject};
use super::sides::{FileRow, VaultRow};
use crate::engine::pipeline::LoadContext;
use crate::engine::rows::RecordForm;
use crate::error::{Result, list, quoted};
use crate::hash::Hasher;
use crate::index::FieldIndex;
use crate::model::{Element, SetRule, Storage};
use crate::rules::{Operation, grouping};
use crate::spill::{Partitions, Record, each_key};
use crate::value::{Fields, Ldts, Row, nfc, upper};

pub struct Comparison<'a> {
    context: &'a LoadContext<'a>,
    element: &'a Element,
    /// The file's date, if it has one and the source has a load of that date.
    loaded_at: Option<Ldts>,
    /// Only a stored row of this load date or a later one can make a line stale by `order_by`.
    ordered_since: Ldts,
    /// The fields that are up to date in every stored row.
    tracked: Vec<FieldIndex>,
    all_fields: Vec<FieldIndex>,
    hasher: Hasher,
    pub differences: Listing,
    /// Rows that a load skips, because the stored version is newer.
    pub stale: Listing,
}

/// A row's values, normalized so that two which the vault takes for the same are equal.
type Values = Vec<Option<String>>;

impl<'a> Comparison<'a> {
    fn new(context: &'a LoadContext<'a>, element: &'a Element, loaded_at: Option<Ldts>) -> Self {
        let mut tracked: Vec<FieldIndex> = element.identifying_fields().iter().collect();
        if element.storage().has_hashdiff() {
            tracked.extend(&element.tracked);
        }

        Comparison {
            context,
            element,
            loaded_at,
            ordered_since: context.facts(element).ordered_since,
            tracked,
            all_fields: element.all_fields().iter().collect(),
            hasher: Hasher::default(),
            differences: Listing::default(),
            stale: Listing::default(),
        }
    }

    /// Compares the file's rows with the stored rows on all threads. Neither can be read again afterwards.
    pub fn of(
        context: &'a LoadContext<'a>,
        element: &'a Element,
        loaded_at: Option<Ldts>,
        [file_rows, stored_rows]: [&Partitions; 2],
    ) -> Result<Self> {
        let _span = tracing::info_span!("compare", table = %element.table).entered();
        let new = || Comparison::new(context, element, loaded_at);
        let mut workers = Vec::from_iter((0..context.engine.workspace.threads).map(|_| new()));
        each_key(
            file_rows,
            Some(stored_rows),
            &mut workers,
            |worker, file, stored| {
                worker.compare_records(file, stored);
                Ok(())
            },
        )?;

        let mut all = new();
        for worker in workers {
            all.differences.merge(worker.differences);
            all.stale.merge(worker.stale);
        }
        Ok(all)
    }

    fn compare_records(&mut self, file: &[Record], stored: &[Record]) {
        let form = RecordForm::of(self.element);
        let mut file = Vec::from_iter(file.iter().map(|record| FileRow::unpack(form, record)));
        file.sort_by(|one, other| {
            (&one.position, one.origin).cmp(&(&other.position, other.origin))
        });

        let unpack = |record| VaultRow::unpack(self.element, record);
        let mut stored = Vec::from_iter(stored.iter().map(unpack));
        for row in &mut stored {
            row.take_business_keys(self.element, &file, &mut self.hasher);
        }
        if !self.are_plainly_equal(&file, &stored) {
            self.compare_group(&file, &stored);
        }
    }

    /// Most groups have one row on each side, with the very same values.
    fn are_plainly_equal(&self, file: &[FileRow], stored: &[VaultRow]) -> bool {
        let ([row], [stored]) = (file, stored) else {
            return false;
        };
        if self.element.traits().records_sightings {
            return false;
        }

        row.operation == Operation::Upsert && stored.times == 1 && row.fields == stored.fields
    }

    /// Compares the rows of one key, or those of all partners of one driving key.
    fn compare_group(&mut self, file: &[FileRow], stored: &[VaultRow]) {
        let (skipped, file): (Vec<&FileRow>, Vec<&FileRow>) = file
            .iter()
            .partition(|row| row.operation == Operation::Keep);
        let live: Vec<&VaultRow> = stored.iter().filter(|row| row.times != 0).collect();

        let Some(last) = file.last() else {
            let is_skipped = |row: &VaultRow| skipped.iter().any(|line| line.key == row.key);
            for row in live {
                if row.is_covered && !is_skipped(row) {
                    self.only_in_vault(row);
                }
            }
            return;
        };

        match self.element.storage() {
            Storage::Counters => self.compare_count(&file, live.first().copied()),
            Storage::Transactions if file.len() > 1 => {
                let first = self.context.place(file[0].origin);
                self.differ(
                    last,
                    &format!("stands at {first} too, and the vault takes a key once"),
                );
            }
            _ if self.is_stale(last, stored) => self.compare_stale(&file, &live),
            _ if self.element.traits().records_sightings => {
                self.compare_sighting(last, live.first().copied())
            }
            Storage::Keys | Storage::Transactions | Storage::Versions => {
                self.compare_versions(&file, &live)
            }
        }
    }

    fn compare_count(&mut self, file: &[&FileRow], stored: Option<&VaultRow>) {
        let row = file[0];
        let Some(stored) = stored else {
            return self.differ(row, "is not in the vault");
        };

        if let Some(values) = self.differing_values(row, stored, &self.tracked) {
            self.differ(row, &values);
        }

        let in_file = file.len() as i64;
        let in_vault = stored.times;
        if in_file != in_vault {
            let how = if in_file > in_vault { "more" } else { "less" };
            let remark = format!(
                "stands {how} often in the file than in the vault: {in_file} against {in_vault}"
            );
            self.differ(row, &remark);
        }
    }

    fn compare_sighting(&mut self, row: &FileRow, stored: Option<&VaultRow>) {
        match (stored, self.loaded_at) {
            (None, _) => self.differ(row, "is not in the vault"),
            (Some(stored), Some(ldts)) if stored.ldts != ldts => {
                self.differ(row, &format!("was not seen by the load of {ldts}"));
            }
            _ => {}
        }
    }

    /// Whether a load would skip the file's last version, because a stored one is newer by `order_by`.
    /// A load never skips the rows of a snapshot, or of a set that a whole batch forms.
    fn is_stale(&self, last: &FileRow, stored: &[VaultRow]) -> bool {
        if self.context.source().is_snapshot() || self.element.set_rule() == Some(SetRule::Batch) {
            return false;
        }
        let order = self.order(&last.fields);
        stored
            .iter()
            .any(|row| row.ldts >= self.ordered_since && order < self.order(&row.fields))
    }

    fn compare_stale(&mut self, file: &[&FileRow], live: &[&VaultRow]) {
        let known = self.differences.count();
        self.compare_versions(file, live);
        let agrees = self.differences.count() == known;

        for row in file {
            let key = self.element.describe_key(&row.fields);
            let effect = if agrees {
                ""
            } else {
                ", and the difference stays"
            };
            let remark = format!(
                "{key} is older by `order_by` than the vault's version, so a load skips it{effect}"
            );
            self.stale.add(Subject::Line(row.origin), remark);
        }
    }

    /// Holds what the file's last version leaves standing against the live rows.
    fn compare_versions(&mut self, file: &[&FileRow], live: &[&VaultRow]) {
        let standing = self.standing(file);

        // Index the live rows by their values. A second row with the same values is one too many.
        let mut unmatched: HashMap<Values, &VaultRow> = HashMap::new();
        let mut surplus = Vec::new();
        for &row in live {
            surplus.extend(unmatched.insert(self.values(&row.fields, &self.tracked), row));
        }

        // Pair the file's rows with the live rows. A row that the file repeats counts once.
        let mut seen = HashSet::new();
        let mut lacking = Vec::new();
        let mut matched = Vec::new();
        for row in standing {
            let values = self.values(&row.fields, &self.tracked);
            if let Some(stored) = unmatched.remove(&values) {
                matched.push((row, stored));
            } else if !seen.contains(&values) {
                lacking.push(row);
            }
            seen.insert(values);
        }
        surplus.extend(unmatched.into_values());
        self.compare_untracked(file, &matched);

        // A key has one row, so a row that the vault lacks is shown beside the one that it has.
        let is_set_of_rows = self.element.traits().has_members;
        for row in lacking {
            let stored = live
                .iter()
                .find(|stored| !is_set_of_rows && stored.key == row.key);
            let differing =
                stored.and_then(|stored| self.differing_values(row, stored, &self.tracked));
            if let Some(values) = differing {
                self.differ(row, &values);
                surplus.retain(|stored| stored.key != row.key);
            } else {
                let member = self.member(&row.fields);
                self.differ(row, &format!("{member}is not in the vault"));
            }
        }

        // A deletion speaks of its own key only. A row with values also ends the driving key's other partners.
        let has_values = file.iter().any(|row| row.operation == Operation::Upsert);
        for stored in surplus {
            match file.iter().rfind(|row| row.key == stored.key) {
                Some(row) if row.operation == Operation::Delete => {
                    self.differ(row, "is deleted, but live in the vault")
                }
                None if !has_values && !stored.is_covered => {}
                _ => self.only_in_vault(stored),
            }
        }
    }

    /// The last version that has values, less the keys that a later deletion ends.
    fn standing<'f>(&self, file: &[&'f FileRow]) -> Vec<&'f FileRow> {
        let is_deletion = |row: &&FileRow| row.operation == Operation::Delete;
        if self.element.set_rule() == Some(SetRule::Batch) {
            let start = file
                .iter()
                .rposition(is_deletion)
                .map_or(0, |deletion| deletion + 1);
            return file[start..].to_vec();
        }

        let Some(last) = file.iter().rposition(|row| !is_deletion(row)) else {
            return Vec::new();
        };
        let deletions = &file[last + 1..];

        let stands = |row: &&FileRow| {
            !is_deletion(row)
                && row.position == file[last].position
                && deletions.iter().all(|deletion| deletion.key != row.key)
        };
        file.iter().copied().filter(stands).collect()
    }

    /// An untracked value is as old as its version, so only the file that wrote the version must have it.
    fn compare_untracked(&mut self, file: &[&FileRow], matched: &[(&FileRow, &VaultRow)]) {
        if self.loaded_at.is_none() || self.tracked.len() == self.all_fields.len() {
            return;
        }

        // Of several rows that differ only in untracked values, the load has stored one.
        let delivered: HashSet<Values> = file
            .iter()
            .map(|row| self.values(&row.fields, &self.all_fields))
            .collect();
        for (row, stored) in matched {
            let is_from_this_load = Some(stored.ldts) == self.loaded_at;
            if is_from_this_load
                && !delivered.contains(&self.values(&stored.fields, &self.all_fields))
                && let Some(values) = self.differing_values(row, stored, &self.all_fields)
            {
                self.differ(row, &values);
            }
        }
    }

    /// The row's value of `order_by`, as bytes that sort.
    fn order(&self, row: &Row) -> Vec<u8> {
        let mut order = Vec::new();
        grouping::put_order(self.element, Fields::of(row), &mut order);
        order
    }

    fn value(&self, row: &Row, field: FieldIndex) -> Option<String> {
        let text = nfc(row.get(field)?);
        Some(if self.element.ignores_case(field) {
            text.chars().map(upper).collect()
        } else {
            text.into()
        })
    }

    fn values(&self, row: &Row, fields: &[FieldIndex]) -> Values {
        fields.iter().map(|&field| self.value(row, field)).collect()
    }

    fn differing_values(
        &self,
        row: &FileRow,
        stored: &VaultRow,
        fields: &[FieldIndex],
    ) -> Option<String> {
        let mut values = Vec::new();
        for &field in fields {
            if self.value(&row.fields, field) != self.value(&stored.fields, field) {
                let name = &self.element.fields[field].name;
                let in_file = shown(&row.fields, field);
                let in_vault = shown(&stored.fields, field);
                values.push(format!(
                    "{name} is {in_file} in the file and {in_vault} in the vault"
                ));
            }
        }
        (!values.is_empty()).then(|| format!("differs from the vault: {}", list(values)))
    }

    /// What tells the rows of a multi-active set apart, to follow their key in a sentence.
    fn member(&self, row: &Row) -> String {
        if !self.element.traits().has_members {
            return String::new();
        }

        let tracked = self.element.tracked.iter().copied();
        format!("with {} ", self.element.describe_fields(tracked, row))
    }

    fn differ(&mut self, row: &FileRow, how: &str) {
        let key = self.element.describe_key(&row.fields);
        self.differences
            .add(Subject::Line(row.origin), format!("{key} {how}"));
    }

    fn only_in_vault(&mut self, row: &VaultRow) {
        let member = self.member(&row.fields);
        let remark = format!("{member}is in the vault, and not in the file");
        if self.element.parents().is_empty() {
            let key = self.element.describe_key(&row.fields);
            self.differences
                .add(Subject::StoredRow, format!("{key} {remark}"));
        } else {
            self.differences.add(Subject::StoredKey(row.key), remark);
        }
    }
}

fn shown(row: &Row, field: FieldIndex) -> String {
    row.get(field).map_or("NULL".into(), quoted)
}
