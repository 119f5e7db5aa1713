//! Runs one test alone, and names how it ended.

use std::slice;
use std::time::Duration;

use similar::{DiffOp, TextDiff};

use super::{Gate, Staged, headline};
use crate::coverage::{Branch, Coverage, FileCoverage};
use crate::error::Result;
use crate::journal::{Edit, Refusal, RefusalKind, TestId};
use crate::project::Target;
use crate::runner::{Problem, Run, RunRequest, Selection, Status};

const FIRST_TEST_LIMIT: Duration = Duration::from_secs(30);

/// Why a test runs alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To see what it covers.
    Measure,
    Check,
    /// To see whether it ends, given more time.
    Wait,
    /// On broken code, for at most this long.
    Mutant(Duration),
    /// Under this variation.
    Rerun(u32),
}

pub enum Trial {
    Green(Green),
    NotGreen(Failure),
}

/// A test that passes alone.
#[derive(Debug, Clone)]
pub struct Green {
    /// What it covers of the target.
    pub covered: FileCoverage,
    /// What it covers of the other files in which it runs a new line, as a request does in many.
    pub elsewhere: Coverage,
    pub elapsed: Duration,
}

/// How a test did not pass. Only `Assertion` is red as it stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// The test's own check failed.
    Assertion(String),
    /// The code under test raised or panicked.
    Raised(String),
    Hung,
    /// The test's own code or set-up broke.
    Errored(String),
    Build(String),
    Skipped,
    NotRun(String),
}

impl Failure {
    /// `None` if the run shows that each case of its one test passed.
    pub fn of(run: &Run) -> Option<Self> {
        let with = |status| {
            run.results
                .iter()
                .find(|result| result.status == status)
                .map(|result| result.message.clone())
        };
        let problem = run.problems.first().map(|problem| match problem {
            Problem::Build { message, .. } => Self::Build(message.clone()),
            Problem::TimedOut => Self::Hung,
            Problem::NoResults { message } => Self::NotRun(message.clone()),
        });
        problem
            .or_else(|| with(Status::Failed).map(Self::Assertion))
            .or_else(|| with(Status::Raised).map(Self::Raised))
            .or_else(|| with(Status::Errored).map(Self::Errored))
            .or_else(|| with(Status::Skipped).map(|_| Self::Skipped))
            .or_else(|| {
                run.results
                    .is_empty()
                    .then(|| Self::NotRun("the runner did not collect it".into()))
            })
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Assertion(text)
            | Self::Raised(text)
            | Self::Errored(text)
            | Self::Build(text)
            | Self::NotRun(text) => text,
            Self::Hung => "it did not end within the time limit (`test_timeout`)",
            Self::Skipped => "it was skipped, or is expected to fail",
        }
    }

    /// The package that the target imports on demand, and that is not installed.
    pub fn missing_package(&self, target: &Target) -> Option<&str> {
        let (Self::Raised(message) | Self::Errored(message)) = self else {
            return None;
        };
        let wording = target.language.missing_package?;
        let package = wording.captures(message)?.get(1)?.as_str();
        target.module.text.contains(package).then_some(package)
    }

    /// The refusal of a test that should have passed.
    pub fn refusal(&self) -> Refusal {
        let kind = match self {
            Self::Assertion(_) => RefusalKind::WrongExpectation,
            Self::Raised(_) | Self::Errored(_) => RefusalKind::Crashed,
            Self::Hung => RefusalKind::TimedOut,
            Self::Build(_) => RefusalKind::BuildError,
            Self::Skipped => RefusalKind::Skipped,
            Self::NotRun(_) => RefusalKind::NotRun,
        };
        // A traceback through the code under test would show its body to the writer.
        match self {
            Self::Raised(message) => {
                let frames = message.split_once('\n').unwrap_or_default().1;
                Refusal::new(kind, headline(message)).with_trace(frames)
            }
            _ => Refusal::new(kind, console::truncate_str(self.message(), 1500, "…")),
        }
    }
}

