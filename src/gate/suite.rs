//! The last step: the project's own checks, then the full suite with the new test in it.

use std::collections::BTreeSet;
use std::slice;
use std::time::Duration;

use super::compare::{asked_for, broken, check_new_test, check_no_new_failure, check_ran};
use super::{Gate, Proven, Staged, State, Verdict, refuse, regressions};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::{Edit, OBSERVED_COMMENT, Red, RefusalKind, RepoPath, TestId};
use crate::project::{Baseline, SuiteRecord, Target};
use crate::runner::{Run, RunRequest, Selection};
use crate::settings::SuitePolicy;
use crate::testfile::TestFile;

const SHORT_SUITE: Duration = Duration::from_secs(10);

/// A proven test, in a tree whose suite is green.
pub struct Sealed {
    proven: Proven,
    /// How each suite stands with the test in it.
    suites: Vec<SuiteRecord>,
    /// Fresh numbers, where the suite ran under coverage.
    coverage: Option<Coverage>,
    flaky: BTreeSet<TestId>,
    cases: usize,
    seconds: f64,
}

impl Sealed {
    pub fn proven(&self) -> &Proven {
        &self.proven
    }

    /// Old tests that turned out to fail only sometimes.
    pub fn flaky(&self) -> &BTreeSet<TestId> {
        &self.flaky
    }

    /// How many cases passed, and in how many seconds.
    pub fn suite_size(&self) -> (usize, f64) {
        (self.cases, self.seconds)
    }

    /// Brings `baseline` up to the commit of this test. Returns whether its coverage was measured anew.
    pub fn update(&self, baseline: &mut Baseline) -> bool {
        baseline.suites.clone_from(&self.suites);
        if let Some(coverage) = &self.coverage {
            baseline.coverage.files.extend(coverage.files.clone());
        }
        self.coverage.is_some()
    }
}

/// Pins that a fix has taken out.
#[derive(PartialEq)]
enum Removed {
    Test(TestId),
    /// The rest of the table must still pass.
    Rows(TestId),
}

/// A run of the suite that was made early, in a tree that the session had yet to reach.
pub struct Rehearsal {
    edits: Vec<Edit>,
    measured: bool,
    warm: bool,
    run: Run,
}

impl Rehearsal {
    fn stands_for(&self, edits: &[Edit], request: &RunRequest) -> bool {
        self.edits == edits && (self.measured, self.warm) == (request.coverage, request.warm)
    }
}

