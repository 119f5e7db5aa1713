//! The gate on a small project under real pytest, with a record of each run that it asks for.

mod boxes;
mod fixes;
mod frozen;
mod hard_coding;
mod linting;
mod proofs;
mod rows;
mod sealing;
mod stability;
mod staging;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use camino::Utf8Path;
use itertools::Itertools;

use super::*;
use crate::journal::{Candidate, Journal, Oracle, TestId};
use crate::project::{Specs, Target};
use crate::runner::{
    Complaint, Description, Problem, Run, RunRequest, Runner, Selection, Status, TestHome,
    TestResult, Tool,
};
use crate::settings::Settings;
use crate::source::Mutant;
use crate::testfile::TestFile;
use crate::workspace::testing::{Fixture, tool};
use crate::workspace::{Command, Worktree};

pub(super) const SOURCE: &str = r#"LIMITS = {"lowest": 0}


def sign(n):
    """Returns -1 for a negative number, and 1 otherwise."""
    if n < LIMITS["lowest"]:
        return -1
    return 1


def twice(n):
    return n * 2
"#;

pub(super) const HOME: &str = "tests/test_calc.py";
pub(super) const OLD_TEST: &str = "import os

from calc import sign


def test_positive():
    assert not os.path.exists('unlucky')
    assert sign(5) == 1
";
const NEGATIVE: &str = "assert sign(-5) == -1";

/// Such as `tests/test_a.py::test_b`.
pub fn id(text: &str) -> TestId {
    let (file, name) = text.split_once("::").unwrap();
    TestId {
        file: file.into(),
        name: vec![name.into()],
    }
}

/// `results` are ids, after `!` if they failed or `-` if skipped; `?file`, which does not load; or `hangs`.
pub fn run(results: &str) -> Run {
    let mut run = Run::default();
    for word in results.split_whitespace() {
        let (mark, name) = word.split_at(usize::from(word.starts_with(['!', '-', '?'])));
        let result = |status| TestResult {
            id: id(name),
            case: None,
            status,
            message: format!("{word} said so"),
        };
        match mark {
            "!" => run.results.push(result(Status::Failed)),
            "-" => run.results.push(result(Status::Skipped)),
            "?" => run.problems.push(Problem::Build {
                file: Some(name.into()),
                message: "no module".into(),
            }),
            _ if name == "hangs" => run.problems.push(Problem::TimedOut),
            _ => run.results.push(result(Status::Passed)),
        }
    }
    run
}

/// "passes", or the refusal.
pub fn said<T>(verdict: Verdict<T>) -> String {
    match decided(verdict).unwrap() {
        Ok(_) => "passes".to_owned(),
        Err(Refusal { kind, detail, .. }) => format!("{kind}: {detail}"),
    }
}

/// A test file with one test, `test_new`.
fn code(body: &str) -> String {
    let body = body.replace('\n', "\n    ");
    format!(
        "import os\n\nimport calc\nfrom calc import sign, twice\n\n\ndef test_new():\n    {body}\n"
    )
}

fn candidate(code: String) -> Candidate {
    Candidate {
        function: None,
        behaviour: "it works".into(),
        oracle: Oracle::Inferred,
        quote: None,
        code,
        file: None,
        support: vec![],
        transcribed: false,
        seen_to_pass: false,
        likely_catches: vec![],
        suspicion: None,
    }
}

pub(super) struct Bench {
    project: Project,
    baseline: Baseline,
    target: Target,
    log: Arc<Mutex<Log>>,
    fixture: Fixture,
}

impl Bench {
    /// `files` come on top of `calc.py` and its one old test.
    pub(super) fn new(files: &[(&str, &str)]) -> Self {
        Self::with_tools(files, "python")
    }

    fn with_tools(files: &[(&str, &str)], python: &str) -> Self {
        let usual = [
            ("calc.py", SOURCE),
            (HOME, OLD_TEST),
            (
                "pytest.ini",
                "[pytest]\npythonpath = .\ntestpaths = tests\n",
            ),
            (".gitignore", ".venv\n"),
        ];
        let fixture = Fixture::new(&[&usual, files].concat());
        std::os::unix::fs::symlink(tool(python), fixture.repo.root.join(".venv")).unwrap();
        let (settings, journal) = (Settings::default(), Journal::in_memory());
        let mut project =
            Project::open_in(fixture.worktree(&settings), &settings, &[], &journal).unwrap();
        let mut baseline = project.measure(&journal).unwrap();
        // Limits derive from it, and must not depend on the machine.
        for suite in &mut baseline.suites {
            suite.elapsed = Duration::from_secs(8);
        }
        let log = Arc::<Mutex<Log>>::default();
        for mut unit in std::mem::take(&mut project.units) {
            unit.package.runner = Box::new(Logged(unit.package.runner, Arc::clone(&log)));
            project.units.push(unit);
        }
        let target = project
            .target("calc.py".into(), &baseline.coverage)
            .unwrap();
        Self {
            project,
            baseline,
            target,
            log,
            fixture,
        }
    }

