//! Seeded property tests that feed every parser damaged input.

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};

use crate::support::*;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}

const SCRAPS: [&str; 14] = [
    "",
    "null",
    "-",
    "\"",
    "{}",
    "[",
    ",",
    "1e999",
    "\\u0000",
    "é",
    "99999999999999999999",
    " ",
    ".",
    "true",
];

/// Replaces a few bytes here and there with scraps of JSON.
fn damage(text: &str, cuts: &[(Index, usize, Index)]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (at, length, scrap) in cuts {
        let start = at.index(bytes.len() + 1);
        bytes.splice(start..(start + length).min(bytes.len()), scrap.get(&SCRAPS).bytes());
    }
    bytes
}

fn cuts() -> impl Strategy<Value = Vec<(Index, usize, Index)>> {
    prop::collection::vec((any::<Index>(), 0..8usize, any::<Index>()), 1..4)
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_damaged_body_or_lookup_answer_causes_a_panic_or_is_lost(row in 0..rows().len(), name in prop::sample::select(&["approved", "failed"][..]), body in cuts(), answer in cuts()) {
        let row = &rows()[row];
        let mut world = row.world(&|text| String::from_utf8_lossy(&damage(text, &answer)).into_owned());
        let callback = Callback { body: damage(&row.fixture(name), &body), ..row.callback("") };
        prop_assert_eq!(world.post(row.source, &callback), 200);
        world.run_for(SECOND * 3);
        let (payments, letters) = (world.calls("put").min(1), world.state().dead_letters.len() as u64);
        prop_assert_eq!(payments + letters + world.counted(Metric::Ignored), 1, "recorded, kept or counted");
    }

    #[test]
    fn nothing_is_authentic_once_its_body_or_proof_has_changed(row in 0..rows().len(), part in any::<Index>(), cuts in cuts()) {
        let row = &rows()[row];
        let world = row.world(&str::to_owned);
        let (source, text) = (world.state().account(row.source).source.clone(), row.fixture("approved"));
        let callback = Callback::of(text.clone().into());
        let mut headers = callback.headers(&source, world.now());
        headers.retain(|(name, _)| name != "content-type");
        let (mut path, mut body) = (callback.secret_path(&source), text);
        let mut parts: Vec<&mut String> = headers.iter_mut().map(|(_, value)| value).collect();
        parts.extend(source.is_signed().then_some(&mut body));
        parts.extend((!path.is_empty()).then_some(&mut path));
        let part = parts.swap_remove(part.index(parts.len()));

        // Every letter and digit of a proof counts, so losing or changing one must be fatal. Additions need not be.
        let damaged = String::from_utf8_lossy(&damage(part, &cuts)).into_owned();
        let mut rest = damaged.chars();
        let has_lost_something = !part.chars().filter(char::is_ascii_alphanumeric).all(|kept| rest.any(|c| c == kept));
        *part = damaged;
        let status = world.ingest(&source.name, &path, &headers, body.as_bytes());
        prop_assert!(status == 401 || !has_lost_something);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn amounts_that_do_not_fit_are_refused_by_name_and_never_rounded(row in 0..rows().len(), kind in 0..3usize, whole in 1..100_000u32, digit in 1..10u8, quoted: bool) {
        let row = &rows()[row];
        prop_assume!(!row.format.has(Feature::NoAmounts));
        let (amount, cause) = match kind {
            0 => (format!("-{whole}"), "is negative"),
            1 => (format!("{whole}.00{digit}"), "is too precise"),
            _ => (format!("{whole}000000000000000{digit}"), "is too large"),
        };
        let amount = if quoted { format!("\"{amount}\"") } else { amount };
        let world = row.play(&["approved"], &|text| edit(text, row.amount.0, &amount));

        let state = world.state();
        let notes = state.record(&row.key()).into_iter().flat_map(|record| &record.history.notes).map(|note| &note.text);
        let mut said = state.dead_letters.iter().flat_map(|letter| &letter.reason).chain(notes);
        prop_assert!(said.any(|text| text.contains("amount") && text.contains(cause)));
        prop_assert!(state.shop.is_empty());
    }
}
