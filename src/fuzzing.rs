//! The way in for `cargo fuzz`: the parsers that are rawvault's own.

use std::sync::LazyLock;

use crate::answer::Rows;
use crate::connect::Conninfo;
use crate::error::Result;
use crate::model::Model;
use crate::spill::Workspace;
use crate::stage::sample::Sample;
use crate::stage::{Blob, Line, Sink, Stage};
use crate::value::{Convention, Ldts, Spelling, Type, decode, encode};

const MODEL: &str = "
sources: { s: { delivery: delta, timezone: Europe/Berlin, columns: { a: text, b: { type: numeric, optional: true }, c: { type: timestamptz, optional: true } } } }
hubs: { h: { key: a } }
links: { l: { kind: transactional, from: s, hubs: h, columns: [b, c] } }
";

impl Sink for Rows {
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        self.columns = line.messages().map(String::from).chain([raw()]).collect();
        Ok(())
    }
}

/// Nothing may panic, and a value's canonical text must survive every round trip.
pub fn parsers(bytes: &[u8]) {
    static PARSED: LazyLock<Model> = LazyLock::new(|| Model::from_yaml(MODEL).unwrap());
    let (model, text) = (&*PARSED, String::from_utf8_lossy(bytes.get(1..).unwrap_or_default()));
    match bytes.first().map(|kind| kind % 16) {
        // A panic in the library of a binary format becomes a message, but would end the fuzzer.
        Some(0) if !text.starts_with('P') => {
            let (blobs, workspace) =
                ([Blob::drain(0, "fuzz".into(), &bytes[1..]).unwrap()], Workspace::new(1, 1 << 20));
            let _ = Stage::new(model, &model.sources[0], &workspace, &blobs, &|_, _| ()).read(&mut [Rows::default()]);
            let _ = Sample::read(&blobs[0], 1 << 20);
        }
        Some(1) => drop(Conninfo::parse(&text)),
        Some(2) => drop(crate::audit::expression::parse(&model.elements[1], &text)),
        Some(3) => drop(Model::from_yaml(&MODEL.replace("h: { key: a }", &text))),
        _ => Type::names().chain(["numeric(6,2)"]).for_each(|name| value(name.parse().unwrap(), &text, model)),
    }
    let _ = Ldts::parse(&text);
}

fn value(ty: Type, text: &str, model: &Model) {
    let _ = ty.clue(text, false);
    let (format, written) = text.split_once('\n').map_or((None, text), |(format, rest)| (Some(format), rest));
    let format = format.filter(|format| crate::value::time::check_format(format).is_ok());
    for convention in [None, Some(Convention::DecimalComma), Some(Convention::MonthFirst)] {
        let (mut canonical, mut binary, mut decoded) = (String::new(), Vec::new(), String::new());
        if ty
            .parse(written, Spelling { convention, format, zone: model.sources[0].timezone.as_ref() }, &mut canonical)
            .is_ok()
        {
            assert_eq!(ty.canonical(&canonical).as_ref(), Ok(&canonical));
            encode(ty, Some(&canonical), &mut binary);
            assert_eq!((decode(ty, &binary[4..], &mut decoded), decoded), (Ok(()), canonical));
        }
    }
    let mut usual = String::new();
    if text.is_ascii() && !text.contains('\0') && ty.parse_usual(text, || true, &mut usual).is_some() {
        assert_eq!(ty.canonical(text.trim()), Ok(usual));
    }
}
