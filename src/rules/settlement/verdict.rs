//! What can become of a delivery.

use crate::error::Refusal;
use crate::ledger::Entry;

#[derive(Debug)]
pub enum Verdict<'a> {
    /// Nothing that is known so far speaks against loading it.
    Load,
    /// It is to be loaded in the place of this load.
    Replace(&'a Entry),
    /// It was settled before, as this load or as a retry of it. The load may have been undone.
    Settled(&'a Entry),
    /// It repeats this load, which may have been undone. That is to be recorded.
    Retry(&'a Entry),
    Refuse(Objection<'a>),
}

/// Why a delivery is refused.
#[derive(Debug)]
pub enum Objection<'a> {
    /// A file has other bytes than when this load read it.
    Changed {
        file: String,
        load: &'a Entry,
    },
    /// This load has its date, and other content.
    DateTaken(&'a Entry),
    /// This load has it already, under another date.
    OtherDate(&'a Entry),
    /// This load is newer.
    Late(&'a Entry),
    /// The same, in a source that takes no late batches.
    LateByModel(&'a Entry),
    /// It would replace all of these loads.
    ReplacesSeveral(Vec<&'a Entry>),
    /// It was undone to let an older batch in, and nothing makes up for it.
    UndoneForLateBatch(&'a Entry),
    /// It is this undone load and more, which may be a missing part or a correction.
    ContainsUndone(&'a Entry),
    /// These two files give it the very same rows.
    Twins(String, String),
    Future,
}

impl From<Objection<'_>> for Refusal {
    fn from(objection: Objection) -> Refusal {
        match objection {
            Objection::Changed { file, load } => Refusal::FileChanged {
                source_name: load.source.clone(),
                file,
                load_id: load.load_id.0,
            },
            Objection::DateTaken(load) => Refusal::DateTaken {
                load_id: load.load_id.0,
            },
            Objection::OtherDate(load) => Refusal::OtherDate {
                load_id: load.load_id.0,
                ldts: load.ldts.to_string(),
            },
            Objection::Late(load) => Refusal::Late {
                load_id: load.load_id.0,
                ldts: load.ldts.to_string(),
            },
            Objection::LateByModel(load) => Refusal::LateByModel {
                load_id: load.load_id.0,
                ldts: load.ldts.to_string(),
            },
            Objection::ReplacesSeveral(loads) => Refusal::ReplacesSeveral {
                load_ids: loads.iter().map(|load| load.load_id.0).collect(),
            },
            Objection::UndoneForLateBatch(load) => Refusal::UndoneForLateBatch {
                load_id: load.load_id.0,
            },
            Objection::ContainsUndone(load) => Refusal::ContainsUndone {
                load_id: load.load_id.0,
                files: load.files(),
            },
            Objection::Twins(first, second) => Refusal::TwinFiles { first, second },
            Objection::Future => Refusal::FutureDate,
        }
    }
}
