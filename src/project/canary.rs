//! Proves that an edit in the worktree reaches the code under test.

use super::{Baseline, Project, SuiteRecord};
use crate::error::{Error, Result};
use crate::journal::{Edit, RepoPath};
use crate::languages;
use crate::runner::{RunRequest, Selection};
use crate::source::Module;

const MARKER: &str = "tw_loop_canary";

impl Project {
    /// Breaks a file that each suite loads, and fails if the suite does not notice.
    pub fn check_canary(&self, baseline: &Baseline) -> Result<()> {
        for (unit, record) in baseline.suites.iter().enumerate() {
            if record.passing.is_empty() {
                continue;
            }
            let Some(module) = self.loaded_module(unit, baseline) else {
                continue;
            };
            self.load(&[Edit {
                path: module.path.clone(),
                text: module.with_canary(MARKER),
            }])?;
            let request = RunRequest::new(Selection::Suite, record.suite_limit());
            let request = RunRequest {
                fail_fast: record.is_clean(),
                ..request
            };
            let run = self.run(unit, "canary", &request)?;
            if SuiteRecord::of(&run).passing.is_superset(&record.passing)
                && !run.output.contains(MARKER)
            {
                return Err(Error::unmeasurable(format!(
                    "the suite still passes with {} broken in the worktree, so it tests another copy of the code",
                    module.path
                ))
                .hint("have the tests load the source rather than an installed or built copy, or build it in `setup_command`"));
            }
        }
        self.load(&[])
    }

    /// The unit's most covered file or, where nothing is covered, one that a test imports.
    fn loaded_module(&self, unit: usize, baseline: &Baseline) -> Option<Module> {
        let files = baseline
            .coverage
            .files
            .iter()
            .filter(|(path, _)| self.unit_of(path) == Some(unit));
        let hits = files.map(|(path, file)| (file.totals().lines.0, path));
        if let Some((_, path)) = hits.filter(|(hit, _)| *hit > 0).max() {
            return self.parse(path);
        }
        let tests = baseline.suites[unit]
            .passing
            .iter()
            .filter_map(|id| self.parse(&id.file));
        let mut imported = tests.flat_map(|test| test.imported_files(self.tree.files()));
        let has_code = |path: &RepoPath| {
            baseline
                .coverage
                .files
                .get(path)
                .is_some_and(|file| !file.lines.is_empty())
        };
        self.parse(&imported.find(has_code)?)
    }

    /// A file of the worktree, if it is in a known language and can be parsed.
    pub fn parse(&self, path: &camino::Utf8Path) -> Option<Module> {
        let text = self.tree.read(path).ok()??;
        Module::parse(languages::of(path)?.source, path, text).ok()
    }
}
