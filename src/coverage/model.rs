//! Lines and branches, hit or missed, by file.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::journal::{RepoPath, Totals};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub files: BTreeMap<RepoPath, FileCoverage>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileCoverage {
    /// Whether each executable line ran.
    pub lines: BTreeMap<u32, bool>,
    /// Whether each branch was taken; `None` where the tool reports no branches.
    pub branches: Option<BTreeMap<Branch, bool>>,
}

/// One way out of a decision.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Branch {
    pub line: u32,
    /// Tells the ways out of one line apart, and is the same in every run of the same source.
    /// Inline, because a large report has millions.
    pub id: CompactString,
}

impl Coverage {
    pub fn totals(&self) -> Totals {
        self.files.values().map(FileCoverage::totals).sum()
    }

    pub fn totals_by_file(&self) -> BTreeMap<RepoPath, Totals> {
        self.files
            .iter()
            .map(|(path, file)| (path.clone(), file.totals()))
            .collect()
    }

    /// Adds another run of the same source.
    pub fn merge(&mut self, other: &Coverage) {
        for (path, file) in &other.files {
            self.files.entry(path.clone()).or_default().merge(file);
        }
    }
}

impl FileCoverage {
    pub fn totals(&self) -> Totals {
        fn count<K>(hits: &BTreeMap<K, bool>) -> (u64, u64) {
            (
                hits.values().filter(|&&hit| hit).count() as u64,
                hits.len() as u64,
            )
        }
        Totals {
            lines: count(&self.lines),
            branches: self.branches.as_ref().map(count),
        }
    }

    pub fn covers(&self, line: u32) -> bool {
        self.lines.get(&line) == Some(&true)
    }

    pub fn takes(&self, branch: &Branch) -> bool {
        self.branches
            .as_ref()
            .is_some_and(|branches| branches.get(branch) == Some(&true))
    }

    pub fn lines_where(&self, hit: bool) -> impl Iterator<Item = u32> {
        self.lines
            .iter()
            .filter(move |(_, state)| **state == hit)
            .map(|(line, _)| *line)
    }

    pub fn branches_where(&self, hit: bool) -> impl Iterator<Item = &Branch> {
        let branches = self.branches.iter().flatten();
        branches
            .filter(move |(_, state)| **state == hit)
            .map(|(branch, _)| branch)
    }

    pub fn merge(&mut self, other: &FileCoverage) {
        for (line, hit) in &other.lines {
            *self.lines.entry(*line).or_default() |= hit;
        }
        if let Some(theirs) = &other.branches {
            let ours = self.branches.get_or_insert_default();
            for (branch, hit) in theirs {
                *ours.entry(branch.clone()).or_default() |= hit;
            }
        }
    }
}
