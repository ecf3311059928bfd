//! Reading many batches at once, so that a row which they share is read only once.
//!
//! The journal stores a snapshot as its difference from a base. So its *parts* form trees, each with a
//! full copy as its root. A row of a part is in each batch below that part, until some moves drop it.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use super::block;
use super::header::{Description, Header, damage};
use super::moves::Moves;
use super::reader::{decode_moves, fetch_blocks, read_header};
use crate::error::Result;
use crate::index::{BatchIndex, Origin};
use crate::ledger::{JournalRef, LoadId};
use crate::spill::{Block, BlockStore, Workspace, share_out};
use crate::store::journal::JournalStore;

/// So many rows are followed through the moves at once, which keeps their origins in a core's cache.
const ROWS_AT_ONCE: usize = 512;

pub type PartIndex = usize;

pub struct Lineage<'a> {
    store: &'a dyn JournalStore,
    workspace: &'a Workspace,
    parts: Vec<Part>,
    part_of_batch: Vec<PartIndex>,
}

struct Part {
    journal: JournalRef,
    header: Header,
    base: Option<PartIndex>,
    /// The parts whose base it is.
    successors: Vec<PartIndex>,
    /// A base need not be among the batches, as when its load was undone.
    batch: Option<BatchIndex>,
    moves_block: Option<Block>,
    /// The decoded moves. They are kept only once [`Lineage::origin_in`] has needed them.
    moves: OnceLock<Moves>,
}

/// A part, and all parts below it. Each stands after its base.
struct Subtree<'m> {
    /// For each part but the first, its base's place in this list, and its moves.
    steps: Vec<(usize, &'m Moves)>,
    /// The batches among them by class, in ascending order, each with its part's place in the subtree.
    classes: BTreeMap<usize, Vec<(BatchIndex, usize)>>,
}

/// A row of the journal, and the batches of one class that have it.
pub struct SharedRow<'r> {
    pub class: usize,
    pub part: PartIndex,
    /// Its origin in that part.
    pub origin: Origin,
    pub bytes: &'r [u8],
    /// Each of those batches, in ascending order, with the row's origin there. There is at least one.
    pub places: &'r [(BatchIndex, Origin)],
}

