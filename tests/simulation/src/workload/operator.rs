//! The operator changes the settings, moves payments, and releases those that were withheld.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use fastrand::Rng;
use serde_json::json;
use sika_core::{
    Key, Reference, SourceName, Timestamp,
    ledger::Mover,
    time::{DAY, MINUTE, SECOND},
};
use sika_settings::{KnownSources, Settings};
use sika_simulator::{Feature, Format};

use super::{desk::Desk, diary::Diary, restore::Restore, typist};
use crate::{Outside, Sabotage, settings};

/// The settings that the operator chooses.
#[derive(Clone, Debug)]
pub(super) struct Choices {
    /// The names of the sources, or none for all of them.
    pub sources: &'static [&'static str],
    pub retention_days: u32,
    pub deliver: bool,
    pub start_at: BTreeMap<SourceName, Timestamp>,
    /// The sources whose API key is missing.
    pub keyless: BTreeSet<SourceName>,
    /// Whether a source whose list needs currencies is told which.
    pub names_currencies: bool,
}

impl Choices {
    /// What `sika init` leaves, with every key.
    pub fn plain(sources: &'static [&'static str], names_currencies: bool) -> Self {
        Self {
            sources,
            retention_days: 400,
            deliver: true,
            start_at: BTreeMap::new(),
            keyless: BTreeSet::new(),
            names_currencies,
        }
    }

    pub fn settings(&self) -> Settings {
        settings(|file, secrets| {
            file["retention_days"] = self.retention_days.into();
            file["destination"]["deliver"] = self.deliver.into();
            file["sources"]["generic"]["fields"] = json!({ "refunded": "/refunded" });
            for name in typist::SOURCES {
                file["sources"][name]["typed_references"] = true.into();
                file["sources"][name]["reference_prefix"] = typist::PREFIX.into();
            }
            for source in file["sources"].as_object_mut().into_iter().flat_map(|sources| sources.values_mut())
            {
                let currencies = Format::named(source["provider"].as_str().unwrap_or_default()).currencies;
                let named = source.as_object_mut().and_then(|source| source.remove("currencies"));
                if named.is_some() && self.names_currencies {
                    source["currencies"] = json!(currencies);
                }
            }
            if let Some(sources) = file["sources"].as_object_mut().filter(|_| !self.sources.is_empty()) {
                sources.retain(|name, _| self.sources.contains(&name.as_str()));
            }
            for (name, start) in &self.start_at {
                file["sources"][name.as_str()]["start_at"] = json!(start);
            }
            for name in &self.keyless {
                secrets.remove(&format!("SIKA_{}_API_KEY", name.as_str().to_uppercase()));
            }
        })
    }
}

/// Changes the settings of one world.
#[derive(Clone)]
pub(super) struct Operator {
    pub outside: Outside,
    pub diary: Rc<RefCell<Diary>>,
    pub restore: Restore,
}

impl Operator {
    /// Sets Sika up. Some sources get a `start_at`, and some of those that can do without a key have none.
    pub fn set_up(outside: Outside, mut choices: Choices, restore: Restore, random: &mut Rng) -> Self {
        let operator =
            Self { outside, diary: Rc::new(Diary { restore, ..Diary::default() }.into()), restore };
        for name in operator.sources() {
            if random.u8(..4) == 0 {
                choices.start_at.insert(name, operator.outside.now() - DAY * random.u32(..3));
            }
        }
        choices.keyless = operator.optional_keys().into_iter().filter(|_| random.u8(..6) == 0).collect();
        operator.put_in_force(choices);
        operator
    }

    fn sources(&self) -> Vec<SourceName> {
        self.outside.state().accounts.keys().cloned().collect()
    }

    /// The sources that have an API, and can run without its key.
    fn optional_keys(&self) -> Vec<SourceName> {
        let state = self.outside.state();
        let is_optional = |format: &Format| format.has(Feature::Signed) && !format.has(Feature::NoApi);
        let accounts = state.accounts.iter().filter(|(_, account)| is_optional(account.format));
        accounts.map(|(name, _)| name.clone()).collect()
    }

