//! Runs of whole days, and how they are cut into days, weeks and months.

use jiff::{ToSpan, civil::Date};

/// From one day to another, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Days {
    pub first: Date,
    pub last: Date,
}

impl Days {
    pub fn contains(self, day: Date) -> bool {
        (self.first..=self.last).contains(&day)
    }

    /// The part of these that is also in `other`.
    pub fn within(self, other: Self) -> Self {
        Self { first: self.first.max(other.first), last: self.last.min(other.last) }
    }

    /// In words. A whole month goes by its name.
    pub fn name(self) -> String {
        if self.first == self.last {
            self.first.strftime("%a %-d %b %Y").to_string()
        } else if self == By::Month.around(self.first) {
            self.first.strftime("%B %Y").to_string()
        } else {
            format!("{} to {}", self.first.strftime("%-d %b %Y"), self.last.strftime("%-d %b %Y"))
        }
    }
}

/// What one row of sales stands for.
#[derive(Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum By {
    #[default]
    Day,
    /// From Monday to Sunday.
    Week,
    Month,
}

impl By {
    /// The day, week or month that has `day`.
    pub fn around(self, day: Date) -> Days {
        match self {
            Self::Day => Days { first: day, last: day },
            Self::Week => {
                let monday = day.saturating_sub(day.weekday().to_monday_zero_offset().days());
                Days { first: monday, last: monday.saturating_add(6.days()) }
            }
            Self::Month => Days { first: day.first_of_month(), last: day.last_of_month() },
        }
    }

    /// Where a list begins that ends on `last`. It always holds that day's week and month.
    pub fn usual_start(self, last: Date) -> Date {
        let back = match self {
            Self::Day => 30.days(),
            Self::Week => 11.weeks(),
            Self::Month => 11.months(),
        };
        self.around(last.saturating_sub(back)).first
    }

    /// The rows of `days`, oldest first. The first and the last may be cut short.
    pub fn rows(self, days: Days) -> impl Iterator<Item = Days> {
        let next = move |row: &Days| {
            row.last.tomorrow().ok().filter(|&day| day <= days.last).map(|day| self.around(day))
        };
        std::iter::successors(Some(self.around(days.first)), next).map(move |row| row.within(days))
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn weeks_and_months_are_cut_at_the_ends_of_the_range_and_say_so() {
        let days = Days { first: date(2026, 11, 26), last: date(2027, 1, 1) };
        let names = |by: By| by.rows(days).map(Days::name).collect::<Vec<_>>();
        assert_eq!(names(By::Month), ["26 Nov 2026 to 30 Nov 2026", "December 2026", "Fri 1 Jan 2027"]);
        assert_eq!(names(By::Week)[..2], ["26 Nov 2026 to 29 Nov 2026", "30 Nov 2026 to 6 Dec 2026"]);
        assert_eq!(names(By::Day).len(), 37);
    }
}
