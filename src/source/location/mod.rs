//! Where files are: on this machine, or in a bucket.
//!
//! A new place is a file that fulfils the trait in `contract`, and a line in `choice`.

mod choice;
mod contract;
mod local;
mod s3;
mod s3_listing;

pub use choice::{Locations, from_folder};
pub use contract::{Listed, Location, Wildcards};
pub use s3::S3;
