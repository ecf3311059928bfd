//! libpq's `sslmode`, root certificates and client certificates, by rustls.
//!
//! The rules are those of <https://www.postgresql.org/docs/current/libpq-ssl.html>.

use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use rustls::client::{VerifierBuilderError, WantsClientCert, WebPkiServerVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, SupportedProtocolVersion};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::conninfo::Conninfo;
use super::verifier::{Trust, Verifier};
use crate::error::{Error, Result};

/// The permission bits that a private key must not have.
const FORBIDDEN_BITS: u32 = 0o077;
/// Root may let a group read a key.
const FORBIDDEN_BITS_FOR_ROOT: u32 = 0o037;

static ONLY_TLS_1_3: &[&SupportedProtocolVersion] = &[&rustls::version::TLS13];

/// `sslmode`, from the laxest to the strictest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    pub fn of(info: &Conninfo) -> Result<Mode> {
        // Anyone can get a certificate from a public authority, so with those only the name proves
        // anything.
        if uses_system_roots(info) {
            return info.choice("sslmode", &[("verify-full", Mode::VerifyFull)]);
        }

        let modes = [
            ("prefer", Mode::Prefer),
            ("disable", Mode::Disable),
            ("allow", Mode::Allow),
            ("require", Mode::Require),
            ("verify-ca", Mode::VerifyCa),
            ("verify-full", Mode::VerifyFull),
        ];
        info.choice("sslmode", &modes)
    }

    /// The ways to connect, in the order in which libpq tries them.
    pub fn attempts(self) -> &'static [SslMode] {
        match self {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        }
    }
}

pub fn connector(info: &Conninfo, mode: Mode) -> Result<MakeRustlsConnect> {
    let provider = Arc::new(cryptography());

    let verifier = Verifier {
        trust: trust(info, mode, &provider)?,
        checks_name: mode == Mode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(protocol_versions(info)?)
        .map_err(|error| Error::usage(error.to_string()).caused_by(error))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));

    let mut config = with_client_certificate(builder, info, mode)?;
    config.enable_sni = info.choice("sslsni", &[("1", true), ("0", false)])?;
    config.alpn_protocols = vec![b"postgresql".to_vec()];

    Ok(MakeRustlsConnect::new(config))
}

fn uses_system_roots(info: &Conninfo) -> bool {
    info.get("sslrootcert") == Some("system")
}

/// What the server's certificate is checked against, if it is checked.
fn trust(info: &Conninfo, mode: Mode, provider: &Arc<CryptoProvider>) -> Result<Option<Trust>> {
    let root_file = info.file("sslrootcert", ".postgresql/root.crt");
    let roots = root_certificates(info, mode, &root_file)?;
    if mode < Mode::VerifyCa && roots.is_empty() {
        return Ok(None);
    }

    let crl_file = info.file("sslcrl", ".postgresql/root.crl");
    let mut crls = Vec::new();
    if crl_file.exists() {
        crls = read_all(&crl_file)?;
    }

    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().cloned());

    let chain = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone())
        .with_crls(crls.clone())
        .enforce_revocation_expiration()
        .build()
        .map_err(|error| match error {
            VerifierBuilderError::InvalidCrl(_) => unusable(&crl_file, &error).caused_by(error),
            _ => unusable(&root_file, &error).caused_by(error),
        })?;

    Ok(Some(Trust { chain, roots, crls }))
}

fn root_certificates(
    info: &Conninfo,
    mode: Mode,
    file: &Path,
) -> Result<Vec<CertificateDer<'static>>> {
    if mode == Mode::Disable {
        return Ok(Vec::new());
    }
    if uses_system_roots(info) {
        return Ok(rustls_native_certs::load_native_certs().certs);
    }

    // As in libpq, a root certificate that is there is used under any mode.
    if file.exists() {
        return read_all(file);
    }
    if mode >= Mode::VerifyCa {
        return Err(unusable(
            file,
            "it does not exist; name the server's authority by sslrootcert, or write \
             sslrootcert=system",
        ));
    }

    Ok(Vec::new())
}

fn protocol_versions(info: &Conninfo) -> Result<&'static [&'static SupportedProtocolVersion]> {
    // rustls has nothing older than TLS 1.2.
    let versions = [
        ("TLSv1.2", rustls::ALL_VERSIONS),
        ("TLSv1.3", ONLY_TLS_1_3),
        ("TLSv1.1", rustls::ALL_VERSIONS),
        ("TLSv1", rustls::ALL_VERSIONS),
    ];

    info.choice("ssl_min_protocol_version", &versions)
}

fn with_client_certificate(
    builder: ConfigBuilder<ClientConfig, WantsClientCert>,
    info: &Conninfo,
    mode: Mode,
) -> Result<ClientConfig> {
    let file = info.file("sslcert", ".postgresql/postgresql.crt");
    let may_send = info.choice("sslcertmode", &[("allow", true), ("disable", false)])?;
    if !may_send || mode == Mode::Disable || !file.exists() {
        return Ok(builder.with_no_client_auth());
    }

    let key = private_key(&info.file("sslkey", ".postgresql/postgresql.key"))?;
    let certificates = read_all(&file)?;

    builder
        .with_client_auth_cert(certificates, key)
        .map_err(|error| {
            let why = format!("{error}; it must be X.509 version 3, and fit sslkey");
            unusable(&file, why).caused_by(error)
        })
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    if let Ok(file) = path.metadata() {
        let is_roots = file.uid() == 0;
        let forbidden = if is_roots {
            FORBIDDEN_BITS_FOR_ROOT
        } else {
            FORBIDDEN_BITS
        };

        if file.mode() & forbidden != 0 {
            return Err(unusable(path, "others can read it; chmod 600 it"));
        }
    }

    // The parser's error is not kept, because it may quote a line of the key.
    PrivateKeyDer::from_pem_file(path).map_err(|_| {
        unusable(
            path,
            "it must be a readable private key in PEM, with no passphrase",
        )
    })
}

fn read_all<T: PemObject>(path: &Path) -> Result<Vec<T>> {
    T::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| unusable(path, &error).caused_by(error))
}

fn unusable(path: &Path, why: impl Display) -> Error {
    Error::usage(format!("cannot use {} for TLS: {why}", path.display()))
}

/// For the crates that take the process's default. A program that has chosen its own keeps that.
pub fn install_default_cryptography() {
    let _ = cryptography().install_default();
}

#[allow(
    deprecated,
    reason = "it lacks only post-quantum key exchange; the other provider is a far larger C \
                  build"
)]
fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
