//! A typed row on its way through staging, and what is wrong with it.

use std::collections::BTreeMap;

use crate::delta::Origin;
use crate::error::{Error, Result, count};
use crate::value::Row;

const SHOWN: usize = 20;

#[derive(Clone, Debug)]
pub struct Fault {
    /// The column whose value is unknown. With none, all are.
    pub column: Option<usize>,
    /// Empty if it only follows from another fault.
    pub message: String,
}

#[derive(Clone, Default)]
pub struct Line {
    pub origin: Origin,
    /// The canonical value of each of the source's columns.
    pub row: Row,
    pub faults: Vec<Fault>,
}

/// Takes lines on one thread. `raw` gives a line's text in its input.
pub trait Sink: Send {
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()>;
}

impl Line {
    #[inline]
    pub fn can_read(&self, columns: &[usize]) -> bool {
        columns.is_empty()
            || self.faults.iter().all(|fault| fault.column.is_some_and(|column| !columns.contains(&column)))
    }

    pub fn messages(&self) -> impl Iterator<Item = &str> {
        self.faults.iter().map(|fault| &*fault.message).filter(|message| !message.is_empty())
    }

    pub fn pack(&self, raw: &str, out: &mut Vec<u8>) {
        out.extend(self.origin.0.to_ne_bytes());
        self.row.pack(out);
        let faults = self
            .faults
            .iter()
            .flat_map(|fault| [fault.column.map(|column| column.to_string()), Some(fault.message.clone())]);
        faults.chain((!raw.is_empty()).then(|| Some(raw.into()))).collect::<Row>().pack(out);
    }

    /// Becomes the packed line at the start of `bytes`. Returns its raw text, and what follows it.
    pub fn unpack<'a>(&mut self, bytes: &'a [u8]) -> (String, &'a [u8]) {
        let (origin, rest) = bytes.split_at(8);
        self.origin = Origin(u64::from_ne_bytes(origin.as_chunks().0[0]));
        let mut more = Row::default();
        let rest = more.unpack(self.row.unpack(rest));
        self.faults = (0..more.width() / 2)
            .map(|n| Fault { column: more.text(2 * n).parse().ok(), message: more.text(2 * n + 1).into() })
            .collect();
        (more.text(2 * self.faults.len()).into(), rest)
    }
}

/// The first faults of a batch, and the count of all.
#[derive(Default)]
pub struct Faults {
    first: BTreeMap<(Origin, u64), String>,
    count: u64,
}

impl Faults {
    pub fn add(&mut self, origin: Origin, message: impl FnOnce() -> String) {
        self.count += 1;
        if self.first.len() < SHOWN || self.first.last_key_value().is_some_and(|((last, _), _)| origin < *last) {
            self.first.insert((origin, self.count), message());
        }
        if self.first.len() > SHOWN {
            self.first.pop_last();
        }
    }

    pub fn add_line(&mut self, line: &Line) {
        line.messages().for_each(|message| self.add(line.origin, || message.into()));
    }

    pub fn merge(&mut self, other: Faults) {
        let hidden = other.count - other.first.len() as u64;
        other.first.into_iter().for_each(|((origin, _), message)| self.add(origin, || message));
        self.count += hidden;
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Refuses the batch if there are any.
    pub fn check(&self, place: impl Fn(Origin) -> String) -> Result<()> {
        let lines: String =
            self.first.iter().map(|((origin, _), message)| format!("\n  {}: {message}", place(*origin))).collect();
        let more = if self.count > SHOWN as u64 {
            format!("\n  … and {} more", self.count - SHOWN as u64)
        } else {
            String::new()
        };
        if self.is_empty() {
            Ok(())
        } else {
            Err(Error::refused(format!(
                "refused for {}, and nothing was written:{lines}{more}",
                count(self.count, "fault")
            )))
        }
    }
}
