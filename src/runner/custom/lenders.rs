//! The detected runners, used as one.

use camino::Utf8Path;
use itertools::Itertools;

use crate::error::{ErrorKind, Result};
use crate::runner::{Package, Problem, Run, RunRequest, Selection};
use crate::workspace::Worktree;

pub struct Lenders(Vec<Package>);

impl Lenders {
    pub fn new(packages: Vec<Package>) -> Self {
        Self(packages)
    }

    pub fn all(&self) -> impl Iterator<Item = &Package> {
        self.0.iter()
    }

    pub fn names(&self) -> String {
        self.all()
            .map(|it| it.runner.describe().runner)
            .unique()
            .join(" and ")
    }

    /// Drops those that cannot run here, which may be just why the user gave a command.
    pub fn prepare(&mut self, tree: &Worktree) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for mut package in std::mem::take(&mut self.0) {
            match package.runner.prepare(tree) {
                Ok(more) => {
                    notes.extend(more);
                    self.0.push(package);
                }
                Err(error) if error.kind == ErrorKind::Unmeasurable => {
                    let name = package.runner.describe().runner;
                    notes.push(format!("{name} will not run single tests: {error}"));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(notes)
    }

    /// The innermost package that runs `path`.
    pub fn of(&self, path: &Utf8Path) -> Option<&Package> {
        let holders = self.all().filter(|it| path.starts_with(&it.root));
        holders.max_by_key(|package| package.root.as_str().len())
    }

    /// The one whose runner `command` names, or else the first.
    pub fn likeliest(&self, command: &str) -> Option<&Package> {
        let is_named = |package: &&Package| {
            let usual = package.runner.describe();
            let program = usual.command.split(' ').next().unwrap_or_default();
            command.contains(&usual.runner) || command.split(' ').contains(&program)
        };
        self.all().find(is_named).or(self.0.first())
    }

    pub fn run(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        let first_file = match request.selection {
            Selection::Suite => return self.run_suites(tree, request),
            Selection::Files(files) => files.first(),
            Selection::Tests(tests) => tests.first().map(|test| &test.file),
        };
        match first_file.map(|file| (file, self.of(file))) {
            None => Ok(Run::default()),
            Some((_, Some(package))) => package.runner.run(tree, request),
            Some((file, None)) => Ok(Run {
                problems: vec![Problem::NoResults {
                    message: format!("no detected runner runs {file}; set `test_command`"),
                }],
                ..Run::default()
            }),
        }
    }

    fn run_suites(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        let mut all = Run::default();
        for package in self.all() {
            let run = package.runner.run(tree, request)?;
            all.results.extend(run.results);
            all.problems.extend(run.problems);
            all.output += &run.output;
            all.elapsed += run.elapsed;
        }
        Ok(all)
    }
}
