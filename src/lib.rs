#![allow(dead_code, unused_imports, missing_docs)]
mod error;
mod model;
mod value;
