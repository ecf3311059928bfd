//! From a source's line to a staged record for each table that it feeds, or to a bad row.

use std::cmp::Ordering;
use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_128;

use super::intake::Intake;
use super::record::{Stager, driving_group, identity, may_collide};
use super::route::{Feed, Key, Route};
use crate::delta::{Origin, Says, Staged, coverage};
use crate::error::{Result, list, quoted};
use crate::hash::{HashKey, Hashdiff, Hasher};
use crate::ledger::Reach;
use crate::model::{Delivery, Kind, Source};
use crate::spill::{Partitions, Writer};
use crate::stage::{Fault, Line, Sink};
use crate::value::Row;

/// What all threads' feeders share.
#[derive(Clone, Copy)]
pub struct Feeding<'a> {
    pub source: &'a Source,
    pub route: &'a Route<'a>,
    pub reach: &'a Reach,
    /// Rows that an earlier pass found to contradict others, with the reason.
    pub condemned: &'a HashMap<Origin, String>,
}

pub struct Feeder<'a> {
    feeding: Feeding<'a>,
    stagers: Vec<Stager<'a>>,
    quarantine: Writer<'a>,
    intake: Intake,
    /// All that a CDC deletion needs.
    deletion_columns: Vec<usize>,
    /// The columns that must have a value, each with what for.
    required: Vec<(usize, &'static str)>,
    hasher: Hasher,
    /// For each feed: the line's hash key, if it says anything there, and its columns.
    keyed: Vec<(Option<HashKey>, Vec<usize>)>,
    is_plain: bool,
    bytes: Vec<u8>,
}

#[inline]
fn is_empty(key: &Key, row: &Row) -> bool {
    key.columns.iter().all(|&column| row.text(column).is_empty())
}

fn fault(line: &mut Line, source: &Source, column: usize, what: impl std::fmt::Display) {
    line.faults
        .push(Fault { column: Some(column), message: format!("column `{}`{what}", source.columns[column].name) });
}

impl<'a> Feeder<'a> {
    pub fn new(feeding: Feeding<'a>, staged: &'a [Partitions], quarantine: &'a Partitions) -> Self {
        let Feeding { source, route, .. } = feeding;
        let uses = [
            (source.operation(), "operation"),
            (source.order_by, "order_by"),
            (source.rsrc_column(), "rsrc"),
            (source.window.map(|window| window.column), "window"),
        ];
        let required: Vec<_> = uses.into_iter().filter_map(|(column, key)| Some((column?, key))).collect();
        let deleted = route
            .feeds
            .iter()
            .filter(|feed| feed.takes_deletions)
            .flat_map(|feed| &feed.columns[route.targets[feed.target].business_key()]);
        Feeder {
            feeding,
            stagers: route
                .targets
                .iter()
                .zip(staged)
                .map(|(element, staged)| Stager::new(source, element, staged))
                .collect(),
            quarantine: quarantine.writer(),
            intake: Intake::default(),
            deletion_columns: deleted.copied().chain(required.iter().map(|(column, _)| *column)).collect(),
            required,
            hasher: Hasher::default(),
            keyed: route.feeds.iter().map(|feed| (None, feed.columns.clone())).collect(),
            is_plain: false,
            bytes: Vec::new(),
        }
    }

    pub fn finish(self) -> Result<Intake> {
        self.stagers.into_iter().try_for_each(Stager::finish)?;
        self.quarantine.finish().map(|()| self.intake)
    }

    /// Whether the line is a CDC deletion. What is wrong with its other columns then does not count.
    #[inline]
    fn is_deletion(&self, line: &mut Line) -> bool {
        let Delivery::Cdc { column, delete, .. } = &self.feeding.source.delivery else { return false };
        let is_deletion = delete.iter().any(|value| value.eq_ignore_ascii_case(line.row.text(*column).trim()));
        let value = line.row.text(*column).trim();
        if !is_deletion && ["d", "del", "delete", "deleted"].iter().any(|word| word.eq_ignore_ascii_case(value)) {
            let what = format!(": {} looks like a deletion; add it to the operation's `delete`", quoted(value));
            fault(line, self.feeding.source, *column, what);
        }
        if is_deletion && line.can_read(&self.deletion_columns) {
            line.faults.clear();
        }
        is_deletion
    }

