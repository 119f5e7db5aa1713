//! Runs the suites of all of a project's packages as one, in any tree.

use std::time::Duration;

use itertools::Itertools;

use super::Judged;
use super::base_run::BaseRun;
use super::trees::{Range, Tree};
use crate::error::{Error, Result};
use crate::gate::trial::Purpose;
use crate::gate::{Failure, Gate};
use crate::guardrails::{Diff, FileChange, Kind, kind_of};
use crate::journal::{Journal, RepoPath, TestId};
use crate::project::{Baseline, Project, SuiteRecord};
use crate::runner::{Problem, Run, RunRequest, Selection, Status, TestResult};
use crate::settings::Settings;

pub struct Suites {
    project: Project,
    /// How each package's suite stands at the head.
    baseline: Baseline,
}

impl Suites {
    /// With the runs at the base and at the head. A package that runs at neither is left out.
    pub fn open(
        range: &Range,
        diff: &Diff,
        settings: &Settings,
        reuses_base: bool,
        journal: &Journal,
    ) -> Result<(Self, Run, Run)> {
        let lenient = Settings {
            allow_red_baseline: true,
            ..settings.clone()
        };
        let mut project = Project::open(range.repo, &range.head, &lenient, &scope(diff), journal)?;
        journal.notice(format!("running the suite at the head, {:.7}", range.head))?;
        let head = each_suite(&mut project, &Tree::at(&range.head), Duration::MAX)?;
        let stored = reuses_base.then(|| BaseRun::of(&project, range));
        let base = match stored.as_ref().and_then(|it| it.recall(diff, &head)) {
            Some(base) => base,
            None => {
                journal.notice(format!("running the suite at the base, {:.7}", range.base))?;
                let base = each_suite(&mut project, &Tree::at(&range.base), Duration::MAX)?;
                stored.map_or(Ok(()), |it| it.keep(&base))?;
                base
            }
        };
        project.tree.checkout(&range.head)?;
        let did_not_start =
            |run: &Run| matches!(run.problems[..], [Problem::NoResults { .. }, ..]) && is_dead(run);
        let works = (base.iter().zip(&head)).map(|(base, head)| !is_dead(base) || !is_dead(head));
        let works = works.collect_vec();
        if !works.contains(&true) || head.iter().all(did_not_start) {
            // For its diagnosis.
            project.measure(journal)?;
            return Err(Error::unmeasurable("the suite starts only sometimes")
                .hint("`tw-loop coverage` shows how it runs"));
        }
        let units = std::mem::take(&mut project.units);
        let (mut at_base, mut at_head, mut baseline) = (vec![], vec![], Baseline::default());
        for (unit, works, base, head) in itertools::izip!(units, works, base, head) {
            if !works {
                let label = unit.label();
                journal.warn(format!(
                    "leaving out {label}: its suite runs at neither end"
                ))?;
                continue;
            }
            project.units.push(unit);
            baseline.suites.push(SuiteRecord::of(&head));
            at_base.push(base);
            at_head.push(head);
        }
        let (base, head) = (joined(at_base), joined(at_head));
        if !settings.allow_red_baseline {
            check_not_mostly_red(&base, &head)?;
        }
        Ok((Self { project, baseline }, base, head))
    }

