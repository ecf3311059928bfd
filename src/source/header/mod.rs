//! Finding a file's header, and in it the source's columns: by name, never by position.

mod names;
mod search;
mod wanted;

pub use names::{FileSetting, Header, normalize};
pub use search::{
    Candidate, FirstRow, SEARCHED_ROWS, header_at, header_by_position, is_empty_or_repeated,
    likeliest_header,
};
pub use wanted::{ColumnCell, Located, Need, WantedColumns, reads_header};
