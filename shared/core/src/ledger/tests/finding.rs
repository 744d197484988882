//! What leads a search to a payment: the partitions of its reference, and the pointer from its payer's address.

use super::*;

fn paid_by(email: &str) -> Observation {
    Observation { email: Some(email.into()), ..paid(9000) }
}

fn missing_pointer(case: &Case) -> Option<Pointer> {
    Pointer::missing_for(case.record(), case.policy.retention)
}

/// The writer stores the pointer that is missing.
fn store_pointer(case: &mut Case) -> Pointer {
    let pointer = missing_pointer(case).unwrap();
    case.stored.as_mut().unwrap().note_pointer(&pointer);
    assert_eq!(missing_pointer(case), None);
    pointer
}

#[test]
fn references_share_a_partition_only_if_they_have_the_same_plain_form() {
    for (one, other, is_shared) in
        [("#Order-1042", "order 1042", true), ("order-1042", "order-1043", false), ("---", "###", false)]
    {
        assert_eq!(
            Partition::of_reference(one) == Partition::of_reference(other),
            is_shared,
            "{one} {other}"
        );
    }
    let [earlier, present] = Partition::with_payments_for("Order-1");
    assert_eq!((earlier.value.as_str(), present), ("Order-1", Partition::of_reference("order1")));
}

#[test]
fn only_a_payment_with_an_address_has_a_pointer_and_any_letter_case_leads_to_it() {
    assert_eq!(missing_pointer(&Case::sold()), None);

    let mut case = Case::new();
    let pointer = store_pointer(case.webhook(paid_by("Payer@Example.com")));
    assert_eq!(
        (pointer.hash, pointer.key, pointer.created_at),
        (TextHash::of("payer@example.com"), case.key, start())
    );

    let mut alias = Case::new();
    alias.webhook(Observation { outcome: Some(Outcome::Pending), ..paid_by("payer@example.com") });
    assert_eq!(missing_pointer(alias.input(Input::AliasOf("other".parse().unwrap()))), None);
}

#[test]
fn a_pointer_outlives_its_payment_and_is_stored_again_once_in_64_days() {
    let mut case = Case::new();
    let mut pointer = store_pointer(case.webhook(paid_by("payer@example.com")).deliver());
    let mut stored_again = 0;
    for _ in 0..128 {
        if missing_pointer(case.wait(DAY).look_up(paid(9000))).is_some() {
            pointer = store_pointer(&mut case);
            stored_again += 1;
        }
        let margin = pointer.expires_at.unwrap().since(case.record().expires_at().unwrap());
        assert!((days(64)..=days(128)).contains(&margin), "{margin:?}");
    }
    assert_eq!(stored_again, 2);
}

#[test]
fn a_pointer_does_not_expire_while_its_payment_waits_for_a_person() {
    type Trouble = fn(&mut Case) -> &mut Case;
    let troubles: [Trouble; 2] = [
        |case| case.deliver().webhook(only(dispute("d", Pending, 1))),
        |case| (0..15).fold(case, |case, _| case.wait(HOUR * 12).attempt(false, None)),
    ];
    for trouble in troubles {
        let mut case = Case::new();
        assert!(store_pointer(case.webhook(paid_by("payer@example.com"))).expires_at.is_some());
        assert!(!case.record().needs_attention());
        assert_eq!(store_pointer(trouble(&mut case)).expires_at, None);
        assert!(case.record().needs_attention());
    }
}
