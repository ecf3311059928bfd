//! What the rules' tests share, and the tests that span several rules.

pub mod deliveries;
pub mod histories;
mod oracle;
pub mod rows;
pub mod vault;
