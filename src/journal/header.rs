//! What the journal says of a batch besides its rows. Its JSON is part of the vault's format.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::block::Undecodable;
use crate::error::{Error, Result};
use crate::hash::sha256;
use crate::index::ColumnIndex;
use crate::ledger::{Coverage, JournalRef, LoadId};
use crate::model::{Delivery, OperationWords, Rsrc, Source};
use crate::rules::stream_traits::StreamTraits;
use crate::source::BatchReader;
use crate::spill::Block;
use crate::store::journal::JournalStore;
use crate::value::time::PeriodLength;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    #[serde(flatten)]
    pub description: Description,
    pub rows: u64,
    /// The SHA-256 of each block of rows.
    pub blocks: Vec<String>,
    pub fingerprints: Option<Fingerprints>,
    pub base: Option<Base>,
}

/// A snapshot's fingerprints. Their blocks follow those of the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprints {
    /// Stands for the model that they hold under.
    pub signature: String,
    /// How many prefixes of keys each has.
    pub prefixes: usize,
    pub blocks: Vec<String>,
}

/// The columns of a batch's rows, and the rules that it was loaded by. Columns are named, so that
/// it keeps its meaning when the model changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub columns: Vec<JournalColumn>,
    /// The names of its files. A row's origin has a file's position in this list.
    pub files: Vec<String>,
    pub delivery: JournalDelivery,
    pub scope: Vec<String>,
    pub window: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub periods: Option<JournalPeriods>,
    /// Without `$line`, which `by_line` stands for.
    pub order_by: Vec<String>,
    pub by_line: bool,
    pub rsrc: JournalRsrc,
    pub quarantine: bool,
    pub coverage: Coverage,
    /// The SHA-256 of the ledger's `scopes`.
    pub scopes: Option<String>,
    pub traits: StreamTraits,
    /// Format 2 did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<Reading>,
    /// For a purge's merged batch: the columns that some of the batches behind it have lacked.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub partial_columns: BTreeSet<String>,
}

/// How a batch's rows differ from its inputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    /// The typed columns in which some value was spelled otherwise than its canonical text.
    pub respelled: BTreeSet<String>,
    /// The columns that were worked out from others, with their formulas.
    pub derived: BTreeMap<String, String>,
    /// The names in the inputs' headers that no column took.
    pub unread: BTreeSet<String>,
}

impl Reading {
    /// Of a reader that has read its files.
    pub fn of(reader: &BatchReader) -> Reading {
        let source = reader.source;
        let name = |column: ColumnIndex| source.columns[column].name.to_string();

        Reading {
            respelled: reader.respelled_columns().into_iter().map(name).collect(),
            derived: source.formulas(),
            unread: reader.unread_names(),
        }
    }
}

