//! How the JSON Schema describes each form of value.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::forms::{At, Either, Entries, Group, List, Parsed, Scalar};
use crate::model::rhythm::Rhythm;
use crate::value::Type;
use crate::value::time::Span;

/// The methods by which a form is described where it is used, and not under a name of its own.
macro_rules! described_in_place {
    ($name:literal) => {
        fn schema_name() -> Cow<'static, str> {
            $name.into()
        }

        fn inline_schema() -> bool {
            true
        }
    };
}

impl<T: JsonSchema> JsonSchema for At<T> {
    described_in_place!("At");

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

impl JsonSchema for Scalar {
    described_in_place!("Scalar");

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

impl JsonSchema for Parsed<Span> {
    described_in_place!("Span");

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "examples": ["90d"] })
    }
}

impl JsonSchema for Parsed<Rhythm> {
    described_in_place!("Rhythm");

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "examples": ["1d", "weekday", "1w", "1h"] })
    }
}

impl JsonSchema for Parsed<Type> {
    described_in_place!("Type");

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names: Vec<_> = Type::names().collect();

        json_schema!({
            "anyOf": [{ "enum": names }, { "type": "string", "pattern": "^numeric *\\(.*\\)$" }]
        })
    }
}

impl<T: JsonSchema> JsonSchema for List<T> {
    described_in_place!("List");

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();

        json_schema!({ "anyOf": [item, { "type": "array", "items": item }] })
    }
}

impl<S: JsonSchema, L: JsonSchema> JsonSchema for Either<S, L> {
    described_in_place!("Either");

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let short = generator.subschema_for::<S>();
        let long = generator.subschema_for::<L>();

        json_schema!({ "anyOf": [short, long] })
    }
}

impl<T: JsonSchema> JsonSchema for Entries<T> {
    described_in_place!("Entries");

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let entry = generator.subschema_for::<T>();

        json_schema!({ "type": "object", "additionalProperties": entry })
    }
}

impl JsonSchema for Group {
    described_in_place!("Group");

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        List::<Scalar>::json_schema(generator)
    }
}
