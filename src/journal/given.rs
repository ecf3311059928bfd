//! Given history: the rows of a table that come from no batch of a source.
//!
//! The journal has them as one more kind of batch, one for each table. Each row carries its own load date,
//! business keys, and deletion flag or counter. A purge also leaves positions there, by hash key alone.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::block::{self, BlockWriter};
use super::header::digest;
use crate::error::{Error, Result};
use crate::hash::{HashKey, Hashdiff};
use crate::index::{ColumnIndex, Origin};
use crate::ledger::{JournalRef, LoadId};
use crate::model::{Element, Field, Source};
use crate::spill::{Block, BlockStore, Workspace};
use crate::store::journal::JournalStore;
use crate::store::positions::PositionRow;
use crate::store::{self, TechnicalColumns, Txn};
use crate::value::packing::put_serialized;
use crate::value::{Ldts, Row};

/// Its JSON is part of the vault's format.
#[derive(Default, Serialize, Deserialize)]
pub struct GivenHeader {
    /// The first names of the fields that its rows have.
    pub fields: Vec<String>,
    /// The loads whose rows in the table it has, even if those are none.
    pub loads: BTreeSet<LoadId>,
    pub rows: u64,
    pub positions: u64,
    /// The first names of the untracked fields in which a purge has kept a value that its source no longer had.
    pub overtaken_fields: BTreeSet<String>,
    /// An imported row may have values after its fields, which say whose its personal values are. These are their
    /// names, from [`name_of_owner_column`].
    #[serde(default)]
    pub owner_columns: Vec<String>,
    /// How many rows have all of those values.
    #[serde(default)]
    pub rows_with_owners: u64,
    /// The SHA-256 of each block.
    blocks: Vec<String>,
}

/// What a block has, in postcard's encoding.
#[derive(Serialize, Deserialize)]
enum Item<'a> {
    Row {
        key: [u8; 32],
        roles: Vec<[u8; 32]>,
        ldts: i64,
        load_id: i64,
        seq: i32,
        member: i32,
        counter: i32,
        deleted: bool,
        hashdiff: [u8; 32],
        rsrc: &'a str,
        fields: Vec<Option<&'a str>>,
    },
    Position([u8; 32], #[serde(borrow)] PositionRow<'a>),
}

pub enum Given<'a> {
    /// It has all of today's fields, then any values of the header's `owner_columns`, and no end date.
    Row(&'a TechnicalColumns, &'a Row),
    Position(HashKey, PositionRow<'a>),
}

/// The stored batch of one table, or that of a stream's rows.
pub struct GivenBatch {
    name: String,
    journal: JournalRef,
    pub header: GivenHeader,
}

/// Collects a batch, to take the place of the stored one.
pub struct GivenWriter {
    store: BlockStore,
    block: BlockWriter,
    blocks: Vec<Block>,
    encoded: Vec<u8>,
    pub header: GivenHeader,
}

/// The name under which the positions of a stream's rows are kept. No table can have it.
pub fn name_of_stream(source: &Source) -> String {
    format!("source {}", source.first_name())
}

pub fn name_of_owner_column(source: &Source, column: ColumnIndex) -> String {
    format!(
        "{}.{}",
        source.first_name(),
        source.columns[column].first_name()
    )
}

impl GivenBatch {
    /// `name` is a table's, or from [`name_of_stream`].
    pub fn find(txn: &Txn, name: &str) -> Result<Option<GivenBatch>> {
        let Some((journal, text)) = store::journal::given(txn, name)? else {
            return Ok(None);
        };
        let header = serde_json::from_str(&text).map_err(|error| damage(name).caused_by(error))?;

        Ok(Some(GivenBatch {
            name: name.into(),
            journal,
            header,
        }))
    }

    /// A stream's batch has no `element`, and no rows.
    pub fn read(
        &self,
        txn: &Txn,
        workspace: &Workspace,
        element: Option<&Element>,
        mut each: impl FnMut(Given) -> Result<()>,
    ) -> Result<()> {
        let place_of = |field: &Field| {
            self.header
                .fields
                .iter()
                .position(|name| **name == **field.first_name())
        };
        let places = Vec::from_iter(
            element
                .iter()
                .flat_map(|element| &element.fields)
                .map(place_of),
        );

        for block in self.blocks(txn, workspace)? {
            let bytes = block::decompress(&block.read()?).map_err(|_| damage(&self.name))?;

            for (_, bytes) in block::rows(&bytes).map_err(|_| damage(&self.name))? {
                match postcard::from_bytes(bytes).map_err(|_| damage(&self.name))? {
                    Item::Position(key, row) => {
                        let table = element.map_or("", |element| &element.table);
                        each(Given::Position(HashKey(key), PositionRow { table, ..row }))?
                    }
                    Item::Row {
                        key,
                        roles,
                        ldts,
                        load_id,
                        seq,
                        member,
                        counter,
                        deleted,
                        hashdiff,
                        rsrc,
                        fields,
                    } => {
                        let technical = TechnicalColumns {
                            key: HashKey(key),
                            roles: roles.into_iter().map(HashKey).collect(),
                            ldts: Ldts(ldts),
                            rsrc: rsrc.into(),
                            load_id: LoadId(load_id),
                            ledts: Ldts::OPEN,
                            seq,
                            member,
                            hashdiff: Hashdiff(hashdiff),
                            deleted,
                            counter,
                        };
                        let owners = fields.iter().skip(self.header.fields.len()).copied();
                        let fields = places.iter().map(|&place| *fields.get(place?)?);
                        each(Given::Row(&technical, &fields.chain(owners).collect()))?
                    }
                }
            }
        }
        Ok(())
    }

