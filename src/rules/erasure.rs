//! Whose values are erased, and what takes their place.
//!
//! The vault keeps a *mark* of each erased key: its hash under a secret of the vault's own.

use std::collections::{BTreeSet, HashMap};

use crate::hash::{HashKey, Hasher, KeyPart};
use crate::index::ColumnIndex;
use crate::ledger::LoadId;
use crate::model::{Element, Person, Source};
use crate::value::{Line, Row, Type};

/// Stands for a text that may have had an erased person's values.
pub const WITHHELD: &str = "(erased)";

/// A key's hash under the vault's secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark(pub HashKey);

#[derive(Clone, Default)]
pub struct ErasedKeys {
    secret: HashKey,
    /// Each with the entry that has erased it.
    marks: HashMap<Mark, LoadId>,
    hubs: BTreeSet<String>,
}

/// Whose a line's personal columns are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Erased,
    Other,
    /// The key is empty, unreadable or "as before".
    Unknown,
}

impl ErasedKeys {
    pub fn new(secret: HashKey) -> Self {
        ErasedKeys {
            secret,
            ..ErasedKeys::default()
        }
    }

    pub fn add(&mut self, hub: &str, mark: Mark, erased_by: LoadId) {
        self.hubs.insert(hub.into());
        self.marks.entry(mark).or_insert(erased_by);
    }

    /// Takes another spelling of an erased key for erased too.
    pub fn add_spelling(&mut self, hub: &Element, key: &Row, spelling: &Row) {
        if let Some(entry) = self.erased_by(hub, key) {
            let [mark, _] = self.marks_of(hub, spelling);
            self.add(hub.first_name(), mark, entry);
        }
    }

    /// Whether any key of the person's hub is erased.
    pub fn concerns(&self, person: &Person) -> bool {
        self.hubs.contains(&*person.label)
    }

    /// A key has one mark in which letter case counts and one in which it does not, since the hub's
    /// `ignore_case` may change. The one that holds today comes first.
    pub fn marks_of(&self, hub: &Element, key: &Row) -> [Mark; 2] {
        let mut hasher = Hasher::default();

        [hub.ignore_case, !hub.ignore_case]
            .map(|ignores_case| self.mark(&mut hasher, hub.first_name(), ignores_case, key.iter()))
    }

    pub fn erased_by(&self, hub: &Element, key: &Row) -> Option<LoadId> {
        let [mark, _] = self.marks_of(hub, key);

        self.marks.get(&mark).copied()
    }

    pub fn mark_in(&self, hasher: &mut Hasher, person: &Person, line: &Line) -> Mark {
        let parts = person.key.iter().map(|&column| line.row.get(column));

        self.mark(hasher, &person.label, person.ignores_case, parts)
    }

    pub fn owner(
        &self,
        hasher: &mut Hasher,
        source: &Source,
        person: &Person,
        line: &Line,
    ) -> Owner {
        let key = || person.key.iter().copied();
        let is_empty = |column: ColumnIndex| {
            line.row.get(column).is_none() || source.columns[column].is_constant
        };
        if !line.can_read(key())
            || key().all(is_empty)
            || key().any(|column| line.is_unchanged(column))
        {
            return Owner::Unknown;
        }

        let has_token = |column| {
            person.owns(column) && is_token(source.columns[column].ty, line.row.text(column))
        };
        if key().any(has_token) || self.marks.contains_key(&self.mark_in(hasher, person, line)) {
            Owner::Erased
        } else {
            Owner::Other
        }
    }

