//! Reads a diff for what it does to old tests, their fixtures, configuration and source. Pure.

mod files;
mod old_tests;
mod removed;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use files::{Kind, kind_of};
pub use removed::Removed;

use crate::journal::{Refusal, RefusalKind, RepoPath, TestId};
use crate::languages;
use crate::testfile::{Test, TestFile};

/// One file, before and after. A side that does not exist is `None`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileChange {
    pub path: RepoPath,
    /// Where the old side was, if the file has moved.
    pub moved_from: Option<RepoPath>,
    pub old: Option<String>,
    pub new: Option<String>,
    /// The new side is a symbolic link, and `new` is where it leads.
    pub symlink: bool,
}

impl FileChange {
    pub fn new(path: &Utf8Path, old: Option<String>, new: Option<String>) -> Self {
        Self {
            path: path.to_owned(),
            moved_from: None,
            old,
            new,
            symlink: false,
        }
    }
}

/// A guardrail that a diff breaks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Breach {
    pub kind: RefusalKind,
    pub path: RepoPath,
    /// On the new side.
    pub line: Option<u32>,
    pub detail: String,
    /// The old test that it concerns.
    #[serde(skip)]
    pub test: Option<TestId>,
    /// People do this in good faith, although a session may not.
    #[serde(skip)]
    pub excusable: bool,
}

impl Breach {
    pub fn new(kind: RefusalKind, path: &Utf8Path, detail: impl Into<String>) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            line: None,
            detail: detail.into(),
            test: None,
            excusable: false,
        }
    }

    pub fn excusable(self, excusable: bool) -> Self {
        Self { excusable, ..self }
    }

    pub fn refusal(&self) -> Refusal {
        Refusal::new(self.kind, format!("{}: {}", self.path, self.detail))
    }
}

/// A changed file in a known language, with both sides parsed. A missing side is empty.
pub struct Parsed {
    pub old: TestFile,
    pub new: TestFile,
}

/// A test as one side of a diff has it.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub file: &'a TestFile,
    pub test: &'a Test,
}

impl Version<'_> {
    pub fn id(&self) -> TestId {
        TestId {
            file: self.file.path.clone(),
            name: self.test.name.clone(),
        }
    }

    /// Whether `other` has two thirds of its names and literals.
    pub fn lives_on_in(&self, other: Version) -> bool {
        let words = self.file.vocabulary(self.test);
        3 * (&words & &other.file.vocabulary(other.test)).len() >= 2 * words.len()
    }

    /// As `lives_on_in`, and not just by the boilerplate that its neighbours have too: `other` has
    /// much the same title, or half of what sets it apart.
    pub fn is_rewritten_as(&self, other: Version) -> bool {
        let tests = self.file.tests.iter();
        let tests_with = tests.flat_map(|it| self.file.vocabulary(it)).counts();
        let weight = |words: BTreeSet<&str>| -> f64 {
            let counts = words.iter().filter_map(|word| tests_with.get(word));
            counts.map(|count| 1.0 / count.pow(2) as f64).sum()
        };
        let words = self.file.vocabulary(self.test);
        let shared = weight(&words & &other.file.vocabulary(other.test));
        let [a, b] = [self, &other].map(|it| it.test.name.last().map_or("", String::as_str));
        self.lives_on_in(other)
            && (2.0 * shared >= weight(words) || strsim::normalized_levenshtein(a, b) >= 0.7)
    }

    /// Whether tw-loop wrote the test only to pin what the code did.
    pub fn is_pin(&self) -> bool {
        self.test.is_pin()
    }
}

pub struct Diff {
    pub changes: Vec<FileChange>,
    pub parsed: Vec<Parsed>,
}

/// All that a diff shows, the gravest breach first.
#[derive(Default)]
pub struct Review<'a> {
    pub breaches: Vec<Breach>,
    /// Old tests whose only change is further rows in their tables.
    pub grown_tables: Vec<TestId>,
    pub new_tests: Vec<Version<'a>>,
    /// Old tests whose code or helpers differ, before and after.
    pub changed_tests: Vec<(Version<'a>, Version<'a>)>,
    /// Each old test of the changed files, and what it has become, unless it is gone.
    pub old_tests: BTreeMap<TestId, (Version<'a>, Option<Version<'a>>)>,
    /// The features that the diff takes out of the source.
    pub removed: Removed,
    /// Files whose code changed, leaving comments and inline tests aside.
    pub changed_source: Vec<&'a Parsed>,
}

impl Diff {
    pub fn new(changes: Vec<FileChange>) -> Self {
        let parse = |change: &FileChange| {
            let syntax = languages::of(&change.path)
                .filter(|_| !change.symlink)?
                .tests;
            let side = |path, text: &Option<String>| {
                TestFile::parse(syntax, path, text.as_deref().unwrap_or_default())
            };
            let old_path = change.moved_from.as_ref().unwrap_or(&change.path);
            Some(Parsed {
                old: side(old_path, &change.old),
                new: side(&change.path, &change.new),
            })
        };
        Self {
            parsed: changes.iter().filter_map(parse).collect(),
            changes,
        }
    }

    pub fn touches(&self, path: &Utf8Path) -> bool {
        let mut changes = self.changes.iter();
        changes.any(|it| it.path == path || it.moved_from.as_deref() == Some(path))
    }

    pub fn review(&self) -> Review<'_> {
        let is_changed_source = |it: &&Parsed| {
            kind_of(&it.new.path) == Kind::Source
                && (it.old.path != it.new.path || it.old.source_code() != it.new.source_code())
        };
        let changed_source: Vec<_> = self.parsed.iter().filter(is_changed_source).collect();
        let mut review = Review {
            removed: Removed::from(&changed_source),
            changed_source,
            ..Review::default()
        };
        old_tests::review(&self.parsed, &mut review);
        for change in &self.changes {
            let parsed = self.parsed.iter().find(|it| it.new.path == change.path);
            review.breaches.extend(files::breaches(change, parsed));
        }
        review.breaches.sort_by_key(|breach| breach.excusable);
        review
    }
}
