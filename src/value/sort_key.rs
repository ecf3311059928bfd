//! Bytes that sort as the values do, which canonical texts do not: `10` is greater than `9`.

use super::types::Type;
use super::{lsn, number};

impl Type {
    /// Appends the sort key of a value.
    pub fn sort_key(self, canonical: &str, out: &mut Vec<u8>) {
        match self {
            _ if self.is_number() => number_key(canonical, out),
            Type::Lsn => out.extend(lsn::read(canonical).unwrap_or(0).to_be_bytes()),
            // The Z would sort after the point of a fraction.
            Type::Timestamptz => out.extend(canonical.trim_end_matches('Z').bytes()),
            _ => out.extend(canonical.bytes()),
        }
    }

    /// Appends a sort key that another may follow.
    #[inline]
    pub fn order_key(self, canonical: &str, out: &mut Vec<u8>) {
        self.sort_key(canonical, out);

        // Without an end mark, the next key would be compared with the rest of a longer value.
        out.push(0);
    }
}

/// The sign, how many digits stand before the point, the digits, and an end mark.
fn number_key(canonical: &str, out: &mut Vec<u8>) {
    /// `Infinity` and `NaN` lie beyond every number.
    const ENDLESS: u32 = u32::MAX;

    let (is_negative, whole, fraction) = number::parts(canonical);
    let is_finite = whole.bytes().all(|byte| byte.is_ascii_digit());
    let whole_digits = if is_finite {
        whole.len() as u32
    } else {
        ENDLESS
    };

    out.push(u8::from(!is_negative));

    let magnitude_start = out.len();
    out.extend(whole_digits.to_be_bytes());
    out.extend(whole.bytes());
    out.extend(fraction.bytes());
    out.push(0);

    // Below zero the order turns round. The end mark then puts -1.5 after -1.55.
    if is_negative {
        for byte in &mut out[magnitude_start..] {
            *byte = !*byte;
        }
    }
}
