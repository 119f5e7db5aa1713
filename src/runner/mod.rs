//! What every test runner offers: run some tests, and say how each ended. Knows no language.

pub mod custom;
mod framework;
pub mod junit;
pub mod lint;
mod resident;
pub mod tap;
pub mod toolchain;
#[cfg(test)]
pub mod trial;

pub use framework::{Checks, Framework};
pub use lint::Complaint;
pub use resident::{Case, CaseName, CaseRequest, Resident, Trace, TraceRequest};

use std::ops::RangeInclusive;
use std::time::Duration;

use camino::Utf8Path;

use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::{RepoPath, TestId};
use crate::settings::Settings;
use crate::workspace::{Command, Worktree};

/// The first part of the name of an example in the docs, in a language whose source holds tests too.
pub const DOC_EXAMPLE: &str = "doctest";

/// A folder whose tests one runner runs.
pub struct Package {
    /// Empty for the repository's root.
    pub root: RepoPath,
    pub runner: Box<dyn Runner>,
}

/// Finds a language's packages from the manifests. It runs no tests and installs nothing.
pub type Detect = fn(&Worktree, &Settings) -> Result<Vec<Package>>;

pub trait Runner: Send + Sync {
    fn describe(&self) -> Description;

    /// What the runner needs and whether it is there, for `doctor`. Installs nothing.
    fn tools(&self, tree: &Worktree) -> Vec<Tool>;

    /// Readies the worktree, and fetches a missing coverage tool into tw-loop's cache unless
    /// `no_install` is set. Returns what the user should be told.
    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<String>>;

    /// Starts what warm runs under these variations will need, and does not wait for it.
    fn warm_up(&self, _tree: &Worktree, _variations: RangeInclusive<u32>) -> Result<()> {
        Ok(())
    }

    /// Fails only where tw-loop itself cannot go on; whatever the project does is in the `Run`.
    fn run(&self, tree: &Worktree, request: &RunRequest) -> Result<Run>;

    /// `None` where each run starts afresh. It starts no process yet.
    fn resident<'a>(&'a self, _tree: &'a Worktree) -> Option<Box<dyn Resident + 'a>> {
        None
    }

    /// Where a maintainer would put tests of `source`. With a `topic` (in snake case), a new file
    /// named after the module and the topic.
    fn test_home(
        &self,
        tree: &Worktree,
        source: &Utf8Path,
        topic: Option<&str>,
    ) -> Result<TestHome>;