    fn put_in_force(&self, choices: Choices) {
        let mut diary = self.diary.borrow_mut();
        diary.settings.push((self.outside.now(), choices));
        let mut state = self.outside.state();
        let settings = if state.sabotage == Some(Sabotage::IgnoredSettings) {
            Choices { retention_days: 90, ..Choices::plain(diary.latest().sources, true) }.settings()
        } else {
            let settings = diary.latest().settings().with_history(KnownSources::default(), diary.set_up_at());
            settings.expect("no source changes its provider")
        };
        state.settings = settings.into();
        state.count("settings change");
    }

    fn change(&self, change: impl FnOnce(&mut Choices)) {
        let mut choices = self.diary.borrow().latest().clone();
        change(&mut choices);
        self.put_in_force(choices);
    }

    /// Assigns a payment once, and only one that `sika show` says is paid.
    pub async fn assign(&self, key: &Key, order: &Reference, mover: Mover) {
        let Self { outside, diary, restore } = self;
        // A command that runs through a restore would have read one table and written to another.
        if restore.undoes(outside.now(), outside.now() + MINUTE * 5) {
            restore.wait(outside).await;
        }
        let found = outside.engine().store().get_payment(key).await.ok().flatten();
        let is_paid =
            found.is_some_and(|stored| stored.value.key == *key && stored.value.status().is_collected());
        if !is_paid || outside.state().assignments.contains_key(key) {
            return;
        }
        let outcome = outside.assign(key, order, mover).await;
        if outcome.is_ok() {
            let mut diary = diary.borrow_mut();
            diary.moved.insert(key.clone(), order.clone());
            diary.forced.extend((mover == Mover::Force).then(|| key.clone()));
        }
        outside.state().count(if outcome.is_ok() { "assignment" } else { "refused assignment" });
    }

    /// Releases about half of the withheld payments that a concern asks about. The others stay for the judge.
    pub async fn release(self) {
        let engine = self.outside.engine();
        let desk = Desk::read(engine.clone()).await.expect("the faults have ended");
        let is_wanted =
            |key: &&Key| key.transaction_id.as_str().bytes().last().is_some_and(|last| last % 2 == 0);
        for key in desk.withheld_with_a_concern().filter(is_wanted) {
            self.diary.borrow_mut().released.entry(key.clone()).or_insert(self.outside.now());
            self.outside.state().count("release");
            engine.registry().release(key).await.expect("the faults have ended");
        }
    }

    /// Makes changes at random until `end`. Delivery is on again by then, and a key that went missing is back.
    pub async fn meddle(self, mut random: Rng, end: Timestamp) {
        while self.outside.now() + MINUTE * 25 < end {
            self.outside.sleep(SECOND * random.u32(1..900)).await;
            let lasting = SECOND * random.u32(1..600);
            let source = random.choice(self.sources()).expect("the world has sources");
            let optional = random.choice(self.optional_keys());
            let missing = random.choice(self.diary.borrow().latest().keyless.clone());
            match random.u8(..6) {
                0 => self.change(|choices| choices.retention_days += random.u32(1..200)),
                1 => {
                    let starts =
                        [self.outside.now(), self.diary.borrow().set_up_at() - DAY * random.u32(..4)];
                    self.change(|choices| _ = choices.start_at.insert(source, starts[random.usize(..2)]));
                }
                2 => self.change(|choices| _ = choices.start_at.remove(&source)),
                3 => {
                    self.change(|choices| choices.deliver = false);
                    self.outside.sleep(lasting).await;
                    self.change(|choices| choices.deliver = true);
                }
                _ if missing.is_some() => {
                    self.change(|choices| choices.keyless.retain(|name| Some(name) != missing.as_ref()))
                }
                _ => {
                    let Some(optional) = optional else { continue };
                    self.change(|choices| _ = choices.keyless.insert(optional.clone()));
                    self.outside.sleep(lasting).await;
                    self.change(|choices| _ = choices.keyless.remove(&optional));
                }
            }
        }
    }
}
