//! Puts proven commits on another base, runs the suite there, and drops those that no longer fit.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::pick::{self, Picked};
use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::journal::{Iteration, Journal, Refusal, RefusalKind, RepoPath, Totals};
use crate::project::{Baseline, Project, SuiteRecord};
use crate::report::wording::{count, short};
use crate::runner::{Problem, RunRequest, Selection};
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
    /// At the tip so far.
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
        self.coverage = self
            .suite_at(&merged)?
            .map_err(|why| stuck(format!("on today's base {why}")))?;
        self.joined.tip = merged;
        self.joined.kept.extend_from_slice(holds);
        Ok(())
    }

    /// Adds the commits of `iterations`. One run of the suite does if all fit; else it bisects.
    pub fn add(&mut self, iterations: &[Iteration]) -> Result<()> {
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
            return Ok(());
        }
        self.journal.notice(format!(
            "running the suite with {} joined",
            count(trial.kept.len(), "commit")
        ))?;
        match (self.suite_at(&trial.tip)?, iterations) {
            (Ok(coverage), _) => (self.joined, self.coverage) = (trial, coverage),
            (Err(why), [only]) => {
                self.joined
                    .dropped
                    .push((only.clone(), Refusal::new(RefusalKind::BreaksSuite, why)));
            }
            (Err(_), _) => {
                let (first, second) = iterations.split_at(iterations.len() / 2);
                self.add(first)?;
                self.add(second)?;
            }
        }
        Ok(())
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

    /// The coverage at `commit`, or what fails there twice running and did not at the base.
    fn suite_at(&mut self, commit: &str) -> Result<Result<Coverage, String>> {
        self.project.tree.checkout(commit)?;
        let (mut coverage, mut failing) = self.run_suites()?;
        if !failing.is_empty() {
            let (again, still_failing) = self.run_suites()?;
            (coverage, failing) = (again, &failing & &still_failing);
        }
        Ok(failing
            .first()
            .map_or(Ok(coverage), |test| Err(format!("{test} fails"))))
    }

    fn run_suites(&self) -> Result<(Coverage, BTreeSet<String>)> {
        let (mut coverage, mut failing) = (Coverage::default(), BTreeSet::new());
        for (unit, record) in self.baseline.suites.iter().enumerate() {
            self.project.load(&[])?;
            let request = RunRequest {
                coverage: true,
                ..RunRequest::new(Selection::Suite, record.suite_limit())
            };
            let run = self.project.run(unit, "suite", &request)?;
            let known = record.failing();
            failing.extend(
                SuiteRecord::of(&run)
                    .failing()
                    .into_iter()
                    .filter(|it| !known.contains(it)),
            );
            if run
                .problems
                .iter()
                .any(|problem| !matches!(problem, Problem::Build { .. }))
            {
                failing.insert("the suite as a whole".to_owned());
            }
            coverage.merge(&run.coverage.unwrap_or_default());
        }
        Ok((coverage, failing))
    }
}
