//! The table `vault_sources`, and all else that a vault remembers of its models.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Catalog;
use super::plan::Plan;
use crate::error::{Error, Result};
use crate::model::{ColumnRecord, Concern, Memory, Model, PersonalChanges, Source, SourceRecord};
use crate::store::format::Format;
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::store::{erasure, ledger};

/// `model` says which names in an older format's ledger are one source.
pub fn memory(txn: &Txn, model: &Model) -> Result<Memory> {
    let renames = ledger::table_renames(txn)?.into_iter();

    Ok(Memory {
        sources: records(txn, model)?,
        tables: txn
            .all(&sql!("select name from vault_elements"))?
            .into_iter()
            .collect(),
        renames: renames.map(|(_, rename)| rename).collect(),
    })
}

fn records(txn: &Txn, model: &Model) -> Result<Vec<SourceRecord>> {
    if txn.format < Format::Three {
        return records_of_older_format(txn, model);
    }

    let texts: Vec<String> = txn.all(&sql!(
        "select record::text from vault_sources order by first_name"
    ))?;
    let decode = |text: &String| {
        serde_json::from_str(text).map_err(|error| {
            Error::damaged("vault_sources: a row was changed by hand; restore it from a backup")
                .caused_by(error)
        })
    };
    texts.iter().map(decode).collect()
}

/// Such a vault shows the columns that it has stored, but not whether they were personal.
fn records_of_older_format(txn: &Txn, model: &Model) -> Result<Vec<SourceRecord>> {
    let statement = match txn.format {
        Format::One => sql!(file "columns_of_format_1"),
        _ => sql!(file "columns_of_format_2", of_format_1 = sql!(file "columns_of_format_1")),
    };
    let mut records: BTreeMap<String, SourceRecord> = BTreeMap::new();

    txn.stream(&statement, |row| {
        let recorded_name: String = row.take()?;
        let name: String = row.take()?;
        let ty = row.take()?;

        let has_had_it =
            |source: &&Source| source.was.iter().any(|former| **former == recorded_name);
        let mut sources = model.sources.iter();
        let source = sources.find(|source| *source.name == recorded_name || has_had_it(source));
        let names = source.map_or(vec![recorded_name], |source| {
            SourceRecord::of(source, None).names
        });

        let record = records.entry(names[0].clone()).or_insert(SourceRecord {
            names,
            columns: Vec::new(),
        });
        record.columns.retain(|column| column.name() != name);
        record.columns.push(ColumnRecord {
            names: vec![name],
            ty,
            is_key: false,
            tokens_ignore_case: false,
            ingredients: BTreeSet::new(),
            owners: None,
            erased_for: BTreeSet::new(),
        });
        Ok(())
    })?;
    Ok(records.into_values().collect())
}

/// Has the plan record what is new in the model's sources.
pub fn record(txn: &Txn, model: &Model, catalog: &Catalog, plan: &mut Plan) -> Result<()> {
    let memory = Memory {
        sources: if catalog.has_vault {
            records(txn, model)?
        } else {
            Vec::new()
        },
        ..Memory::default()
    };

    let mut changed = BTreeMap::new();
    if txn.format < Format::Three {
        changed.extend(
            memory
                .sources
                .iter()
                .map(|record| (record.first_name().to_owned(), record.clone())),
        );
    }

    for source in &model.sources {
        let earlier = memory.record_of(source);
        let mut record = SourceRecord::of(source, earlier);

        if let Some(earlier) = earlier.filter(|&earlier| *earlier != record) {
            let changes = PersonalChanges {
                earlier,
                today: &record,
            };
            check_erasures_hold(txn, changes)?;
            if !model.is_about_to_erase {
                check_needs_no_erasure(txn, changes)?;
            }
            record = with_erased_columns_noted(txn, changes)?;

            // The journal and the old rows keep what an earlier formula has given.
            if txn.format == Format::Three && ledger::may_have_values(txn, source)? {
                record.keep_ingredients_of(earlier);
                check_can_be_erased(source, &record)?;
            }
        }
        if earlier != Some(&record) {
            changed.insert(record.first_name().to_owned(), record);
        }
    }

    for (name, record) in changed {
        plan.phases.finish.push(sql!(
            "insert into vault_sources values ({name}, {record}) on conflict (first_name) do update set record = excluded.record",
            name = Sql::text(&name),
            record = Sql::json(&record)
        ));
    }
    Ok(())
}

