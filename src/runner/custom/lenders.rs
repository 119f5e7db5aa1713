//! The detected runners, used as one.

use camino::Utf8Path;
use itertools::Itertools;

use crate::error::{ErrorKind, Result};
use crate::runner::{Package, Problem, Run, RunRequest, Selection};
use crate::workspace::Worktree;

/// A detected package, and the kinds of file that its runner runs.
pub struct Lender {
    pub package: Package,
    pub extensions: &'static [&'static str],
}

pub struct Lenders(pub Vec<Lender>);

impl Lenders {
    pub fn all(&self) -> impl Iterator<Item = &Package> {
        self.0.iter().map(|lender| &lender.package)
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
        for mut lender in std::mem::take(&mut self.0) {
            match lender.package.runner.prepare(tree) {
                Ok(more) => {
                    notes.extend(more);
                    self.0.push(lender);
                }
                Err(error) if error.kind == ErrorKind::Unmeasurable => {
                    let name = lender.package.runner.describe().runner;
                    notes.push(format!("{name} will not run single tests: {error}"));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(notes)
    }

    /// The innermost package that runs `path`.
    pub fn of(&self, path: &Utf8Path) -> Option<&Package> {
        let speaks = |lender: &&Lender| {
            lender
                .extensions
                .contains(&path.extension().unwrap_or_default())
        };
        let speakers = self.0.iter().filter(speaks).map(|lender| &lender.package);
        let holders = speakers.filter(|package| path.starts_with(&package.root));
        holders.max_by_key(|package| package.root.as_str().len())
    }

    /// The one whose runner `command` names, or else the first.
    pub fn likeliest(&self, command: &str) -> Option<&Package> {
        let is_named = |package: &&Package| {
            let usual = package.runner.describe();
            let program = usual.command.split(' ').next().unwrap_or_default();
            command.contains(&usual.runner) || command.split(' ').contains(&program)
        };
        self.all().find(is_named).or(self.all().next())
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