    /// Whether the line is older than a window that has a `last`. Elsewhere outside a window it is a bad row.
    #[inline]
    fn is_too_old(&mut self, line: &mut Line) -> bool {
        let Feeding { source, reach, .. } = self.feeding;
        let Some((window, value)) = source.window.and_then(|window| Some((window, line.row.get(window.column)?)))
        else {
            return false;
        };
        let ty = source.columns[window.column].ty;
        match coverage::place(ty, value, reach) {
            Ordering::Equal if reach.is_rolling => self.intake.see_in_window(ty, value),
            Ordering::Equal => {}
            Ordering::Less if reach.is_rolling => return true,
            _ => fault(
                line,
                source,
                window.column,
                format!(": {} lies outside the window {reach}; widen --window, or remove the row", quoted(value)),
            ),
        }
        false
    }

    /// Finds the line's hash key for a feed. A key that is empty or has no hash is a fault.
    #[inline]
    fn key(&mut self, n: usize, feed: &Feed, line: &mut Line) -> Option<HashKey> {
        let Feeding { source, route, .. } = self.feeding;
        let (element, columns) = (route.targets[feed.target], &mut self.keyed[n].1);
        let names =
            |columns: &[usize]| list(columns.iter().map(|&column| format!("`{}`", source.columns[column].name)));
        let spoil = |line: &mut Line, columns: &[usize], message| {
            line.faults.push(Fault { column: columns.first().copied(), message })
        };
        if !line.faults.is_empty() && !line.can_read(&feed.columns[element.business_key()]) {
            return None;
        }
        for key in &feed.keys {
            match (is_empty(key, &line.row), key.optional) {
                (false, false) => {}
                (false, true) => columns[key.fields.clone()].copy_from_slice(&feed.columns[key.fields.clone()]),
                (true, true) if feed.optional => return None,
                // An unknown key has no parts, not even the constant ones.
                (true, true) => columns[key.fields.clone()].fill(usize::MAX),
                (true, false) => {
                    spoil(
                        line,
                        &key.columns,
                        format!(
                            "the key {} is empty; fill it, or if a link's role may be unknown, make that `optional: true`",
                            names(&key.columns)
                        ),
                    );
                    return None;
                }
            }
        }
        let key = self.hasher.key(element.keyed(), line.row.view_as(columns, self.is_plain));
        if key.is_none() {
            let key = &feed.columns[element.business_key()];
            let values = list(key.iter().map(|&column| quoted(line.row.text(column))));
            spoil(
                line,
                key,
                format!(
                    "the key {} ({values}) has no hash under the model's `hash_keys`; correct it at the source",
                    names(key)
                ),
            );
        }
        key
    }

    #[inline]
    fn stage(&mut self, n: usize, says: Says, line: &Line) -> Result<()> {
        let (feed, (Some(key), columns)) = (&self.feeding.route.feeds[n], &self.keyed[n]) else { return Ok(()) };
        let (element, fields) = (self.feeding.route.targets[feed.target], line.row.view_as(columns, self.is_plain));
        let (mut group, mut digest) = (*key, Hashdiff::default());
        if element.kind.has_hashdiff() && says == Says::Values {
            digest = self.hasher.hashdiff(element, fields);
        }
        if may_collide(element) || !element.driving.is_empty() {
            let roles: Vec<_> =
                element.keyed().roles.iter().map(|role| self.hasher.role(role, fields).unwrap_or_default()).collect();
            if may_collide(element) {
                digest = identity(element, &mut self.hasher, &roles, digest, fields);
            } else {
                group = driving_group(element, &mut self.hasher, &roles, fields);
            }
        }
        self.bytes.clear();
        if let Some(order) = element.order.filter(|_| says != Says::Exists) {
            element.fields[order].ty.sort_key(fields.get(order).unwrap_or_default(), &mut self.bytes);
        }
        let row = Staged { key: *key, digest, says, origin: line.origin, order: &self.bytes, fields: &[] };
        self.stagers[feed.target].put(&group, &row, fields)
    }

