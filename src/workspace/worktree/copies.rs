//! The untracked files of the user's checkout that `copy_files` names.

use camino::Utf8Path;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Error, Result};
use crate::journal::RepoPath;
use crate::secrets;
use crate::workspace::repo::run_git;
use crate::workspace::{Repo, text};

/// In bytes. A longer file is data.
const LONGEST_SETTINGS: u64 = 32 << 10;

/// The untracked files that a glob matches, or that lie in a folder that it matches.
pub fn matching(repo: &Repo, globs: &[String]) -> Result<Vec<RepoPath>> {
    if globs.is_empty() {
        return Ok(vec![]);
    }
    let wanted = compile(globs).map_err(|cause| {
        Error::usage(format!("copy_files holds a bad glob: {cause}"))
            .hint("write globs such as .env or config/*.local.json")
    })?;
    let untracked = run_git(repo.git(), &["ls-files", "-z", "--others"])?;
    let paths = untracked.split_terminator('\0').map(Utf8Path::new);
    Ok(paths
        .filter(|path| path.ancestors().any(|above| wanted.is_match(above)))
        .filter(|path| repo.root.join(path).is_file())
        .map(Utf8Path::to_owned)
        .collect())
}

/// Takes note of the secrets in a file of settings, or of the one that is all of a file.
pub fn learn_secrets(root: &Utf8Path, path: &Utf8Path) {
    let file = root.join(path);
    if file.metadata().is_ok_and(|it| it.len() <= LONGEST_SETTINGS)
        && let Ok(text) = text::read(&file)
    {
        secrets::learn_from(&text);
        if !text.trim().contains(char::is_whitespace) {
            secrets::learn(path.file_name().unwrap_or_default(), &text);
        }
    }
}

fn compile(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let glob = glob.trim_start_matches("./").trim_matches('/');
        set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
    }
    set.build()
}
