//! Further worktrees, in which candidates are screened and proven beside the main one.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Context, ErrorKind, Result};
use crate::gate::Gate;
use crate::project::Project;
use crate::session::current::Current;

#[derive(Default)]
pub struct Workers {
    /// Made on first need. The threads last, since a warm runner dies with the thread that started it.
    started: Option<(ThreadPool, Vec<Project>)>,
    tried: bool,
}

impl Workers {
    /// Brings each worker to the main worktree's commit, starting them if they are worth it for the target.
    pub fn follow(&mut self, now: Current) -> Result<()> {
        let (main, scope) = (&now.session.project, &now.session.scope.paths);
        let wanted = jobs(main, now.target.unit) - 1;
        if wanted > 0 && !std::mem::replace(&mut self.tried, true) {
            let threads = ThreadPoolBuilder::new()
                .num_threads(wanted)
                .build()
                .cannot("start threads")?;
            match (1..=wanted)
                .map(|number| main.replica(number, scope))
                .collect()
            {
                Ok(projects) => self.started = Some((threads, projects)),
                Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
                Err(error) => tracing::debug!("working alone: {error}"),
            }
        }
        for project in self.started.iter_mut().flat_map(|(_, projects)| projects) {
            project.assumed.clear();
            project.tree.checkout(main.tree.commit())?;
        }
        Ok(())
    }

    /// Does `work` on each of `items`, in whichever worktree is free. The results keep their order.
    pub fn map<I: Sync, T: Send>(
        &self,
        main: Gate,
        items: &[I],
        work: impl Fn(Gate, &I) -> T + Sync,
    ) -> Vec<T> {
        let Some((threads, projects)) = self.started.as_ref().filter(|_| items.len() > 1) else {
            return items.iter().map(|item| work(main, item)).collect();
        };
        let (next, results) = (AtomicUsize::new(0), Mutex::new(vec![]));
        let drain = |project: &Project| {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(item) = items.get(index)
            {
                let result = work(Gate { project, ..main }, item);
                results.lock().push((index, result));
            }
        };
        threads.in_place_scope(|scope| {
            projects
                .iter()
                .for_each(|project| scope.spawn(|_| drain(project)));
            drain(main.project);
        });
        let mut results = results.into_inner();
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Runs `here` on this thread and meanwhile, if there is a worker, `aside` in its worktree.
    pub fn beside<A, B: Send>(
        &mut self,
        here: impl FnOnce() -> A,
        aside: impl FnOnce(&mut Project) -> Option<B> + Send,
    ) -> (A, Option<B>) {
        let Some((threads, [project, ..])) = self
            .started
            .as_mut()
            .map(|(threads, projects)| (threads, &mut projects[..]))
        else {
            return (here(), None);
        };
        let mut other = None;
        let own = threads.in_place_scope(|scope| {
            scope.spawn(|_| other = aside(project));
            here()
        });
        (own, other)
    }
}

/// How many worktrees to use for a unit, the main one included.
fn jobs(main: &Project, unit: usize) -> usize {
    let settings = &main.settings;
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
        && main.units[unit].runner().interpreter(&main.tree).is_some();
    match settings.jobs {
        _ if shares_a_service => 1,
        0 if is_cheap && main.tree.has_own_network() => settings.parallel_jobs(),
        0 => 1,
        jobs => jobs,
    }
}
