//! The test runners of Python: pytest, unittest and Django's, measured by coverage.py.

mod config;
mod drivers;
mod formatters;
mod generated;
mod home;
mod install;
mod interpreter;
mod job;
mod layout;
mod project;
mod records;
mod resident;
mod style;
#[cfg(test)]
mod tests;
mod warm;

use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use self::interpreter::Interpreter;
use self::job::{Ending, Job};
use self::layout::Layout;
use self::project::{Framework, Project};
use crate::error::{Error, Result};
use crate::paths::folder_of;
use crate::runner::{
    Complaint, Description, Package, Resident, Run, RunRequest, Runner, TestHome, Tool,
};
use crate::settings::Settings;
use crate::workspace::{Command, Exit, Worktree};

pub fn detect(tree: &Worktree, settings: &Settings) -> Result<Vec<Package>> {
    let package = |layout: Layout| {
        Ok(Package {
            root: layout.root.clone(),
            runner: Box::new(Python::new(tree, settings, layout)?),
        })
    };
    layout::find(tree.files())
        .into_iter()
        .map(package)
        .collect()
}

struct Python {
    project: Project,
    /// A missing interpreter is for `doctor` to show, and for `prepare` to refuse.
    python: Result<Interpreter>,
    drivers: Utf8PathBuf,
    settings: Settings,
    parents: warm::Parents,
    formatters: formatters::Formatters,
}

impl Python {
    fn new(tree: &Worktree, settings: &Settings, layout: Layout) -> Result<Self> {
        let drivers = drivers::unpack(tree)?;
        let python = Interpreter::find(tree, &layout.root, &drivers);
        Ok(Self {
            project: Project::study(tree, layout, python.as_ref().ok()),
            python,
            formatters: formatters::Formatters::new(&drivers),
            drivers,
            settings: settings.clone(),
            parents: warm::Parents::default(),
        })
    }

    fn python(&self) -> Result<&Interpreter> {
        self.python.as_ref().map_err(Error::clone)
    }

    /// The distribution that the framework comes from, if not the standard library.
    fn framework_package(&self) -> Option<&'static str> {
        match self.project.framework {
            Framework::Pytest => Some("pytest"),
            Framework::Django => Some("django"),
            Framework::Unittest => None,
        }
    }

    /// The project's Python, set to load the worktree's code.
    fn command(&self, tree: &Worktree) -> Result<Command> {
        let python = self.python()?;
        let prepend = |first: &Utf8Path, variable: &str| {
            let rest = self
                .settings
                .env
                .get(variable)
                .cloned()
                .or_else(|| std::env::var(variable).ok());
            [Some(first.to_string()), rest]
                .into_iter()
                .flatten()
                .filter(|part| !part.is_empty())
                .join(":")
        };
        let project = &self.project;
        let roots = project.import_roots.iter().chain([&project.layout.root]);
        let mut roots =
            roots.map(|root| tree.root().join(root).components().collect::<Utf8PathBuf>());
        let mut command = (tree
            .command(&python.executable)
            .cwd(project.working_folder()))
        .env("PATH", prepend(python.bin(), "PATH"))
        .env("PYTHONPATH", prepend(&self.drivers, "PYTHONPATH"))
        .env("PYTHONHASHSEED", "0")
        .env("TW_LOOP_CHECKOUT", &tree.repo().root)
        .env("TW_LOOP_TREE", tree.root())
        .env("TW_LOOP_IMPORT_ROOTS", roots.join(":"))
        .env("TW_LOOP_PYTHON_CACHE", tree.build_cache("python")?);
        if !install::has_own_coverage(python) {
            command = command.env("TW_LOOP_COVERAGE", install::cached_coverage(tree, python));
        }
        Ok(command)
    }

    fn driver(&self, tree: &Worktree, variation: u32) -> Result<Command> {
        Ok((self.command(tree)?.varied(variation))
            .env("PYTHONHASHSEED", variation.to_string())
            .args(["-m", "tw_loop_run"]))
    }

    fn server(&self, tree: &Worktree, variation: u32) -> Result<Command> {
        let framework = self.framework_package().unwrap_or("unittest");
        Ok(self.driver(tree, variation)?.args(["--serve", framework]))
    }

    fn suite_command(&self) -> String {
        let layout = &self.project.layout;
        let plain_folder = (layout.tests.iter().map(|test| folder_of(test)))
            .min_by_key(|folder| folder.iter().count())
            .filter(|folder| *folder != layout.root && !layout.packages.contains(*folder))
            .and_then(|folder| folder.strip_prefix(&layout.root).ok());
        match (self.project.framework, plain_folder) {
            (Framework::Pytest, _) => "python -m pytest".into(),
            (Framework::Django, _) => "python manage.py test".into(),
            (Framework::Unittest, None) => "python -m unittest".into(),
            (Framework::Unittest, Some(folder)) => {
                format!(
                    "python -m unittest discover -s {}",
                    shell_words::quote(folder.as_str())
                )
            }
        }
    }
}