    /// `text` at `path`, after the project's own formatter and its linters' safe fixes; `None` if it has none.
    fn format(&self, _tree: &Worktree, _path: &Utf8Path, _text: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// What the project's own linters and type checkers say of a test file, as the worktree has it.
    fn complaints(&self, _tree: &Worktree, _path: &Utf8Path) -> Result<Vec<Complaint>> {
        Ok(Vec::new())
    }

    /// The project's interpreter, sandboxed and able to load the worktree's source, for the
    /// built-in writer to add its script to. `None` for compiled languages.
    fn interpreter(&self, _tree: &Worktree) -> Option<Command> {
        None
    }

    /// How a script under the `interpreter` starts this runner on a test file of its own, so that the
    /// runner's settings hold for what that file loads. Only the language's scripts read it.
    fn host(&self, _tree: &Worktree) -> Result<Option<serde_json::Value>> {
        Ok(None)
    }

    /// A sandboxed command whose variables let the user's own `coverage_command` work on the
    /// worktree: the project's tools on the path, and caches that can be written.
    fn environment(&self, tree: &Worktree) -> Option<Command> {
        self.interpreter(tree)
    }
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct Description {
    /// Such as "pytest".
    pub runner: String,
    /// Such as "coverage.py".
    pub coverage: String,
    /// Why this runner was chosen, such as "[tool.pytest] in pyproject.toml".
    pub evidence: String,
    /// What a person would type to run the suite.
    pub command: String,
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct Tool {
    pub name: String,
    /// Its version or place; `None` if it is missing.
    pub found: Option<String>,
    /// The command that installs it, or advice where there is none.
    pub install: String,
    /// tw-loop fetches it by itself when it is missing.
    pub fetchable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestHome {
    /// The module's existing test file where there is one. It may be the source file itself.
    pub path: RepoPath,
    pub framework: Framework,
    /// How a test at `path` names the module: `billing.invoice`, `../src/invoice.js`, …
    pub module: String,
    /// The lines that a test file at `path` starts with, with `NAME` for the names that it imports.
    pub header: String,
    /// Empty files that a new test file needs beside it, such as `__init__.py`.
    pub companions: Vec<RepoPath>,
}

#[derive(Debug, Clone)]
pub struct RunRequest<'a> {
    pub selection: Selection<'a>,
    /// Of a table that has rows here, no others need run.
    pub rows: &'a [CaseName<'a>],
    /// Measure coverage. For the whole suite, source files that never loaded are included.
    pub coverage: bool,
    /// 0 is the ordinary run. Others change the hash seed, the order, and what `Command::varied` does.
    pub variation: u32,
    /// Stop at the first failure, where the runner can.
    pub fail_fast: bool,
    /// Also give subtests that pass, where the runner would name only those that fail.
    pub every_subtest: bool,
    /// The run may start from a warm process that has loaded no project code.
    pub warm: bool,
    pub timeout: Duration,
}

#[derive(Debug, Clone, Copy)]
pub enum Selection<'a> {
    Suite,
    Files(&'a [RepoPath]),
    /// Results then hold only these tests, each under exactly the id that was asked for.
    /// Where a crash ends a test before its later rows, an id may end in one row.
    Tests(&'a [TestId]),
}

impl<'a> RunRequest<'a> {
    pub fn new(selection: Selection<'a>, timeout: Duration) -> Self {
        Self {
            selection,
            rows: &[],
            coverage: false,
            variation: 0,
            fail_fast: false,
            every_subtest: false,
            warm: false,
            timeout,
        }
    }

    /// A quick run of code that is not meant to be kept, which linters have no business with.
    pub fn is_throwaway(&self) -> bool {
        self.warm && !self.coverage && self.variation == 0
    }
}

#[derive(Debug, Clone, Default)]
pub struct Run {
    /// One for each test, or each case of a table. Empty when there are no tests.
    pub results: Vec<TestResult>,
    /// What kept tests from running or from being reported.
    pub problems: Vec<Problem>,
    /// Source files only: no tests, inline or not.
    pub coverage: Option<Coverage>,
    /// What the user should know of how that was measured.
    pub caveats: Vec<String>,
    /// Files that a measured run was seen to load from the user's checkout, and not the worktree.
    pub from_checkout: Vec<RepoPath>,
    /// Whether a mutant that alters a value met one that it could alter, where the runner can tell.
    pub has_altered: Option<bool>,
    /// The two ends of what the runner printed.
    pub output: String,
    pub elapsed: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TestResult {
    pub id: TestId,
    /// The case of a table, or the subtest.
    pub case: Option<String>,
    pub status: Status,
    /// For a failure: a first line that says it all, such as `assert 3 == 4` or
    /// `KeyError: 'a'`, then any detail.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Status {
    Passed,
    /// The test's own check failed: an assertion, or an expected error that did not come.
    Failed,
    /// The code under test raised or panicked.
    Raised,
    /// Anything else went wrong: in the test's own code, a fixture or its set-up.
    Errored,
    /// Skipped, ignored or expected to fail.
    Skipped,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Problem {
    /// An import, syntax or compile error. `file` is the test file that could not load, if known.
    Build {
        file: Option<RepoPath>,
        message: String,
    },
    TimedOut,
    /// The runner did not start, or ended without its results.
    NoResults {
        message: String,
    },
}
