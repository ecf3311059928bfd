//! Why a connection failed, and whether trying again can help.

use std::error::Error as _;

use rustls::{AlertDescription, CertificateError};
use tokio_postgres::error::SqlState;

/// The server does not let this role in, or has no such database.
const LOGIN_REFUSALS: [SqlState; 3] = [
    SqlState::INVALID_AUTHORIZATION_SPECIFICATION,
    SqlState::INVALID_CATALOG_NAME,
    SqlState::INSUFFICIENT_PRIVILEGE,
];

/// The driver's errors display as "db error", and keep what happened in their source.
pub fn explain(error: &tokio_postgres::Error) -> String {
    if let Some(reported) = error.as_db_error() {
        let mut parts = vec![reported.message()];
        parts.extend(reported.detail());
        parts.extend(reported.hint());
        return parts.join("; ");
    }

    match error.source() {
        Some(source) => format!("{error}: {source}"),
        None => error.to_string(),
    }
}

/// Why a connection failed, if trying again cannot help: the role, its password, the database or a
/// certificate is wrong.
pub fn mistake(error: &tokio_postgres::Error) -> Option<String> {
    let why = explain(error);

    if error.code() == Some(&SqlState::INVALID_PASSWORD) || why.ends_with("password missing") {
        return Some(format!(
            "{why}; the password comes from the connection string, PGPASSWORD or .pgpass, in that \
             order"
        ));
    }
    if why.ends_with("server does not support TLS") {
        return Some(format!("{why}; turn `ssl` on there, or change sslmode"));
    }
    if let Some(advice) = tls_error(error).and_then(tls_advice) {
        return Some(format!("{why}; {advice}"));
    }

    LOGIN_REFUSALS.contains(error.code()?).then_some(why)
}

/// Whether the server offered TLS, and the handshake failed.
pub fn is_failed_handshake(error: &tokio_postgres::Error) -> bool {
    // The driver keeps an error's kind private. Under TLS 1.3, a refusal of the client comes only
    // with the first read.
    error.to_string().contains("TLS handshake") || tls_error(error).is_some()
}

fn tls_error(error: &tokio_postgres::Error) -> Option<&rustls::Error> {
    let io_error: &std::io::Error = error.source()?.downcast_ref()?;

    io_error.get_ref()?.downcast_ref()
}

fn tls_advice(error: &rustls::Error) -> Option<&'static str> {
    use AlertDescription as Alert;

    match error {
        rustls::Error::InvalidCertificate(
            CertificateError::ExpiredRevocationList
            | CertificateError::ExpiredRevocationListContext { .. },
        ) => Some("the revocation list has expired: give sslcrl a current one"),
        rustls::Error::InvalidCertificate(CertificateError::UnknownRevocationStatus)
        | rustls::Error::InvalidCertRevocationList(_) => {
            Some("sslcrl needs a valid list from each authority in the server's chain")
        }
        rustls::Error::InvalidCertificate(_) => Some(
            "the server's certificate must be in force, and fit sslrootcert and the host's name",
        ),
        rustls::Error::AlertReceived(
            Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateRequired
            | Alert::CertificateRevoked
            | Alert::CertificateUnknown
            | Alert::UnknownCA
            | Alert::UnsupportedCertificate,
        ) => Some("the server does not accept the client's certificate: check sslcert"),
        rustls::Error::PeerIncompatible(_)
        | rustls::Error::AlertReceived(Alert::ProtocolVersion | Alert::HandshakeFailure) => Some(
            "the server and rawvault share no TLS version or cipher: check \
             ssl_min_protocol_version",
        ),
        _ => None,
    }
}