    /// What takes the place of a key's part. Equal values get equal tokens, so that later batches
    /// continue the same history. Without the secret, a token is as good as random.
    pub fn token(&self, ty: Type, value: &str, ignores_case: bool) -> String {
        if is_token(ty, value) {
            return value.into();
        }

        let hash = |ignores_case| {
            let part = KeyPart {
                value: Some(value),
                ignores_case,
            };
            Hasher::default().fingerprint([self.secret], [part]).0
        };
        let bytes = hash(ignores_case);

        let rest = match ty {
            Type::Bigint => {
                let number = bytes[..8]
                    .iter()
                    .fold(0, |number, &byte| number << 8 | u64::from(byte));
                format!("{:015}", number % 10_u64.pow(15))
            }
            Type::Uuid => [0..2, 2..4, 4..6, 6..12]
                .map(|part| hex::encode(&bytes[part]))
                .join("-"),
            // Spellings that differ in case give tokens that do, since another table may tell them apart.
            _ => {
                let letter = |(byte, case): (&u8, u8)| {
                    char::from(if case < 128 { b'a' } else { b'A' } + byte % 26)
                };
                bytes[..24]
                    .iter()
                    .zip(hash(false).into_iter().rev())
                    .map(letter)
                    .collect()
            }
        };
        format!("{}{rest}", token_shape(ty).prefix)
    }

    /// What takes the place of a hash that erased values have gone into.
    pub fn pseudonym(&self, hash: HashKey) -> HashKey {
        let mut pseudonym = Hasher::default().fingerprint([self.secret, hash], []);

        pseudonym.0[hash.significant_bytes().len()..].fill(0);
        pseudonym
    }

    fn mark<'a>(
        &self,
        hasher: &mut Hasher,
        hub: &'a str,
        ignores_case: bool,
        key: impl Iterator<Item = Option<&'a str>>,
    ) -> Mark {
        let label = [Some(hub), ignores_case.then_some("any case")];
        let label = label.map(|value| KeyPart {
            value,
            ignores_case: false,
        });
        let parts = key.map(|value| KeyPart {
            value,
            ignores_case,
        });

        Mark(hasher.fingerprint([self.secret], label.into_iter().chain(parts)))
    }
}

struct TokenShape {
    prefix: &'static str,
    length: usize,
}

fn token_shape(ty: Type) -> TokenShape {
    match ty {
        Type::Bigint => TokenShape {
            prefix: "-8888",
            length: 20,
        },
        Type::Uuid => TokenShape {
            prefix: "00e7a5ed-",
            length: 36,
        },
        _ => TokenShape {
            prefix: "erased-",
            length: 31,
        },
    }
}

pub fn is_token(ty: Type, value: &str) -> bool {
    let shape = token_shape(ty);

    value.len() == shape.length && value.starts_with(shape.prefix)
}

/// A message without the values that it quotes.
pub fn without_values(message: &str) -> String {
    match (message.find('"'), message.rfind('"')) {
        (Some(first), Some(last)) => {
            format!("{}{WITHHELD}{}", &message[..first], &message[last + 1..])
        }
        _ => message.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_fits_its_type_and_stays_as_it_is() {
        let keys = ErasedKeys::new(HashKey([1; 32]));

        for ty in [Type::Text, Type::Uuid, Type::Bigint] {
            let token = keys.token(ty, "17", false);

            assert_eq!(ty.canonical(&token).unwrap(), token);
            assert_eq!(keys.token(ty, &token, false), token);
            assert_ne!(keys.token(ty, "18", false), token);
        }
    }

    #[test]
    fn a_token_depends_on_the_secret_and_on_case_only_where_that_counts() {
        let token = |secret, value, ignores_case| {
            ErasedKeys::new(HashKey([secret; 32])).token(Type::Text, value, ignores_case)
        };

        assert_ne!(token(1, "ann", false), token(2, "ann", false));
        assert!(!token(1, "ann", false).eq_ignore_ascii_case(&token(1, "Ann", false)));
        assert_ne!(token(1, "ann", true), token(1, "Ann", true));
        assert!(token(1, "ann", true).eq_ignore_ascii_case(&token(1, "Ann", true)));
    }

    #[test]
    fn a_message_loses_all_that_it_quotes() {
        let message = r#"column `born`: "31.02." or "a \" b" is no date"#;

        assert_eq!(
            without_values(message),
            "column `born`: (erased) is no date"
        );
    }
}
