//! The type that the lake gives a `numeric` column with no precision, or with one that Delta lacks.

use serde::{Deserialize, Serialize};

use crate::columnar::LARGEST_PRECISION;
use crate::value::Type;

/// The most digits that any of a column's values has on each side of the point.
#[derive(Clone, Copy, Debug)]
pub struct Digits {
    pub whole: u64,
    pub fraction: u64,
}

/// How a column's numbers are written. Its JSON is part of the lake's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NumberForm {
    Decimal { scale: u16 },
    Text,
}

impl NumberForm {
    /// The form that holds all values exactly. A `published` decimal stays if it can, since another changes the schema.
    pub fn choose(published: Option<NumberForm>, digits: Digits) -> NumberForm {
        let narrowest = u16::try_from(digits.fraction).map(|scale| NumberForm::Decimal { scale });

        published
            .filter(|&form| form != NumberForm::Text)
            .into_iter()
            .chain(narrowest)
            .find(|form| form.holds(digits))
            .unwrap_or(NumberForm::Text)
    }

    pub fn holds(self, digits: Digits) -> bool {
        let NumberForm::Decimal { scale } = self else {
            return true;
        };

        let scale = u64::from(scale);
        digits.fraction <= scale && digits.whole + scale <= LARGEST_PRECISION.into()
    }

    pub fn ty(self) -> Type {
        match self {
            NumberForm::Decimal { scale } => Type::Numeric(Some((LARGEST_PRECISION, scale))),
            NumberForm::Text => Type::Text,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::NumberForm::{Decimal, Text};
    use super::*;

    fn choose(published: Option<NumberForm>, whole: u64, fraction: u64) -> NumberForm {
        NumberForm::choose(published, Digits { whole, fraction })
    }

    #[test]
    fn numbers_are_decimals_while_38_digits_hold_them() {
        assert_eq!(choose(None, 36, 2), Decimal { scale: 2 });
        assert_eq!(choose(None, 37, 2), Text);
        assert_eq!(choose(None, 1, 100_000), Text);
    }

    #[test]
    fn a_published_decimal_changes_only_if_it_must() {
        let cents = Decimal { scale: 2 };

        assert_eq!(choose(Some(cents), 5, 0), cents);
        assert_eq!(choose(Some(cents), 5, 3), Decimal { scale: 3 });
        assert_eq!(choose(Some(cents), 38, 0), Decimal { scale: 0 });
        assert_eq!(choose(Some(Text), 1, 0), Decimal { scale: 0 });
    }
}