    pub fn gate_at(&mut self, commit: &str) -> Result<Gate<'_>> {
        self.project.tree.checkout(commit)?;
        Ok(self.gate())
    }

    /// Only tests that all catch nothing can be the victims of an installed copy of the code.
    pub fn check_own_code(&mut self, tests: &[Judged], journal: &Journal) -> Result<()> {
        if tests.iter().any(Judged::caught_nothing)
            && !tests.iter().any(|it| it.standing.is_proven())
        {
            let baseline = self.project.measure(journal)?;
            self.project.check_canary(&baseline)?;
        }
        Ok(())
    }

    fn gate(&self) -> Gate<'_> {
        Gate {
            project: &self.project,
            baseline: &self.baseline,
        }
    }

    pub fn run(&mut self, tree: &Tree) -> Result<Run> {
        each_suite(&mut self.project, tree, Duration::MAX).map(joined)
    }

    /// For a tree whose suite may well hang. If it is cut short, `watched` tests run by themselves,
    /// and one that ends no better counts as having crashed.
    pub fn run_watching(&mut self, tree: &Tree, watched: &[TestId]) -> Result<Run> {
        let limits = self.baseline.suites.iter().map(SuiteRecord::suite_limit);
        let mut run = joined(each_suite(
            &mut self.project,
            tree,
            limits.max().unwrap_or_default(),
        )?);
        if !is_cut_short(&run) {
            return Ok(run);
        }
        run.results.retain(|it| !watched.contains(&it.id));
        for (id, alone) in self.run_tests(tree, watched.to_vec())? {
            let crash = Failure::of(&alone).filter(|_| is_cut_short(&alone));
            run.results.extend(alone.results);
            run.results.extend(crash.map(|it| TestResult {
                id,
                case: None,
                status: Status::Raised,
                message: it.message().to_owned(),
            }));
        }
        Ok(run)
    }

    /// A run for each of `tests`. They share one, unless it is cut short.
    pub fn run_tests(&mut self, tree: &Tree, tests: Vec<TestId>) -> Result<Vec<(TestId, Run)>> {
        let (gate, mut runs) = (self.gate_at(&tree.commit)?, vec![]);
        let tests =
            (tests.into_iter()).filter_map(|id| Some((gate.project.unit_of(&id.file)?, id)));
        for (unit, ids) in tests.into_group_map().into_iter().sorted() {
            gate.project.load(&tree.edits)?;
            let request = RunRequest::new(Selection::Tests(&ids), gate.test_limit(unit));
            let shared = gate.project.run(unit, "trials", &request)?;
            for id in &ids {
                let run = match (is_cut_short(&shared), ids.len()) {
                    (true, 1) => shared.clone(),
                    (true, _) => gate.run_alone(unit, id, &tree.edits, Purpose::Check)?,
                    (false, _) => part_of(&shared, id),
                };
                runs.push((id.clone(), run));
            }
        }
        Ok(runs)
    }
}

/// What a run says of one test. Its problems concern only the tests that have no result.
pub fn part_of(run: &Run, test: &TestId) -> Run {
    let results = run.results.iter().filter(|it| it.id == *test);
    let results = results.cloned().collect_vec();
    let problems = run.problems.iter().filter(|_| results.is_empty());
    Run {
        problems: problems.cloned().collect(),
        results,
        ..Run::default()
    }
}

fn is_cut_short(run: &Run) -> bool {
    (run.problems.iter()).any(|it| !matches!(it, Problem::Build { .. }))
}

fn is_dead(run: &Run) -> bool {
    run.results.is_empty() && !run.problems.is_empty()
}

fn each_suite(project: &mut Project, tree: &Tree, limit: Duration) -> Result<Vec<Run>> {
    project.tree.checkout(&tree.commit)?;
    let limit = limit.min(Duration::from_secs(project.settings.suite_timeout));
    let runs = (0..project.units.len()).map(|unit| {
        project.load(&tree.edits)?;
        project.run(unit, "suite", &RunRequest::new(Selection::Suite, limit))
    });
    runs.collect()
}

fn joined(runs: Vec<Run>) -> Run {
    let mut all = Run::default();
    for run in runs {
        all.results.extend(run.results);
        all.problems.extend(run.problems);
    }
    all
}

/// The changed tests, or nothing (which means everything) if a change may concern other packages.
fn scope(diff: &Diff) -> Vec<RepoPath> {
    let is_local = |it: &FileChange| {
        kind_of(&it.path) == Kind::Test
            && it.new.is_some()
            && crate::languages::of(&it.path).is_some()
    };
    let paths = diff
        .changes
        .iter()
        .map(|it| is_local(it).then(|| it.path.clone()));
    paths.collect::<Option<_>>().unwrap_or_default()
}

fn check_not_mostly_red(base: &Run, head: &Run) -> Result<()> {
    let records = [base, head].map(SuiteRecord::of);
    if records
        .iter()
        .any(|it| it.failing().len() <= it.passing.len())
    {
        return Ok(());
    }
    let failing = records[1].failing().into_iter().take(3).join(", ");
    Err(Error::unmeasurable(format!(
        "most tests fail at both ends of the range, such as {failing}"
    ))
    .hint("`tw-loop coverage` names what the suite lacks; or pass --allow-red-baseline"))
}