impl Gate<'_> {
    /// Runs the suite as `seal` would, and leaves the verdict on old tests to it.
    pub fn rehearse(&self, target: &Target, proven: &Proven, measure: bool) -> Verdict<Rehearsal> {
        let Staged { id, edits, .. } = &proven.staged;
        let request = self.suite_request(target.unit, &id.file, measure);
        let run = self.run_suite(target.unit, edits, &request)?;
        // Now, since a rehearsal may go unused, and a flaky test gets no second chance.
        check_no_new_failure(&self.baseline.suites[target.unit], &run, id)?;
        Ok(Rehearsal {
            edits: edits.clone(),
            measured: request.coverage,
            warm: request.warm,
            run,
        })
    }

    /// `measure` also takes coverage, which a change of the target's text always does.
    pub fn seal(
        &self,
        target: &Target,
        mut proven: Proven,
        measure: bool,
        mut rehearsal: Option<Rehearsal>,
    ) -> Verdict<Sealed> {
        self.check_lints(target, &proven.staged)?;
        self.run_check_command(&proven.staged.edits)?;
        let is_fix = matches!(proven.red, Red::Fix { .. });
        let measure = measure || proven.staged.text_of(target.path()).is_some();
        let mut suites = self.baseline.suites.clone();
        let mut coverage = measure.then(Coverage::default);
        let (mut flaky, mut cases, mut seconds) = (BTreeSet::new(), 0, 0.0);
        // A new test cannot break another package, but a fix can.
        for unit in (0..suites.len()).filter(|unit| is_fix || *unit == target.unit) {
            let file = proven.staged.id.file.clone();
            let record = &mut suites[unit];
            let mut request = self.suite_request(unit, &file, measure);
            let mut run =
                match rehearsal.take_if(|it| it.stands_for(&proven.staged.edits, &request)) {
                    Some(rehearsal) => rehearsal.run,
                    None => self.run_suite(unit, &proven.staged.edits, &request)?,
                };
            let is_upset = |run: &Run| {
                check_ran(record, run).is_err() || !broken(record, &request, run).is_empty()
            };
            // Where it fails without the new test too, the run says nothing of that test.
            if request.warm && is_upset(&run) && is_upset(&self.run_suite(unit, &[], &request)?) {
                check_no_new_failure(record, &run, &proven.staged.id)?;
                (record.needs_cold_start, request.warm) = (true, false);
                run = self.run_suite(unit, &proven.staged.edits, &request)?;
            }
            if let Red::Fix { replaced, .. } = &mut proven.red {
                let removed = self.remove_contradicted(
                    target,
                    &mut proven.staged,
                    &broken(record, &request, &run),
                )?;
                if !removed.is_empty() {
                    record
                        .passing
                        .retain(|id| !removed.contains(&Removed::Test(id.clone())));
                    replaced.extend(removed.iter().map(|it| match it {
                        Removed::Test(id) => id.to_string(),
                        Removed::Rows(id) => format!("rows of {id}"),
                    }));
                    run = self.run_suite(unit, &proven.staged.edits, &request)?;
                }
            }
            check_ran(record, &run)?;
            if unit == target.unit {
                check_new_test(record, &request, &run, &proven.staged.id)?;
            }
            let Staged { id, edits, .. } = &proven.staged;
            let unsteady = self.assign_blame(unit, record, &request, &run, edits, Some(id))?;
            let now = SuiteRecord::of(&run);
            (cases, seconds) = (cases + now.cases, seconds + now.elapsed.as_secs_f64());
            record.unreliable.extend(unsteady.iter().cloned());
            record.passing.extend(now.passing);
            record.passing.retain(|id| !record.unreliable.contains(id));
            record.cases = record.cases.max(now.cases);
            record.elapsed = record.elapsed.max(now.elapsed);
            flaky.extend(unsteady);
            if let (Some(all), Some(measured)) = (&mut coverage, &run.coverage) {
                all.merge(measured);
            }
        }
        proven.green_runs += 1;
        Ok(Sealed {
            proven,
            suites,
            coverage,
            flaky,
            cases,
            seconds,
        })
    }

    /// `file` holds the new test.
    fn suite_request<'f>(&self, unit: usize, file: &'f RepoPath, measure: bool) -> RunRequest<'f> {
        let selection = match self.project.settings.suite {
            SuitePolicy::Affected if !measure => Selection::Files(slice::from_ref(file)),
            _ => Selection::Suite,
        };
        RunRequest {
            coverage: measure,
            warm: !measure && self.may_start_warm(unit),
            ..RunRequest::new(selection, self.baseline.suites[unit].suite_limit())
        }
    }

    /// Loading the framework is much of a short suite's time. The baseline and the last run start cold.
    fn may_start_warm(&self, unit: usize) -> bool {
        let record = &self.baseline.suites[unit];
        let runner = self.project.units[unit].runner();
        record.elapsed < SHORT_SUITE
            && !record.needs_cold_start
            && runner.interpreter(&self.project.tree).is_some()
    }

    /// The whole suite at the worktree's commit: its coverage, and the tests that no longer pass.
    pub fn remeasure(&self) -> Result<(Coverage, BTreeSet<TestId>)> {
        let mut coverage = Coverage::default();
        let mut failing = BTreeSet::new();
        for (unit, record) in self.baseline.suites.iter().enumerate() {
            let request = RunRequest {
                coverage: true,
                ..RunRequest::new(Selection::Suite, record.suite_limit())
            };
            let run = self.run_suite(unit, &[], &request)?;
            failing.extend(broken(record, &request, &run));
            coverage.merge(&run.coverage.unwrap_or_default());
        }
        Ok((coverage, failing))
    }

    /// Whether any of `tests` fails in a run of the whole suite at the worktree's commit.
    pub fn fails_any(&self, tests: &BTreeSet<TestId>) -> Result<bool> {
        for (unit, record) in self.baseline.suites.iter().enumerate() {
            let run = self.run_suite(
                unit,
                &[],
                &RunRequest::new(Selection::Suite, record.suite_limit()),
            )?;
            if check_ran(record, &run).is_err()
                || !SuiteRecord::of(&run).unreliable.is_disjoint(tests)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn run_suite(
        &self,
        unit: usize,
        edits: &[Edit],
        request: &RunRequest,
    ) -> Result<Run> {
        self.project.load(edits)?;
        self.project.run(unit, "suite", request)
    }

    /// Refuses `edits` if the project's `check_command` fails on them.
    pub fn run_check_command(&self, edits: &[Edit]) -> Verdict<()> {
        let settings = &self.project.settings;
        let Some(script) = &settings.check_command else {
            return Ok(());
        };
        self.project.load(edits)?;
        let command = self
            .project
            .tree
            .shell(script)
            .timeout(Duration::from_secs(settings.suite_timeout));
        let output = self
            .project
            .timings
            .time("check_command", || command.run())?;
        if output.success() {
            return Ok(());
        }
        refuse(
            RefusalKind::CheckFailed,
            format!("`{script}` fails:\n{}", output.excerpt()),
        )
    }

    /// Refuses a change that breaks the suite. Returns the old tests that turned out flaky.
    pub(super) fn assign_blame(
        &self,
        unit: usize,
        record: &SuiteRecord,
        request: &RunRequest,
        run: &Run,
        edits: &[Edit],
        new_test: Option<&TestId>,
    ) -> Verdict<BTreeSet<TestId>> {
        let request = RunRequest {
            coverage: false,
            ..request.clone()
        };
        let rerun = |state| match state {
            State::Before => Ok(self.run_suite(unit, &[], &request)?),
            State::After => {
                let again = self.run_suite(unit, edits, &request)?;
                let checked = new_test.map(|id| check_no_new_failure(record, &again, id));
                checked.transpose().map(|_| again)
            }
        };
        Ok(regressions(&asked_for(record, &request), run, rerun)?.check()?)
    }

    /// Somebody may have put a test of their own into a group of pins, so one with no comment of
    /// its own counts only if tw-loop's commits made all its lines.
    fn is_own_pin(&self, id: &TestId, file: &TestFile) -> Result<bool> {
        let committed = file.reparse(&self.committed_text(&id.file)?.unwrap_or_default());
        let Some(pin) = committed.test(&id.name) else {
            return Ok(false);
        };
        let tree = &self.project.tree;
        Ok(committed.isolate(pin).contains(OBSERVED_COMMENT)
            || (tree.repo()).are_own_lines(tree.commit(), &id.file, &pin.lines)?)
    }

    /// Takes out of `staged` those of the `broken` tests that only pinned observed behaviour.
    fn remove_contradicted(
        &self,
        target: &Target,
        staged: &mut Staged,
        broken: &BTreeSet<TestId>,
    ) -> Result<Vec<Removed>> {
        let mut removed = vec![];
        for id in broken {
            let text = match staged.text_of(&id.file) {
                Some(text) => text.to_owned(),
                None => self.committed_text(&id.file)?.unwrap_or_default(),
            };
            let file = TestFile::parse(target.language.tests, &id.file, &text);
            let is_pin = |test: &&crate::testfile::Test| test.name == id.name && test.is_pin();
            if let Some(pin) = file.tests.iter().find(is_pin)
                && self.is_own_pin(id, &file)?
            {
                staged.edits = staged.with_file(&id.file, file.without(pin));
                removed.push(Removed::Test(id.clone()));
            } else if let Some(text) = self.without_contradicted_rows(target, staged, id, &file)? {
                staged.edits = staged.with_file(&id.file, text);
                removed.push(Removed::Rows(id.clone()));
            }
        }
        Ok(removed)
    }
}
