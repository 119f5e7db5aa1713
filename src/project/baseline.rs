//! Measures the untouched tree: what it covers, what fails already, and how long it takes.

use std::collections::BTreeSet;
use std::time::Duration;

use super::specs::is_prose;
use super::{Project, canary, remedy};
use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::journal::{Journal, RepoPath, TestId};
use crate::runner::{Problem, Run, RunRequest, Selection, Status};

/// How a unit's suite stands.
#[derive(Debug, Clone, Default)]
pub struct SuiteRecord {
    pub passing: BTreeSet<TestId>,
    /// Tests that fail already, or only sometimes. No candidate is blamed for them.
    pub unreliable: BTreeSet<TestId>,
    /// Test files that do not load; `None` where the runner does not say which.
    pub unloadable: BTreeSet<Option<RepoPath>>,
    /// Passed cases, counting each row of a table.
    pub cases: usize,
    pub elapsed: Duration,
    /// It fails when it starts from a warm process.
    pub needs_cold_start: bool,
}

impl SuiteRecord {
    pub fn of(run: &Run) -> Self {
        let mut record = Self {
            elapsed: run.elapsed,
            ..Self::default()
        };
        for result in &run.results {
            match result.status {
                Status::Passed => {
                    record.cases += 1;
                    record.passing.insert(result.id.clone());
                }
                Status::Skipped => {}
                _ => _ = record.unreliable.insert(result.id.clone()),
            }
        }
        record.passing.retain(|id| !record.unreliable.contains(id));
        for problem in &run.problems {
            if let Problem::Build { file, .. } = problem {
                record.unloadable.insert(file.clone());
            }
        }
        record
    }

    pub fn failing(&self) -> Vec<String> {
        let files = self.unloadable.iter().map(|file| match file {
            Some(file) => format!("{file} (does not load)"),
            None => "a test file that does not load".to_owned(),
        });
        self.unreliable
            .iter()
            .map(TestId::to_string)
            .chain(files)
            .collect()
    }

    /// How long a later run of the whole suite may take.
    pub fn suite_limit(&self) -> Duration {
        (self.elapsed * 5).max(Duration::from_secs(60))
    }

    pub fn is_clean(&self) -> bool {
        self.unreliable.is_empty() && self.unloadable.is_empty()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Baseline {
    /// One for each unit of the project.
    pub suites: Vec<SuiteRecord>,
    pub coverage: Coverage,
    /// Too much fails for the suite to vouch for a change of source.
    pub red: bool,
}

impl Baseline {
    /// Both proofs need mutants and the bounds of each function, and so a grammar.
    pub fn check_grammar(&self) -> Result<()> {
        let mut paths = self.coverage.files.keys();
        match paths.clone().next() {
            Some(path) if paths.all(|path| crate::languages::of(path).is_none()) => {
                Err(Error::unmeasurable(format!(
                    "tw-loop has no grammar for files such as {path}, so it cannot prove a test of them"
                ))
                .hint("`tw-loop coverage`, `rank` and `ratchet` work without one"))
            }
            _ => Ok(()),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.suites.iter().map(|suite| suite.elapsed).sum()
    }

    pub fn failing(&self) -> Vec<String> {
        self.suites.iter().flat_map(SuiteRecord::failing).collect()
    }

    pub fn cases(&self) -> usize {
        self.suites.iter().map(|suite| suite.cases).sum()
    }
}

impl Project {
    /// Runs each unit's suite under coverage. A unit that cannot be measured is left out.
    pub fn measure(&mut self, journal: &Journal) -> Result<Baseline> {
        let measured = (0..self.units.len())
            .map(|unit| self.measure_unit(unit, journal))
            .collect();
        let mut baseline = Baseline::default();
        for (record, coverage, red) in self.keep_working_units(measured, journal)? {
            baseline.suites.push(record);
            baseline.coverage.merge(&coverage);
            baseline.red |= red;
        }
        Ok(baseline)
    }

    fn measure_unit(
        &self,
        unit: usize,
        journal: &Journal,
    ) -> Result<(SuiteRecord, Coverage, bool)> {
        let limit = self.settings.suite_timeout;
        let request = RunRequest::new(Selection::Suite, Duration::from_secs(limit));
        self.load(&[])?;
        let run = self.run(
            unit,
            "baseline",
            &RunRequest {
                coverage: true,
                ..request
            },
        )?;
        let command = self.units[unit].runner().describe().command;
        if run.problems.contains(&Problem::TimedOut) {
            return Err(Error::unmeasurable(format!(
                "the suite (`{command}`) did not end in {limit} s"
            ))
            .hint("raise `suite_timeout` if it is slow but healthy"));
        }
        let record = SuiteRecord::of(&run);
        let remedy = remedy::for_run(&self.tree, &run);
        let never_started = run.problems.iter().find_map(|problem| match problem {
            Problem::NoResults { message } => Some(message),
            Problem::Build { message, .. } if run.results.is_empty() => Some(message),
            _ => None,
        });
        if let Some(message) = never_started {
            let general = format!(
                "check that `{command}` works in a fresh clone; `tw-loop doctor` shows what was detected"
            );
            return Err(Error::unmeasurable(format!(
                "the suite cannot start:\n{}",
                message.trim_end()
            ))
            .hint(remedy.map_or(general, |remedy| remedy.advice)));
        }
        let failing = record.failing();
        let total = record.passing.len() + failing.len();
        // Examples in manuals often go stale unnoticed, and say little about the state of the code.
        let in_manuals = record
            .unreliable
            .iter()
            .filter(|id| is_prose(&id.file))
            .count();
        let red = (failing.len() - in_manuals) * 10 > total - in_manuals
            || remedy.as_ref().is_some_and(|remedy| remedy.wants_setting);
        if red && !self.settings.allow_red_baseline {
            let advice = remedy.map_or("fix them".to_owned(), |remedy| remedy.advice);
            return Err(Error::unmeasurable(format!(
                "{} of {total} tests fail before any change, so the numbers would be false:\n{}",
                failing.len(),
                remedy::first_failures(&run)
            ))
            .hint(format!(
                "{advice}; or pass --allow-red-baseline to go on without fixes"
            )));
        }
        for caveat in &run.caveats {
            journal.warn(caveat)?;
        }
        for warning in remedy::failures_explained(&self.tree, &run) {
            // A session that is resumed measures again.
            if !journal.read(|summary| summary.warnings.contains(&warning)) {
                journal.warn(warning)?;
            }
        }
        let Some(coverage) = run.coverage else {
            return Err(Error::unmeasurable(format!("the suite ran, but gave no coverage:\n{}", run.output))
                .hint("`tw-loop doctor` shows which coverage tool is used; --coverage-command replaces it"));
        };
        canary::check_loaded_from_worktree(&run.from_checkout, &coverage)?;
        Ok((record, coverage, red))
    }
}
