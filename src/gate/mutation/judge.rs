//! Looks for a test that fails on a mutant, the likeliest first, and makes sure that the mutant is why.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use itertools::Itertools;
use parking_lot::Mutex;

use super::lane::{Lane, Order};
use super::map::{Map, SUITE};
use super::prints::{Print, likeness};
use super::task::Task;
use super::{Catcher, Fate, Fates, Planted, Progress};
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
/// Rows are shorter where a lane would have fewer, so that all lanes end together.
const ROWS_FOR_A_LANE: usize = 4;
/// Parts that take less run together from the start.
const FIRST_BATCH: Duration = Duration::from_millis(20);
/// The same, where each run must load the suite.
const FIRST_LOADING_BATCH: Duration = Duration::from_millis(500);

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

#[derive(Default)]
struct Lessons {
    /// For each file, the line of each mutant that was caught, and the part that caught it.
    catches: HashMap<RepoPath, Vec<(u32, usize)>>,
    /// Whether a part passes alone with no mutant.
    is_steady: HashMap<usize, bool>,
    /// How often it has done so, to show that a resident's state was sound.
    controls: HashMap<usize, usize>,
    /// Tests whose failure on a mutant came again each time.
    repeated: HashSet<TestId>,
    /// Tests that have failed in the whole suite with no mutant.
    flaky: BTreeSet<TestId>,
    /// Tests whose own check has failed on a mutant, with its likeness.
    strong: HashMap<TestId, Option<Print>>,
    /// A failure was set aside, so that only the whole suite can speak for some part.
    has_doubts: bool,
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
        self.lessons.lock().strong.contains_key(test)
    }

    /// The likeness of a mutant that the test's own check caught.
    pub fn witness(&self, test: &TestId) -> Option<Print> {
        *self.lessons.lock().strong.get(test)?
    }

    /// After an error too, `fates` has those that were settled.
    pub fn judge_all<'m>(
        &self,
        lanes: &mut [Lane],
        tasks: &[Task<'m>],
        fates: &mut Fates<'m>,
    ) -> Result<()> {
        tasks.iter().for_each(|task| self.learn_from_hint(task));
        let (done, settled) = (AtomicUsize::new(0), Mutex::new(&mut *fates));
        let in_a_row = tasks.len() / (lanes.len() * ROWS_FOR_A_LANE);
        let rows = (tasks.chunks(in_a_row.clamp(1, MUTANTS_IN_A_ROW))).collect_vec();
        let judged = in_parallel(lanes, &rows, |lane, row| {
            row.iter().try_for_each(|task| {
                let count = done.fetch_add(1, Ordering::Relaxed);
                (self.progress)("trying mutants", count, tasks.len());
                let fate = self.pursue(lane, task)?;
                settled.lock().extend(fate.map(|it| (task.planted, it)));
                Ok(())
            })
        });
        judged.into_iter().collect::<Result<()>>()?;
        let (has_doubts, mut unsure) = (self.lessons.lock().has_doubts, vec![]);
        for task in tasks {
            match task.is_confirmed && !has_doubts {
                _ if fates.contains_key(&task.planted) => {}
                true => _ = fates.insert(task.planted, self.missed(task.planted)),
                false => unsure.push(task.planted),
            }
        }
        self.confirm_misses(lanes, unsure, fates)
    }

    /// An earlier run saw the catch repeat, and its case pass alone.
    fn learn_from_hint(&self, task: &Task) {
        let Some(hint) = &task.hint else { return };
        let mut lessons = self.lessons.lock();
        if let Catcher::Test { id, .. } = &hint.catcher {
            lessons.repeated.insert(id.clone());
        }
        let is_seen = |part| (self.map.reaching(task.planted)).is_some_and(|it| it.contains(part));
        if let [part] = &task.hinted_parts(self.map)[..]
            && hint.is_unedited
            && self.map.passes_in_any_order
            && is_seen(part)
        {
            lessons.is_steady.insert(*part, true);
        }
    }

    fn pursue(&self, lane: &mut Lane, task: &Task) -> Result<Option<Fate>> {
        let hinted = task.hinted_parts(self.map);
        if task.hint.as_ref().is_some_and(|it| it.hung) && !hinted.is_empty() {
            let order = Order {
                has_hung: true,
                ..self.until_a_catch(&hinted)
            };
            if let Step::Settled(fate) = self.try_batch(lane, task.planted, order)? {
                return Ok(Some(fate));
            }
        }
        let path = &task.planted.module.path;
        let catches = self.lessons.lock().catches.get(path).cloned();
        let queue = task.likeliest_first(self.map, &catches.unwrap_or_default());
        self.search(lane, task.planted, queue)
    }

    /// Tries the parts in `queue`, in batches that grow. `None` if they pass, and were not the whole suite.
    pub(super) fn search(
        &self,
        lane: &mut Lane,
        planted: Planted,
        mut queue: Vec<usize>,
    ) -> Result<Option<Fate>> {
        let is_whole = queue.last() == Some(&SUITE);
        let first_batch = match self.map.has_cases() && self.map.reaching(planted).is_none() {
            true => FIRST_LOADING_BATCH,
            false => FIRST_BATCH,
        };
        let mut budget = first_batch;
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
                let joins = match self.map.parts[queue[0]].piece.is_case() {
                    true => part.piece.is_case(),
                    false => budget > first_batch,
                };
                if size > 0 && (*at == SUITE || !joins || spent + part.elapsed > budget) {
                    break;
                }
                (size, spent) = (size + 1, spent + part.elapsed);
            }
            match self.try_batch(lane, planted, self.until_a_catch(&queue[..size]))? {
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

    fn try_batch(&self, lane: &mut Lane, planted: Planted, order: Order) -> Result<Step> {
        let (map, batch) = (self.map, order.parts);
        let (ending, run) = self.attempt(lane, &[planted], order)?;
        if let Some(has_altered) = run.has_altered {
            let mut lessons = self.lessons.lock();
            *lessons.has_altered.entry(place_of(planted)).or_default() |= has_altered;
        }
        let failure = match &ending {
            Ending::Passed => return Ok(Step::Cleared(batch.len())),
            Ending::Stuck => return Ok(self.set_aside(batch.len())),
            Ending::Unloaded if planted.is_compiled() => return Ok(Step::Settled(Fate::Unbuilt)),
            Ending::Failed(failure) => failure.as_ref(),
            Ending::Unloaded | Ending::Hung => None,
        };
        let is_culprit = |at: &usize| match failure {
            Some(failure) => map.parts[*at].gave(failure),
            None => !run.results.iter().any(|it| map.parts[*at].gave(it)),
        };
        let is_its_test =
            |at: &usize| failure.is_some_and(|it| map.parts[*at].tests.contains(&it.id));
        let place =
            (batch.iter().position(is_culprit)).or_else(|| batch.iter().position(is_its_test));
        let place = place.unwrap_or(0);
        let (test, giver) = (
            failure.map(|it| &it.id),
            failure.and_then(|it| map.giver(it)),
        );
        let is_new = test.is_some_and(|it| !self.lessons.lock().repeated.contains(it));
        let case = giver.filter(|_| map.has_cases());
        let culprit = match (map.parts[batch[place]].piece.is_case(), case) {
            // Other rows of its table may have run too.
            (true, Some(case)) => case,
            // The case alone is far quicker to make sure of.
            (false, Some(case)) if is_new || batch == [SUITE] => {
                match self.try_batch(lane, planted, self.until_a_catch(&[case]))? {
                    Step::Settled(fate) => return Ok(Step::Settled(fate)),
                    Step::Cleared(_) => batch[place],
                }
            }
            _ => batch[place],
        };

        // It may have failed by chance, or for what ran before it.
        let is_suite = culprit == SUITE;
        let repeats = match ending {
            Ending::Hung => 0,
            _ if is_new && (is_suite || lane.has_resident()) => REPEATS,
            _ => usize::from(is_new || is_suite || place > 0 && !map.passes_in_any_order),
        };
        if !self.fails_again(lane, planted, culprit, repeats)? || !self.is_steady(lane, culprit)? {
            return Ok(self.set_aside(place + 1));
        }
        if test.is_some_and(|it| self.lessons.lock().flaky.contains(it)) {
            return Ok(self.set_aside(place));
        }
        let mut lessons = self.lessons.lock();
        lessons.repeated.extend(test.cloned());
        let teacher = giver.or((!is_suite).then_some(culprit));
        let catches = lessons.catches.entry(planted.module.path.clone());
        (catches.or_default()).extend(teacher.map(|part| (planted.mutant.line, part)));
        Ok(Step::Settled(match &ending {
            Ending::Hung => Fate::Hung(map.catcher(culprit, None)),
            Ending::Unloaded if map.has_cases() => Fate::Caught(Catcher::Loading),
            _ => Fate::Caught(map.catcher(culprit, failure)),
        }))
    }

    fn set_aside(&self, parts: usize) -> Step {
        self.lessons.lock().has_doubts = true;
        Step::Cleared(parts)
    }

    /// Only the last time is checked for a slow machine or an unsound state, which would last until then.
    fn fails_again(
        &self,
        lane: &mut Lane,
        planted: Planted,
        part: usize,
        times: usize,
    ) -> Result<bool> {
        let parts = [part];
        let order = self.until_a_catch(&parts);
        for left in (0..times).rev() {
            let ending = match left {
                0 => self.attempt(lane, &[planted], order)?.0,
                _ => self.ending(&lane.run(
                    self.map,
                    &[planted],
                    order,
                    lane.limit(self.map, order),
                )?),
            };
            if ending == Ending::Passed {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// An order that stops at the first failure, unless that may be one that does not count.
    pub(super) fn until_a_catch<'p>(&self, parts: &'p [usize]) -> Order<'p> {
        let are_cases = self.map.parts[parts[0]].piece.is_case();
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
        let known = known + self.lessons.lock().controls.get(&part).unwrap_or(&0);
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
            _ if !lane.shares_state(order) => {}
            _ if self.ending(&lane.run(map, &[], order, limit)?) != Ending::Passed => {
                lane.forget_state();
                run = lane.run(map, broken, order, limit)?;
                lane.forget_state();
            }
            _ => {
                if let [part] = order.parts {
                    *self.lessons.lock().controls.entry(*part).or_default() += 1;
                }
            }
        }
        let witness = broken.iter().exactly_one().ok().map(|it| likeness(*it));
        for checked in run.results.iter().filter(|it| it.status == Status::Failed) {
            (self.lessons.lock().strong.entry(checked.id.clone())).or_insert(witness);
        }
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
