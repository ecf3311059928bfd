//! The model's JSON Schema, for editors.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::spec;
use super::yaml::NULLABLE_KEY;

pub fn text() -> String {
    let generator = SchemaSettings::default()
        .with_transform(RecursiveTransform(forbid_null))
        .into_generator();
    let schema = generator.into_root_schema_for::<spec::Model>();

    format!("{:#}\n", schema.as_value())
}

/// schemars lets every optional key be null, which a model does not.
fn forbid_null(schema: &mut Schema) {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };

    for (key, property) in properties {
        if key == NULLABLE_KEY {
            continue;
        }
        if let Some(Value::Array(types)) = property.get_mut("type") {
            types.retain(|ty| ty != "null");
        }
        if let Some(Value::Array(forms)) = property.get_mut("anyOf") {
            forms.retain(|form| *form != json!({ "type": "null" }));
        }
        if let Value::Object(property) = property
            && property.get("default") == Some(&Value::Null)
        {
            property.remove("default");
        }
    }
}
