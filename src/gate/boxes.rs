//! Sorts tests by how they end on a buggy and on a fixed revision.

use std::collections::BTreeSet;
use std::slice;
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::MIN_TEST_LIMIT;
use crate::error::Result;
use crate::journal::{RepoPath, TestId};
use crate::languages;
use crate::project::Project;
use crate::runner::{Problem, Run, RunRequest, Selection, Status, TestResult};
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
    /// Skipped on either side, or present on one alone, so they show nothing.
    pub skipped: Vec<String>,
}

/// How each test of one file ended.
#[derive(Default)]
pub struct Endings {
    /// In the order in which they ran.
    results: Vec<TestResult>,
    /// Tests that did not build, hung or ended the process.
    lost: BTreeSet<TestId>,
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
            let mut request = RunRequest::new(selection, limit);
            request.every_subtest = true;
            project.run(unit, "trials", &request)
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
            let mut is_lost = did_not_build && !endings.has(&id);
            if was_cut_short && !endings.has(&id) {
                let limit = limit.unwrap_or(MIN_TEST_LIMIT * 2);
                let alone = run(Selection::Tests(slice::from_ref(&id)), limit)?;
                endings.add(&alone);
                is_lost = alone.results.is_empty() || !alone.problems.is_empty();
            }
            if is_lost {
                endings.lost.insert(id);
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
        self.results.extend_from_slice(&run.results);
    }

    fn has(&self, id: &TestId) -> bool {
        self.results.iter().any(|result| result.id == *id)
    }

    fn has_cases(&self, id: &TestId) -> bool {
        (self.results.iter()).any(|result| result.id == *id && result.case.is_some())
    }

    /// Whether a test passed, apart from its cases. `None` is a skip.
    fn passed(&self, id: &TestId) -> Option<bool> {
        let own = |result: &&TestResult| result.id == *id && result.case.is_none();
        match self.results.iter().find(own) {
            _ if self.lost.contains(id) => Some(false),
            Some(result) => passed(result),
            None if self.has(id) => Some(true),
            None => self.lost.first().map(|_| false),
        }
    }

    /// A case that this side did not run fails with its test, and otherwise shows nothing.
    fn missing_case(&self, id: &TestId) -> Option<bool> {
        self.passed(id).filter(|passed| !passed)
    }
}

fn passed(result: &TestResult) -> Option<bool> {
    (result.status != Status::Skipped).then_some(result.status == Status::Passed)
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

/// Each result with its counterpart on the other side. A name may hold a value that the fix
/// changes, so those with no namesake are paired in order, where both sides have as many.
fn paired<'a>(buggy: &'a Endings, fixed: &'a Endings) -> Vec<[Option<&'a TestResult>; 2]> {
    let is_whole = |it: &&TestResult| {
        it.case.is_some() || !(buggy.has_cases(&it.id) || fixed.has_cases(&it.id))
    };
    let [mut left, mut right] =
        [buggy, fixed].map(|side| side.results.iter().filter(is_whole).collect_vec());
    let mut pairs = vec![];
    left.retain(|&one| {
        let namesake = (right.iter()).position(|it| (&it.id, &it.case) == (&one.id, &one.case));
        pairs.extend(namesake.map(|at| [Some(one), Some(right.remove(at))]));
        namesake.is_none()
    });
    // The cases of one test are a group; so are the tests that one side alone knows.
    let is_known = |side: &Endings, id| side.has(id) || side.lost.contains(id);
    let group =
        |it: &'a TestResult| (is_known(buggy, &it.id) && is_known(fixed, &it.id)).then_some(&it.id);
    for id in left.iter().chain(&right).map(|it| group(it)).unique() {
        let [left, right] = [&left, &right].map(|side| {
            let members = side.iter().copied().filter(|it| group(it) == id);
            members.map(Some).collect_vec()
        });
        if left.len() == right.len() {
            pairs.extend(left.into_iter().zip(right).map(<[_; 2]>::from));
        } else {
            pairs.extend(left.into_iter().map(|it| [it, None]));
            pairs.extend(right.into_iter().map(|it| [None, it]));
        }
    }
    pairs
}

