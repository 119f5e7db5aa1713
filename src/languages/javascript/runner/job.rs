//! One run: builds the command, starts it, and turns what it reported into results.

use std::time::Instant;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::NodeRunner;
use super::frameworks::{Framework, Reported};
use super::layout::{is_source, is_test};
use super::names::{self, Names};
use super::outcome::{self, Verdict};
use super::v8;
use crate::coverage::{self, Coverage, Origin};
use crate::error::{Context, Result};
use crate::journal::{RepoPath, TestId};
use crate::runner::{Problem, Run, RunRequest, Selection, TestResult, toolchain};
use crate::workspace::{Exit, LATER, Output, Worktree};

pub struct Job<'a> {
    pub runner: &'a NodeRunner,
    pub tree: &'a Worktree,
    pub request: &'a RunRequest<'a>,
    /// A fresh folder for this run's reports, so that none can be an earlier run's.
    pub out: Utf8PathBuf,
    guard: Option<tempfile::TempDir>,
}

impl<'a> Job<'a> {
    pub fn new(
        runner: &'a NodeRunner,
        tree: &'a Worktree,
        request: &'a RunRequest,
    ) -> Result<Self> {
        let guard = tempfile::tempdir_in(tree.scratch()).cannot("create a folder for reports")?;
        let out =
            Utf8PathBuf::try_from(guard.path().to_owned()).cannot("name a folder for reports")?;
        Ok(Self {
            guard: Some(guard),
            ..Self::in_folder(runner, tree, request, out)
        })
    }

    /// `out` must be empty, and stays.
    pub fn in_folder(
        runner: &'a NodeRunner,
        tree: &'a Worktree,
        request: &'a RunRequest,
        out: Utf8PathBuf,
    ) -> Self {
        Self {
            runner,
            tree,
            request,
            out,
            guard: None,
        }
    }

    /// For a run that somebody else starts. Its folder stays as long as the worktree.
    pub fn lasting(
        runner: &'a NodeRunner,
        tree: &'a Worktree,
        request: &'a RunRequest,
    ) -> Result<Self> {
        let mut job = Self::new(runner, tree, request)?;
        job.guard.iter_mut().for_each(|it| it.disable_cleanup(true));
        Ok(job)
    }

    /// What Node is given to start the framework.
    pub fn program(&self) -> Result<Vec<String>> {
        let plan = &self.runner.plan;
        if plan.framework == Framework::NodeTest {
            return Ok(vec![]);
        }
        let script = self.runner.program_script(self.tree)?.into_string();
        Ok([script]
            .into_iter()
            .chain(plan.launcher.iter().skip(1).cloned())
            .collect())
    }

    pub fn is_suite(&self) -> bool {
        matches!(self.request.selection, Selection::Suite)
    }

    pub fn results_file(&self) -> Utf8PathBuf {
        self.out.join("results.json")
    }

    pub fn coverage_folder(&self) -> Utf8PathBuf {
        self.out.join("coverage")
    }

