//! Where the time goes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

/// Seconds by activity. Clones share one tally.
#[derive(Debug, Clone, Default)]
pub struct Timings(Arc<Mutex<BTreeMap<String, f64>>>);

impl Timings {
    pub fn time<T>(&self, activity: &str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        let mut seconds = self.0.lock();
        *seconds.entry(activity.to_owned()).or_default() += started.elapsed().as_secs_f64();
        result
    }

    pub fn seconds(&self) -> BTreeMap<String, f64> {
        self.0.lock().clone()
    }
}
