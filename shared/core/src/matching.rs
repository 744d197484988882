//! How a source's payments find their orders.

use crate::text::plain_form;

/// What the settings say of a source's references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matching {
    /// Whether each of its payments is meant to have an order, so that one with none is a concern.
    pub has_orders: bool,
    /// Who writes its references.
    pub references: References,
}

/// Who writes a source's references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum References {
    /// The shop's program, so only the exact one is meant.
    Exact,
    /// The payer, in any spelling.
    Typed {
        /// The plain form of what a payer may leave out at the start. It is empty if there is no such thing.
        prefix: String,
    },
}

impl Matching {
    /// That of most sources.
    pub const USUAL: Self = Self { has_orders: true, references: References::Exact };

    /// Whether a payment goes to the one order that fits its reference.
    pub fn is_typed(&self) -> bool {
        self.references != References::Exact
    }

    /// The plain form of what a payer may leave out at the start, if there is such a thing.
    pub fn prefix(&self) -> Option<&str> {
        match &self.references {
            References::Typed { prefix } if !prefix.is_empty() => Some(prefix),
            References::Typed { .. } | References::Exact => None,
        }
    }

    /// The plain forms of the orders that a payment's `reference` fits.
    pub fn orders_meant_by(&self, reference: &str) -> Vec<String> {
        let plain = plain_form(reference);
        if plain.is_empty() {
            return Vec::new();
        }
        let with_prefix = self.prefix().map(|prefix| format!("{prefix}{plain}"));
        [plain].into_iter().chain(with_prefix).collect()
    }

    /// Whether a payment's `reference` may mean `order`.
    pub fn fits(&self, reference: &str, order: &str) -> bool {
        self.orders_meant_by(reference).contains(&plain_form(order))
    }

    /// The plain forms of the references that fit `order`.
    pub fn forms_for(&self, order: &str) -> Vec<String> {
        let forms = [plain_form(order)].into_iter().chain(self.other_forms_of(order));
        forms.filter(|form| self.fits(form, order)).collect()
    }

    /// The plain forms, besides its own, under which a payment can be that bears on `order`: one that was typed with
    /// no prefix, and one that was typed as `order` and has gone to the order with the prefix.
    pub fn other_forms_of(&self, order: &str) -> Vec<String> {
        let plain = plain_form(order);
        let Some(prefix) = self.prefix().filter(|_| !plain.is_empty()) else { return Vec::new() };
        let without = plain.strip_prefix(prefix).filter(|rest| !rest.is_empty()).map(str::to_owned);
        without.into_iter().chain([format!("{prefix}{plain}")]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_fits_in_any_spelling_and_with_or_without_the_prefix() {
        let school = Matching { references: References::Typed { prefix: "inv".into() }, ..Matching::USUAL };
        let cases = [
            ("inv 1042", "INV-1042", true),
            ("１０４２", "INV-1042", true),
            ("1042", "#1042", true),
            ("INV-1042", "1042", false),
            ("042", "INV-1042", false),
            ("01042", "INV-1042", false),
            ("#", "INV", false),
            ("#", "-", false),
        ];
        for (typed, order, fits) in cases {
            assert_eq!(school.fits(typed, order), fits, "{typed} {order}");
        }
        assert!(!Matching::USUAL.fits("1042", "INV-1042"));
    }
}
