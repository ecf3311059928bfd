//! Seeded property tests: random batches against naive models.

mod balances;
mod deliveries;
mod dimensions;
mod erasure;
mod events;
mod restating;
mod shortcut;
mod trial;
mod values;
