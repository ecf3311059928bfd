//! The way in for `cargo fuzz`: the parsers that are rawvault's own.
//!
//! No input may make one of them panic, so their results are mostly dropped. Beyond that, a value's
//! canonical text must survive every round trip.

use std::hint::black_box;
use std::sync::LazyLock;

use crate::connect::Conninfo;
use crate::error::Result;
use crate::expression::Aggregates;
use crate::index::InputIndex;
use crate::model::{Dialect, Model};
use crate::source::sample::Sample;
use crate::source::{BatchReader, InputFile, InputFiles, Sink};
use crate::spill::Workspace;
use crate::value::number::split_currency;
use crate::value::{Convention, Ldts, Line, Spelling, Type, decode, encode, time};

const MEMORY: usize = 1 << 20;

/// An input's first byte picks one of this many slots. Most of them are for values.
const SLOTS: u8 = 16;

static MODEL: LazyLock<Model> = LazyLock::new(|| {
    Model::from_yaml(&model_with_hubs(
        "h: { key: a, from: [headless, fixed, copied, nested] }",
    ))
    .expect("the model is valid")
});

fn model_with_hubs(hubs: &str) -> String {
    format!(
        "
sources:
  s:
    delivery: delta
    timezone: Europe/Berlin
    columns:
      a: text
      b: {{ type: numeric, optional: true }}
      c: {{ type: timestamptz, optional: true }}
  headless: {{ delivery: delta, header: false, footer: 1, skip: {{ column: a, empty: true }}, columns: {{ a: text, b: numeric }} }}
  fixed: {{ delivery: delta, header: false, columns: {{ a: {{ start: 2, length: 3 }} }} }}
  copied: {{ delivery: delta, format: postgres_text, columns: {{ a: text }} }}
  nested: {{ delivery: delta, records: /a/0, columns: {{ a: {{ path: /a/1/b }} }} }}
hubs: {{ {hubs} }}
links: {{ l: {{ kind: transactional, from: s, hubs: h, columns: [b, c] }} }}
"
    )
}

/// Gives the bytes after the first to the parser that the first one picks.
pub fn parsers(input: &[u8]) {
    let Some((choice, bytes)) = input.split_first() else {
        return;
    };
    let text = &*String::from_utf8_lossy(bytes);

    // The libraries of binary formats may panic. That becomes a message, but would end the fuzzer.
    let could_be_binary_format = text.starts_with('P');

    match choice % SLOTS {
        0 | 4 | 5 | 6 if !could_be_binary_format => read_file(bytes, usize::from(choice / SLOTS)),
        1 => _ = Conninfo::parse(text),
        2 => {
            if let Ok(condition) = MODEL.sources[0].condition(text, Aggregates::Refused) {
                let _ = condition.of_row(&|_| Some("1"));
            }
        }
        3 => _ = Model::from_yaml(&model_with_hubs(text)),
        _ => {
            for name in Type::names().chain(["numeric(6,2)"]) {
                parse_value(name.parse().expect("the type exists"), text);
            }
        }
    }

    let _ = Ldts::parse(text);
}

/// Asks each line for all that a load could ask it for.
struct ProbingSink;

impl Sink for ProbingSink {
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        black_box(line.messages().count());
        black_box(raw());
        Ok(())
    }
}

fn read_file(bytes: &[u8], choice: usize) {
    let file = InputFile::drain(InputIndex(0), "fuzz".into(), bytes);
    let file = file.expect("a temporary file can be written");
    let _ = Sample::read(&file, &Dialect::default(), MEMORY);

    let files = InputFiles::from(vec![file]);
    let workspace = Workspace::new(1, MEMORY);
    let source = &MODEL.sources[choice % MODEL.sources.len()];
    let reader = BatchReader::new(&MODEL, source, &workspace, &files, &|_, _| ());
    let _ = reader.read(&mut [ProbingSink]);
}

/// If the text has several lines, the first is tried as the format of the rest.
fn parse_value(ty: Type, text: &str) {
    black_box(ty.clue(text));
    black_box(split_currency(text));
    check_shortcut(ty, text);

    let (format, written) = match text.split_once('\n') {
        Some((format, rest)) if time::check_format(format).is_ok() => (Some(format), rest),
        Some((_, rest)) => (None, rest),
        None => (None, text),
    };

    let conventions = [
        None,
        Some(Convention::DecimalComma),
        Some(Convention::MonthFirst),
    ];
    for convention in conventions {
        let spelling = Spelling {
            convention,
            format,
            zone: MODEL.sources[0].timezone.as_ref(),
            fold: None,
        };

        let mut canonical = String::new();
        let _ = ty.parse_rounded(written, spelling, &mut String::new());
        if ty.parse(written, spelling, &mut canonical).is_ok() {
            check_round_trips(ty, &canonical);
        }
    }
}

fn check_round_trips(ty: Type, canonical: &str) {
    assert_eq!(ty.canonical(canonical).as_deref(), Ok(canonical));

    let mut field = Vec::new();
    encode(ty, Some(canonical), &mut field);
    let (_length, value) = field.split_at(size_of::<i32>());

    let mut decoded = String::new();
    assert_eq!(decode(ty, value, &mut decoded), Ok(()));
    assert_eq!(decoded, canonical);
}

/// Whatever the shortcut takes, the full parser must read in the same way.
fn check_shortcut(ty: Type, text: &str) {
    if !text.is_ascii() || text.contains('\0') {
        return;
    }

    let mut usual = String::new();
    if ty.parse_usual(text, || true, &mut usual).is_some() {
        assert_eq!(ty.canonical(text.trim()), Ok(usual));
    }
}
