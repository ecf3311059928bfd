//! What libpq reads from a server's certificate and rustls does not, above all the common name.
//!
//! Certificates and revocation lists are those of <https://www.rfc-editor.org/rfc/rfc5280>.

use std::net::IpAddr;

use rustls::CertificateError::{BadEncoding, ExpiredRevocationList, Revoked};
use rustls::pki_types::{SubjectPublicKeyInfoDer, UnixTime};
use x509_cert::crl::CertificateList;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::time::Time;

pub struct Certificate(x509_cert::TbsCertificate);

impl Certificate {
    pub fn parse(der: &[u8]) -> Result<Self, rustls::Error> {
        let signed = x509_cert::Certificate::from_der(der).map_err(|_| BadEncoding)?;

        Ok(Certificate(signed.tbs_certificate().clone()))
    }

    pub fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, rustls::Error> {
        let key = self.0.subject_public_key_info();
        let der = key.to_der().map_err(|_| BadEncoding)?;

        Ok(der.into())
    }

    pub fn is_valid_at(&self, now: UnixTime) -> bool {
        let validity = self.0.validity();

        (seconds(validity.not_before)..=seconds(validity.not_after)).contains(&now.as_secs())
    }

    /// Refuses it if its issuer's revocation list has expired, or names it.
    pub fn check_against(&self, crl: &[u8], now: UnixTime) -> Result<(), rustls::Error> {
        let signed = CertificateList::from_der(crl).map_err(|_| BadEncoding)?;
        let list = signed.tbs_cert_list;
        if list.issuer != *self.0.issuer() {
            return Ok(());
        }

        if list
            .next_update
            .is_some_and(|due| seconds(due) <= now.as_secs())
        {
            return Err(ExpiredRevocationList.into());
        }

        let mut revoked = list.revoked_certificates.iter().flatten();
        if revoked.any(|entry| entry.serial_number == *self.0.serial_number()) {
            return Err(Revoked.into());
        }

        Ok(())
    }

    /// Whether it is for this host, by libpq's rule: an alternative name fits, or there is none of
    /// the host's kind and the common name fits.
    ///
    /// See <https://www.postgresql.org/docs/current/libpq-ssl.html>.
    pub fn names(&self, host: &str) -> bool {
        let Ok(extension) = self.0.get_extension::<SubjectAltName>() else {
            return false;
        };
        let address = address_bytes(host);

        let mut has_name_of_its_kind = false;
        for name in extension.iter().flat_map(|(_critical, names)| &names.0) {
            match name {
                GeneralName::DnsName(name) if fits(name.as_bytes(), host) => return true,
                GeneralName::IpAddress(listed) if address.as_deref() == Some(listed.as_bytes()) => {
                    return true;
                }
                GeneralName::DnsName(_) => has_name_of_its_kind |= address.is_none(),
                GeneralName::IpAddress(_) => has_name_of_its_kind |= address.is_some(),
                _ => {}
            }
        }

        !has_name_of_its_kind && self.common_name().is_some_and(|name| fits(name, host))
    }

    fn common_name(&self) -> Option<&[u8]> {
        let mut attributes = self.0.subject().iter();
        let attribute = attributes.find(|attribute| attribute.oid == COMMON_NAME)?;

        Some(attribute.value.value())
    }
}

fn seconds(time: Time) -> u64 {
    time.to_unix_duration().as_secs()
}

fn address_bytes(host: &str) -> Option<Vec<u8>> {
    match host.parse().ok()? {
        IpAddr::V4(address) => Some(address.octets().to_vec()),
        IpAddr::V6(address) => Some(address.octets().to_vec()),
    }
}

/// A `*` stands for the host's first label, and no more.
fn fits(name: &[u8], host: &str) -> bool {
    let Some(domain) = name.strip_prefix(b"*.") else {
        return host.as_bytes().eq_ignore_ascii_case(name);
    };

    host.split_once('.')
        .is_some_and(|(_, rest)| rest.as_bytes().eq_ignore_ascii_case(domain))
}
