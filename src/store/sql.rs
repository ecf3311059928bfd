//! Statements, built only from parts that are safe by their type. A user's text can enter as a parameter alone.

use super::txn::wire_type;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Ident};
use crate::value::{Ldts, Type, encode};

/// Fills the `{slots}` of a template, or of `sql/NAME.sql`, with [`Fragment`]s.
macro_rules! sql {
    (file $name:literal $($rest:tt)*) => {
        sql!(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/sql/", $name, ".sql")) $($rest)*)
    };
    ($template:expr $(, $slot:ident $(= $value:expr)?)* $(,)?) => {{
        // Has the compiler check that slots and arguments match.
        let _ = || format!($template $(, $slot = "")*);
        $crate::store::sql::Sql::fill($template, &[$((stringify!($slot), &sql!(@value $slot $($value)?))),*])
    }};
    (@value $slot:ident) => { &$slot };
    (@value $slot:ident $value:expr) => { &$value };
}

/// Marks a parameter's place. No identifier or template can hold it.
const MARK: char = '\0';

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sql {
    text: String,
    parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    Text(Option<String>),
    /// In the binary form, which the server reads several times as fast.
    Array(Vec<u8>),
}

pub trait Fragment {
    fn put(&self, out: &mut Sql);
}

impl Sql {
    pub fn fill(template: &'static str, slots: &[(&str, &dyn Fragment)]) -> Sql {
        let mut out = Sql::default();
        let lines =
            template.trim_end_matches('\n').split_inclusive('\n').filter(|line| !line.trim_start().starts_with("--"));
        for piece in lines.flat_map(|line| line.split_inclusive('}')) {
            let (text, slot) = piece.split_once('{').unwrap_or((piece, ""));
            out.text.push_str(text);
            if let Some((_, fragment)) = slots.iter().find(|(name, _)| slot.strip_suffix('}') == Some(name)) {
                fragment.put(&mut out);
            }
        }
        out
    }

    /// A statement that the user wrote, with the values of its own `$1`, `$2` and so on.
    pub fn users(text: &str, parameters: Vec<Option<String>>) -> Sql {
        Sql { text: text.replace(MARK, ""), parameters: parameters.into_iter().map(Parameter::Text).collect() }
    }

    pub fn join(parts: impl IntoIterator<Item = impl Fragment>, separator: &'static str) -> Sql {
        let mut out = Sql::default();
        for (n, part) in parts.into_iter().enumerate() {
            out.text.push_str(if n > 0 { separator } else { "" });
            part.put(&mut out);
        }
        out
    }

    pub fn list(parts: impl IntoIterator<Item = impl Fragment>) -> Sql {
        Sql::join(parts, ", ")
    }

    /// Each part with a comma after it.
    pub fn leading(parts: impl IntoIterator<Item = impl Fragment>) -> Sql {
        Sql::join(parts.into_iter().map(|part| sql!("{part}, ", part)), "")
    }

    /// All of the conditions; with none, true.
    pub fn all(conditions: impl IntoIterator<Item = Sql>) -> Sql {
        let all = Sql::join(conditions, " and ");
        if all.text.is_empty() { sql!("true") } else { all }
    }

    /// A value, as a parameter. It is never rounded to the type's scale.
    pub fn value(ty: Type, canonical: Option<&str>) -> Sql {
        Sql {
            text: format!("{MARK}::{}", ty.unconstrained().catalog_name()),
            parameters: vec![Parameter::Text(canonical.map(String::from))],
        }
    }

    pub fn text(text: &str) -> Sql {
        Sql::value(Type::Text, Some(text))
    }

    /// A table of the vault, as a function's argument.
    pub fn regclass(table: &Ident) -> Sql {
        sql!("{name}::regclass", name = Sql::text(&sql!("{table}", table).numbered()))
    }

    /// An array, as one parameter.
    pub fn array(ty: Type, items: impl IntoIterator<Item = impl AsRef<str>>) -> Sql {
        Sql::array_with_nulls(ty, items.into_iter().map(Some))
    }

    pub fn array_with_nulls(ty: Type, items: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Sql {
        Sql::encoded(ty, items, |item, out| encode(ty, item.as_ref().map(AsRef::as_ref), out))
    }

    /// An array of an element's hash keys.
    pub fn keys(element: &Element, keys: &[HashKey]) -> Sql {
        Sql::encoded(element.hk_type(), keys, |key, out| super::encoder::put_key(key, element, out))
    }

    fn encoded<T>(ty: Type, items: impl IntoIterator<Item = T>, put: impl Fn(T, &mut Vec<u8>)) -> Sql {
        let mut bytes = vec![0; 20];
        let length = items.into_iter().map(|item| put(item, &mut bytes)).count() as u32;
        // Dimensions, a flag, the items' type, the length and the first index.
        bytes[..20].copy_from_slice([1, 0, wire_type(ty).oid(), length, 1].map(u32::to_be_bytes).as_flattened());
        Sql {
            text: format!("{MARK}::{}[]", ty.unconstrained().catalog_name()),
            parameters: vec![Parameter::Array(bytes)],
        }
    }

    /// The condition that `column` holds one of these hash keys of the element.
    pub fn among(column: impl Fragment, element: &Element, keys: &[HashKey]) -> Sql {
        sql!("{column} = any({keys})", column, keys = Sql::keys(element, keys))
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The text for the server.
    pub fn numbered(&self) -> String {
        self.with_marks(|n| format!("${}", n + 1))
    }

    /// The text for a reader, with the parameters written in.
    pub fn shown(&self) -> String {
        self.with_marks(|n| match &self.parameters[n] {
            Parameter::Text(Some(value)) => format!("'{}'", value.replace('\'', "''")),
            _ => "null".into(),
        })
    }

    fn with_marks(&self, mark: impl Fn(usize) -> String) -> String {
        let mut pieces = self.text.split(MARK);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.enumerate().fold(first, |text, (n, piece)| text + &mark(n) + piece)
    }
}

impl Fragment for Sql {
    fn put(&self, out: &mut Sql) {
        out.text.push_str(&self.text);
        out.parameters.extend(self.parameters.iter().cloned());
    }
}

impl Fragment for Ident {
    fn put(&self, out: &mut Sql) {
        out.text.extend(["\"", &self.replace('"', "\"\""), "\""]);
    }
}

/// Only the program's own text lives that long.
impl Fragment for &'static str {
    fn put(&self, out: &mut Sql) {
        out.text.push_str(self);
    }
}

impl Fragment for Type {
    fn put(&self, out: &mut Sql) {
        out.text.push_str(&self.catalog_name());
    }
}

impl Fragment for Ldts {
    fn put(&self, out: &mut Sql) {
        out.text.push_str(&format!("'{self}'::timestamptz"));
    }
}

impl Fragment for LoadId {
    fn put(&self, out: &mut Sql) {
        self.0.put(out);
    }
}

impl Fragment for i64 {
    fn put(&self, out: &mut Sql) {
        out.text.push_str(&self.to_string());
    }
}

impl Fragment for usize {
    fn put(&self, out: &mut Sql) {
        out.text.push_str(&self.to_string());
    }
}

impl<T: Fragment> Fragment for Option<T> {
    fn put(&self, out: &mut Sql) {
        self.iter().for_each(|fragment| fragment.put(out));
    }
}

impl<T: Fragment> Fragment for &T {
    fn put(&self, out: &mut Sql) {
        T::put(self, out);
    }
}
