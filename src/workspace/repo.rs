//! The user's repository. Its checkout, index and branches are never changed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};

use super::Command;
use crate::error::Result;
use crate::journal::{Edit, RepoPath};

#[derive(Debug, Clone)]
pub struct Repo {
    pub root: Utf8PathBuf,
    /// The git directory that linked worktrees share.
    pub git_dir: Utf8PathBuf,
    /// Where the user stands, relative to the root.
    pub prefix: RepoPath,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub kind: ChangeKind,
    /// The new side is a symbolic link.
    pub symlink: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    Renamed { from: RepoPath },
}

/// The commit that last changed a line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LineOrigin {
    pub line: u32,
    pub commit: String,
}

impl Repo {
    /// The repository that holds `dir`. Having no commit is not an error until `head`.
    pub fn discover(dir: &Utf8Path) -> Result<Self> {
        todo!()
    }
    /// `git`, ready to run in this repository.
    pub fn git(&self) -> Command {
        todo!()
    }
    /// Runs git and returns its trimmed output; a failure is an error that quotes git.
    pub fn git_output(&self, args: &[&str]) -> Result<String> {
        todo!()
    }
    pub fn head(&self) -> Result<String> {
        todo!()
    }
    pub fn current_branch(&self) -> Result<Option<String>> {
        todo!()
    }
    /// The commit that a user's revision names; a usage error if there is none.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        todo!()
    }
    pub fn is_shallow(&self) -> bool {
        todo!()
    }
    /// Changed and untracked files in the checkout.
    pub fn uncommitted(&self) -> Result<Vec<RepoPath>> {
        todo!()
    }
    /// The regular files of a commit, sorted.
    pub fn files(&self, commit: &str) -> Result<Vec<RepoPath>> {
        todo!()
    }
    /// A file's clean text at a commit.
    pub fn read(&self, commit: &str, path: &Utf8Path) -> Result<Option<String>> {
        todo!()
    }
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        todo!()
    }
    /// Blame, with changes of white space ignored.
    pub fn blame(
        &self,
        commit: &str,
        path: &Utf8Path,
        lines: RangeInclusive<u32>,
    ) -> Result<Vec<LineOrigin>> {
        todo!()
    }
    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        todo!()
    }
    /// Writes a commit of `edits` on `parent`, under the user's identity and signing settings,
    /// and moves no ref. Each file keeps its encoding, line ends and mode.
    pub fn write_commit(&self, parent: &str, edits: &[Edit], message: &str) -> Result<String> {
        todo!()
    }
    /// A usage error unless `name` is a valid branch name that is not taken.
    pub fn check_new_branch(&self, name: &str) -> Result<()> {
        todo!()
    }
    /// Points a branch that is not checked out at `commit`.
    pub fn set_branch(&self, name: &str, commit: &str) -> Result<()> {
        todo!()
    }
}
