//! Getting the held rows that a batch must be compared with: those that it speaks for, and those of its keys.

use super::intake::{Intake, scope_id};
use super::record::{Form, driving_group, identity, may_collide};
use super::{Pass, Strategy};
use crate::delta::{Held, coverage};
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::model::{Element, Kind, Place, Visible};
use crate::spill::{Partitions, Writer};
use crate::store::Bound;
use crate::store::held::{self, Filter, Wanted};
use crate::value::Row;

/// Looking one key up costs about as much as scanning this much of the table.
const BYTES_PER_LOOKUP: u64 = 1_500;

struct Fetch<'a> {
    pass: &'a Pass<'a>,
    element: &'a Element,
    writer: Writer<'a>,
}

/// All rows, for a snapshot that speaks for all. It needs nothing of the batch, and so can run while that is read.
pub fn everything(pass: &Pass, element: &Element, into: &Partitions) -> Result<()> {
    let mut fetch = Fetch { pass, element, writer: into.writer() };
    fetch.read(&[], &[], |_, row| row.covered = true)?;
    fetch.writer.finish()
}

/// The rows for any other batch.
pub fn touched(pass: &Pass, element: &Element, intake: &Intake, staged: &Partitions, into: &Partitions) -> Result<()> {
    let mut fetch = Fetch { pass, element, writer: into.writer() };
    let mut needs_keys = !(element.kind == Kind::Tracking && pass.is_newest && !element.end_date);
    if pass.looks_for_absence(element) {
        let tested = fetch.covered(intake)?;
        // A key whose payload decides can have moved in from outside.
        needs_keys = element.kind != Kind::Counter
            && (!element.driving.is_empty() || tested.iter().any(|field| field.field >= element.key.end));
    }
    if needs_keys && !staged.is_empty() {
        fetch.of_keys(staged)?;
    }
    fetch.writer.finish()
}

impl Fetch<'_> {
    /// Reads the rows that pass the filters. `judge` sees each with the fields `more`.
    fn read(&mut self, filters: &[Filter], more: &[Visible], mut judge: impl FnMut(&Row, &mut Held)) -> Result<()> {
        let (element, form) = (self.element, Form::of(self.element));
        let (collides, drives) = (may_collide(element), !element.driving.is_empty());
        let own_key = element.keyed().key.clone().filter(|field| collides || element.driving.contains(field));
        let fields =
            own_key.chain(element.order).map(|field| element.locate(field)).chain(more.iter().cloned()).collect();
        // A key has the date of its first load, which may be another source's later one.
        let bound = if element.kind.is_set() { Bound::Now } else { self.pass.bound };
        let wanted = Wanted { element, bound, fields, roles: drives || (collides && element.kind.is_link()) };
        let (all, mut hasher, mut order) =
            ((0..element.fields.len()).collect::<Vec<_>>(), Hasher::default(), Vec::new());
        held::read(self.pass.txn, &wanted, filters, |mut row, fields, roles| {
            judge(fields, &mut row);
            if collides {
                row.digest = identity(element, &mut hasher, roles, row.digest, fields.view(&all));
            }
            order.clear();
            if let Some((field, value)) = element.order.and_then(|field| Some((field, fields.get(field)?))) {
                element.fields[field].ty.sort_key(value, &mut order);
            }
            let group = if drives { driving_group(element, &mut hasher, roles, fields.view(&all)) } else { row.key };
            form.put_held(&mut self.writer, &group, &Held { order: &order, ..row })
        })
    }

    /// The rows inside the batch's scopes and window. SQL narrows them down, and the exact test is made here, by the
    /// rules that the batch was read by. Returns the fields that decide.
    fn covered(&mut self, intake: &Intake) -> Result<Vec<Visible>> {
        let (source, reach, element) = (self.pass.stage.source, self.pass.reach, self.element);
        let visible = element.visible();
        let field_of = |column: usize| visible.iter().find(|field| field.name == source.columns[column].name).cloned();
        let tested: Vec<Visible> = source.coverage_columns().filter_map(field_of).collect();
        let (scope, window) = tested.split_at(source.scope.len().min(tested.len()));
        let (mut filters, mut hasher, hashes) = (Vec::new(), Hasher::default(), std::cell::OnceCell::new());
        for (n, field) in scope.iter().enumerate() {
            let (Some(values), holder) = (intake.scopes.listed(n), element.holder(field.place)) else { continue };
            let hash = |value: &Option<&str>| {
                value.and_then(|_| hasher.key(holder, Row::from_iter([*value]).view(&[0]))).unwrap_or_default()
            };
            let by_hash = holder.is_keyed_by_one() && holder.ignore_case == source.columns[source.scope[n]].folds;
            filters.extend(match field.place {
                Place::Hub(role) if by_hash => Some(Filter::Role(role, values.iter().map(hash).collect())),
                _ if by_hash => Some(Filter::Keys(hashes.get_or_init(|| values.iter().map(hash).collect::<Vec<_>>()))),
                // The server's upper() depends on its locale.
                _ if source.columns[source.scope[n]].folds => None,
                _ => Some(Filter::Values(field, values)),
            });
        }
        for field in window {
            filters.extend(reach.from.as_deref().map(|from| Filter::From(field, from)));
            filters.extend(reach.to.as_deref().map(|to| Filter::Below(field, to)));
        }
        self.read(&filters, &tested, |fields, row| {
            let values = scope.iter().map(|field| fields.get(field.field));
            if !scope.is_empty() {
                row.position.scope = intake.scopes.find(scope_id(source, &mut hasher, values));
            }
            row.covered = scope.is_empty() || row.position.scope.is_some();

            for field in window {
                let value = fields.get(field.field);
                row.covered &= value.is_some_and(|value| coverage::place(field.ty, value, reach).is_eq());
                if reach.is_rolling {
                    row.position.rows_before = value.and_then(|value| intake.rows_before(field.ty, value));
                }
            }
        })?;
        Ok(tested)
    }

    /// The rows of the staged keys and of their partners: by index if they are few, and else by a scan.
    fn of_keys(&mut self, staged: &Partitions) -> Result<()> {
        let element = self.element;
        let looks_up = match self.pass.strategy {
            Strategy::Auto => staged.len() * BYTES_PER_LOOKUP < held::bytes(self.pass.txn, element)?,
            strategy => strategy == Strategy::Lookup,
        };
        match element.driving_roles().next() {
            None if looks_up && element.driving.is_empty() => {
                staged.peek_keys(|record| HashKey(*record.key), |keys| self.read(&[Filter::Keys(keys)], &[], |_, _| ()))
            }
            Some((n, role)) if looks_up => {
                let (all, mut fields, mut hasher) =
                    ((0..element.fields.len()).collect::<Vec<_>>(), Row::default(), Hasher::default());
                let key = |record: crate::spill::Record| {
                    fields.unpack(Form::of(element).staged(&record).fields);
                    hasher.role(role, fields.view(&all)).unwrap_or_default()
                };
                staged.peek_keys(key, |keys| self.read(&[Filter::Role(n, keys.into())], &[], |_, _| ()))
            }
            _ => self.read(&[], &[], |_, _| ()),
        }
    }
}
