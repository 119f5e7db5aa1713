//! Looks for a test that fails on a mutant, the likeliest first, and makes sure that the mutant is why.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use itertools::Itertools;
use parking_lot::Mutex;

use super::lane::{Lane, Order};
use super::map::{Map, Piece, SUITE, is_named_after};
use super::{Fate, Fates, Planted, Progress};
use crate::error::{Error, Result};
use crate::journal::{RepoPath, TestId};
use crate::project::{SuiteRecord, in_parallel};
use crate::runner::{Problem, Run, Status, TestResult};
use crate::source::HELPER;
use crate::workspace::interrupt;

/// How often a part must pass with no mutant before its failure counts.
const CONTROLS: usize = 2;
/// How often a test must fail again on the first mutant that it catches, where that is cheap.
const REPEATS: usize = 3;
/// Neighbours are judged in one lane, where each learns from the last.
const MUTANTS_IN_A_ROW: usize = 16;
/// Parts that take less run together from the start.
const FIRST_BATCH: Duration = Duration::from_millis(20);

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Passed,
    /// In this test, if the runner names one.
    Failed(Option<TestResult>),
    Unloaded,
    Hung,
    /// It hangs with no mutant too.
    Stuck,
}

impl Ending {
    /// What is wrong in the `record` already, or `flaky`, does not count.
    pub fn of(run: &Run, record: &SuiteRecord, flaky: &BTreeSet<TestId>) -> Self {
        let failure = failures(run, record).find(|it| !flaky.contains(&it.id));
        let problem = run.problems.iter().find_map(|problem| match problem {
            Problem::TimedOut => Some(Self::Hung),
            Problem::NoResults { .. } => Some(Self::Failed(None)),
            Problem::Build { file, .. } => {
                let is_new = !record.unloadable.contains(file) || run.results.is_empty();
                is_new.then_some(Self::Unloaded)
            }
        });
        let failed = failure.map(|it| Self::Failed(Some(it.clone())));
        failed.or(problem).unwrap_or(Self::Passed)
    }
}

fn failures<'r>(run: &'r Run, record: &SuiteRecord) -> impl Iterator<Item = &'r TestResult> {
    run.results.iter().filter(|it| {
        !matches!(it.status, Status::Passed | Status::Skipped)
            && !record.unreliable.contains(&it.id)
    })
}

pub struct Task<'a> {
    pub planted: Planted<'a>,
    /// The test that caught it in an earlier run.
    pub hint: Option<TestId>,
    /// The parts that reach it are known to pass.
    pub passes_parts: bool,
}

impl<'a> Task<'a> {
    pub fn new(planted: Planted<'a>) -> Self {
        Self {
            planted,
            hint: None,
            passes_parts: false,
        }
    }
}

#[derive(Default)]
struct Lessons {
    /// For each file, the line of each mutant that was caught, and the part that caught it.
    catches: HashMap<RepoPath, Vec<(u32, usize)>>,
    /// Whether a part passes alone with no mutant.
    is_steady: HashMap<usize, bool>,
    /// Tests whose failure on a mutant came again each time.
    repeated: HashSet<TestId>,
    /// Tests that have failed in the whole suite with no mutant.
    flaky: BTreeSet<TestId>,
    /// Tests whose own check has failed on a mutant.
    strong: HashSet<TestId>,
    /// By its place, whether a mutant that alters values has met one that it could alter.
    has_altered: HashMap<(RepoPath, Range<usize>), bool>,
}

enum Step {
    Settled(Fate),
    /// This many of the batch have nothing against the mutant.
    Cleared(usize),
}

pub struct Judge<'a> {
    pub map: &'a Map,
    pub progress: Progress<'a>,
    lessons: Mutex<Lessons>,
}

impl<'a> Judge<'a> {
    pub fn new(map: &'a Map, progress: Progress<'a>) -> Self {
        Self {
            map,
            progress,
            lessons: Mutex::default(),
        }
    }

    pub fn flaky(&self) -> BTreeSet<TestId> {
        self.lessons.lock().flaky.clone()
    }

    pub fn is_strong(&self, test: &TestId) -> bool {
        self.lessons.lock().strong.contains(test)
    }

    /// After an error too, `fates` has those that were settled.
    pub fn judge_all<'m>(
        &self,
        lanes: &mut [Lane],
        tasks: &[Task<'m>],
        fates: &mut Fates<'m>,
    ) -> Result<()> {
        // An earlier run saw their catches repeat.
        let hints = tasks.iter().filter_map(|task| task.hint.clone());
        self.lessons.lock().repeated.extend(hints);
        let (done, settled) = (AtomicUsize::new(0), Mutex::new(&mut *fates));
        let rows = tasks.chunks(MUTANTS_IN_A_ROW).collect_vec();
        let judged = in_parallel(lanes, &rows, |lane, row| {
            row.iter().try_for_each(|task| {
                let count = done.fetch_add(1, Ordering::Relaxed);
                (self.progress)("trying mutants", count, tasks.len());
                let fate = self.search(lane, task.planted, self.likeliest_first(task))?;
                settled.lock().extend(fate.map(|it| (task.planted, it)));
                Ok(())
            })
        });
        judged.into_iter().collect::<Result<()>>()?;
        let left = tasks.iter().map(|task| task.planted);
        let left = left.filter(|it| !fates.contains_key(it)).collect();
        self.confirm_misses(lanes, left, fates)
    }

