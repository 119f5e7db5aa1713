//! Sorts tests by how they end on a buggy and on a fixed revision.

use std::collections::BTreeMap;
use std::slice;
use std::time::Duration;

use serde::Serialize;

use super::MIN_TEST_LIMIT;
use crate::error::Result;
use crate::journal::{RepoPath, TestId};
use crate::languages;
use crate::project::Project;
use crate::runner::{Problem, Run, RunRequest, Selection, Status};
use crate::testfile::TestFile;

/// For the first run of a file, which may have to build the project.
const FIRST_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Boxes {
    /// Pass on the bug, and fail on the fix.
    pub misguided: Vec<String>,
    /// Fail on the bug, and pass on the fix.
    pub effective: Vec<String>,
    pub both_pass: Vec<String>,
    pub both_fail: Vec<String>,
    /// Skipped on either side, so they show nothing.
    pub skipped: Vec<String>,
}

/// How each test of one file ended. `None` is a skip; a test or case that is absent failed.
#[derive(Default)]
pub struct Endings {
    passed: BTreeMap<(TestId, Option<String>), Option<bool>>,
    elapsed: Duration,
}

impl Endings {
    /// Runs a test file at the worktree's commit. `like` is its run on the other side, and sets the time limit.
    pub fn of(
        project: &Project,
        unit: usize,
        file: &RepoPath,
        like: Option<&Endings>,
    ) -> Result<Self> {
        let derived = like.map(Self::limit_for_other_side);
        let limit = project
            .settings
            .test_timeout
            .map(Duration::from_secs)
            .or(derived);
        project.load(&[])?;
        let declared = declared_tests(project, file)?;
        let run = |selection: Selection, limit| {
            project.run(unit, "trials", &RunRequest::new(selection, limit))
        };
        let whole = run(
            Selection::Files(slice::from_ref(file)),
            limit.unwrap_or(FIRST_LIMIT),
        )?;
        let mut endings = Self::default();
        let did_not_build = whole
            .problems
            .iter()
            .any(|problem| matches!(problem, Problem::Build { .. }));
        if whole.problems.is_empty() || did_not_build {
            endings.add(&whole);
        }
        // One test that hangs, panics or exits must not speak for the others.
        let was_cut_short =
            !did_not_build && (!whole.problems.is_empty() || whole.results.len() < declared.len());
        for id in declared {
            let has_result = |endings: &Self| endings.passed.keys().any(|(known, _)| *known == id);
            if was_cut_short && !has_result(&endings) {
                endings.add(&run(
                    Selection::Tests(slice::from_ref(&id)),
                    limit.unwrap_or(MIN_TEST_LIMIT * 2),
                )?);
            }
            if (was_cut_short || did_not_build) && !has_result(&endings) {
                endings.passed.insert((id, None), Some(false));
            }
        }
        Ok(endings)
    }

    fn limit_for_other_side(&self) -> Duration {
        (self.elapsed * 3).max(MIN_TEST_LIMIT)
    }

    fn add(&mut self, run: &Run) {
        if !run.problems.contains(&Problem::TimedOut) {
            self.elapsed = self.elapsed.max(run.elapsed);
        }
        for result in &run.results {
            let passed =
                (result.status != Status::Skipped).then_some(result.status == Status::Passed);
            self.passed
                .insert((result.id.clone(), result.case.clone()), passed);
        }
    }
}

fn declared_tests(project: &Project, file: &RepoPath) -> Result<Vec<TestId>> {
    let text = project.tree.read(file)?.unwrap_or_default();
    let tests =
        languages::of(file).map(|language| TestFile::parse(language.tests, file, &text).tests);
    Ok(tests
        .unwrap_or_default()
        .into_iter()
        .map(|test| TestId {
            file: file.clone(),
            name: test.name,
        })
        .collect())
}

impl Boxes {
    pub fn add(&mut self, buggy: &Endings, fixed: &Endings) {
        let keys: std::collections::BTreeSet<_> =
            buggy.passed.keys().chain(fixed.passed.keys()).collect();
        let is_itemised = |id: &TestId| {
            keys.iter()
                .any(|(other, case)| other == id && case.is_some())
        };
        for key @ (id, case) in keys
            .iter()
            .copied()
            .filter(|(id, case)| case.is_some() || !is_itemised(id))
        {
            let on = |side: &Endings| side.passed.get(key).copied().unwrap_or(Some(false));
            let sorted = match (on(buggy), on(fixed)) {
                (Some(true), Some(false)) => &mut self.misguided,
                (Some(false), Some(true)) => &mut self.effective,
                (Some(true), Some(true)) => &mut self.both_pass,
                (Some(false), Some(false)) => &mut self.both_fail,
                _ => &mut self.skipped,
            };
            sorted.push(
                case.as_ref()
                    .map_or_else(|| id.to_string(), |case| format!("{id}[{case}]")),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_other_side_gets_thrice_the_longest_run_that_ended() {
        let limit_after = |runs: &[(u64, Option<Problem>)]| {
            let mut endings = Endings::default();
            for (seconds, problem) in runs {
                endings.add(&Run {
                    elapsed: Duration::from_secs(*seconds),
                    problems: problem.iter().cloned().collect(),
                    ..Run::default()
                });
            }
            endings.limit_for_other_side()
        };
        assert_eq!(limit_after(&[(1, None)]), MIN_TEST_LIMIT);
        assert_eq!(
            limit_after(&[(7, None), (120, Some(Problem::TimedOut)), (5, None)]),
            Duration::from_secs(21)
        );
    }
}
