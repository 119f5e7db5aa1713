//! Proves that an edit in the worktree reaches the code under test.

use itertools::Itertools;

use super::{Baseline, Project, SuiteRecord};
use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::journal::{Edit, RepoPath};
use crate::languages;
use crate::runner::{RunRequest, Selection};
use crate::source::Module;

const MARKER: &str = "tw_loop_canary";

/// A suite may load most files from the worktree, and yet some from the user's checkout.
pub fn check_loaded_from_worktree(from_checkout: &[RepoPath], coverage: &Coverage) -> Result<()> {
    match (from_checkout.iter()).find(|path| coverage.files.contains_key(*path)) {
        None => Ok(()),
        Some(path) => Err(Error::unmeasurable(format!(
            "the suite runs {path} from your checkout, so it tests another copy of the code than the worktree's"
        ))
        .hint("have the tests find it from their own folder, or install the project afresh in `setup_command`")),
    }
}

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
        let test_files = baseline.suites[unit].passing.iter().map(|id| &id.file);
        let tests = (test_files.dedup().filter_map(|file| self.parse(file))).collect_vec();
        let imported = tests
            .iter()
            .flat_map(|it| it.imported_files(self.tree.files()));
        // An import through an alias or a computed root shows only the end of the path.
        let named = baseline.coverage.files.keys().filter(|path| {
            let names = [path.file_stem(), path.file_name()].into_iter().flatten();
            let mut ends = names.cartesian_product(['"', '\'', '`']);
            self.unit_of(path) == Some(unit)
                && ends.any(|(name, quote)| {
                    let end = format!("/{name}{quote}");
                    tests.iter().any(|test| test.text.contains(&end))
                })
        });
        let has_code = |path: &RepoPath| {
            baseline
                .coverage
                .files
                .get(path)
                .is_some_and(|file| !file.lines.is_empty())
        };
        self.parse(&imported.chain(named.cloned()).find(has_code)?)
    }

    /// A file of the worktree, if it is in a known language and can be parsed.
    pub fn parse(&self, path: &camino::Utf8Path) -> Option<Module> {
        let text = self.tree.read(path).ok()??;
        Module::parse(languages::of(path)?.source, path, text).ok()
    }
}
