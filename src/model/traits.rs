//! What sets the kinds of element apart.
//!
//! Most of the program asks for a kind's [`Traits`], and so needs no change for a new kind.

/// How a table keeps its rows. It decides the technical columns, the primary key, and the SQL that
/// finds the state at an instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// One row for each key. Several sources may add keys.
    Keys,
    /// One row for each key, with values that never change.
    Transactions,
    /// Counter records, whose sum is how often a row occurs.
    Counters,
    /// Versions of each key, of which the newest counts. A version may be a deletion.
    Versions,
}

/// The facts about a kind of element.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// For messages. `vault_elements` records it too, so it cannot change.
    pub name: &'static str,
    /// What its tables' names start with.
    pub prefix: &'static str,
    pub storage: Storage,
    /// What a snapshot lacks is countered or deleted in it.
    pub notices_absence: bool,
    /// A version has any number of rows, which the column `member` numbers.
    pub has_members: bool,
    /// A key gets a row in every batch that names it, also if nothing has changed.
    pub records_sightings: bool,
    /// Its table has a ghost row, which the unknown key finds.
    pub has_ghost: bool,
}

impl Traits {
    pub const HUB: Traits = Traits {
        name: "hub",
        prefix: "hub_",
        storage: Storage::Keys,
        notices_absence: false,
        has_members: false,
        records_sightings: false,
        has_ghost: true,
    };

    pub const LINK: Traits = Traits {
        name: "link",
        prefix: "link_",
        ..Traits::HUB
    };

    pub const COUNTER_LINK: Traits = Traits {
        name: "counter link",
        storage: Storage::Counters,
        notices_absence: true,
        has_ghost: false,
        ..Traits::LINK
    };

    pub const TRANSACTIONAL_LINK: Traits = Traits {
        name: "transactional link",
        storage: Storage::Transactions,
        has_ghost: false,
        ..Traits::LINK
    };

    pub const SATELLITE: Traits = Traits {
        name: "satellite",
        prefix: "sat_",
        storage: Storage::Versions,
        notices_absence: true,
        has_members: false,
        records_sightings: false,
        has_ghost: true,
    };

    pub const MULTI_ACTIVE_SATELLITE: Traits = Traits {
        name: "multi-active satellite",
        has_members: true,
        ..Traits::SATELLITE
    };

    pub const TRACKING_SATELLITE: Traits = Traits {
        name: "tracking satellite",
        notices_absence: false,
        records_sightings: true,
        ..Traits::SATELLITE
    };

    pub const REFERENCE: Traits = Traits {
        name: "reference",
        prefix: "ref_",
        has_ghost: false,
        ..Traits::SATELLITE
    };
}

impl Storage {
    pub fn has_hashdiff(self) -> bool {
        match self {
            Storage::Transactions | Storage::Versions => true,
            Storage::Keys | Storage::Counters => false,
        }
    }
}
