//! All that runs early or side by side, for speed. The commits are the same without it.

mod proof;
mod request;
mod weed;
mod workers;

pub use proof::Early;
pub use request::is_next_round_certain;

use self::workers::Workers;
use super::current::Current;
use crate::error::Result;
use crate::gate::Gate;

/// Fewer candidates are not worth another worktree.
const PARALLEL_FROM: usize = 4;
/// From here on, other work is worth doing beside a run of the suite.
const SLOW_SUITE_SECONDS: f64 = 2.0;

#[derive(Default)]
pub struct Ahead {
    workers: Workers,
}

impl Ahead {
    /// Does `work` on each of `items`, in several worktrees if they are many.
    pub fn map<I: Sync, T: Send>(
        &mut self,
        now: Current,
        items: &[I],
        work: impl Fn(Gate, &I) -> T + Sync,
    ) -> Result<Vec<T>> {
        if items.len() < PARALLEL_FROM {
            return Ok(items.iter().map(|item| work(now.gate(), item)).collect());
        }
        self.workers.follow(now)?;
        Ok(self.workers.map(now.gate(), items, work))
    }
}

/// By its latest run, since the baseline also pays for a cold start.
fn suite_is_slow(now: Current) -> bool {
    let latest = now.read(|summary| Some(summary.commits().next_back()?.1.suite_seconds));
    let baseline = &now.session.baseline.suites[now.target.unit];
    let at_first = (baseline.cases > 0).then_some(baseline.elapsed.as_secs_f64());
    latest.or(at_first) > Some(SLOW_SUITE_SECONDS)
}
