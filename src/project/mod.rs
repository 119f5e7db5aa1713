//! A repository as a whole: its packages in a worktree, their baseline, and the specs that people wrote.

mod baseline;
mod canary;
mod leads;
mod parallel;
mod ready_report;
mod remedy;
mod samples;
mod sentence;
mod specs;
mod target;
mod timings;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use camino::Utf8Path;
use itertools::Itertools;
use parking_lot::Mutex;

pub use baseline::{Baseline, SuiteRecord};
pub use leads::{Lead, calls, leads};
pub use parallel::in_parallel;
pub use ready_report::read_ready_report;
#[cfg(test)]
pub use specs::SpecText;
pub use specs::{ANSWERS_FILE, Specs, cite_in, is_prose};
pub use target::Target;
pub use timings::Timings;

use crate::coverage::Coverage;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Edit, Journal, RepoPath};
use crate::languages::{self, Foreign, Language};
use crate::runner::{self, Package, Problem, Run, RunRequest, Runner};
use crate::secrets;
use crate::settings::Settings;
use crate::workspace::{Command, Repo, Worktree};

/// A package, and the language whose files it runs. The user's own command runs any.
pub struct Unit {
    pub language: Option<&'static Language>,
    pub package: Package,
}

impl Unit {
    pub fn runner(&self) -> &dyn Runner {
        self.package.runner.as_ref()
    }

    /// Such as "pytest with coverage.py in backend".
    pub fn label(&self) -> String {
        let description = self.runner().describe();
        let tools = format!("{} with {}", description.runner, description.coverage);
        match self.package.root.as_str() {
            "" => tools,
            root => format!("{tools} in {root}"),
        }
    }

    fn holds(&self, path: &Utf8Path) -> bool {
        let speaks = |ours: &Language| languages::of(path).is_some_and(|its| its.name == ours.name);
        path.starts_with(&self.package.root) && self.language.is_none_or(speaks)
    }
}

/// A file, and what the formatter made of it.
type Formatted = (Edit, Option<String>);

