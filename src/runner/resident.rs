//! A process that keeps one suite loaded, to run parts of it on one mutant after another.

use std::time::Duration;

use camino::Utf8Path;

use super::{Run, RunRequest};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::TestId;
use crate::source::Function;

/// It serves one worktree, and its process ends when it is dropped.
/// Wherever it answers `None`, nothing has run, and `Runner::run` must do the work.
pub trait Resident: Send {
    /// Whether `start` must come before the next run.
    fn needs_start(&self) -> bool {
        false
    }

    /// Loads the suite, and notes what that runs if it `will_trace`. The tree must hold no mutant.
    fn start(&mut self, _will_trace: bool, _limit: Duration) -> Result<()> {
        Ok(())
    }

    /// Runs the suite, and notes what each case runs.
    fn trace(&mut self, _request: &TraceRequest) -> Result<Option<Trace>> {
        Ok(None)
    }

    fn run_cases(&mut self, _request: &CaseRequest) -> Result<Option<Run>> {
        Ok(None)
    }

    /// As `Runner::run`, for the suite or for whole files.
    fn run(&mut self, _request: &RunRequest) -> Result<Option<Run>> {
        Ok(None)
    }

    /// Whether what one run leaves in memory can make a later one fail, until `stop`.
    fn shares_state(&self) -> bool {
        false
    }

    /// Whether a plain run of the suite starts a process for each file, so that it is no more than its files.
    fn suite_is_its_files(&self) -> bool {
        false
    }

    fn stop(&mut self);
}

/// A test, and its row.
pub type CaseName<'a> = (&'a TestId, Option<&'a String>);

pub struct TraceRequest<'a> {
    /// Cases that need not run.
    pub spared: Vec<CaseName<'a>>,
    pub backwards: bool,
    pub limit: Duration,
}

pub struct Trace {
    pub run: Run,
    /// The lines that ran before the first test. They do not run again for `run_cases`.
    pub loading: Coverage,
    pub cases: Vec<Case>,
    /// For each case that was to be spared, its number if it was.
    pub spared: Vec<Option<usize>>,
}

/// A test, or one row of a table.
pub struct Case {
    /// By which `run_cases` knows it.
    pub number: usize,
    pub id: TestId,
    pub row: Option<String>,
    pub covered: Coverage,
    pub elapsed: Duration,
}

pub struct CaseRequest<'a> {
    /// In the order in which they are to run. Another process may have numbered them otherwise.
    pub cases: Vec<(usize, CaseName<'a>)>,
    /// The one function whose body on disk is not what was loaded, and its file.
    pub changed: Option<(&'a Utf8Path, &'a Function)>,
    pub fail_fast: bool,
    /// Of processor time, so that a busy machine does not look like an endless loop.
    pub limit: Duration,
}
