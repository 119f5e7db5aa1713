//! Judges mutants against the whole suite: for `mutants`, for `--aim mutants` and for the proofs.
//!
//! The `map` says which parts of the suite reach a mutant, and the `judge` runs those in a `lane`.
//! That is only a shortcut to a catch: a miss stands once the whole suite has passed on it.

mod draw;
mod judge;
mod kept;
mod kept_map;
mod lane;
mod map;
mod misses;
mod prints;
mod task;
mod weak;

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::time::Duration;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::judge::{Ending, Judge};
use self::kept::{Kept, Recalled};
use self::kept_map::KeptMap;
use self::lane::{Lane, Order};
use self::map::Map;
use self::prints::Prints;
use self::task::Task;
use self::weak::Suspects;
use super::Gate;
use crate::error::{ErrorKind, Result};
use crate::journal::{Journal, RepoPath, TestId};
use crate::languages;
use crate::project::{Baseline, Project};
use crate::source::{Module, Mutant};

/// Another worktree takes about as long to start as this many mutants take to judge.
const MUTANTS_FOR_A_LANE: usize = 30;

/// A source file, whose mutants are found when they are first needed.
pub struct Source {
    pub module: Module,
    inner: OnceLock<Vec<Mutant>>,
    outer: OnceLock<Vec<Mutant>>,
}

impl Source {
    pub fn new(module: Module) -> Self {
        Self {
            module,
            inner: OnceLock::new(),
            outer: OnceLock::new(),
        }
    }

    /// Those in function bodies.
    pub fn mutants(&self) -> impl Iterator<Item = Planted<'_>> {
        Planted::all(
            &self.module,
            self.inner.get_or_init(|| self.module.mutants()),
        )
    }

    fn outer_mutants(&self) -> impl Iterator<Item = Planted<'_>> {
        let mutants = self.outer.get_or_init(|| self.module.outer_mutants());
        Planted::all(&self.module, mutants)
    }
}

/// A mutant and its file. Two are equal if they point to the same mutant.
#[derive(Clone, Copy)]
pub struct Planted<'a> {
    pub module: &'a Module,
    pub mutant: &'a Mutant,
}

impl<'a> Planted<'a> {
    pub fn all(module: &'a Module, mutants: &'a [Mutant]) -> impl Iterator<Item = Self> {
        mutants.iter().map(move |mutant| Self { module, mutant })
    }

    fn function(self) -> (&'a RepoPath, &'a str) {
        (&self.module.path, &self.mutant.function)
    }

    /// Whether a compiler must accept it before any test can run.
    fn is_compiled(self) -> bool {
        languages::of(&self.module.path).is_some_and(|it| it.is_compiled())
    }
}

impl PartialEq for Planted<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.mutant, other.mutant)
    }
}

impl Eq for Planted<'_> {}

impl Hash for Planted<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.mutant, state);
    }
}

/// What the suite does on a mutant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    Caught(Catcher),
    Hung(Catcher),
    Missed {
        /// Whether a test runs its line.
        is_reached: bool,
    },
    /// It does not compile, and so says nothing of the tests.
    Unbuilt,
    /// It alters a value within its type, and met only values that have no other, such as `None`.
    Inert,
}

impl Fate {
    pub fn catcher(&self) -> Option<&Catcher> {
        match self {
            Self::Caught(catcher) | Self::Hung(catcher) => Some(catcher),
            _ => None,
        }
    }
}

/// What failed, as closely as the runner tells.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Catcher {
    Test {
        id: TestId,
        row: Option<String>,
    },
    File(RepoPath),
    /// What runs before the first case.
    Loading,
    Suite,
}

type Fates<'a> = HashMap<Planted<'a>, Fate>;

#[derive(Debug, Clone, Serialize)]
pub struct WeakTest {
    pub id: TestId,
    pub reason: String,
}

