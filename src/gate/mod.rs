//! Judges tests and patches by running them. Never asks a writer, and never commits.
//!
//! Only this module can make a `Proven` or a `Sealed`, and a commit demands a `Sealed`.

mod admit;
mod bisect;
mod boxes;
mod compare;
mod documented;
mod evidence;
mod finish;
mod fix;
mod frozen;
mod gain;
mod hard_coding;
mod impersonal;
mod intent;
mod likely;
mod lint;
mod lookups;
mod mutant;
pub mod mutation;
mod patch_rules;
mod pins;
mod policy;
pub mod range;
mod regressions;
mod reported;
mod rows;
mod stability;
mod stage;
mod suite;
mod survivors;
#[cfg(test)]
mod tests;
mod trial;
mod witness;

use std::time::Duration;

pub use admit::Admitted;
pub use bisect::first_breaking;
pub use boxes::{Boxes, Endings};
pub use evidence::{Evidence, Testimony, Triage, triage};
pub use fix::FixCase;
pub use frozen::{Frozen, Implemented, suites_as_they_are};
pub use gain::Gain;
pub use intent::{Doubt, RedTest};
pub use mutant::Grounds;
pub use pins::check_pin;
pub use regressions::{State, regressions};
pub use stage::Staged;
pub use suite::{Rehearsal, Sealed};
pub use survivors::{KnownCaught, MutationSample};
pub use trial::{Failure, Green, Trial};
pub use witness::Hearing;

use crate::error::{Error, Result};
use crate::journal::{Red, Refusal, RefusalKind};
use crate::project::{Baseline, Project, SuiteRecord};
use crate::settings::Settings;

const MIN_TEST_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Gate<'a> {
    pub project: &'a Project,
    /// How the suite stands at the worktree's commit.
    pub baseline: &'a Baseline,
}

/// A test that was seen to fail for the right reason, and then to pass under each variation.
pub struct Proven {
    staged: Staged,
    red: Red,
    /// What the test adds, in words.
    adds: String,
    green_runs: u32,
}

impl Proven {
    pub fn staged(&self) -> &Staged {
        &self.staged
    }

    pub fn red(&self) -> &Red {
        &self.red
    }

    pub fn adds(&self) -> &str {
        &self.adds
    }

    pub fn green_runs(&self) -> u32 {
        self.green_runs
    }
}

/// Why a step did not pass: the gate said no, or could not say anything.
#[derive(Debug)]
pub enum Halt {
    Refused(Refusal),
    Failed(Error),
}

pub type Verdict<T> = Result<T, Halt>;

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Lets a caller pass errors up with `?` and deal with refusals itself.
pub fn decided<T>(verdict: Verdict<T>) -> Result<Result<T, Refusal>> {
    match verdict {
        Ok(value) => Ok(Ok(value)),
        Err(Halt::Refused(refusal)) => Ok(Err(refusal)),
        Err(Halt::Failed(error)) => Err(error),
    }
}

fn refuse<T>(kind: RefusalKind, detail: impl Into<String>) -> Verdict<T> {
    Err(Refusal::new(kind, detail).into())
}

impl Gate<'_> {
    /// How long one test, or one test file, may take.
    fn test_limit(&self, unit: usize) -> Duration {
        test_limit(&self.project.settings, &self.baseline.suites[unit])
    }
}

fn test_limit(settings: &Settings, suite: &SuiteRecord) -> Duration {
    let derived = (suite.elapsed * 3).max(MIN_TEST_LIMIT);
    settings.test_timeout.map_or(derived, Duration::from_secs)
}

/// The first line of a failure, short enough for a commit message.
pub fn headline(message: &str) -> String {
    let line = message
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .unwrap_or_default();
    console::truncate_str(line, 200, "…").into_owned()
}

/// At most `width` columns, cut between words.
pub fn shortened(text: &str, width: usize) -> String {
    let cut = console::truncate_str(text, width, "...");
    match cut.rsplit_once(' ') {
        Some((words, _)) if cut != text => {
            format!("{}...", words.trim_end_matches([',', ':', ';']))
        }
        _ => cut.into_owned(),
    }
}
