//! Runs probes against the target, spread over warm workers.

mod worker;

use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use self::worker::Worker;
use crate::error::Result;
use crate::explore::protocol::{Api, Detail, Job, Outcome, Probe};
use crate::explore::{Edited, Place};
use crate::journal::RepoPath;
use crate::workspace::interrupt;

/// Counted budgets do not bound a module whose calls are slow, so each phase also ends by the clock.
const SEARCH_ENDS: Duration = Duration::from_secs(90);
const FAULTS_END: Duration = Duration::from_secs(150);
/// Enough to be worth a message, and few enough to share out evenly.
const PROBES_PER_MESSAGE: usize = 200;
const MOST_VARIATIONS: u32 = 4;

/// The workers that have one text of one module loaded. They last from round to round.
pub struct Crew {
    loaded: (RepoPath, String),
    api: Api,
    usual: Vec<Worker>,
    /// Each under another hash seed and setting.
    varied: Vec<Worker>,
}

impl Crew {
    fn start(place: Place) -> Result<Self> {
        let mut first = Worker::new(0);
        let api = first.start(place, true)?;
        let others = (1..place.settings.parallel_jobs()).map(|_| Worker::new(0));
        Ok(Self {
            loaded: (place.module.path.clone(), place.module.text.clone()),
            api,
            usual: std::iter::once(first).chain(others).collect(),
            varied: (1..=MOST_VARIATIONS).map(Worker::new).collect(),
        })
    }

    fn holds(&self, place: Place) -> bool {
        self.loaded.0 == place.module.path && self.loaded.1 == place.module.text
    }
}

pub struct Lab<'a> {
    place: Place<'a>,
    crew: &'a mut Crew,
    opened: Instant,
}

impl<'a> Lab<'a> {
    /// Takes on `crew` if it holds the target, and replaces it otherwise. `Api::error` says if the
    /// module did not load.
    pub fn open(place: Place<'a>, crew: &'a mut Option<Crew>) -> Result<(Self, Api)> {
        let kept = crew.take().filter(|crew| crew.holds(place));
        let crew = crew.insert(kept.map_or_else(|| Crew::start(place), Ok)?);
        let api = crew.api.clone();
        Ok((
            Self {
                place,
                crew,
                opened: Instant::now(),
            },
            api,
        ))
    }

    /// A job that runs `probes` with one function changed.
    pub fn edited(&self, edited: Edited, probes: Vec<Probe>, steps: u64) -> Job {
        Job {
            variant: Some((self.place.dialect.variant)(
                self.place.module,
                Some(edited),
            )),
            probes,
            detail: Detail::Result,
            steps,
        }
    }

    pub fn age(&self) -> Duration {
        self.opened.elapsed()
    }

    pub fn has_time_to_search(&self) -> bool {
        self.opened.elapsed() < SEARCH_ENDS
    }

    /// One outcome for each probe.
    pub fn probe(
        &mut self,
        probes: Vec<Probe>,
        detail: Detail,
        steps: u64,
    ) -> Result<Vec<Outcome>> {
        let parts = probes.chunks(PROBES_PER_MESSAGE);
        let jobs = parts.map(|probes| Job {
            variant: None,
            probes: probes.to_vec(),
            detail,
            steps,
        });
        Ok(self.run(&jobs.collect_vec())?.concat())
    }

    /// The probes' outcomes in each of `variations` other processes, every second of which takes them backwards.
    pub fn probe_elsewhere(
        &mut self,
        variations: usize,
        probes: &[Probe],
        steps: u64,
    ) -> Result<Vec<Vec<Outcome>>> {
        let place = self.place;
        let run = |(at, worker): (usize, &mut Worker)| {
            let mut job = Job {
                variant: None,
                probes: probes.to_vec(),
                detail: Detail::Result,
                steps,
            };
            let backwards = at.is_multiple_of(2);
            if backwards {
                job.probes.reverse();
            }
            let mut outcomes = worker.run(place, &[job])?.concat();
            if backwards {
                outcomes.reverse();
            }
            Ok(outcomes)
        };
        self.crew
            .varied
            .par_iter_mut()
            .take(variations)
            .enumerate()
            .map(run)
            .collect()
    }

    /// One outcome for each probe of each job; an invalid one where no worker gave any.
    pub fn run(&mut self, jobs: &[Job]) -> Result<Vec<Vec<Outcome>>> {
        self.run_until(jobs, Duration::MAX)
    }

    /// As `run`, for trials that only refine a choice: once time is up, their outcomes are invalid.
    pub fn run_while_in_time(&mut self, jobs: &[Job]) -> Result<Vec<Vec<Outcome>>> {
        self.run_until(jobs, FAULTS_END)
    }

    fn run_until(&mut self, jobs: &[Job], limit: Duration) -> Result<Vec<Vec<Outcome>>> {
        let (place, opened) = (self.place, self.opened);
        let messages = messages(jobs);
        let waiting = Mutex::new(messages.iter().enumerate());
        let next = || waiting.lock().next();
        let drain = |worker: &mut Worker| -> Result<Vec<_>> {
            let mut replies = Vec::new();
            while let Some((at, jobs)) = next() {
                interrupt::check()?;
                let invalid = |job: &Job| vec![Outcome::default(); job.probes.len()];
                replies.push(match opened.elapsed() < limit {
                    true => (at, worker.run(place, jobs)?),
                    false => (at, jobs.iter().map(invalid).collect()),
                });
            }
            Ok(replies)
        };
        // Another worker pays for its start only where there is work to share.
        let workers = self
            .crew
            .usual
            .par_iter_mut()
            .take(messages.len().div_ceil(2));
        let replies: Vec<_> = workers.map(drain).collect::<Result<_>>()?;
        let in_order = replies.into_iter().flatten().sorted_by_key(|(at, _)| *at);
        Ok(in_order.flat_map(|(_, outcomes)| outcomes).collect())
    }
}

/// Runs of jobs with about `PROBES_PER_MESSAGE` probes.
fn messages(jobs: &[Job]) -> Vec<&[Job]> {
    let mut probes = 0;
    let is_last = |job: &Job| {
        probes += job.probes.len().max(1);
        let is_full = probes >= PROBES_PER_MESSAGE;
        if is_full {
            probes = 0;
        }
        is_full
    };
    jobs.split_inclusive(is_last).collect()
}
