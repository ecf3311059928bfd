//! Giving each line of a join's left side the columns of its partners on the right.

use crate::error::{Result, count, list, quoted};
use crate::index::{ColumnIndex, InputIndex, Origin};
use crate::model::Join;
use crate::source::context::ReadContext;
use crate::source::sink::Sink;
use crate::spill::{Partitions, Record, groups, in_order};
use crate::value::{Fault, Line, Unreadable};

/// The right input of a join, read and spilled.
pub struct RightSide<'a> {
    pub join: &'a Join,
    pub lines: Partitions<'a>,
    /// The columns that it adds to a left line.
    pub columns: Vec<ColumnIndex>,
}

/// Gives the joined lines to the sinks, and uses both sides up.
pub fn merge<S: Sink>(
    context: &ReadContext,
    left: &Partitions,
    right: &RightSide,
    sinks: &mut [S],
) -> Result<()> {
    let join = right.join;
    let mut joiners: Vec<_> = sinks
        .iter_mut()
        .map(|sink| Joiner {
            context,
            join,
            right_columns: &right.columns,
            sink,
            dropped_left_rows: 0,
            unused_right_rows: 0,
        })
        .collect();

    // The joiners give their lines to their own sinks, and send nothing back.
    in_order(
        &mut joiners,
        |joiner, partition, _| {
            groups(left, &right.lines, partition, &mut |lefts, rights| {
                joiner.join_key(lefts, rights)
            })
        },
        |_| Ok(()),
    )?;

    let dropped = joiners.iter().map(|joiner| joiner.dropped_left_rows).sum();
    let unused = joiners.iter().map(|joiner| joiner.unused_right_rows).sum();
    note_left_out(context, dropped, join.left, join.right);
    note_left_out(context, unused, join.right, join.left);
    Ok(())
}

fn note_left_out(context: &ReadContext, rows: u64, input: InputIndex, other: InputIndex) {
    if rows == 0 {
        return;
    }

    context.note(format!(
        "the join left out {} of `{}` with no partner in `{}`",
        count(rows, "row"),
        context.source.inputs[input].name,
        context.source.inputs[other].name
    ));
}

/// One thread's part of a join.
struct Joiner<'a, S> {
    context: &'a ReadContext<'a>,
    join: &'a Join,
    right_columns: &'a [ColumnIndex],
    sink: &'a mut S,
    dropped_left_rows: u64,
    unused_right_rows: u64,
}

impl<S: Sink> Joiner<'_, S> {
    /// `lefts` and `rights` are the lines that have one key.
    fn join_key(&mut self, lefts: &[Record], rights: &[Record]) -> Result<()> {
        if lefts.is_empty() {
            self.unused_right_rows += rights.len() as u64;
        }
        if rights.is_empty() && self.join.drops_unmatched {
            self.dropped_left_rows += lefts.len() as u64;
        }

        // The partners' origins are sorted once for the key. Doing so for each left line would take as
        // long as a full product.
        let mut origins = Vec::new();
        if rights.len() > 1 && !lefts.is_empty() && !self.join.multiply {
            origins = sorted_origins(rights);
        }

        for left in lefts {
            self.join_line(left, rights, &origins)?;
        }
        Ok(())
    }

    /// `origins` are those of the partners, if there are too many of them.
    fn join_line(&mut self, left: &Record, partners: &[Record], origins: &[Origin]) -> Result<()> {
        let mut line = Line::default();
        let (raw, _) = line.unpack(left.body);
        let raw = || raw.clone();

        if !line.can_read(self.join.on.iter().copied()) {
            // The unreadable column has a message already.
            self.mark_unjoined(&mut line, String::new());
            return self.sink.take(&mut line, &raw);
        }

        let fault = match partners.len() {
            0 if self.join.drops_unmatched => return Ok(()),
            0 if self.join.keeps_unmatched => return self.sink.take(&mut line, &raw),
            0 => self.no_partner(&line),
            2.. if !self.join.multiply => self.several_partners(&line, origins),
            _ => return self.give_pairs(&mut line, left, partners, &raw),
        };
        self.mark_unjoined(&mut line, fault);
        self.sink.take(&mut line, &raw)
    }

    /// Gives the sink one line for each partner.
    fn give_pairs(
        &mut self,
        line: &mut Line,
        left: &Record,
        partners: &[Record],
        raw: &dyn Fn() -> String,
    ) -> Result<()> {
        let mut partner = Line::default();

        for right in partners {
            // The sink may have changed the line, so each pair starts anew.
            line.unpack(left.body);
            partner.unpack(right.body);

            for &column in self.right_columns {
                line.row.set(column, partner.row.get(column));
            }
            if let Some(message) = partner.messages().next() {
                let place = self.context.place(partner.origin);
                self.mark_unjoined(line, format!("its partner at {place}: {message}"));
            }

            self.sink.take(line, raw)?;
        }

        Ok(())
    }

    /// Makes the columns of the right side unreadable. The first of them carries the message.
    fn mark_unjoined(&self, line: &mut Line, mut message: String) {
        // A right side that adds no columns must still be able to make the line a bad one.
        let unknown = match self.right_columns {
            [] => &self.join.on,
            columns => columns,
        };

        for &column in unknown {
            line.faults.push(Fault {
                unreadable: Unreadable::Column(column),
                message: std::mem::take(&mut message),
            });
        }
    }

    fn no_partner(&self, line: &Line) -> String {
        format!(
            "{} has no partner in `{}`; deliver it there, or give the join `kind: left` or \
             `drop_unmatched: true`",
            self.describe_key(line),
            self.context.source.inputs[self.join.right].name
        )
    }

    fn several_partners(&self, line: &Line, origins: &[Origin]) -> String {
        format!(
            "{} has {} partners in `{}` ({}; {}); keep one, or give the join `multiply: true`",
            self.describe_key(line),
            origins.len(),
            self.context.source.inputs[self.join.right].name,
            self.context.place(origins[0]),
            self.context.place(origins[1])
        )
    }

    /// Such as `order_no="7", line_no=NULL`.
    fn describe_key(&self, line: &Line) -> String {
        list(self.join.on.iter().map(|&column| {
            let name = &self.context.source.columns[column].name;
            match line.row.get(column) {
                Some(value) => format!("{name}={}", quoted(value)),
                None => format!("{name}=NULL"),
            }
        }))
    }
}

fn sorted_origins(lines: &[Record]) -> Vec<Origin> {
    let mut line = Line::default();
    let mut origins = Vec::new();

    for record in lines {
        line.unpack(record.body);
        origins.push(line.origin);
    }

    origins.sort_unstable();
    origins
}
