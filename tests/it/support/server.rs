//! The server under test: `RAWVAULT_TEST_DB`, or else a private cluster that ends with the tests.

use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use rawvault::Cluster;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

static SERVER: LazyLock<(String, Option<Child>)> = LazyLock::new(|| {
    if let Ok(url) = std::env::var("RAWVAULT_TEST_DB") {
        return (url, None);
    }

    let folder = std::env::temp_dir().join(format!("rawvault-tests-{}", std::process::id()));
    let cluster = Cluster::at(&folder).unwrap();

    cluster.start().unwrap();

    // No test crashes this server, and each makes and drops a database.
    let session = Session::new(&cluster.url());
    for statement in [
        "alter system set fsync = off",
        "alter system set full_page_writes = off",
        "select pg_reload_conf()",
    ] {
        session.rows(statement);
    }

    // A static is never dropped, so a shell waits for this process to close its pipe.
    let script = r#"
        trap '' INT
        cat
        kill -QUIT "$(head -n 1 "$0/data/postmaster.pid")"
        sleep 1
        rm -rf "$0""#;
    let keeper = Command::new("sh")
        .args(["-c", script])
        .arg(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    (cluster.url(), Some(keeper.unwrap()))
});

/// The host and port of each Citus worker.
pub static WORKERS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let workers = Session::new(&SERVER.0)
        .try_rows("select nodename, nodeport from pg_dist_node where groupid <> 0 order by nodeid");

    // Without Citus there is no such table, and no worker.
    workers
        .unwrap_or_default()
        .into_iter()
        .map(|row| (row[0].clone(), row[1].clone()))
        .collect()
});

/// The same connection with other settings.
pub fn with(url: &str, settings: &[(&str, &str)]) -> String {
    let config: tokio_postgres::Config = url.parse().unwrap();
    let host = match &config.get_hosts()[0] {
        tokio_postgres::config::Host::Tcp(host) => host.clone(),
        tokio_postgres::config::Host::Unix(path) => path.display().to_string(),
    };
    let port = config.get_ports().first().unwrap_or(&5432).to_string();
    let password = String::from_utf8_lossy(config.get_password().unwrap_or_default());
    let present = [
        ("host", &*host),
        ("port", &port),
        ("user", config.get_user().unwrap_or_default()),
        ("password", &password),
        ("dbname", config.get_dbname().unwrap_or_default()),
    ];
    let kept = present
        .iter()
        .filter(|(key, _)| settings.iter().all(|(other, _)| other != key));

    kept.chain(settings)
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| {
            format!(
                "{key}='{}' ",
                value.replace('\\', r"\\").replace('\'', r"\'")
            )
        })
        .collect()
}

/// A connection that does not pass through rawvault.
pub struct Session(Client);

impl Session {
    pub fn new(url: &str) -> Session {
        let (client, connection) = RUNTIME
            .block_on(tokio_postgres::connect(url, NoTls))
            .unwrap();

        RUNTIME.spawn(connection);
        let session = Session(client);
        session
            .rows("set search_path = vault, public; set timezone = 'UTC'; set datestyle = 'ISO'");
        session
    }

    /// NULL is `∅`.
    pub fn try_rows(&self, sql: &str) -> Result<Vec<Vec<String>>, String> {
        let messages = RUNTIME
            .block_on(self.0.simple_query(sql))
            .map_err(|error| format!("{error:?}"))?;
        let cells = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => Some(
                (0..row.len())
                    .map(|n| row.get(n).unwrap_or("∅").to_owned())
                    .collect(),
            ),
            _ => None,
        };
        Ok(messages.iter().filter_map(cells).collect())
    }

    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<Vec<String>> {
        self.try_rows(sql)
            .unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    /// A result as one line: `a b; c d`. The test days 1 to 31 show as `t1` to `t31`, and the open
    /// end as `open`.
    #[track_caller]
    pub fn q(&self, sql: &str) -> String {
        let cell = |text: &String| match text
            .strip_prefix("2024-01-")
            .and_then(|rest| rest.strip_suffix(" 00:00:00+00"))
        {
            Some(day) => format!("t{}", day.trim_start_matches('0')),
            None => text.replace("9999-12-31 00:00:00+00", "open"),
        };
        self.rows(sql)
            .iter()
            .map(|row| row.iter().map(cell).collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
            .join("; ")
    }
}

/// A new database, dropped at the end. Under Citus it exists on every node.
pub struct Database {
    pub name: String,
    pub url: String,
}

impl Database {
    pub fn new() -> Database {
        let database = Database::plain("encoding 'UTF8'");

        for worker in WORKERS.iter() {
            database.add_worker(worker);
        }

        database
    }

    pub fn plain(options: &str) -> Database {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let name = format!(
            "rawvault_test_{}_{}",
            std::process::id(),
            NEXT.fetch_add(1, Ordering::SeqCst)
        );

        for node in nodes() {
            Session::new(&node).rows(&format!(
                "create database {name} template template0 locale 'C' {options}"
            ));
        }

        Database {
            url: with(&SERVER.0, &[("dbname", &name)]),
            name,
        }
    }

    pub fn on(&self, (host, port): &(String, String)) -> Session {
        Session::new(&with(&self.url, &[("host", host), ("port", port)]))
    }

    pub fn add_worker(&self, worker: &(String, String)) {
        // Adding a node alters its roles, which all databases share.
        static ALONE: Mutex<()> = Mutex::new(());
        let _alone = ALONE.lock();

        self.on(worker).rows("create extension citus");
        let session = Session::new(&self.url);
        session.rows("create extension if not exists citus");
        let coordinator = Session::new(&SERVER.0)
            .rows("select nodename, nodeport from pg_dist_node where groupid = 0");
        for node in coordinator.iter() {
            session.rows(&format!(
                "select citus_set_coordinator_host('{}', {})",
                node[0], node[1]
            ));
        }

        session.rows(&format!(
            "select citus_add_node('{}', {})",
            worker.0, worker.1
        ));
        session.rows(
            "select citus_set_node_property(nodename, nodeport, 'shouldhaveshards', false) \
             from pg_dist_node where groupid = 0",
        );
    }
}

/// The first database of each node.
pub fn nodes() -> impl Iterator<Item = String> {
    [SERVER.0.clone()].into_iter().chain(
        WORKERS
            .iter()
            .map(|(host, port)| with(&SERVER.0, &[("host", host), ("port", port)])),
    )
}

impl Drop for Database {
    fn drop(&mut self) {
        for node in nodes() {
            let _ =
                Session::new(&node).try_rows(&format!("drop database {} with (force)", self.name));
        }
    }
}
