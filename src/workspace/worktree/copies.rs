//! What the suite is given besides the commit: the files that `copy_files` names, and passed variables.

use camino::Utf8Path;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::Worktree;
use crate::error::{Error, Result};
use crate::journal::RepoPath;
use crate::secrets;
use crate::workspace::repo::run_git;
use crate::workspace::{Repo, is_credential, text};

/// In bytes. A longer file is data.
const LONGEST_SETTINGS: u64 = 32 << 10;

impl Worktree {
    /// Brings in `copy_files`, and takes note of the secrets and other values that the suite is given.
    pub(super) fn take_given(&mut self) -> Result<()> {
        let root = self.repo().root.clone();
        let passed = self.settings.pass_env.iter();
        let mut values: Vec<_> = passed.filter_map(|it| std::env::var(it).ok()).collect();
        for path in matching(self.repo(), &self.settings.copy_files)? {
            let text = learn_secrets(&root.join(&path)).unwrap_or_default();
            let assigned = text.lines().filter_map(|line| line.split_once('='));
            values.extend(assigned.map(|(_, it)| it.trim().trim_matches(['"', '\'']).into()));
            self.bring(&path)?;
        }
        // An agent can read the checkout's own.
        if self.settings.agent_line().is_some() {
            for path in self.repo().ignored()? {
                if is_credential(&path, "") {
                    learn_secrets(&root.join(path));
                }
            }
        }
        secrets::forget(|it| self.files.iter().any(|path| path.as_str().contains(it)));
        values.retain(|value| secrets::is_distinctive(value));
        self.given_values = values;
        Ok(())
    }

    /// The values in copied files and passed variables that a test would hardly hold by chance.
    pub fn given_values(&self) -> &[String] {
        &self.given_values
    }

    pub fn commit_holds(&self, text: &str) -> bool {
        let search = [
            "grep",
            "--quiet",
            "--fixed-strings",
            "-f",
            "-",
            &self.commit,
        ];
        run_git(self.repo().git().stdin(text), &search).is_ok()
    }
}

/// Takes note of the secrets in a file of settings, or of the one that is all of a file. Returns its text.
fn learn_secrets(file: &Utf8Path) -> Option<String> {
    let is_short = file.metadata().ok()?.len() <= LONGEST_SETTINGS;
    let text = is_short.then(|| text::read(file))?.ok()?;
    secrets::learn_from(&text);
    if !text.trim().contains(char::is_whitespace) {
        secrets::learn(file.file_name()?, &text);
    }
    Some(text)
}

/// The untracked files that a glob matches, or that lie in a folder that it matches.
fn matching(repo: &Repo, globs: &[String]) -> Result<Vec<RepoPath>> {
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

fn compile(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let glob = glob.trim_start_matches("./").trim_matches('/');
        set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
    }
    set.build()
}
