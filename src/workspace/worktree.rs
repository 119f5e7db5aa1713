//! A throwaway copy of one commit, where all project code runs.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Change, Command, Repo};
use crate::error::Result;
use crate::journal::RepoPath;
use crate::settings::Settings;

pub struct Worktree {}

impl Worktree {
    /// Checks out `commit` in a locked slot of the cache, and brings in `copy_files`.
    pub fn create(repo: &Repo, commit: &str, settings: &Settings) -> Result<Self> {
        todo!()
    }
    pub fn repo(&self) -> &Repo {
        todo!()
    }
    pub fn root(&self) -> &Utf8Path {
        todo!()
    }
    pub fn commit(&self) -> &str {
        todo!()
    }
    /// The tracked regular files, sorted.
    pub fn files(&self) -> &[RepoPath] {
        todo!()
    }
    /// A writable folder outside the tree, for reports and drivers. It lasts as long as `self`.
    pub fn scratch(&self) -> &Utf8Path {
        todo!()
    }
    /// A writable folder for build output, private to this slot and kept between sessions.
    pub fn build_cache(&self, name: &str) -> Result<Utf8PathBuf> {
        todo!()
    }
    /// A file's clean text, or `None` if it does not exist.
    pub fn read(&self, path: &Utf8Path) -> Result<Option<String>> {
        todo!()
    }
    /// Writes text in the file's own encoding and line ends, with a modification time that differs
    /// from the last. Refuses a path that leaves the tree or passes through a link.
    pub fn write(&self, path: &Utf8Path, text: &str) -> Result<()> {
        todo!()
    }
    /// Marks what is untracked now (dependencies, generated files) as part of the set-up.
    pub fn keep_untracked(&mut self) -> Result<()> {
        todo!()
    }
    /// Undoes every write, ours or a test's, since the checkout. Only the set-up stays.
    pub fn restore(&self) -> Result<()> {
        todo!()
    }
    /// Moves to another commit of the user's repository, and restores.
    pub fn checkout(&mut self, commit: &str) -> Result<()> {
        todo!()
    }
    /// How the files differ from `commit()`, whatever was staged or committed in the tree.
    pub fn changes(&self) -> Result<Vec<Change>> {
        todo!()
    }
    /// Project code: sandboxed, with a scrubbed environment, starting in the tree's root.
    pub fn command(&self, program: impl AsRef<str>) -> Command {
        todo!()
    }
    /// As `command`, for `sh -c SCRIPT`.
    pub fn shell(&self, script: &str) -> Command {
        todo!()
    }
    /// What the sandbox enforces here, in words for `doctor` and the report.
    pub fn protections(&self) -> Vec<String> {
        todo!()
    }
}
