//! Bringing the lake up to the vault, as of one entry of the ledger.

use std::collections::BTreeMap;

use crate::engine::Engine;
use crate::engine::publishing::{PublishedTable, TablePublisher};
use crate::error::{Error, Refusal, Result};
use crate::lake::{self, DeltaTable, Folder, Mark, Operation, State};
use crate::ledger::Entry;
use crate::model::Model;
use crate::rules::publishing::{self, Changes};
use crate::store::format::Format;
use crate::store::published::{self, LEDGER_TABLE};
use crate::store::{Access, Txn, ledger};

/// What [`Vault::publish`](crate::Vault::publish) has done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Published {
    /// The folder or URL that has the tables.
    pub to: String,
    /// Each table of the lake that the vault has, with `loads` last.
    pub tables: Vec<PublishedTable>,
    /// What its reader should know, such as tables that the vault no longer has.
    pub notes: Vec<String>,
}

/// One publish. All tables are read in its one transaction.
struct Publisher<'a> {
    model: &'a Model,
    txn: &'a Txn,
    mark: Mark,
    /// The state of the lake's `loads` before this publish.
    last_publish: State,
}

/// Publishes a vault that fits its model.
pub fn publish(engine: &Engine) -> Result<Published> {
    let model = engine.model();
    let Some(publish) = &model.publish else {
        return Err(Error::usage(
            "the model does not say where to publish; give it `publish: { to: FOLDER }`",
        ));
    };

    engine.store.read()?;
    publish_to(engine, &*lake::open(model, publish)?)
}

/// Publishes as the last step of another command, if there is a vault and a lake for it.
pub fn publish_if_asked(engine: &Engine) -> Result<Option<Published>> {
    let Some(folder) = own_folder(engine.model())? else {
        return Ok(None);
    };
    if engine.store.open(Access::Write)?.is_none() {
        return Ok(None);
    }
    publish_to(engine, &*folder).map(Some)
}

/// The position up to which the lake has the ledger's entries, if it lacks anything.
pub fn lag(model: &Model, txn: &Txn) -> Result<Option<i64>> {
    let Some(folder) = own_folder(model)? else {
        return Ok(None);
    };

    let loads = DeltaTable::open(&*folder, LEDGER_TABLE)?;
    check_is_of_this_vault(txn, &loads)?;
    let published = &loads.state.mark;
    let today = mark(model, txn)?;
    Ok(
        (published.position != today.position || published.shapes != today.shapes)
            .then_some(published.position),
    )
}

/// A trial under `--schema` has a lake only once someone has published it by name.
fn own_folder(model: &Model) -> Result<Option<Box<dyn Folder>>> {
    let Some(publish) = &model.publish else {
        return Ok(None);
    };

    let folder = lake::open(model, publish)?;
    let is_own = model.schema == model.own_schema
        || DeltaTable::open(&*folder, LEDGER_TABLE)?.state.mark.schema == *model.schema;
    Ok(is_own.then_some(folder))
}

fn publish_to(engine: &Engine, folder: &dyn Folder) -> Result<Published> {
    let model = engine.model();
    let txn = &begin(engine)?;
    let mark = mark(model, txn)?;
    let vault_tables = published::tables(txn)?;

    // Nothing is written unless all tables are this vault's.
    let in_model = Vec::from_iter(model.tables().iter().map(|table| table.name.to_string()));
    let mut tables = open_tables(folder, &in_model)?;
    let mut loads = DeltaTable::open(folder, LEDGER_TABLE)?;
    for table in tables.iter().chain([&loads]) {
        check_is_of_this_vault(txn, table)?;
    }

    let publisher = Publisher {
        model,
        txn,
        mark,
        last_publish: loads.state.clone(),
    };
    let mut published = Published {
        to: folder.name(),
        ..Published::default()
    };
    for table in &mut tables {
        match vault_tables.get(&table.name) {
            Some(from) => {
                published
                    .tables
                    .push(publisher.publish(from, table, BTreeMap::new())?);
                if !in_model.contains(&table.name) {
                    published.notes.push(format!(
                        "{} has left the model, and is published until it is dropped",
                        table.name
                    ));
                }
            }
            None => published.notes.extend(publisher.look_after_dropped(table)?),
        }
    }

    // A reader that finds a load in `loads` finds its rows in all other tables.
    let versions = published
        .tables
        .iter()
        .map(|table| (table.table.clone(), table.version));
    let ledger_table =
        publisher.publish(&vault_tables[LEDGER_TABLE], &mut loads, versions.collect())?;
    published.tables.push(ledger_table);
    Ok(published)
}

