//! Which variables choose an input's rows, as a region does, and which hold passwords.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::error::replace_password;
use crate::hash::sha256;
use crate::model::{Input, Source};
use crate::source::pattern::{Variables, names_in};

/// Stands for the values that choose an input's rows. Passwords have no part in it.
pub fn digest_of_variables(input: &Input, variables: &Variables) -> Option<String> {
    let mut values = BTreeMap::new();

    for name in names_of_variables(input) {
        if let Ok(value) = variables.get(&name)
            && !is_password(input, &name, &value)
        {
            // The value may be a whole connection string.
            values.insert(name, replace_password(&value, ""));
        }
    }

    let text = serde_json::json!(Vec::from_iter(&values)).to_string();
    (!values.is_empty()).then(|| hex::encode(sha256(text.as_bytes())))
}

/// The digest for each of a source's inputs that has variables.
pub fn variables_by_input(source: &Source, variables: &Variables) -> Vec<String> {
    let inputs = source.inputs.iter();

    inputs
        .filter_map(|input| digest_of_variables(input, variables))
        .collect()
}

/// The variables that an input uses anywhere but in the password of its connection.
fn names_of_variables(input: &Input) -> Vec<String> {
    let mut texts = input.command.clone();
    texts.extend(input.files.clone());

    let mut names = Vec::new();
    if let Some(query) = &input.query {
        let connection = query.connection.as_deref().unwrap_or("");
        texts.push(replace_password(connection, ""));
        names.clone_from(&query.parameters);
    }

    names.extend(
        texts
            .iter()
            .flat_map(|text| names_in(text))
            .map(String::from),
    );
    names.retain(|name| name != "ldts" && name != "previous_ldts");
    names
}

/// A query's parameter chooses rows whatever its name is, as `token` may choose a currency.
fn is_password(input: &Input, name: &String, value: &str) -> bool {
    let Some(query) = &input.query else {
        return names_a_password(name);
    };

    let connection = query.connection.as_deref().unwrap_or("");
    let is_user_and_password =
        connection.contains(&format!("://${{{name}}}@")) && value.contains(':');

    !query.parameters.contains(name) && (is_user_and_password || names_a_password(name))
}

/// Whether a name is a password's, as `DB_PASS_EU` and `apiToken` are, and `bypass_zone` is not.
fn names_a_password(variable: &str) -> bool {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        let anywhere = "PASSW|PASSPHRASE|API_?KEY|CREDENTIAL";
        let at_end_of_word = "(SECRET|TOKEN|PWD|AUTH)(S|KEY)?([^A-Z]|$)";
        let as_word = "(^|[^A-Z])(PASS|PW)[^A-Z]";
        let at_end_of_name = "(PASS|PW)[^A-Z]*$";

        Regex::new(&[anywhere, at_end_of_word, as_word, at_end_of_name].join("|"))
            .expect("the expression is valid")
    });

    PASSWORD.is_match(&variable.to_uppercase())
}

/// Whether a program's output must not repeat a variable's value. In doubt, it must not.
pub fn must_be_masked(variable: &str) -> bool {
    let upper_case = variable.to_uppercase();
    let has_word = |word| upper_case.contains(word);

    names_a_password(variable) || ["PASS", "PW", "SECRET", "TOKEN"].into_iter().any(has_word)
}
