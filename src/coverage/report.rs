//! A report's files under its own names for them, before those are matched to the repository's.

use std::collections::{BTreeMap, HashSet};

use super::stream::{Fault, Parsed};
use super::{Branch, FileCoverage};
use crate::journal::RepoPath;

const MAX_BRANCHES_ON_A_LINE: u32 = 10_000;

/// What the paths in a report are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Naming {
    /// Places on some disk.
    #[default]
    Paths,
    /// A declared package, then the file's name.
    Packages,
    /// A Go import path, then the file's name.
    Imports,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub path: String,
    /// The module that the report puts the file in, if it names one.
    pub module: String,
}

#[derive(Default)]
pub struct Report {
    pub files: BTreeMap<Name, FileCoverage>,
    pub naming: Naming,
    /// Folders that the report says its relative paths start from.
    pub sources: Vec<String>,
    /// The tool measured branches, even if some files have none.
    pub has_branches: bool,
    /// The first path that the report gave, for messages.
    pub example: Option<String>,
    file_names: HashSet<String>,
}

impl Report {
    pub fn new(repository: &[RepoPath]) -> Self {
        let names = repository.iter().filter_map(|path| path.file_name());
        Self {
            file_names: names.map(String::from).collect(),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.example.is_none()
    }

    pub fn add(&mut self, path: &str, section: Section) {
        self.add_in_module("", path, section);
    }

    /// A file that comes twice has its hits added up. One that cannot be ours is not kept.
    pub fn add_in_module(&mut self, module: &str, path: &str, section: Section) {
        self.example.get_or_insert_with(|| path.to_owned());
        self.has_branches |= !section.branches.is_empty();
        let path = super::paths::normalise(path);
        let file_name = path.rsplit('/').next().unwrap_or_default();
        if !self.file_names.contains(file_name) {
            return;
        }
        let name = Name {
            path,
            module: module.to_owned(),
        };
        let coverage = section.into_coverage();
        self.files
            .entry(name)
            .and_modify(|known| known.merge(&coverage))
            .or_insert(coverage);
    }
}

/// The records of one file, in the order in which they came.
#[derive(Default)]
pub struct Section {
    lines: Vec<(u32, bool)>,
    branches: Vec<(Branch, bool)>,
}

impl Section {
    pub fn line(&mut self, line: u32, hit: bool) {
        if line > 0 {
            self.lines.push((line, hit));
        }
    }

    pub fn branch(&mut self, line: u32, id: String, taken: bool) {
        let id = id.into();
        self.branches.push((Branch { line, id }, taken));
    }

    /// For formats that say how many of a line's branches were taken, and not which.
    pub fn counted_branches(&mut self, line: u32, taken: u32, total: u32) -> Parsed {
        if total > MAX_BRANCHES_ON_A_LINE {
            return Err(Fault::TooLarge("10,000 branches on a line"));
        }
        for index in 0..total {
            self.branch(line, index.to_string(), index < taken);
        }
        Ok(())
    }

    /// How many of the latest branches lie on `line`.
    pub fn trailing_branches_on(&self, line: u32) -> usize {
        let latest = self.branches.iter().rev();
        latest
            .take(MAX_BRANCHES_ON_A_LINE as usize)
            .take_while(|(branch, _)| branch.line == line)
            .count()
    }

    fn into_coverage(self) -> FileCoverage {
        FileCoverage {
            lines: any_hit(self.lines),
            branches: (!self.branches.is_empty()).then(|| any_hit(self.branches)),
        }
    }
}

/// Building the map from sorted keys also fills its nodes, which halves its size.
fn any_hit<K: Ord>(mut records: Vec<(K, bool)>) -> BTreeMap<K, bool> {
    records.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)));
    records.dedup_by(|later, first| later.0 == first.0);
    records.into_iter().collect()
}
