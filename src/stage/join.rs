//! Joining inputs, by partitions, in bounded memory. No row is multiplied or dropped unless the model says so.

use super::header::Wanted;
use super::typing::key_part;
use super::{Fault, Faults, Line, Sink, Stage};
use crate::error::{Error, Result, count, list, quoted};
use crate::hash::{HashKey, Hasher};
use crate::model::Join;
use crate::spill::{Partitions, Record, Writer, groups, in_order};
use crate::value::{Row, Type};

/// Files lines under the columns that a join compares.
struct Side<'a> {
    stage: &'a Stage<'a>,
    on: &'a [usize],
    is_right: bool,
    writer: Writer<'a>,
    hasher: Hasher,
    faults: Faults,
}

impl Sink for Side<'_> {
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        let Stage { source, .. } = self.stage;
        // A bad right row can be set aside with its partners, but only if it is known which those are.
        if self.is_right && !(source.quarantine && line.can_read(self.on)) {
            self.faults.add_line(line);
        }
        let part = |&index: &usize| match (&source.columns[index], line.row.get(index)?) {
            (column, text) if column.ty == Type::Text => key_part(column, None, text),
            (_, text) => Some(text.into()),
        };
        let key = match self.on.iter().map(part).collect::<Option<Vec<_>>>() {
            Some(parts) => self.hasher.fingerprint(
                &[],
                parts.iter().zip(self.on).map(|(part, &column)| (Some(&**part), source.columns[column].folds)),
            ),
            // As in SQL, NULL matches nothing.
            None => HashKey(crate::hash::sha256(&line.origin.0.to_be_bytes())),
        };
        let raw = if source.quarantine && !self.is_right { raw() } else { String::new() };
        self.writer.push(&key, |out| line.pack(&raw, out))
    }
}

/// Has `fill` write one side of a join.
fn side<'a, T>(
    stage: &'a Stage,
    join: &Join,
    is_right: bool,
    fill: impl FnOnce(&mut [Side]) -> Result<T>,
) -> Result<(Partitions<'a>, T)> {
    let partitions = Partitions::new(stage.workspace, 2);
    let new = |_| Side {
        stage,
        on: &join.on,
        is_right,
        writer: partitions.writer(),
        hasher: Hasher::default(),
        faults: Faults::default(),
    };
    let (mut sides, mut faults) = ((0..stage.workspace.threads).map(new).collect::<Vec<_>>(), Faults::default());
    let filled = fill(&mut sides)?;
    for side in sides {
        side.writer.finish()?;
        faults.merge(side.faults);
    }
    faults.check(|origin| stage.place(origin)).map(|()| (partitions, filled))
}

/// Gives the lines of an input, joined to all that the model joins it to, to the sinks.
pub fn read<S: Sink>(stage: &Stage, root: usize, sinks: &mut [S]) -> Result<()> {
    let source = stage.source;
    let joins: Vec<&Join> = source.joins.iter().filter(|join| join.left == root).collect();
    let members: Vec<usize> = joins.iter().map(|join| join.right).chain([root]).collect();
    let is_for = |column: usize, input| {
        source.columns[column].input.filter(|named| members.contains(named)).map(|named| named == input)
    };
    let twice = |column: usize, inputs: [usize; 2]| {
        let (name, [a, b]) = (&source.columns[column].name, inputs.map(|input| &source.inputs[input].name));
        Error::usage(format!(
            "the joined inputs `{a}` and `{b}` both have `{name}`; say which to take by `{name}: {{ input: {a} }}`, or join `on` it"
        ))
    };
    let (mut rights, mut owners) = (Vec::new(), vec![None; source.columns.len()]);
    for join in &joins {
        let need = |column| match is_for(column, join.right) {
            _ if join.on.contains(&column) => Some(true),
            Some(named) => named.then_some(!source.columns[column].optional),
            None => Some(false),
        };
        let wanted = Wanted::new(source, &source.inputs[join.right], stage.workspace.memory, need);
        let (lines, mut columns) = side(stage, join, true, |sides| stage.input(join.right, &wanted, sides))?;
        columns.retain(|column| !join.on.contains(column));
        for &column in &columns {
            owners[column].replace(join.right).map_or(Ok(()), |other| Err(twice(column, [other, join.right])))?;
        }
        rights.push((lines, columns));
    }
    let need = |column| {
        (is_for(column, root) != Some(false) || owners[column].is_none())
            .then(|| owners[column].is_none() && !source.columns[column].optional)
    };
    let wanted = Wanted::new(source, &source.inputs[root], stage.workspace.memory, need);
    let Some((last, earlier)) = joins.split_last() else { return stage.input(root, &wanted, sinks).map(drop) };
    let (mut left, columns) = side(stage, joins[0], false, |sides| stage.input(root, &wanted, sides))?;
    columns.iter().try_for_each(|&column| owners[column].map_or(Ok(()), |other| Err(twice(column, [root, other]))))?;
    for (n, join) in earlier.iter().enumerate() {
        left = side(stage, joins[n + 1], false, |sides| merge(stage, join, &left, &rights[n], sides))?.0;
    }
    merge(stage, last, &left, &rights[earlier.len()], sinks)
}