/// Is told what is being done, and how many of how many are done.
pub type Progress<'a> = &'a (dyn Fn(&'static str, usize, usize) + Sync);

/// Which mutants of one unit the suite misses, and which of its tests are weak.
pub struct Inquiry<'a, 's> {
    pub project: &'a Project,
    pub unit: usize,
    /// The paths that the project was opened for.
    pub scope: &'a [RepoPath],
    /// All of the project's own source, in or out of scope.
    pub sources: &'s [Source],
    pub mutants: &'a [Planted<'s>],
    /// `None` asks about each test. Otherwise, about those of the mutants' code and of these files.
    pub test_files: Option<&'a [RepoPath]>,
    /// Whether verdicts of the last run stand while their code and tests are the same.
    pub reuses: bool,
    pub journal: &'a Journal,
    pub progress: Progress<'a>,
}

#[derive(Default)]
pub struct Findings<'a> {
    pub fates: Vec<(Planted<'a>, Fate)>,
    pub weak_tests: Vec<WeakTest>,
    /// How many of the fates are those of an earlier run.
    pub reused: usize,
}

impl<'s> Inquiry<'_, 's> {
    /// `None` asks for a `baseline`, which only a suite that stays loaded and passes can do without.
    pub fn run(&self, baseline: Option<&Baseline>) -> Result<Option<Findings<'s>>> {
        (self.progress)("running the suite", 0, 0);
        let prints = Prints::take(self)?;
        let kept_map = match self.reuses {
            true => KeptMap::recall(&prints)?,
            false => None,
        };
        let most_lanes = self.lanes_for(self.mutants.len());
        let replicas = (1..most_lanes).map(|_| OnceLock::new()).collect_vec();
        let mut main = Lane::resident(self.project, self.unit);
        // The other residents start while this one traces.
        let is_likely_due =
            |it: &&Planted| (kept_map.as_ref()).is_none_or(|map| map.touches(&prints, **it));
        let expected = match main.has_resident() {
            true => self.mutants.iter().filter(is_likely_due).count(),
            false => 0,
        };
        if expected > 0 {
            let runner = self.project.units[self.unit].runner();
            runner.warm_up(&self.project.tree, 0..=0)?;
        }
        let (map, early) = rayon::join(
            || Map::draw(&mut main, baseline, self.mutants.len(), kept_map.as_ref()),
            || self.more_lanes(&replicas, 0, expected, true),
        );
        let (Some(map), mut lanes) = (map?, early?) else {
            return Ok(None);
        };
        let mut kept = Kept::open(&prints, &map, self.reuses)?;
        let (mut fates, mut tasks) = (Fates::new(), vec![]);
        for &planted in self.mutants {
            match kept.recall(planted) {
                Recalled::Fate(fate) => _ = fates.insert(planted, fate),
                Recalled::Task(task) => tasks.push(task),
            }
        }
        let reused = fates.len();
        let stays = main.has_resident();
        if !stays {
            lanes.iter_mut().for_each(Lane::dismiss_resident);
        }
        lanes.extend(self.more_lanes(&replicas, lanes.len(), tasks.len(), stays)?);
        lanes.insert(0, main);

        let judge = Judge::new(&map, self.progress);
        let judged = judge.judge_all(&mut lanes, &tasks, &mut fates);
        // An interrupted run leaves the next what it has found.
        kept.keep_fates(&fates)?;
        match kept.has_unseen() {
            true => KeptMap::forget(&prints)?,
            false => KeptMap::keep(&prints, &map, baseline.is_none())?,
        }
        judged?;
        let suspects = Suspects {
            inquiry: self,
            judge: &judge,
            fates: &fates,
        };
        let weak_tests = suspects.weak_tests(&mut lanes, &mut kept)?;
        for test in judge.flaky() {
            let warning = format!("{test} sometimes fails with no mutant, so it is not counted");
            self.journal.warn(warning)?;
        }
        let in_order = (self.mutants.iter()).filter_map(|it| fates.remove_entry(it));
        Ok(Some(Findings {
            fates: in_order.collect(),
            weak_tests,
            reused,
        }))
    }

    fn lanes_for(&self, mutants: usize) -> usize {
        (self.project.jobs(self.unit)).min(mutants.div_ceil(MUTANTS_FOR_A_LANE))
    }

    /// As many as pay for this many `mutants`, beside the main one and those in the first `used` replicas.
    fn more_lanes<'r>(
        &self,
        replicas: &'r [OnceLock<Result<Project>>],
        used: usize,
        mutants: usize,
        stays: bool,
    ) -> Result<Vec<Lane<'r>>> {
        let places = (1..self.lanes_for(mutants)).zip(replicas).skip(used);
        let mut lanes = vec![];
        for (number, place) in places {
            match place.get_or_init(|| self.project.replica(number, self.scope)) {
                Ok(replica) => lanes.push(Lane::new(replica, self.unit, stays)),
                Err(error) if error.kind == ErrorKind::Interrupted => return Err(error.clone()),
                Err(error) => {
                    tracing::debug!("working with fewer lanes: {error}");
                    break;
                }
            }
        }
        let limit = Duration::from_secs(self.project.settings.suite_timeout);
        (lanes.par_iter_mut()).try_for_each(|lane| lane.start(false, limit))?;
        Ok(lanes)
    }
}

impl Gate<'_> {
    /// Those of `mutants` that the suite misses.
    pub(super) fn missed_among<'m>(
        &self,
        unit: usize,
        mutants: &[Planted<'m>],
    ) -> Result<Vec<Planted<'m>>> {
        let mut lanes = [Lane::resident(self.project, unit)];
        let mut fates = Fates::new();
        if let Some(map) = Map::draw(&mut lanes[0], Some(self.baseline), mutants.len(), None)? {
            let tasks = mutants.iter().map(|it| Task::new(*it)).collect_vec();
            Judge::new(&map, &|_, _, _| {}).judge_all(&mut lanes, &tasks, &mut fates)?;
        }
        let is_missed = |it: &Planted| matches!(fates.get(it), Some(Fate::Missed { .. }));
        Ok(mutants.iter().copied().filter(is_missed).collect())
    }

    /// Whether the suite fails on one mutant, for any reason. One is not worth tracing the suite
    /// for, so the test file `home` is asked first, and then all.
    pub(super) fn fails_on(&self, unit: usize, planted: Planted, home: &RepoPath) -> Result<bool> {
        let mut lane = Lane::new(self.project, unit, false);
        let map = Map::untraced(&self.baseline.suites[unit], self.test_limit(unit));
        for part in map.guess(|file| file == home) {
            let order = Order {
                stops_early: map.record.is_clean(),
                ..Order::of(std::slice::from_ref(&part))
            };
            let run = lane.run(&map, &[planted], order, map.plain_limit)?;
            if Ending::of(&run, &map.record, &Default::default()) != Ending::Passed {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
