//! For tests of runners: a prepared package in a real worktree, and its runs in a form to compare.

use std::time::Duration;

use camino::Utf8Path;
use itertools::Itertools;

use super::{Detect, Package, Run, RunRequest, Selection, TestHome};
use crate::journal::TestId;
use crate::settings::Settings;
use crate::workspace::testing::Fixture;

const AMPLE: Duration = Duration::from_secs(900);

pub struct Trial {
    pub fixture: Fixture,
    pub package: Package,
}

impl Trial {
    /// The project's first package, prepared.
    pub fn new(detect: Detect, files: &[(&str, &str)]) -> Self {
        Self::with_settings(detect, files, &Settings::default())
    }

    pub fn with_settings(detect: Detect, files: &[(&str, &str)], settings: &Settings) -> Self {
        let mut fixture = Fixture::new(files);
        let mut package = detect(&fixture.tree, settings).unwrap().remove(0);
        if let Err(error) = package.runner.prepare(&fixture.tree) {
            panic!("{error}\nscripts/test installs the tools that this test needs");
        }
        fixture.tree.keep_untracked().unwrap();
        Self { fixture, package }
    }

    pub fn write(&self, path: &str, text: &str) {
        self.fixture.tree.write(path.as_ref(), text).unwrap();
    }

    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.fixture.tree.read(path.as_ref()).unwrap().unwrap();
        assert!(text.contains(old), "{path} has no {old}");
        self.write(path, &text.replace(old, new));
    }

    pub fn restore(&self) {
        self.fixture.tree.restore().unwrap();
    }

    pub fn suite(&self) -> Run {
        self.run(Selection::Suite, |request| request.coverage = true)
    }

    /// `ids` are written as `file::name`.
    pub fn tests(&self, ids: &[&str], adjust: impl FnOnce(&mut RunRequest)) -> Run {
        let id = |text: &&str| {
            let mut parts = text.split("::").map(str::to_owned);
            TestId {
                file: parts.next().unwrap().into(),
                name: parts.collect(),
            }
        };
        self.run(Selection::Tests(&ids.iter().map(id).collect_vec()), adjust)
    }

    pub fn run(&self, selection: Selection, adjust: impl FnOnce(&mut RunRequest)) -> Run {
        let mut request = RunRequest::new(selection, AMPLE);
        adjust(&mut request);
        let run = self
            .package
            .runner
            .run(&self.fixture.tree, &request)
            .unwrap();
        println!(
            "{:?} took {:?}\n{}",
            request.selection, run.elapsed, run.output
        );
        run
    }

    pub fn home(&self, source: &str, topic: Option<&str>) -> TestHome {
        let runner = &self.package.runner;
        runner
            .test_home(&self.fixture.tree, Utf8Path::new(source), topic)
            .unwrap()
    }
}

/// The roots of the packages that `detect` finds among `files`.
pub fn roots(detect: Detect, files: &[(&str, &str)]) -> Vec<String> {
    let packages = detect(&Fixture::new(files).tree, &Settings::default()).unwrap();
    packages
        .into_iter()
        .map(|package| package.root.into())
        .sorted()
        .collect()
}

/// A sorted line for each result, then one for each problem.
pub fn outcomes(run: &Run) -> String {
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    let results = run.results.iter().map(|result| {
        let case = result
            .case
            .as_ref()
            .map_or(String::new(), |case| format!(" ({case})"));
        format!(
            "{}{case} {:?} {}",
            result.id,
            result.status,
            first_line(&result.message)
        )
    });
    let problems = run.problems.iter().map(|problem| match problem {
        super::Problem::Build { file, .. } => format!("Build {file:?}"),
        super::Problem::TimedOut => "TimedOut".to_owned(),
        super::Problem::NoResults { .. } => "NoResults".to_owned(),
    });
    results
        .sorted()
        .chain(problems)
        .map(|line| line.trim_end().to_owned())
        .join("\n")
}

/// A line for each file, with the lines that ran and those that did not.
pub fn covered(run: &Run) -> String {
    let files = run
        .coverage
        .as_ref()
        .expect("the run has coverage")
        .files
        .iter();
    files
        .map(|(path, file)| {
            let [hit, missed] = [true, false].map(|hit| file.lines_where(hit).collect_vec());
            format!(
                "{path} hit {hit:?} missed {missed:?} branches {:?}",
                file.totals().branches
            )
        })
        .join("\n")
}
