//! When the writer's next round can be asked for beside the suite.

use super::suite_is_slow;
use crate::session::current::Current;
use crate::session::pool::{Entry, Pool};

/// A test that is refused changes the next prompt, so that is sent only when this few are left to prove.
const LAST_FEW: usize = 4;

/// Whether a round will follow once `taken` and the pool's large gains are committed, and the suite
/// is slow enough for it to be worth asking now.
pub fn is_next_round_certain(now: Current, pool: &Pool, taken: &Entry) -> bool {
    let is_large = |entry: &&Entry| now.is_large(pool.gain(now.target, entry));
    let mut waiting = pool.entries.values().chain([taken]);
    let due = waiting.clone().filter(is_large).count();
    is_large(&taken)
        && due <= LAST_FEW
        && suite_is_slow(now)
        && now.iterations_left().is_none_or(|left| left > due)
        && now.settings().goal.is_none()
        && waiting.all(|entry| entry.check_open(now, pool).is_ok())
}
