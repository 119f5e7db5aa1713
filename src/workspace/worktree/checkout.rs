//! Git's part in the worktree: writing a commit's files, and the repository that tests see.
//!
//! Files are written by the user's own git directory through a private index, so that their
//! filters and lazy fetches work. Nothing that runs in the tree has a say in those commands.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use camino::{Utf8Path, Utf8PathBuf};

use crate::digest::digest;
use crate::error::{Context, Result};
use crate::workspace::repo::{Entry, SUBMODULE_MODE, parse_changes, run_git};
use crate::workspace::{Change, Command, Repo, files};

pub struct Checkout {
    pub repo: Repo,
    pub root: Utf8PathBuf,
    /// Holds the indexes and the visible git directory. Tests cannot write there.
    state: Utf8PathBuf,
    index: Utf8PathBuf,
    /// The user's tags when they were first needed, as lines of `packed-refs`.
    tags: OnceLock<Result<String>>,
}

impl Checkout {
    pub fn new(repo: Repo, root: Utf8PathBuf, state: Utf8PathBuf) -> Self {
        let key = digest(root.as_str(), 4);
        let index = state.join(format!("index-{key}"));
        Self {
            repo,
            root,
            state,
            index,
            tags: OnceLock::new(),
        }
    }

    fn git(&self, index: &Utf8Path) -> Command {
        (self.repo.git_with_index(index.as_str()))
            .cwd(&self.root)
            .args(["--git-dir", self.repo.git_dir.as_str()])
            .args(["--work-tree", self.root.as_str()])
    }

    /// Rewrites only the files that differ, so the others keep their times.
    pub fn switch(&self, commit: &str) -> Result<()> {
        files::create_dir(&self.root)?;
        // The slot is ours, so a lock can only be left from a killed session.
        files::remove(self.index.with_extension("lock"))?;
        run_git(
            self.git(&self.index),
            &["read-tree", "--reset", "-u", commit],
        )
        .map(drop)
    }

    pub fn rewrite(&self, paths: &[PathBuf]) -> Result<()> {
        let names = paths.iter().map(|path| path.as_os_str().as_bytes());
        let list = names.collect::<Vec<_>>().join(&0);
        let args = ["checkout-index", "--force", "--index", "-z", "--stdin"];
        run_git(self.git(&self.index).stdin(list), &args).map(drop)
    }

    /// Fills in the submodules that the user has checked out, and returns the others.
    pub fn fill_submodules(&self, entries: &[Entry]) -> Result<Vec<Utf8PathBuf>> {
        let mut empty = vec![];
        for entry in entries.iter().filter(|entry| entry.mode == SUBMODULE_MODE) {
            let theirs = self.repo.root.join(&entry.path);
            if !theirs.join(".git").exists() {
                empty.push(entry.path.clone());
                continue;
            }
            let (repo, root) = (Repo::discover(&theirs)?, self.root.join(&entry.path));
            let inner = Self::new(repo, root, self.state.clone());
            let hint = "run `git submodule update --init --recursive`";
            (inner.switch(&entry.object)).map_err(|error| error.hint(hint))?;
            let within = inner.fill_submodules(&inner.repo.entries(&entry.object, None)?)?;
            empty.extend(within.iter().map(|path| entry.path.join(path)));
        }
        Ok(empty)
    }

    pub fn changes(&self, commit: &str) -> Result<Vec<Change>> {
        let index = self.state.join("changes");
        files::remove(index.with_extension("lock"))?;
        let git = self.git(&index);
        run_git(git.clone(), &["read-tree", commit])?;
        // This fails over a nested repository with no commit, and still lists all the rest.
        let list_new = [
            "add",
            "--intent-to-add",
            "--ignore-errors",
            "--ignore-removal",
            ".",
        ];
        git.clone().args(list_new).run()?;
        git.clone()
            .args(["update-index", "-q", "--refresh"])
            .run()?;
        let diff = [
            "diff-index",
            "-z",
            "-M",
            "--raw",
            "--ignore-submodules=dirty",
            commit,
            "--",
        ];
        Ok(parse_changes(&run_git(git, &diff)?))
    }

    /// The files that change when something uses git in the tree.
    pub fn visible_state(&self) -> [Utf8PathBuf; 3] {
        let visible = self.state.join("visible");
        [
            self.root.join(".git"),
            visible.join("HEAD"),
            visible.join("index"),
        ]
    }

    /// Makes the tree a repository of its own at `commit`, for suites and agents that call git.
    /// It borrows the user's objects and tags, and has none of their remotes or credentials.
    pub fn show_repository(&self, commit: &str) -> Result<()> {
        let visible = self.state.join("visible");
        files::remove(&visible)?;
        files::create_dir(&visible.join("refs"))?;
        let config = match commit.len() {
            40 => "[core]\nrepositoryformatversion = 0\n",
            _ => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        };
        let list_tags = [
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/tags",
        ];
        let tags = self
            .tags
            .get_or_init(|| run_git(self.repo.git(), &list_tags));
        let objects = self.repo.git_dir.join("objects");
        for (name, text) in [
            ("config", config.to_owned()),
            ("HEAD", format!("{commit}\n")),
            ("packed-refs", tags.clone()?),
            ("objects/info/alternates", format!("{objects}\n")),
        ] {
            files::write(&visible.join(name), text)?;
        }
        for (name, from) in [
            ("index", &self.index),
            ("shallow", &self.repo.git_dir.join("shallow")),
        ] {
            if from.exists() {
                std::fs::copy(from, visible.join(name)).cannot(format!("copy {from}"))?;
            }
        }
        files::remove(self.root.join(".git"))?;
        files::write(&self.root.join(".git"), format!("gitdir: {visible}\n"))
    }
}