    fn likeliest_first(&self, task: &Task) -> Vec<usize> {
        let (map, Planted { module, mutant }) = (self.map, task.planted);
        let catches = self.lessons.lock().catches.get(&module.path).cloned();
        let catches = catches.unwrap_or_default();
        let lines = module.function_at(mutant.line).map(|it| &it.lines);
        let near = catches
            .iter()
            .filter(|(line, _)| lines.is_some_and(|it| it.contains(line)));
        let weights =
            near.map(|(line, part)| (*part, 1.0 / f64::from(1 + line.abs_diff(mutant.line))));
        let scores = weights.into_grouping_map().sum();
        let is_home = |file: &RepoPath| is_named_after(file, &module.path);
        let Some(mut parts) = map.reaching(task.planted) else {
            let proven = scores.keys().filter_map(|part| map.parts[*part].file());
            let proven = proven
                .chain(task.hint.as_ref().map(|it| &it.file))
                .collect_vec();
            return map.guess(|file| proven.contains(&file) || proven.is_empty() && is_home(file));
        };
        parts.retain(|_| !task.passes_parts);
        // Parts that take the same way through the function tend to end alike, so they take turns.
        let mut turns: HashMap<Vec<u32>, usize> = HashMap::new();
        parts.sort_by_key(|at| map.parts[*at].elapsed);
        parts.sort_by_cached_key(|at| {
            let part = &map.parts[*at];
            let way = part.way_through(task.planted).collect();
            let turn = turns.entry(way).or_default();
            *turn += 1;
            let is_hinted = task.hint.as_ref().is_some_and(|it| part.tests.contains(it));
            let score = scores.get(at).map_or(0, |it| (it * 1000.0) as u32);
            (
                !is_hinted,
                Reverse(score),
                *turn,
                !part.file().is_some_and(is_home),
            )
        });
        parts
    }

    /// Tries the parts in `queue`, in batches that grow. `None` if they pass, and were not the whole suite.
    pub(super) fn search(
        &self,
        lane: &mut Lane,
        planted: Planted,
        mut queue: Vec<usize>,
    ) -> Result<Option<Fate>> {
        let is_whole = queue.last() == Some(&SUITE);
        let mut budget = FIRST_BATCH;
        loop {
            interrupt::check()?;
            let lessons = self.lessons.lock();
            queue.retain(|part| lessons.is_steady.get(part) != Some(&false));
            drop(lessons);
            if queue.is_empty() {
                return Ok(is_whole.then(|| self.missed(planted)));
            }
            let (mut size, mut spent) = (0, Duration::ZERO);
            for at in &queue {
                let part = &self.map.parts[*at];
                // Only cases can be cut short at the first failure, whatever the runner.
                let joins = matches!(part.piece, Piece::Case { .. }) || budget > FIRST_BATCH;
                if size > 0 && (*at == SUITE || !joins || spent + part.elapsed > budget) {
                    break;
                }
                (size, spent) = (size + 1, spent + part.elapsed);
            }
            match self.try_batch(lane, planted, &queue[..size])? {
                Step::Settled(fate) => return Ok(Some(fate)),
                Step::Cleared(count) => _ = queue.drain(..count),
            }
            budget = budget.max(spent) * 4;
        }
    }

    pub(super) fn missed(&self, planted: Planted) -> Fate {
        let has_altered = self
            .lessons
            .lock()
            .has_altered
            .get(&place_of(planted))
            .copied();
        if has_altered == Some(false) && planted.mutant.replacement.contains(HELPER) {
            return Fate::Inert;
        }
        let is_reached = self.map.reaching(planted).is_none_or(|it| !it.is_empty());
        Fate::Missed { is_reached }
    }

