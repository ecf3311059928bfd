//! Statements, built only from parts that are safe by their type. A user's text can enter only as
//! a parameter.

use super::wire::{Parameter, put_key, put_value, wire_type};
use crate::hash::HashKey;
use crate::index::RoleIndex;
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
        $crate::store::Sql::fill($template, &[$((stringify!($slot), &sql!(@value $slot $($value)?))),*])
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
    /// It is, or holds, a statement that the user wrote.
    is_users: bool,
}

/// What may stand in a slot.
pub trait Fragment {
    fn put(&self, out: &mut Sql);
}

impl Sql {
    /// What [`sql!`] expands to. Lines that hold only a comment are left out.
    pub fn fill(template: &'static str, slots: &[(&str, &dyn Fragment)]) -> Sql {
        let mut out = Sql::default();

        for line in template.trim_end_matches('\n').split_inclusive('\n') {
            if line.trim_start().starts_with("--") {
                continue;
            }

            let mut rest = line;
            while let Some((before, slot_and_after)) = rest.split_once('{')
                && let Some((slot, after)) = slot_and_after.split_once('}')
            {
                out.text.push_str(before);
                if let Some((_, fragment)) = slots.iter().find(|(name, _)| *name == slot) {
                    fragment.put(&mut out);
                }
                rest = after;
            }
            out.text.push_str(rest);
        }

        out
    }

    /// A statement that the user wrote, with the values of its own `$1`, `$2` and so on.
    pub fn users(text: &str, parameters: Vec<Option<String>>) -> Sql {
        Sql {
            text: text.replace(MARK, ""),
            parameters: parameters.into_iter().map(Parameter::Text).collect(),
            is_users: true,
        }
    }

    pub fn join(parts: impl IntoIterator<Item = impl Fragment>, separator: &'static str) -> Sql {
        let mut out = Sql::default();

        for (position, part) in parts.into_iter().enumerate() {
            if position > 0 {
                out.text.push_str(separator);
            }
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

        if all.text.is_empty() {
            sql!("true")
        } else {
            all
        }
    }

    /// A value, as a parameter. It is never rounded to the type's scale.
    pub fn value(ty: Type, canonical: Option<&str>) -> Sql {
        let parameter = Sql::parameter(Parameter::Text(canonical.map(String::from)));

        sql!("{parameter}::{ty}", parameter, ty = ty.unconstrained())
    }

    /// A `jsonb` parameter.
    pub fn json(value: &(impl serde::Serialize + ?Sized)) -> Sql {
        let text = serde_json::to_string(value).expect("rawvault's own records are valid JSON");

        Sql::value(Type::Jsonb, Some(&text))
    }

    pub fn text(text: &str) -> Sql {
        Sql::value(Type::Text, Some(text))
    }

    /// Text for a statement that takes no parameters, such as COMMENT. The prefix E gives its
    /// backslashes the same meaning under any setting.
    pub fn literal(text: &str) -> Sql {
        let escaped = text
            .replace('\0', "")
            .replace('\\', "\\\\")
            .replace('\'', "''");

        Sql::users(&format!("E'{escaped}'"), Vec::new())
    }

    /// A table of the vault, as a function's argument.
    pub fn regclass(table: &Ident) -> Sql {
        let quoted_name = sql!("{table}", table).numbered();

        sql!("{name}::regclass", name = Sql::text(&quoted_name))
    }

    /// An array, as one parameter.
    pub fn array(ty: Type, items: impl IntoIterator<Item = impl AsRef<str>>) -> Sql {
        Sql::array_with_nulls(ty, items.into_iter().map(Some))
    }

    pub fn array_with_nulls(
        ty: Type,
        items: impl IntoIterator<Item = Option<impl AsRef<str>>>,
    ) -> Sql {
        Sql::binary_array(ty, items, |item, out| {
            encode(ty, item.as_ref().map(AsRef::as_ref), out)
        })
    }

    /// An array of the numbers of loads or other entries.
    pub fn loads(loads: impl IntoIterator<Item = LoadId>) -> Sql {
        Sql::array(Type::Bigint, loads.into_iter().map(|load| load.to_string()))
    }

    /// An array of an element's hash keys.
    pub fn keys(element: &Element, keys: &[HashKey]) -> Sql {
        Sql::binary_array(element.hk_type(), keys, |key, out| {
            put_key(key, element, out)
        })
    }

    pub fn byte_strings<'a>(items: impl IntoIterator<Item = &'a [u8]>) -> Sql {
        Sql::binary_array(Type::Bytea, items, put_value)
    }

