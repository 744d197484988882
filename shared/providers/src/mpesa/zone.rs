//! The time zone of Pull's rows. A time that ends in `Z` should be UTC, but it can be Kenyan time all the same.

use sika_core::{
    Timestamp,
    json::Object,
    time::{SECOND, Window},
};

use super::daraja::AHEAD_OF_UTC;

/// What one list means by a `Z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    Utc,
    Kenyan,
}

impl Zone {
    pub const BOTH: [Self; 2] = [Self::Utc, Self::Kenyan];

    /// Its name in a cursor.
    pub fn name(self) -> &'static str {
        match self {
            Self::Utc => "utc",
            Self::Kenyan => "kenyan",
        }
    }

    /// When `row` was paid, if its list has this zone. A time with no zone at all is always Kenyan.
    pub fn paid_at(self, row: &Object<'_>) -> Option<Timestamp> {
        let (text, as_written) = (row.text("trxDate")?, row.time("trxDate")?);
        let is_kenyan = if text.ends_with('Z') { self == Self::Kenyan } else { !text.contains('+') };
        Some(if is_kenyan { as_written - AHEAD_OF_UTC } else { as_written })
    }

    /// The zone in which more of `rows` fall in the time that they were `asked` for, if that differs.
    pub fn that_fits(rows: &[Object<'_>], asked: Window) -> Option<Self> {
        let asked = Window { from: asked.from - SECOND, to: asked.to + SECOND };
        let [utc, kenyan] = Self::BOTH.map(|zone| {
            rows.iter().filter_map(|row| zone.paid_at(row)).filter(|&at| asked.contains(at)).count()
        });
        (utc != kenyan).then_some(if utc > kenyan { Self::Utc } else { Self::Kenyan })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reported_form_of_time_gives_the_same_instant() {
        let morning = Window {
            from: "2026-10-05T09:00:00Z".parse().unwrap(),
            to: "2026-10-05T10:00:00Z".parse().unwrap(),
        };
        for (text, zone) in [
            ("2026-10-05T12:30:21+03:00", None),
            ("2026-10-05T09:30:21Z", Some(Zone::Utc)),
            ("2026-10-05T12:30:21Z", Some(Zone::Kenyan)),
            ("2026-10-05 12:30:21", None),
        ] {
            let body = format!(r#"{{"trxDate":"{text}"}}"#);
            let rows = [Object::parse(body.as_bytes()).unwrap()];
            assert_eq!(Zone::that_fits(&rows, morning), zone, "{text}");
            let at = zone.unwrap_or(Zone::Utc).paid_at(&rows[0]).unwrap();
            assert_eq!(at.to_the_second(), "2026-10-05T09:30:21Z", "{text}");
        }
    }
}
