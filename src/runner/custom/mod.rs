//! Any other project, through the user's own `coverage_command`.
//!
//! That command measures the suite. A runner that was detected as well lends what the command
//! cannot give: single tests, exact outcomes and the place for new tests. Without one, those come
//! from `test_command` and `test_results`.

mod home;
mod lenders;
mod own;
mod reports;
mod results;
mod written;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use camino::Utf8Path;

pub use self::lenders::Lender;
use self::lenders::Lenders;
use super::{
    Complaint, Description, Package, Problem, Run, RunRequest, Runner, Selection, Status, TestHome,
    Tool,
};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::RepoPath;
use crate::settings::{REPOSITORY_FILE, Settings};
use crate::workspace::{Command, Exit, Output, Worktree};

struct Custom {
    command: String,
    /// Where the commands start, and what their relative paths mean.
    folder: RepoPath,
    settings: Settings,
    lenders: Lenders,
    /// What the first measurement showed.
    learned: OnceLock<Learned>,
}

struct Learned {
    /// The detected runners can run this suite.
    lenders_work: bool,
    /// The user's command reports each test, and not just an exit code.
    has_results: bool,
    /// Test files that fail under them although the user's command passes: it leaves them out.
    outside: BTreeSet<Option<RepoPath>>,
}

/// `detected` are the packages that the manifests gave, which may lend their habits.
pub fn package(tree: &Worktree, settings: &Settings, detected: Vec<Lender>) -> Result<Package> {
    let command = settings.coverage_command.clone().unwrap_or_default();
    if command.trim().is_empty() {
        return Err(Error::usage("coverage_command is empty")
            .hint("give a command that runs the suite and writes a coverage report"));
    }
    // A command in the repository's settings speaks from the root; a typed one, from where it was typed.
    let repository_settings = tree.read(REPOSITORY_FILE.into())?.unwrap_or_default();
    let prefix = &tree.repo().prefix;
    let is_typed =
        !repository_settings.contains(command.trim()) && tree.root().join(prefix).is_dir();
    let runner = Custom {
        folder: if is_typed {
            prefix.clone()
        } else {
            RepoPath::new()
        },
        lenders: Lenders(detected),
        settings: settings.clone(),
        learned: OnceLock::new(),
        command,
    };
    Ok(Package {
        root: RepoPath::new(),
        runner: Box::new(runner),
    })
}

impl Runner for Custom {
    fn describe(&self) -> Description {
        let runner = match self.lenders.names() {
            names if self.borrows_runs() => names,
            _ => "your test command".into(),
        };
        Description {
            runner,
            coverage: "your coverage command".into(),
            evidence: "coverage_command is set".into(),
            command: self.command.clone(),
        }
    }

    fn tools(&self, tree: &Worktree) -> Vec<Tool> {
        // A lender that lacks a tool only stops lending.
        let tools = self
            .lenders
            .all()
            .flat_map(|package| package.runner.tools(tree));
        tools.filter(|tool| tool.found.is_some()).collect()
    }

    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<String>> {
        self.lenders.prepare(tree)
    }

    fn run(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        match request.selection {
            Selection::Suite if request.coverage => self.measure(tree, request),
            _ if self.borrows_runs() => self.borrow(tree, request),
            _ => own::run(self, tree, request),
        }
    }

    fn test_home(
        &self,
        tree: &Worktree,
        source: &Utf8Path,
        topic: Option<&str>,
    ) -> Result<TestHome> {
        if !self.borrows_runs() && self.learned.get().is_some_and(|it| !it.has_results) {
            return Err(Error::unmeasurable(format!(
                "no test of {source} can be proven: `{}` gives only an exit code, which cannot \
                 show that a test ran or why it failed; make it write JUnit XML or TAP, and set \
                 `test_results`",
                self.command
            )));
        }
        match self.lenders.of(source) {
            Some(package) => package.runner.test_home(tree, source, topic),
            None => home::like_the_others(tree, source, topic),
        }
    }

    fn format(&self, tree: &Worktree, path: &Utf8Path, text: &str) -> Result<Option<String>> {
        let lender = self.lenders.of(path);
        lender.map_or(Ok(None), |package| package.runner.format(tree, path, text))
    }

    fn complaints(&self, tree: &Worktree, path: &Utf8Path) -> Result<Vec<Complaint>> {
        let lender = self.lenders.of(path);
        lender.map_or(Ok(Vec::new()), |package| {
            package.runner.complaints(tree, path)
        })
    }