/// Each a linter, and its name for a rule.
pub type Rules = BTreeSet<(&'static str, String)>;

pub struct Project {
    pub tree: Worktree,
    pub units: Vec<Unit>,
    /// The files of the packages that were found, and could not be run.
    pub left_out: Vec<RepoPath>,
    foreign: Foreign,
    scope: Vec<RepoPath>,
    pub settings: Settings,
    pub timings: Timings,
    /// Edits that count as committed: a worker looks ahead of a commit whose suite still runs.
    pub assumed: Vec<Edit>,
    /// The formatter's last answer. Replicas share it, as one formats what the main worktree commits.
    formatted: Arc<Mutex<Option<Formatted>>>,
    /// For the test files that were asked about, the linters' rules that they break.
    pub broken_rules: Mutex<BTreeMap<RepoPath, Rules>>,
}

impl Project {
    /// Finds the packages that hold files in `scope` (all, if it is empty). Runs no project code.
    pub fn detect(
        repo: &Repo,
        commit: &str,
        settings: &Settings,
        scope: &[RepoPath],
    ) -> Result<Self> {
        let tree = Worktree::create(repo, commit, settings)?;
        Self::detect_in(tree, settings, scope)
    }

    /// As `detect`, and readies each package to run.
    pub fn open(
        repo: &Repo,
        commit: &str,
        settings: &Settings,
        scope: &[RepoPath],
        journal: &Journal,
    ) -> Result<Self> {
        Self::open_in(
            Worktree::create(repo, commit, settings)?,
            settings,
            scope,
            journal,
        )
    }

    /// The same project in another worktree, whose `TW_LOOP_WORKER` is `number`.
    pub fn replica(&self, number: usize, scope: &[RepoPath]) -> Result<Self> {
        let mut tree = Worktree::create(self.tree.repo(), self.tree.commit(), &self.settings)?;
        tree.set_worker(number);
        let mut replica = Self::open_in(tree, &self.settings, scope, &Journal::in_memory())?;
        replica.formatted = Arc::clone(&self.formatted);
        let labels = |project: &Self| project.units.iter().map(Unit::label).collect_vec();
        replica
            .units
            .retain(|unit| labels(self).contains(&unit.label()));
        match labels(&replica) == labels(self) {
            true => Ok(replica),
            false => Err(Error::unmeasurable(
                "a second worktree has other packages than the first",
            )),
        }
    }

    /// As `open`, in a worktree that exists.
    pub fn open_in(
        mut tree: Worktree,
        settings: &Settings,
        scope: &[RepoPath],
        journal: &Journal,
    ) -> Result<Self> {
        for path in tree.empty_submodules() {
            journal.warn(format!(
                "the submodule {path} is empty; if the suite needs it, run `git submodule update --init`"
            ))?;
        }
        if let Some(script) = &settings.setup_command {
            run_hook("setup_command", tree.shell(script).with_network(), settings)?;
            tree.keep_untracked()?;
        }
        let mut project = Self::detect_in(tree, settings, scope)?;
        if project.units.is_empty() {
            return Err(no_runner(scope));
        }
        let mut prepared = vec![];
        for unit in &mut project.units {
            prepared.push(unit.package.runner.prepare(&project.tree));
        }
        for notice in project
            .keep_working_units(prepared, journal)?
            .into_iter()
            .flatten()
            .unique()
        {
            journal.notice(notice)?;
        }
        project.tree.keep_untracked()?;
        Ok(project)
    }

    fn detect_in(tree: Worktree, settings: &Settings, scope: &[RepoPath]) -> Result<Self> {
        let mut units = vec![];
        for language in languages::ALL {
            let packages = match (language.detect)(&tree, settings) {
                // The user's own command needs no detected runner.
                Err(error)
                    if error.kind == ErrorKind::Unmeasurable
                        && settings.coverage_command.is_some() =>
                {
                    vec![]
                }
                packages => packages?,
            };
            units.extend(packages.into_iter().map(|package| Unit {
                language: Some(language),
                package,
            }));
        }
        let mut project = Self {
            left_out: vec![],
            foreign: Foreign::among(tree.files(), tree.root(), &tree.repo().root),
            scope: scope.to_vec(),
            tree,
            units,
            settings: settings.clone(),
            timings: Timings::default(),
            assumed: vec![],
            formatted: Arc::default(),
            broken_rules: Mutex::default(),
        };
        project.keep_units_in(scope);
        let is_own = |unit: &Unit| !samples::is_sample(&unit.package.root, scope);
        if project.units.iter().any(is_own) {
            project.units.retain(is_own);
        }
        if settings.coverage_command.is_some() {
            let lender = |unit: Unit| runner::custom::Lender {
                extensions: unit.language.map_or(&[], |language| language.extensions),
                package: unit.package,
            };
            let detected = project.units.drain(..).map(lender).collect();
            let package = runner::custom::package(&project.tree, settings, detected)?;
            project.units = vec![Unit {
                language: None,
                package,
            }];
        }
        Ok(project)
    }

    fn keep_units_in(&mut self, scope: &[RepoPath]) {
        if scope.is_empty() {
            return;
        }
        let in_scope = |file: &&RepoPath| scope.iter().any(|path| file.starts_with(path));
        let files = self.tree.files().iter().filter(in_scope);
        let needed: Vec<usize> = files
            .filter_map(|file| self.unit_of(file))
            .unique()
            .collect();
        let units = std::mem::take(&mut self.units).into_iter().enumerate();
        self.units = units
            .filter(|(index, _)| needed.contains(index))
            .map(|(_, unit)| unit)
            .collect();
    }

    /// Leaves out, with a warning, each unit whose result is an error, unless that is all of them:
    /// a broken docs site should not keep the library beside it from being tested.
    fn keep_working_units<T>(
        &mut self,
        results: Vec<Result<T>>,
        journal: &Journal,
    ) -> Result<Vec<T>> {
        let any_works = results.iter().any(Result::is_ok);
        let is_lost = |file: &&RepoPath| self.unit_of(file).is_some_and(|it| results[it].is_err());
        let lost = self
            .tree
            .files()
            .iter()
            .filter(is_lost)
            .cloned()
            .collect_vec();
        self.left_out.extend(lost);
        let mut values = vec![];
        for (unit, result) in std::mem::take(&mut self.units).into_iter().zip(results) {
            match result {
                Ok(value) => {
                    values.push(value);
                    self.units.push(unit);
                }
                Err(error) if any_works && error.kind == ErrorKind::Unmeasurable => {
                    let hint = error
                        .hint
                        .map(|hint| format!(" ({hint})"))
                        .unwrap_or_default();
                    // A long warning is cut, so the next step comes before the runner's output.
                    let (cause, output) = (error.message)
                        .split_at(error.message.find(":\n").unwrap_or(error.message.len()));
                    journal.warn(format!(
                        "leaving out {}: {cause}{hint}{output}",
                        unit.label()
                    ))?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(values)
    }

    /// The index of the innermost unit that holds `path`.
    pub fn unit_of(&self, path: &Utf8Path) -> Option<usize> {
        let holders = self
            .units
            .iter()
            .enumerate()
            .filter(|(_, unit)| unit.holds(path));
        holders
            .max_by_key(|(_, unit)| unit.package.root.as_str().len())
            .map(|(index, _)| index)
    }

    /// Whether the people of another project wrote `path`.
    pub fn is_borrowed(&self, path: &Utf8Path) -> bool {
        self.foreign.is_borrowed(path)
    }

    /// Why no test of `path` could add to `coverage`, the suite's own.
    pub fn why_unmeasurable(&self, path: &Utf8Path, coverage: &Coverage) -> Option<&'static str> {
        let Some(unit) = self.unit_of(path) else {
            return Some("no package with a working runner holds it");
        };
        // A detected runner reports every file that it builds, loaded or not.
        let reports_all = self.units[unit].language.is_some()
            && !coverage.files.contains_key(path)
            && (coverage.files.keys()).any(|other| self.unit_of(other) == Some(unit));
        reports_all.then_some("the build or the coverage settings leave it out")
    }

    /// Makes the worktree its commit plus `edits`, and nothing else.
    pub fn load(&self, edits: &[Edit]) -> Result<()> {
        self.tree.restore()?;
        let kept = self
            .assumed
            .iter()
            .filter(|old| edits.iter().all(|edit| edit.path != old.path));
        kept.chain(edits)
            .try_for_each(|edit| self.tree.write(&edit.path, &edit.text))
    }

    /// The file's text as the project's own formatter would write it; `None` if it has none.
    pub fn format(&self, unit: usize, file: &Edit) -> Result<Option<String>> {
        let mut last = self.formatted.lock();
        if let Some((_, text)) = last.as_ref().filter(|(asked, _)| asked == file) {
            return Ok(text.clone());
        }
        let format = || {
            self.units[unit]
                .runner()
                .format(&self.tree, &file.path, &file.text)
        };
        let text = self.timings.time("formatter", format)?;
        *last = Some((file.clone(), text.clone()));
        Ok(text)
    }

    /// Runs tests in the worktree as it is, and books the time under `activity`.
    pub fn run(&self, unit: usize, activity: &'static str, request: &RunRequest) -> Result<Run> {
        let runner = self.units[unit].runner();
        let run = (self.timings).time(activity, || runner.run(&self.tree, request))?;
        self.finish(unit, activity, run)
    }

    /// What follows each run, whoever made it.
    pub fn finish(&self, unit: usize, activity: &str, mut run: Run) -> Result<Run> {
        let (elapsed, results) = (run.elapsed, run.results.len());
        tracing::debug!(activity, ?elapsed, results, "a run ended");
        // Now, before any message is cut short and leaves half a secret.
        for result in &mut run.results {
            result.message = secrets::redact(&result.message).into_owned();
        }
        if let Some(coverage) = &mut run.coverage {
            (coverage.files).retain(|path, _| self.foreign.reason(path, &self.scope).is_none());
        }
        for problem in &mut run.problems {
            if let Problem::Build { message, .. } | Problem::NoResults { message } = problem {
                *message = secrets::redact(message).into_owned();
            }
        }
        if let (None, Some(coverage)) = (self.units[unit].language, &mut run.coverage) {
            ready_report::drop_tests(self.tree.root(), coverage);
        }
        if let Some(script) = &self.settings.reset_command
            && run.problems.contains(&Problem::TimedOut)
        {
            run_hook("reset_command", self.tree.shell(script), &self.settings)?;
        }
        Ok(run)
    }
}

fn run_hook(setting: &str, command: Command, settings: &Settings) -> Result<()> {
    let output = command
        .timeout(Duration::from_secs(settings.suite_timeout))
        .run()?;
    if output.success() {
        return Ok(());
    }
    Err(
        Error::unmeasurable(format!("{setting} failed:\n{}", output.excerpt()))
            .hint("it runs in a fresh copy of the last commit; correct it there"),
    )
}

pub fn no_runner(scope: &[RepoPath]) -> Error {
    let place = match scope {
        [] => "in the last commit".to_owned(),
        paths => format!("for {}", paths.iter().join(", ")),
    };
    let known = languages::ALL
        .iter()
        .map(|language| language.name)
        .join(", ");
    Error::unmeasurable(format!("found no test runner {place}")).hint(format!(
        "tw-loop detects {known}; for anything else, pass --coverage-command CMD, which runs the \
         suite and writes a coverage report"
    ))
}