impl<'a> Lineage<'a> {
    /// Reads the headers of these batches and of their bases. A batch is known by its place in `journals`.
    pub fn new<'j>(
        store: &'a dyn JournalStore,
        workspace: &'a Workspace,
        journals: impl Iterator<Item = &'j JournalRef>,
    ) -> Result<Self> {
        let mut lineage = Lineage {
            store,
            workspace,
            parts: Vec::new(),
            part_of_batch: Vec::new(),
        };
        let block_store = BlockStore::new(workspace);
        let mut known = HashMap::new();

        for (batch, journal) in journals.enumerate() {
            let part = lineage.add(journal, &block_store, &mut known)?;
            lineage.parts[part].batch = Some(batch);
            lineage.part_of_batch.push(part);
        }
        Ok(lineage)
    }

    fn add(
        &mut self,
        journal: &JournalRef,
        block_store: &BlockStore,
        known: &mut HashMap<[LoadId; 2], PartIndex>,
    ) -> Result<PartIndex> {
        let place = [journal.load_id, journal.written_by];
        if let Some(&part) = known.get(&place) {
            return Ok(part);
        }

        let header = read_header(self.store, journal)?;
        let moves = fetch_blocks(
            self.store,
            journal,
            &header,
            header.moves_block(),
            block_store,
        )?;
        let base = match &header.base {
            Some(base) => Some(self.add(&base.journal, block_store, known)?),
            None => None,
        };

        let part = self.parts.len();
        if let Some(base) = base {
            self.parts[base].successors.push(part);
        }
        known.insert(place, part);
        self.parts.push(Part {
            journal: journal.clone(),
            header,
            base,
            successors: Vec::new(),
            batch: None,
            moves_block: moves.into_iter().next(),
            moves: OnceLock::new(),
        });
        Ok(part)
    }

    pub fn description(&self, batch: BatchIndex) -> &Description {
        &self.parts[self.part_of_batch[batch]].header.description
    }

    /// A row of a batch that shares none with another.
    pub fn unshared_row<'r>(
        &self,
        class: usize,
        place: &'r (BatchIndex, Origin),
        bytes: &'r [u8],
    ) -> SharedRow<'r> {
        let &(batch, origin) = place;

        SharedRow {
            class,
            part: self.part_of_batch[batch],
            origin,
            bytes,
            places: std::slice::from_ref(place),
        }
    }

    /// Gives each row to one of the workers, once for each class of the batches that have it. A batch
    /// with no class is not read. Each worker gets a thread.
    ///
    /// Following a row through the moves costs more than a look at it. So a row goes no further unless it
    /// `may_matter` under some class.
    pub fn read<W: Send>(
        &self,
        class_of: impl Fn(BatchIndex) -> Option<usize>,
        workers: &mut [W],
        may_matter: impl Fn(&mut W, usize, &[u8]) -> bool + Sync,
        each: impl Fn(&mut W, &SharedRow) -> Result<()> + Sync,
    ) -> Result<()> {
        let _span = tracing::info_span!("read the journal").entered();

        for root in (0..self.parts.len()).filter(|&part| self.parts[part].base.is_none()) {
            let tree = self.below(root);
            if tree
                .iter()
                .all(|&part| self.parts[part].batch.and_then(&class_of).is_none())
            {
                continue;
            }

            let mut moves = HashMap::new();
            for &index in &tree {
                let part = &self.parts[index];
                moves.insert(
                    index,
                    decode_moves(&part.journal, part.moves_block.as_ref())?,
                );
            }
            for part in tree {
                let subtree = self.subtree(part, &moves, &class_of);
                if !subtree.classes.is_empty() {
                    self.read_part(part, &subtree, workers, &may_matter, &each)?;
                }
            }
        }
        Ok(())
    }

    /// Where a row of a part stands in a batch that has it.
    pub fn origin_in(&self, batch: BatchIndex, part: PartIndex, origin: Origin) -> Result<Origin> {
        let to_base = |&index: &PartIndex| self.parts[index].base;
        let upwards = std::iter::successors(Some(self.part_of_batch[batch]), to_base);
        let path = Vec::from_iter(upwards.take_while(|&index| index != part));

        let mut origins = [Some(origin)];
        for step in path.into_iter().rev().map(|index| &self.parts[index]) {
            let moves = match step.moves.get() {
                Some(moves) => moves,
                None => {
                    let moves = decode_moves(&step.journal, step.moves_block.as_ref())?;
                    step.moves.get_or_init(|| moves)
                }
            };
            moves.apply(&mut origins);
        }
        let journal = &self.parts[self.part_of_batch[batch]].journal;
        origins[0].ok_or_else(|| damage(journal, "its moves lose a row that it has"))
    }

    /// A part and all parts below it. Each stands after its base.
    fn below(&self, top: PartIndex) -> Vec<PartIndex> {
        let mut parts = vec![top];
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            parts.extend(&self.parts[part].successors);
            next += 1;
        }
        parts
    }

    fn subtree<'m>(
        &self,
        top: PartIndex,
        moves: &'m HashMap<PartIndex, Moves>,
        class_of: impl Fn(BatchIndex) -> Option<usize>,
    ) -> Subtree<'m> {
        let parts = self.below(top);
        let mut subtree = Subtree {
            steps: Vec::new(),
            classes: BTreeMap::new(),
        };

        for (place, &index) in parts.iter().enumerate() {
            let part = &self.parts[index];
            let base_place = parts[..place]
                .iter()
                .rposition(|&other| Some(other) == part.base);
            subtree
                .steps
                .extend(base_place.map(|base_place| (base_place, &moves[&index])));

            if let Some(batch) = part.batch
                && let Some(class) = class_of(batch)
            {
                subtree
                    .classes
                    .entry(class)
                    .or_default()
                    .push((batch, place));
            }
        }

        for batches in subtree.classes.values_mut() {
            batches.sort_unstable();
        }
        subtree
    }

    fn read_part<W: Send>(
        &self,
        index: PartIndex,
        subtree: &Subtree,
        workers: &mut [W],
        may_matter: &(impl Fn(&mut W, usize, &[u8]) -> bool + Sync),
        each: &(impl Fn(&mut W, &SharedRow) -> Result<()> + Sync),
    ) -> Result<()> {
        let Part {
            journal, header, ..
        } = &self.parts[index];
        let block_store = BlockStore::new(self.workspace);
        let blocks = fetch_blocks(
            self.store,
            journal,
            header,
            0..header.blocks.len(),
            &block_store,
        )?;

        share_out(workers, &blocks, |worker, block| {
            let bytes = block::decompress(&block.read()?).map_err(|why| why.of(journal))?;
            let mut rows = block::rows(&bytes).map_err(|why| why.of(journal))?;
            // With no moves to follow, asking whether a row may matter would save nothing.
            if !subtree.steps.is_empty() {
                rows.retain(|(_, bytes)| {
                    subtree
                        .classes
                        .keys()
                        .any(|&class| may_matter(worker, class, bytes))
                });
            }

            let mut places = Vec::new();

            for rows in rows.chunks(ROWS_AT_ONCE) {
                let origins = subtree.follow(rows.iter().map(|&(origin, _)| origin));

                for (number, &(origin, bytes)) in rows.iter().enumerate() {
                    for (&class, batches) in &subtree.classes {
                        let place = |&(batch, part): &(BatchIndex, usize)| {
                            Some((batch, origins[part][number]?))
                        };
                        places.clear();
                        places.extend(batches.iter().filter_map(place));
                        if places.is_empty() {
                            continue;
                        }

                        let row = SharedRow {
                            class,
                            part: index,
                            origin,
                            bytes,
                            places: &places,
                        };
                        each(worker, &row)?;
                    }
                }
            }
            Ok(())
        })
    }
}

impl Subtree<'_> {
    /// For each of its parts, where some rows of the first stand there.
    fn follow(&self, origins: impl Iterator<Item = Origin>) -> Vec<Vec<Option<Origin>>> {
        let mut by_part = vec![Vec::from_iter(origins.map(Some))];
        for &(base_place, moves) in &self.steps {
            let mut origins = by_part[base_place].clone();
            moves.apply(&mut origins);
            by_part.push(origins);
        }
        by_part
    }
}
