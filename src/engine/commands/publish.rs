//! Bringing the lake up to the vault, as of one entry of the ledger.

use std::collections::BTreeMap;

use crate::engine::Engine;
use crate::engine::publishing::{PublishedTable, TablePublisher};
use crate::error::{Error, Refusal, Result, list};
use crate::lake::{self, DeltaTable, Folder, Mark, OldFiles, Operation, State};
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
    let Some(txn) = engine.store.open(Access::Write)? else {
        return Ok(None);
    };
    let folder = lake_of_model(engine.model(), &txn)?;
    drop(txn);

    folder
        .map(|folder| publish_to(engine, &*folder))
        .transpose()
}

/// Fails if the vault has been published to a place that the model does not name now.
pub fn check_has_no_other_lake(engine: &Engine) -> Result<()> {
    let Some(txn) = engine.store.open(Access::Write)? else {
        return Ok(());
    };
    let this_lake = lake_of_model(engine.model(), &txn)?.map(|folder| folder.name());

    let mut others = published::lakes(&txn)?;
    others.retain(|place| Some(place) != this_lake.as_ref());
    if others.is_empty() {
        return Ok(());
    }
    Err(Refusal::Unanswerable(format!(
        "the vault has also been published to {}; publish there again, and once that lake is gone or moved, \
         delete its row from the table `lakes`",
        list(others)
    ))
    .into())
}

/// If the lake is behind the vault, the position of the newest entry that it has.
pub fn lag(model: &Model, txn: &Txn) -> Result<Option<i64>> {
    let Some(folder) = lake_of_model(model, txn)? else {
        return Ok(None);
    };

    let loads = DeltaTable::open(&*folder, LEDGER_TABLE)?;
    check_is_of_this_vault(model, txn, &loads)?;
    let published = &loads.state.mark;
    Ok((*published != mark(model, txn)?).then_some(published.position))
}

/// The model's lake. A trial under `--schema` has none, until the command `publish` has written it from there.
fn lake_of_model(model: &Model, txn: &Txn) -> Result<Option<Box<dyn Folder>>> {
    let Some(publish) = &model.publish else {
        return Ok(None);
    };

    let lakes = published::lakes(txn)?;
    let is_trial = model.schema != model.declared_schema;
    if is_trial && lakes.is_empty() {
        return Ok(None);
    }
    let folder = lake::open(model, publish)?;
    Ok((!is_trial || lakes.contains(&folder.name())).then_some(folder))
}

/// Records the lake in the vault before any row goes there, so that an erasure knows of it. A folder that is another
/// vault's is refused.
fn remember(engine: &Engine, folder: &dyn Folder) -> Result<()> {
    let model = engine.model();
    let txn = open(engine, Access::Write)?;
    if txn.format < Format::NEWEST || published::lakes(&txn)?.contains(&folder.name()) {
        return Ok(());
    }

    for table in open_tables(folder, model)? {
        check_is_of_this_vault(model, &txn, &table)?;
    }
    published::add_lake(&txn, &folder.name())?;
    txn.commit()
}

fn publish_to(engine: &Engine, folder: &dyn Folder) -> Result<Published> {
    let model = engine.model();
    remember(engine, folder)?;

    let txn = &begin(engine)?;
    let mark = mark(model, txn)?;
    let vault_tables = published::tables(txn)?;
    let in_model = model.tables();

    // Nothing is written unless all tables are this vault's.
    let mut tables = open_tables(folder, model)?;
    for table in &tables {
        check_is_of_this_vault(model, txn, table)?;
    }
    let mut loads = tables.pop().expect("`loads` is among the tables");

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
                if in_model.iter().all(|wanted| *wanted.name != table.name) {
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
    let versions = tables
        .iter()
        .filter_map(|table| Some((table.name.clone(), table.version?)));
    let ledger_table =
        publisher.publish(&vault_tables[LEDGER_TABLE], &mut loads, versions.collect())?;
    published.tables.push(ledger_table);
    Ok(published)
}

/// Begins the publish's transaction once no other publish runs. With an earlier snapshot, the other's tables could be
/// newer than this one's.
fn begin(engine: &Engine) -> Result<Txn> {
    loop {
        published::wait_for_turn(&open(engine, Access::Write)?)?;

        let txn = open(engine, Access::Read)?;
        if published::take_turn(&txn)? {
            return Ok(txn);
        }
    }
}

fn open(engine: &Engine, access: Access) -> Result<Txn> {
    engine
        .store
        .open(access)?
        .ok_or_else(|| Error::unavailable("the vault has just been removed"))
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

/// The model's tables, then the others that rawvault has published there, and last `loads`.
fn open_tables<'f>(folder: &'f dyn Folder, model: &Model) -> Result<Vec<DeltaTable<'f>>> {
    let loads = DeltaTable::open(folder, LEDGER_TABLE)?;
    let mut tables = Vec::new();
    for table in model.tables() {
        tables.push(DeltaTable::open(folder, &table.name)?);
    }

    let mut names = folder.list("")?.folders;
    names.retain(|name| {
        Model::may_have_table(name) && tables.iter().all(|table| table.name != *name)
    });
    names.sort();
    for name in names {
        let table = DeltaTable::open(folder, &name)?;
        if table.was_published() || loads.state.versions.contains_key(&name) {
            tables.push(table);
        }
    }

    tables.push(loads);
    Ok(tables)
}

fn check_is_of_this_vault(model: &Model, txn: &Txn, table: &DeltaTable) -> Result<()> {
    table.check_has_no_other_writer()?;
    if table.version.is_none() {
        return Ok(());
    }

    let mark = &table.state.mark;
    if mark.schema == *model.schema
        && published::chain_at(txn, mark.position)?.as_ref() == Some(&mark.chain)
    {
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
        let old_files = if entries.iter().any(publishing::forgets) {
            OldFiles::Delete
        } else {
            OldFiles::Retain
        };
        let publisher = TablePublisher {
            txn: self.txn,
            mark: &self.mark,
            from: from.clone(),
            to,
            old_files,
        };
        publisher.publish(changes, versions)
    }

    /// Nothing tells any more whose values a dropped table holds, so an erasure or a purge empties it. Returns a note.
    fn look_after_dropped(&self, table: &mut DeltaTable) -> Result<Option<String>> {
        let state = table.state.clone();
        let has_files = !state.segments.is_empty() || !state.retained.is_empty();
        let forgets = has_files
            && self
                .entries_since(self.right_as_of(table), table)?
                .iter()
                .any(publishing::forgets);

        if forgets {
            published::check_has_turn(self.txn)?;
            table.commit(
                State {
                    mark: self.mark.clone(),
                    segments: Vec::new(),
                    ..state
                },
                Operation::Write,
                OldFiles::Delete,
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

    /// The state of the vault that a lake's table shows. A table that has not changed gets no commit, so `loads` may have a
    /// later mark for it.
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
