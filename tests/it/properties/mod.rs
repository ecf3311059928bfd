//! Seeded property tests: random batches against naive models.

mod balances;
mod business_time;
mod closes;
mod deliveries;
mod derived;
mod dimensions;
mod erasure;
mod events;
mod imports;
mod model_keys;
mod partial_shortcut;
mod restating;
mod shortcut;
mod simulation;
mod styles;
mod summaries;
mod trial;
mod values;