impl Runner for Python {
    fn describe(&self) -> Description {
        let runner = match self.project.framework {
            Framework::Pytest => "pytest",
            Framework::Unittest => "unittest",
            Framework::Django => "manage.py test",
        };
        Description {
            runner: runner.into(),
            coverage: "coverage.py".into(),
            evidence: self.project.evidence.clone(),
            command: self.suite_command(),
        }
    }

    fn tools(&self, tree: &Worktree) -> Vec<Tool> {
        let tool = |name: &str, found, install, fetchable| Tool {
            name: name.into(),
            found,
            install,
            fetchable,
        };
        let python = match &self.python {
            Ok(python) => python,
            Err(error) => {
                return vec![tool(
                    "python",
                    None,
                    error.hint.clone().unwrap_or_default(),
                    false,
                )];
            }
        };
        let advice = |package| install::advice(tree, &self.project.layout.root, python, package);
        let place = format!("{} at {}", python.version(), python.executable);
        let mut tools = vec![tool(
            "python",
            Some(place),
            "python3 -m venv .venv".into(),
            false,
        )];
        tools.extend(
            (self.framework_package())
                .map(|name| tool(name, python.tools.get(name).cloned(), advice(name), false)),
        );
        let coverage = match install::has_own_coverage(python) {
            true => python.tools.get("coverage").cloned(),
            false => (install::cached_coverage(tree, python).exists())
                .then(|| "in tw-loop's cache".into()),
        };
        tools.push(tool("coverage.py", coverage, advice("coverage"), true));
        tools
    }

    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<String>> {
        if self.settings.setup_command.is_some() {
            // It may have made an environment since detection.
            *self = Self::new(tree, &self.settings, self.project.layout.clone())?;
        }
        let python = self.python()?;
        let lacks = |package: &str| {
            let advice = install::advice(tree, &self.project.layout.root, python, package);
            Error::unmeasurable(format!(
                "{package} is not installed for {}",
                python.executable
            ))
            .hint(format!(
                "activate the project's environment, or run `{advice}`"
            ))
        };
        if let Some(package) = self.framework_package().filter(|name| !python.has(name)) {
            return Err(lacks(package));
        }
        generated::bring(tree, &self.project.layout)?;
        let cached = install::cached_coverage(tree, python);
        if install::has_own_coverage(python) || cached.exists() {
            return Ok(vec![]);
        }
        if self.settings.no_install {
            return Err(lacks("coverage"));
        }
        install::fetch_coverage(python, &cached).map_err(|error| Error {
            hint: lacks("coverage").hint,
            ..error
        })?;
        Ok(vec![format!(
            "installed coverage.py into {cached}; your environment is unchanged"
        )])
    }

    fn warm_up(&self, tree: &Worktree, mut variations: RangeInclusive<u32>) -> Result<()> {
        variations
            .try_for_each(|variation| self.parents.start(variation, self.server(tree, variation)?))
    }

    fn run(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        let job = Job::new(tree, &self.project, request)?;
        if job.selects_nothing() {
            return Ok(Run::default());
        }
        let mut ending = None;
        if request.warm {
            let server = self.server(tree, request.variation)?;
            ending = self
                .parents
                .run(request.variation, server, &job, request.timeout)?;
        }
        let ending = match ending {
            Some(ending) => ending,
            None => {
                let output = self
                    .driver(tree, request.variation)?
                    .stdin(job.to_line()?)
                    .timeout(request.timeout)
                    .run()?;
                Ending {
                    timed_out: output.exit == Exit::TimedOut,
                    output: output.excerpt(),
                    elapsed: output.elapsed,
                }
            }
        };
        job.collect(tree, &self.project, ending)
    }

    fn resident<'a>(&'a self, tree: &'a Worktree) -> Option<Box<dyn Resident + 'a>> {
        // Django opens its test databases first, and forks cannot share a connection.
        let can_fork = self.project.framework != Framework::Django;
        can_fork.then(|| Box::new(resident::Collected::new(self, tree)) as _)
    }

    fn test_home(
        &self,
        tree: &Worktree,
        source: &Utf8Path,
        topic: Option<&str>,
    ) -> Result<TestHome> {
        home::find(tree, &self.project, source, topic)
    }

    fn format(&self, tree: &Worktree, path: &Utf8Path, text: &str) -> Result<Option<String>> {
        let style = style::Style {
            tree,
            python: self.python()?,
            path,
        };
        let annotated = style.annotated(&self.project.layout.tests, text)?;
        let formatted = style.format(&self.formatters, annotated.as_deref().unwrap_or(text))?;
        Ok(formatted.or(annotated))
    }

    fn complaints(&self, tree: &Worktree, path: &Utf8Path) -> Result<Vec<Complaint>> {
        let python = self.python()?;
        style::Style { tree, python, path }.complaints()
    }

    fn interpreter(&self, tree: &Worktree) -> Option<Command> {
        self.command(tree).ok()
    }
}
