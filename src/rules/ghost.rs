//! The ghost row: one row for the unknown key, in each hub, standard link and satellite.
//!
//! A link's empty optional role has the unknown key, and so has a PIT's pointer to a satellite
//! that has no row yet. With a ghost row to find, queries need no outer joins. No load writes it,
//! and no rule sees it.

use crate::hash::{HashKey, Hashdiff};
use crate::ledger::LoadId;
use crate::value::Ldts;

pub const KEY: HashKey = HashKey::UNKNOWN;
pub const HASHDIFF: Hashdiff = Hashdiff([0; 32]);

/// Before any load, so that it is in force at every instant.
pub const LDTS: Ldts = Ldts::GHOST;

pub const RSRC: &str = "SYSTEM";
pub const LOAD_ID: LoadId = LoadId(0);

/// Whether a batch may have this date. The ghost row and open ends have the others.
pub fn is_load_date(ldts: Ldts) -> bool {
    LDTS < ldts && ldts < Ldts::OPEN
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_batch_has_the_date_of_a_ghost_row_or_an_open_end() {
        let is_allowed = |text: &str| is_load_date(text.parse().unwrap());

        assert!(!is_allowed("0001-01-01"));
        assert!(!is_allowed("9999-12-31"));
        assert!(is_allowed("0001-01-01T00:00:01Z"));
        assert!(is_allowed("2024-03-01"));
    }
}
