//! The report on a vault.

use super::open::Vault;
use crate::audit::report::{self, Verdict};
use crate::engine::RunOptions;
use crate::error::{Error, Result};

/// The form of a [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReportForm {
    /// See [`Vault::report`].
    Page,
    /// See [`Vault::report_workbook`].
    Workbook,
}

/// A report, and what it has found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report {
    /// The content of its file.
    pub bytes: Vec<u8>,
    /// The error of [`Vault::verify`], if that has found something wrong.
    pub failure: Option<Error>,
    /// The concerns of [`Vault::status`], each after the name of its source.
    pub concerns: Vec<String>,
}

impl Vault {
    /// One HTML page about the vault, which needs no network. It shows some of the vault's rows.
    pub fn report(&self) -> Result<String> {
        let engine = &self.recalled()?;

        report::page(engine, &Verdict::find(engine, &RunOptions::default())?)
    }

    /// The auditor's workbook, as the bytes of an `.xlsx` file: the closes with their totals, each link's roll-forward
    /// and changed lines, the loaded files, the ledger, and the result of [`Vault::verify`].
    pub fn report_workbook(&self) -> Result<Vec<u8>> {
        Ok(self
            .report_as(ReportForm::Workbook, &RunOptions::default())?
            .bytes)
    }

    /// Either report, with what it has found. The options are those of [`Vault::status`].
    pub fn report_as(&self, form: ReportForm, options: &RunOptions) -> Result<Report> {
        let engine = &self.recalled()?;
        let verdict = Verdict::find(engine, options)?;

        let bytes = match form {
            ReportForm::Page => report::page(engine, &verdict)?.into_bytes(),
            ReportForm::Workbook => report::workbook(engine, &verdict)?,
        };
        let concerns = verdict
            .concerns
            .iter()
            .map(|concern| format!("{}: {}", concern.source, concern.text));
        Ok(Report {
            bytes,
            concerns: concerns.collect(),
            failure: verdict.failure,
        })
    }
}
