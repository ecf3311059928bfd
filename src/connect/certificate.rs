//! What libpq reads from a server's certificate and rustls does not, above all the common name.

use rustls::CertificateError::{BadEncoding, ExpiredRevocationList, Revoked};
use rustls::pki_types::{SubjectPublicKeyInfoDer, UnixTime};
use x509_cert::crl::CertificateList;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

pub struct Certificate(x509_cert::TbsCertificate);

impl Certificate {
    pub fn parse(der: &[u8]) -> Result<Self, rustls::Error> {
        Ok(Certificate(x509_cert::Certificate::from_der(der).map_err(|_| BadEncoding)?.tbs_certificate))
    }

    pub fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, rustls::Error> {
        Ok(self.0.subject_public_key_info.to_der().map_err(|_| BadEncoding)?.into())
    }

    pub fn is_valid_at(&self, now: UnixTime) -> bool {
        let seconds = |time: x509_cert::time::Time| time.to_unix_duration().as_secs();
        (seconds(self.0.validity.not_before)..=seconds(self.0.validity.not_after)).contains(&now.as_secs())
    }

    /// Refuses it if its issuer's revocation list has expired, or names it.
    pub fn check_against(&self, crl: &[u8], now: UnixTime) -> Result<(), rustls::Error> {
        let list = CertificateList::from_der(crl).map_err(|_| BadEncoding)?.tbs_cert_list;
        if list.issuer != self.0.issuer {
            return Ok(());
        }

        if list.next_update.is_some_and(|due| due.to_unix_duration().as_secs() <= now.as_secs()) {
            return Err(ExpiredRevocationList.into());
        }
        if list.revoked_certificates.iter().flatten().any(|revoked| revoked.serial_number == self.0.serial_number) {
            return Err(Revoked.into());
        }
        Ok(())
    }

    /// libpq's rule: an alternative name fits, or there is none of the host's kind and the common name fits.
    pub fn names(&self, host: &str) -> bool {
        let address = host.parse().ok().map(|address| match address {
            std::net::IpAddr::V4(address) => address.octets().to_vec(),
            std::net::IpAddr::V6(address) => address.octets().to_vec(),
        });
        let fits = |name: &[u8]| match name.strip_prefix(b"*.") {
            Some(domain) => host.split_once('.').is_some_and(|(_, rest)| rest.as_bytes().eq_ignore_ascii_case(domain)),
            None => host.as_bytes().eq_ignore_ascii_case(name),
        };
        let Ok(alternatives) = self.0.get::<SubjectAltName>() else { return false };
        let mut has_kind = false;
        for name in alternatives.iter().flat_map(|(_, names)| &names.0) {
            match name {
                GeneralName::DnsName(name) if fits(name.as_bytes()) => return true,
                GeneralName::IpAddress(octets) if address.as_deref() == Some(octets.as_bytes()) => return true,
                GeneralName::DnsName(_) => has_kind |= address.is_none(),
                GeneralName::IpAddress(_) => has_kind |= address.is_some(),
                _ => {}
            }
        }
        let common = self.0.subject.0.iter().flat_map(|part| part.0.iter()).find(|part| part.oid == COMMON_NAME);
        !has_kind && common.is_some_and(|common| fits(common.value.value()))
    }
}
