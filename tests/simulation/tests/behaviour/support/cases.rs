//! Running one test on several inputs.

use std::{
    fmt::Debug,
    panic::{AssertUnwindSafe, catch_unwind},
};

/// Runs `test` on every case, and names all those that fail.
#[track_caller]
pub fn for_each<Case: Debug>(cases: impl IntoIterator<Item = Case>, test: impl Fn(Case)) {
    let mut failed = Vec::new();
    for case in cases {
        let name = format!("{case:?}");
        if catch_unwind(AssertUnwindSafe(|| test(case))).is_err() {
            eprintln!("that was the case {name}");
            failed.push(name);
        }
    }
    assert!(failed.is_empty(), "failed cases: {}", failed.join("; "));
}

/// Each of `left` with each of `right`.
pub fn pairs<A: Clone, B: Clone>(
    left: impl IntoIterator<Item = A>,
    right: impl IntoIterator<Item = B> + Clone,
) -> Vec<(A, B)> {
    left.into_iter().flat_map(|a| right.clone().into_iter().map(move |b| (a.clone(), b))).collect()
}

/// Every order of the places from 0 up to `count`.
pub fn orders_of(count: usize) -> Vec<Vec<usize>> {
    let Some(last) = count.checked_sub(1) else { return vec![Vec::new()] };
    let with_last_at = |(mut order, place): (Vec<usize>, usize)| {
        order.insert(place, last);
        order
    };
    pairs(orders_of(last), 0..count).into_iter().map(with_last_at).collect()
}
