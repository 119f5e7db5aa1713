//! Commits a sealed test, and moves the session onto that commit.

use itertools::Itertools;

use super::Session;
use super::message::commit_message;
use crate::coverage::{Coverage, FileCoverage};
use crate::error::Result;
use crate::gate::{Admitted, Gain, Sealed};
use crate::journal::{Commit, Event, Iteration, Outcome, Red, Start};
use crate::project::Target;
use crate::settings::SuitePolicy;

/// A test that the gate has let through.
pub struct Ready {
    pub id: usize,
    pub admitted: Admitted,
    pub sealed: Sealed,
    /// What it covers of the target. `None` for a fix, whose suite is measured anew.
    pub covered: Option<FileCoverage>,
    /// What it covers of other files.
    pub elsewhere: Coverage,
    /// With `--aim mutants`, the points that it gains.
    pub mutation_gain: Option<f64>,
}

impl Ready {
    pub fn fix(id: usize, admitted: Admitted, sealed: Sealed) -> Self {
        Self {
            id,
            admitted,
            sealed,
            covered: None,
            elsewhere: Coverage::default(),
            mutation_gain: None,
        }
    }

    pub fn is_fix(&self) -> bool {
        matches!(self.sealed.proven().red(), Red::Fix { .. })
    }
}

impl Session {
    /// Returns whether it was a real gain: a fix, or `--min-gain` points.
    pub(super) fn commit(&mut self, target: &Target, ready: &Ready) -> Result<bool> {
        let (sealed, is_fix) = (&ready.sealed, ready.is_fix());
        let (sha, diff) = self.write_commit(ready)?;
        let is_measured = sealed.update(&mut self.baseline);
        if !is_measured {
            self.baseline.coverage.merge(&ready.elsewhere);
        }
        let coverage = (self.baseline.coverage.files.entry(target.path().into())).or_default();
        if let Some(covered) = ready.covered.as_ref().filter(|_| !is_measured) {
            coverage.merge(covered);
        }
        let target_after = coverage.totals();
        let coverage_gain = (target_after.percent() - target.coverage.totals().percent()).max(0.0);
        let gain = ready.mutation_gain.unwrap_or(coverage_gain);
        if !sealed.flaky().is_empty() {
            let flaky = sealed.flaky().iter().join(", ");
            (self.journal).warn(format!(
                "these tests fail now and then without any change: {flaky}"
            ))?;
        }
        let (proven, (suite_tests, suite_seconds)) = (sealed.proven(), sealed.suite_size());
        let new_lines =
            (ready.covered.iter()).flat_map(|it| Gain::between(&target.coverage, it).lines);
        let commit = Commit {
            sha: sha.clone(),
            tests: vec![proven.staged().id.to_string()],
            red: proven.red().clone(),
            adds: proven.adds().into(),
            green_runs: proven.green_runs(),
            suite_tests,
            suite_seconds,
            diff,
            new_lines: new_lines.collect(),
            target_after,
            total_after: self.baseline.coverage.totals(),
        };
        let outcome = if is_fix {
            Outcome::Fixed
        } else {
            Outcome::Kept
        };
        self.journal.record(Event::Iteration(Iteration {
            gain,
            confirmed_bug: is_fix,
            commit: Some(commit),
            ..ready.admitted.iteration(ready.id, target, outcome)
        }))?;
        self.measured = is_measured && (is_fix || self.project.units.len() == 1);
        self.move_to(&sha)?;
        Ok(is_fix || self.at(target).is_large(gain))
    }

    /// The new commit, which no branch holds yet, and its diff.
    fn write_commit(&self, ready: &Ready) -> Result<(String, String)> {
        let (repo, parent) = (self.project.tree.repo(), self.project.tree.commit());
        let proven = ready.sealed.proven();
        let edits = &proven.staged().edits;
        let diff = self.project.tree.diff(edits)?;
        let message = commit_message(&ready.admitted, proven);
        Ok((repo.write_commit(parent, edits, &message)?, diff))
    }

    fn move_to(&mut self, commit: &str) -> Result<()> {
        if self.measured {
            let files = self.baseline.coverage.totals_by_file();
            self.journal.record(Event::Measured { files })?;
        }
        let placed = match self.settings().suite {
            // The branch waits for the full run at the end.
            SuitePolicy::Affected => Ok(()),
            SuitePolicy::Full => self.place_branch(),
        };
        // Whatever became of the branch, the last run of the suite needs this commit.
        self.project.tree.checkout(commit).and(placed)
    }

    /// Brings the session's branch up to its last commit.
    pub(super) fn place_branch(&self) -> Result<()> {
        let (branch, seen, commit, base) = self.journal.read(|summary| {
            let Start { branch, base, .. } = summary.start.clone();
            (
                branch,
                summary.placed.clone(),
                summary.tip().to_owned(),
                base,
            )
        });
        if commit == *seen.as_ref().unwrap_or(&base) {
            return Ok(());
        }
        let repo = self.project.tree.repo();
        let placed = repo.place_on_branch(&branch, seen.as_deref(), &commit)?;
        self.journal.record(Event::Placed {
            branch: placed.branch,
            commit,
        })?;
        placed
            .warning
            .map_or(Ok(()), |text| self.journal.warn(text))
    }
}
