//! `audit`: runs given or freshly written tests on a buggy and a fixed commit.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::gate::{Boxes, Endings};
use crate::journal::{Edit, Journal, RepoPath};
use crate::languages;
use crate::project::{Project, Specs};
use crate::session::Scope;
use crate::settings::Settings;
use crate::testfile::{Placement, TestFile};
use crate::workspace::{ChangeKind, Repo};
use crate::writer::{Brief, Sight, Task, Writer};

pub struct Audit<'a> {
    pub repo: &'a Repo,
    pub buggy: &'a str,
    pub fixed: &'a str,
    pub settings: &'a Settings,
    pub journal: &'a Journal,
}

impl Audit<'_> {
    /// Sorts the tests in `files`, which are laid over both commits.
    pub fn sort(&self, files: &[Edit]) -> Result<Boxes> {
        let tests = |file: &&Edit| {
            languages::of(&file.path).is_some_and(|language| {
                !TestFile::parse(language.tests, &file.path, &file.text)
                    .tests
                    .is_empty()
            })
        };
        let paths: Vec<RepoPath> = files
            .iter()
            .filter(tests)
            .map(|file| file.path.clone())
            .collect();
        if paths.is_empty() {
            return Err(Error::usage("there is no test to sort")
                .hint("give --tests a test file, or a folder of them"));
        }
        let [buggy, fixed] = [self.buggy, self.fixed].map(|commit| self.with_tests(commit, files));
        let mut project = Project::open(self.repo, &fixed?, self.settings, &paths, self.journal)?;
        let unit_of = |project: &Project, path: &RepoPath| {
            project
                .unit_of(path)
                .ok_or_else(|| crate::project::no_runner(std::slice::from_ref(path)))
        };
        let on_fix: Vec<Endings> = paths
            .iter()
            .map(|path| Endings::of(&project, unit_of(&project, path)?, path, None))
            .try_collect()?;
        project.tree.checkout(&buggy?)?;
        let mut boxes = Boxes::default();
        for (path, on_fix) in paths.iter().zip(&on_fix) {
            boxes.add(
                &Endings::of(&project, unit_of(&project, path)?, path, Some(on_fix))?,
                on_fix,
            );
        }
        Ok(boxes)
    }

    /// A commit with the test files. Tests inside a source file bring only themselves, not its code.
    fn with_tests(&self, commit: &str, files: &[Edit]) -> Result<String> {
        let mut edits = vec![];
        for file in files {
            let inline = languages::of(&file.path).filter(|language| {
                language.source.has_inline_tests(&file.path)
                    && !(language.tests.is_test_path)(&file.path)
            });
            let (Some(language), Some(mut text)) = (inline, self.repo.read(commit, &file.path)?)
            else {
                edits.push(file.clone());
                continue;
            };
            let parse = |text: &str| TestFile::parse(language.tests, &file.path, text);
            while let (own, Some(test)) = (parse(&text), parse(&text).tests.first()) {
                text = own.without(test);
            }
            let given = parse(&file.text);
            for test in &given.tests {
                text = parse(&text)
                    .place(&given.isolate(test), &Placement::default())
                    .map_or(text, |placed| placed.text);
            }
            edits.push(Edit {
                path: file.path.clone(),
                text,
            });
        }
        self.repo
            .write_commit(commit, &edits, "Lay the tests of an audit over a revision")
    }

    /// Has the writer test the functions that the fix changes, seeing only the buggy side.
    pub fn write_tests(&self, writer: &mut dyn Writer, sight: Sight) -> Result<Vec<Edit>> {
        let changes = self.repo.changes(self.buggy, self.fixed)?;
        let is_source = |path: &RepoPath| {
            languages::of(path).is_some_and(|language| !(language.tests.is_test_path)(path))
        };
        let changed = changes
            .into_iter()
            .filter(|change| change.kind == ChangeKind::Modified)
            .map(|change| change.path)
            .filter(is_source)
            .collect_vec();
        if changed.is_empty() {
            return Err(Error::usage("the two revisions differ in no source file")
                .hint("check --buggy and --fixed"));
        }
        let project = Project::open(self.repo, self.buggy, self.settings, &changed, self.journal)?;
        let specs = Specs::load(&project.tree, &self.settings.spec)?;
        let mut files = vec![];
        for path in &changed {
            let target = project.target(path, &Coverage::default())?;
            let runner = project.units[target.unit].runner();
            let own_file = runner.test_home(&project.tree, path, Some("audit"))?;
            let home = if own_file.module == target.home.module {
                &own_file
            } else {
                &target.home
            };
            let mut left_alone =
                Scope::against(path, self.repo.read(self.fixed, path)?.unwrap_or_default())
                    .untouched_functions(&target.module);
            // A fix in a private function shows only through the public ones.
            if !target
                .module
                .functions
                .iter()
                .any(|function| function.public && !left_alone.contains(&function.qualified))
            {
                left_alone = BTreeSet::new();
            }
            let brief = Brief {
                home,
                ..Brief::new(&project, &target, &specs, self.buggy, &left_alone)
            };
            let proposal = writer.propose(&brief, Task::Audit(sight))?;
            let candidates = proposal.unwrap_or_default().candidates;
            let mut text = project.tree.read(&home.path)?.unwrap_or_default();
            for candidate in &candidates {
                let file = TestFile::parse(target.language.tests, &home.path, &text);
                text = file
                    .place(&candidate.code, &Placement::default())
                    .map_or(text, |placed| placed.text);
            }
            if !candidates.is_empty() {
                files.push(Edit {
                    path: home.path.clone(),
                    text,
                });
                files.extend(home.companions.iter().map(|path| Edit {
                    path: path.clone(),
                    text: String::new(),
                }));
            }
        }
        if files.is_empty() {
            return Err(Error::writer("the writer gave no test")
                .hint("set a model with --model, or give your own tests with --tests"));
        }
        Ok(files)
    }
}
