//! Asking for a page again, with fewer rows, when its answer is too large to take.

use std::fmt;

use sika_core::wire::Response;

use crate::api::CallError;

/// How many times smaller each further try is.
const SHRINK_BY: usize = 5;

/// Calls `send` with a page size: first `most`, then ever smaller ones down to 1, until an answer fits.
/// It gives that answer, and the size that it was asked with.
pub(crate) async fn fitting<Sending>(
    most: usize,
    send: impl Fn(usize) -> Sending,
) -> Result<(Response, usize), CallError>
where
    Sending: Future<Output = Result<Response, CallError>>,
{
    let mut size = most;
    loop {
        match send(size).await {
            Err(CallError::TooLarge(_)) if size > 1 => size = size.div_ceil(SHRINK_BY),
            result => return Ok((result?, size)),
        }
    }
}

/// A place in a list whose pages have numbers. A number means nothing without the size of the pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NumberedPage {
    /// Counted from 1.
    pub number: u64,
    pub size: usize,
}

impl NumberedPage {
    pub fn first(size: usize) -> Self {
        Self { number: 1, size }
    }

    /// The place that `cursor` names, else the first. A cursor with no size has `usual_size`.
    pub fn at(cursor: Option<&str>, usual_size: usize) -> Self {
        let cursor = cursor.unwrap_or_default();
        let (number, size) = cursor.split_once(' ').unwrap_or((cursor, ""));
        Self { number: number.parse().unwrap_or(1), size: size.parse().unwrap_or(usual_size) }
    }

    pub fn next(self) -> Self {
        Self { number: self.number + 1, ..self }
    }

    /// Gets this page with `send`, and says which page the answer is.
    ///
    /// If this one is too large, that is the first page of a smaller size. A provider may give fewer rows on a page than
    /// were asked for, so working out which smaller page comes next could skip some. Reading rows again is safe.
    pub async fn fetch<Sending>(self, send: impl Fn(Self) -> Sending) -> Result<(Response, Self), CallError>
    where
        Sending: Future<Output = Result<Response, CallError>>,
    {
        let of_size = |size| if size == self.size { self } else { Self::first(size) };
        let (response, size) = fitting(self.size, |size| send(of_size(size))).await?;
        Ok((response, of_size(size)))
    }
}

/// The cursor that [`NumberedPage::at`] reads.
impl fmt::Display for NumberedPage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.number, self.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_has_its_page_s_number_and_may_have_its_size() {
        let places = [None, Some("3"), Some("3 20")].map(|cursor| NumberedPage::at(cursor, 100).to_string());
        assert_eq!(places, ["1 100", "3 100", "3 20"]);
    }
}
