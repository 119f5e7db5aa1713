//! Puts proven commits on another base, runs the suite there, and drops those that no longer fit.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::pick::{self, Picked};
use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::gate::{State, first_breaking, regressions};
use crate::journal::{Iteration, Journal, Red, Refusal, RefusalKind, RepoPath, TestId, Totals};
use crate::project::{Baseline, Project, SuiteRecord};
use crate::report::wording::{count, short};
use crate::runner::{RunRequest, Selection};
use crate::settings::Settings;
use crate::workspace::Repo;

/// A tip whose suite was seen to be as green as its base's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Joined {
    pub tip: String,
    /// With their commits as they are under `tip`.
    pub kept: Vec<Iteration>,
    /// Each with its original commit.
    pub dropped: Vec<(Iteration, Refusal)>,
    pub before: BTreeMap<RepoPath, Totals>,
    pub after: BTreeMap<RepoPath, Totals>,
}

pub struct Joiner {
    repo: Repo,
    project: Project,
    baseline: Baseline,
    journal: Journal,
    joined: Joined,
    coverage: Coverage,
}

impl Joiner {
    /// Measures `base`, so that what fails there is blamed on no commit.
    pub fn at(
        repo: &Repo,
        base: &str,
        settings: &Settings,
        scope: &[RepoPath],
        journal: &Journal,
    ) -> Result<Self> {
        journal.notice(format!("running the suite at {}", short(base)))?;
        let mut project = Project::open(repo, base, settings, scope, journal)?;
        let baseline = project.measure(journal)?;
        let joined = Joined {
            tip: base.to_owned(),
            before: baseline.coverage.totals_by_file(),
            ..Joined::default()
        };
        let coverage = baseline.coverage.clone();
        Ok(Self {
            repo: repo.clone(),
            project,
            baseline,
            journal: journal.clone(),
            joined,
            coverage,
        })
    }

    /// Continues from `head`, which people have committed to, and rewrites none of it.
    pub fn keep_branch(&mut self, head: &str, holds: &[Iteration]) -> Result<()> {
        let stuck = |why: String| {
            Error::declined(format!(
                "the pull request holds people's commits, and {why}"
            ))
            .hint("bring it up to date by hand, or merge or close it; tw-loop has left it as it is")
        };
        let merged = pick::merge(&self.repo, head, &self.joined.tip)?;
        let merged =
            merged.map_err(|files| stuck(format!("conflicts with its base in {files}")))?;
        if let Some(why) = self.advance_over_review(&merged)? {
            return Err(stuck(format!("on today's base {why}")));
        }
        self.joined.kept.extend_from_slice(holds);
        Ok(())
    }

    /// Moves on to `commit`, which holds `iterations`; or stays, and says what it breaks.
    pub fn advance(&mut self, commit: &str, iterations: &[Iteration]) -> Result<Option<String>> {
        self.move_to(commit, |id, _| iterations.iter().any(|it| replaces(it, id)))
    }

    /// As `advance`, over people's commits. What they take out of the suite is their business.
    pub fn advance_over_review(&mut self, commit: &str) -> Result<Option<String>> {
        self.move_to(commit, |id, passing| !passing.contains(id))
    }

    /// At the tip so far.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// Adds the commits of `iterations`. One run of the suite does if all fit; else it bisects.
    pub fn add(&mut self, mut iterations: &[Iteration]) -> Result<()> {
        while let Some(mut why) = self.add_all(iterations)? {
            let culprit = first_breaking(iterations.len(), |some| {
                let broken = self.add_all(&iterations[some])?;
                Ok::<_, Error>(broken.map(|reason| why = reason).is_none())
            })?;
            let refusal = Refusal::new(RefusalKind::BreaksSuite, why);
            (self.joined.dropped).push((iterations[culprit].clone(), refusal));
            iterations = &iterations[culprit + 1..];
        }
        Ok(())
    }

    /// Adds all that can be replayed; or none, and then says what they break.
    fn add_all(&mut self, iterations: &[Iteration]) -> Result<Option<String>> {
        let mut trial = self.joined.clone();
        for iteration in iterations {
            let Some(mut commit) = iteration.commit.clone() else {
                continue;
            };
            match pick::pick(&self.repo, &commit.sha, &trial.tip)? {
                Picked::Commit { sha, tests } => {
                    trial.tip.clone_from(&sha);
                    (commit.sha, commit.tests) = (sha, tests.unwrap_or(commit.tests));
                    trial.kept.push(Iteration {
                        commit: Some(commit),
                        ..iteration.clone()
                    });
                }
                Picked::Dropped(why) => {
                    trial
                        .dropped
                        .push((iteration.clone(), Refusal::new(RefusalKind::Conflict, why)));
                }
            }
        }
        if trial.tip == self.joined.tip {
            self.joined = trial;
            return Ok(None);
        }
        self.journal.notice(format!(
            "running the suite with {} joined",
            count(trial.kept.len(), "commit")
        ))?;
        let broken = self.advance(&trial.tip, &trial.kept)?;
        if broken.is_none() {
            self.joined = trial;
        }
        Ok(broken)
    }

    pub fn finish(mut self) -> Result<(Joined, Coverage)> {
        for (iteration, refusal) in &self.joined.dropped {
            self.journal.warn(format!(
                "dropped \"{}\": {}",
                iteration.behaviour, refusal.detail
            ))?;
        }
        self.joined.after = self.coverage.totals_by_file();
        Ok((self.joined, self.coverage))
    }

    /// Makes `commit` the tip, or says what it breaks of the suite. `is_dropped` says which old
    /// tests may go, given those that pass.
    fn move_to(
        &mut self,
        commit: &str,
        is_dropped: impl Fn(&TestId, &BTreeSet<TestId>) -> bool,
    ) -> Result<Option<String>> {
        let mut coverage = Coverage::default();
        let mut suites = self.baseline.suites.clone();
        for (unit, record) in suites.iter_mut().enumerate() {
            let request = RunRequest {
                coverage: true,
                ..RunRequest::new(Selection::Suite, record.suite_limit())
            };
            let mut run = |state| {
                let is_after = state == State::After;
                (self.project.tree).checkout(if is_after { commit } else { &self.joined.tip })?;
                self.project.load(&[])?;
                self.project.run(unit, "suite", &request)
            };
            let after = run(State::After)?;
            let passing = SuiteRecord::of(&after).passing;
            record.passing.retain(|id| !is_dropped(id, &passing));
            if let Some(why) = regressions(record, &after, run)?.first() {
                return Ok(Some(why));
            }
            coverage.merge(&after.coverage.unwrap_or_default());
        }
        self.baseline.suites = suites;
        (self.joined.tip, self.coverage) = (commit.to_owned(), coverage);
        Ok(None)
    }
}

/// Whether a fix took out `test`, which had only pinned the bug.
fn replaces(iteration: &Iteration, test: &TestId) -> bool {
    let red = iteration.commit.as_ref().map(|commit| &commit.red);
    matches!(red, Some(Red::Fix { replaced, .. }) if replaced.contains(&test.to_string()))
}
