//! The result of a check: a row for each sound table, and one for each problem.

use crate::answer::{Answer, Heading};
use crate::error::{Error, ErrorKind, Refusal, Result, count};
use crate::value::Row;

/// The `result` of a row that is a problem.
pub const FAILED: &str = "FAILED";

/// How many keys or instants one check names.
pub(super) const MOST_NAMED: usize = 20;

/// What a check of one table has found.
pub struct Checked {
    pub problems: Vec<String>,
    pub rows: u64,
}

pub struct Findings<'a> {
    out: &'a mut dyn Answer,
    problems: u64,
}

impl<'a> Findings<'a> {
    pub fn new(out: &'a mut dyn Answer) -> Result<Self> {
        out.begin(&["table", "result", "detail"].map(Heading::text))?;

        Ok(Findings { out, problems: 0 })
    }

    /// Lists a table's problems. If it has none, it is `ok`, with `detail_if_ok`.
    pub fn add(
        &mut self,
        table: &str,
        problems: Result<Vec<String>>,
        detail_if_ok: &str,
    ) -> Result<()> {
        let problems = match problems {
            Ok(problems) => problems,
            Err(error) if is_a_finding(&error) => vec![error.to_string()],
            Err(error) => return Err(error),
        };
        if problems.is_empty() {
            return self.write(table, "ok", detail_if_ok);
        }

        for problem in &problems {
            self.failed(table, problem)?;
        }
        Ok(())
    }

    /// Lists one problem of a table.
    pub fn failed(&mut self, table: &str, problem: &str) -> Result<()> {
        self.problems += 1;
        self.write(table, FAILED, problem)
    }

    /// As [`Findings::add`], for a check that also says how many rows it has covered.
    pub fn add_counted(&mut self, table: &str, checked: Result<Checked>) -> Result<()> {
        let rows = count(checked.as_ref().map_or(0, |outcome| outcome.rows), "row");

        self.add(table, checked.map(|outcome| outcome.problems), &rows)
    }

    /// Lists rows that a load leaves out by the model's rules. They are no problem by themselves.
    pub fn skipped(&mut self, table: &str, details: &[String]) -> Result<()> {
        for detail in details {
            self.write(table, "skipped", detail)?;
        }
        Ok(())
    }

    /// Says that a table has missed loads. What it has may still be sound.
    pub fn incomplete(&mut self, table: &str, detail: &str) -> Result<()> {
        self.write(table, "incomplete", detail)
    }

    /// Fails with this advice if there was any problem.
    pub fn finish(self, advice: &str) -> Result<()> {
        if self.problems == 0 {
            return Ok(());
        }

        let problems = count(self.problems, "problem");
        Err(Refusal::CheckFailed(format!("verify found {problems}; {advice}")).into())
    }

    /// Whether nothing has been found so far.
    pub fn are_none(&self) -> bool {
        self.problems == 0
    }

    fn write(&mut self, table: &str, result: &str, detail: &str) -> Result<()> {
        let line = Row::from_iter([table, result, detail].map(Some));

        self.out.row(&line)
    }
}

/// A stored value that cannot be read is a problem of its table. After an error of the server's
/// own, the transaction is lost, and no other table can be checked.
fn is_a_finding(error: &Error) -> bool {
    error.kind() == ErrorKind::Refused && error.sqlstate().is_none()
}
