//! `${VARIABLE}` in a model's paths and connections.

use std::collections::BTreeMap;

use crate::error::{Error, Result};

/// The values of `--var`. The environment has the others.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    pub fn get(&self, name: &str) -> Result<String> {
        if let Some(value) = self.0.get(name) {
            return Ok(value.clone());
        }

        // The cause is not kept, since it may hold the value, and that may be a password.
        std::env::var(name).map_err(|_| {
            Error::usage(format!(
                "the variable `{name}` has no value; give --var {name}=VALUE, or set it in the \
                 environment"
            ))
        })
    }

    /// Fills in the variables of a text.
    ///
    /// `convert_text` converts the text around them. `convert_value` converts each value, and is
    /// also given the result so far, since how to escape a value may depend on where it stands.
    pub fn fill(
        &self,
        text: &str,
        convert_text: impl Fn(&str) -> String,
        convert_value: impl Fn(&str, &str) -> String,
    ) -> Result<String> {
        let mut filled = String::new();
        let mut rest = text;

        while let Some((before, opened)) = rest.split_once("${")
            && let Some((name, after)) = opened.split_once('}')
        {
            filled += &convert_text(before);
            filled += &convert_value(&self.get(name)?, &filled);
            rest = after;
        }

        Ok(filled + &convert_text(rest))
    }
}
