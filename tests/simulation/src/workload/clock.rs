//! A clock that jumps, and is put right again.

use fastrand::Rng;
use sika_core::time::{SECOND, Window};

use super::{diary::WrongClock, operator::Operator};

/// In seconds, ahead or behind.
const ERRORS: [i64; 6] = [3600, 3600, 900, 120, -120, -3600];

/// Sets every function's clock wrong, once, for up to five minutes of the storm.
pub(super) async fn jump(Operator { outside, diary, .. }: Operator, mut random: Rng) {
    outside.sleep(SECOND * random.u32(60..3000)).await;
    let error_seconds = ERRORS[random.usize(..ERRORS.len())];
    let lasting = SECOND * if random.bool() { 10 } else { random.u32(1..300) };
    let (from, error) = (outside.now(), SECOND * error_seconds.unsigned_abs() as u32);
    diary.borrow_mut().wrong_clock = Some(WrongClock { during: Window { from, to: from + lasting }, error });
    outside.state().count("clock jump");
    outside.set_clock_error(error_seconds * 1000);
    outside.sleep(lasting).await;
    outside.set_clock_error(0);
}
