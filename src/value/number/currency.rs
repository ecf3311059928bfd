//! The sign or code of a currency, before or after an amount.

/// The codes of ISO 4217 that are in use, and a few recent ones. Any three capitals would also take
/// `INV100` and `12 PCS` for amounts.
const CODES: &str = "\
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN \
    BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS \
    GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW \
    KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN \
    NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK \
    SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES \
    VND VUV WST XAF XCD XOF XPF YER ZAR ZMW ZWG";

const WORDS: [&str; 12] = [
    "kr", "kr.", "zł", "Kč", "Ft", "lei", "Fr.", "Rs", "Rs.", "Rp", "円", "元",
];

const CODE_LETTERS: usize = 3;

/// A country's letters may stand before a symbol, as in `US$` and `R$`.
const MOST_LETTERS_BEFORE_SYMBOL: usize = 3;

/// An amount without its currency, and that currency. Returns `None` if it has none.
pub fn split_currency(text: &str) -> Option<(String, &str)> {
    let start = text.find(|character: char| character.is_alphabetic() || is_symbol(character))?;
    let ends_currency = |character: char| {
        character.is_numeric() || character.is_whitespace() || "+-−()".contains(character)
    };
    let end = text[start..]
        .find(ends_currency)
        .map_or(text.len(), |length| start + length);

    let before = text[..start].trim_end();
    let after = text[end..].trim_start();
    let currency = &text[start..end];

    let has_digit = |part: &str| part.contains(char::is_numeric);
    let is_beside_amount = || has_digit(before) != has_digit(after);
    (is_currency(currency) && is_beside_amount()).then(|| ([before, after].concat(), currency))
}

fn is_currency(text: &str) -> bool {
    if let Some(country) = text.strip_suffix(is_symbol) {
        return country.len() <= MOST_LETTERS_BEFORE_SYMBOL
            && country.bytes().all(|byte| byte.is_ascii_uppercase());
    }

    // The text has no space, so it cannot match across two codes.
    WORDS.contains(&text) || (text.len() == CODE_LETTERS && CODES.contains(text))
}

/// The range is Unicode's block of currency symbols.
fn is_symbol(character: char) -> bool {
    matches!(
        character,
        '$' | '£' | '¥' | '฿' | '₠'..='⃀' | '＄' | '￡' | '￥' | '￦'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_currency_may_stand_on_either_side_of_the_amount_and_of_its_sign() {
        for (text, amount, currency) in [
            ("$6,000.36", "6,000.36", "$"),
            ("-$7.50", "-7.50", "$"),
            ("($1.00)", "(1.00)", "$"),
            ("R$ -1,50", "-1,50", "R$"),
            ("1 250,00 zł", "1 250,00", "zł"),
            ("12,50- EUR", "12,50-", "EUR"),
            ("kr. 5", "5", "kr."),
        ] {
            assert_eq!(split_currency(text), Some((amount.into(), currency)));
        }
    }

    #[test]
    fn a_code_a_unit_and_an_exponent_are_no_currency() {
        for text in ["INV100", "12 PCS", "100 CR", "1e5", "1$2", "$", "12"] {
            assert_eq!(split_currency(text), None, "{text}");
        }
    }
}
