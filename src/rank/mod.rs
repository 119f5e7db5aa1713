//! Chooses the targets, and says why. Never runs project code.

use camino::Utf8Path;

use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::{Ranking, RepoPath};
use crate::settings::Settings;
use crate::workspace::Repo;

pub struct RankInput<'a> {
    pub repo: &'a Repo,
    pub commit: &'a str,
    /// Where the files are read from: a worktree, or the user's checkout.
    pub root: &'a Utf8Path,
    pub files: &'a [RepoPath],
    pub coverage: &'a Coverage,
    /// Files and folders to rank; empty means all. A file that is named is not skipped as config.
    pub scope: &'a [RepoPath],
    pub settings: &'a Settings,
}

pub struct Ranked {
    pub ranking: Ranking,
    pub warnings: Vec<String>,
    /// For each target, the source files that import it.
    pub importers: std::collections::BTreeMap<RepoPath, Vec<RepoPath>>,
}

pub fn rank(input: &RankInput) -> Result<Ranked> {
    todo!()
}
