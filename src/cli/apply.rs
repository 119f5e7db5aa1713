//! `--dirty` and `--apply`: from the working tree to a commit, and back. The index is never touched.

use crate::error::{Context, Error, Result};
use crate::workspace::Repo;

/// A commit on `head` of the working tree as it is; `head` itself if nothing is uncommitted.
pub fn commit_of_checkout(repo: &Repo, head: &str) -> Result<String> {
    let paths = repo.uncommitted()?;
    if paths.is_empty() {
        return Ok(head.to_owned());
    }
    repo.write_checkout(
        head,
        &paths,
        "Uncommitted work, as tw-loop --dirty found it",
    )
}

pub fn to_checkout(repo: &Repo, base: &str, branch: &str) -> Result<()> {
    let patch = tempfile::NamedTempFile::new().cannot("make a temporary file")?;
    let path = patch.path().to_string_lossy();
    repo.git_output(&[
        "diff-tree",
        "-p",
        "--binary",
        &format!("--output={path}"),
        base,
        &format!("refs/heads/{branch}"),
    ])?;
    // All of the patch applies, or none of it.
    repo.git_output(&["apply", "--whitespace=nowarn", &path])
        .map(drop)
        .map_err(|error| {
            Error::unmeasurable(format!(
                "the working tree is unchanged, since the commits do not apply to it: {error}"
            ))
            .hint(format!("commit your work, then `git merge {branch}`"))
        })
}
