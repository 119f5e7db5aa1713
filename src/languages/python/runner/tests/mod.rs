//! Real projects under real runners.

mod habits;
mod isolation;
mod outcomes;

use std::time::Duration;

use super::*;
use crate::journal::TestId;
use crate::runner::{Problem, Selection};
use crate::workspace::testing::{Fixture, tool};

const LIMIT: Duration = Duration::from_secs(120);
const IGNORE: (&str, &str) = (
    ".gitignore",
    ".venv\nbuild\n*.egg-info\n_version.py\nlocal_*.py\n",
);

/// What the project's `.venv` holds.
#[derive(Clone, Copy)]
enum Has {
    Nothing,
    Pytest,
    Everything,
}

struct Trial {
    fixture: Fixture,
    packages: Vec<Package>,
}

impl Trial {
    fn new(has: Has, files: &[(&str, &str)]) -> Self {
        Self::after(has, files, "true").prepared()
    }

    /// Runs `script` in the user's checkout before detection, with `$PIP` set to an installer.
    fn after(has: Has, files: &[(&str, &str)], script: &str) -> Self {
        let fixture = Fixture::new(&[files, &[IGNORE]].concat());
        let borrowed = match has {
            Has::Nothing => "/nonexistent".into(),
            Has::Pytest => tool("python"),
            Has::Everything => tool("python-full"),
        };
        // The worktree's own environment comes first, even if the tests run in an active one.
        let set_up = format!(
            "set -e; \"$PYTHON\" -m venv --without-pip .venv; ln -s \"$PWD/.venv\" \"$TREE/.venv\"; \
             echo \"$BORROWED\"/lib/*/site-packages > \"$(echo .venv/lib/*/site-packages)/tools.pth\"; {script}"
        );
        let output = (Command::shell(&set_up).cwd(&fixture.repo.root))
            .env("PYTHON", tool("python/bin/python"))
            .env("BORROWED", borrowed)
            .env("TREE", fixture.tree.root())
            .env(
                "PIP",
                ".venv/bin/python -m pip install -q --no-build-isolation --no-index",
            )
            .run()
            .unwrap();
        assert!(output.success(), "{}", output.excerpt());
        let mut trial = Self {
            fixture,
            packages: vec![],
        };
        trial.fixture.tree.keep_untracked().unwrap();
        trial.packages = detect(trial.tree(), &Settings::default()).unwrap();
        trial
    }

    fn prepared(mut self) -> Self {
        for package in &mut self.packages {
            package.runner.prepare(&self.fixture.tree).unwrap();
        }
        self
    }

    fn tree(&self) -> &Worktree {
        &self.fixture.tree
    }

    fn runner(&self) -> &dyn Runner {
        &*self.packages[0].runner
    }

    fn run(&self, selection: Selection, adjust: impl FnOnce(&mut RunRequest)) -> Run {
        let mut request = RunRequest::new(selection, LIMIT);
        adjust(&mut request);
        self.runner().run(self.tree(), &request).unwrap()
    }

    fn suite(&self) -> Run {
        self.run(Selection::Suite, |request| request.coverage = true)
    }

    fn warm(&self, test: &str) -> String {
        told(&self.run(Selection::Tests(&[id(test)]), |request| request.warm = true))
    }

    fn write(&self, path: &str, text: &str) {
        self.tree().write(path.into(), text).unwrap();
    }
}

fn id(text: &str) -> TestId {
    let mut parts = text.split("::");
    TestId {
        file: parts.next().unwrap().into(),
        name: parts.map(String::from).collect(),
    }
}

/// A line for each result and problem.
fn told(run: &Run) -> String {
    let results = run.results.iter().map(|result| {
        let case = result.case.iter().map(|case| format!(" {case}")).join("");
        format!("{}{case}: {:?}", result.id.name.join("."), result.status)
    });
    let problems = run.problems.iter().map(|problem| match problem {
        Problem::Build { file, message } => {
            format!("{file:?}: {}", message.lines().next().unwrap())
        }
        Problem::TimedOut => "timed out".into(),
        Problem::NoResults { .. } => "no results".into(),
    });
    results.chain(problems).join("\n")
}

/// Each file with its lines hit and in all.
fn covered(run: &Run) -> String {
    let totals = run.coverage.as_ref().expect(&run.output).totals_by_file();
    let file = |(path, totals): (&Utf8PathBuf, &crate::journal::Totals)| {
        format!("{path} {}/{}", totals.lines.0, totals.lines.1)
    };
    totals.iter().map(file).join(", ")
}

const CALC: &str = "\
def half(n):
    assert n != 13
    if n < 0:
        raise ValueError('negative')
    return n // 2
";
const TEST_CALC: &str = "from calc import half\ndef test_half():\n    assert half(4) == 2\n";
