//! The file's side: each line as a row for each table that it feeds, or as a line that a load skips.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::listing::{Listing, Subject};
use super::record::{self, FileRow, Operation};
use crate::delta::coverage;
use crate::error::{Result, list, quoted};
use crate::hash::{HashKey, Hasher};
use crate::ledger::Reach;
use crate::load::Route;
use crate::model::{Delivery, Source};
use crate::spill::{Partitions, Writer};
use crate::stage::{Line, Sink, Stage};

/// How many keys of hubs and links a thread remembers, so that a hub of three keys does not get millions of rows.
const REMEMBERED: usize = 4096;

/// A column that no row has, which reads as NULL.
const NO_COLUMN: usize = usize::MAX;

/// What is known of the file as a whole.
#[derive(Default)]
pub struct Summary {
    pub scopes: HashSet<HashKey>,
    pub before_window: Listing,
    pub bad: Listing,
}

/// Returns the rows for each of the route's targets.
pub fn read<'a>(stage: &Stage<'a>, route: &Route, reach: &Reach) -> Result<(Vec<Partitions<'a>>, Summary)> {
    let Stage { source, workspace, .. } = *stage;
    let tables: Vec<_> = route.targets.iter().map(|_| Partitions::new(workspace, route.feeds.len())).collect();
    let reader = |_| Reader {
        source,
        route,
        reach,
        writers: tables.iter().map(Partitions::writer).collect(),
        hasher: Hasher::default(),
        recent: HashSet::new(),
        summary: Summary::default(),
    };
    let mut readers: Vec<Reader> = (0..workspace.threads).map(reader).collect();
    stage.read(&mut readers)?;

    let mut summary = Summary::default();
    for reader in readers {
        for writer in reader.writers {
            writer.finish()?;
        }
        summary.scopes.extend(reader.summary.scopes);
        summary.before_window.merge(reader.summary.before_window);
        summary.bad.merge(reader.summary.bad);
    }
    for values in &reach.added {
        summary.scopes.insert(record::scope(source, &mut Hasher::default(), values.iter().map(Option::as_deref)));
    }
    Ok((tables, summary))
}

struct Reader<'a> {
    source: &'a Source,
    route: &'a Route<'a>,
    reach: &'a Reach,
    writers: Vec<Writer<'a>>,
    hasher: Hasher,
    recent: HashSet<(usize, HashKey)>,
    summary: Summary,
}

/// A line's key in one target, and the columns that hold that target's fields.
struct Keyed {
    target: usize,
    key: HashKey,
    columns: Vec<usize>,
}

impl Reader<'_> {
    fn is_deletion(&self, line: &Line) -> bool {
        let Delivery::Cdc { column, delete, .. } = &self.source.delivery else { return false };
        delete.iter().any(|value| value.eq_ignore_ascii_case(line.row.text(*column).trim()))
    }

    /// The line's keys. One that is empty or unreadable adds to `faults`.
    fn keys(&mut self, line: &Line, is_deletion: bool, faults: &mut Vec<String>) -> Vec<Keyed> {
        let names = |columns: &[usize]| list(columns.iter().map(|&column| &self.source.columns[column].name));
        let mut keys = Vec::new();

        'feeds: for feed in self.route.feeds.iter().filter(|feed| !is_deletion || feed.takes_deletions) {
            let element = self.route.targets[feed.target];
            let key_columns = &feed.columns[element.business_key()];
            if !line.can_read(key_columns) {
                faults.extend(line.messages().map(String::from));
                continue;
            }

            let mut columns = feed.columns[..element.fields.len()].to_vec();
            for key in feed.keys.iter().filter(|key| key.columns.iter().all(|&part| line.row.text(part).is_empty())) {
                if !key.optional {
                    faults.push(format!("the key `{}` is empty", names(&key.columns)));
                }
                if !key.optional || feed.optional {
                    continue 'feeds;
                }
                // An unknown key has no parts, not even the constant ones.
                columns[key.fields.clone()].fill(NO_COLUMN);
            }

            match self.hasher.key(element.keyed(), line.row.view(&columns)) {
                Some(key) => keys.push(Keyed { target: feed.target, key, columns }),
                None => faults.push(format!("the key `{}` has no hash under `hash_keys`", names(key_columns))),
            }
        }
        keys
    }

    /// Why the line's values cannot be loaded. A deletion needs none but those that tell how it was delivered.
    fn faults(&self, line: &Line, is_deletion: bool) -> Vec<String> {
        let source = self.source;
        let window = source.window.map(|window| window.column);
        let required: Vec<usize> =
            [source.operation(), source.order_by, source.rsrc_column(), window].into_iter().flatten().collect();

        let mut faults = Vec::new();
        if !is_deletion || !line.can_read(&required) {
            faults.extend(line.messages().map(String::from));
        }
        for column in required {
            if line.row.get(column).is_none() && line.can_read(&[column]) {
                faults.push(format!("column `{}` is empty", source.columns[column].name));
            }
        }
        faults
    }

    /// The line's value in the window's column, and on which side it lies, if that is outside.
    fn outside_window<'l>(&self, line: &'l Line) -> Option<(&'l str, Ordering)> {
        let column = self.source.window?.column;
        let value = line.row.get(column)?;
        let side = coverage::place(self.source.columns[column].ty, value, self.reach);
        side.is_ne().then_some((value, side))
    }

    fn put(&mut self, line: &Line, keyed: &Keyed, operation: Operation) -> Result<()> {
        let element = self.route.targets[keyed.target];
        let fields = line.row.view(&keyed.columns);
        if operation == Operation::Skipped && element.kind.is_set() {
            return Ok(());
        }

        // Under another tool's rules two business keys can share a hash, so the hash does not show a repeat.
        if element.kind.is_set() {
            let identity = match element.hash_keys {
                Some(_) => self.hasher.fingerprint(&[], fields.iter().map(|part| (part, false))),
                None => keyed.key,
            };
            if self.recent.len() == REMEMBERED {
                self.recent.clear();
            }
            if !self.recent.insert((keyed.target, identity)) {
                return Ok(());
            }
        }

        let group = record::group(element, &mut self.hasher, keyed.key, fields);
        self.writers[keyed.target].push(&group, |out| FileRow::pack(keyed.key, line.origin, operation, fields, out))
    }
}

impl Sink for Reader<'_> {
    fn take(&mut self, line: &mut Line, _: &dyn Fn() -> String) -> Result<()> {
        let Reader { source, reach, .. } = *self;
        if !source.scope.is_empty() && line.can_read(&source.scope) {
            let values = source.scope.iter().map(|&column| line.row.get(column));
            self.summary.scopes.insert(record::scope(source, &mut self.hasher, values));
        }

        let is_deletion = self.is_deletion(line);
        let mut faults = self.faults(line, is_deletion);
        let keys = self.keys(line, is_deletion, &mut faults);
        let subject = Subject::Line(line.origin);
        let mut operation = if is_deletion { Operation::Deletion } else { Operation::Values };

        match self.outside_window(line) {
            Some((value, Ordering::Less)) if reach.is_rolling => {
                self.summary.before_window.add(subject, format!("{} lies before the window {reach}", quoted(value)));
                operation = Operation::Skipped;
            }
            Some((value, _)) => faults.push(format!("{} lies outside the window {reach}", quoted(value))),
            None => {}
        }
        if let Some(fault) = faults.first() {
            self.summary.bad.add(subject, format!("a bad row, which could not be compared: {fault}"));
            operation = Operation::Skipped;
        }

        for keyed in &keys {
            self.put(line, keyed, operation)?;
        }
        Ok(())
    }
}
