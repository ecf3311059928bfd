//! All that is different when the vault's tables lie in the shards of a Citus cluster.
//!
//! The rest of the store asks its [`Topology`] one of these questions, and never whether it is Citus.

use super::sql::Sql;

/// Where the vault's tables lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    OneServer,
    /// The database is a coordinator that has workers, or has the vault's tables in shards.
    Citus,
}

impl Topology {
    /// Whether tables are spread over workers by their hash keys.
    pub fn distributes_tables(self) -> bool {
        self == Topology::Citus
    }

    /// Whether the server can measure, analyze and index a table within a transaction that has written.
    pub fn has_local_tables(self) -> bool {
        self == Topology::OneServer
    }

    /// Whether one snapshot holds for all tables. If not, a reader must keep loads out by locks.
    pub fn has_one_snapshot(self) -> bool {
        self == Topology::OneServer
    }

    /// Whether the planner must see the keys that a statement looks for, to choose their shards.
    pub fn must_see_keys(self) -> bool {
        self == Topology::Citus
    }

    /// Whether keys can be looked up by a prefix. Citus would ask every shard for every prefix.
    pub fn finds_key_prefixes(self) -> bool {
        self == Topology::OneServer
    }

    /// Whether an `_as_of` function is plain SQL, which the planner inlines. If not, it is PL/pgSQL.
    pub fn inlines_functions(self) -> bool {
        self == Topology::OneServer
    }

    /// Whether tables can be joined only by the hash key that they are distributed by. Any other join
    /// needs one side computed first.
    pub fn joins_only_by_hash_key(self) -> bool {
        self == Topology::Citus
    }

    /// Rows to be joined by something other than their own hash key. `offset 0` has them computed first.
    pub fn apart(self, rows: Sql) -> Sql {
        if self.joins_only_by_hash_key() {
            sql!("(select * from {rows} apart offset 0)", rows)
        } else {
            rows
        }
    }

    /// What must run before a migration. Citus makes views and schemas on its workers only over one
    /// connection to each.
    pub fn before_migration(self) -> Option<Sql> {
        match self {
            Topology::OneServer => None,
            Topology::Citus => Some(sql!(
                "set local citus.multi_shard_modify_mode = 'sequential'"
            )),
        }
    }

    /// What must run after columns were renamed. Citus would send its workers the names that a view was made with.
    pub fn after_renames(self) -> Option<Sql> {
        match self {
            Topology::OneServer => None,
            Topology::Citus => Some(sql!(file "renew_dependent_views")),
        }
    }

    /// What must run before a question. `verify` asks for plans, which Citus refuses once it has read a
    /// shard of the coordinator by itself.
    pub fn before_question(self) -> Option<Sql> {
        match self {
            Topology::OneServer => None,
            Topology::Citus => Some(sql!("set local citus.enable_local_execution = off")),
        }
    }
}

/// A script as messages, so that its SET LOCAL statements hold on Citus's workers too. No value in
/// the script has a semicolon.
///
/// For each SET, Citus sends the workers the whole message that it came in. So each goes alone, and
/// the passing on ends before anything else runs. A server without Citus takes the `citus.` setting
/// for a custom one, and ignores it.
pub fn setting_messages(script: &Sql) -> Vec<String> {
    let text = script.numbered();
    let mut statements = text
        .split(';')
        .map(str::trim)
        .filter(|statement| !statement.is_empty())
        .peekable();

    let mut messages = vec!["set local citus.propagate_set_commands = 'local'"];
    while let Some(setting) = statements.next_if(|statement| statement.starts_with("set local ")) {
        messages.push(setting);
    }
    messages.push("set local citus.propagate_set_commands to default");
    messages.extend(statements);

    messages.into_iter().map(String::from).collect()
}
