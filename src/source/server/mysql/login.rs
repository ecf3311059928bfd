//! Connecting to a MySQL or MariaDB server.

use std::path::PathBuf;
use std::time::Duration;

use mysql_async::{Conn, DriverError, Error as MySqlError, Opts, OptsBuilder, SslOpts};
use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};

const KEEPALIVE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Settings {
    options: OptsBuilder,
    tls: Option<SslOpts>,
    /// A server with no TLS is spoken to without.
    may_fall_back: bool,
}

impl Settings {
    /// The parameters `ssl-mode` and `ssl-ca` mean what they do for MySQL's own client.
    pub fn parse(url: &str) -> Result<Settings> {
        let (address, parameters) = url.split_once('?').unwrap_or((url, ""));
        let mut mode = None;
        let mut roots = Vec::new();
        let mut others = Vec::new();

        for parameter in parameters
            .split('&')
            .filter(|parameter| !parameter.is_empty())
        {
            match parameter.split_once('=') {
                Some(("ssl-mode", value)) => mode = Some(value.to_lowercase()),
                Some(("ssl-ca", path)) => {
                    roots.push(PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy()).into())
                }
                _ => others.push(parameter),
            }
        }

        // The crate's error is dropped, because it may repeat a part of the password.
        let url = format!(
            "{}?{}",
            address.replacen("mariadb://", "mysql://", 1),
            others.join("&")
        );
        let options = Opts::from_url(&url).map_err(|_| {
            Error::usage(
                "the connection is no URL like \
                 mysql://user:${PASSWORD}@host:3306/database?ssl-mode=required",
            )
        })?;

        let default_mode = if roots.is_empty() {
            "preferred"
        } else {
            "verify_ca"
        };
        let mode = mode.unwrap_or_else(|| default_mode.into());
        let verifying = SslOpts::default()
            .with_disable_built_in_roots(!roots.is_empty())
            .with_root_certs(roots);
        let trusting = SslOpts::default()
            .with_danger_accept_invalid_certs(true)
            .with_danger_skip_domain_validation(true);
        let tls = match mode.as_str() {
            _ if options.ssl_opts().is_some() => options.ssl_opts().cloned(),
            "preferred" if options.socket().is_some() => None,
            "disabled" => None,
            "preferred" | "required" => Some(trusting),
            "verify_ca" => Some(verifying.with_danger_skip_domain_validation(true)),
            "verify_identity" => Some(verifying),
            _ => {
                return Err(Error::usage(
                    "`ssl-mode` is disabled, preferred, required, verify_ca or verify_identity",
                ));
            }
        };

        Ok(Settings {
            may_fall_back: mode == "preferred" && options.ssl_opts().is_none(),
            options: OptsBuilder::from_opts(options)
                .prefer_socket(false)
                .tcp_keepalive(Some(KEEPALIVE)),
            tls,
        })
    }

    pub async fn connect(self) -> mysql_async::Result<Conn> {
        match Conn::new(self.options.clone().ssl_opts(self.tls)).await {
            Err(MySqlError::Driver(DriverError::NoClientSslFlagFromServer))
                if self.may_fall_back =>
            {
                Conn::new(self.options).await
            }
            outcome => outcome,
        }
    }
}