    pub(super) fn gate(&self) -> Gate<'_> {
        Gate {
            project: &self.project,
            baseline: &self.baseline,
        }
    }

    /// The runs since the last call.
    pub(super) fn runs(&self) -> Vec<String> {
        std::mem::take(&mut *self.log.lock().unwrap()).runs
    }

    /// Makes the old test fail in some of the coming runs, counted from 0.
    fn fail_old_test_in(&self, unlucky: &[usize]) {
        *self.log.lock().unwrap() = Log {
            runs: vec![],
            unlucky: unlucky.to_vec(),
        };
    }

    /// Past the static rules, which would spare the runs some of these tests.
    fn admitted(&self, body: &str) -> Admitted {
        let candidate = candidate(code(body));
        let file = TestFile::parse(self.target.language.tests, HOME.as_ref(), &candidate.code);
        let test = file.tests[0].clone();
        let called = self.target.functions_among(&test.mentions);
        Admitted {
            function: called.first().map(|it| it.qualified.clone()),
            candidate,
            test,
            evidence: Evidence::Inferred,
        }
    }

    fn stage(&self, admitted: &Admitted) -> Staged {
        self.gate().stage(&self.target, admitted).unwrap()
    }

    fn finished(&self, admitted: &Admitted) -> Staged {
        let staged = self.stage(admitted);
        let seen = Trial::Green(self.green(&staged));
        self.gate().finish(&self.target, staged, &seen).unwrap()
    }

    fn green(&self, staged: &Staged) -> Green {
        match self.gate().trial(&self.target, staged).unwrap() {
            Trial::Green(green) => Green {
                elapsed: Duration::from_secs(3),
                ..green
            },
            Trial::NotGreen(failure) => panic!("{failure:?}"),
        }
    }

    fn prove(&self, admitted: &Admitted, known_caught: Option<&KnownCaught>) -> Verdict<Proven> {
        let staged = self.stage(admitted);
        let green = &self.green(&staged);
        let grounds = Grounds {
            admitted,
            green,
            catches: &[],
            known_caught,
        };
        self.gate().prove(&self.target, staged, &grounds)
    }

    /// With its place among the target's.
    fn mutant(&self, after: &str) -> (usize, &Mutant) {
        let mut mutants = self.target.mutants.iter();
        let found = mutants.find_position(|it| it.after == after);
        found.unwrap_or_else(|| panic!("no {after} in {:#?}", self.target.mutants))
    }
}

#[derive(Default)]
struct Log {
    runs: Vec<String>,
    unlucky: Vec<usize>,
}

/// The real runner.
struct Logged(Box<dyn Runner>, Arc<Mutex<Log>>);

impl Runner for Logged {
    fn run(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        let what = match request.selection {
            Selection::Suite => "suite",
            Selection::Files(_) => "file",
            Selection::Tests(_) => "test",
        };
        let options = [
            (request.coverage, " coverage".to_owned()),
            (request.warm, " warm".to_owned()),
            (request.fail_fast, " fail-fast".to_owned()),
            (
                request.variation > 0,
                format!(" variation {}", request.variation),
            ),
        ];
        let options = options
            .iter()
            .filter(|(is_on, _)| *is_on)
            .map(|(_, word)| word)
            .join("");
        let (mut log, omen) = (self.1.lock().unwrap(), tree.root().join("unlucky"));
        if log.unlucky.contains(&log.runs.len()) {
            std::fs::write(omen, "").unwrap();
        } else if omen.exists() {
            std::fs::remove_file(omen).unwrap();
        }
        log.runs
            .push(format!("{what}{options}, {:?}", request.timeout));
        self.0.run(tree, request)
    }

    fn describe(&self) -> Description {
        self.0.describe()
    }

    fn tools(&self, tree: &Worktree) -> Vec<Tool> {
        self.0.tools(tree)
    }

    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<String>> {
        self.0.prepare(tree)
    }

    fn test_home(
        &self,
        tree: &Worktree,
        source: &Utf8Path,
        topic: Option<&str>,
    ) -> Result<TestHome> {
        self.0.test_home(tree, source, topic)
    }

    fn format(&self, tree: &Worktree, path: &Utf8Path, text: &str) -> Result<Option<String>> {
        self.0.format(tree, path, text)
    }

    fn complaints(&self, tree: &Worktree, path: &Utf8Path) -> Result<Vec<Complaint>> {
        self.0.complaints(tree, path)
    }

    fn interpreter(&self, tree: &Worktree) -> Option<Command> {
        self.0.interpreter(tree)
    }
}
