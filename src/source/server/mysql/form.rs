//! What a query's text and columns show of whether the session's zone can change its result.

use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use super::failure::failure;
use super::values::is_timestamp;
use crate::error::Result;

pub fn reads_the_clock(sql: &str) -> bool {
    let sql = sql.to_lowercase();
    [
        "now(",
        "curdate(",
        "sysdate(",
        "current_date",
        "current_time",
    ]
    .iter()
    .any(|function| sql.contains(function))
}

/// What shows of a query before it runs.
pub struct Form {
    /// It has no function, no literal, no view and no computed column, so no zone can change it.
    pub only_selects_columns: bool,
    pub has_timestamps: bool,
}

impl Form {
    pub async fn of(connection: &mut Conn, sql: &str) -> Result<Form> {
        let statement = connection.prep(sql).await.map_err(failure)?;
        let columns = statement.columns();

        let views = "select count(*) from information_schema.tables \
                     where table_type = 'VIEW' and table_schema <> 'sys' and locate(lower(table_name), lower(?))";
        let named_views: Option<u64> = connection
            .exec_first(views, (sql,))
            .await
            .map_err(failure)?;
        let mut numbers = sql.split(|character: char| !character.is_ascii_digit());
        let has_number_like_a_date = numbers.any(|number| number.len() >= "20240101".len());
        let are_stored = columns
            .iter()
            .all(|column| !column.org_table_ref().is_empty());
        Ok(Form {
            only_selects_columns: are_stored
                && named_views == Some(0)
                && !sql.contains(['(', '\'', '"'])
                && !has_number_like_a_date,
            has_timestamps: columns.iter().any(is_timestamp),
        })
    }
}