    /// Writes one of tw-loop's scripts where the runner can load it.
    pub fn script(&self, name: &str, text: &str) -> Result<Utf8PathBuf> {
        let path = self.out.join(name);
        let folder = path.parent().unwrap_or(&self.out);
        (std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text)))
            .cannot(format!("write {path}"))?;
        Ok(path)
    }

    /// The test files that were asked for; none for the suite.
    pub fn selected_files(&self) -> Vec<&'a RepoPath> {
        match self.request.selection {
            Selection::Suite => vec![],
            Selection::Files(files) => files.iter().collect(),
            Selection::Tests(tests) => tests.iter().map(|test| &test.file).unique().collect(),
        }
    }

    pub fn selected_tests(&self) -> &'a [TestId] {
        match self.request.selection {
            Selection::Tests(tests) => tests,
            _ => &[],
        }
    }

    /// The titles of each test that was asked for, as templates.
    pub fn selected_titles(&self) -> Vec<Vec<String>> {
        let titles = |test: &TestId| {
            let text = self.tree.read(&test.file).ok().flatten();
            names::titles(&test.name, &text.unwrap_or_default())
        };
        self.selected_tests().iter().map(titles).collect()
    }

    /// The absolute path of the file that runs for the test file `path`.
    pub fn runnable(&self, path: &Utf8Path) -> Utf8PathBuf {
        let (folder, file) = (
            self.runner.folder(self.tree),
            self.runner.layout.relative(path),
        );
        let build = self
            .runner
            .ready
            .build
            .as_ref()
            .filter(|build| build.holds_tests);
        let compiled = build.and_then(|build| build.compiled(&folder, file));
        compiled.map_or_else(|| self.tree.root().join(path), |file| folder.join(file))
    }

    pub fn run(self) -> Result<Run> {
        let mut names = Names::new(self.tree, self.selected_tests());
        self.run_by(&mut names, |arguments| self.start(arguments))
    }

    /// `start` has the framework run with the arguments that it is given.
    pub fn run_by(
        &self,
        names: &mut Names,
        start: impl FnOnce(&[String]) -> Result<Output>,
    ) -> Result<Run> {
        let started = Instant::now();
        if let Some(failed) = self.build()? {
            return Ok(failed);
        }
        let mut run = Run::default();
        let framework = self.runner.plan.framework;
        let has_tests = self.is_suite() || !self.selected_files().is_empty();
        if let Some(arguments) = framework.arguments(self)?.filter(|_| has_tests) {
            let output = start(&arguments)?;
            run.output = output.excerpt();
            match (output.exit, framework.read(self, &output)) {
                (Exit::TimedOut, _) => run.problems.push(Problem::TimedOut),
                (_, Ok(reported)) => self.record(reported, names, &mut run),
                (_, Err(problem)) => run.problems.push(problem),
            }
        }
        if self.request.coverage && !run.problems.contains(&Problem::TimedOut) {
            match self.coverage(&mut run.from_checkout) {
                Ok(coverage) => run.coverage = Some(coverage),
                Err(error) if run.problems.is_empty() => run.problems.push(Problem::NoResults {
                    message: error.message,
                }),
                Err(_) => {}
            }
        }
        run.elapsed = started.elapsed();
        Ok(run)
    }

    /// The run that a failed build comes to.
    fn build(&self) -> Result<Option<Run>> {
        let Some(build) = &self.runner.ready.build else {
            return Ok(None);
        };
        let command = build.command(self.runner, self.tree);
        let output = command.timeout(self.request.timeout).run()?;
        let problem = match output.exit {
            Exit::Code(0) => return Ok(None),
            Exit::TimedOut => Problem::TimedOut,
            _ => Problem::Build {
                file: None,
                message: output.excerpt(),
            },
        };
        Ok(Some(Run {
            problems: vec![problem],
            output: output.excerpt(),
            elapsed: output.elapsed,
            ..Run::default()
        }))
    }

    fn start(&self, arguments: &[String]) -> Result<Output> {
        let plan = &self.runner.plan;
        let mut node = self.runner.node(self.tree).args(self.program()?);
        if self.request.coverage && plan.framework.is_measured_by_v8() {
            node = node.env("NODE_V8_COVERAGE", self.coverage_folder());
        }
        if self.request.variation == LATER {
            let script = self.tree.scratch().join("later.cjs");
            toolchain::write(&script, include_str!("later.cjs"))?;
            node = node.with_option("NODE_OPTIONS", &format!("--require {:?}", script.as_str()));
        }
        node.args(arguments)
            .env("TW_LOOP_RESULTS", self.results_file())
            .varied(self.request.variation)
            .timeout(self.request.timeout)
            .run()
    }

    /// The repository's file for a path that the framework gave.
    pub fn repo_path(&self, reported: &str) -> Option<RepoPath> {
        let path = self
            .runner
            .folder(self.tree)
            .join(outcome::local_path(reported));
        let inside = path.strip_prefix(self.tree.root()).ok()?;
        if self
            .runner
            .ready
            .build
            .as_ref()
            .is_some_and(|build| build.holds_tests)
        {
            let tracked = self.tree.files().iter().filter(|file| is_test(file));
            let mut originals = self.selected_files().into_iter().chain(tracked);
            let is_original = |file: &&RepoPath| {
                file.file_stem() == path.file_stem() && self.runnable(file) == path
            };
            if let Some(original) = originals.find(is_original) {
                return Some(original.clone());
            }
        }
        Some(inside.to_owned())
    }

    fn record(&self, reported: Reported, names: &mut Names, run: &mut Run) {
        let selected = self.selected_files();
        // Frameworks match files loosely, and a root's runner may pick up a nested package's tests.
        let is_wanted = |file: &RepoPath| match self.is_suite() {
            true => self.runner.layout.owns(file),
            false => selected.contains(&file),
        };
        for (file, message) in reported.unloadable {
            let file = self.repo_path(&file);
            if file.as_ref().is_none_or(is_wanted) {
                let message = outcome::tidy(&message, self.tree.root());
                run.problems.push(Problem::Build { file, message });
            }
        }
        for test in reported.tests {
            let Some(file) = self.repo_path(&test.file).filter(is_wanted) else {
                continue;
            };
            let Some((id, case)) = names.identify(file, &test.titles) else {
                continue;
            };
            let Verdict {
                status,
                message,
                timed_out,
            } = outcome::judge(&test, self.tree.root());
            // In a whole suite, one slow test is only that test's failure.
            if timed_out && !self.selected_tests().is_empty() && run.problems.is_empty() {
                run.problems.push(Problem::TimedOut);
            }
            run.results.push(TestResult {
                id,
                case,
                status,
                message,
            });
        }
        let stray = reported
            .stray
            .map(|error| outcome::tidy(&error, self.tree.root()));
        run.problems.extend(stray.map(|message| Problem::Build {
            file: None,
            message,
        }));
    }

    fn coverage(&self, from_checkout: &mut Vec<RepoPath>) -> Result<Coverage> {
        let (layout, framework) = (&self.runner.layout, self.runner.plan.framework);
        let report = self.coverage_folder().join("coverage-final.json");
        let origin = Origin {
            files: self.tree.files(),
            root: self.tree.root(),
            package: &layout.root,
            not_before: None,
        };
        let mut coverage = match framework.is_measured_by_v8() {
            true => v8::read(&self.coverage_folder(), self.tree, layout, from_checkout)?,
            false => coverage::read_partial_report(&report, &origin)?,
        };
        coverage
            .files
            .retain(|path, _| layout.owns(path) && is_source(path));
        if self.is_suite() && (coverage.files.is_empty() || !framework.chooses_measured_files(self))
        {
            v8::add_unloaded(&mut coverage, self.tree, layout);
        }
        if self
            .runner
            .ready
            .provider
            .as_ref()
            .is_some_and(|it| !it.has_stable_branches)
        {
            v8::keep_statements(&mut coverage, self.tree);
        }
        Ok(coverage)
    }
}