    fn interpreter(&self, tree: &Worktree) -> Option<Command> {
        self.lenders
            .likeliest(&self.command)?
            .runner
            .interpreter(tree)
    }
}

impl Custom {
    fn borrows_runs(&self) -> bool {
        let works = self.learned.get().is_none_or(|it| it.lenders_work);
        works && self.lenders.all().next().is_some() && self.settings.test_command.is_none()
    }

    /// Runs one of the user's commands. A lender's environment makes it load the worktree's code.
    fn shell(&self, tree: &Worktree, script: &str, request: &RunRequest) -> Result<Output> {
        let lender = self.lenders.likeliest(&self.command);
        let lent = lender.and_then(|package| package.runner.environment(tree));
        let mut command = lent.map_or_else(|| tree.shell(script), |lent| lent.into_shell(script));
        let report = self.settings.coverage_report.as_ref();
        let report = report.map(|path| written::locate(tree, &self.folder, path));
        if let Some(folder) = report.as_ref().and_then(|path| path.parent())
            && !folder.starts_with(tree.root())
            && folder.is_dir()
        {
            command = command.writable(folder);
        }
        command
            .cwd(tree.root().join(&self.folder))
            .varied(request.variation)
            .timeout(request.timeout)
            .run()
    }

    /// The user's command, and the report that it wrote.
    fn cover(&self, tree: &Worktree, request: &RunRequest) -> Result<(Run, Output)> {
        let watch = reports::Watch::start(self, tree);
        let (mut run, output) = own::run_script(self, tree, &self.command, request)?;
        if output.exit == Exit::TimedOut {
            return Ok((run, output));
        }
        match watch.read(&output) {
            Ok(coverage) => run.coverage = Some(coverage),
            // After a sound baseline, it is the change under test that broke the command.
            Err(error) if self.learned.get().is_some() && error.kind == ErrorKind::Unmeasurable => {
                let message = error.message;
                run.problems.push(Problem::NoResults { message });
            }
            Err(error) => return Err(error),
        }
        Ok((run, output))
    }

    fn measure(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        let (own, output) = self.cover(tree, request)?;
        if own.coverage.is_none() {
            return Ok(own);
        }
        let unmeasured = RunRequest {
            coverage: false,
            ..request.clone()
        };
        let lent = match self.borrows_runs() {
            true => Some(self.lenders.run(tree, &unmeasured)?),
            false => None,
        };
        let learned = self
            .learned
            .get_or_init(|| Learned::new(&own, lent.as_ref(), output.success()));
        let Some(mut run) = lent.filter(|_| learned.lenders_work) else {
            return Ok(own);
        };
        learned.leave_out(&mut run);
        run.coverage = own.coverage;
        run.elapsed += own.elapsed;
        Ok(run)
    }

    fn borrow(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        let mut run = self.lenders.run(tree, request)?;
        if let (Selection::Suite, Some(learned)) = (request.selection, self.learned.get()) {
            learned.leave_out(&mut run);
        }
        // Two tools name one branch differently, and it would pass for a new one.
        for file in run
            .coverage
            .iter_mut()
            .flat_map(|all| all.files.values_mut())
        {
            file.branches = None;
        }
        Ok(run)
    }
}

impl Learned {
    fn new(own: &Run, lent: Option<&Run>, command_passed: bool) -> Self {
        let mut learned = Self {
            lenders_work: lent.is_some(),
            has_results: !own::is_by_exit_code(own),
            outside: BTreeSet::new(),
        };
        if let Some(run) = lent.filter(|_| command_passed) {
            let failed = run
                .results
                .iter()
                .filter(|it| !matches!(it.status, Status::Passed | Status::Skipped));
            learned
                .outside
                .extend(failed.map(|result| Some(result.id.file.clone())));
            for problem in &run.problems {
                match problem {
                    Problem::Build { file, .. } => drop(learned.outside.insert(file.clone())),
                    _ => learned.lenders_work = false,
                }
            }
            let any_passed = run.results.iter().any(|it| it.status == Status::Passed);
            learned.lenders_work &= any_passed || learned.outside.is_empty();
        }
        learned
    }

    fn leave_out(&self, run: &mut Run) {
        run.results.retain(|result| {
            result.status == Status::Passed || !self.outside.contains(&Some(result.id.file.clone()))
        });
        run.problems
            .retain(|it| !matches!(it, Problem::Build { file, .. } if self.outside.contains(file)));
    }
}
