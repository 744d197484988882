//! A gateway that is described in `sika.toml`: its body is built from the pointers and words given there.

use serde_json::{Value, json};
use sika_providers::{
    Source,
    generic::{Field, Generic, Meaning},
    read_settings,
};

use super::{Format, amount};
use crate::{Feature, Sale, Step};

pub(super) const FORMAT: Format = Format {
    provider: "generic",
    source_name: "generic",
    features: &[
        Feature::Signed,
        Feature::NoApi,
        Feature::NoTimes,
        Feature::Retries,
        Feature::Refunds,
        Feature::PartialRefunds,
        Feature::Reversals,
    ],
    gives_phone: |source| !Field::Phone.pointers(&settings(source)).is_empty(),
    events: |account, sale, step, _| events(&account.source, sale, step),
    ..Format::BASE
};

fn settings(source: &Source) -> Generic {
    read_settings(&source.config.own).expect("a source's settings have been checked")
}

fn events(source: &Source, sale: &Sale, step: Step) -> Vec<Value> {
    let config = &settings(source);
    let meaning = match step {
        Step::Prompt => Meaning::Pending,
        Step::Fail | Step::FailStranger => Meaning::Failed,
        Step::Approve => Meaning::Approved,
        Step::Refund(_) if !Field::Refunded.pointers(config).is_empty() => Meaning::Approved,
        Step::Reverse => Meaning::Reversed,
        _ => return Vec::new(),
    };
    let Some(&status) = meaning.words(config).first() else { return Vec::new() };
    let unit = config.amount_unit.unwrap_or_default();
    // The id comes last, since a gateway may use one field for both it and the reference.
    let fields = [
        (Field::Status, json!(sale.said(status))),
        (Field::Amount, json!(amount(sale.money, unit))),
        (Field::Refunded, json!(amount(sale.part(sale.refunded()), unit))),
        (Field::Currency, json!(sale.money.currency)),
        (Field::Reference, json!(sale.reference)),
        (Field::Phone, json!(format!("+{}", sale.phone_of(sale.latest_payer())))),
        (Field::TransactionId, json!(sale.id)),
    ];
    let mut body = json!({});
    for (pointer, words) in config.only.iter().flatten() {
        place(&mut body, pointer, json!(words.all().first()));
    }
    for (field, value) in fields {
        if let Some(pointer) = field.pointers(config).first() {
            place(&mut body, pointer, value);
        }
    }
    vec![body]
}

/// An array index in the pointer becomes an object's key, which the same pointer reads.
fn place(body: &mut Value, pointer: &str, value: Value) {
    let slot = pointer.split('/').skip(1).fold(body, |parent, step| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[step.replace("~1", "/").replace("~0", "~")]
    });
    *slot = value;
}
