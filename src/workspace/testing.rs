//! Real repositories and worktrees for unit tests.

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;

use super::{Repo, Worktree, files};
use crate::settings::Settings;

/// A temporary git repository with one commit, and a worktree of it in a cache of its own.
pub struct Fixture {
    pub repo: Repo,
    pub tree: Worktree,
    /// Holds the repository and the cache, and has room for more.
    pub dir: Utf8PathBuf,
    _guard: TempDir,
}

impl Fixture {
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::with_settings(files, &Settings::default())
    }

    /// Files that a `.gitignore` among them names stay untracked in the user's checkout.
    pub fn with_settings(files: &[(&str, &str)], settings: &Settings) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let dir = Utf8PathBuf::try_from(guard.path().canonicalize().unwrap()).unwrap();
        let root = dir.join("project");
        files::create_dir(&root).unwrap();
        let init = super::Command::new("git").args(["init", "-q", "-b", "main", root.as_str()]);
        assert!(init.run().unwrap().success());
        let repo = Repo::discover(&root).unwrap();
        let config = repo.git_dir.join("config");
        let identity = "[user]\nname = Ada\nemail = ada@example.com\n[commit]\ngpgSign = false\n";
        files::write(
            &config,
            std::fs::read_to_string(&config).unwrap() + identity,
        )
        .unwrap();
        let commit = commit(&repo, files);
        let tree = Worktree::create_in(&dir.join("cache"), &repo, &commit, settings).unwrap();
        Self {
            repo,
            tree,
            dir,
            _guard: guard,
        }
    }

    /// Commits more files in the user's checkout, and returns the commit. The worktree stays.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        commit(&self.repo, files)
    }

    /// Another worktree, of HEAD.
    pub fn worktree(&self, settings: &Settings) -> Worktree {
        Worktree::create_in(self.tree.cache(), &self.repo, "HEAD", settings).unwrap()
    }
}

fn commit(repo: &Repo, contents: &[(&str, &str)]) -> String {
    for (path, text) in contents {
        files::write(&repo.root.join(path), text).unwrap();
    }
    repo.git_output(&["add", "-A"]).unwrap();
    let args = ["commit", "-q", "--allow-empty", "--no-verify", "-m", "Work"];
    repo.git_output(&args).unwrap();
    repo.head().unwrap()
}

/// Where `scripts/test` installs the tools that tests need.
pub fn tools_dir() -> Utf8PathBuf {
    let home = || Utf8Path::new(&std::env::var("HOME").unwrap()).join(".cache/tw-loop-test-tools");
    std::env::var("TW_LOOP_TEST_TOOLS").map_or_else(|_| home(), Utf8PathBuf::from)
}

/// A path under `tools_dir()`, which must exist.
pub fn tool(path: &str) -> Utf8PathBuf {
    let tool = tools_dir().join(path);
    assert!(tool.exists(), "{tool} is missing: run scripts/test");
    tool
}
