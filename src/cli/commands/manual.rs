//! `completions` and `man`, which describe the command line itself.

use std::path::PathBuf;

use clap::Command;
use clap_complete::Shell;

use crate::cli::exit::{Failure, Result};
use crate::cli::output::Printer;

pub fn completions(mut grammar: Command, shell: Shell, out: &mut Printer) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar, "rawvault", &mut script);

    out.text(script)?;
    Ok(())
}

pub fn man(grammar: Command, folder: Option<PathBuf>, out: &mut Printer) -> Result<()> {
    let Some(folder) = folder else {
        let mut page = Vec::new();
        clap_mangen::Man::new(grammar).render(&mut page)?;
        out.text(page)?;
        return Ok(());
    };

    let unwritable = |error| Failure::unwritable(&folder, error);
    std::fs::create_dir_all(&folder).map_err(unwritable)?;
    clap_mangen::generate_to(grammar, &folder).map_err(unwritable)
}
