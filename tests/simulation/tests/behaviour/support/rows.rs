//! The table of providers. Each folder of fixtures has a `row.toml`, which says what Sika should make of them.

use std::{fs, path::Path, sync::LazyLock};

use sika_simulator::{Feature, Format};

use super::*;

pub struct Row {
    pub provider: &'static str,
    pub source: &'static str,
    pub format: &'static Format,
    /// Its folder among the fixtures.
    folder: String,
    pub id: &'static str,
    /// The amount as the fixtures write it, and as Sika should read it.
    pub amount: (&'static str, i64),
    pub reference: Option<&'static str>,
    pub provider_reference: Option<&'static str>,
    /// The part of a lookup's URL by which it is known. Most hold the id.
    lookup_url: &'static str,
    pub signs_a_time: bool,
    /// It has no `other.json`.
    pub tells_only_of_payments: bool,
    /// How a live event becomes a test one.
    pub test_mode: Option<(&'static str, &'static str)>,
    /// Fields that a payment can do without.
    pub optional: Vec<&'static str>,
    /// The ways in which Sika starts a payment there.
    pub starts: Vec<Start>,
}

/// One row for each format. A format with no fixtures fails every test that reads this.
pub fn rows() -> &'static [Row] {
    static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| Format::all().map(Row::read).collect());
    &ROWS
}

pub fn row_of(source: &str) -> &'static Row {
    rows().iter().find(|row| row.source == source).unwrap()
}

impl Row {
    fn read(format: &'static Format) -> Self {
        let folder = match Format::named(format.provider).variant {
            Some((_, name, variant)) if variant.source_name == format.source_name => {
                format!("{}/{name}", format.provider)
            }
            _ => format.provider.to_owned(),
        };
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../fixtures/providers/{folder}/row.toml"));
        let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let row: &'static Value = Box::leak(toml::from_str(&text).unwrap());
        let texts = |name| row[name].as_array().into_iter().flatten().filter_map(Value::as_str);
        Self {
            provider: format.provider,
            source: format.source_name,
            format,
            folder,
            id: row["id"].as_str().unwrap(),
            amount: (row["amount_text"].as_str().unwrap(), row["amount_minor"].as_i64().unwrap()),
            reference: row["reference"].as_str(),
            provider_reference: row["provider_reference"].as_str(),
            lookup_url: row["lookup_url"].as_str().or(row["id"].as_str()).unwrap(),
            signs_a_time: row["signs_a_time"] == true,
            tells_only_of_payments: row["tells_only_of_payments"] == true,
            test_mode: texts("test_mode").zip(texts("test_mode").skip(1)).next(),
            optional: texts("optional").collect(),
            starts: row["starts"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|way| Start::read(format.source_name, way))
                .collect(),
        }
    }

    pub fn key(&self) -> Key {
        key(self.source, self.id)
    }

    pub fn fixture(&self, name: &str) -> String {
        fixture(&self.folder, name)
    }

    pub fn callback(&self, body: &str) -> Callback {
        let path_id = self.format.has(Feature::IdInPath).then(|| self.id.to_owned());
        Callback { path_id, ..Callback::of(body.into()) }
    }

    /// A world whose provider knows the payment as the lookup fixture does, after `change`.
    pub fn world(&self, change: &dyn Fn(&str) -> String) -> World {
        let world = world_of(&[self.source]);
        if self.provider != "generic" {
            world.script(self.lookup_url, 200, &change(&self.fixture("lookup")));
            world.script("/refund?", 200, r#"{"status":true,"data":[]}"#);
        }
        world
    }

    /// Sends the named fixtures in turn, each after `change`.
    pub fn play(&self, names: &[&str], change: &dyn Fn(&str) -> String) -> World {
        let mut world = self.world(change);
        if self.format.has(Feature::NoAmounts) {
            world.register_for(&self.key(), self.amount.1, None);
        }
        for name in names {
            assert_eq!(world.post(self.source, &self.callback(&change(&self.fixture(name)))), 200);
            world.run_for(SECOND * 3);
        }
        world
    }
}
