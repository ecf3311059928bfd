//! What the server's errors mean for the user.
//!
//! The codes are listed in <https://www.postgresql.org/docs/current/errcodes-appendix.html>.

use crate::connect::explain;
use crate::error::{Error, Refusal};

pub fn failure(error: tokio_postgres::Error) -> Error {
    let explanation = explain(&error);

    let Some(state) = error.code() else {
        let message = format!("the connection to the database broke ({explanation}); try again");
        return Error::unavailable(message).caused_by(error);
    };

    let code = state.code();
    let classified = classify(code, format!("PostgreSQL: {explanation}")).with_sqlstate(code);
    classified.caused_by(error)
}

fn classify(code: &str, message: String) -> Error {
    let class = code.get(..2).unwrap_or(code);

    match (code, class) {
        // A wait for a lock has timed out.
        ("55P03", _) => Error::unavailable(format!(
            "{message}; another load, migration or reader is at work: try again, or raise \
             --lock-timeout"
        )),

        // The server's hint names the setting to raise, in any language.
        ("53200", _) if message.contains("locks_per_transaction") => Error::usage(message),

        // The transaction was idle or open for too long; or the class is that of a lost
        // connection, a deadlock, a lack of resources, an operator's act or a failing disk.
        ("25P03" | "25P04", _) | (_, "08" | "40" | "53" | "57" | "58") => {
            Error::unavailable(format!("{message}; try again"))
        }

        ("42501", _) => Error::usage(format!(
            "{message}; docs/operations.md lists the grants that a loader and a reader need"
        )),

        // The statement is not supported, not allowed here, or names something that is not there.
        (_, "0A" | "25" | "2B" | "3F" | "42") => Error::usage(message),

        _ => Refusal::Database(message).into(),
    }
}
