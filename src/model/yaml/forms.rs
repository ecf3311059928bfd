//! The forms that a YAML value may take, each keeping its place in the file.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::str::FromStr;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

pub type Text = At<Scalar>;
pub type Names = List<Scalar>;

/// A value with its place in the file.
#[derive(Clone, Debug)]
pub struct At<T> {
    pub value: T,
    pub position: Position,
}

/// Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u64,
    pub column: u64,
}

/// Any scalar, as it is spelled: `007` and `no` stay what they are.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(transparent)]
pub struct Scalar(pub String);

/// A scalar that parses to a `T`.
#[derive(Clone, Copy, Debug)]
pub struct Parsed<T>(pub T);

/// A list, or its one item without the brackets.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<At<T>>);

/// One name or a list of them, as an item of a [`List`]. The names have no places of their own.
#[derive(Debug)]
pub struct Group(pub Vec<Scalar>);

/// A scalar, or a mapping that says more.
#[derive(Debug)]
pub enum Either<S, L> {
    Short(S),
    Long(L),
}

/// A mapping from names, in the order of the file.
#[derive(Debug)]
pub struct Entries<T>(pub Vec<(Text, T)>);

impl<T> At<T> {
    /// Another value at the same place.
    pub fn with<U>(&self, value: U) -> At<U> {
        let position = self.position;

        At { value, position }
    }
}

impl Text {
    pub fn as_str(&self) -> &str {
        &self.value.0
    }
}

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

impl fmt::Display for Text {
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
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = serde_saphyr::Spanned::<T>::deserialize(deserializer)?;
        let position = Position {
            line: spanned.referenced.line(),
            column: spanned.referenced.column(),
        };

        Ok(At {
            value: spanned.value,
            position,
        })
    }
}

impl<'de, T: FromStr<Err = String>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;

        text.parse().map(Parsed).map_err(de::Error::custom)
    }
}

/// A value that may be a scalar, a mapping or a list.
enum Found<S, M, L> {
    Scalar(S),
    Map(M),
    List(L),
}

/// Stands for a list where none is allowed.
enum NoList {}

impl<'de> Deserialize<'de> for NoList {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::custom(
            "a list does not belong here; write one value, or a mapping such as { key: value }",
        ))
    }
}

impl<'de, S, M, L> Deserialize<'de> for Found<S, M, L>
where
    S: Deserialize<'de>,
    M: Deserialize<'de>,
    L: Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FoundVisitor(PhantomData))
    }
}

struct FoundVisitor<S, M, L>(PhantomData<(S, M, L)>);

impl<'de, S: Deserialize<'de>, M: Deserialize<'de>, L: Deserialize<'de>> Visitor<'de>
    for FoundVisitor<S, M, L>
{
    type Value = Found<S, M, L>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name or a text; put it in quotes if it looks like something else")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        S::deserialize(text.into_deserializer()).map(Found::Scalar)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Err(E::custom(
            "a value is missing; write one, such as `text` for a column's type",
        ))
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
        match Found::<S, L, NoList>::deserialize(deserializer)? {
            Found::Scalar(short) => Ok(Either::Short(short)),
            Found::Map(long) => Ok(Either::Long(long)),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let At { value, position } = At::<Found<T, T, Vec<At<T>>>>::deserialize(deserializer)?;

        match value {
            Found::Scalar(value) | Found::Map(value) => Ok(List(vec![At { value, position }])),
            Found::List(items) => Ok(List(items)),
        }
    }
}

impl<'de> Deserialize<'de> for Group {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Found::<Scalar, Scalar, Vec<Scalar>>::deserialize(deserializer)? {
            Found::Scalar(name) | Found::Map(name) => Ok(Group(vec![name])),
            Found::List(names) => Ok(Group(names)),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for EntriesVisitor<T> {
    type Value = Entries<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a mapping of `name: ...` entries")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries<T>, A::Error> {
        let mut entries = Vec::new();

        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }

        Ok(Entries(entries))
    }
}