impl Gate<'_> {
    /// Runs a test alone on today's code, under coverage.
    pub fn trial(&self, target: &Target, staged: &Staged) -> Result<Trial> {
        let run = self.run_alone(target.unit, &staged.id, &staged.edits, Purpose::Measure)?;
        if let Some(failure) = Failure::of(&run) {
            return Ok(Trial::NotGreen(failure));
        }
        let mut elsewhere = run.coverage.unwrap_or_default();
        let mut covered = elsewhere.files.remove(target.path()).unwrap_or_default();
        elsewhere.files.retain(|path, its| {
            let before = self.baseline.coverage.files.get(path);
            staged.text_of(path).is_none()
                && before.is_some_and(|it| it.lines_where(false).any(|line| its.covers(line)))
        });
        if let Some(with_test) = staged.text_of(target.path()) {
            covered = renumbered(&covered, with_test, &target.module.text);
        }
        Ok(Trial::Green(Green {
            covered,
            elsewhere,
            elapsed: run.elapsed,
        }))
    }

    /// Whether a test that ran out of time does so with three times as much. The limit derives from
    /// the baseline, and a machine that has grown busy since must not look like an endless loop.
    pub fn hangs_for_certain(&self, target: &Target, staged: &Staged) -> Result<bool> {
        if self.project.settings.test_timeout.is_some() || !self.knows_test_limit(target.unit) {
            return Ok(true);
        }
        let run = self.run_alone(target.unit, &staged.id, &staged.edits, Purpose::Wait)?;
        Ok(Failure::of(&run) == Some(Failure::Hung))
    }

    /// A baseline with no tests has built nothing, and says nothing of how long one takes.
    fn knows_test_limit(&self, unit: usize) -> bool {
        self.project.settings.test_timeout.is_some()
            || !self.baseline.suites[unit].passing.is_empty()
    }

    /// Runs a test alone on the tree that `edits` make. `None` if it passes.
    pub(super) fn failure_on(
        &self,
        target: &Target,
        id: &TestId,
        edits: &[Edit],
    ) -> Result<Option<Failure>> {
        let run = self.run_alone(target.unit, id, edits, Purpose::Check)?;
        Ok(Failure::of(&run))
    }

    /// Runs one test on the tree that `edits` make.
    pub(super) fn run_alone(
        &self,
        unit: usize,
        id: &TestId,
        edits: &[Edit],
        purpose: Purpose,
    ) -> Result<Run> {
        self.project.load(edits)?;
        self.run_loaded(unit, id, purpose)
    }

    /// As `run_alone`, on the tree as the last run left it.
    pub(super) fn run_loaded(&self, unit: usize, id: &TestId, purpose: Purpose) -> Result<Run> {
        let limit = self.test_limit(unit);
        let (activity, timeout, variation) = match purpose {
            Purpose::Measure if !self.knows_test_limit(unit) => ("trials", FIRST_TEST_LIMIT, 0),
            Purpose::Measure | Purpose::Check => ("trials", limit, 0),
            Purpose::Wait => ("trials", limit * 3, 0),
            Purpose::Mutant(most) => ("mutants", limit.min(most), 0),
            Purpose::Rerun(variation) => ("reruns", limit, variation),
        };
        let request = RunRequest {
            coverage: purpose == Purpose::Measure,
            warm: true,
            variation,
            ..RunRequest::new(Selection::Tests(slice::from_ref(id)), timeout)
        };
        self.project.run(unit, activity, &request)
    }
}

/// Coverage of `measured`, in the line numbers of `original`: an inline test moves the lines below it.
fn renumbered(covered: &FileCoverage, measured: &str, original: &str) -> FileCoverage {
    let diff = TextDiff::from_lines(original, measured);
    let original_line = |line: u32| {
        let index = (line as usize).checked_sub(1)?;
        diff.ops().iter().find_map(|op| match *op {
            DiffOp::Equal {
                old_index,
                new_index,
                len,
            } if (new_index..new_index + len).contains(&index) => {
                u32::try_from(old_index + index - new_index + 1).ok()
            }
            _ => None,
        })
    };
    let moved = |(branch, hit): (&Branch, &bool)| {
        Some((
            Branch {
                line: original_line(branch.line)?,
                id: branch.id.clone(),
            },
            *hit,
        ))
    };
    FileCoverage {
        lines: covered
            .lines
            .iter()
            .filter_map(|(line, hit)| Some((original_line(*line)?, *hit)))
            .collect(),
        branches: covered
            .branches
            .as_ref()
            .map(|branches| branches.iter().filter_map(moved).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::TestResult;

    fn failure(statuses: &[Status], problems: &[Problem]) -> Option<Failure> {
        let result = |status: &Status| TestResult {
            id: TestId {
                file: "t".into(),
                name: vec![],
            },
            case: None,
            status: *status,
            message: "m".into(),
        };
        Failure::of(&Run {
            results: statuses.iter().map(result).collect(),
            problems: problems.to_vec(),
            ..Run::default()
        })
    }

    #[test]
    fn only_a_run_in_which_every_case_passed_is_green() {
        assert_eq!(failure(&[Status::Passed, Status::Passed], &[]), None);
        assert_eq!(
            failure(&[Status::Passed, Status::Skipped], &[]),
            Some(Failure::Skipped)
        );
        assert_eq!(
            failure(&[Status::Passed], &[Problem::TimedOut]),
            Some(Failure::Hung)
        );
        assert!(matches!(failure(&[], &[]), Some(Failure::NotRun(_))));
    }

    #[test]
    fn a_failed_check_outranks_a_crash_but_not_a_build_error() {
        assert_eq!(
            failure(&[Status::Raised, Status::Failed], &[]),
            Some(Failure::Assertion("m".into()))
        );
        let build = Problem::Build {
            file: None,
            message: "b".into(),
        };
        assert_eq!(
            failure(&[Status::Failed], &[build]),
            Some(Failure::Build("b".into()))
        );
    }

    #[test]
    fn a_writer_is_shown_no_trace_through_the_code_under_test() {
        let detail = |failure: fn(String) -> Failure| {
            failure("KeyError\nreturn rates[0]".into()).refusal().detail
        };
        assert_eq!(detail(Failure::Raised), "KeyError");
        assert_eq!(detail(Failure::Errored), "KeyError\nreturn rates[0]");
    }

    #[test]
    fn lines_below_an_inline_test_keep_their_numbers() {
        let covered = FileCoverage {
            lines: [(1, false), (2, true), (3, true)].into(),
            branches: None,
        };
        let moved = renumbered(&covered, "a\ntest\nb\n", "a\nb\n");
        assert_eq!(moved.lines, [(1, false), (2, true)].into());
    }
}
