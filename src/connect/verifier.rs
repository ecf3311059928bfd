//! Checking a server's certificate as libpq does.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, SignatureScheme};

use super::certificate::Certificate;

#[derive(Debug)]
pub struct Verifier {
    /// Without it, any certificate will do.
    pub trust: Option<Trust>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

/// The authorities that may vouch for a server, and their revocation lists.
#[derive(Debug)]
pub struct Trust {
    pub chain: Arc<WebPkiServerVerifier>,
    pub roots: Vec<CertificateDer<'static>>,
    pub crls: Vec<CertificateRevocationListDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(Trust { chain, roots, crls }) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        let certificate = Certificate::parse(presented)?;

        match chain.verify_server_cert(presented, intermediates, name, ocsp, now) {
            // rustls checks the name last, so the chain is sound. libpq's rule for names follows.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => {}

            // The user has named this self-signed certificate as the root. rustls takes it for an
            // authority's, which no server may use.
            Err(_)
                if roots.iter().any(|root| root == presented) && certificate.is_valid_at(now) =>
            {
                for crl in crls {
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
        presented: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, presented, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // rustls reads no certificate of X.509 version 1, which `require` must accept. So it gets
        // the bare key.
        let key = Certificate::parse(presented)?.public_key()?;

        verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
