//! Further worktrees, in which candidates are screened and proven beside the main one.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Context, ErrorKind, Result};
use crate::gate::Gate;
use crate::project::{Project, in_parallel};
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
        let wanted = main.jobs(now.target.unit) - 1;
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
        let others = self.started.iter().flat_map(|(_, projects)| projects);
        let mut projects = Vec::from_iter([main.project].into_iter().chain(others));
        in_parallel(&mut projects, items, |project, item| {
            work(Gate { project, ..main }, item)
        })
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
