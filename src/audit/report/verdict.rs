//! What `verify` and `status` say of the vault. Each form of the report shows it, and ends by it.

use crate::answer::{Answer, Heading};
use crate::audit::verify::{Verify, verify};
use crate::engine::{self, Engine, RunOptions};
use crate::error::{Error, Result};
use crate::value::Row;

pub struct Verdict {
    pub findings: Findings,
    /// There is one if `verify` has found something wrong.
    pub failure: Option<Error>,
    pub concerns: Vec<Concern>,
}

/// Something that `status` says someone should look at.
pub struct Concern {
    pub source: String,
    pub text: String,
}

/// The result of `verify`.
#[derive(Default)]
pub struct Findings {
    headings: Vec<Heading>,
    /// Each has a table, a result and a detail.
    pub rows: Vec<Row>,
}

impl Verdict {
    pub fn find(engine: &Engine, options: &RunOptions) -> Result<Verdict> {
        let mut findings = Findings::default();
        let failure = match verify(engine, &Verify::new(), &mut findings) {
            Err(error) if !error.is_failed_check() => return Err(error),
            outcome => outcome.err(),
        };

        let mut concerns = Vec::new();
        for status in engine::status(engine, options)? {
            for text in status.concerns {
                concerns.push(Concern {
                    source: status.source.clone(),
                    text,
                });
            }
        }
        Ok(Verdict {
            findings,
            failure,
            concerns,
        })
    }
}

impl Findings {
    pub fn write(&self, out: &mut dyn Answer) -> Result<()> {
        out.begin(&self.headings)?;
        self.rows.iter().try_for_each(|row| out.row(row))
    }
}

impl Answer for Findings {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.headings = headings.to_vec();
        Ok(())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        self.rows.push(row.clone());
        Ok(())
    }
}
