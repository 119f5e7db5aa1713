//! `--dirty` and `--apply`: from the working tree to a commit, and back. The index is never touched.

use itertools::Itertools;

use crate::error::{Context, Error, Result};
use crate::journal::RepoPath;
use crate::secrets;
use crate::workspace::{Repo, is_credential, text};

/// A commit on `head` of the working tree as it is, less credentials; `head` itself if nothing is
/// uncommitted. `warnings` gets the names of the untracked files, taken or not.
pub fn commit_of_checkout(repo: &Repo, head: &str, warnings: &mut Vec<String>) -> Result<String> {
    let committed = repo.files(head)?;
    let is_new = |path: &&RepoPath| committed.binary_search(path).is_err();
    let holds_credentials = |path: &RepoPath| {
        let now = text::read(&repo.root.join(path)).unwrap_or_default();
        let before = || repo.read(head, path).ok().flatten().unwrap_or_default();
        is_credential(path, &now) || secrets::found_in(&now).any(|it| !before().contains(it))
    };
    let uncommitted = repo.uncommitted()?.into_iter().unique();
    let (left, paths): (Vec<_>, Vec<_>) = uncommitted.partition(holds_credentials);
    if !left.is_empty() {
        warnings.push(format!(
            "--dirty leaves out what may hold credentials: {}; if the suite needs an untracked one, pass --copy-file",
            left.iter().join(", ")
        ));
    }
    let untracked = paths.iter().filter(is_new).join(", ");
    if !untracked.is_empty() {
        warnings.push(format!(
            "--dirty commits these untracked files: {untracked}"
        ));
    }
    if paths.is_empty() {
        return Ok(head.to_owned());
    }
    repo.write_checkout(
        head,
        &paths,
        "Uncommitted work, as tw-loop --dirty found it",
    )
}

/// Brings in the commits after `from`, up to `to`, which is on `branch`.
pub fn to_checkout(repo: &Repo, from: &str, to: &str, branch: &str) -> Result<()> {
    let Err(error) = patch(repo, from, to, &[]) else {
        return Ok(());
    };
    // The user may have merged the first few already.
    let commits = repo.git_output(&["rev-list", &format!("{from}..{to}")])?;
    let is_there = |commit: &&str| patch(repo, from, commit, &["--reverse", "--check"]).is_ok();
    let rest = |there| patch(repo, there, to, &[]);
    (commits.lines().find(is_there).map_or(Err(error), rest)).map_err(|error| {
        Error::unmeasurable(format!(
            "the working tree is unchanged, since the commits do not apply to it: {error}"
        ))
        .hint(format!("commit your work, then `git merge {branch}`"))
    })
}

/// All of the difference applies, or none of it.
pub fn patch(repo: &Repo, from: &str, to: &str, flags: &[&str]) -> Result<()> {
    if from == to {
        return Ok(());
    }
    let file = tempfile::NamedTempFile::new().cannot("make a temporary file")?;
    let path = file.path().to_string_lossy();
    let output = format!("--output={path}");
    repo.git_output(&["diff-tree", "-p", "--binary", &output, from, to])?;
    repo.git_output(&[&["apply", "--whitespace=nowarn"], flags, &[&path]].concat())
        .map(drop)
}