    fn try_batch(&self, lane: &mut Lane, planted: Planted, batch: &[usize]) -> Result<Step> {
        let (ending, run) = self.attempt(lane, &[planted], self.until_a_catch(batch))?;
        if let Some(has_altered) = run.has_altered {
            *self
                .lessons
                .lock()
                .has_altered
                .entry(place_of(planted))
                .or_default() |= has_altered;
        }
        let failure = match &ending {
            Ending::Passed | Ending::Stuck => return Ok(Step::Cleared(batch.len())),
            Ending::Unloaded if planted.is_compiled() => return Ok(Step::Settled(Fate::Unbuilt)),
            Ending::Failed(failure) => failure.as_ref(),
            Ending::Unloaded | Ending::Hung => None,
        };
        let is_culprit = |at: &usize| match failure {
            Some(failure) => self.map.parts[*at].gave(failure),
            None => !run.results.iter().any(|it| self.map.parts[*at].gave(it)),
        };
        let place = batch.iter().position(is_culprit).unwrap_or(0);
        let (culprit, test) = (&batch[place..=place], failure.map(|it| it.id.clone()));

        // It may have failed by chance, or for what ran before it.
        let is_suite = culprit == [SUITE];
        let is_new = (test.as_ref()).is_some_and(|it| !self.lessons.lock().repeated.contains(it));
        let repeats = match ending {
            Ending::Hung => 0,
            _ if is_new && (is_suite || lane.has_resident()) => REPEATS,
            _ => usize::from(is_new || is_suite || place > 0 && !self.map.passes_in_any_order),
        };
        for _ in 0..repeats {
            if self
                .attempt(lane, &[planted], self.until_a_catch(culprit))?
                .0
                == Ending::Passed
            {
                return Ok(Step::Cleared(place + 1));
            }
        }
        if !self.is_steady(lane, culprit[0])? {
            return Ok(Step::Cleared(place + 1));
        }
        let mut lessons = self.lessons.lock();
        if test.as_ref().is_some_and(|it| lessons.flaky.contains(it)) {
            return Ok(Step::Cleared(place));
        }
        lessons.repeated.extend(test.clone());
        let in_file = || {
            self.map
                .parts
                .iter()
                .skip(1)
                .position(|it| failure.is_some_and(|f| it.gave(f)))
        };
        let teacher = if is_suite {
            in_file().map(|at| at + 1)
        } else {
            Some(culprit[0])
        };
        let catches = lessons
            .catches
            .entry(planted.module.path.clone())
            .or_default();
        catches.extend(teacher.map(|part| (planted.mutant.line, part)));
        Ok(Step::Settled(match ending {
            Ending::Hung => Fate::Hung,
            _ => Fate::Caught(test),
        }))
    }

    /// An order that stops at the first failure, unless that may be one that does not count.
    pub(super) fn until_a_catch<'p>(&self, parts: &'p [usize]) -> Order<'p> {
        let are_cases = matches!(self.map.parts[parts[0]].piece, Piece::Case { .. });
        let is_clean = are_cases || self.map.record.is_clean();
        Order {
            stops_early: is_clean && self.lessons.lock().flaky.is_empty(),
            ..Order::of(parts)
        }
    }

    /// Whether a part passes with no mutant. Of the whole suite, the tests that do not are set aside.
    fn is_steady(&self, lane: &mut Lane, part: usize) -> Result<bool> {
        if let Some(known) = self.lessons.lock().is_steady.get(&part) {
            return Ok(*known);
        }
        let (parts, mut is_steady) = ([part], true);
        // The trace backwards was one.
        let known = usize::from(self.map.passes_in_any_order && part != SUITE);
        for _ in known..CONTROLS {
            let run = lane.run(
                self.map,
                &[],
                Order::of(&parts),
                self.map.record.suite_limit(),
            )?;
            if part == SUITE {
                let failed = failures(&run, &self.map.record).map(|it| it.id.clone());
                self.lessons.lock().flaky.extend(failed);
            }
            is_steady &= self.ending(&run) == Ending::Passed;
        }
        if part == SUITE && !is_steady {
            return Err(unsteady_suite());
        }
        self.lessons.lock().is_steady.insert(part, is_steady);
        Ok(is_steady)
    }

    fn ending(&self, run: &Run) -> Ending {
        Ending::of(run, &self.map.record, &self.lessons.lock().flaky)
    }

    /// One run, made again if a slow machine or an earlier mutant may be why it did not pass.
    pub(super) fn attempt(
        &self,
        lane: &mut Lane,
        broken: &[Planted],
        order: Order,
    ) -> Result<(Ending, Run)> {
        let (map, limit) = (self.map, lane.limit(self.map, order));
        let mut run = lane.run(map, broken, order, limit)?;
        match self.ending(&run) {
            Ending::Passed => {}
            Ending::Hung => {
                let control = lane.run(map, &[], order, limit * 10)?;
                match self.ending(&control) {
                    Ending::Hung if order.parts == [SUITE] => return Err(unsteady_suite()),
                    Ending::Hung => return Ok((Ending::Stuck, run)),
                    _ if control.elapsed * 3 > limit => {
                        run = lane.run(map, broken, order, control.elapsed * 5)?;
                    }
                    _ => {}
                }
            }
            _ if lane.shares_state(order)
                && self.ending(&lane.run(map, &[], order, limit)?) != Ending::Passed =>
            {
                lane.forget_state();
                run = lane.run(map, broken, order, limit)?;
                lane.forget_state();
            }
            _ => {}
        }
        let checked = run.results.iter().filter(|it| it.status == Status::Failed);
        self.lessons
            .lock()
            .strong
            .extend(checked.map(|it| it.id.clone()));
        Ok((self.ending(&run), run))
    }
}

fn place_of(planted: Planted) -> (RepoPath, Range<usize>) {
    (planted.module.path.clone(), planted.mutant.bytes.clone())
}

fn unsteady_suite() -> Error {
    Error::unmeasurable(
        "the suite crashed or hung with no mutant, so no failure can be blamed on one",
    )
    .hint("check that it passes several times in a row")
}