/// The snapshot must be taken after any wait for another publish, or that one's tables could be newer.
fn begin(engine: &Engine) -> Result<Txn> {
    let open = |access| {
        engine
            .store
            .open(access)?
            .ok_or_else(|| Error::unavailable("the vault has just been removed"))
    };

    loop {
        published::wait_for_turn(&open(Access::Write)?)?;

        let txn = open(Access::Read)?;
        if published::take_turn(&txn)? {
            return Ok(txn);
        }
    }
}

fn mark(model: &Model, txn: &Txn) -> Result<Mark> {
    if txn.format < Format::NEWEST {
        return Err(Error::usage(
            "a vault of an earlier format cannot be published; run `rawvault migrate`",
        ));
    }

    let position = ledger::newest_position(txn)?;
    Ok(Mark {
        schema: model.schema.to_string(),
        position,
        chain: published::chain_at(txn, position)?.unwrap_or_default(),
        shapes: published::shapes(txn)?,
    })
}

/// The model's tables, and then the others that rawvault has published there. `loads` is left out.
fn open_tables<'f>(folder: &'f dyn Folder, in_model: &[String]) -> Result<Vec<DeltaTable<'f>>> {
    let mut tables = in_model
        .iter()
        .map(|name| DeltaTable::open(folder, name))
        .collect::<Result<Vec<_>>>()?;

    let mut others = folder.list("")?.folders;
    others.retain(|name| Model::may_have_table(name) && !in_model.contains(name));
    others.sort();
    for name in others {
        tables.extend(Some(DeltaTable::open(folder, &name)?).filter(DeltaTable::was_published));
    }
    Ok(tables)
}

fn check_is_of_this_vault(txn: &Txn, table: &DeltaTable) -> Result<()> {
    table.check_has_no_other_writer()?;

    let mark = &table.state.mark;
    if published::chain_at(txn, mark.position)?.as_ref() == Some(&mark.chain) {
        return Ok(());
    }
    Err(Refusal::Unanswerable(format!(
        "{} is from another vault, or from this one before a restore; publish to another folder, or delete that vault's tables there",
        table.path()
    ))
    .into())
}

impl Publisher<'_> {
    fn publish(
        &self,
        from: &published::VaultTable,
        to: &mut DeltaTable,
        versions: BTreeMap<String, u64>,
    ) -> Result<PublishedTable> {
        let since = self.right_as_of(to);
        let entries = self.entries_since(since, to)?;

        let changes = match self.model.element_of_table(&to.name) {
            _ if since.shapes != self.mark.shapes => Changes::Unknown,
            Some(element) => publishing::of_element(element, &entries),
            None if to.name == LEDGER_TABLE => publishing::of_ledger(&entries),
            None => Changes::Unknown,
        };
        let publisher = TablePublisher {
            txn: self.txn,
            mark: &self.mark,
            from,
            forgets: entries.iter().any(publishing::forgets),
            to,
        };
        publisher.publish(changes, versions)
    }

    /// Nothing tells any more whose values a dropped table holds, so an erasure or a purge empties it. Returns a note.
    fn look_after_dropped(&self, table: &mut DeltaTable) -> Result<Option<String>> {
        let state = table.state.clone();
        let has_files = !state.segments.is_empty() || !state.retained.is_empty();
        let forgets = has_files
            && self
                .entries_since(&state.mark, table)?
                .iter()
                .any(publishing::forgets);

        if forgets {
            table.commit(
                State {
                    mark: self.mark.clone(),
                    segments: Vec::new(),
                    ..state
                },
                Operation::Write,
                true,
            )?;
        }
        table.tidy()?;

        let fate = if table.state.segments.is_empty() {
            "it is empty"
        } else {
            "the next erasure or purge empties it"
        };
        Ok(table.version.map(|_| {
            format!(
                "the vault no longer has {}, and {fate}; delete {} once nobody reads it",
                table.name,
                table.path()
            )
        }))
    }

    /// A table that has not changed gets no commit, and `loads` vouches for it instead.
    fn right_as_of<'t>(&'t self, table: &'t DeltaTable) -> &'t Mark {
        let last = &self.last_publish;

        if table.version.is_some() && last.versions.get(&table.name).copied() == table.version {
            &last.mark
        } else {
            &table.state.mark
        }
    }

    fn entries_since(&self, mark: &Mark, table: &DeltaTable) -> Result<Vec<Entry>> {
        if table.version.is_none() || mark.position == self.mark.position {
            return Ok(Vec::new());
        }

        // On Citus the transaction has no snapshot, and a close may be recorded meanwhile.
        let mut entries = ledger::entries_after(self.txn, self.model, mark.position)?;
        entries.retain(|entry| entry.position <= self.mark.position);
        Ok(entries)
    }
}
