//! The forms that a YAML value may take, each keeping its place in the file.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

/// A value with its line and column.
#[derive(Clone, Debug)]
pub struct At<T> {
    pub value: T,
    pub place: (u64, u64),
}

/// Any scalar, as it is spelled: `007` and `no` stay what they are.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(transparent)]
pub struct Scalar(pub String);

/// A scalar that parses to a `T`.
#[derive(Clone, Copy, Debug)]
pub struct Parsed<T>(pub T);

/// A list, or its one item without the brackets.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<At<T>>);

/// A scalar, or a mapping that says more.
#[derive(Debug)]
pub enum Either<S, L> {
    Short(S),
    Long(L),
}

/// A mapping from names, in the order of the file.
#[derive(Debug)]
pub struct Entries<T>(pub Vec<(At<Scalar>, T)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Entries(Vec::new())
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl Deref for Scalar {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for At<Scalar> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

impl<T> Deref for List<T> {
    type Target = [At<T>];

    fn deref(&self) -> &[At<T>] {
        &self.0
    }
}

/// Tells a key that is null from one that is absent.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = serde_saphyr::Spanned::<T>::deserialize(deserializer)?;
        Ok(At { value: spanned.value, place: (spanned.referenced.line(), spanned.referenced.column()) })
    }
}

impl<'de, T: FromStr<Err = String>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Parsed).map_err(de::Error::custom)
    }
}

/// What a value of an open form turned out to be.
enum Found<S, M, L> {
    Scalar(S),
    Map(M),
    List(L),
}

/// Stands for a form that is not allowed.
enum Never {}

impl<'de> Deserialize<'de> for Never {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::custom("a list does not belong here; write one value, or a mapping such as { key: value }"))
    }
}

struct Open<S, M, L>(PhantomData<(S, M, L)>);

impl<'de, S: Deserialize<'de>, M: Deserialize<'de>, L: Deserialize<'de>> Visitor<'de> for Open<S, M, L> {
    type Value = Found<S, M, L>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name or a text; put it in quotes if it looks like something else")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        S::deserialize(text.into_deserializer()).map(Found::Scalar)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        M::deserialize(MapAccessDeserializer::new(map)).map(Found::Map)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Self::Value, A::Error> {
        L::deserialize(SeqAccessDeserializer::new(seq)).map(Found::List)
    }
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Deserialize<'de> for Either<S, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match deserializer.deserialize_any(Open::<S, L, Never>(PhantomData))? {
            Found::Scalar(short) => Either::Short(short),
            Found::Map(long) => Either::Long(long),
        })
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any<T>(Found<T, T, Vec<At<T>>>);
        impl<'de, T: Deserialize<'de>> Deserialize<'de> for Any<T> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Open(PhantomData)).map(Any)
            }
        }
        let At { value: Any(found), place } = At::deserialize(deserializer)?;
        Ok(List(match found {
            Found::Scalar(value) | Found::Map(value) => vec![At { value, place }],
            Found::List(items) => items,
        }))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Mapping<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Mapping<T> {
            type Value = Entries<T>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a mapping of `name: ...` entries")
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries<T>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Entries)
            }
        }
        deserializer.deserialize_map(Mapping(PhantomData))
    }
}

/// Describes a form in the JSON Schema, in place.
macro_rules! schema {
    ([$($generics:tt)*] $form:ty, |$generator:pat_param| $schema:expr) => {
        impl<$($generics)*> JsonSchema for $form {
            fn schema_name() -> Cow<'static, str> {
                stringify!($form).into()
            }
            fn inline_schema() -> bool {
                true
            }
            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

schema!([T: JsonSchema] At<T>, |g| g.subschema_for::<T>());
schema!([] Scalar, |_| json_schema!({ "type": ["string", "number", "boolean"] }));
schema!([] Parsed<crate::value::time::Span>, |_| json_schema!({ "type": "string", "examples": ["90d"] }));
schema!([] Parsed<crate::value::Type>, |_| json_schema!({
    "anyOf": [{ "enum": crate::value::Type::names().collect::<Vec<_>>() }, { "type": "string", "pattern": "^numeric *\\(.*\\)$" }]
}));
schema!([T: JsonSchema] List<T>, |g| json_schema!({
    "anyOf": [g.subschema_for::<T>(), { "type": "array", "items": g.subschema_for::<T>() }]
}));
schema!([S: JsonSchema, L: JsonSchema] Either<S, L>, |g| json_schema!({ "anyOf": [g.subschema_for::<S>(), g.subschema_for::<L>()] }));
schema!([T: JsonSchema] Entries<T>, |g| json_schema!({ "type": "object", "additionalProperties": g.subschema_for::<T>() }));
