//! The warm worker that has the target loaded, and runs probes against it.

use std::time::{Duration, Instant};

use super::Brief;
use crate::error::{Context, Result};
use crate::explore::protocol::{Api, Detail, Job, Load, Outcome, Probe};
use crate::explore::{Dialect, Edited};
use crate::runner::{RunRequest, Selection};
use crate::workspace::{Worker, interrupt};

/// Workers enforce their own limits on each probe. This one is for a worker that has broken down.
const PATIENCE: Duration = Duration::from_secs(120);
/// Counted budgets do not bound a module whose calls are slow, so each phase also ends by the clock.
const SEARCH_ENDS: Duration = Duration::from_secs(90);
const FAULTS_END: Duration = Duration::from_secs(150);
const MAX_RESTARTS: u32 = 2;
/// Small enough for Ctrl-C and `PATIENCE` to stay meaningful.
const JOBS_PER_MESSAGE: usize = 100;

pub struct Lab<'a> {
    brief: &'a Brief<'a>,
    dialect: &'static Dialect,
    variation: u32,
    worker: Option<Worker>,
    restarts: u32,
    opened: Instant,
}

impl<'a> Lab<'a> {
    /// `variation` picks the hash seed and time zone. `Api::error` says if the module did not load.
    pub fn open(
        brief: &'a Brief<'a>,
        dialect: &'static Dialect,
        variation: u32,
    ) -> Result<(Self, Api)> {
        let mut lab = Self {
            brief,
            dialect,
            variation,
            worker: None,
            restarts: 0,
            opened: Instant::now(),
        };
        let api = lab.start()?;
        Ok((lab, api))
    }

    fn start(&mut self) -> Result<Api> {
        let failed = |why: String| Api {
            error: Some(why),
            ..Api::default()
        };
        let Brief {
            tree,
            module,
            home,
            runner,
            ..
        } = self.brief;
        let Some(mut command) = runner.interpreter(tree) else {
            return Ok(failed("the project's interpreter is unknown".to_owned()));
        };
        let folder = tree.scratch().join("explore");
        std::fs::create_dir_all(&folder).cannot(format!("create {folder}"))?;
        for (at, (name, text)) in self.dialect.worker.iter().enumerate() {
            let path = folder.join(name);
            std::fs::write(&path, text).cannot(format!("write {path}"))?;
            if at == 0 {
                command = command.arg(path);
            }
        }
        let request = RunRequest {
            variation: self.variation,
            ..RunRequest::new(Selection::Suite, PATIENCE)
        };
        for (name, value) in request.variation_env() {
            command = command.env(name, value);
        }
        if let Some(name) = self.dialect.hash_seed {
            // Other seeds than the gate's, so that the two checks add up.
            command = command.env(name, (100 + self.variation).to_string());
        }
        let mut worker = command.without_services().start()?;
        let load = Load {
            root: tree.root().as_str(),
            path: module.path.as_str(),
            module: &home.module,
            framework: &home.framework,
            source: (self.dialect.variant)(module, None),
        };
        let reply = worker.ask(
            &serde_json::to_string(&load).cannot("encode a request")?,
            PATIENCE,
        )?;
        let api = match reply.map(|line| serde_json::from_str::<Api>(&line)) {
            Some(Ok(api)) => api,
            Some(Err(error)) => failed(format!("its description is unreadable: {error}")),
            None => failed(format!(
                "the interpreter stopped. {}",
                worker.stderr().trim()
            )),
        };
        self.worker = api.error.is_none().then_some(worker);
        Ok(api)
    }

    /// A job that runs `probes` with one function changed.
    pub fn edited(&self, edited: Edited, probes: Vec<Probe>, steps: u64) -> Job {
        Job {
            variant: Some((self.dialect.variant)(self.brief.module, Some(edited))),
            probes,
            detail: Detail::Result,
            steps,
        }
    }

    pub fn has_time_to_search(&self) -> bool {
        self.opened.elapsed() < SEARCH_ENDS
    }

    /// As `run`, for trials that only refine a choice: once time is up, their outcomes are invalid.
    pub fn run_while_in_time(&mut self, jobs: &[Job]) -> Result<Vec<Vec<Outcome>>> {
        let mut all = Vec::new();
        for jobs in jobs.chunks(JOBS_PER_MESSAGE) {
            if self.opened.elapsed() < FAULTS_END {
                all.extend(self.run(jobs)?);
            } else {
                all.extend(
                    jobs.iter()
                        .map(|job| job.probes.iter().map(|_| Outcome::default()).collect()),
                );
            }
        }
        Ok(all)
    }

    /// One outcome for each probe.
    pub fn probe(
        &mut self,
        probes: Vec<Probe>,
        detail: Detail,
        steps: u64,
    ) -> Result<Vec<Outcome>> {
        let job = Job {
            variant: None,
            probes,
            detail,
            steps,
        };
        Ok(self.run(&[job])?.pop().unwrap_or_default())
    }

    /// One outcome for each probe of each job; an invalid one where the worker gave none.
    pub fn run(&mut self, jobs: &[Job]) -> Result<Vec<Vec<Outcome>>> {
        let mut all = Vec::new();
        for jobs in jobs.chunks(JOBS_PER_MESSAGE) {
            interrupt::check()?;
            let mut replies = self.ask(jobs)?.into_iter();
            all.extend(jobs.iter().map(|job| {
                let mut outcomes = replies.next().unwrap_or_default();
                outcomes.resize_with(job.probes.len(), Outcome::default);
                outcomes
            }));
        }
        Ok(all)
    }

    fn ask(&mut self, jobs: &[Job]) -> Result<Vec<Vec<Outcome>>> {
        if jobs.iter().all(|job| job.probes.is_empty()) {
            return Ok(Vec::new());
        }
        if self.worker.is_none() && self.restarts < MAX_RESTARTS {
            self.restarts += 1;
            self.start()?;
        }
        let Some(worker) = &mut self.worker else {
            return Ok(Vec::new());
        };
        let request = serde_json::to_string(jobs).cannot("encode a request")?;
        let started = Instant::now();
        let reply = worker.ask(&request, PATIENCE)?;
        let probes: usize = jobs.iter().map(|job| job.probes.len()).sum();
        tracing::debug!(jobs = jobs.len(), probes, elapsed = ?started.elapsed(), "the worker replied");
        match reply.map(|line| serde_json::from_str(&line)) {
            Some(Ok(outcomes)) => Ok(outcomes),
            broken => {
                let cause = broken.and_then(Result::err);
                tracing::debug!(?cause, stderr = worker.stderr(), "the worker broke down");
                self.worker = None;
                Ok(Vec::new())
            }
        }
    }
}
