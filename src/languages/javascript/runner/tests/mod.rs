//! The JavaScript runners on small real projects.

mod homes;
mod plans;
mod runs;
mod style;
mod workspaces;

use std::time::Duration;

use itertools::Itertools;

use crate::journal::TestId;
use crate::runner::{Package, Run, RunRequest, Runner, Selection};
use crate::settings::{Settings, WriterKind};
use crate::workspace::testing::{Fixture, tool};

struct Project {
    fixture: Fixture,
    packages: Vec<Package>,
}

impl Project {
    /// Detected, and not yet prepared.
    fn new(files: &[(&str, &str)]) -> Self {
        let fixture = Fixture::new(&[files, &[(".gitignore", "node_modules\ndist\n")]].concat());
        let settings = Settings {
            no_install: true,
            writer: Some(WriterKind::Model),
            ..Settings::default()
        };
        let packages = super::detect(&fixture.tree, &settings).unwrap();
        Self { fixture, packages }
    }

    /// Prepared, with the dependencies that `scripts/tools/javascript.sh` keeps under `tools`.
    fn installed(tools: &str, files: &[(&str, &str)]) -> Self {
        let mut project = Self::new(files);
        project.link(
            tool(&format!("javascript/{tools}/node_modules")).as_str(),
            "node_modules",
        );
        project.prepare();
        project
    }

    /// Makes a link in the user's checkout.
    fn link(&self, target: &str, place: &str) {
        let place = self.fixture.repo.root.join(place);
        std::fs::create_dir_all(place.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, place).unwrap();
    }

    fn prepare(&mut self) {
        for package in &mut self.packages {
            package.runner.prepare(&self.fixture.tree).unwrap();
        }
        self.fixture.tree.keep_untracked().unwrap();
    }

    fn runner(&self) -> &dyn Runner {
        self.packages[0].runner.as_ref()
    }

    fn write(&self, path: &str, text: &str) {
        self.fixture.tree.write(path.into(), text).unwrap();
    }

    fn run(&self, selection: Selection, coverage: bool) -> Run {
        let request = RunRequest {
            coverage,
            ..RunRequest::new(selection, Duration::from_secs(120))
        };
        self.runner().run(&self.fixture.tree, &request).unwrap()
    }
}

fn id(file: &str, name: &[&str]) -> TestId {
    TestId {
        file: file.into(),
        name: name.iter().map(|part| part.to_string()).collect(),
    }
}

/// Such as `Passed adds; Failed rounds`, sorted by name.
fn statuses(run: &Run) -> String {
    let results = run
        .results
        .iter()
        .sorted_by_key(|result| (&result.id, &result.case));
    results
        .map(|it| format!("{:?} {}", it.status, it.id.name.join("/")))
        .join("; ")
}

/// The lines that did not run, then the lines of the branches that were not taken.
fn missed(run: &Run, path: &str) -> (Vec<u32>, Vec<u32>) {
    let coverage = run.coverage.as_ref().unwrap_or_else(|| panic!("{run:#?}"));
    let file = coverage
        .files
        .get(camino::Utf8Path::new(path))
        .unwrap_or_else(|| panic!("{run:#?}"));
    let branches = file.branches_where(false).map(|branch| branch.line);
    (file.lines_where(false).collect(), branches.collect())
}