impl Boxes {
    pub fn add(&mut self, buggy: &Endings, fixed: &Endings) {
        let mut rows = vec![];
        for [on_bug, on_fix] in paired(buggy, fixed) {
            let Some(TestResult { id, case, .. }) = on_fix.or(on_bug) else {
                continue;
            };
            let name = (case.as_ref()).map_or(id.to_string(), |case| format!("{id}[{case}]"));
            let on_bug = on_bug.map_or_else(|| buggy.missing_case(id), passed);
            let on_fix = on_fix.map_or_else(|| fixed.missing_case(id), passed);
            rows.push((name, on_bug, on_fix));
        }
        // A test has a row beside its cases only where it fails outside them.
        let fails_outside =
            |side: &Endings, id: &&TestId| side.has_cases(id) && side.passed(id) == Some(false);
        let tests = buggy.results.iter().chain(&fixed.results).map(|it| &it.id);
        let tests = tests
            .unique()
            .filter(|id| fails_outside(buggy, id) || fails_outside(fixed, id));
        for id in tests.chain(buggy.lost.intersection(&fixed.lost)).unique() {
            rows.push((id.to_string(), buggy.passed(id), fixed.passed(id)));
        }
        for (name, on_bug, on_fix) in rows.into_iter().sorted() {
            match (on_bug, on_fix) {
                (Some(true), Some(false)) => self.misguided.push(name),
                (Some(false), Some(true)) => self.effective.push(name),
                (Some(true), Some(true)) => self.both_pass.push(name),
                (Some(false), Some(false)) => self.both_fail.push(name),
                _ => self.skipped.push(name),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Results are as `run` reads them, with any case after a slash; `?id` is a lost test.
    fn sorted(buggy: &str, fixed: &str) -> String {
        let [buggy, fixed] = [buggy, fixed].map(|words| {
            let mut endings = Endings::default();
            for word in words.split_whitespace() {
                let (test, case) = word.split_once('/').unzip();
                let mut run = crate::gate::tests::run(test.unwrap_or(word));
                for result in &mut run.results {
                    result.case = case.map(str::to_owned);
                }
                endings.add(&run);
                (endings.lost).extend(word.strip_prefix('?').map(crate::gate::tests::id));
            }
            endings
        });
        let mut boxes = Boxes::default();
        boxes.add(&buggy, &fixed);
        let boxes = serde_json::json!(boxes);
        let boxes = boxes.as_object().unwrap().iter();
        let rows = boxes.flat_map(|(name, tests)| {
            let tests = tests.as_array().unwrap().iter();
            tests.map(move |test| format!("{} {name}", test.as_str().unwrap()))
        });
        rows.sorted().join(", ").replace("a::", "")
    }

    #[test]
    fn cases_are_paired_by_name_and_then_in_order() {
        #[rustfmt::skip]
        let table = [
            ("a::t/x !a::t/y", "a::t/y !a::t/x", "t[x] misguided, t[y] effective"),
            ("a::t/x !a::t/x", "!a::t/x a::t/x", "t[x] effective, t[x] misguided"),
            ("a::t/1 !a::t/2 a::t/k", "!a::t/3 a::t/4 a::t/k", "t[3] misguided, t[4] effective, t[k] both_pass"),
            ("a::is_2", "!a::is_3", "is_3 misguided"),
            ("a::t/x", "a::t/x a::t/new", "t[new] skipped, t[x] both_pass"),
            ("a::t/x a::t/old", "a::t/x", "t[old] skipped, t[x] both_pass"),
        ];
        for (buggy, fixed, expected) in table {
            assert_eq!(sorted(buggy, fixed), expected);
        }
    }

    #[test]
    fn a_test_that_fails_outside_its_cases_takes_along_those_that_it_did_not_reach() {
        #[rustfmt::skip]
        let table = [
            ("!a::t", "a::t/x a::t", "t[x] effective"),
            ("?a::t", "a::t/x a::filled_in", "filled_in effective, t[x] effective"),
            ("a::t/x ?a::t", "a::t/x a::t/y", "t effective, t[x] both_pass, t[y] effective"),
            ("a::t/x", "a::t/x !a::t", "t misguided, t[x] both_pass"),
            ("-a::t", "a::t/x", "t[x] skipped"),
        ];
        for (buggy, fixed, expected) in table {
            assert_eq!(sorted(buggy, fixed), expected);
        }
    }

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
