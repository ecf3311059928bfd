//! What the rules' tests share, and the tests that span several rules.

mod deliveries;
mod histories;
mod oracle;
mod restated_histories;
mod restating;
pub mod rows;
pub mod vault;
