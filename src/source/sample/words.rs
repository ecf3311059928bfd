//! What a column's header suggests of its values. The lists only steer a draft, which its reader checks.

use crate::model::Ident;

const IDENTIFIERS: &str = "id no nr num number nummer numero numéro code cod codigo código key \
                           ref reference referenz sku ean gtin isbn iban uuid guid";

/// German and the Nordic languages join them to the word before.
const IDENTIFIER_ENDINGS: &str = "nummer nr konto code";

/// Their values are identifiers, unless they are names.
const THINGS: &str = "account konto compte cuenta doc document beleg voucher invoice order \
                      customer kunde client vendor supplier product article artikel item material \
                      store";

const OTHER_CODES: &str =
    "zip postcode postal plz phone tel telephone telefon mobile fax ip blz bic version";

const AMOUNTS: &str = "amount amt total sum price cost value debit credit quantity qty revenue \
                       sales net gross tax vat fee spend betrag summe preis wert soll haben menge \
                       anzahl umsatz montant débit crédit importe valor importo bedrag belopp \
                       beløp beløb kwota částka 金额 金額";

/// Adding these up means nothing.
const NOT_ADDITIVE: &str = "rate kurs percent pct ratio average avg mean index score unit lat \
                            latitude lon lng long longitude year jahr age balance saldo";

const TIMES: &str = "date datum fecha data day tag month period time timestamp";

const PERSONAL: &str = "name firstname lastname surname vorname nachname email mail phone tel \
                        telephone telefon mobile address address2 street strasse straße birth \
                        birthdate birthday dob";

/// A header's words, in lower case.
pub struct Words(Vec<String>);

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

pub fn is_identifier_word(word: &str) -> bool {
    is_among(IDENTIFIERS, word)
}

/// Whether a header suggests a name, an address or a way to reach someone.
pub fn looks_personal(header: &str) -> bool {
    let words = Words::of(header);

    words.has(PERSONAL) && !words.name_an_identifier()
}

pub fn is_named_as_amount(header: &str) -> bool {
    let words = Words::of(header);

    words.name_an_amount() && !words.name_no_sum() && !words.name_an_identifier()
}

impl Words {
    pub fn of(header: &str) -> Words {
        Words(Ident::like(header).split('_').map(String::from).collect())
    }

    fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_among(list, word))
    }

    fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// As `Doc No` does, and `No of items` does not.
    pub fn name_an_identifier(&self) -> bool {
        let has_ending = IDENTIFIER_ENDINGS
            .split(' ')
            .any(|ending| self.last().ends_with(ending));
        let starts_with_id = self
            .0
            .first()
            .is_some_and(|first| is_among("id code cod codigo código", first));

        (is_identifier_word(self.last()) || has_ending || starts_with_id)
            && !self.name_another_code()
    }

    pub fn name_a_thing(&self) -> bool {
        is_among(THINGS, self.last())
    }

    pub fn name_another_code(&self) -> bool {
        self.has(OTHER_CODES) || self.has("post") && self.has("code")
    }

    pub fn name_an_amount(&self) -> bool {
        self.has(AMOUNTS) || self.last().ends_with("betrag")
    }

    pub fn name_no_sum(&self) -> bool {
        self.has(NOT_ADDITIVE)
    }

    pub fn name_a_time(&self) -> bool {
        self.has(TIMES) || self.last().ends_with("datum")
    }
}
