//! The steps of `green`: given tests are red, and source alone makes them and the suite pass.

use std::time::Duration;

use itertools::Itertools;

use super::hard_coding::{Example, check_general};
use super::patch_rules::LineChanges;
use super::{Failure, Gate, State, Verdict, refuse, regressions};
use crate::error::Result;
use crate::journal::{Edit, RefusalKind, RepoPath};
use crate::languages::Language;
use crate::project::{Project, SuiteRecord};
use crate::runner::{Run, RunRequest, Selection, Status};
use crate::testfile::TestFile;

/// Tests that the worktree's commit holds, and that nothing may change.
pub struct Frozen<'a> {
    pub unit: usize,
    pub language: &'static Language,
    pub files: &'a [Edit],
}

/// Source with which the frozen tests and the suite were seen to pass.
pub struct Implemented {
    edits: Vec<Edit>,
    tests: Vec<String>,
}

impl Implemented {
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    pub fn tests(&self) -> &[String] {
        &self.tests
    }
}

impl Frozen<'_> {
    /// How the suite stands today. It may be red, or unable to build, for want of the code to come.
    pub fn suite_before(&self, project: &Project) -> Result<SuiteRecord> {
        project.load(&[])?;
        let request = RunRequest::new(
            Selection::Suite,
            Duration::from_secs(project.settings.suite_timeout),
        );
        Ok(SuiteRecord::of(
            &project.run(self.unit, "baseline", &request)?,
        ))
    }

    fn paths(&self) -> Vec<RepoPath> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }
}

impl Gate<'_> {
    /// What the frozen tests say on today's code. Refused unless that is red; a missing module counts.
    pub fn confirm_red(&self, frozen: &Frozen) -> Verdict<String> {
        self.project.load(&[])?;
        let run = self.run_frozen(frozen, 0)?;
        match Failure::of(&run) {
            None => refuse(RefusalKind::NoGain, "the tests pass already"),
            Some(failure @ (Failure::Skipped | Failure::NotRun(_))) => {
                Err(failure.refusal().into())
            }
            Some(failure) => Ok(all_failures(&run, &failure)),
        }
    }

    pub fn prove_green(&self, frozen: &Frozen, edits: Vec<Edit>) -> Verdict<Implemented> {
        self.admit_source(frozen, &edits)?;
        self.check_impersonal(&edits, "")?;
        self.project.load(&edits)?;
        let mut tests = vec![];
        for variation in 0..=self.project.settings.stability_runs {
            let texts = edits.iter().chain(frozen.files).map(|edit| &*edit.text);
            let mut run = self.run_frozen(frozen, super::stability::sound(variation, texts))?;
            let record = &self.baseline.suites[frozen.unit];
            // A test that people skipped stays their business, but one that was red must now pass.
            run.results.retain(|result| {
                result.status != Status::Skipped || record.unreliable.contains(&result.id)
            });
            if let Some(failure) = Failure::of(&run) {
                let kind = if variation == 0 {
                    RefusalKind::PatchStillRed
                } else {
                    RefusalKind::Flaky
                };
                return refuse(kind, all_failures(&run, &failure));
            }
            // Later variations change the order.
            if variation == 0 {
                let ids = run.results.iter().map(|result| result.id.to_string());
                tests = ids.unique().collect();
            }
        }
        self.run_check_command(&edits)?;
        let record = &self.baseline.suites[frozen.unit];
        let request = RunRequest::new(Selection::Suite, record.suite_limit());
        let run = |state| {
            let edits = if state == State::After {
                &edits[..]
            } else {
                &[]
            };
            self.run_suite(frozen.unit, edits, &request)
        };
        regressions(record, &run(State::After)?, run)?.check()?;
        Ok(Implemented { edits, tests })
    }

    fn run_frozen(&self, frozen: &Frozen, variation: u32) -> Result<Run> {
        let paths = frozen.paths();
        let request = RunRequest::new(
            Selection::Files(&paths),
            self.baseline.suites[frozen.unit].suite_limit(),
        );
        self.project.run(
            frozen.unit,
            "trials",
            &RunRequest {
                variation,
                ..request
            },
        )
    }

    fn admit_source(&self, frozen: &Frozen, edits: &[Edit]) -> Verdict<()> {
        if edits.is_empty() {
            return refuse(
                RefusalKind::PatchStillRed,
                "the answer holds no file under a path",
            );
        }
        let mut added = String::new();
        for Edit { path, text } in edits {
            if path.is_absolute()
                || path
                    .iter()
                    .any(|part| part == ".." || part.starts_with('.'))
            {
                return refuse(
                    RefusalKind::OutsideRepository,
                    format!("{path} is no place for source"),
                );
            }
            if (frozen.language.tests.is_test_path)(path) || frozen.paths().contains(path) {
                return refuse(
                    RefusalKind::TestChanged,
                    format!("{path} is test code, and the tests are frozen"),
                );
            }
            if !path
                .extension()
                .is_some_and(|extension| frozen.language.extensions.contains(&extension))
            {
                return refuse(
                    RefusalKind::ConfigChanged,
                    format!("{path} is not {} source", frozen.language.name),
                );
            }
            let old = self.committed_text(path)?.unwrap_or_default();
            added.extend(
                LineChanges::between(&old, text)
                    .added
                    .iter()
                    .map(|(_, line)| format!("{line}\n")),
            );
        }
        let examples = frozen.files.iter().flat_map(|file| {
            let parsed = TestFile::parse(frozen.language.tests, &file.path, &file.text);
            let example = |test: &crate::testfile::Test| Example {
                inputs: parsed.inputs(test).unwrap_or_default(),
                text: test.text.clone(),
            };
            parsed.tests.iter().map(example).collect_vec()
        });
        Ok(check_general(&examples.collect_vec(), &added)?)
    }
}

fn all_failures(run: &Run, first: &Failure) -> String {
    let failed = run
        .results
        .iter()
        .filter(|result| !matches!(result.status, Status::Passed | Status::Skipped));
    let lines = failed
        .map(|result| {
            format!(
                "{}: {}",
                result.id,
                result.message.lines().take(6).join("\n  ")
            )
        })
        .join("\n");
    if lines.is_empty() {
        first.message().to_owned()
    } else {
        lines
    }
}
