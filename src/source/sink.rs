//! Where a reader's lines go.

use super::format::stop_reading;
use crate::error::Result;
use crate::value::Line;

/// Takes lines on one thread.
pub trait Sink: Send {
    /// `raw` gives the line's text as its input has it, which the quarantine keeps.
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()>;
}

/// A sink that only looks at each line.
pub struct Looker<F>(pub F);

impl<F: FnMut(&Line) + Send> Sink for Looker<F> {
    fn take(&mut self, line: &mut Line, _: &dyn Fn() -> String) -> Result<()> {
        self.0(line);
        Ok(())
    }
}

/// A sink that keeps the first line with no fault, and stops the reading there.
pub struct FirstLine(pub Option<Line>);

impl Sink for FirstLine {
    fn take(&mut self, line: &mut Line, _: &dyn Fn() -> String) -> Result<()> {
        if !line.faults.is_empty() {
            return Ok(());
        }

        self.0 = Some(line.clone());
        Err(stop_reading())
    }
}
