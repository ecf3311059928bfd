//! A checkpoint, which spares a reader the commits before it: <https://github.com/delta-io/delta/blob/master/PROTOCOL.md#checkpoints>.
//!
//! Parquet stores each leaf of a nested row as a column: <https://parquet.apache.org/docs/file-format/nestedencoding/>.

use std::sync::Arc;

use parquet::basic::{Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::Result;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::Type as SchemaType;
use serde_json::Value;

/// One leaf's values in all rows.
#[derive(Default)]
struct Leaf<'a> {
    values: Vec<&'a Value>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

/// Each action becomes a row. It must have no list within a list, and only empty maps.
pub fn write(actions: &[Value]) -> Result<Vec<u8>> {
    let schema = Arc::new(parse_message_type(include_str!("checkpoint.schema"))?);
    let mut file = SerializedFileWriter::new(Vec::new(), schema.clone(), Arc::default())?;
    let columns = file.schema_descr().columns().to_vec();

    let mut group = file.next_row_group()?;
    for column in columns {
        let mut leaf = Leaf::default();
        for action in actions {
            leaf.add(action, &schema, column.path().parts(), 0, 0);
        }

        let mut out = group.next_column()?.expect("the schema has this column");
        match column.physical_type() {
            Physical::BOOLEAN => leaf.write::<BoolType>(Value::as_bool, &mut out),
            Physical::INT32 => {
                leaf.write::<Int32Type>(|value| value.as_i64()?.try_into().ok(), &mut out)
            }
            Physical::INT64 => leaf.write::<Int64Type>(Value::as_i64, &mut out),
            _ => leaf.write::<ByteArrayType>(|value| value.as_str().map(Into::into), &mut out),
        }?;
        out.close()?;
    }
    group.close()?;
    file.into_inner()
}

impl<'a> Leaf<'a> {
    /// Follows the `path` down from a value, which has the type `node`.
    fn add(
        &mut self,
        value: &'a Value,
        node: &SchemaType,
        path: &[String],
        definition: i16,
        repetition: i16,
    ) {
        let Some((name, rest)) = path.split_first() else {
            self.values.push(value);
            return self.add_levels(definition, repetition);
        };
        let field = node
            .get_fields()
            .iter()
            .find(|field| field.name() == name)
            .expect("the path is from this schema");

        // An item of a list is the `element` itself.
        let child = if name == "element" {
            value
        } else {
            &value[name]
        };
        match field.get_basic_info().repetition() {
            Repetition::REQUIRED => self.add(child, field, rest, definition, repetition),
            Repetition::OPTIONAL if child.is_null() => self.add_levels(definition, repetition),
            Repetition::OPTIONAL => self.add(child, field, rest, definition + 1, repetition),
            Repetition::REPEATED => {
                let items = value.as_array().map_or(&[][..], Vec::as_slice);
                if items.is_empty() {
                    self.add_levels(definition, repetition);
                }
                for (place, item) in items.iter().enumerate() {
                    self.add(item, field, rest, definition + 1, (place > 0).into());
                }
            }
        }
    }

    fn add_levels(&mut self, definition: i16, repetition: i16) {
        self.definitions.push(definition);
        self.repetitions.push(repetition);
    }

    fn write<T: DataType>(
        &self,
        convert: impl Fn(&Value) -> Option<T::T>,
        out: &mut SerializedColumnWriter,
    ) -> Result<usize> {
        let values = Vec::from_iter(self.values.iter().filter_map(|value| convert(value)));

        out.typed::<T>()
            .write_batch(&values, Some(&self.definitions), Some(&self.repetitions))
    }
}
