//! One host of a connection string: each of its addresses in turn, each way that `sslmode` allows.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::{explain, is_failed_handshake};
use crate::spill::lock;

/// The class of the server's codes for a login that it turns down.
const INVALID_AUTHORIZATION: &str = "28";

/// How an attempt to connect has ended.
pub enum Outcome {
    /// The connection, and the task that drives it.
    Connected(Client, JoinHandle<()>),
    Failed(tokio_postgres::Error),
    NoAnswer,
}

impl Outcome {
    /// As in libpq, a server that turns the login down ends the search too.
    pub fn ends_search(&self) -> bool {
        match self {
            Outcome::Connected(..) => true,
            Outcome::Failed(error) => error
                .code()
                .is_some_and(|code| code.code().starts_with(INVALID_AUTHORIZATION)),
            Outcome::NoAnswer => false,
        }
    }

    /// The more telling of this outcome and a later one.
    pub fn followed_by(self, later: Outcome) -> Outcome {
        match later {
            Outcome::NoAnswer => self,
            Outcome::Connected(..) | Outcome::Failed(_) => later,
        }
    }
}

pub struct Host {
    /// A name, an IP address or a socket's folder.
    name: String,
    /// `hostaddr`, which spares the look-up.
    address: Option<IpAddr>,
    port: u16,
    /// With or without TLS, in the order to try.
    modes: &'static [SslMode],
    /// It has no address and no port yet.
    config: Config,
    /// How many addresses the last look-up gave.
    address_count: AtomicU32,
}

impl Host {
    pub fn new(
        name: String,
        address: Option<IpAddr>,
        port: u16,
        modes: &'static [SslMode],
        config: Config,
    ) -> Host {
        Host {
            name,
            address,
            port,
            modes,
            config,
            address_count: AtomicU32::new(1),
        }
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.name, self.port)
    }

    /// How long all of its addresses together may take.
    pub fn total_timeout(&self) -> Duration {
        self.timeout()
            .saturating_mul(self.address_count.load(SeqCst))
    }

    /// How long one address may take.
    fn timeout(&self) -> Duration {
        let timeout = self.config.get_connect_timeout();

        timeout.copied().unwrap_or(Duration::MAX)
    }

    pub async fn connect(&self, tls: &MakeRustlsConnect) -> Outcome {
        if let Some(address) = self.address {
            let address = SocketAddr::new(address, self.port);
            return self.try_addresses(&[address], tls).await;
        }

        // The driver would look the name up too, but one silent address would then use up the time
        // of all.
        let is_socket = self.name.starts_with('/');
        if !is_socket {
            let lookup = tokio::net::lookup_host((self.name.as_str(), self.port));

            match tokio::time::timeout(self.timeout(), lookup).await {
                Ok(Ok(addresses)) => {
                    return self.try_addresses(&Vec::from_iter(addresses), tls).await;
                }
                // The driver will fail in the same way, and say why.
                Ok(Err(_)) => {}
                Err(_elapsed) => return Outcome::NoAnswer,
            }
        }

        let mut config = self.config.clone();
        config.port(self.port);
        self.try_modes(config, tls).await
    }

    async fn try_addresses(&self, addresses: &[SocketAddr], tls: &MakeRustlsConnect) -> Outcome {
        let count = addresses.len().max(1) as u32;
        self.address_count.store(count, SeqCst);

        let mut outcome = Outcome::NoAnswer;
        for address in addresses {
            let mut config = self.config.clone();
            config.hostaddr(address.ip()).port(address.port());

            outcome = outcome.followed_by(self.try_modes(config, tls).await);
            if outcome.ends_search() {
                break;
            }
        }

        outcome
    }

    /// Of several failures, the first tells the most.
    async fn try_modes(&self, mut config: Config, tls: &MakeRustlsConnect) -> Outcome {
        let mut first_failure = None;

        for &mode in self.modes {
            config.ssl_mode(mode);

            // The driver's own time-out covers only the TCP connection, and not the handshake.
            let attempt = tokio::time::timeout(self.timeout(), config.connect(tls.clone()));
            match attempt.await {
                Ok(Ok((client, connection))) => {
                    if let Some(error) = first_failure.filter(is_failed_handshake) {
                        self.warn_of_plain_text(&error);
                    }

                    let task = tokio::spawn(async {
                        // If the connection breaks, the client's next request fails and says so.
                        let _ = connection.await;
                    });
                    return Outcome::Connected(client, task);
                }
                Ok(Err(error)) => first_failure = first_failure.or(Some(error)),
                Err(_elapsed) => break,
            }
        }

        first_failure.map_or(Outcome::NoAnswer, Outcome::Failed)
    }

    /// Says it once for a host, however many connections and pools a run opens.
    fn warn_of_plain_text(&self, error: &tokio_postgres::Error) {
        static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

        let is_first_time = lock(&WARNED).insert(self.place());
        if !is_first_time {
            return;
        }

        // `eprintln!` would panic if stderr is closed.
        let _ = writeln!(
            std::io::stderr(),
            "warning: the connection to {} is not encrypted, because TLS failed ({}); \
             sslmode=require forbids this",
            self.place(),
            explain(error)
        );
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::TcpListener;

    use super::*;
    use crate::connect::conninfo::Conninfo;
    use crate::connect::runtime::runtime;
    use crate::connect::tls;

    /// The protocol's AuthenticationOk and ReadyForQuery.
    const WELCOME: &[u8] = b"R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I";

    #[test]
    fn a_silent_address_leaves_time_for_the_next() {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let answering = TcpListener::bind("127.0.0.1:0").unwrap();
        let addresses = [
            silent.local_addr().unwrap(),
            answering.local_addr().unwrap(),
        ];
        std::thread::spawn(move || {
            let (mut client, _) = answering.accept().unwrap();
            client.read_exact(&mut [0; 8]).unwrap();
            client.write_all(WELCOME).unwrap();
            client.read_to_end(&mut Vec::new())
        });

        let mut config = Config::new();
        config
            .host("db")
            .user("ann")
            .connect_timeout(Duration::from_secs(1));
        let host = Host::new("db".into(), None, 5432, &[SslMode::Disable], config);
        let tls = tls::connector(&Conninfo::parse("host=db").unwrap(), tls::Mode::Disable).unwrap();

        let outcome = runtime()
            .unwrap()
            .block_on(host.try_addresses(&addresses, &tls));

        assert!(matches!(outcome, Outcome::Connected(..)));
        assert_eq!(host.total_timeout(), Duration::from_secs(2));
    }
}
