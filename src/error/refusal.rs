//! Every reason for exit status 1, with its message.

use super::wording::{count, list};

/// Why data was refused, or a check failed. Nothing was written.
///
/// Load dates in it are ISO 8601 text, which [`Ldts`](crate::Ldts) parses.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's message shows what its fields are")]
pub enum Refusal {
    /// An input cannot be read as the model describes it.
    #[error("{0}")]
    Unreadable(String),

    /// Rows have values that do not fit, or contradict each other.
    #[error(
        "refused for {}, and nothing was written:{}",
        count(*faults, "fault"),
        bad_row_lines(first, *faults)
    )]
    BadRows { first: Vec<BadRow>, faults: u64 },

    /// A snapshot looks like a failed extract.
    #[error(
        "{sign}; nothing was written. If the rows are really gone, give `rawvault load` --allow-shrink"
    )]
    Shrunk { sign: String },

    /// A batch does not meet one of its source's `checks`, or an expectation of its load.
    #[error(
        "`{check}` does not hold, as the batch gives {found}; nothing was written. Have it \
         corrected at the source"
    )]
    FailedCheck { check: String, found: String },

    /// An undo, a replacement or a rebuild would change a closed period.
    #[error("this would change {0}; nothing was written. If you mean that, say why by --reason")]
    ClosedPeriod(String),

    /// Most of a batch is older than what the vault has, and is no repeat.
    #[error(
        "{stale_rows} of the {rows} rows are older by `order_by` than what the vault has for their \
         keys, and were never delivered before; nothing was written. If the source's positions \
         have started again, load a full copy with --as-snapshot, which resets them. If the rows \
         are really old, skip them with --allow-stale"
    )]
    PositionsRestarted { stale_rows: u64, rows: u64 },

    /// A column of `order_by` is text that does not sort as its values do.
    #[error(
        "the values of `{column}` have from {shortest} to {longest} characters, and as text 9 sorts \
         after 10; nothing was written. To use it in `order_by`, declare it as pg_lsn, bigint, \
         numeric, timestamp or timestamptz"
    )]
    TextOrder {
        column: String,
        shortest: usize,
        longest: usize,
    },

    /// A file has other bytes than when it was loaded.
    #[error(
        "{file} has changed since load {load_id} read it; restore it, or if it is a correction, \
         load it by `rawvault load {source_name} {} --replace`",
        shell_word(file)
    )]
    FileChanged {
        source_name: String,
        file: String,
        load_id: i64,
    },

    /// Another batch has this load date.
    #[error(
        "load {load_id} has this load date, with other content; give this batch another date, or \
         if it is a correction, name it to `rawvault load` with --replace"
    )]
    DateTaken { load_id: i64 },

    /// The batch is in the vault under another load date.
    #[error(
        "load {load_id} has loaded this under another date, {ldts}; if `files` or `timezone` has \
         changed, change it back, or move the files that are loaded away. To give them their new \
         dates, undo their loads and name them to `rawvault load`"
    )]
    OtherDate { load_id: i64, ldts: String },

    /// The source has a newer batch, and nothing shows that this one's date is meant.
    #[error(
        "this batch is older than the source's newest, load {load_id} of {ldts}; check its date, \
         and if that is right, give --late to put it into its place in history"
    )]
    Late { load_id: i64, ldts: String },

    /// The source has a newer batch, and takes no late ones.
    #[error(
        "this batch is older than the source's newest, load {load_id} of {ldts}, and the source \
         has `on_late: refuse`; give it a later date, or remove that setting"
    )]
    LateByModel { load_id: i64, ldts: String },

    /// The batch to replace is not one load.
    #[error(
        "this batch covers rows of the loads {}, and can replace only one; undo the others first",
        list(load_ids)
    )]
    ReplacesSeveral { load_ids: Vec<i64> },

    /// A restatement would leave another batch without meaning.
    #[error("{change} cannot stand with {other}, which {why}")]
    Contradiction {
        change: String,
        other: String,
        why: String,
    },

    /// A restatement needs a batch that the journal does not have.
    #[error("{table} cannot be restated without {load}, {why}")]
    NotInJournal {
        table: String,
        load: String,
        why: String,
    },

    /// The batch was undone to let an older one in, and has not been loaded again.
    #[error(
        "load {load_id} was undone, and an older batch has been loaded since; load this one again \
         by naming it to `rawvault load`, or if it was wrong, correct or remove it"
    )]
    UndoneForLateBatch { load_id: i64 },

    /// A part of the batch was undone before.
    #[error(
        "this batch would bring back load {load_id} ({}), which was undone; move what was wrong \
         away, or if it is right or was only incomplete, name all files to `rawvault load`",
        list(files)
    )]
    ContainsUndone { load_id: i64, files: Vec<String> },

    /// Two files of the batch have the same rows.
    #[error(
        "{first} and {second} have the very same rows, which would count twice; remove the copy, \
         or if both are meant, join them into one file"
    )]
    TwinFiles { first: String, second: String },

    /// The load date lies too far ahead.
    #[error(
        "its load date is more than two days ahead, and would make every batch until then a late \
         one; correct the date, or give --allow-future"
    )]
    FutureDate,

    /// A key has a row that is newer than the batch.
    #[error(
        "{table} has a row of {stored_ldts} for {key}, and a batch of {ldts} cannot write before \
         or beside it; load the batch with a later --ldts, or undo that load"
    )]
    BehindKey {
        table: String,
        key: String,
        stored_ldts: String,
        ldts: String,
    },

    /// An earlier release has stored a key that this one spells otherwise.
    #[error(
        "{table} has the key {key} from an earlier release, and today's loads spell such keys \
         otherwise, which would split its history; write the table anew by `rawvault rebuild {table}`, \
         and if that is refused for a batch, first correct the batch by `rawvault load --replace`"
    )]
    OutdatedKey {
        table: String,
        key: String,
        /// The columns whose old values the rebuild must respell, and what each loses.
        respelled_columns: Vec<(String, &'static str)>,
    },

    /// An undated file would overwrite what a later one has said.
    #[error(
        "{} is new or has changed, and would overwrite what the later {} said of {key} in {table}; \
         restore it or move it away, or name it to `rawvault load`: as it is if its rows are the newer \
         ones, or else with --late and an --ldts before that of the later file",
        list(files),
        list(later_files)
    )]
    OutOfSeries {
        files: Vec<String>,
        later_files: Vec<String>,
        table: String,
        key: String,
    },

    /// An older batch lacks a file, and a newer one is complete. `batch` is the newer one's date, or else its file.
    #[error(
        "{waiting}, and holds back the complete batch of {batch}; deliver that, or move its files \
         away"
    )]
    HeldBack { waiting: String, batch: String },

    /// The load to undo no longer stands.
    #[error("load {load_id} was undone already, by entry {undone_by}")]
    AlreadyUndone { load_id: i64, undone_by: i64 },

    /// The vault lacks what it takes to answer the question.
    #[error("{0}")]
    Unanswerable(String),

    /// A check found problems.
    #[error("{0}")]
    CheckFailed(String),

    /// The vault holds something that rawvault cannot have written.
    #[error("{0}")]
    Damaged(String),

    /// The server refused or dropped rows, as a constraint or a trigger does.
    #[error("{0}")]
    Database(String),
}

/// One fault of one row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BadRow {
    /// Its file and line, such as `orders.csv:12`.
    pub place: String,
    /// What is wrong, and the way out.
    pub message: String,
}

/// A path as it must be typed in a shell.
fn shell_word(path: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "/._-=:+".contains(character);
    if path.chars().all(is_plain) {
        return path.into();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}

fn bad_row_lines(first: &[BadRow], faults: u64) -> String {
    let mut lines = String::new();

    for BadRow { place, message } in first {
        lines += &format!("\n  {place}: {message}");
    }

    let unlisted = faults.saturating_sub(first.len() as u64);
    if unlisted > 0 {
        lines += &format!("\n  … and {unlisted} more");
    }

    lines
}
