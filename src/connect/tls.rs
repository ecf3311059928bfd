//! libpq's `sslmode`, root certificates and client certificates, by rustls.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{VerifierBuilderError, WebPkiServerVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Conninfo;
use super::certificate::Certificate;
use crate::error::{Error, Result};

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
        let modes = [
            ("prefer", Mode::Prefer),
            ("disable", Mode::Disable),
            ("allow", Mode::Allow),
            ("require", Mode::Require),
            ("verify-ca", Mode::VerifyCa),
            ("verify-full", Mode::VerifyFull),
        ];
        // Anyone can get a certificate from a public authority, so with those only the name proves anything.
        info.choice("sslmode", if info.get("sslrootcert") == Some("system") { &modes[5..] } else { &modes })
    }

    /// The ways to connect, in the order in which libpq tries them.
    pub fn attempts(self) -> &'static [SslMode] {
        match self {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            _ => &[SslMode::Require],
        }
    }
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot use {} for TLS: {why}", path.display()))
}

fn read_all<T: PemObject>(path: &Path) -> Result<Vec<T>> {
    T::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| unusable(path, error))
}

pub fn connector(info: &Conninfo, mode: Mode) -> Result<MakeRustlsConnect> {
    #[allow(deprecated, reason = "it lacks only post-quantum key exchange; the other provider is a far larger C build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let (root_file, crl_file) =
        (info.file("sslrootcert", ".postgresql/root.crt"), info.file("sslcrl", ".postgresql/root.crl"));
    let roots: Vec<CertificateDer> = match mode {
        Mode::Disable => vec![],
        _ if info.get("sslrootcert") == Some("system") => rustls_native_certs::load_native_certs().certs,
        // As in libpq, a root certificate that is there is used under any mode.
        _ if root_file.exists() => read_all(&root_file)?,
        Mode::VerifyCa | Mode::VerifyFull => {
            return Err(unusable(
                &root_file,
                "it does not exist; name the server's authority by sslrootcert, or write sslrootcert=system",
            ));
        }
        _ => vec![],
    };
    let mut chain = None;
    let mut crls: Vec<CertificateRevocationListDer> = Vec::new();
    if mode >= Mode::VerifyCa || !roots.is_empty() {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        if crl_file.exists() {
            crls = read_all(&crl_file)?;
        }
        let verifier = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone())
            .with_crls(crls.clone())
            .enforce_revocation_expiration()
            .build();
        chain = Some(verifier.map_err(|error| match error {
            VerifierBuilderError::InvalidCrl(_) => unusable(&crl_file, error),
            _ => unusable(&root_file, error),
        })?);
    }
    let verifier = Verifier {
        chain,
        roots,
        crls,
        checks_name: mode == Mode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };
    let (all, newest) = (rustls::ALL_VERSIONS, &[&rustls::version::TLS13][..]);
    let versions = [("TLSv1.2", all), ("TLSv1.3", newest), ("TLSv1.1", all), ("TLSv1", all)];
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(info.choice("ssl_min_protocol_version", &versions)?)
        .map_err(|error| Error::usage(error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let (certificate, key) =
        (info.file("sslcert", ".postgresql/postgresql.crt"), info.file("sslkey", ".postgresql/postgresql.key"));
    let sends = info.choice("sslcertmode", &[("allow", true), ("disable", false)])?;
    let mut config = if sends && mode != Mode::Disable && certificate.exists() {
        // Root may lend a key to a group.
        if key.metadata().is_ok_and(|file| file.mode() & if file.uid() == 0 { 0o037 } else { 0o077 } != 0) {
            return Err(unusable(&key, "others can read it; chmod 600 it"));
        }
        let secret = PrivateKeyDer::from_pem_file(&key)
            .map_err(|_| unusable(&key, "it must be a readable private key in PEM, with no passphrase"))?;
        builder
            .with_client_auth_cert(read_all(&certificate)?, secret)
            .map_err(|error| unusable(&certificate, format!("{error}; it must be X.509 version 3, and fit sslkey")))?
    } else {
        builder.with_no_client_auth()
    };
    config.enable_sni = info.choice("sslsni", &[("1", true), ("0", false)])?;
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

#[derive(Debug)]
struct Verifier {
    /// Without one, any certificate will do.
    chain: Option<Arc<WebPkiServerVerifier>>,
    roots: Vec<CertificateDer<'static>>,
    crls: Vec<CertificateRevocationListDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Checked<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        between: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Checked<ServerCertVerified> {
        let Some(chain) = &self.chain else { return Ok(ServerCertVerified::assertion()) };
        let certificate = Certificate::parse(own)?;
        match chain.verify_server_cert(own, between, name, ocsp, now) {
            // The name is checked last, so the chain is sound.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => {}
            // A self-signed certificate that the user named as the root, which rustls takes for an authority's.
            Err(_) if self.roots.iter().any(|root| root == own) && certificate.is_valid_at(now) => {
                for crl in &self.crls {
                    certificate.check_against(crl, now)?;
                }
            }
            verdict => return verdict,
        }
        if self.checks_name && !certificate.names(&name.to_str()) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        // By the bare key, because rustls reads no certificate of X.509 version 1, which `require` must accept.
        verify_tls13_signature_with_raw_key(message, &Certificate::parse(own)?.public_key()?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