    /// The form is that of `array_send` in PostgreSQL's `arrayfuncs.c`.
    fn binary_array<T>(
        ty: Type,
        items: impl IntoIterator<Item = T>,
        put: impl Fn(T, &mut Vec<u8>),
    ) -> Sql {
        const HEADER_BYTES: usize = 20;

        let mut bytes = vec![0; HEADER_BYTES];
        let mut length = 0;
        for item in items {
            put(item, &mut bytes);
            length += 1;
        }

        // Dimensions, a flag, the items' type, the length and the first index.
        let header = [1, 0, wire_type(ty).oid(), length, 1].map(u32::to_be_bytes);
        bytes[..HEADER_BYTES].copy_from_slice(header.as_flattened());

        let parameter = Sql::parameter(Parameter::Binary(bytes));
        sql!("{parameter}::{ty}[]", parameter, ty = ty.unconstrained())
    }

    fn parameter(parameter: Parameter) -> Sql {
        Sql {
            text: MARK.into(),
            parameters: vec![parameter],
            is_users: false,
        }
    }

    /// The condition that `column` holds one of these hash keys of the element.
    pub fn among(column: impl Fragment, element: &Element, keys: &[HashKey]) -> Sql {
        sql!(
            "{column} = any({keys})",
            column,
            keys = Sql::keys(element, keys)
        )
    }

    /// This query, with some more WITH queries before its own.
    pub fn after_with(&self, queries: &Sql) -> Sql {
        let Some(after_keyword) = self.text.trim_start().strip_prefix("with ") else {
            return sql!("with {queries}\n{query}", queries, query = self);
        };

        let rest = Sql {
            text: after_keyword.into(),
            ..self.clone()
        };
        sql!("with {queries},\n{rest}", queries, rest)
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The text for the server.
    pub fn numbered(&self) -> String {
        self.with_marks(|position| format!("${}", position + 1))
    }

    /// The text for a reader, with the parameters written in.
    pub fn shown(&self) -> String {
        self.with_marks(|position| match &self.parameters[position] {
            Parameter::Text(Some(value)) => format!("'{}'", value.replace('\'', "''")),
            Parameter::Text(None) | Parameter::Binary(_) => "null".into(),
        })
    }

    /// The text for the log. It has no values, and none of the user's own SQL, which may hold a
    /// password.
    pub fn logged(&self) -> String {
        if self.is_users {
            return "(your own SQL)".into();
        }

        self.numbered()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn with_marks(&self, mark: impl Fn(usize) -> String) -> String {
        let mut text = String::with_capacity(self.text.len());

        for (marks_before, piece) in self.text.split(MARK).enumerate() {
            if let Some(position) = marks_before.checked_sub(1) {
                text.push_str(&mark(position));
            }
            text.push_str(piece);
        }

        text
    }
}

impl Fragment for Sql {
    fn put(&self, out: &mut Sql) {
        out.text.push_str(&self.text);
        out.parameters.extend(self.parameters.iter().cloned());
        out.is_users |= self.is_users;
    }
}

impl Fragment for Ident {
    fn put(&self, out: &mut Sql) {
        out.text.extend(["\"", &self.replace('"', "\"\""), "\""]);
    }
}

/// A `'static` text is written in the program, so no user's text can enter this way.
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

impl Fragment for bool {
    fn put(&self, out: &mut Sql) {
        out.text.push_str(&self.to_string());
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

/// For the alias of a role's hub.
impl Fragment for RoleIndex {
    fn put(&self, out: &mut Sql) {
        self.0.put(out);
    }
}

impl<T: Fragment> Fragment for Option<T> {
    fn put(&self, out: &mut Sql) {
        if let Some(fragment) = self {
            fragment.put(out);
        }
    }
}

impl<T: Fragment> Fragment for &T {
    fn put(&self, out: &mut Sql) {
        T::put(self, out);
    }
}
