//! Another tool's rules for hash keys.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HashKeys {
    pub rules: Rules,
    /// Default: md5, as in both tools.
    #[serde(default)]
    pub algorithm: Algorithm,
}

impl HashKeys {
    /// Keys are stored as hex text, not as bytes.
    pub fn is_hex(self) -> bool {
        self.rules.is_datavault4dbt()
    }

    /// The rules upper-case a key before they hash it.
    pub fn ignores_case(self) -> bool {
        self.rules != Rules::Datavault4dbt1
    }
}

/// As `vault_elements` records them.
impl fmt::Display for HashKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules = match self.rules {
            Rules::AutomateDv => "automate_dv",
            Rules::Datavault4dbt => "datavault4dbt",
            Rules::Datavault4dbt1 => "datavault4dbt_1",
        };
        let algorithm = match self.algorithm {
            Algorithm::Md5 => "md5",
            Algorithm::Sha256 => "sha256",
        };

        write!(f, "{rules}, {algorithm}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rules {
    /// AutomateDV.
    AutomateDv,
    /// datavault4dbt 2.x.
    Datavault4dbt,
    /// datavault4dbt 1.x, in whose keys letter case counts.
    #[serde(rename = "datavault4dbt_1")]
    Datavault4dbt1,
}

impl Rules {
    pub fn is_datavault4dbt(self) -> bool {
        matches!(self, Rules::Datavault4dbt | Rules::Datavault4dbt1)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    #[default]
    Md5,
    Sha256,
}
