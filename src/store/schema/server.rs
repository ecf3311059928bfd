//! What a vault needs of its server.

use crate::error::{Error, Result};
use crate::store::citus::Topology;
use crate::store::received::{Decode, Received};
use crate::store::sql::Sql;
use crate::store::txn::Txn;

/// PostgreSQL 15, as `server_version_num` has it.
const OLDEST_VERSION: i32 = 150_000;

struct Server {
    version: i32,
    encoding: String,
    has_citus_extension: bool,
}

impl Decode for Server {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Server {
            version: row.take()?,
            encoding: row.take()?,
            has_citus_extension: row.take()?,
        })
    }
}

/// Refuses a server that cannot hold a vault, and notes whether it is a Citus cluster.
pub fn check_server(txn: &mut Txn) -> Result<()> {
    let server: Server = txn.one(&sql!(file "server"))?;

    if server.version < OLDEST_VERSION {
        let message = "rawvault needs PostgreSQL 15 or later; upgrade the server";
        return Err(Error::usage(message));
    }
    if server.encoding != "UTF8" {
        return Err(Error::usage(format!(
            "the database's encoding is {}, which cannot hold all text; make one with \
             `create database NAME encoding 'UTF8' template template0`",
            server.encoding
        )));
    }

    if server.has_citus_extension {
        let schema = Sql::text(&txn.schema);
        if txn.one(&sql!(file "uses_citus", schema))? {
            txn.topology = Topology::Citus;
        }
    }

    Ok(())
}
