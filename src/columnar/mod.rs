//! Writing Parquet files, for an answer and for the lake.
//!
//! | Part | Job |
//! |---|---|
//! | `column` | Which Parquet type a column gets, and one column's values. |
//! | `writer` | A file of flat rows, whose types are known beforehand. |
//! | `answer` | A file of a result, whose types follow from its values. |

mod answer;
mod column;
mod writer;

pub use answer::ParquetFile;
pub use column::{Column, LARGEST_PRECISION, stored_type};
pub use writer::{ParquetWriter, RowGroup, unwritable};
