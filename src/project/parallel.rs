//! How many worktrees a project can use at once, and work that is spread over them.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::Project;

/// Does `work` on each of `items`, with whichever of `workers` is free. The results keep their order.
pub fn in_parallel<W: Send, I: Sync, T: Send>(
    workers: &mut [W],
    items: &[I],
    work: impl Fn(&mut W, &I) -> T + Sync,
) -> Vec<T> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(vec![]));
    let drain = |worker: &mut W| {
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(item) = items.get(index)
        {
            let result = work(worker, item);
            results.lock().push((index, result));
        }
    };
    std::thread::scope(|scope| {
        let mut needed = workers.iter_mut().take(items.len());
        let first = needed.next();
        for worker in needed {
            scope.spawn(|| drain(worker));
        }
        first.map(drain);
    });
    let mut results = results.into_inner();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

impl Project {
    /// How many worktrees to use for a unit, the main one included.
    pub fn jobs(&self, unit: usize) -> usize {
        let settings = &self.settings;
        let mut addresses = settings
            .services
            .iter()
            .chain(settings.env.values())
            .cloned()
            .chain(
                settings
                    .pass_env
                    .iter()
                    .filter_map(|name| std::env::var(name).ok()),
            );
        let shares_a_service = !settings.services.is_empty()
            && !addresses.any(|address| address.contains("TW_LOOP_WORKER"));
        // Another worktree costs a compiled project a whole build, and any project its set-up.
        let is_cheap = settings.setup_command.is_none()
            && self.units[unit].runner().interpreter(&self.tree).is_some();
        match settings.jobs {
            _ if shares_a_service => 1,
            0 if is_cheap && self.tree.has_own_network() => settings.parallel_jobs(),
            0 => 1,
            jobs => jobs,
        }
    }
}
