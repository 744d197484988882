//! Somebody who claims that sales were paid: with a guessed secret, or with a token that has leaked.

use fastrand::Rng;
use sika_core::{Secret, SourceName, money::Money, time::SECOND};
use sika_simulator::{Account, Feature, Sale, Step, Style};

use crate::Outside;

/// The sales of a flood are numbered from here, far above the real ones.
const FLOOD_NUMBERS: u64 = 800_000_000;

/// Sends the webhooks that `sale` would have if it were paid now.
pub(super) fn claim_success(outside: &Outside, source: &SourceName, sale: Sale) {
    let mut forger = outside.state().accounts[source].source.clone();
    if outside.state().accounts[source].format.has(Feature::Signed) {
        forger.webhook_secrets = Secret::list("whsec_Z3Vlc3M");
    }
    let (mut account, id, now) = (Account::new(forger.clone()), sale.id.clone(), outside.now());
    account.open(sale);
    for callback in account.step(&id, Step::Approve, now) {
        outside.state().count("forgery");
        let (path, headers) = (callback.secret_path(&forger), callback.headers(&forger, now));
        while outside.ingest(source, &path, &headers, &callback.body) == 503 {}
    }
}

/// Claims success for up to 150 made-up sales within seconds, at a source whose callbacks are not signed.
pub(super) async fn flood(outside: Outside, mut random: Rng) {
    outside.sleep(SECOND * random.u32(..3000)).await;
    let unsigned: Vec<_> = {
        let state = outside.state();
        let accounts = state.accounts.iter().filter(|(_, account)| !account.format.has(Feature::Signed));
        accounts.map(|(name, account)| (name.clone(), account.format)).collect()
    };
    let Some((source, format)) = random.choice(unsigned) else { return };
    outside.state().count("flood");
    let money = Money { minor: 10_000, currency: format.currencies[0].parse().expect("a real currency") };
    for number in FLOOD_NUMBERS..FLOOD_NUMBERS + random.u64(30..=150) {
        let id = format.id(number, Style::Plain);
        claim_success(&outside, &source, Sale::new(id, Some("forged".into()), money, outside.now()));
        outside.sleep(SECOND / 1000 * random.u32(..50)).await;
    }
}
