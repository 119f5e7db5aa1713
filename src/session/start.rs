//! From a plan to a session that is ready to loop: detection, baseline, canary and ranking.

use itertools::Itertools;

use super::recall::Recalled;
use super::writers::{new_writer, writer_hint};
use super::{Plan, Session};
use crate::error::{Error, Result};
use crate::gate::decided;
use crate::journal::{self, Event, Journal, Ranking};
use crate::languages;
use crate::project::{Project, Specs, Unit};
use crate::rank::{RankInput, not_ours_to_change, rank};
use crate::settings::{SuitePolicy, WriterKind};
use crate::writer::Writer;
use crate::writer::builtin::Builtin;

const SLOW_SUITE_SECONDS: f64 = 60.0;
/// A trial, a mutant or two, and the reruns.
const RUNS_PER_TEST: f64 = 5.0;

impl Session {
    pub(super) fn start(plan: &Plan) -> Result<(Self, Box<dyn Writer>)> {
        let Plan {
            repo,
            settings,
            journal,
            scope,
            ..
        } = *plan;
        let (base, tip) =
            journal.read(|summary| (summary.start.base.clone(), summary.tip().to_owned()));
        let report = journal.read(|summary| summary.start.report.clone());
        let recalled = match settings.ignore_memory || report.is_some() {
            true => Recalled::default(),
            false => Recalled::load(repo, &journal.read(|summary| summary.start.clone()))?,
        };
        let writer = new_writer(repo, &base, settings, journal, plan.tapes.clone())?;
        let mut project = Project::open(repo, &tip, settings, &scope.paths, journal)?;
        if settings.writer_kind() == WriterKind::Builtin {
            explain_builtin(&project, journal)?;
        }
        let specs = Specs {
            report,
            ..Specs::load(&project.tree, &settings.spec)?
        };
        for path in &specs.unread {
            journal.warn(format!("{path} is over 32 MiB and is not read, so a test may pin what it contradicts; split it"))?;
        }
        if let [unit] = &project.units[..]
            && settings.parallel_jobs() > 1
        {
            unit.runner()
                .warm_up(&project.tree, 0..=settings.stability_runs)?;
        }
        let baseline = project.measure(journal)?;
        baseline.check_grammar()?;
        project.check_canary(&baseline)?;
        let mut session = Self {
            project,
            baseline,
            specs,
            journal: journal.clone(),
            scope: scope.clone(),
            recalled,
            importers: Default::default(),
            base,
            approve: plan.approve,
            measured: true,
        };
        if let Err(refusal) = decided(session.gate().run_check_command(&[]))? {
            return Err(
                Error::unmeasurable(format!("before any change, {}", refusal.detail))
                    .hint("`check_command` must pass on the last commit; correct it, or unset it"),
            );
        }
        session.record_baseline()?;
        session.rank_targets()?;
        Ok((session, writer))
    }

    fn record_baseline(&self) -> Result<()> {
        let files = self.baseline.coverage.totals_by_file();
        if self
            .journal
            .read(|summary| !summary.baseline.runners.is_empty())
        {
            return self.journal.record(Event::Measured { files });
        }
        let settings = self.settings();
        let seconds = self.baseline.elapsed().as_secs_f64();
        let iterations = f64::from(if settings.max_iterations == 0 {
            10
        } else {
            settings.max_iterations
        });
        let suite_runs = if settings.suite == SuitePolicy::Full {
            iterations
        } else {
            1.0
        };
        self.journal.record(Event::Baseline(journal::Baseline {
            runners: self.project.units.iter().map(Unit::label).collect(),
            protections: self.project.tree.protections(),
            files,
            tests: self.baseline.cases(),
            failing: self.baseline.failing(),
            seconds,
            estimated_seconds: match settings.only_hunts() {
                true => 0.0,
                false => {
                    seconds * suite_runs + iterations * RUNS_PER_TEST * (seconds / 4.0).min(1.0)
                }
            },
        }))?;
        if self.baseline.red {
            self.journal
                .warn("the baseline is red, so bugs are reported and not fixed")?;
        }
        if seconds > SLOW_SUITE_SECONDS && settings.suite == SuitePolicy::Full {
            self.journal.notice(
                "the suite takes over a minute; --suite affected runs all of it only at the end",
            )?;
        }
        Ok(())
    }

