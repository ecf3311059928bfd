//! `verify`.

use std::io;
use std::path::PathBuf;

use clap::Args;
use rawvault::{Answer, Heading, Ldts, Rows, Vault, Verify};

use crate::cli::batch::BatchArgs;
use crate::cli::common::Common;
use crate::cli::exit::Result;
use crate::cli::output::Printer;

#[derive(Args)]
pub struct VerifyArgs {
    /// A chain head from an earlier verify, which the ledger must still pass through
    #[arg(long, value_name = "HASH", conflicts_with = "against")]
    head: Option<String>,

    /// Also check each loaded file that still exists
    #[arg(long, conflicts_with = "against")]
    files: bool,

    /// Reconcile a source's files with the vault
    #[arg(long, num_args = 1.., value_names = ["SOURCE", "FILE"])]
    against: Vec<PathBuf>,

    /// With --against: the vault as of this instant. Default: {ldts} in the path, or else now
    #[arg(long, value_name = "T", requires = "against", value_parser = Ldts::as_of)]
    as_of: Option<Ldts>,

    #[command(flatten)]
    batch_args: BatchArgs,
}

pub fn verify(common: &Common, args: VerifyArgs, out: &mut Printer) -> Result<()> {
    let vault = common.open()?;

    // The findings are printed afterwards, so that a closed pipe cannot hide a failed check.
    let mut findings = Rows::default();
    let checking = check(&vault, &args, &mut findings);
    let printing = print(&findings, out);

    checking?;
    printing?;
    Ok(())
}

fn check(vault: &Vault, args: &VerifyArgs, findings: &mut Rows) -> Result<()> {
    if let Some((source, files)) = args.against.split_first() {
        let source = vault.model().source_outline(&source.to_string_lossy())?;
        let batch = args.batch_args.batch(&source, files, args.as_of);
        vault.verify_against(&source.name, &batch, findings)?;
        return Ok(());
    }

    let mut question = Verify::new().files(args.files);
    if let Some(head) = &args.head {
        question = question.head(head);
    }
    vault.verify_into(&question, findings)?;
    Ok(())
}

/// The findings of a failed check are a whole result too.
fn print(findings: &Rows, out: &mut Printer) -> io::Result<()> {
    // The check failed before it began.
    if findings.columns.is_empty() {
        return Ok(());
    }

    let headings = findings.columns.iter().map(|name| Heading::text(name));
    out.begin(&headings.collect::<Vec<_>>())?;

    for finding in &findings.rows {
        let cells: Vec<_> = finding.iter().map(Option::as_deref).collect();
        out.row(&cells)?;
    }

    out.finish()
}
