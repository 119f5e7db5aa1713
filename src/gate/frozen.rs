//! The proof of `green`: given tests are red, and source alone makes them and every suite pass.

use std::time::Duration;

use itertools::Itertools;

use super::policy::{Change, Policy};
use super::{Failure, Gate, Verdict, refuse};
use crate::error::Result;
use crate::journal::{Edit, RefusalKind, TestId};
use crate::languages;
use crate::project::{Baseline, Project, SuiteRecord, no_runner};
use crate::runner::{Run, RunRequest, Selection, Status, TestResult};
use crate::testfile::{Extent, Skipped, TestFile};

/// Tests of the worktree's commit that were seen to be red, and that nothing may change.
pub struct Frozen<'a> {
    unit: usize,
    tests: &'a [Edit],
    red: Vec<TestResult>,
    /// What they said.
    pub failure: String,
}

/// Source with which the frozen tests and every suite were seen to pass. Only the gate makes one.
pub struct Implemented {
    patch: Vec<Edit>,
    tests: Vec<String>,
}

impl Implemented {
    pub fn patch(&self) -> &[Edit] {
        &self.patch
    }

    pub fn tests(&self) -> &[String] {
        &self.tests
    }
}

/// How each suite stands today. It may be red, or unable to build, for want of the code to come.
pub fn suites_as_they_are(project: &Project) -> Result<Baseline> {
    let limit = Duration::from_secs(project.settings.suite_timeout);
    let record = |unit| -> Result<_> {
        project.load(&[])?;
        let run = project.run(unit, "baseline", &RunRequest::new(Selection::Suite, limit))?;
        Ok(SuiteRecord::of(&run))
    };
    Ok(Baseline {
        suites: (0..project.units.len()).map(record).try_collect()?,
        ..Baseline::default()
    })
}

impl Gate<'_> {
    /// Refused unless the tests are red on today's code; a missing module counts.
    pub fn freeze<'t>(&self, tests: &'t [Edit]) -> Verdict<Frozen<'t>> {
        let paths = tests.iter().map(|test| test.path.clone()).collect_vec();
        let mut units = paths.iter().map(|path| self.project.unit_of(path));
        let unit = (units.all_equal_value().ok().flatten()).ok_or_else(|| no_runner(&paths))?;
        self.project.load(&[])?;
        let run = self.run_files(unit, tests, 0)?;
        match Failure::of(&run) {
            None => refuse(RefusalKind::NoGain, "the tests pass already"),
            Some(failure @ (Failure::Skipped | Failure::NotRun(_))) => {
                Err(failure.refusal().into())
            }
            Some(failure) => Ok(Frozen {
                unit,
                tests,
                failure: all_failures(&run, &failure),
                red: run.results,
            }),
        }
    }

    pub fn prove_green(&self, frozen: &Frozen, patch: &[Edit]) -> Verdict<Implemented> {
        let Frozen { unit, tests, .. } = *frozen;
        self.admit_patch(Change { tests, patch }, &Policy::default())?;
        self.project.load(patch)?;
        let run = self.run_files(unit, tests, 0)?;
        let passed = run.results.iter().filter(|it| it.status == Status::Passed);
        let passed = passed.map(|it| it.id.to_string()).unique().collect();
        if let Some(why) = frozen.why_not_green(run) {
            return refuse(RefusalKind::PatchStillRed, why);
        }
        let texts = patch.iter().chain(tests).map(|it| &*it.text).collect_vec();
        self.check_variations(&texts, |variation| {
            Ok(frozen.why_not_green(self.run_files(unit, tests, variation)?))
        })?;
        self.run_check_command(patch)?;
        for (unit, record) in self.baseline.suites.iter().enumerate() {
            let request = RunRequest::new(Selection::Suite, record.suite_limit());
            let run = self.run_suite(unit, patch, &request)?;
            self.assign_blame(unit, record, &request, &run, patch, None)?;
        }
        Ok(Implemented {
            patch: patch.to_vec(),
            tests: passed,
        })
    }

    fn run_files(&self, unit: usize, tests: &[Edit], variation: u32) -> Result<Run> {
        let paths = tests.iter().map(|test| test.path.clone()).collect_vec();
        let limit = self.baseline.suites[unit].suite_limit();
        let mut request = RunRequest::new(Selection::Files(&paths), limit);
        request.variation = variation;
        self.project.run(unit, "trials", &request)
    }
}

impl Frozen<'_> {
    fn why_not_green(&self, mut run: Run) -> Option<String> {
        let is_gone = |red: &&TestResult| {
            red.status != Status::Skipped && run.results.iter().all(|it| it.id != red.id)
        };
        // Names may hold values that the patch changes.
        let gone = self
            .red
            .iter()
            .find(is_gone)
            .filter(|_| run.results.len() < self.red.len());
        let gone = gone.map(|red| format!("{} no longer runs", red.id));
        run.results
            .retain(|it| it.status != Status::Skipped || !self.people_skip(it));
        Failure::of(&run)
            .map(|failure| all_failures(&run, &failure))
            .or(gone)
    }

    /// Whether the skip is the tests' own, and not the source's way around them.
    fn people_skip(&self, skipped: &TestResult) -> bool {
        let is_same = |it: &&TestResult| (&it.id, &it.case) == (&skipped.id, &skipped.case);
        match self.red.iter().find(is_same) {
            Some(before) => before.status == Status::Skipped,
            None => self.tests.iter().any(|file| says_skip(file, &skipped.id)),
        }
    }
}

fn says_skip(file: &Edit, id: &TestId) -> bool {
    let language = languages::of(&file.path).filter(|_| file.path == id.file);
    language.is_some_and(|language| {
        let file = TestFile::parse(language.tests, &file.path, &file.text);
        file.test(&id.name).is_some_and(|test| {
            let names = file.names_used(test, Extent::WithSupport);
            file.skipped(test) != Skipped::Never || names.iter().any(|it| it.contains("skip"))
        })
    })
}

fn all_failures(run: &Run, first: &Failure) -> String {
    let said = |result: &TestResult| match result.status {
        Status::Passed => None,
        Status::Skipped if *first != Failure::Skipped => None,
        Status::Skipped => Some(format!("{}: {}", result.id, first.message())),
        _ => Some(format!(
            "{}: {}",
            result.id,
            result.message.lines().take(6).join("\n  ")
        )),
    };
    match run.results.iter().filter_map(said).join("\n") {
        lines if lines.is_empty() => first.message().to_owned(),
        lines => lines,
    }
}
