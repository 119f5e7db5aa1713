//! Commits a sealed test, and moves the session onto that commit.

use itertools::Itertools;

use super::Session;
use super::message::commit_message;
use super::work::Work;
use crate::error::Result;
use crate::gate::{Admitted, Gain, Green, Sealed};
use crate::journal::{Commit, Event, Iteration, Outcome, Red, Start};
use crate::settings::{Aim, SuitePolicy};
use crate::workspace::text::unified_diff;

impl Work<'_> {
    /// `passed` is the trial and expected gain of a test that passed from the start.
    pub fn commit(
        &mut self,
        id: usize,
        admitted: &Admitted,
        sealed: &Sealed,
        passed: Option<(&Green, f64)>,
    ) -> Result<()> {
        let (session, path) = (&mut *self.session, self.target.path());
        let (proven, journal) = (sealed.proven(), session.journal.clone());
        let (repo, parent) = (
            session.project.tree.repo(),
            session.project.tree.commit().to_owned(),
        );
        let edits = &proven.staged().edits;
        let sha = repo.write_commit(&parent, edits, &commit_message(admitted, proven))?;
        let mut diff = String::new();
        for edit in edits {
            diff += &unified_diff(
                &edit.path,
                &repo.read(&parent, &edit.path)?.unwrap_or_default(),
                &edit.text,
            );
        }

        session.measured = sealed.update(&mut session.baseline);
        let is_fix = matches!(proven.red(), Red::Fix { .. });
        let whole_project = is_fix || session.project.units.len() == 1;
        let coverage = session
            .baseline
            .coverage
            .files
            .entry(path.into())
            .or_default();
        if let Some((green, _)) = passed.filter(|_| !session.measured) {
            coverage.merge(&green.covered);
        }
        let target_after = coverage.totals();
        let coverage_gain =
            (target_after.percent() - self.target.coverage.totals().percent()).max(0.0);
        let settings = session.settings();
        let gain = match passed {
            Some((_, expected)) if settings.aim == Aim::Mutants => expected,
            _ => coverage_gain,
        };
        if is_fix || gain > 0.0 && gain >= settings.min_gain {
            self.rounds.note_gain();
        }
        // Under `--suite affected`, the branch waits for the full run at the end.
        let waits = settings.suite == SuitePolicy::Affected;
        if !sealed.flaky().is_empty() {
            journal.warn(format!(
                "these tests fail now and then without any change: {}",
                sealed.flaky().iter().join(", ")
            ))?;
        }
        let (suite_tests, suite_seconds) = sealed.suite_size();
        let commit = Commit {
            sha: sha.clone(),
            tests: vec![proven.staged().id.to_string()],
            red: proven.red().clone(),
            adds: proven.adds().into(),
            green_runs: proven.green_runs(),
            suite_tests,
            suite_seconds,
            diff,
            new_lines: passed
                .map(|(green, _)| Gain::between(&self.target.coverage, &green.covered).lines)
                .unwrap_or_default(),
            target_after,
            total_after: session.baseline.coverage.totals(),
        };
        let outcome = if is_fix {
            Outcome::Fixed
        } else {
            Outcome::Kept
        };
        let iteration = Iteration {
            gain,
            confirmed_bug: is_fix,
            commit: Some(commit),
            ..admitted.iteration(id, &self.target, outcome)
        };
        journal.record(Event::Iteration(iteration))?;
        session.measured &= whole_project;
        if session.measured {
            journal.record(Event::Measured {
                files: session.baseline.coverage.totals_by_file(),
            })?;
        }
        let placed = if waits {
            Ok(())
        } else {
            session.place_branch()
        };
        // Whatever became of the branch, the last run of the suite needs this commit.
        session.project.tree.checkout(&sha).and(placed)?;
        self.refresh()
    }
}

impl Session {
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