fn merge<S: Sink>(
    stage: &Stage,
    join: &Join,
    left: &Partitions,
    (right, columns): &(Partitions, Vec<usize>),
    sinks: &mut [S],
) -> Result<()> {
    let mut workers: Vec<_> = sinks.iter_mut().map(|sink| (sink, [0u64; 2])).collect();
    let work = |(sink, [dropped, unused]): &mut (&mut S, [u64; 2]), partition, _: &mut dyn FnMut(_) -> _| {
        groups(left, right, partition, &mut |lefts, rights| {
            *unused += if lefts.is_empty() { rights.len() as u64 } else { 0 };
            if rights.is_empty() && join.drops_unmatched {
                *dropped += lefts.len() as u64;
            }
            lefts.iter().try_for_each(|left| pair(stage, join, columns, left, rights, *sink))
        })
    };
    in_order(&mut workers, work, |_| Ok(()))?;
    for (n, [own, other]) in [[join.left, join.right], [join.right, join.left]].into_iter().enumerate() {
        if let rows @ 1.. = workers.iter().map(|(_, counts)| counts[n]).sum() {
            let [own, other] = [own, other].map(|input| &stage.source.inputs[input].name);
            stage.note(format!("the join left out {} of `{own}` with no partner in `{other}`", count(rows, "row")));
        }
    }
    Ok(())
}

/// One left line with its partners. `columns` are those that come from the right.
fn pair(
    stage: &Stage,
    join: &Join,
    columns: &[usize],
    left: &Record,
    rights: &[Record],
    sink: &mut impl Sink,
) -> Result<()> {
    let (mut line, mut partner) = (Line::default(), Line::default());
    let (raw, _) = line.unpack(left.body);
    let name = &stage.source.inputs[join.right].name;
    let on = |row: &Row| {
        list(join.on.iter().map(|&column| {
            format!("{}={}", stage.source.columns[column].name, row.get(column).map_or("NULL".into(), quoted))
        }))
    };
    let spoil = |line: &mut Line, mut message: String| {
        let unknown = if columns.is_empty() { &join.on } else { columns };
        line.faults.extend(
            unknown.iter().map(|&column| Fault { column: Some(column), message: std::mem::take(&mut message) }),
        );
    };
    let problem = match rights.len() {
        _ if !line.can_read(&join.on) => Some(String::new()),
        0 if join.keeps_unmatched => return sink.take(&mut line, &|| raw.clone()),
        0 if join.drops_unmatched => return Ok(()),
        0 => Some(format!(
            "{} has no partner in `{name}`; deliver it there, or give the join `kind: left` or `drop_unmatched: true`",
            on(&line.row)
        )),
        2.. if !join.multiply => {
            let mut origins: Vec<_> = rights
                .iter()
                .map(|right| {
                    partner.unpack(right.body);
                    partner.origin
                })
                .collect();
            origins.sort();
            let [first, second] = [0, 1].map(|n| stage.place(origins[n]));
            Some(format!(
                "{} has {} partners in `{name}` ({first}; {second}); keep one, or give the join `multiply: true`",
                on(&line.row),
                rights.len()
            ))
        }
        _ => None,
    };
    if let Some(message) = problem {
        spoil(&mut line, message);
        return sink.take(&mut line, &|| raw.clone());
    }
    rights.iter().try_for_each(|right| {
        line.unpack(left.body);
        partner.unpack(right.body);
        columns.iter().for_each(|&column| line.row.set(column, partner.row.get(column)));
        if let Some(message) = partner.messages().next() {
            spoil(&mut line, format!("its partner at {}: {message}", stage.place(partner.origin)));
        }
        sink.take(&mut line, &|| raw.clone())
    })
}
