//! Passing the keys of imported rows on to a hub or link above their table.

use hashbrown::HashMap;

use super::stage::{StagedImportRow, hash_roles};
use crate::engine::rows::TableRow;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::FieldRange;
use crate::model::{Element, Parent};
use crate::spill::Writer;
use crate::value::Ldts;

/// How many of the keys that it has passed on a thread remembers, so that a small hub does not get millions of rows.
const REMEMBERED_KEYS: usize = 1 << 16;

pub struct ParentWriter<'w> {
    parent: Parent<'w>,
    staged: StagedImportRow,
    writer: Writer<'w>,
    /// By the fingerprint of a row's values, the earliest date under which it has been passed on.
    passed_on: HashMap<u128, Ldts>,
    hasher: Hasher,
}

impl<'w> ParentWriter<'w> {
    pub fn new(parent: Parent<'w>, writer: Writer<'w>) -> Self {
        ParentWriter {
            staged: StagedImportRow::new(parent.element),
            parent,
            writer,
            passed_on: HashMap::new(),
            hasher: Hasher::default(),
        }
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }

    pub fn pass_on(&mut self, child: &Element, staged: &StagedImportRow) -> Result<()> {
        let TableRow { technical, fields } = &staged.row;
        let key = self
            .parent
            .role
            .map_or(technical.key, |role| technical.roles[role]);
        if key == HashKey::UNKNOWN {
            return Ok(());
        }

        let row = &mut self.staged.row;
        let owners = FieldRange::new(child.fields.len()..fields.width());
        row.fields.reset(0);
        for field in self.parent.fields.iter().chain(owners.iter()) {
            row.fields.push(fields.get(field));
        }

        if self.passed_on.len() >= REMEMBERED_KEYS {
            self.passed_on.clear();
        }
        let earliest = self
            .passed_on
            .entry(row.fields.fingerprint())
            .or_insert(Ldts::OPEN);
        if *earliest <= technical.ldts {
            return Ok(());
        }
        *earliest = technical.ldts;

        row.technical.key = key;
        row.technical.ldts = technical.ldts;
        row.technical.load_id = technical.load_id;
        row.technical.rsrc.clone_from(&technical.rsrc);
        hash_roles(self.parent.element, &mut self.hasher, row);

        self.staged.origin = staged.origin;
        self.staged
            .file(self.parent.element, &key, &mut self.writer)
    }
}
