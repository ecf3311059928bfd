//! The table `vault_sources`, and all else that a vault remembers of its models.

use std::collections::BTreeMap;

use super::catalog::Catalog;
use super::plan::Plan;
use crate::error::{Error, Result};
use crate::model::{ColumnRecord, Memory, Model, Source, SourceRecord};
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
            ingredients: Vec::new(),
            owners: None,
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
        let record = SourceRecord::of(source, earlier);

        if let Some(earlier) = earlier {
            check_erasures_hold(txn, earlier, &record)?;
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
fn check_erasures_hold(txn: &Txn, earlier: &SourceRecord, today: &SourceRecord) -> Result<()> {
    for (column, hub) in today.changed_owners(earlier) {
        if erasure::has_keys_of(txn, hub)? {
            return Err(Error::usage(format!(
                "the model changes the hub or the key that `{column}` of source `{}` is personal to, which would end \
                 the erasures of `{hub}`. Change it back; or lift those by `rawvault erase --lift` with the old model, \
                 change the model, and erase the new keys before the next load",
                today.name()
            )));
        }
    }
    Ok(())
}