    /// Each is checked against its digest.
    pub fn blocks(&self, txn: &Txn, workspace: &Workspace) -> Result<Vec<Block>> {
        let store = BlockStore::new(workspace);
        let digests = &self.header.blocks;
        let mut blocks = Vec::new();

        txn.blocks(&self.journal, 0..digests.len(), &mut |number, bytes| {
            if digests[number] == digest(bytes) {
                blocks.push(store.put(bytes.to_vec())?);
            }
            Ok(())
        })?;

        if blocks.len() != digests.len() {
            return Err(damage(&self.name));
        }
        Ok(blocks)
    }
}

impl GivenWriter {
    pub fn new(workspace: &Workspace, element: Option<&Element>) -> GivenWriter {
        let fields = element.iter().flat_map(|element| &element.fields);

        GivenWriter {
            store: BlockStore::new(workspace),
            block: BlockWriter::default(),
            blocks: Vec::new(),
            encoded: Vec::new(),
            header: GivenHeader {
                fields: fields.map(|field| field.first_name().to_string()).collect(),
                ..GivenHeader::default()
            },
        }
    }

    /// For a batch that takes the place of an `earlier` one, with rows of the same loads.
    pub fn continue_from(&mut self, earlier: &GivenHeader) {
        self.header.loads.clone_from(&earlier.loads);
        self.header.owner_columns.clone_from(&earlier.owner_columns);
        self.header
            .overtaken_fields
            .clone_from(&earlier.overtaken_fields);
    }

    pub fn add(&mut self, given: Given) -> Result<()> {
        let item = match given {
            Given::Position(key, row) => {
                self.header.positions += 1;
                Item::Position(
                    key.0,
                    PositionRow {
                        table: "",
                        carried: "",
                        ..row
                    },
                )
            }
            Given::Row(row, fields) => {
                self.header.rows += 1;
                let mut owners = fields.iter().skip(self.header.fields.len()).peekable();
                let has_owners = owners.peek().is_some() && owners.all(|owner| owner.is_some());
                self.header.rows_with_owners += u64::from(has_owners);
                Item::Row {
                    key: row.key.0,
                    roles: row.roles.iter().map(|key| key.0).collect(),
                    ldts: row.ldts.0,
                    load_id: row.load_id.0,
                    seq: row.seq,
                    member: row.member,
                    counter: row.counter,
                    deleted: row.deleted,
                    hashdiff: row.hashdiff.0,
                    rsrc: &row.rsrc,
                    fields: fields.iter().collect(),
                }
            }
        };

        self.encoded.clear();
        put_serialized(&item, &mut self.encoded);
        self.block.push(Origin::default(), &self.encoded);

        if self.block.is_full() {
            self.close_block()?;
        }
        Ok(())
    }

    /// Takes in the rows that another thread has collected for the same table.
    pub fn merge(&mut self, mut other: GivenWriter) -> Result<()> {
        other.close_block()?;

        self.header.rows += other.header.rows;
        self.header.rows_with_owners += other.header.rows_with_owners;
        self.header.blocks.append(&mut other.header.blocks);
        self.blocks.append(&mut other.blocks);
        Ok(())
    }

    pub fn save(mut self, txn: &Txn, name: &str) -> Result<()> {
        self.close_block()?;
        store::journal::remove_given(txn, name)?;

        if self.blocks.is_empty() && self.header.loads.is_empty() {
            return Ok(());
        }
        let header = serde_json::to_string(&self.header).expect("a header is valid JSON");
        store::journal::add_given(txn, name, &header, &self.blocks)
    }

    fn close_block(&mut self) -> Result<()> {
        if let Some(frame) = self.block.finish() {
            self.header.blocks.push(digest(&frame));
            self.blocks.push(self.store.put(frame)?);
        }
        Ok(())
    }
}

fn damage(name: &str) -> Error {
    Error::damaged(format!(
        "the given history of {name} is damaged; restore the tables `given_batches` and `journal_blocks` from a backup"
    ))
}