    /// Why the session may not change a source file.
    pub(super) fn off_limits(&self, path: &camino::Utf8Path) -> Result<Option<&'static str>> {
        not_ours_to_change(&self.rank_input(), path)
    }

    fn rank_input(&self) -> RankInput<'_> {
        let tree = &self.project.tree;
        RankInput {
            repo: tree.repo(),
            commit: &self.base,
            root: tree.root(),
            files: tree.files(),
            coverage: &self.baseline.coverage,
            scope: &self.scope.paths,
            settings: self.settings(),
        }
    }

    fn rank_targets(&mut self) -> Result<()> {
        let input = self.rank_input();
        let ranked = self.project.timings.time("ranking", || rank(&input))?;
        self.importers = ranked.importers;
        if self
            .journal
            .read(|summary| summary.ranking != Ranking::default())
        {
            return Ok(());
        }
        for warning in ranked.warnings {
            self.journal.warn(warning)?;
        }
        let mut ranking = ranked.ranking;
        self.scope.narrow(&mut ranking, &self.baseline.coverage);
        ranking.skip(|path| self.obstacle(path));
        self.journal.record(Event::Ranked(ranking))
    }

    /// Why this session cannot write tests for a file that needs them.
    fn obstacle(&self, path: &camino::Utf8Path) -> Option<String> {
        let Some(language) = languages::of(path) else {
            return Some("tw-loop has no grammar for its language".into());
        };
        if let Some(reason) = self.project.why_unmeasurable(path, &self.baseline.coverage) {
            return Some(reason.into());
        }
        let read = || self.project.tree.read(path).ok().flatten();
        let coverage = self.baseline.coverage.files.get(path);
        let untested_matters = !self.settings().only_hunts();
        if let Some(reason) = coverage.and_then(|it| {
            self.recalled
                .obstacle(path, Some(it).filter(|_| untested_matters), read)
        }) {
            return Some(reason);
        }
        let needs_model =
            self.settings().writer_kind() == WriterKind::Builtin && !Builtin::supports(language);
        needs_model.then(|| format!("tests in {} need a model", language.name))
    }
}

/// Says what a model would add, and fails where nothing can be done without one.
fn explain_builtin(project: &Project, journal: &Journal) -> Result<()> {
    let tested = project
        .tree
        .files()
        .iter()
        .filter(|path| project.unit_of(path).is_some());
    let languages = tested
        .filter_map(|path| languages::of(path))
        .unique_by(|language| language.name);
    let (served, unserved): (Vec<_>, Vec<_>) =
        languages.partition(|language| Builtin::supports(language));
    let unserved = unserved.iter().map(|language| language.name).join(" and ");
    if served.is_empty() {
        let subject = if unserved.is_empty() {
            "this project"
        } else {
            &unserved
        };
        return Err(Error::writer(format!(
            "writing tests for {subject} needs a model, and none is set"
        ))
        .hint(writer_hint()));
    }
    if !unserved.is_empty() {
        journal.warn(format!(
            "writing tests for {unserved} needs a model, so those files are left out"
        ))?;
    }
    let difference = match project.settings.only_hunts() {
        _ if journal.read(|summary| summary.start.report.is_some()) => {
            "with no model, only the report's own code is run; a model would also read its prose, and write a patch"
        }
        true => {
            "with no model, a hunt tries documented examples, laws and inputs that may crash; a model would also read the code"
        }
        false => {
            "the built-in writer tests documented examples and explores inputs; a model would also read prose for bugs"
        }
    };
    journal.notice(format!("{difference}. To set one, {}", writer_hint()))
}
