//! One sandboxed process that keeps the target loaded.

use std::time::{Duration, Instant};

use crate::error::{Context, Result};
use crate::explore::protocol::{Api, Job, Load, Outcome};
use crate::explore::{Loaded, Place};
use crate::workspace::{self, unpack_once};

/// Workers enforce their own limits on each probe. This one is for a worker that has broken down.
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_STARTS: u32 = 3;

/// It starts when it is first asked, and again after it has broken down.
pub struct Worker {
    /// Picks the hash seed and the setting.
    variation: u32,
    process: Option<workspace::Worker>,
    starts: u32,
}

impl Worker {
    pub fn new(variation: u32) -> Self {
        Self {
            variation,
            process: None,
            starts: 0,
        }
    }

    /// `Api::error` says if the module did not load. With `records`, its tests are run for their calls.
    pub fn start(&mut self, place: Place, records: bool) -> Result<Api> {
        self.starts += 1;
        let failed = |why: String| Api {
            error: Some(why),
            ..Api::default()
        };
        let Place {
            dialect,
            tree,
            module,
            home,
            runner,
            ..
        } = place;
        let Some(command) = runner.interpreter(tree) else {
            return Ok(failed("the project's interpreter is unknown".to_owned()));
        };
        let folder = tree.scratch().join(format!("explore-{}", dialect.name));
        unpack_once(&folder, dialect.worker.iter().copied())?;
        // Other seeds than the gate's, so that the two checks add up.
        let hash_seed = dialect
            .hash_seed
            .map(|name| (name, (100 + self.variation).to_string()));
        let mut process = command
            .args(dialect.worker.first().map(|(name, _)| folder.join(name)))
            .without_services()
            .varied(self.variation)
            .envs(hash_seed)
            .start()?;
        let set_up = tree.set_up();
        let load = Load {
            root: tree.root().as_str(),
            path: module.path.as_str(),
            module: &home.module,
            timers: home.framework.timers.map(|(name, _)| name),
            source: (dialect.variant)(module, None),
            set_up: &set_up,
            home: (home.path.as_str(), &home.header),
            host: runner.host(tree)?,
            runner: &runner.describe().runner,
            records,
        };
        let reply = process.ask(
            &serde_json::to_string(&load).cannot("encode a request")?,
            PATIENCE,
        )?;
        let api = match reply.map(|line| serde_json::from_str::<Api>(&line)) {
            Some(Ok(api)) => api,
            Some(Err(error)) => failed(format!("its description is unreadable: {error}")),
            None => failed(format!(
                "the interpreter stopped. {}",
                process.stderr().trim()
            )),
        };
        if let Some(guards) = dialect.guards.filter(|_| api.error.is_none()) {
            let guards = guards(&Loaded {
                module,
                touches: &api.touches,
                files: tree.files(),
                set_up: &set_up,
                read: &|path| tree.read(path).ok().flatten(),
            });
            let guards = serde_json::to_string(&guards).cannot("encode a request")?;
            process.ask(&guards, PATIENCE)?;
        }
        self.process = api.error.is_none().then_some(process);
        Ok(api)
    }

    /// One outcome for each probe of each job; an invalid one where the process gave none.
    pub fn run(&mut self, place: Place, jobs: &[Job]) -> Result<Vec<Vec<Outcome>>> {
        let probes: usize = jobs.iter().map(|job| job.probes.len()).sum();
        if probes > 0 && self.process.is_none() && self.starts < MAX_STARTS {
            self.start(place, false)?;
        }
        let started = Instant::now();
        let mut replies = if probes > 0 {
            self.ask(jobs)?
        } else {
            Vec::new()
        };
        tracing::debug!(jobs = jobs.len(), probes, elapsed = ?started.elapsed(), "the worker replied");
        replies.resize_with(jobs.len(), Vec::new);
        for (outcomes, job) in replies.iter_mut().zip(jobs) {
            outcomes.resize_with(job.probes.len(), Outcome::default);
        }
        Ok(replies)
    }

    fn ask(&mut self, jobs: &[Job]) -> Result<Vec<Vec<Outcome>>> {
        let Some(process) = &mut self.process else {
            return Ok(Vec::new());
        };
        let reply = process.ask(
            &serde_json::to_string(jobs).cannot("encode a request")?,
            PATIENCE,
        )?;
        match reply.map(|line| serde_json::from_str(&line)) {
            Some(Ok(outcomes)) => Ok(outcomes),
            broken => {
                let cause = broken.and_then(Result::err);
                tracing::debug!(?cause, stderr = process.stderr(), "the worker broke down");
                self.process = None;
                Ok(Vec::new())
            }
        }
    }
}
