//! Types, parameters and hash keys as PostgreSQL's protocol carries them.

use bytes::BytesMut;
use tokio_postgres::types::{Format, IsNull, ToSql, Type as Wire, to_sql_checked};

use crate::hash::HashKey;
use crate::model::Element;
use crate::value::Type;

static WIRE_TYPES: [(Type, Wire); 16] = [
    (Type::Text, Wire::TEXT),
    (Type::Bytea, Wire::BYTEA),
    (Type::Timestamptz, Wire::TIMESTAMPTZ),
    (Type::Integer, Wire::INT4),
    (Type::Bigint, Wire::INT8),
    (Type::Numeric(None), Wire::NUMERIC),
    (Type::Boolean, Wire::BOOL),
    (Type::Timestamp, Wire::TIMESTAMP),
    (Type::Date, Wire::DATE),
    (Type::Time, Wire::TIME),
    (Type::Double, Wire::FLOAT8),
    (Type::Uuid, Wire::UUID),
    (Type::Jsonb, Wire::JSONB),
    (Type::Lsn, Wire::PG_LSN),
    // Only a user's own query gives these.
    (Type::Integer, Wire::INT2),
    (Type::Double, Wire::FLOAT4),
];

/// The type of a result's column. Any other type counts as text.
pub fn type_of(wire: &Wire) -> Type {
    let known = WIRE_TYPES.iter().find(|(_, known_wire)| known_wire == wire);

    known.map_or(Type::Text, |(ty, _)| *ty)
}

pub fn wire_type(ty: Type) -> Wire {
    let ty = ty.unconstrained();
    let known = WIRE_TYPES.iter().find(|(known_type, _)| *known_type == ty);

    known.map_or(Wire::TEXT, |(_, wire)| wire.clone())
}

/// Appends a value as binary COPY and binary arrays have it: its length, then its bytes.
#[inline]
pub fn put_value(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

/// Appends a value of the element's hash key column.
#[inline]
pub fn put_key(key: &HashKey, element: &Element, out: &mut Vec<u8>) {
    if element.hk_type() == Type::Bytea {
        put_value(&key.0[..HashKey::width(element.hash_keys)], out);
    } else {
        put_value(key.text(element).as_bytes(), out);
    }
}

/// A value that goes to the server apart from its statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    Text(Option<String>),
    /// An array in the binary form, which the server reads several times as fast.
    Binary(Vec<u8>),
}

impl ToSql for Parameter {
    fn to_sql(
        &self,
        _: &Wire,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Parameter::Text(None) => return Ok(IsNull::Yes),
            Parameter::Text(Some(text)) => out.extend_from_slice(text.as_bytes()),
            Parameter::Binary(bytes) => out.extend_from_slice(bytes),
        }

        Ok(IsNull::No)
    }

    /// The statement decides a parameter's type.
    fn accepts(_: &Wire) -> bool {
        true
    }

    fn encode_format(&self, _: &Wire) -> Format {
        match self {
            Parameter::Text(_) => Format::Text,
            Parameter::Binary(_) => Format::Binary,
        }
    }

    to_sql_checked!();
}
