//! The trees in which a range's tests run: its two ends, and each end's tests on the other's source.

use camino::Utf8Path;

use crate::error::Result;
use crate::guardrails::{Diff, FileChange, Kind, Parsed, kind_of};
use crate::journal::Edit;
use crate::testfile::TestFile;
use crate::workspace::{Change, ChangeKind, Repo};

pub struct Range<'a> {
    pub repo: &'a Repo,
    pub base: String,
    pub head: String,
}

pub struct Tree {
    pub commit: String,
    pub edits: Vec<Edit>,
}

impl Tree {
    pub fn at(commit: &str) -> Self {
        Self {
            commit: commit.to_owned(),
            edits: vec![],
        }
    }
}

impl Range<'_> {
    pub fn diff(&self) -> Result<Diff> {
        let changes = self.repo.changes(&self.base, &self.head)?;
        let changes = changes.into_iter().map(|it| self.read(it));
        Ok(Diff::new(changes.collect::<Result<_>>()?))
    }

    fn read(&self, change: Change) -> Result<FileChange> {
        let moved_from = match change.kind {
            ChangeKind::Renamed { from } => Some(from),
            _ => None,
        };
        let old_path = moved_from.as_ref().unwrap_or(&change.path);
        let is_data = |path: &Utf8Path| kind_of(path) == Kind::Other;
        let read = |commit, path| match is_data(old_path) && is_data(&change.path) {
            true if !change.symlink => Ok(None),
            _ => self.repo.read(commit, path),
        };
        Ok(FileChange {
            old: read(&self.base, old_path)?,
            new: read(&self.head, &change.path)?,
            path: change.path,
            moved_from,
            symlink: change.symlink,
        })
    }

    /// The head, with the base's tests, helpers and fixtures. `None` if that is just the head.
    pub(super) fn old_tests_on_new_source(&self, diff: &Diff) -> Result<Option<Tree>> {
        let tree = self.blend(diff, &[Kind::Test], |it| (&it.new, &it.old))?;
        Ok((tree.commit != self.head || !tree.edits.is_empty()).then_some(tree))
    }

    /// The head, with the base's source and data.
    pub(super) fn new_tests_on_old_source(&self, diff: &Diff) -> Result<Tree> {
        self.blend(diff, &[Kind::Source, Kind::Other], |it| (&it.old, &it.new))
    }

    /// The head with the base's files of these `kinds`. Where a file holds both source and tests,
    /// `sides` gives the version to take each from.
    fn blend(
        &self,
        diff: &Diff,
        kinds: &[Kind],
        sides: fn(&Parsed) -> (&TestFile, &TestFile),
    ) -> Result<Tree> {
        let paths = (diff.changes.iter()).flat_map(|it| it.moved_from.iter().chain([&it.path]));
        let paths: Vec<_> = paths.filter(|it| kinds.contains(&kind_of(it))).collect();
        let commit = match paths.is_empty() {
            true => self.head.clone(),
            false => self.repo.write_blend(&self.head, &self.base, &paths)?,
        };
        let sources = (diff.parsed.iter().map(sides))
            .filter(|(source, _)| kind_of(&source.path) == Kind::Source && !source.text.is_empty());
        let edits = sources.filter_map(|(source, tests)| {
            let (path, text) = (source.path.clone(), source.with_tests_of(tests)?);
            Some(Edit { path, text })
        });
        let edits = edits.collect();
        Ok(Tree { commit, edits })
    }
}
