//! What a column's header suggests of its values. The lists only steer a draft, which its reader checks.

use crate::model::Ident;

const IDENTIFIERS: &str = "id no nr num number nummer numero numéro code cod codigo código key \
                           ref reference referenz sku ean gtin isbn iban uuid guid";

/// German and the Nordic languages join them to the word before.
const IDENTIFIER_ENDINGS: &str = "nummer nr konto code";

/// Their values are identifiers, unless they are names.
const THINGS: &str = "account konto compte cuenta doc document beleg voucher invoice order \
                      customer kunde client vendor supplier product article artikel item material \
                      store transaction";
/// These start a header such as `N° de transaction`. In English, `No of items` is a count.
const LEADING_IDENTIFIERS: &str = "id code cod codigo código n nº nr num numero numéro número";

const OTHER_CODES: &str =
    "zip postcode postal plz phone tel telephone telefon mobile fax ip blz bic version";

const AMOUNTS: &str = "amount amt total sum price cost value debit credit quantity qty revenue \
                       sales net gross tax vat fee spend betrag summe preis wert soll haben menge \
                       anzahl umsatz montant débit crédit importe valor importo bedrag belopp \
                       beløp beløb kwota částka 金额 金額";

const COUNTS: &str = "count stock units volume weight hours days bestand gewicht cantidad quantité";
/// Adding these up means nothing.
const NOT_ADDITIVE: &str = "rate kurs percent pct ratio average avg mean index score unit lat \
                            latitude lon lng long longitude year jahr age balance saldo";

/// What the label of a row that is no data has.
const TOTALS: &str = "total totals subtotal sum summe zwischensumme gesamt gesamtsumme gesamtergebnis \
                      totaal totale totalt summa yhteensä razem celkem итого 合计 合計 小计 小計 总计";
const BALANCES: [&str; 4] = ["balance", "saldo", "solde", "kontostand"];

const TIMES: &str = "date datum fecha data day tag month period time timestamp";

const PERSONAL: &str = "name firstname lastname surname vorname nachname email mail phone tel \
                        telephone telefon mobile address address2 street strasse straße birth \
                        birthdate birthday dob";

/// A header's words, in lower case.
#[derive(Clone)]
pub struct Words(Vec<String>);

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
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

pub fn is_total_word(word: &str) -> bool {
    is_among(TOTALS, &word.to_lowercase())
}

/// Whether a cell calls its row a total or a balance.
pub fn is_closing_label(text: &str) -> bool {
    let text = text.to_lowercase();
    text.split(|character: char| !character.is_alphabetic())
        .any(is_total_word)
        || BALANCES.iter().any(|word| text.contains(word))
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
            .is_some_and(|first| is_among(LEADING_IDENTIFIERS, first) && !self.has("of"));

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

    /// A number of such a column is a quantity of some kind, and no code.
    pub fn name_a_quantity(&self) -> bool {
        self.name_an_amount() || self.name_no_sum() || self.has(COUNTS)
    }

    pub fn name_no_sum(&self) -> bool {
        self.has(NOT_ADDITIVE)
    }

    pub fn name_a_time(&self) -> bool {
        self.has(TIMES) || self.last().ends_with("datum")
    }
}