    /// Keeps a line that is not loaded from being taken for a deletion.
    fn mark_existing(&mut self, line: &Line) -> Result<()> {
        let Route { feeds, targets, .. } = self.feeding.route;
        let kept = |feed: &Feed| {
            matches!(
                targets[feed.target].kind,
                Kind::Satellite | Kind::MultiActive | Kind::Reference | Kind::Transactional
            )
        };
        (0..feeds.len()).filter(|&n| kept(&feeds[n])).try_for_each(|n| self.stage(n, Says::Exists, line))
    }

    #[cold]
    fn reject(&mut self, line: &Line, raw: String) -> Result<()> {
        let Feeding { source, route, .. } = self.feeding;
        self.intake.add_content(line.origin.file(), xxh3_128(raw.as_bytes()));
        if !source.quarantine {
            self.intake.faults.add_line(line);
            return Ok(());
        }
        let reason = line.messages().collect::<Vec<_>>().join("; ");
        let obstacle =
            route.feeds.iter().zip(&self.keyed).find_map(|(feed, (key, _))| match route.targets[feed.target].kind {
                Kind::Counter => Some("it feeds a counter link"),
                kind if key.is_none()
                    && (kind == Kind::MultiActive || (kind.notices_absence() && source.is_snapshot())) =>
                {
                    Some("its key cannot be read")
                }
                _ => None,
            });
        if let Some(obstacle) = obstacle {
            self.intake.faults.add(line.origin, || {
                format!("{reason} (it cannot be quarantined: {obstacle}, so leaving it out could look like a deletion)")
            });
            return Ok(());
        }
        self.intake.quarantined += 1;
        let row = Row::from_iter([line.origin.0.to_string(), reason, raw].map(|text| Some(text.replace('\0', "\\0"))));
        self.quarantine.push(&HashKey(crate::hash::sha256(&line.origin.0.to_be_bytes())), |out| row.pack(out))?;
        self.mark_existing(line)
    }
}

impl Sink for Feeder<'_> {
    #[inline]
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        let Feeding { source, route, condemned, .. } = self.feeding;
        self.intake.rows += 1;
        self.is_plain = line.row.is_plain();
        let is_deletion = self.is_deletion(line);
        for &(column, key) in &self.required {
            if line.row.get(column).is_none() && line.can_read(&[column]) {
                fault(line, source, column, format!(" is empty, and the source's `{key}` needs it in every row"));
            }
        }
        let is_too_old = self.is_too_old(line);
        for (n, feed) in route.feeds.iter().enumerate() {
            self.keyed[n].0 = if is_deletion && !feed.takes_deletions { None } else { self.key(n, feed, line) };
        }
        if !source.scope.is_empty() && line.can_read(&source.scope) {
            self.intake.scopes.add(
                source,
                &mut self.hasher,
                source.scope.iter().map(|&column| line.row.get(column)),
                u64::from(!is_too_old),
            );
        }
        if let Some(reason) = (!condemned.is_empty()).then(|| condemned.get(&line.origin)).flatten() {
            line.faults.push(Fault { column: Some(usize::MAX), message: reason.clone() });
        }
        if !line.faults.is_empty() {
            return self.reject(line, raw());
        }
        self.intake.add_content(line.origin.file(), line.row.fingerprint());
        if is_too_old {
            self.intake.skipped += 1;
            return self.mark_existing(line);
        }
        (0..route.feeds.len())
            .try_for_each(|n| self.stage(n, if is_deletion { Says::Deleted } else { Says::Values }, line))
    }
}