/// The vault knows an erased person only by a hash of their key. Under another key or hub, the next load
/// would store their values again.
fn check_erasures_hold(txn: &Txn, changes: PersonalChanges) -> Result<()> {
    let source = changes.today.name();

    for Concern { column, hub } in changes.changed_owners() {
        if erasure::has_keys_of(txn, hub)? {
            return Err(Error::usage(format!(
                "the model changes the hub or the key that `{column}` of source `{source}` is personal to, or that key's type. That would end \
                 the erasures of `{hub}`. Change it back; or lift those by `rawvault erase --lift` with the old model, \
                 change the model, and erase the new keys before the next load"
            )));
        }
    }

    for Concern { column, hub } in changes.changed_tokens() {
        if erasure::has_keys_of(txn, hub)? {
            return Err(Error::usage(format!(
                "the model changes the type of `{column}` of source `{source}`, or whether letter case counts in it. Erased \
                 people of `{hub}` have tokens there. Later batches would give them other tokens, and their rows would \
                 count twice. Change it back"
            )));
        }
    }

    for Concern { column, hub } in changes.no_longer_personal_key_parts() {
        if erasure::has_keys_of(txn, hub)? {
            return Err(Error::usage(format!(
                "`{column}` of source `{source}` is no longer personal, but erased people of `{hub}` have tokens in it. Later \
                 batches would bring their values back, and their rows would count twice. Keep it `personal`, and keep a \
                 table by which the source feeds `{hub}`; or remove the column from the source"
            )));
        }
    }

    // The journal keeps its NULLs after a lift.
    for Concern { column, hub } in changes.new_key_parts() {
        if erasure::has_ever_erased(txn, hub)? {
            return Err(Error::usage(format!(
                "the model makes `{column}` of source `{source}` part of a key, but the journal has lost that value for erased \
                 people of `{hub}`, so their rows would count twice. Declare a new personal column that reads the same \
                 `header`, put that into the key, and fill its table by `rawvault rebuild`, or a new one by `run --backfill`"
            )));
        }
    }
    Ok(())
}

/// A part of a key that becomes personal gets tokens in later batches. Unless the old ones get them too, rows count twice.
fn check_needs_no_erasure(txn: &Txn, changes: PersonalChanges) -> Result<()> {
    let source = changes.today.name();

    for Concern { column, hub } in changes.newly_personal_key_parts() {
        if erasure::has_keys_of(txn, hub)? {
            return Err(Error::usage(format!(
                "`{column}` of source `{source}` is part of a key and has become personal, and the vault still has it for erased \
                 people of `{hub}`; first run `rawvault erase` again, for any one of them. If the model also needs a \
                 `rebuild`, do that before you mark the column"
            )));
        }
    }
    Ok(())
}

/// Today's record, with `erased_for` filled in for the columns that are no longer personal. The journal keeps their NULLs.
fn with_erased_columns_noted(txn: &Txn, changes: PersonalChanges) -> Result<SourceRecord> {
    let mut record = changes.today.clone();

    for Concern { column, hub } in changes.lost_owners() {
        if erasure::has_ever_erased(txn, hub)? {
            record.note_erased(column, hub);
        }
    }
    Ok(record)
}

/// An erasure goes by today's model, and so would miss what an earlier formula has made of a personal value.
fn check_can_be_erased(source: &Source, record: &SourceRecord) -> Result<()> {
    let Some((column, ingredient)) = record.once_derived_from_personal(source) else {
        return Ok(());
    };

    Err(Error::usage(format!(
        "`{column}` of source `{}` was worked out from the personal `{ingredient}`, and the vault keeps those values. \
         So that an erasure finds them, make `{column}` `personal` to the same hub, or give the new column another name with no `was`",
        source.name
    )))
}