/// A window's `each`, and the zone in which its periods start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JournalPeriods {
    pub each: PeriodLength,
    pub timezone: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JournalColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalDelivery {
    Snapshot,
    Delta,
    Cdc {
        identity: Vec<String>,
        operation: Option<String>,
        words: Box<OperationWords>,
        deleted_if_set: Option<String>,
        unchanged: Option<String>,
        pairs_key_changes: bool,
        #[serde(default)]
        unchanged_if_absent: bool,
        /// Each column of the identity that may change, and the one with its old value.
        #[serde(default)]
        old_key: Vec<[String; 2]>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalRsrc {
    Constant(String),
    Column(String),
    File,
}

/// The batch that another one is stored as a difference from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Base {
    pub journal: JournalRef,
    /// The SHA-256 of the block of moves, which comes last.
    pub moves: String,
    /// How many differences the chain has, with this one.
    pub differences: u32,
    /// What it costs to read them, in rows.
    pub weight: u64,
}

impl Header {
    /// The number of the block of moves. The range is empty for a full copy.
    pub fn moves_block(&self) -> Range<usize> {
        let count = self.block_digests().count();
        count - usize::from(self.base.is_some())..count
    }

    /// The digest of each block, in the order of their numbers.
    pub fn block_digests(&self) -> impl Iterator<Item = &str> {
        let moves = self.base.iter().map(|base| &base.moves);

        let fingerprints = self
            .fingerprints
            .iter()
            .flat_map(|fingerprints| &fingerprints.blocks);

        self.blocks
            .iter()
            .chain(fingerprints)
            .chain(moves)
            .map(String::as_str)
    }
}

impl Description {
    /// Of a batch that arrives now. `scopes` is as in the ledger.
    pub fn new(
        source: &Source,
        files: Vec<String>,
        coverage: &Coverage,
        scopes: Option<&str>,
    ) -> Description {
        let name = |column: ColumnIndex| source.columns[column].name.to_string();

        let rsrc = match &source.rules.rsrc {
            Rsrc::Constant(text) => JournalRsrc::Constant(text.clone()),
            Rsrc::Column(column) => JournalRsrc::Column(name(*column)),
            Rsrc::File => JournalRsrc::File,
        };

        Description {
            columns: JournalColumn::all_of(source),
            files,
            delivery: JournalDelivery::of(source),
            scope: source.rules.scope.iter().copied().map(name).collect(),
            window: source.window_column().map(name),
            periods: source.period_length().map(|each| JournalPeriods {
                each,
                timezone: source
                    .timezone
                    .as_ref()
                    .and_then(|zone| zone.iana_name())
                    .map(String::from),
            }),
            order_by: source
                .rules
                .order
                .columns
                .iter()
                .copied()
                .map(name)
                .collect(),
            by_line: source.rules.order.by_line,
            rsrc,
            quarantine: source.rules.quarantine,
            coverage: coverage.clone(),
            scopes: scopes.map(digest_of_scopes),
            traits: StreamTraits::default(),
            reading: None,
            partial_columns: BTreeSet::new(),
        }
    }

    /// The description of the same batch, for rows that have the columns and the rules of this source.
    pub fn with_columns_of(&self, source: &Source) -> Description {
        Description {
            scopes: self.scopes.clone(),
            traits: self.traits.clone(),
            ..Description::new(source, self.files.clone(), &self.coverage, None)
        }
    }

    /// Equal for batches that have the same columns, and were loaded by the same rules.
    pub fn rules(&self) -> String {
        let without_extent = Description {
            files: Vec::new(),
            coverage: Coverage {
                as_snapshot: self.coverage.as_snapshot,
                ..Coverage::default()
            },
            scopes: None,
            traits: StreamTraits::default(),
            reading: None,
            partial_columns: BTreeSet::new(),
            ..self.clone()
        };
        serde_json::to_string(&without_extent).expect("a description is valid JSON")
    }

    /// Whether a ledger's entry has the coverage and the scopes that the batch was loaded with.
    pub fn has_extent(&self, coverage: &Coverage, scopes: Option<&str>) -> bool {
        self.coverage == *coverage && self.scopes == scopes.map(digest_of_scopes)
    }
}

impl JournalDelivery {
    pub fn of(source: &Source) -> JournalDelivery {
        let name = |column: ColumnIndex| source.columns[column].name.to_string();

        match &source.rules.delivery {
            Delivery::Snapshot => JournalDelivery::Snapshot,
            Delivery::Delta => JournalDelivery::Delta,
            Delivery::Cdc(stream) => JournalDelivery::Cdc {
                identity: stream.identity.iter().copied().map(name).collect(),
                operation: stream.operation.map(name),
                words: Box::new(stream.words.clone()),
                deleted_if_set: stream.deleted_if_set.map(name),
                unchanged: stream.unchanged.clone(),
                pairs_key_changes: stream.pairs_key_changes,
                unchanged_if_absent: stream.unchanged_if_absent,
                old_key: Vec::from_iter(
                    stream
                        .old_key
                        .iter()
                        .map(|part| [part.column, part.old].map(name)),
                ),
            },
        }
    }

    pub fn has_placeholders(&self) -> bool {
        match self {
            JournalDelivery::Snapshot | JournalDelivery::Delta => false,
            JournalDelivery::Cdc {
                unchanged,
                unchanged_if_absent,
                ..
            } => unchanged.is_some() || *unchanged_if_absent,
        }
    }

    pub fn is_stream(&self) -> bool {
        matches!(self, JournalDelivery::Cdc { .. })
    }
}

impl JournalColumn {
    pub fn all_of(source: &Source) -> Vec<JournalColumn> {
        let columns = source.columns.iter().map(|column| JournalColumn {
            name: column.name.to_string(),
            ty: column.ty.to_string(),
        });

        columns.collect()
    }
}

/// Stores a batch. The blocks are in the order of [`Header::block_digests`].
pub fn save(
    store: &dyn JournalStore,
    load_id: LoadId,
    written_by: LoadId,
    header: &Header,
    blocks: &[Block],
) -> Result<JournalRef> {
    let text = serde_json::to_string(header).expect("a header is valid JSON");
    let journal = JournalRef {
        load_id,
        written_by,
        sha256: digest(text.as_bytes()),
    };

    store.add_batch(&journal, &text, blocks)?;
    Ok(journal)
}

fn digest_of_scopes(scopes: &str) -> String {
    digest(scopes.as_bytes())
}

pub fn digest(bytes: &[u8]) -> String {
    hex::encode(sha256(bytes))
}

impl Undecodable {
    pub fn of(self, journal: &JournalRef) -> Error {
        damage(journal, "a block cannot be decoded")
    }
}

/// The error for a part of the journal that is not as it was written.
pub fn damage(journal: &JournalRef, what: &str) -> Error {
    Error::damaged(format!(
        "the journal of load {} is damaged: {what}; restore the tables `journal` and \
         `journal_blocks` from a backup",
        journal.load_id
    ))
}
